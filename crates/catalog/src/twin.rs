//! Twins: equal atomic notes, as when two machines record one fact. The graph sees them as one.

use std::sync::Arc;

use cairn_note::{Fingerprint, NotePath};

use crate::name::{Facet, Key};
use crate::{Catalog, Entry, State};

/// A set of twins, or a file that can have none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Node {
    Twins(Key),
    Single(NotePath),
}

impl Node {
    pub(crate) fn of(entry: &Entry) -> Self {
        // A finished task is an occurrence of its own: last week's "Water the plants" must neither
        // hide this week's nor share its fate.
        match key(entry).filter(|_| !entry.is_finished()) {
            Some(key) => Self::Twins(key),
            None => Self::Single(entry.path.clone()),
        }
    }
}

/// The key under which an atomic note meets its equals.
pub(crate) fn key(entry: &Entry) -> Option<Key> {
    let facet = if entry.is_finished() { Facet::Finished } else { Facet::Twin };
    Some(Key::new(facet, (entry.scope(), entry.atomic()?.fingerprint)))
}

impl Catalog {
    /// The atomic notes with this scope and fingerprint, in path order and in any state.
    pub fn equal_to(&self, scope: &str, fingerprint: Fingerprint) -> Vec<&Arc<Entry>> {
        let mut equal: Vec<_> = [Facet::Twin, Facet::Finished]
            .into_iter()
            .flat_map(|facet| self.postings.entries(Key::new(facet, (scope, fingerprint))))
            .collect();
        equal.sort_by_key(|entry| &entry.path);
        equal
    }

    /// Whether this note is current and unfinished, and an equal one with a lesser path stands for
    /// it.
    pub fn is_shadowed(&self, path: &NotePath) -> bool {
        self.entries.get(path).is_some_and(|entry| self.is_later_twin(entry))
            && self.state(path) == State::Current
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
                self.entries.get(path).filter(|it| it.note().is_some() && Node::of(it) == *node)
            }
        }
    }
}
