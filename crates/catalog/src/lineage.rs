//! Chains of supersession, and which notes they leave current.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use cairn_note::NotePath;
use serde::{Deserialize, Serialize};

use crate::claim::{Claims, Party, Role};
use crate::cycle::Cycles;
use crate::entry::{Entry, Verb, in_path_order};
use crate::files::Files;
use crate::resolve::Resolver;
use crate::table::Table;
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
    states: Table,
    pub(crate) cycles: Cycles,
    /// The nodes with more than one successor: the only places where a fork can begin.
    branches: Table,
}

/// The parts of chains that [`Catalog::further_successors`](crate::Catalog::further_successors)
/// has been along.
#[derive(Default)]
pub struct Walked(pub(crate) BTreeSet<Node>);

impl Lineage {
    pub(crate) fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        let own = [&mut self.states, &mut self.cycles.0, &mut self.branches];
        own.into_iter().chain(self.claims.tables())
    }

    pub(crate) fn state(&self, entry: &Entry) -> State {
        if entry.is_sibling() { State::Sibling } else { self.state_of(&Node::of(entry)) }
    }

    pub(crate) fn state_of(&self, node: &Node) -> State {
        self.states.get(node.key(), "").map_or(State::Current, |state| state.read())
    }

    fn work_out_state(&self, files: &Files, node: &Node, members: &[Arc<Entry>]) -> State {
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
    pub(crate) fn replacements(&self, node: &Node) -> Vec<Party> {
        let mut later = self.claims.later(node);
        later.retain(|party| !self.cycles.joins(node, &party.node));
        later
    }

    /// The current notes that follow from `start` by ways that are not `walked` yet.
    ///
    /// Until it finds the first, the walk gives up if `is_pointless` holds for its number of open
    /// paths.
    pub(crate) fn ends(
        &self,
        files: &Files,
        start: &Node,
        walked: &mut Walked,
        is_pointless: impl Fn(usize) -> bool,
    ) -> Vec<Arc<Entry>> {
        let mut open = VecDeque::from([start.clone()]);
        let mut ends = Vec::new();
        while let Some(node) = open.pop_front() {
            let next = self.replacements(&node);
            if next.is_empty() && node != *start && self.state_of(&node) == State::Current {
                ends.extend(files.first_member(&node));
            }
            let next = next.into_iter().map(|party| party.node);
            open.extend(next.filter(|node| walked.0.insert(node.clone())));
            if ends.is_empty() && is_pointless(open.len()) {
                break;
            }
        }
        ends
    }

    /// Catches up with a change to the claims of or about `nodes`. Returns their notes, and those that
    /// it took into or out of a cycle, each with its state.
    pub(crate) fn update(
        &mut self,
        files: &Files,
        mut nodes: BTreeSet<Node>,
    ) -> Vec<(Arc<Entry>, State)> {
        self.cycles.update(&self.claims, &mut nodes);
        let mut notes = Vec::new();
        for node in &nodes {
            let members = files.members(node);
            let state = self.work_out_state(files, node, &members);
            match state {
                State::Current => self.states.remove(node.key(), ""),
                _ => self.states.insert(node.key(), "", &state),
            }
            if self.claims.later(node).windows(2).any(|pair| pair[0].node != pair[1].node) {
                self.branches.insert(node.key(), "", node);
            } else {
                self.branches.remove(node.key(), "");
            }
            notes.extend(members.into_iter().map(|note| (note, state)));
        }
        notes
    }

    /// The nodes with several successors, each before all that follow from it.
    pub(crate) fn branches_oldest_first(&self) -> Vec<Node> {
        let (mut finished, mut seen) = (Vec::new(), BTreeSet::new());
        let branches: BTreeSet<Node> = self.branches.values().map(|node| node.read()).collect();
        let mut open: Vec<_> = branches.iter().map(|node| (node.clone(), false)).collect();
        while let Some((node, is_finished)) = open.pop() {
            if is_finished {
                finished.push(node);
            } else if seen.insert(node.clone()) {
                let next = self.replacements(&node);
                open.extend(branches.contains(&node).then_some((node, true)));
                open.extend(next.into_iter().map(|party| (party.node, false)));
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
pub(crate) fn distinct(ends: Vec<Arc<Entry>>) -> Vec<NotePath> {
    let mut contents = BTreeSet::new();
    in_path_order(ends)
        .filter(|end| {
            end.atomic()
                .is_none_or(|meta| contents.insert((end.scope().to_owned(), meta.fingerprint)))
        })
        .map(|end| end.path.clone())
        .collect()
}
