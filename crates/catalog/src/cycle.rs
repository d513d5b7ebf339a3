//! Notes that supersede each other in a circle. Such claims are ignored, or no note would be left.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::claim::{Claims, Party};
use crate::name::Key;
use crate::table::Table;
use crate::twin::Node;

type Step = fn(&Claims, &Node) -> Vec<Party>;

/// The row that gives a node's cycle, as the key of its least member.
const CYCLE: &str = "cycle";

/// The row under that key that lists them all.
const MEMBERS: &str = "members";

/// For each node that is in a cycle, all the nodes that it both reaches and is reached from.
#[derive(Clone, Default)]
pub(crate) struct Cycles(pub(crate) Table);

impl Cycles {
    pub(crate) fn around(&self, node: &Node) -> Vec<Node> {
        let members = self.of(node).and_then(|cycle| self.0.get(cycle, MEMBERS));
        members.map(|members| members.read()).unwrap_or_default()
    }

    pub(crate) fn joins(&self, one: &Node, other: &Node) -> bool {
        self.of(one).is_some_and(|cycle| self.of(other) == Some(cycle))
    }

    fn of(&self, node: &Node) -> Option<Key> {
        Some(self.0.get(node.key(), CYCLE)?.read())
    }

    /// Finds the cycles through `nodes` anew, and adds the members of the old and the new to them.
    pub(crate) fn update(&mut self, claims: &Claims, nodes: &mut BTreeSet<Node>) {
        for node in nodes.clone() {
            for member in self.around(&node) {
                [CYCLE, MEMBERS].iter().for_each(|row| self.0.remove(member.key(), row));
                nodes.insert(member);
            }
        }
        let in_chains = nodes.iter().filter(|node| claims.concern(node)).cloned().collect();
        let graph = shorter_side(claims, &in_chains);
        for component in kosaraju_scc(&graph) {
            if matches!(component[..], [only] if !graph.contains_edge(only, only)) {
                continue;
            }
            let mut members = Vec::from_iter(component.iter().map(|&index| graph[index].clone()));
            members.sort();
            let cycle = members[0].key();
            self.0.insert(cycle, MEMBERS, &members);
            members.iter().for_each(|member| self.0.insert(member.key(), CYCLE, &cycle));
            nodes.extend(members);
        }
    }
}

/// All that follows `nodes`, or all that precedes them. Either holds every cycle through them,
/// so adding to the end of a long chain need not walk it.
fn shorter_side(claims: &Claims, nodes: &BTreeSet<Node>) -> DiGraph<Node, ()> {
    let mut budget = nodes.len();
    loop {
        budget = budget.saturating_mul(2);
        let steps: [Step; 2] = [Claims::later, Claims::earlier];
        if let Some(side) = steps.into_iter().find_map(|step| reach(claims, nodes, step, budget)) {
            return side;
        }
    }
}

/// What `step` reaches from `nodes`, unless that is more than `budget` nodes.
fn reach(
    claims: &Claims,
    nodes: &BTreeSet<Node>,
    step: Step,
    budget: usize,
) -> Option<DiGraph<Node, ()>> {
    let mut graph = DiGraph::new();
    let mut indices: BTreeMap<_, _> =
        nodes.iter().map(|node| (node.clone(), graph.add_node(node.clone()))).collect();
    let mut open: Vec<_> = graph.node_indices().collect();
    while let Some(from) = open.pop() {
        for party in step(claims, &graph[from]) {
            let to = *indices.entry(party.node).or_insert_with_key(|node| {
                let index = graph.add_node(node.clone());
                open.push(index);
                index
            });
            graph.add_edge(from, to, ());
        }
        if graph.node_count() > budget {
            return None;
        }
    }
    Some(graph)
}
