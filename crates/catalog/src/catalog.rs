//! The set of entries, and how a change reaches the indexes.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

use cairn_note::NotePath;
use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use crate::Entry;
use crate::agenda::Agenda;
use crate::derived::Changes;
use crate::folder::{Folders, prefix};
use crate::lineage::Lineage;
use crate::posting::Postings;
use crate::twin::Node;

/// Every file of a notebook, and the relations between them. A clone is a snapshot.
#[derive(Clone, Default)]
pub struct Catalog {
    pub(crate) entries: OrdMap<NotePath, Arc<Entry>>,
    pub(crate) postings: Postings,
    pub(crate) folders: Folders,
    pub(crate) lineage: Lineage,
    pub(crate) agenda: Agenda,
    /// What has happened since [`Self::take_stale`].
    pub(crate) changes: Option<Changes>,
    note_count: usize,
}

impl Catalog {
    /// Adds a file, replacing any at the same path.
    pub fn insert(&mut self, entry: Arc<Entry>) {
        self.replace(&entry.path.clone(), Some(entry));
    }

    /// Forgets a file, if there is one at `path`.
    pub fn remove(&mut self, path: &NotePath) {
        self.replace(path, None);
    }

    /// The file at exactly this path.
    pub fn get(&self, path: &str) -> Option<&Arc<Entry>> {
        self.entries.get(path)
    }

    /// The files at or below `under` (`""` for all), in path order, starting past `after`.
    pub fn entries<'a>(
        &'a self,
        under: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a> {
        let under = under.trim_end_matches('/');
        let itself = self.get(under).filter(|_| after.is_none_or(|after| after < under));
        let prefix = prefix(under);
        let start = after.map_or(prefix.as_str(), |after| after.max(&prefix));
        let below = self.entries.range::<_, str>((Bound::Excluded(start), Bound::Unbounded));
        let below = below.take_while(move |(path, _)| path.as_str().starts_with(&prefix));
        itself.into_iter().chain(below.map(|(_, entry)| entry))
    }

    /// How many notes there are, in any state, not counting siblings.
    pub fn note_count(&self) -> usize {
        self.note_count
    }

    /// The paths added, changed or removed since `earlier`, in order. What the two snapshots share
    /// is skipped without being read.
    pub fn changes_since(&self, earlier: &Catalog) -> Vec<NotePath> {
        let differences = earlier.entries.diff(&self.entries);
        differences
            .map(|difference| match difference {
                DiffItem::Add(path, _)
                | DiffItem::Remove(path, _)
                | DiffItem::Update { new: (path, _), .. } => path.clone(),
            })
            .collect()
    }

    /// Puts `new` at `path`, or with `None` forgets the file there. Returns every note whose state
    /// may have changed with it.
    pub fn replace(&mut self, path: &NotePath, new: Option<Arc<Entry>>) -> Vec<NotePath> {
        let old = self.entries.get(path).cloned();
        if old == new {
            return Vec::new();
        }
        if old.iter().chain(&new).all(|entry| entry.is_derived()) {
            self.swap(old, new);
            return Vec::new();
        }
        let mut changes = self.changes.take().unwrap_or_else(|| Changes::since(self));
        let mut nodes = self.nodes_around(path);
        self.swap(old, new);
        nodes.extend(self.nodes_around(path));
        changes.touch(path);
        let restated: Vec<_> = self.restate(nodes).iter().map(|note| note.path.clone()).collect();
        restated.iter().for_each(|note| changes.touch(note));
        self.changes = Some(changes);
        restated
    }

    /// Updates all that follows from the claims of and about `nodes`, and returns the notes whose
    /// state may have changed.
    fn restate(&mut self, mut nodes: BTreeSet<Node>) -> Vec<Arc<Entry>> {
        self.update_lineage(&mut nodes);
        let notes: Vec<_> = nodes.iter().flat_map(|node| self.members(node)).cloned().collect();
        for note in &notes {
            self.update_agenda(note);
        }
        notes
    }

    /// Updates all that follows from the file alone.
    fn swap(&mut self, old: Option<Arc<Entry>>, new: Option<Arc<Entry>>) {
        if let Some(old) = old {
            self.postings.remove(&old);
            self.folders.remove(&old);
            self.agenda.remove(&old);
            self.note_count -= usize::from(is_counted(&old));
            self.entries.remove(&old.path);
        }
        if let Some(new) = new {
            self.postings.add(&new);
            self.folders.add(&new);
            self.note_count += usize::from(is_counted(&new));
            self.entries.insert(new.path.clone(), new);
        }
    }
}

fn is_counted(entry: &Entry) -> bool {
    entry.meta().is_some() && !entry.is_sibling()
}

/// Builds each index in one pass. Nothing is stale afterwards.
impl FromIterator<Arc<Entry>> for Catalog {
    fn from_iter<I: IntoIterator<Item = Arc<Entry>>>(entries: I) -> Self {
        let entries: OrdMap<NotePath, Arc<Entry>> =
            entries.into_iter().map(|entry| (entry.path.clone(), entry)).collect();
        let mut catalog = Self {
            postings: Postings::of(entries.values()),
            folders: Folders::of(entries.values()),
            note_count: entries.values().filter(|entry| is_counted(entry)).count(),
            agenda: Agenda::of(entries.values()),
            entries,
            ..Self::default()
        };
        catalog.restate(catalog.nodes_in_chains());
        catalog
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Catalog")
            .field("files", &self.entries.len())
            .finish_non_exhaustive()
    }
}
