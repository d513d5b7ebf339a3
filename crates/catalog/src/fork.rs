//! Forks: notes that were superseded in more than one way, which git cannot see as a conflict.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cairn_note::NotePath;

use crate::files::Files;
use crate::lineage::{Lineage, Walked, distinct};
use crate::twin::Node;
use crate::{Conflict, ConflictKind};

#[derive(Default)]
pub(crate) struct Forks {
    /// Widest first, then in path order.
    pub(crate) all: Vec<Conflict>,
    /// For each side, its forks.
    pub(crate) by_side: BTreeMap<NotePath, Vec<usize>>,
}

impl Forks {
    pub(crate) fn find(files: &Files, lineage: &Lineage) -> Self {
        let (branches, mut covered) = (lineage.branches_oldest_first(), Walked::default());
        let forks = branches.iter().filter_map(|node| fork_at(files, lineage, node, &mut covered));
        let mut found: Vec<_> = forks.collect();
        // The widest go first, so that a fork within a fork is listed once, with all its ends.
        found.sort_by_cached_key(|fork| (Reverse(fork.sides.len()), fork.path.clone()));
        let mut forks = Self::default();
        for fork in found {
            forks.add_unless_covered(fork);
        }
        forks
    }

    fn add_unless_covered(&mut self, fork: Conflict) {
        let covers = |&index: &usize| {
            fork.sides.iter().all(|side| self.all[index].sides.binary_search(side).is_ok())
        };
        let overlapping = fork.sides.first().and_then(|side| self.by_side.get(side));
        if overlapping.is_some_and(|others| others.iter().any(covers)) {
            return;
        }
        for side in &fork.sides {
            self.by_side.entry(side.clone()).or_default().push(self.all.len());
        }
        self.all.push(fork);
    }
}

/// `covered` gathers the nodes whose ends are all sides of a fork that has been found.
fn fork_at(
    files: &Files,
    lineage: &Lineage,
    node: &Node,
    covered: &mut Walked,
) -> Option<Conflict> {
    if covered.0.contains(node) {
        return None;
    }
    let mut walked = Walked::default();
    // Where the paths have met again the fork is healed, and any further on has its own branch.
    let ends = lineage.ends(files, node, &mut walked, |open_paths| open_paths == 1);
    let (count, sides) = (ends.len(), distinct(ends));
    if sides.len() < 2 {
        return None;
    }
    let base = files.first_member(node)?;
    if sides.len() == count {
        covered.0.extend(walked.0);
    }
    Some(Conflict::without_task(ConflictKind::Fork, &base, sides))
}
