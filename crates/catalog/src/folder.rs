//! Folders. Git has none of its own: one exists while a file lies below it.

use cairn_note::fold;
use serde::{Deserialize, Serialize};

use crate::Entry;
use crate::name::{Facet, Key};
use crate::table::Table;

/// What a folder holds. Derived files are never counted.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Files and folders directly inside.
    pub(crate) children: usize,
    /// Notes of the graph, at any depth.
    pub(crate) notes: usize,
    /// The same, with those in hidden folders.
    pub(crate) notes_and_hidden: usize,
    /// Atomic notes, at any depth, whose kind's folder this is.
    pub(crate) of_its_kind: usize,
}

/// What one file adds to the tallies above it.
#[derive(PartialEq)]
struct Share {
    is_note: bool,
    is_note_or_hidden: bool,
    /// The prefix of the folder in which an atomic note of this kind and scope belongs.
    home: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Folders {
    /// By [`prefix`], which keeps a folder next to all that it contains.
    tallies: Table,
    /// The folders' paths, by the key of what is left of each without case and normalisation.
    spellings: Table,
}

impl Share {
    fn of(entry: &Entry) -> Option<Self> {
        let atomic = entry.atomic().or(entry.note().filter(|meta| meta.names_itself));
        let home = atomic.and_then(|meta| meta.kind.folder());
        (!entry.is_derived()).then(|| Self {
            is_note: entry.note().is_some(),
            is_note_or_hidden: entry.meta().is_some() && !entry.is_sibling(),
            home: home.map(|folder| prefix(entry.scope()) + folder + "/"),
        })
    }
}

impl Folders {
    pub(crate) fn tables(&mut self) -> [&mut Table; 2] {
        [&mut self.tallies, &mut self.spellings]
    }

    /// Puts `new` in the place of `old`, which has the same path.
    pub(crate) fn replace(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        let Some(Entry { path, .. }) = old.or(new) else { return };
        let [old, new] = [old, new].map(|entry| entry.and_then(Share::of));
        if old != new {
            old.inspect(|share| self.count(path.as_str(), share, -1));
            new.inspect(|share| self.count(path.as_str(), share, 1));
        }
    }

    /// Adds a file to every folder above it, or with a `step` of -1 takes it away.
    fn count(&mut self, path: &str, share: &Share, step: isize) {
        let add = |count: &mut usize, does_count: bool| {
            *count = count.saturating_add_signed(if does_count { step } else { 0 });
        };
        let mut child_came_or_went = true;
        for prefix in prefixes(path) {
            let mut tally = self.tally_at(prefix);
            let existed = tally.children > 0;
            add(&mut tally.children, child_came_or_went);
            add(&mut tally.notes, share.is_note);
            add(&mut tally.notes_and_hidden, share.is_note_or_hidden);
            add(&mut tally.of_its_kind, share.home.as_deref() == Some(prefix));
            let exists = tally.children > 0;
            match exists {
                true => self.tallies.insert(Key::NONE, prefix, &tally),
                false => self.tallies.remove(Key::NONE, prefix),
            }
            child_came_or_went = exists != existed;
            if child_came_or_went {
                let folder = prefix.trim_end_matches('/');
                self.spellings.set(spelling(folder), folder, exists);
            }
        }
    }

    pub(crate) fn tally(&self, folder: &str) -> Tally {
        self.tally_at(&prefix(folder))
    }

    fn tally_at(&self, prefix: &str) -> Tally {
        self.tallies.get(Key::NONE, prefix).map(|tally| tally.read()).unwrap_or_default()
    }

    /// The folders whose path equals `folder` but for case and normalisation, itself included.
    pub(crate) fn spelled_like(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.spellings.names(spelling(folder), "")
    }

    /// `folder` and every folder below it.
    pub(crate) fn tree(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let below = self.tallies.starting_with(Key::NONE, prefix(folder));
        below.map(|(other, _)| other.trim_end_matches('/'))
    }

    /// The folders directly inside `folder`, without visiting what they contain.
    pub(crate) fn inside(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = prefix(folder);
        std::iter::successors(self.tree(folder).nth(1), move |previous| {
            let next = self.tallies.names(Key::NONE, &past(previous)).next()?;
            next.starts_with(&prefix).then(|| next.trim_end_matches('/'))
        })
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

fn spelling(folder: &str) -> Key {
    Key::new(Facet::Folder, fold(folder))
}
