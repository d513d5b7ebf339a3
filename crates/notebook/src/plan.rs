//! A write, worked out but not made. Every door's write becomes a [`Plan`], and nothing of a plan is
//! stored before it has passed the gate, in [`Plan::check`].

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::BString;
use cairn_api::Receipt;
use cairn_catalog::{Entry, Version};
use cairn_git::{Attributes, Edits, Id};
use cairn_note::{ETag, NotePath, one_line};
use cairn_rules::{Change, Offer, note_path};

use crate::engine::Engine;
use crate::error::Result;
use crate::filtered::smudged_in;
use crate::idempotency::Key;
use crate::ledger::{Ledger, signature};
use crate::message::defused;
use crate::surroundings::Around;
use crate::view::View;
use crate::{Caller, move_log, offered, refusal};

/// New contents; `None` deletes.
type Files = BTreeMap<NotePath, Option<Arc<[u8]>>>;

/// Where a write is bound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Destination {
    /// The shared branch.
    Branch,
    Proposal,
}

/// Titles run to 500 characters, and a subject is for skimming.
const SUBJECT_CHARS: usize = 120;

pub(crate) struct Plan {
    subject: String,
    /// The rest of the commit's message.
    details: String,
    /// The note that the receipt is about.
    note: NotePath,
    files: Files,
    /// What follows from the write by Cairn's own rules, such as closing a conflict's task. It
    /// needs no right of the caller's.
    bookkeeping: Files,
    /// Which of the deleted files are which of the new ones.
    moves: Vec<(BString, BString)>,
    /// Texts that the write was merged from, to be stored along with it.
    drafts: Vec<Vec<u8>>,
    /// A proposal to take in as a second parent, and the tree that this gives.
    merge: Option<(Id, Id)>,
    pub(crate) warnings: Vec<String>,
}

/// A write that is in some ledger's history.
#[derive(Clone)]
pub(crate) struct Written {
    /// Its `published` is for the caller to fill in.
    pub(crate) receipt: Receipt,
    /// The commit that holds it; `None` if there was nothing to write.
    pub(crate) commit: Option<Id>,
}

impl Plan {
    /// A plan that changes nothing yet. Left so, it is answered as a duplicate.
    pub(crate) fn new(subject: impl Into<String>, note: &NotePath) -> Self {
        let (files, bookkeeping) = (Files::new(), Files::new());
        Self {
            subject: subject.into(),
            details: String::new(),
            note: note.clone(),
            files,
            bookkeeping,
            moves: Vec::new(),
            drafts: Vec::new(),
            merge: None,
            warnings: Vec::new(),
        }
    }

    /// A plan with a message of the caller's own, which is kept whole.
    pub(crate) fn described(message: &str, note: &NotePath) -> Self {
        let message = message.trim().replace("\r\n", "\n");
        let (subject, rest) = message.split_once('\n').unwrap_or((&message, ""));
        let details = if subject.chars().count() > SUBJECT_CHARS { &message } else { rest };
        let details = Some(details.trim_start_matches('\n')).filter(|it| !it.is_empty());
        let details = details.map(|it| defused(it) + "\n").unwrap_or_default();
        Self { details, ..Self::new(subject, note) }
    }

    pub(crate) fn put(mut self, path: &NotePath, bytes: Option<Vec<u8>>) -> Self {
        self.files.insert(path.clone(), bytes.map(Into::into));
        self
    }

    pub(crate) fn also(mut self, path: &NotePath, bytes: Option<Vec<u8>>) -> Self {
        self.bookkeeping.insert(path.clone(), bytes.map(Into::into));
        self
    }

    /// Records that the file which it deletes at `from` is the one that it puts at `to`.
    pub(crate) fn moving(mut self, from: &NotePath, to: &NotePath) -> Self {
        self.moves.push((from.as_str().into(), to.as_str().into()));
        self
    }

    /// Keeps a text that is in no commit, as the base of a later merge.
    pub(crate) fn keep(mut self, draft: Vec<u8>) -> Self {
        self.drafts.push(draft);
        self
    }

    /// Makes it the acceptance of a proposal.
    pub(crate) fn merging(self, commit: Id, tree: Id) -> Self {
        Self { merge: Some((commit, tree)), ..self }
    }

    /// The notes that it would add.
    pub(crate) fn new_notes<'a>(&'a self, view: &'a View) -> impl Iterator<Item = Entry> {
        let new = self.files.iter().filter(|(path, _)| view.catalog.get(path.as_str()).is_none());
        new.filter_map(|(path, bytes)| {
            Some(Entry::read(path.clone(), Version([0; 32]), bytes.as_ref()?))
        })
    }

    pub(crate) fn paths(&self) -> Vec<BString> {
        self.files.keys().chain(self.bookkeeping.keys()).map(|path| path.as_str().into()).collect()
    }

    /// Puts the plan to the gate, and returns the changes that passed.
    pub(crate) fn check(&self, view: &View, destination: Destination) -> Result<Vec<Change>> {
        let (before, grant) = (view.snapshot, &view.caller.grant);
        let (offer, changes) = match (self.merge, destination) {
            (Some((proposal, tree)), _) => {
                let trees = [before.tree, tree, before.repo.tree_of(proposal)?];
                (Offer::Acceptance(grant), offered::merged(&before.repo, trees)?)
            }
            (None, Destination::Branch) => (Offer::Write(grant), self.changes(view)?),
            (None, Destination::Proposal) => (Offer::Proposal(grant), self.changes(view)?),
        };
        let around = Around::new(before).replacing(changes.iter().filter_map(Change::earlier));
        match around.gate(offer).check(&changes) {
            Ok(()) => Ok(changes),
            Err(refused) => Err(refusal::for_caller(view, refused, &changes)),
        }
    }

    fn changes(&self, view: &View) -> Result<Vec<Change>> {
        let repo = &view.snapshot.repo;
        let mut attributes = Attributes::new(repo, view.snapshot.tree);
        let bookkeeping =
            self.bookkeeping.iter().filter(|(path, _)| !self.files.contains_key(*path));
        let describe = |(path, bytes): (&NotePath, &Option<Arc<[u8]>>)| {
            let old = view.catalog.get(path.as_str()).map(|old| old.version);
            let change =
                offered::written(repo, &mut attributes, path.as_str().into(), old, bytes.clone())?;
            Ok(Change { is_bookkeeping: !self.files.contains_key(path), ..change })
        };
        self.files.iter().chain(bookkeeping).map(describe).collect()
    }
}

/// Stores the files that have passed the gate, and returns those that differ from the ledger's.
fn store(ledger: &Ledger, changes: &[Change]) -> Result<Edits> {
    let repo = &ledger.now.repo;
    let (mut attributes, mut edits) = (Attributes::new(repo, ledger.now.tree), Edits::new());
    for change in changes {
        let file = match (offered::to_store(repo, &mut attributes, change)?, change.old) {
            (Some(bytes), Some(_)) => Some(ledger.store(change.path.as_ref(), &bytes)?),
            (Some(bytes), None) => Some(repo.put_file(&bytes)?),
            (None, _) => None,
        };
        if file.map(|file| file.id) != change.old.map(|old| ledger.now.blob(old)) {
            edits.insert(change.path.clone(), file);
        }
    }
    Ok(edits)
}

impl View<'_> {
    fn receipt(&self, note: &NotePath, bytes: &[u8]) -> Receipt {
        let etag = ETag::of(bytes).to_string();
        Receipt::default()
            .id(note.id().as_str())
            .path(note.as_str())
            .etag(etag)
            .state(self.state(note))
    }
}

impl Engine {
    /// Commits a write to `ledger`, unless its key shows that it has been made.
    pub(crate) fn write_once(
        &self,
        ledger: &mut Ledger,
        (caller, destination): (&Caller, Destination),
        key: &Key,
        plan: impl FnOnce(&View) -> Result<Plan>,
    ) -> Result<Written> {
        let before = ledger.now.clone();
        let proposer = (destination == Destination::Proposal).then(|| caller.as_proposer());
        let view = View::new(&before, proposer.as_ref().unwrap_or(caller));
        let bytes_at = |tree: Id, path: &NotePath| -> Result<Vec<u8>> {
            let file = self.repo.file(tree, path.as_str().into())?;
            Ok(file
                .map(|file| smudged_in(&self.repo, tree, path, file.id))
                .transpose()?
                .unwrap_or_default())
        };
        if key.is_given()
            && let Some((commit, note)) = self.keys.lock().find(&view, key)?
        {
            let receipt = view.receipt(&note, &bytes_at(self.repo.tree_of(commit)?, &note)?);
            return Ok(Written { receipt: receipt.duplicate(true), commit: Some(commit) });
        }

        let plan = plan(&view)?;
        let changes = plan.check(&view, destination)?;
        let edits = if plan.merge.is_some() { Edits::new() } else { store(ledger, &changes)? };
        plan.drafts.iter().try_for_each(|draft| self.repo.put_file(draft).map(drop))?;
        let mut commit = None;
        if !edits.is_empty() || plan.merge.is_some() {
            let subject: String = one_line(&plan.subject).chars().take(SUBJECT_CHARS).collect();
            let mut trailers = key.trailers(&plan.note);
            if trailers.is_empty() && !plan.moves.is_empty() {
                trailers.push('\n');
            }
            trailers += &move_log::trailers(&plan.moves);
            let message = format!("{subject}\n{}{trailers}", plan.details);
            let author = signature(&caller.name, &caller.email);
            match plan.merge {
                Some((other, tree)) => {
                    ledger.record(tree, vec![before.commit, other], author, message)?
                }
                None => ledger.commit(&edits, author, message)?,
            }
            commit = Some(ledger.now.commit);
            let paths: Vec<_> = edits.keys().filter_map(|path| note_path(path.as_ref())).collect();
            Around::new(&before).record_links(&ledger.now.catalog, &paths, &caller.grant)?;
            if destination == Destination::Branch && edits.values().any(Option::is_none) {
                ledger.follow_contested_files(&before.catalog, || Ok(vec![before.commit]))?;
            }
        }
        let after = View::new(&ledger.now, view.caller);
        let receipt = match plan.files.get(&plan.note) {
            Some(Some(bytes)) => after.receipt(&plan.note, bytes),
            _ => after.receipt(&plan.note, &bytes_at(before.tree, &plan.note)?),
        };
        Ok(Written { receipt: receipt.duplicate(commit.is_none()).warnings(plan.warnings), commit })
    }
}
