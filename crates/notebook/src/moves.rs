//! Telling a file that a person has moved from a new one, where that matters to the gate.

use std::collections::HashMap;

use bstr::BStr;
use cairn_catalog::Entry;
use cairn_git::Id;
use cairn_note::NotePath;
use cairn_rules::{Change, Move, note_path};

use crate::snapshot::Snapshot;

/// The attachments and filtered notes that one commit deletes. One is read only when a new file has
/// its size.
pub(crate) struct Removed<'a> {
    before: &'a Snapshot,
    unread: HashMap<u64, Vec<&'a Entry>>,
    /// By the hash of what a reader gets.
    read: HashMap<Id, Vec<&'a NotePath>>,
}

impl<'a> Removed<'a> {
    pub(crate) fn new<'p>(before: &'a Snapshot, deleted: impl Iterator<Item = &'p BStr>) -> Self {
        let mut unread = HashMap::<_, Vec<_>>::new();
        for entry in deleted.filter_map(|path| before.catalog.get(note_path(path)?.as_str())) {
            if !entry.path.is_markdown() || before.filtered.filter_on(&entry.path).is_some() {
                unread.entry(entry.size).or_default().push(&**entry);
            }
        }
        Self { before, unread, read: HashMap::new() }
    }

    /// Whether `change` is worth reading for [`Self::source_of`].
    pub(crate) fn may_be_source_of(&self, change: &Change) -> bool {
        change.old.is_none()
            && change.new.as_ref().is_some_and(|new| self.unread.contains_key(&new.size))
    }

    /// The move that `change` is the second half of.
    pub(crate) fn source_of(&mut self, change: &Change) -> Option<Move> {
        let new = change.new.as_ref().filter(|_| self.may_be_source_of(change))?;
        let hash = |bytes: &[u8]| self.before.repo.blob_id(bytes).ok();
        for entry in std::mem::take(self.unread.get_mut(&new.size)?) {
            if let Some(id) = self.before.bytes(entry).ok().and_then(|bytes| hash(&bytes)) {
                self.read.entry(id).or_default().push(&entry.path);
            }
        }
        // Equal files are paired off, and the last stands for any further copy.
        let sources = self.read.get_mut(&hash(&new.text)?)?;
        let from = if sources.len() > 1 { sources.pop()? } else { sources.first()? };
        let is_left = |name: &String| change.filter.as_ref().is_none_or(|new| new.name != *name);
        let filter = self.before.filtered.filter_on(from).filter(|filter| !filter.is_lfs());
        let leaves_filter = filter.map(|filter| filter.name.clone()).filter(is_left);
        Some(Move { from: from.clone(), leaves_filter })
    }
}
