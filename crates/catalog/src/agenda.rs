//! What a newcomer reads first: the work in hand and the decisions in force.

use std::cmp::Reverse;
use std::sync::Arc;

use cairn_note::{Kind, NotePath};
use chrono::{DateTime, Utc};
use imbl::OrdMap;

use crate::twin::Node;
use crate::{Catalog, Entry, State};

/// Newest first, undated last, then by path.
type Rank = (Reverse<Option<DateTime<Utc>>>, NotePath);

/// Holds no note that a chain has left behind, so that reading the first few never wades through old
/// versions. The rarer reasons not to list one are checked on reading.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    work: OrdMap<Rank, Arc<Entry>>,
    decisions: OrdMap<Rank, Arc<Entry>>,
}

#[derive(Clone, Copy)]
enum List {
    Work,
    Decisions,
}

impl Agenda {
    pub(crate) fn of<'a>(entries: impl Iterator<Item = &'a Arc<Entry>>) -> Self {
        let mut agenda = Self::default();
        entries.for_each(|entry| agenda.add(entry));
        agenda
    }

    fn add(&mut self, entry: &Arc<Entry>) {
        if let Some((list, rank)) = place(entry) {
            self.list(list).insert(rank, Arc::clone(entry));
        }
    }

    pub(crate) fn remove(&mut self, entry: &Entry) {
        if let Some((list, rank)) = place(entry) {
            self.list(list).remove(&rank);
        }
    }

    fn list(&mut self, list: List) -> &mut OrdMap<Rank, Arc<Entry>> {
        match list {
            List::Work => &mut self.work,
            List::Decisions => &mut self.decisions,
        }
    }
}

impl Catalog {
    /// The current work-state notes and tasks that are not done, newest first.
    pub fn active_work(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.agenda.work.values().filter(|entry| self.is_listed(entry))
    }

    /// The current decisions, newest first.
    pub fn decisions(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.agenda.decisions.values().filter(|entry| self.is_listed(entry))
    }

    pub(crate) fn update_agenda(&mut self, entry: &Arc<Entry>) {
        if place(entry).is_none() {
            return;
        }
        if self.is_listed(entry) { self.agenda.add(entry) } else { self.agenda.remove(entry) }
    }

    fn is_listed(&self, entry: &Entry) -> bool {
        !self.is_later_twin(entry) && self.state_of(&Node::of(entry)) == State::Current
    }
}

/// Where `entry` is listed while it is current.
fn place(entry: &Entry) -> Option<(List, Rank)> {
    let meta = entry.note()?;
    let list = match meta.kind {
        Kind::WorkState | Kind::Task if !entry.is_finished() => List::Work,
        Kind::Decision => List::Decisions,
        _ => return None,
    };
    Some((list, (Reverse(meta.created), entry.path.clone())))
}
