//! What each side did to each path, and which of its removals were moves.
//!
//! A move is recognised by its record or by identity. Short notes with the same frontmatter look
//! alike, so going by likeness would carry an edit into an unrelated note.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};
use cairn_note::NoteId;

use crate::trees::note_path;
use crate::{Side, Trees, Version};

#[derive(Clone, Copy)]
pub(crate) struct Change<F> {
    pub(crate) before: Option<F>,
    pub(crate) after: Option<F>,
}

pub(crate) type Changes<F> = BTreeMap<BString, Change<F>>;

/// The new paths of files, by the old.
pub(crate) type Moves = BTreeMap<BString, BString>;

/// The changes of both sides.
pub(crate) struct Sides<T: Trees> {
    pub(crate) published: Changes<T::File>,
    pub(crate) local: Changes<T::File>,
}

impl<T: Trees> Sides<T> {
    pub(crate) fn read(trees: &T) -> Result<Self, T::Error> {
        let changes = |side: Side| -> Result<Changes<T::File>, T::Error> {
            let mut changes = Changes::new();
            for path in trees.changed(side)? {
                let before = trees.file(Version::Base, path.as_ref())?;
                let after = trees.file(side.into(), path.as_ref())?;
                if before != after {
                    changes.insert(path, Change { before, after });
                }
            }
            Ok(changes)
        };
        Ok(Sides { published: changes(Side::Published)?, local: changes(Side::Local)? })
    }

    pub(crate) fn of(&self, side: Side) -> &Changes<T::File> {
        match side {
            Side::Published => &self.published,
            Side::Local => &self.local,
        }
    }

    /// Where `side` moved those files that the other side changed too.
    pub(crate) fn moves(&self, trees: &T, side: Side) -> Result<Moves, T::Error> {
        let (changes, others) = (self.of(side), self.of(side.other()));
        // A new file may have taken the place of a moved one. That matters only to an edit.
        let shared = changes.iter().filter(|(path, own)| {
            let matters = |other: &Change<_>| own.after.is_none() || other.after.is_some();
            own.before.is_some() && others.get(*path).is_some_and(matters)
        });
        let shared: Vec<_> = shared.map(|(path, _)| path.as_bstr()).collect();
        if shared.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut moves = trees.moved(side, &shared)?;
        let taken: BTreeSet<_> = moves.values().cloned().collect();
        for (from, to) in self.by_identity(trees, side)? {
            if !taken.contains(to) {
                moves.entry(from.clone()).or_insert_with(|| to.clone());
            }
        }
        Ok(moves)
    }

    fn by_identity(&self, trees: &T, side: Side) -> Result<BTreeMap<&BString, &BString>, T::Error> {
        let (changes, others) = (self.of(side), self.of(side.other()));
        let mut moves = BTreeMap::new();
        if !changes.iter().any(|(path, own)| own.after.is_none() && others.contains_key(path)) {
            return Ok(moves);
        }
        let by_id = pairs(changes, |path, _| atomic_id(path));
        for (file, from, to) in pairs(changes, |_, file| Some(file)).into_values() {
            let is_claimed = |path| atomic_id(path).is_some_and(|id| by_id.contains_key(&id));
            if others.contains_key(from) && !is_claimed(from) && !is_claimed(to) {
                // All empty files are the same blob without being the same file.
                if !trees.is_regular(file) || !trees.bytes(file)?.is_empty() {
                    moves.insert(from, to);
                }
            }
        }
        moves.extend(by_id.into_values().map(|(_, from, to)| (from, to)));
        Ok(moves)
    }
}

/// The id of an atomic note, which stays the same wherever the note is moved.
pub(crate) fn atomic_id(path: &[u8]) -> Option<NoteId> {
    Some(note_path(path)?.id()).filter(|id| id.shortid().is_some())
}

/// The removed file, its path and the added path, for each key that just one of each has.
fn pairs<F: Copy, K: Ord>(
    changes: &Changes<F>,
    key: impl Fn(&BString, F) -> Option<K>,
) -> BTreeMap<K, (F, &BString, &BString)> {
    let mut candidates: BTreeMap<K, [Vec<(F, &BString)>; 2]> = BTreeMap::new();
    for (path, change) in changes {
        if let Some(file) = change.before.xor(change.after)
            && let Some(key) = key(path, file)
        {
            let is_added = change.after.is_some();
            candidates.entry(key).or_default()[usize::from(is_added)].push((file, path));
        }
    }
    candidates
        .into_iter()
        .filter_map(|(key, [removed, added])| match (&removed[..], &added[..]) {
            (&[(file, from)], &[(_, to)]) => Some((key, (file, from, to))),
            _ => None,
        })
        .collect()
}
