//! Comparing trees, at a cost that follows what differs.
//!
//! A fetched tree can be of any depth, and can name one subtree any number of times. So nothing here
//! recurses, and a pair of folders that turned out to hold no change is not entered again.

use std::collections::HashSet;

use bstr::{BStr, BString};
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryRef;

use crate::error::{Result, from_gix};
use crate::listing::order;
use crate::{Change, File, Id, Node, Objects};

/// What two trees have under one name: files or folders, but never one of each.
pub(crate) type Pair = [Option<Node>; 2];

/// Two folders, either of which may be absent.
pub(crate) type Folders = [Option<Id>; 2];

/// Enough to list in full a template that was copied to many places.
const REPEATS_IN_HISTORY: usize = 10_000;

/// Two folders that are being compared.
struct Level {
    folders: Folders,
    rest: std::vec::IntoIter<(BString, Pair)>,
    path_length: usize,
    changes_before: usize,
}

impl Objects {
    /// Every file at or below `path`.
    pub fn files(&self, tree: Id, path: &BStr) -> Result<Vec<(BString, File)>> {
        let changes = self.compare(path, [None, self.node(tree, path)?], usize::MAX, usize::MAX)?;
        Ok(changes.into_iter().filter_map(|change| Some((change.path, change.new?))).collect())
    }

    /// The files that differ between two trees.
    pub fn diff(&self, old: Id, new: Id) -> Result<Vec<Change>> {
        self.diff_up_to(old, new, usize::MAX)
    }

    /// The first `limit` files of [`Self::diff`], at a cost that does not follow the rest.
    pub fn diff_up_to(&self, old: Id, new: Id, limit: usize) -> Result<Vec<Change>> {
        self.compare("".into(), [old, new].map(|id| Some(Node::Folder(id))), limit, usize::MAX)
    }

    /// As [`Self::diff`], for commits that only history has and that nobody has [weighed](crate::Scale).
    /// If they name the same folders over and over, the later copies are left out.
    pub fn diff_in_history(&self, old: Id, new: Id) -> Result<Vec<Change>> {
        self.diff_in_history_up_to(old, new, usize::MAX)
    }

    /// The first `limit` files of [`Self::diff_in_history`].
    pub fn diff_in_history_up_to(&self, old: Id, new: Id, limit: usize) -> Result<Vec<Change>> {
        let trees = [old, new].map(|id| Some(Node::Folder(id)));
        self.compare("".into(), trees, limit, REPEATS_IN_HISTORY)
    }

    /// `repeats` is how many entries may be read in folders that have been entered before.
    fn compare(
        &self,
        path: &BStr,
        top: Pair,
        limit: usize,
        mut repeats: usize,
    ) -> Result<Vec<Change>> {
        let (mut changes, mut path, mut levels) =
            (Vec::new(), path.to_owned(), Vec::<Level>::new());
        let (mut entered, mut unchanged) = (HashSet::new(), HashSet::new());
        let mut next = Some(top).filter(|[old, new]| old != new);
        while changes.len() < limit {
            if let Some(pair) = next.take() {
                let [old, new] = pair.map(|node| node.and_then(Node::file));
                let folders = pair.map(|node| node.and_then(Node::folder));
                if old.or(new).is_some() {
                    changes.push(Change { path: path.clone(), old, new });
                } else if !unchanged.contains(&folders) {
                    let is_repeat = !entered.insert(folders);
                    if !is_repeat || repeats > 0 {
                        let rest = self.differences(folders)?.into_iter();
                        repeats = repeats.saturating_sub(if is_repeat { rest.len() } else { 0 });
                        let (path_length, changes_before) = (path.len(), changes.len());
                        levels.push(Level { folders, rest, path_length, changes_before });
                    }
                }
            }
            let Some(level) = levels.last_mut() else { break };
            if let Some((name, pair)) = level.rest.next() {
                path.truncate(level.path_length);
                path.extend((level.path_length > 0).then_some(b'/'));
                path.extend_from_slice(&name);
                next = Some(pair);
            } else {
                unchanged.extend((changes.len() == level.changes_before).then_some(level.folders));
                levels.pop();
            }
        }
        Ok(changes)
    }

    /// The names directly inside two folders that they disagree on, in git's order.
    pub(crate) fn differences(&self, folders: Folders) -> Result<Vec<(BString, Pair)>> {
        let [old, new] = folders.map(|tree| self.stored_tree(tree.unwrap_or(self.empty_tree())));
        let (old, new, mut differences) = (old?, new?, Vec::new());
        let (mut old, mut new) = (&old[..], &new[..]);
        loop {
            // Nearly all entries are the same on both sides, and need not be decoded to see that.
            while let Some(entry) = self.first_entry(old).filter(|entry| new.starts_with(entry)) {
                (old, new) = (&old[entry.len()..], &new[entry.len()..]);
            }
            let (a, b) = match (self.decode_first(old)?, self.decode_first(new)?) {
                (Some(a), Some(b)) if order(&a, &b).is_eq() => (Some(a), Some(b)),
                (Some(a), Some(b)) if order(&a, &b).is_gt() => (None, Some(b)),
                (Some(a), _) => (Some(a), None),
                (None, b) => (None, b),
            };
            let Some(name) = a.or(b).map(|entry| entry.filename) else { return Ok(differences) };
            let pair = [a, b].map(|entry| entry.as_ref().map(Node::of));
            differences.extend((pair[0] != pair[1]).then(|| (name.to_owned(), pair)));
            for (rest, taken) in [(&mut old, a), (&mut new, b)] {
                *rest = &rest[taken.and(self.first_entry(rest)).map_or(0, <[u8]>::len)..];
            }
        }
    }

    /// The bytes of the first entry in what is left of a tree: up to a zero, and then an id.
    fn first_entry<'a>(&self, tree: &'a [u8]) -> Option<&'a [u8]> {
        tree.get(..memchr::memchr(0, tree)? + 1 + self.hash.len_in_bytes())
    }

    fn decode_first<'a>(&self, tree: &'a [u8]) -> Result<Option<EntryRef<'a>>> {
        TreeRefIter::from_bytes(tree, self.hash).next().transpose().map_err(from_gix)
    }
}
