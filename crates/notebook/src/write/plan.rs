//! A write, worked out but not made. Every door's write becomes a [`Plan`], and nothing of a plan is
//! stored before it has passed the gate, in [`Plan::check`].

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::BString;
use cairn_error::Result;
use cairn_git::{Attributes, Id};
use cairn_note::{ETag, Meta, NotePath, one_line};
use cairn_rules::{Change, Offer};
use cairn_store::keys::Key;
use cairn_store::message::defused;
use cairn_store::{GateContext, Snapshot, move_log, offered};

use crate::view::View;
use crate::write::refusal::for_caller;

/// New contents; `None` deletes.
pub(crate) type Files = BTreeMap<NotePath, Option<Arc<[u8]>>>;

/// Where a write is bound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Destination {
    /// The shared branch.
    Branch,
    Proposal,
}

/// Titles run to 500 characters, and a subject is for skimming.
const SUBJECT_CHARS: usize = 120;

/// Followed by a digest of the name of the write's batch.
const BATCH: &str = "Cairn-Batch: ";

/// What the commits of one batch have in common. The subject is the user's text, never a record.
pub(crate) fn batch_of(message: &str) -> Option<&str> {
    message.lines().skip(1).find_map(|line| line.strip_prefix(BATCH))
}

pub(crate) struct Plan {
    subject: String,
    /// The rest of the commit's message.
    details: String,
    /// The note that the receipt is about.
    pub(crate) note: NotePath,
    pub(crate) files: Files,
    /// What follows from the write by Cairn's own rules, such as closing a conflict's task. It
    /// needs no right of the caller's.
    bookkeeping: Files,
    /// Which of the deleted files are which of the new ones.
    moves: Vec<(BString, BString)>,
    /// Texts that the write was merged from. They are in no commit, but are stored as the bases of
    /// later merges.
    pub(crate) drafts: Vec<Vec<u8>>,
    /// A proposal to take in as a second parent, and the tree that this gives.
    pub(crate) merge: Option<(Id, Id)>,
    pub(crate) warnings: Vec<String>,
    /// The note as it parses, if all that the plan does is to add it.
    pub(crate) new_note: Option<Meta>,
}

impl Plan {
    /// A plan that changes nothing yet. Left so, it is answered as a duplicate.
    pub(crate) fn new(subject: impl Into<String>, note: &NotePath) -> Self {
        Self {
            subject: subject.into(),
            details: String::new(),
            note: note.clone(),
            files: Files::new(),
            bookkeeping: Files::new(),
            moves: Vec::new(),
            drafts: Vec::new(),
            merge: None,
            warnings: Vec::new(),
            new_note: None,
        }
    }

    /// A plan with a message of the caller's own, which is kept whole.
    pub(crate) fn described(message: &str, note: &NotePath) -> Self {
        let message = message.trim().replace("\r\n", "\n");
        let (subject, rest) = message.split_once('\n').unwrap_or((&message, ""));
        let details = if subject.chars().count() > SUBJECT_CHARS { &message } else { rest };
        let details = Some(details.trim_start_matches('\n')).filter(|text| !text.is_empty());
        let details = details.map(|text| defused(text) + "\n").unwrap_or_default();
        Self { details, ..Self::new(subject, note) }
    }

    pub(crate) fn put(mut self, path: &NotePath, bytes: Option<Vec<u8>>) -> Self {
        self.files.insert(path.clone(), bytes.map(Into::into));
        self
    }

    /// As [`Self::put`], for bookkeeping.
    pub(crate) fn also(mut self, path: &NotePath, bytes: Option<Vec<u8>>) -> Self {
        self.bookkeeping.insert(path.clone(), bytes.map(Into::into));
        self
    }

    /// Records that the file which it deletes at `from` is the one that it puts at `to`.
    pub(crate) fn moving(mut self, from: &NotePath, to: &NotePath) -> Self {
        self.moves.push((from.as_str().into(), to.as_str().into()));
        self
    }

    pub(crate) fn paths(&self) -> Vec<BString> {
        self.files.keys().chain(self.bookkeeping.keys()).map(|path| path.as_str().into()).collect()
    }

    /// The message of its commit.
    pub(crate) fn message(&self, key: &Key, batch: Option<&str>) -> String {
        let subject: String = one_line(&self.subject).chars().take(SUBJECT_CHARS).collect();
        let mut trailers = key.trailers(&self.note);
        if trailers.is_empty() && (!self.moves.is_empty() || batch.is_some()) {
            trailers.push('\n');
        }
        trailers
            .extend(batch.map(|name| format!("{BATCH}{:.16}\n", ETag::of(name.as_bytes()).hex())));
        format!("{subject}\n{}{trailers}{}", self.details, move_log::trailers(&self.moves))
    }

    /// Puts the plan to the gate, and returns the changes that passed.
    pub(crate) fn check(
        &self,
        view: &View,
        before: &Snapshot,
        destination: Destination,
    ) -> Result<Vec<Change>> {
        let grant = &view.caller.grant;
        let (offer, changes) = match (self.merge, destination) {
            (Some((proposal, tree)), _) => {
                let trees = [before.tree, tree, before.repo.objects.tree_of(proposal)?];
                (Offer::Acceptance(grant), offered::merged(&before.repo, trees)?)
            }
            (None, Destination::Branch) => (Offer::Write(grant), self.changes(before)?),
            (None, Destination::Proposal) => (Offer::Proposal(grant), self.changes(before)?),
        };
        let context =
            GateContext::new(before).replacing(changes.iter().filter_map(Change::earlier));
        context
            .gate(offer)
            .check(&changes)
            .map_err(|refused| for_caller(view, refused, &changes))?;
        Ok(changes)
    }

    /// Puts each file by itself to the gate, as if it were proposed.
    pub(crate) fn check_files(&self, view: &View, before: &Snapshot) -> Result<()> {
        let (changes, context) = (self.changes(before)?, GateContext::new(before));
        let gate = context.gate(Offer::Proposal(&view.caller.grant));
        let checked = changes.iter().try_for_each(|change| gate.check_file(change));
        checked.map_err(|refused| for_caller(view, refused, &changes))
    }

    fn changes(&self, head: &Snapshot) -> Result<Vec<Change>> {
        let mut attributes = Attributes::new(&head.repo, head.tree);
        let bookkeeping =
            self.bookkeeping.iter().filter(|(path, _)| !self.files.contains_key(*path));
        let describe = |(path, bytes): (&NotePath, &Option<Arc<[u8]>>)| {
            let old = head.catalog.get(path.as_str()).map(|old| old.version);
            let change =
                offered::written(&mut attributes, path.as_str().into(), old, bytes.clone())?;
            Ok(Change { is_bookkeeping: !self.files.contains_key(path), ..change })
        };
        self.files.iter().chain(bookkeeping).map(describe).collect()
    }
}
