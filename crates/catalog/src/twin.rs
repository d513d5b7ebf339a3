//! Twins: equal atomic notes, as when two machines record one fact. The graph sees them as one.

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_note::NotePath;
use serde::{Deserialize, Serialize};

use crate::Entry;
use crate::name::{Facet, Key};

/// A set of twins, or a file that can have none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

    /// What tables have its rows under.
    pub(crate) fn key(&self) -> Key {
        match self {
            Self::Twins(key) => *key,
            Self::Single(path) => Key::new(Facet::Single, path),
        }
    }
}

/// The key under which an atomic note meets its equals.
pub(crate) fn key(entry: &Entry) -> Option<Key> {
    let facet = if entry.is_finished() { Facet::Finished } else { Facet::Twin };
    Some(Key::new(facet, (entry.scope(), entry.atomic()?.fingerprint)))
}

/// Up to `limit` of `entries`, keeping the first of each set of twins.
pub(crate) fn without_twins(
    entries: impl Iterator<Item = Arc<Entry>>,
    limit: usize,
) -> Vec<Arc<Entry>> {
    let mut seen = BTreeSet::new();
    entries.filter(|entry| seen.insert(Node::of(entry))).take(limit).collect()
}
