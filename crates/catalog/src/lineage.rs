//! Chains of supersession, and which notes they leave current.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use cairn_note::NotePath;
use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use crate::claim::{Claims, Role, Verb};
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
    pub(crate) claims: Claims,
    /// Of the nodes that are not current. One may have any number of members and claims.
    states: OrdMap<Node, State>,
    pub(crate) cycles: Cycles,
    /// The nodes with more than one successor: the only places where a fork can begin.
    pub(crate) branches: OrdSet<Node>,
    /// Found on first use, and shared by all snapshots until a chain changes.
    pub(crate) forks: Arc<OnceLock<Forks>>,
}

/// The parts of chains that [`Catalog::further_successors`] has been along.
#[derive(Default)]
pub struct Walked(pub(crate) BTreeSet<Node>);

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
        let retractions = |role| self.lineage.claims.of(&node, role, Verb::Retracts);
        let made = retractions(Role::Claimant).filter(|it| it.claimant.path == *path);
        let received = retractions(Role::Subject).filter(|it| it.subject.path == *path);
        let before = [self.earlier(&node), made.map(|it| &it.subject).collect()];
        let after = [self.later(&node), received.map(|it| &it.claimant).collect()];
        [before, after].map(|it| in_path_order(it.concat()).map(|it| it.path.clone()).collect())
    }

    /// The current notes that this one's chain ends in, sorted. None, if nothing supersedes it.
    pub fn successors(&self, path: &NotePath) -> Vec<NotePath> {
        let Some(entry) = self.entries.get(path) else { return Vec::new() };
        distinct(self.ends(&Node::of(entry), &mut Walked::default(), |_| false))
    }

    /// The current notes that this one's chain ends in, less those that an earlier call with the
    /// same `walked` gave. Asking so about every note of a chain walks it once.
    pub fn further_successors(&self, path: &NotePath, walked: &mut Walked) -> Vec<NotePath> {
        let Some(node) = self.entries.get(path).map(|entry| Node::of(entry)) else {
            return Vec::new();
        };
        // A current note may yet be reached as another's end.
        if self.state_of(&node) == State::Current || !walked.0.insert(node.clone()) {
            return Vec::new();
        }
        self.ends(&node, walked, |_| false).iter().map(|end| end.path.clone()).collect()
    }

    pub(crate) fn state_of(&self, node: &Node) -> State {
        self.lineage.states.get(node).copied().unwrap_or(State::Current)
    }

    fn work_out_state(&self, node: &Node) -> State {
        let members = self.members(node);
        if members.iter().any(|entry| entry.is_tombstone())
            || self.lineage.claims.of(node, Role::Subject, Verb::Retracts).next().is_some()
        {
            State::Retracted
        } else if !self.replacements(node).is_empty()
            || members.iter().any(|entry| self.calls_itself_superseded(entry))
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

    /// The current notes that follow from `start` by ways that are not `walked` yet.
    ///
    /// Until it finds the first, the walk gives up if `is_pointless` holds for its number of open
    /// paths.
    pub(crate) fn ends(
        &self,
        start: &Node,
        walked: &mut Walked,
        is_pointless: impl Fn(usize) -> bool,
    ) -> Vec<&Arc<Entry>> {
        let mut open = VecDeque::from([start.clone()]);
        let mut ends = Vec::new();
        while let Some(node) = open.pop_front() {
            let next = self.replacements(&node);
            if next.is_empty() && node != *start && self.state_of(&node) == State::Current {
                ends.extend(self.first_member(&node));
            }
            open.extend(
                next.iter().map(|it| Node::of(it)).filter(|it| walked.0.insert(it.clone())),
            );
            if ends.is_empty() && is_pointless(open.len()) {
                break;
            }
        }
        ends
    }

    /// Catches up with a change to the claims of or about `nodes`, and adds to them the nodes that
    /// it took into or out of a cycle.
    pub(crate) fn update_lineage(&mut self, nodes: &mut BTreeSet<Node>) {
        self.update_cycles(nodes);
        for node in nodes.iter() {
            match self.work_out_state(node) {
                State::Current => self.lineage.states.remove(node),
                state => self.lineage.states.insert(node.clone(), state),
            };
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

    /// The nodes with several successors, each before all that follow from it.
    pub(crate) fn branches_oldest_first(&self) -> Vec<Node> {
        let (mut finished, mut seen) = (Vec::new(), BTreeSet::new());
        let mut open: Vec<_> = self.lineage.branches.iter().map(|it| (it.clone(), false)).collect();
        while let Some((node, is_finished)) = open.pop() {
            if is_finished {
                finished.push(node);
            } else if seen.insert(node.clone()) {
                let next = self.replacements(&node);
                open.extend(self.lineage.branches.contains(&node).then_some((node, true)));
                open.extend(next.iter().map(|it| (Node::of(it), false)));
            }
        }
        finished.reverse();
        finished
    }

    fn neighbours(&self, node: &Node, made: Verb, received: Verb) -> Vec<&Arc<Entry>> {
        let made = self.lineage.claims.of(node, Role::Claimant, made).map(|it| &it.subject);
        let received = self.lineage.claims.of(node, Role::Subject, received).map(|it| &it.claimant);
        made.chain(received).collect()
    }

    /// Whether the header says that the note is superseded without leading to a successor.
    fn calls_itself_superseded(&self, entry: &Entry) -> bool {
        entry.meta().is_some_and(|meta| {
            entry.is_marked_superseded()
                || meta.superseded_by.iter().any(|it| self.subject(entry, it).is_none())
        })
    }
}

/// The paths of a chain's `ends`, sorted, counting equal notes once. Finishing one of two equal
/// tasks parts them as twins, but is no disagreement.
pub(crate) fn distinct(ends: Vec<&Arc<Entry>>) -> Vec<NotePath> {
    let mut contents = BTreeSet::new();
    in_path_order(ends)
        .filter(|end| end.atomic().is_none_or(|it| contents.insert((end.scope(), it.fingerprint))))
        .map(|end| end.path.clone())
        .collect()
}
