//! Notes that supersede each other in a circle. Such claims are ignored, or no note would be left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use imbl::OrdMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::Entry;
use crate::claim::Claims;
use crate::twin::Node;

type Step = for<'a> fn(&'a Claims, &Node) -> Vec<&'a Arc<Entry>>;

/// For each node that is in a cycle, all the nodes that it both reaches and is reached from.
#[derive(Clone, Default)]
pub(crate) struct Cycles(OrdMap<Node, Arc<[Node]>>);

impl Cycles {
    pub(crate) fn around(&self, node: &Node) -> &[Node] {
        self.0.get(node).map_or(&[], |cycle| cycle)
    }

    pub(crate) fn joins(&self, one: &Node, other: &Node) -> bool {
        self.0.get(one).zip(self.0.get(other)).is_some_and(|(one, other)| Arc::ptr_eq(one, other))
    }

    /// Finds the cycles through `nodes` anew, and adds the members of the old and the new to them.
    pub(crate) fn update(&mut self, claims: &Claims, nodes: &mut BTreeSet<Node>) {
        for node in nodes.clone() {
            for member in self.around(&node).to_vec() {
                self.0.remove(&member);
                nodes.insert(member);
            }
        }
        let graph = shorter_side(claims, nodes);
        for component in kosaraju_scc(&graph) {
            if matches!(component[..], [only] if !graph.contains_edge(only, only)) {
                continue;
            }
            let cycle: Arc<[Node]> = component.iter().map(|&index| graph[index].clone()).collect();
            for member in cycle.iter() {
                self.0.insert(member.clone(), Arc::clone(&cycle));
                nodes.insert(member.clone());
            }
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
        for entry in step(claims, &graph[from]) {
            let to = *indices.entry(Node::of(entry)).or_insert_with_key(|node| {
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
