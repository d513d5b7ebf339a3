//! Many new notes, worked out one after the other and then written as one commit.
//!
//! The work is done before the write waits for any lock. New notes cannot collide with what others
//! write meanwhile, so it needs no repeating.

use std::sync::Arc;

use cairn_api::WriteOptions;
use cairn_catalog::{Entry, Version};
use cairn_error::Result;
use cairn_note::NotePath;
use cairn_rules::Caller;
use cairn_store::Snapshot;
use cairn_store::keys::Key;

use crate::view::View;
use crate::write::commit::Written;
use crate::write::plan::{Files, Plan};
use crate::write::route::Writes;

pub(crate) struct Staging<'a> {
    writes: Writes<'a>,
    /// Who may only propose is given the rights that their proposal has. The gate has the last word.
    caller: Caller,
    /// The notebook with the notes that are staged so far.
    pub(crate) snapshot: Snapshot,
    files: Files,
}

impl<'a> Staging<'a> {
    pub(crate) fn new(writes: Writes<'a>) -> Result<Self> {
        let snapshot = Snapshot::clone(&writes.notebook.look()?.snapshot);
        Ok(Self { writes, caller: writes.caller.as_proposer(), snapshot, files: Files::new() })
    }

    pub(crate) fn view(&self) -> View<'_> {
        View::new(&self.snapshot, &self.caller)
    }

    /// Stages a note, in place of any that was staged at its path.
    pub(crate) fn put(&mut self, path: &NotePath, bytes: Arc<[u8]>) {
        self.snapshot.catalog.insert(Entry::read(path.clone(), Version([0; 32]), &bytes).into());
        self.snapshot.uncommitted.insert(path.clone(), Some(bytes.clone()));
        self.files.insert(path.clone(), Some(bytes));
    }

    /// One of the staged notes, if there are any.
    pub(crate) fn first(&self) -> Option<&NotePath> {
        self.files.keys().next()
    }

    /// Writes what is staged. The receipt is about `note`.
    pub(crate) fn write(
        &self,
        subject: &str,
        note: &NotePath,
        key: Key,
        options: &WriteOptions,
    ) -> Result<Written, cairn_api::Error> {
        let write = self.writes.new_write(key, |_, _| {
            let mut plan = Plan::new(subject, note);
            plan.files.clone_from(&self.files);
            Ok(plan)
        })?;
        self.writes.add(&write, &[], options)
    }
}
