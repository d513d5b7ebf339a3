//! The files together with all that follows from their claims, and how a change reaches that.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use cairn_note::NotePath;

use crate::agenda::{Agenda, List};
use crate::dispute::Disputes;
use crate::files::Files;
use crate::fork::Forks;
use crate::lineage::Lineage;
use crate::name::Facet;
use crate::twin::Node;
use crate::{Conflict, ConflictKind, Entry, State};

#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub(crate) files: Files,
    pub(crate) lineage: Lineage,
    pub(crate) agenda: Agenda,
    /// The forks are found on first use, and shared by all snapshots until a chain changes.
    forks: Arc<OnceLock<Forks>>,
}

impl Graph {
    pub(crate) fn of(files: Files) -> Self {
        let is_in_chain = |entry: &&Arc<Entry>| {
            entry.claims().next().is_some() || (entry.is_marked_superseded() && entry.is_in_graph())
        };
        let notes = || files.entries.values().filter(is_in_chain);
        let (mut lineage, mut agenda) = (Lineage::default(), Agenda::default());
        let claimants = notes().map(|note| note.path.clone()).collect();
        let mut nodes = lineage.claims.update_by(&files, claimants);
        nodes.extend(notes().map(|note| Node::of(note)));
        files.entries.values().for_each(|entry| agenda.update(entry, || true));
        let mut graph = Self { files, lineage, agenda, forks: Arc::default() };
        graph.update_states(nodes);
        graph
    }

    /// Updates all that follows from one file alone. [`Self::update_around`] does the rest.
    pub(crate) fn swap(&mut self, old: Option<Arc<Entry>>, new: Option<Arc<Entry>>) {
        if let Some(old) = old {
            self.files.remove(&old);
            self.agenda.update(&old, || false);
        }
        if let Some(new) = new {
            self.files.add(new);
        }
    }

    /// Catches up with swaps at `paths`, whose old and new notes are in the nodes `changed`.
    /// Returns the notes whose state may have changed.
    pub(crate) fn update_around(
        &mut self,
        paths: &[NotePath],
        changed: BTreeSet<Node>,
    ) -> Vec<NotePath> {
        let mut nodes = self.lineage.claims.update_around(&self.files, paths);
        nodes.extend(changed.iter().flat_map(|node| self.lineage.claims.parties(node)));
        nodes.extend(changed);
        self.update_states(nodes).iter().map(|note| note.path.clone()).collect()
    }

    /// Updates all that follows from the claims of and about `nodes`, and returns the notes whose
    /// state may have changed.
    fn update_states(&mut self, mut nodes: BTreeSet<Node>) -> Vec<&Arc<Entry>> {
        let Self { files, lineage, agenda, forks } = self;
        lineage.update(files, &mut nodes);
        // One node alone is in no chain, since a note that is in one always brings a neighbour.
        if nodes.len() > 1 {
            *forks = Arc::default();
        }
        let notes: Vec<_> = nodes.iter().flat_map(|node| files.members(node)).collect();
        for note in &notes {
            agenda.update(note, || is_listed(files, lineage, note));
        }
        notes
    }

    /// The notes of one of the agenda's lists.
    pub(crate) fn listed<'a>(&'a self, list: &'a List) -> impl Iterator<Item = &'a Arc<Entry>> {
        list.values().filter(|entry| is_listed(&self.files, &self.lineage, entry))
    }

    pub(crate) fn disputes(&self) -> Disputes<'_> {
        Disputes { files: &self.files, lineage: &self.lineage }
    }

    pub(crate) fn forks(&self) -> &Forks {
        self.forks.get_or_init(|| Forks::find(&self.files, &self.lineage))
    }

    /// Whether no chain has changed between the two snapshots.
    pub(crate) fn shares_forks_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.forks, &other.forks)
    }

    pub(crate) fn conflicts(&self) -> impl Iterator<Item = Conflict> {
        let pages = self.files.listed(Facet::Marked);
        let marked = pages.map(|page| Conflict::without_task(ConflictKind::Markers, page, vec![]));
        self.disputes().open().chain(marked).chain(self.forks().all.iter().cloned())
    }

    pub(crate) fn is_contested(&self, path: &NotePath) -> bool {
        let is_fork_end = || {
            let first = self.files.node(path).and_then(|node| self.files.first_member(&node));
            first.is_some_and(|first| self.forks().by_side.contains_key(&first.path))
        };
        let markers = self.files.get(path).and_then(|entry| entry.note()?.markers.as_ref());
        markers.is_some() || self.disputes().is_disputed(path) || is_fork_end()
    }
}

fn is_listed(files: &Files, lineage: &Lineage, entry: &Entry) -> bool {
    !files.is_later_twin(entry) && lineage.state_of(&Node::of(entry)) == State::Current
}
