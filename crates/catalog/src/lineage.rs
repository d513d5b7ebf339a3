//! Chains of supersession, and which notes they leave current.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use cairn_note::NotePath;
use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use crate::claim::{Claims, Role};
use crate::cycle::Cycles;
use crate::entry::{Entry, Verb, in_path_order};
use crate::files::Files;
use crate::resolve::Resolver;
use crate::twin::Node;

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
    branches: OrdSet<Node>,
}

/// The parts of chains that [`Catalog::further_successors`](crate::Catalog::further_successors)
/// has been along.
#[derive(Default)]
pub struct Walked(pub(crate) BTreeSet<Node>);

impl Lineage {
    pub(crate) fn state(&self, files: &Files, path: &NotePath) -> State {
        match files.get(path) {
            Some(entry) if entry.is_sibling() => State::Sibling,
            Some(entry) => self.state_of(&Node::of(entry)),
            None => State::Current,
        }
    }

    pub(crate) fn state_of(&self, node: &Node) -> State {
        self.states.get(node).copied().unwrap_or(State::Current)
    }

    fn work_out_state(&self, files: &Files, node: &Node) -> State {
        let members = files.members(node);
        if members.iter().any(|entry| entry.is_tombstone())
            || self.claims.of(node, Role::Subject, Verb::Retracts).next().is_some()
        {
            State::Retracted
        } else if !self.replacements(node).is_empty()
            || members.iter().any(|entry| calls_itself_superseded(files, entry))
        {
            State::Superseded
        } else {
            State::Current
        }
    }

    /// The notes that supersede `node`, other than within a cycle.
    pub(crate) fn replacements(&self, node: &Node) -> Vec<&Arc<Entry>> {
        let mut later = self.claims.later(node);
        later.retain(|entry| !self.cycles.joins(node, &Node::of(entry)));
        later
    }

    /// The current notes that follow from `start` by ways that are not `walked` yet.
    ///
    /// Until it finds the first, the walk gives up if `is_pointless` holds for its number of open
    /// paths.
    pub(crate) fn ends<'a>(
        &self,
        files: &'a Files,
        start: &Node,
        walked: &mut Walked,
        is_pointless: impl Fn(usize) -> bool,
    ) -> Vec<&'a Arc<Entry>> {
        let mut open = VecDeque::from([start.clone()]);
        let mut ends = Vec::new();
        while let Some(node) = open.pop_front() {
            let next = self.replacements(&node);
            if next.is_empty() && node != *start && self.state_of(&node) == State::Current {
                ends.extend(files.first_member(&node));
            }
            let next = next.iter().map(|entry| Node::of(entry));
            open.extend(next.filter(|node| walked.0.insert(node.clone())));
            if ends.is_empty() && is_pointless(open.len()) {
                break;
            }
        }
        ends
    }

    /// Catches up with a change to the claims of or about `nodes`, and adds to them the nodes that
    /// it took into or out of a cycle.
    pub(crate) fn update(&mut self, files: &Files, nodes: &mut BTreeSet<Node>) {
        self.cycles.update(&self.claims, nodes);
        for node in nodes.iter() {
            match self.work_out_state(files, node) {
                State::Current => self.states.remove(node),
                state => self.states.insert(node.clone(), state),
            };
            let later = self.claims.later(node);
            if later.windows(2).any(|pair| Node::of(pair[0]) != Node::of(pair[1])) {
                self.branches.insert(node.clone());
            } else {
                self.branches.remove(node);
            }
        }
    }

    /// The nodes with several successors, each before all that follow from it.
    pub(crate) fn branches_oldest_first(&self) -> Vec<Node> {
        let (mut finished, mut seen) = (Vec::new(), BTreeSet::new());
        let mut open: Vec<_> = self.branches.iter().map(|node| (node.clone(), false)).collect();
        while let Some((node, is_finished)) = open.pop() {
            if is_finished {
                finished.push(node);
            } else if seen.insert(node.clone()) {
                let next = self.replacements(&node);
                open.extend(self.branches.contains(&node).then_some((node, true)));
                open.extend(next.iter().map(|entry| (Node::of(entry), false)));
            }
        }
        finished.reverse();
        finished
    }
}

/// Whether the header says that the note is superseded without leading to a successor.
fn calls_itself_superseded(files: &Files, entry: &Entry) -> bool {
    let is_dangling = |name: &String| Resolver::new(files).subject(entry, name).is_none();
    entry.is_marked_superseded()
        || entry.meta().is_some_and(|meta| meta.superseded_by.iter().any(is_dangling))
}

/// The paths of a chain's `ends`, sorted, counting equal notes once. Finishing one of two equal
/// tasks parts them as twins, but is no disagreement.
pub(crate) fn distinct(ends: Vec<&Arc<Entry>>) -> Vec<NotePath> {
    let mut contents = BTreeSet::new();
    in_path_order(ends)
        .filter(|end| {
            end.atomic().is_none_or(|meta| contents.insert((end.scope(), meta.fingerprint)))
        })
        .map(|end| end.path.clone())
        .collect()
}
