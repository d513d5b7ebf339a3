//! The entries, and the indexes that follow from each entry alone.

use std::ops::Bound;
use std::sync::Arc;

use cairn_note::{NotePath, fold};
use imbl::OrdMap;

use crate::Entry;
use crate::folder::{Folders, past, prefix};
use crate::name::{Facet, Key, Name};
use crate::posting::Postings;
use crate::twin::Node;

#[derive(Clone, Default)]
pub(crate) struct Files {
    pub(crate) entries: OrdMap<NotePath, Arc<Entry>>,
    pub(crate) postings: Postings,
    pub(crate) folders: Folders,
    pub(crate) note_count: usize,
}

impl Files {
    /// Builds each index in one pass.
    pub(crate) fn of(entries: impl Iterator<Item = Arc<Entry>>) -> Self {
        let entries: OrdMap<NotePath, Arc<Entry>> =
            entries.map(|entry| (entry.path.clone(), entry)).collect();
        Self {
            postings: Postings::of(entries.values()),
            folders: Folders::of(entries.values()),
            note_count: entries.values().filter(|entry| is_counted(entry)).count(),
            entries,
        }
    }

    pub(crate) fn add(&mut self, entry: Arc<Entry>) {
        self.postings.add(&entry);
        self.folders.add(&entry);
        self.note_count += usize::from(is_counted(&entry));
        self.entries.insert(entry.path.clone(), entry);
    }

    pub(crate) fn remove(&mut self, entry: &Arc<Entry>) {
        self.postings.remove(entry);
        self.folders.remove(entry);
        self.note_count -= usize::from(is_counted(entry));
        self.entries.remove(&entry.path);
    }

    pub(crate) fn get(&self, path: &NotePath) -> Option<&Arc<Entry>> {
        self.entries.get(path)
    }

    pub(crate) fn node(&self, path: &NotePath) -> Option<Node> {
        self.get(path).map(|entry| Node::of(entry))
    }

    /// The files under the key of a facet that is only a list, in path order.
    pub(crate) fn listed(&self, facet: Facet) -> impl Iterator<Item = &Arc<Entry>> {
        self.postings.entries(Key::list(facet))
    }

    /// The files at or below `under` (`""` for all), in path order, starting past `after`.
    pub(crate) fn under<'a>(
        &'a self,
        under: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a> {
        let under = under.trim_end_matches('/');
        let itself =
            if after.is_none_or(|after| after < under) { self.entries.get(under) } else { None };
        let prefix = prefix(under);
        let start = after.map_or(prefix.as_str(), |after| after.max(&prefix));
        let below = self.entries.range::<_, str>((Bound::Excluded(start), Bound::Unbounded));
        let below = below.take_while(move |(path, _)| path.as_str().starts_with(&prefix));
        itself.into_iter().chain(below.map(|(_, entry)| entry))
    }

    /// The files directly in `folder`, in path order, without visiting those of its subfolders.
    pub(crate) fn in_folder(&self, folder: &str) -> impl Iterator<Item = &Arc<Entry>> + use<'_> {
        let prefix = prefix(folder);
        let from =
            |start: &str| self.entries.range::<_, str>((Bound::Included(start), Bound::Unbounded));
        let mut rest = from(&prefix);
        std::iter::from_fn(move || {
            loop {
                let (path, entry) = rest.next()?;
                match path.as_str().strip_prefix(&prefix)?.split_once('/') {
                    Some((subfolder, _)) => rest = from(&past(&format!("{prefix}{subfolder}"))),
                    None => return Some(entry),
                }
            }
        })
    }

    pub(crate) fn is_later_twin(&self, entry: &Entry) -> bool {
        self.first_member(&Node::of(entry)).is_some_and(|first| first.path != entry.path)
    }

    /// The notes that make up `node`, in path order. None, if they have all changed or gone.
    pub(crate) fn members(&self, node: &Node) -> Vec<&Arc<Entry>> {
        match node {
            Node::Twins(key) => self.postings.entries(*key).collect(),
            Node::Single(_) => self.first_member(node).into_iter().collect(),
        }
    }

    /// The note that stands for `node`.
    pub(crate) fn first_member(&self, node: &Node) -> Option<&Arc<Entry>> {
        match node {
            Node::Twins(key) => self.postings.entries(*key).next(),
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
            .flat_map(move |facet| self.postings.entries(name.key(facet)))
            .filter(move |entry| !entry.is_derived() && fold(entry.path.as_str()) == folded)
            .map(|entry| entry.path.as_str())
    }
}

fn is_counted(entry: &Entry) -> bool {
    entry.meta().is_some() && !entry.is_sibling()
}
