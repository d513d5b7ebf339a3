//! Chains of supersession, and which notes they leave current.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use cairn_note::NotePath;
use imbl::OrdSet;
use serde::{Deserialize, Serialize};

use crate::claim::Verb;
use crate::conflict::Forks;
use crate::cycle::Cycles;
use crate::link::in_path_order;
use crate::twin::Node;
use crate::{Catalog, Entry};

/// Whether a note still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Nothing replaces or withdraws it.
    Current,
    /// A later note replaces it, or its own header says that one does.
    Superseded,
    /// A tombstone withdraws it, or it is one.
    Retracted,
    /// It is one side of a conflict.
    Sibling,
}

/// The facts about chains that would take a walk along one to find out.
#[derive(Clone, Default)]
pub(crate) struct Lineage {
    pub(crate) cycles: Cycles,
    /// The nodes with more than one successor: the only places where a fork can begin.
    pub(crate) branches: OrdSet<Node>,
    /// Found on first use, and shared by all snapshots until a chain changes.
    pub(crate) forks: Arc<OnceLock<Forks>>,
}

impl Catalog {
    /// Whether the file at `path` still holds. Files that are not notes are current.
    pub fn state(&self, path: &NotePath) -> State {
        match self.entries.get(path) {
            Some(entry) if entry.is_sibling() => State::Sibling,
            Some(entry) => self.state_of(&Node::of(entry)),
            None => State::Current,
        }
    }

    /// The notes that directly supersede this one or a twin of it, sorted.
    pub fn superseded_by(&self, path: &NotePath) -> Vec<NotePath> {
        let Some(entry) = self.entries.get(path) else { return Vec::new() };
        in_path_order(self.replacements(&Node::of(entry))).map(|it| it.path.clone()).collect()
    }

    /// The notes that this one supersedes or retracts, and those that do so to it, each sorted.
    pub fn around_in_chain(&self, path: &NotePath) -> [Vec<NotePath>; 2] {
        let Some(entry) = self.entries.get(path) else { return Default::default() };
        let node = Node::of(entry);
        let before = [self.earlier(&node), self.subjects(entry, Verb::Retracts)];
        let after = [self.later(&node), self.claimants(entry, Verb::Retracts)];
        [before, after].map(|it| in_path_order(it.concat()).map(|it| it.path.clone()).collect())
    }

    /// The current notes that this one's chain ends in, sorted. None, if nothing supersedes it.
    pub fn successors(&self, path: &NotePath) -> Vec<NotePath> {
        let Some(entry) = self.entries.get(path) else { return Vec::new() };
        self.ends(&Node::of(entry), |_| false)
    }

    pub(crate) fn state_of(&self, node: &Node) -> State {
        let members = self.members(node);
        if members.iter().any(|entry| self.is_retracted(entry)) {
            State::Retracted
        } else if members.iter().any(|entry| self.calls_itself_superseded(entry))
            || !self.replacements(node).is_empty()
        {
            State::Superseded
        } else {
            State::Current
        }
    }

    /// The notes that supersede `node`, other than within a cycle.
    pub(crate) fn replacements(&self, node: &Node) -> Vec<&Arc<Entry>> {
        let mut later = self.later(node);
        later.retain(|entry| !self.lineage.cycles.joins(node, &Node::of(entry)));
        later
    }

    /// The notes said to supersede `node`, by their own headers or by its.
    pub(crate) fn later(&self, node: &Node) -> Vec<&Arc<Entry>> {
        self.neighbours(node, Verb::SupersededBy, Verb::Supersedes)
    }

    /// The notes that `node` is said to supersede.
    pub(crate) fn earlier(&self, node: &Node) -> Vec<&Arc<Entry>> {
        self.neighbours(node, Verb::Supersedes, Verb::SupersededBy)
    }

    /// The current notes that follow from `start`, sorted, counting equal ones once.
    ///
    /// Until it finds the first, the walk gives up if `is_pointless` holds for its number of open
    /// paths.
    pub(crate) fn ends(&self, start: &Node, is_pointless: impl Fn(usize) -> bool) -> Vec<NotePath> {
        let mut seen = BTreeSet::new();
        let mut open = VecDeque::from([start.clone()]);
        let mut ends = Vec::new();
        while let Some(node) = open.pop_front() {
            let next = self.replacements(&node);
            if next.is_empty() && node != *start && self.state_of(&node) == State::Current {
                ends.extend(self.first_member(&node));
            }
            open.extend(next.iter().map(|it| Node::of(it)).filter(|it| seen.insert(it.clone())));
            if ends.is_empty() && is_pointless(open.len()) {
                break;
            }
        }
        // Finishing one of two equal tasks parts them as twins, but is no disagreement.
        let mut contents = BTreeSet::new();
        in_path_order(ends)
            .filter(|end| {
                end.atomic().is_none_or(|it| contents.insert((end.scope(), it.fingerprint)))
            })
            .map(|end| end.path.clone())
            .collect()
    }

    /// Catches up with a change to the claims of or about `nodes`, and adds to them the nodes that
    /// it took into or out of a cycle.
    pub(crate) fn update_lineage(&mut self, nodes: &mut BTreeSet<Node>) {
        self.update_cycles(nodes);
        for node in nodes.iter() {
            let later = self.later(node);
            if later.windows(2).any(|pair| Node::of(pair[0]) != Node::of(pair[1])) {
                self.lineage.branches.insert(node.clone());
            } else {
                self.lineage.branches.remove(node);
            }
        }
        // A note that is in a chain always brings a neighbour along.
        if nodes.len() > 1 {
            self.lineage.forks = Arc::default();
        }
    }

    fn neighbours(&self, node: &Node, made: Verb, received: Verb) -> Vec<&Arc<Entry>> {
        let of =
            |entry| self.subjects(entry, made).into_iter().chain(self.claimants(entry, received));
        self.members(node).into_iter().flat_map(|entry| of(entry)).collect()
    }

    fn is_retracted(&self, entry: &Entry) -> bool {
        entry.is_tombstone() || !self.claimants(entry, Verb::Retracts).is_empty()
    }

    /// Whether the header says that the note is superseded without leading to a successor.
    fn calls_itself_superseded(&self, entry: &Entry) -> bool {
        entry.meta().is_some_and(|meta| {
            meta.status.as_deref() == Some("superseded")
                || meta.superseded_by.iter().any(|it| self.subject(entry, it).is_none())
        })
    }
}
