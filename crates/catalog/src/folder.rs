//! Folders. Git has none of its own: one exists while a file lies below it.

use std::ops::Bound;
use std::sync::Arc;

use cairn_note::fold;
use imbl::{OrdMap, OrdSet};

use crate::Entry;
use crate::name::{Facet, Key};

/// What a folder holds. Derived files are never counted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    /// Files and folders directly inside.
    pub(crate) children: usize,
    /// Notes of the graph, at any depth.
    pub(crate) notes: usize,
    /// Atomic notes, at any depth, whose kind's folder this is.
    pub(crate) of_its_kind: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Folders {
    /// By [`prefix`], which keeps a folder next to all that it contains.
    tallies: OrdMap<Arc<str>, Tally>,
    spellings: OrdSet<(Key, Arc<str>)>,
}

impl Folders {
    pub(crate) fn of<'a>(entries: impl Iterator<Item = &'a Arc<Entry>>) -> Self {
        let files: Vec<&Entry> =
            entries.map(|entry| &**entry).filter(|entry| !entry.is_derived()).collect();
        let mut folders = Self::default();
        for neighbours in files.chunk_by(|one, other| one.path.folder() == other.path.folder()) {
            folders.add_neighbours(neighbours);
        }
        folders
    }

    pub(crate) fn add(&mut self, entry: &Entry) {
        if !entry.is_derived() {
            self.add_neighbours(&[entry]);
        }
    }

    /// Adds files that share a folder, visiting each folder above them once.
    fn add_neighbours(&mut self, files: &[&Entry]) {
        let Some(first) = files.first() else { return };
        let notes = files.iter().filter(|file| file.note().is_some()).count();
        let homes: Vec<_> = files.iter().filter_map(|file| kind_prefix(file)).collect();
        let mut new_children = files.len();
        for prefix in prefixes(first.path.as_str()) {
            let existed = self.tallies.contains_key(prefix);
            if !existed {
                self.tallies.insert(prefix.into(), Tally::default());
                self.spellings.insert(spelling(prefix));
            }
            if let Some(tally) = self.tallies.get_mut(prefix) {
                tally.children += new_children;
                tally.notes += notes;
                tally.of_its_kind += homes.iter().filter(|home| *home == prefix).count();
            }
            new_children = usize::from(!existed);
        }
    }

    pub(crate) fn remove(&mut self, entry: &Entry) {
        if entry.is_derived() {
            return;
        }
        let (is_note, home) = (entry.note().is_some(), kind_prefix(entry));
        let mut is_child_gone = true;
        for prefix in prefixes(entry.path.as_str()) {
            let Some(tally) = self.tallies.get_mut(prefix) else { continue };
            tally.children -= usize::from(is_child_gone);
            tally.notes -= usize::from(is_note);
            tally.of_its_kind -= usize::from(home.as_deref() == Some(prefix));
            is_child_gone = tally.children == 0;
            if is_child_gone {
                self.tallies.remove(prefix);
                self.spellings.remove(&spelling(prefix));
            }
        }
    }

    pub(crate) fn tally(&self, folder: &str) -> Tally {
        self.tallies.get(prefix(folder).as_str()).copied().unwrap_or_default()
    }

    /// The folders whose path equals `folder` but for case and normalisation, itself included.
    pub(crate) fn spelled_like(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let key = Key::new(Facet::Folder, fold(folder));
        let from = self.spellings.range((key, Arc::from(""))..);
        from.take_while(move |(other, _)| *other == key).map(|(_, folder)| &**folder)
    }

    /// `folder` and every folder below it.
    pub(crate) fn tree(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = prefix(folder);
        self.starting_at(&prefix)
            .take_while(move |other| other.starts_with(&prefix))
            .map(|other| other.trim_end_matches('/'))
    }

    /// The folders directly inside `folder`, without visiting what they contain.
    pub(crate) fn inside(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = prefix(folder);
        std::iter::successors(self.tree(folder).nth(1), move |previous| {
            let next = self.starting_at(&past(previous)).next()?;
            next.starts_with(&prefix).then(|| next.trim_end_matches('/'))
        })
    }

    fn starting_at(&self, start: &str) -> impl Iterator<Item = &str> + use<'_> {
        let range = (Bound::Included(start), Bound::Unbounded);
        self.tallies.range::<_, str>(range).map(|(prefix, _)| &**prefix)
    }
}

/// What the path of everything in `folder` starts with.
pub(crate) fn prefix(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}/") }
}

/// The folders that contain `path`, from the nearest to the root.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    prefixes(path).map(|prefix| prefix.trim_end_matches('/'))
}

fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}

/// The least path that sorts after everything in `folder`: `0` follows `/`.
pub(crate) fn past(folder: &str) -> String {
    format!("{folder}0")
}

fn spelling(prefix: &str) -> (Key, Arc<str>) {
    let folder = prefix.trim_end_matches('/');
    (Key::new(Facet::Folder, fold(folder)), folder.into())
}

/// The prefix of the folder in which an atomic note of this kind and scope belongs.
fn kind_prefix(entry: &Entry) -> Option<String> {
    let folder = entry.atomic().or(entry.note().filter(|meta| meta.names_itself))?.kind.folder()?;
    Some(prefix(entry.scope()) + folder + "/")
}
