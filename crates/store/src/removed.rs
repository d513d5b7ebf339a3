//! Telling a file that a person has moved from a new one, where that matters to the gate.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use bstr::{BStr, ByteSlice};
use cairn_catalog::Entry;
use cairn_git::Id;
use cairn_note::NotePath;
use cairn_rules::{Change, Content, Move, note_path};

use crate::snapshot::Snapshot;

/// The attachments and filtered notes that one commit deletes. One is read only when a new file has
/// its size.
pub struct Removed<'a> {
    before: &'a Snapshot,
    unread: HashMap<u64, Vec<Arc<Entry>>>,
    /// By the hash of what a reader gets.
    read: HashMap<Id, Vec<NotePath>>,
    /// This and the next hold the files that a filter encrypted. One that is edited as it moves must
    /// be known again too, so a likeness is enough: the same name, or half of the wording.
    by_name: HashMap<String, NotePath>,
    /// With the number of phrases in that note.
    by_phrase: HashMap<u64, (NotePath, usize)>,
}

impl<'a> Removed<'a> {
    /// Indexes the `deleted` files of `before`.
    pub fn new<'p>(before: &'a Snapshot, deleted: impl Iterator<Item = &'p BStr>) -> Self {
        let (unread, read, by_name, by_phrase) = Default::default();
        let mut removed = Self { before, unread, read, by_name, by_phrase };
        for entry in deleted.filter_map(|path| before.catalog.get(note_path(path)?.as_str())) {
            let filter = before.filtered.filter_on(&entry.path);
            if !entry.path.is_markdown() || filter.is_some() {
                removed.unread.entry(entry.size).or_default().push(entry.clone());
            }
            if filter.is_some_and(|filter| !filter.is_lfs()) {
                removed.by_name.insert(entry.path.name().into(), entry.path.clone());
                let phrases =
                    phrases(before.filtered.text_of(&entry.path).map_or(&[], |text| text));
                let source = (entry.path.clone(), phrases.len());
                removed
                    .by_phrase
                    .extend(phrases.into_iter().map(|phrase| (phrase, source.clone())));
            }
        }
        removed
    }

    /// Whether `change` is worth reading for [`Self::source_of`].
    pub fn may_be_source_of(&self, change: &Change) -> bool {
        let Some(new) = change.new.as_ref().filter(|_| change.old.is_none()) else { return false };
        self.unread.contains_key(&new.size) || self.encrypted_like(change).is_some()
    }

    /// The move that `change` is the second half of.
    pub fn source_of(&mut self, change: &Change) -> Option<Move> {
        let new = change.new.as_ref().filter(|_| change.old.is_none())?;
        let equal = self.equal_to(new);
        let from = equal.clone().or_else(|| self.encrypted_like(change))?;
        let is_left = |name: &String| change.filter.as_ref().is_none_or(|new| new.name != *name);
        let filter = self.before.filtered.filter_on(&from).filter(|filter| !filter.is_lfs());
        let leaves_filter = filter.map(|filter| filter.name.clone()).filter(is_left);
        (equal.is_some() || leaves_filter.is_some()).then_some(Move { from, leaves_filter })
    }

    fn equal_to(&mut self, new: &Content) -> Option<NotePath> {
        let hash = |bytes: &[u8]| self.before.repo.objects.blob_id(bytes).ok();
        for entry in std::mem::take(self.unread.get_mut(&new.size)?) {
            if let Some(id) = self.before.bytes(&entry).ok().and_then(|bytes| hash(&bytes)) {
                self.read.entry(id).or_default().push(entry.path.clone());
            }
        }
        // Equal files are paired off, and the last stands for any further copy.
        let sources = self.read.get_mut(&hash(&new.text)?)?;
        if sources.len() > 1 { sources.pop() } else { sources.first().cloned() }
    }

    fn encrypted_like(&self, change: &Change) -> Option<NotePath> {
        let path = note_path(change.path.as_ref()).filter(|_| !self.by_name.is_empty())?;
        if let Some(namesake) = self.by_name.get(path.name()) {
            return Some(namesake.clone());
        }
        let phrases = phrases(&change.new.as_ref().filter(|_| path.is_markdown())?.text);
        let mut shared = HashMap::<_, usize>::new();
        for source in phrases.iter().filter_map(|phrase| self.by_phrase.get(phrase)) {
            *shared.entry(source).or_default() += 1;
        }
        shared.retain(|(_, size), count| 2 * *count >= phrases.len().min(*size));
        shared
            .into_iter()
            .map(|((path, _), count)| (count, path))
            .max()
            .map(|(_, path)| path.clone())
    }
}

/// The hashes of a text's pairs of neighbouring words.
pub fn phrases(text: &[u8]) -> HashSet<u64> {
    let words: Vec<_> = text.fields_with(|char| !char.is_alphanumeric()).collect();
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    words.windows(2).map(|pair| hasher.hash_one(pair)).collect()
}
