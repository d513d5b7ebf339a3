//! The set of entries, and how a change reaches the indexes.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

use cairn_note::{Meta, NotePath};
use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use crate::agenda::Agenda;
use crate::derived::Changes;
use crate::folder::{Folders, prefix};
use crate::lineage::Lineage;
use crate::posting::Postings;
use crate::twin::Node;
use crate::{Entry, claim};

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
        self.replace_all([(path.clone(), new)])
    }

    /// As [`Self::replace`] for each file in turn. One change can concern every note of a chain or a
    /// set of twins, and this looks at each of those once, however many of the files concern it.
    pub fn replace_all(
        &mut self,
        files: impl IntoIterator<Item = (NotePath, Option<Arc<Entry>>)>,
    ) -> Vec<NotePath> {
        let (mut changes, mut paths, mut changed) =
            (self.changes.take(), Vec::new(), BTreeSet::new());
        for (path, new) in files {
            let old = self.entries.get(&path).cloned();
            if old == new {
                continue;
            }
            if !old.iter().chain(&new).all(|entry| entry.is_derived()) {
                changes.get_or_insert_with(|| Changes::since(self)).touch(&path);
                let notes = old.iter().chain(&new).filter(|entry| entry.note().is_some());
                changed.extend(notes.map(|entry| Node::of(entry)));
                paths.push(path);
            }
            self.swap(old, new);
        }
        let mut nodes = self.update_claims_around(&paths);
        nodes.extend(changed.iter().flat_map(|node| self.lineage.claims.parties(node)));
        nodes.extend(changed);
        let restated: Vec<_> = self.restate(nodes).iter().map(|note| note.path.clone()).collect();
        if let Some(changes) = &mut changes {
            restated.iter().for_each(|note| changes.touch(note));
        }
        self.changes = changes;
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
        let is_in_chain = |entry: &&Arc<Entry>| {
            let has_a_say =
                |meta: &Meta| claim::all(meta).next().is_some() || entry.is_marked_superseded();
            entry.meta().is_some_and(has_a_say) && entry.is_in_graph()
        };
        let notes: Vec<_> = catalog.entries.values().filter(is_in_chain).cloned().collect();
        let mut nodes = catalog.update_claims_by(notes.iter().map(|it| it.path.clone()).collect());
        nodes.extend(notes.iter().map(|note| Node::of(note)));
        catalog.restate(nodes);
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
