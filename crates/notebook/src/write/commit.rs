//! Carrying a write out on some head: its key, its precondition, its plan, the gate, the commit.

use std::collections::HashSet;
use std::sync::Arc;

use cairn_api::{Receipt, WriteOptions};
use cairn_error::Result;
use cairn_git::{Attributes, Edits, Id, Repository, Signature};
use cairn_note::{ETag, NotePath};
use cairn_rules::{Caller, Change, Found, Precondition, Scope, note_path};
use cairn_store::author::signature;
use cairn_store::filtered::smudged_in;
use cairn_store::keys::{Key, Keys};
use cairn_store::{GateContext, Snapshot, Transaction, offered};

use crate::view::View;
use crate::write::plan::{Destination, Plan};

/// How many links that a write has broken its receipt names.
pub(crate) const LINKS_NAMED: usize = 5;

/// Works a write out. It reads through the view; the snapshot under that is for Cairn's own
/// bookkeeping. It may be called many times, for different heads.
pub(crate) type Planner<'a> = Arc<dyn Fn(&View, &Snapshot) -> Result<Plan> + Send + Sync + 'a>;

/// One caller's write, not yet made.
#[derive(Clone)]
pub(crate) struct Write<'a> {
    pub(crate) caller: Caller,
    pub(crate) key: Key,
    pub(crate) keys: Arc<Keys>,
    /// The note that it names, if it is an edit.
    pub(crate) reference: String,
    /// What it requires of that note.
    pub(crate) precondition: Precondition,
    pub(crate) batch: Option<String>,
    pub(crate) planner: Planner<'a>,
    /// It is likely to be one that can be [prepared](super::prepared).
    pub(crate) is_usual: bool,
}

/// A write that is in some transaction's history.
#[derive(Clone)]
pub(crate) struct Written {
    /// Its `published` is for the caller to fill in.
    pub(crate) receipt: Receipt,
    /// The commit that holds it; `None` if there was nothing to write.
    pub(crate) commit: Option<Id>,
}

impl Write<'_> {
    /// The same, as part of the batch that `options` name, if any.
    pub(crate) fn in_batch_of(&self, options: &WriteOptions) -> Self {
        Self { batch: options.batch.clone().filter(|name| !name.is_empty()), ..self.clone() }
    }

    /// Commits it to `head`, unless its key shows that it has been made.
    pub(crate) fn commit(
        &self,
        head: &mut Transaction,
        destination: Destination,
    ) -> Result<Written> {
        let (before, caller) = (head.now.clone(), &self.caller);
        let proposer = (destination == Destination::Proposal).then(|| caller.as_proposer());
        let view = View::new(&before, proposer.as_ref().unwrap_or(caller));
        if let Some((commit, note)) = self.earlier(&view, &before)? {
            let bytes = bytes_in(&before.repo, before.repo.objects.tree_of(commit)?, &note)?;
            let receipt = receipt(&view, &note, &bytes).duplicate(true);
            return Ok(Written { receipt, commit: Some(commit) });
        }

        let plan = self.plan(&view, &before)?;
        let changes = plan.check(&view, &before, destination)?;
        let edits = if plan.merge.is_some() { Edits::new() } else { store_files(head, &changes)? };
        plan.drafts.iter().try_for_each(|draft| before.repo.objects.put_file(draft).map(drop))?;
        let mut commit = None;
        if !edits.is_empty() || plan.merge.is_some() {
            let (author, message) = self.author_and_message(&plan);
            match plan.merge {
                Some((other, tree)) => {
                    head.record(tree, vec![before.commit, other], author, message)?
                }
                None => head.commit(&edits, author, message)?,
            }
            commit = Some(head.now.commit);
            self.record_links(&before, &head.now, &edits)?;
            if destination == Destination::Branch && edits.values().any(Option::is_none) {
                head.follow_contested_files(&before.catalog, || Ok(vec![before.commit]))?;
            }
        }
        self.written(plan, view.caller, [&before, &head.now], commit)
    }

    pub(super) fn author_and_message(&self, plan: &Plan) -> (Signature, String) {
        (
            signature(&self.caller.name, &self.caller.email),
            plan.message(&self.key, self.batch.as_deref()),
        )
    }

    pub(super) fn record_links(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        edits: &Edits,
    ) -> Result<()> {
        let paths: Vec<_> = edits.keys().filter_map(|path| note_path(path.as_ref())).collect();
        GateContext::new(before).record_links(&after.catalog, &paths, &self.caller.grant)
    }

    /// What its caller is told, once the head has gone from `before` to `now` by the plan's `commit`, if any.
    pub(super) fn written(
        &self,
        plan: Plan,
        caller: &Caller,
        [before, now]: [&Snapshot; 2],
        commit: Option<Id>,
    ) -> Result<Written> {
        let after = View::new(now, caller);
        let receipt = match plan.files.get(&plan.note) {
            Some(Some(bytes)) => receipt(&after, &plan.note, bytes),
            _ => receipt(&after, &plan.note, &bytes_in(&before.repo, before.tree, &plan.note)?),
        };
        let is_move = plan.files.values().any(Option::is_none);
        let broken = if is_move {
            Vec::new()
        } else {
            new_broken_links(&View::new(before, caller), &after, &plan.note)
        };
        let warnings = [plan.warnings, broken].concat();
        Ok(Written { receipt: receipt.duplicate(commit.is_none()).warnings(warnings), commit })
    }

    /// The plan that the gate would pass on `snapshot`. Nothing is stored.
    pub(crate) fn dry_run(&self, snapshot: &Snapshot) -> Result<Plan> {
        let view = View::new(snapshot, &self.caller);
        let plan = self.plan(&view, snapshot)?;
        plan.check(&view, snapshot, Destination::Branch).map(|_| plan)
    }

    pub(crate) fn plan(&self, view: &View, head: &Snapshot) -> Result<Plan> {
        if self.precondition.is_exact() {
            let entry = view.find_file(&self.reference)?;
            self.precondition.check(&entry.path, Found::of(Some(&view.bytes(&entry)?)))?;
        }
        (self.planner)(view, head)
    }

    /// The commit in the history of `head` that carried it out, and its note. Other people's writes
    /// to what the caller cannot see do not count.
    pub(crate) fn earlier(&self, view: &View, head: &Snapshot) -> Result<Option<(Id, NotePath)>> {
        let Caller { grant, name, .. } = view.caller;
        self.keys.find(head, &self.key, |commit, note| {
            Ok(view.sees(note)
                || (grant.allows(Scope::Write, note)
                    && head.repo.objects.commit(commit)?.author.name == *name))
        })
    }
}

/// Stores the files that have passed the gate, and returns those that differ from the head's.
fn store_files(head: &Transaction, changes: &[Change]) -> Result<Edits> {
    let repo = &head.now.repo;
    let (mut attributes, mut edits) = (Attributes::new(repo, head.now.tree), Edits::new());
    for change in changes {
        let file = match (offered::to_store(&mut attributes, change)?, change.old) {
            (Some(bytes), Some(_)) => Some(head.store(change.path.as_ref(), &bytes)?),
            (Some(bytes), None) => Some(repo.objects.put_file(&bytes)?),
            (None, _) => None,
        };
        if file.map(|file| file.id) != change.old.map(|old| head.now.blob(old)) {
            edits.insert(change.path.clone(), file);
        }
    }
    Ok(edits)
}

/// A warning for each link that `note` has gained, and that leads nowhere or to several files.
pub(crate) fn new_broken_links(before: &View, after: &View, note: &NotePath) -> Vec<String> {
    let versions = [before, after].map(|view| view.get(note));
    let [old, new] =
        versions.each_ref().map(|entry| entry.as_ref().map_or(&[][..], |entry| entry.links()));
    if old == new {
        return Vec::new();
    }
    let old = HashSet::<_>::from_iter(old);
    let gained = new.iter().filter(|link| !old.contains(link));
    gained.filter_map(|link| after.link_problem(note, link)).take(LINKS_NAMED).collect()
}

pub(crate) fn receipt(view: &View, note: &NotePath, bytes: &[u8]) -> Receipt {
    let receipt = Receipt::default().id(note.id().as_str()).path(note.as_str());
    receipt.etag(ETag::of(bytes).to_string()).state(view.state(note))
}

/// A file that is not there is empty.
pub(crate) fn bytes_in(repo: &Repository, tree: Id, path: &NotePath) -> Result<Vec<u8>> {
    let file = repo.objects.file(tree, path.as_str().into())?;
    file.map_or(Ok(Vec::new()), |file| smudged_in(repo, tree, path, file.id))
}
