//! The three-way merge of a checkout, and bringing its folder up to the head.

use std::collections::{BTreeMap, BTreeSet};

use cairn_api::{CheckoutFile, Faulty, Recovery};
use cairn_catalog::{Catalog, Content, Entry, Version};
use cairn_error::Result;
use cairn_note::{NotePath, is_derived, sibling};
use cairn_rules::{Scope, is_litter};
use cairn_store::Snapshot;

use crate::checkout::refusal::{Reason, Refusal, faulty, remote_failure};
use crate::checkout::stored::{Object, Stored};
use crate::checkout::work::{Verb, Work, tally};
use crate::redact;
use crate::view::View;
use crate::write::route::Writes;

/// One file, which both the folder and the notebook have changed.
pub(super) enum Merged {
    Clean(Vec<u8>),
    Marked(Vec<u8>),
    Binary,
}

/// `None` is a side that has no such file.
pub(super) fn merge(
    store: &Stored,
    path: &NotePath,
    base: Option<Object>,
    local: Option<&[u8]>,
    remote: Option<&[u8]>,
) -> Merged {
    // A rewrite of history can take a base away, and the sides then have nothing in common.
    let base = base.and_then(|base| store.read(path, base).ok());
    // Under a filter, equal bytes need not show in equal versions.
    if let Some(both) = local.filter(|_| local == remote) {
        return Merged::Clean(both.into());
    }
    if let (Some(base), Some(local), Some(remote)) = (&base, local, remote)
        && let Some(merged) = cairn_merge::merge_file(path.as_str().into(), base, remote, local)
    {
        return Merged::Clean(merged);
    }
    let text = |bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    match [base.as_deref(), local, remote].map(|bytes| text(bytes.unwrap_or_default())) {
        [Some(base), Some(local), Some(remote)] => {
            Merged::Marked(cairn_merge::marked(base, local, remote).into())
        }
        _ => Merged::Binary,
    }
}

/// The notebook's version of a file, if it has one.
pub(super) fn version_in(head: &Snapshot, path: &NotePath) -> Option<Object> {
    head.catalog.get(path.as_str()).map(|entry| Object(head.blob_of(&entry)))
}

/// What is to become of one file. A base of `None` is one that the notebook lacks.
struct Step {
    content: Option<NewContent>,
    base: Option<Object>,
}

enum NewContent {
    Notebook(Object),
    Merged(Vec<u8>),
}

#[derive(Default)]
struct Update {
    steps: BTreeMap<NotePath, Step>,
    conflicts: Vec<Faulty>,
}

pub(super) fn fetch_and_update(
    writes: Writes,
    work: &mut Work,
) -> Result<Vec<CheckoutFile>, Refusal> {
    writes.notebook.syncer.fetch().map_err(|error| remote_failure(writes.caller, error))?;
    update(writes, work, Verb::Pull)
}

/// Brings the folder up to the head, and returns what changed in it.
pub(super) fn update(
    Writes { notebook, caller }: Writes,
    work: &mut Work,
    after: Verb,
) -> Result<Vec<CheckoutFile>, Refusal> {
    let head = notebook.store().trial()?.now;
    let view = View::new(&head, caller);
    work.store = Stored::new(work.repo, head.tree);
    work.baseline.catch_up_with_history(work.repo, head.commit)?;
    if work.baseline.commit.is_none() {
        work.check_first_pull(&view, &head)?;
    }
    let Update { steps, conflicts } = work.plan(&view, &head)?;
    let changed = work.carry_out(&head, &steps).map_err(|error| {
        let error = redact::internal(caller, error);
        let message = format!("the folder could not be brought up to date: {}", error.message);
        let failure: Box<cairn_api::CheckoutError> =
            Reason::LocalMutationFailed.because(message, "mend that, and pull").into();
        let (stage, is_accepted) =
            if after == Verb::Commit { ("commit", "yes") } else { ("pull", "no") };
        let recovery = Recovery::default().stage(stage).remote_accepted(is_accepted);
        Refusal::Worded(failure.recovery(recovery).into())
    })?;
    // After a commit, a clash of names is in the way of the folder only, and the next call says so.
    if conflicts.is_empty() || after == Verb::Commit {
        return Ok(changed);
    }
    let next = "edit out the markers (beside a binary file, delete the -conflict- copy; for a clash of names, rename yours), then commit";
    let message = "the folder and the notebook both changed {}";
    Err(Reason::MergeConflict.blames(conflicts, message, next))
}

impl Work<'_> {
    /// The wrong folder must not be poured into the notebook. Only an empty notebook takes any.
    fn check_first_pull(&self, view: &View, head: &Snapshot) -> Result<(), Refusal> {
        let is_note = |entry: &std::sync::Arc<Entry>| {
            entry.content != Content::Derived && view.sees(&entry.path)
        };
        if head.catalog.entries("", None).find(is_note).is_none() {
            return Ok(());
        }
        let is_own = |(path, bytes): &(&NotePath, &Vec<u8>)| !is_derived(path.as_str(), bytes);
        let strange = self.folder.edited.iter().filter(is_own).filter_map(|(path, _)| {
            match version_in(head, path).filter(|_| view.sees(path)) {
                // It is of a first pull that was cut short.
                _ if self.baseline.files.contains_key(path) => None,
                None => Some(faulty(path, "NOT_IN_NOTEBOOK", b"")),
                theirs if theirs != self.folder.files.get(path).copied() => {
                    Some(faulty(path, "DIFFERS_FROM_NOTEBOOK", b""))
                }
                _ => None,
            }
        });
        match strange.collect::<Vec<_>>() {
            none if none.is_empty() => Ok(()),
            files => Err(Reason::DirectoryNotEmpty.blames(
                files,
                "this folder has never been pulled, and holds files that the notebook does not: {}",
                "pull into an empty folder, copy those in, and commit",
            )),
        }
    }

    fn plan(&mut self, view: &View, head: &Snapshot) -> Result<Update> {
        let theirs = head.catalog.entries("", None).map(|entry| entry.path.clone());
        let paths =
            theirs.chain(self.baseline.files.keys().chain(self.folder.files.keys()).cloned());
        let paths: BTreeSet<_> =
            paths.filter(|path| view.sees(path) && !is_litter(path.name().as_bytes())).collect();
        let own_names = self.own_names(head);
        let mut update = Update::default();
        for path in &paths {
            let local = self.folder.files.get(path).copied();
            let (base, remote) = (self.baseline.files.get(path).copied(), version_in(head, path));
            let entry = head.catalog.get(path.as_str());
            let is_theirs_derived = entry.is_some_and(|entry| entry.content == Content::Derived);
            let is_edited_derived =
                self.folder.edited.get(path).is_some_and(|text| is_derived(path.as_str(), text));
            // Putting back what could not have been deleted anyway discards nothing.
            let is_owed = local.is_none()
                && (is_theirs_derived || !view.caller.grant.allows(Scope::Delete, path));
            if local == remote {
                self.baseline.set(path, remote);
            } else if local == base
                || is_owed
                || (is_edited_derived && self.baseline.commit.is_none())
            {
                match own_names.collision(path).filter(|_| local.is_none()) {
                    Some(own) => update.conflicts.push(faulty(own, "PATH_CONFLICT", b"")),
                    None => update.put(path, remote.map(NewContent::Notebook), remote),
                }
            } else if remote != base && !is_theirs_derived {
                self.plan_merge(path, remote, &mut update)?;
            }
        }
        update.conflicts.dedup();
        Ok(update)
    }

    /// The files that stay in the folder though the notebook lacks them.
    fn own_names(&self, head: &Snapshot) -> Catalog {
        let own = self.changes().into_iter().filter(|path| self.folder.files.contains_key(*path));
        let own = own.filter(|path| version_in(head, path).is_none());
        own.map(|path| Entry::attachment(path.clone(), Version([0; 32]), 0).into()).collect()
    }

    fn plan_merge(
        &mut self,
        path: &NotePath,
        remote: Option<Object>,
        update: &mut Update,
    ) -> Result<()> {
        let (ours, theirs) =
            (self.bytes(path)?, remote.map(|version| self.store.read(path, version)).transpose()?);
        let base = self.baseline.files.get(path).copied();
        match merge(&self.store, path, base, ours.as_deref(), theirs.as_deref()) {
            Merged::Clean(bytes) => update.put(path, Some(NewContent::Merged(bytes)), remote),
            Merged::Marked(bytes) => {
                update.conflicts.push(faulty(path, "TEXT_CONFLICT", &bytes));
                update.put(path, Some(NewContent::Merged(bytes)), remote);
            }
            // The copy is what holds up a commit, so there is one even where the notebook deleted.
            Merged::Binary => {
                let kept = theirs.or(ours.clone()).unwrap_or_default();
                let name = sibling::name(path.as_str().as_bytes(), &kept);
                let copy = NotePath::new(&String::from_utf8_lossy(&name))?;
                update.conflicts.push(faulty(path, "BINARY_CONFLICT", b""));
                update.put(&copy, Some(NewContent::Merged(kept)), None);
                update.put(path, ours.map(NewContent::Merged), remote);
                self.baseline.siblings.insert(copy);
            }
        }
        Ok(())
    }

    fn carry_out(
        &mut self,
        head: &Snapshot,
        steps: &BTreeMap<NotePath, Step>,
    ) -> Result<Vec<CheckoutFile>> {
        for (path, Step { content, base }) in steps {
            let content = content.as_ref().map(|content| match content {
                NewContent::Notebook(version) => Ok(*version),
                NewContent::Merged(bytes) => self.repo.objects.blob_id(bytes).map(Object),
            });
            self.baseline.replacing.insert(path.clone(), [content.transpose()?, *base]);
        }
        self.folder.create()?;
        self.baseline.arrive(self.repo, head.commit, &self.folder)?;
        self.baseline.save()?;

        // Removals first: a file may be about to take a folder's place, or the other way round.
        let (removals, writes): (Vec<_>, Vec<_>) =
            steps.iter().partition(|(_, step)| step.content.is_none());
        let mut changed = Vec::new();
        for (path, step) in removals.into_iter().chain(writes) {
            let old = self.bytes(path).unwrap_or_default();
            let new = match &step.content {
                Some(NewContent::Notebook(version)) => Some(self.store.read(path, *version)?),
                Some(NewContent::Merged(bytes)) => Some(bytes.clone()),
                None => None,
            };
            if old == new || self.folder.replace(path, new.as_deref())? {
                self.baseline.set(path, step.base);
                let is_generated =
                    new.iter().chain(&old).all(|text| is_derived(path.as_str(), text));
                if old != new && !is_generated {
                    changed.push(tally(path.as_str(), old.as_deref(), new.as_deref()));
                }
            }
        }
        self.folder.sync(steps.keys())?;
        self.baseline.replacing.clear();
        self.baseline.save()?;
        changed.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changed)
    }
}

impl Update {
    fn put(&mut self, path: &NotePath, content: Option<NewContent>, base: Option<Object>) {
        self.steps.insert(path.clone(), Step { content, base });
    }
}
