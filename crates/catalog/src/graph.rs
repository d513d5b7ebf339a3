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
use crate::table::Table;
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
    /// All that it is made of, in the order in which a layer has them. The entries come first.
    pub(crate) fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        self.files.tables().chain(self.lineage.tables()).chain(self.agenda.tables())
    }

    /// Updates all that follows from one file alone. [`Self::update_around`] does the rest.
    pub(crate) fn swap(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        self.files.replace(old, new);
        old.into_iter().for_each(|old| self.agenda.update(old, false));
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
        // So far these are only notes that are in a chain, or have just left one.
        if !nodes.is_empty() {
            self.forks = Arc::default();
        }
        nodes.extend(changed);
        let mut restated = Vec::new();
        for (note, state) in self.lineage.update(&self.files, nodes) {
            self.agenda
                .update(&note, state == State::Current && !self.files.is_later_twin(&note.path));
            restated.push(note.path.clone());
        }
        restated
    }

    /// The notes in a list of the agenda: of one project, or of the whole notebook.
    pub(crate) fn listed(
        &self,
        list: List,
        project: Option<&str>,
    ) -> impl Iterator<Item = Arc<Entry>> + use<'_> {
        self.agenda.paths(list, project).filter_map(|path| self.files.entries.get(path))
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
        let marked = pages.map(|page| Conflict::without_task(ConflictKind::Markers, &page, vec![]));
        self.disputes().open().chain(marked).chain(self.forks().all.iter().cloned())
    }

    /// `entry` is the file at `path`, if there is one.
    pub(crate) fn is_contested(&self, path: &NotePath, entry: Option<&Entry>) -> bool {
        let is_fork_end = |entry: &Entry| {
            let sides = &self.forks().by_side;
            let first = || self.files.first_member(&Node::of(entry));
            !sides.is_empty() && first().is_some_and(|first| sides.contains_key(&first.path))
        };
        entry.and_then(Entry::note).is_some_and(|meta| meta.markers.is_some())
            || self.disputes().is_disputed(path)
            || entry.is_some_and(is_fork_end)
    }
}
