//! What a newcomer reads first: the work in hand and the decisions in force.

use std::cmp::Reverse;
use std::sync::Arc;

use cairn_note::{Kind, NotePath};
use chrono::{DateTime, Utc};
use imbl::OrdMap;

use crate::Entry;

/// Newest first, undated last, then by path.
type Rank = (Reverse<Option<DateTime<Utc>>>, NotePath);

/// Holds no note that a chain has left behind, so that reading the first few never wades through old
/// versions. The rarer reasons not to list one are checked on reading.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    pub(crate) work: OrdMap<Rank, Arc<Entry>>,
    pub(crate) decisions: OrdMap<Rank, Arc<Entry>>,
}

#[derive(Clone, Copy)]
enum List {
    Work,
    Decisions,
}

impl Agenda {
    pub(crate) fn of<'a>(entries: impl Iterator<Item = &'a Arc<Entry>>) -> Self {
        let mut agenda = Self::default();
        entries.for_each(|entry| agenda.update(entry, || true));
        agenda
    }

    /// Adds or removes `entry`. `is_listed` is asked only about work and decisions.
    pub(crate) fn update(&mut self, entry: &Arc<Entry>, is_listed: impl FnOnce() -> bool) {
        let Some((list, rank)) = place(entry) else { return };
        if is_listed() {
            self.list(list).insert(rank, Arc::clone(entry));
        } else {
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
