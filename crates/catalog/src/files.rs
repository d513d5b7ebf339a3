//! The entries, and the indexes that follow from each entry alone.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use cairn_note::{NotePath, fold};

use crate::Entry;
use crate::dates::Dates;
use crate::entries::Entries;
use crate::folder::Folders;
use crate::name::{Facet, Key, Name};
use crate::posting::Postings;
use crate::table::Table;
use crate::twin::{Node, without_twins};

/// Up to this many files under one key are quicker to go through than to remember.
pub(crate) const FEW: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Files {
    pub(crate) entries: Entries,
    pub(crate) postings: Postings,
    pub(crate) folders: Folders,
    pub(crate) dates: Dates,
    /// The paths of the notes that have a twin with a lesser path.
    later_twins: Table,
    /// The answers of [`Self::first_two`], until the next change.
    first_twos: Arc<Mutex<BTreeMap<Key, Vec<Arc<Entry>>>>>,
}

impl Files {
    pub(crate) fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        let own = [
            &mut self.entries.table,
            &mut self.postings.0,
            &mut self.dates.0,
            &mut self.later_twins,
        ];
        own.into_iter().chain(self.folders.tables())
    }

    /// Puts `new` in the place of `old`, which has the same path.
    pub(crate) fn replace(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        self.first_twos = Arc::default();
        self.postings.replace(old, new);
        self.folders.replace(old, new);
        self.dates.replace(old, new);
        match (old, new) {
            (_, Some(new)) => self.entries.insert(new),
            (Some(old), None) => self.entries.remove(&old.path),
            (None, None) => {}
        }
        if let Some(old) = old {
            self.later_twins.remove(Key::NONE, old.path.as_str());
            self.order_twins(old, false);
        }
        new.into_iter().for_each(|new| self.order_twins(new, true));
    }

    /// Catches up with a note that has joined a set of twins, or left one.
    fn order_twins(&mut self, note: &Entry, has_joined: bool) {
        let Node::Twins(key) = Node::of(note) else { return };
        let mut paths = self.postings.paths(key);
        let Some(first) = paths.next() else { return };
        self.later_twins.set(Key::NONE, first, false);
        let itself = Some(note.path.as_str()).filter(|path| has_joined && *path != first);
        if let Some(later) = itself.or(paths.next()) {
            self.later_twins.set(Key::NONE, later, true);
        }
    }

    pub(crate) fn get(&self, path: &NotePath) -> Option<Arc<Entry>> {
        self.entries.get(path.as_str())
    }

    pub(crate) fn node(&self, path: &NotePath) -> Option<Node> {
        self.get(path).map(|entry| Node::of(&entry))
    }

    /// The files under a key, in path order.
    pub(crate) fn posted(&self, key: Key) -> impl Iterator<Item = Arc<Entry>> {
        self.postings.paths(key).filter_map(|path| self.entries.get(path))
    }

    /// The files under the key of a facet that is only a list, in path order.
    pub(crate) fn listed(&self, facet: Facet) -> impl Iterator<Item = Arc<Entry>> {
        self.posted(Key::list(facet))
    }

    /// The first two files that are not twins, under a key that has more than a [`FEW`].
    pub(crate) fn first_two(&self, key: Key) -> Vec<Arc<Entry>> {
        let mut first_twos = self.first_twos.lock().unwrap_or_else(PoisonError::into_inner);
        first_twos.entry(key).or_insert_with(|| without_twins(self.posted(key), 2)).clone()
    }

    pub(crate) fn is_later_twin(&self, path: &NotePath) -> bool {
        self.later_twins.contains(Key::NONE, path.as_str())
    }

    /// The notes that make up `node`, in path order. None, if they have all changed or gone.
    pub(crate) fn members(&self, node: &Node) -> Vec<Arc<Entry>> {
        match node {
            Node::Twins(key) => self.posted(*key).collect(),
            Node::Single(_) => self.first_member(node).into_iter().collect(),
        }
    }

    /// The note that stands for `node`.
    pub(crate) fn first_member(&self, node: &Node) -> Option<Arc<Entry>> {
        match node {
            Node::Twins(key) => self.posted(*key).next(),
            Node::Single(path) => {
                self.get(path).filter(|entry| entry.note().is_some() && Node::of(entry) == *node)
            }
        }
    }

    /// What git can hold beside the file at `path` or one of `folders`, but a checkout on macOS or
    /// Windows cannot.
    pub(crate) fn rivals<'a>(
        &'a self,
        path: &'a NotePath,
        folders: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = &'a str> {
        let path = path.as_str();
        let of_file = self.spelled_like(path).filter(move |other| *other != path);
        let of_folders = folders.flat_map(|folder| {
            let others = self.folders.spelled_like(folder).filter(move |other| *other != folder);
            others.chain(self.spelled_like(folder))
        });
        of_file.chain(self.folders.spelled_like(path)).chain(of_folders)
    }

    /// The files, derived ones aside, whose path equals `path` but for case and normalisation.
    pub(crate) fn spelled_like(&self, path: &str) -> impl Iterator<Item = &str> + use<'_> {
        let (name, folded) = (Name::new(path), fold(path));
        [Facet::Path, Facet::Outside]
            .into_iter()
            .flat_map(move |facet| self.postings.paths(name.key(facet)))
            .filter(move |other| fold(other) == folded)
            .filter(|other| self.entries.get(other).is_some_and(|entry| !entry.is_derived()))
    }
}
