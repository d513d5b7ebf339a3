//! Open conflicts: those filed as tasks, pages with markers, and forks, which git cannot see.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cairn_note::{ETag, NotePath};

use crate::lineage::{Walked, distinct};
use crate::name::{Facet, Key};
use crate::twin::Node;
use crate::{Catalog, Entry};

/// Something that waits for a person's or an agent's choice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The task's id, or `fork-` or `markers-` and eight hex digits.
    pub id: String,
    /// What happened.
    pub kind: ConflictKind,
    /// The task's title, or `fork: ` and the title of the shared predecessor.
    pub title: String,
    /// Where the contested file is now, or a fork's shared predecessor.
    pub path: NotePath,
    /// The task that records it. Only a merge files one.
    pub task: Option<NotePath>,
    /// The files to choose between.
    pub sides: Vec<NotePath>,
}

/// The ways to disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConflictKind {
    /// Both sides changed the same part of a file.
    Edit,
    /// One side edited a file that the other deleted or superseded.
    Delete,
    /// A note was superseded in more than one way.
    Fork,
    /// A page holds both sides itself, between markers.
    Markers,
}

#[derive(Default)]
pub(crate) struct Forks {
    /// Widest first, then in path order.
    all: Vec<Conflict>,
    /// For each side, its forks.
    pub(crate) by_side: BTreeMap<NotePath, Vec<usize>>,
}

impl Catalog {
    /// The open conflict tasks in path order, then the pages with markers, then the forks.
    pub fn conflicts(&self) -> Vec<Conflict> {
        self.open_conflicts().collect()
    }

    /// Whether an open conflict task is about this file, it holds markers, or it ends a fork.
    pub fn is_contested(&self, path: &NotePath) -> bool {
        let is_fork_end = || {
            let first = self.entries.get(path).and_then(|it| self.first_member(&Node::of(it)));
            first.is_some_and(|first| self.forks().by_side.contains_key(&first.path))
        };
        let is_marked = self.entries.get(path).and_then(|it| it.note()?.markers.as_ref()).is_some();
        is_marked || self.is_disputed(path) || is_fork_end()
    }

    pub(crate) fn open_conflicts(&self) -> impl Iterator<Item = Conflict> {
        let marked = self.postings.entries(Key::list(Facet::Marked)).map(|page| marked_in(page));
        self.disputes().chain(marked).chain(self.forks().all.iter().cloned())
    }

    pub(crate) fn forks(&self) -> &Forks {
        self.lineage.forks.get_or_init(|| {
            let (branches, mut covered) = (self.branches_oldest_first(), Walked::default());
            let mut found: Vec<_> =
                branches.iter().filter_map(|node| self.fork_at(node, &mut covered)).collect();
            // Widest first, so that a fork within a fork is listed once, with all its ends.
            found.sort_by_cached_key(|fork| (Reverse(fork.sides.len()), fork.path.clone()));
            let mut forks = Forks::default();
            for fork in found {
                forks.add_unless_covered(fork);
            }
            forks
        })
    }

    /// `covered` gathers the nodes whose ends are all sides of a fork that has been found.
    fn fork_at(&self, node: &Node, covered: &mut Walked) -> Option<Conflict> {
        if covered.0.contains(node) {
            return None;
        }
        let mut walked = Walked::default();
        // Where the paths have met again the fork is healed, and any further on has its own branch.
        let ends = self.ends(node, &mut walked, |open_paths| open_paths == 1);
        let (count, sides) = (ends.len(), distinct(ends));
        let base = self.first_member(node).filter(|_| sides.len() > 1)?;
        if sides.len() == count {
            covered.0.extend(walked.0);
        }
        Some(Conflict {
            id: format!("fork-{}", ETag::of(base.path.as_str().as_bytes()).short()),
            kind: ConflictKind::Fork,
            title: format!("fork: {}", base.title()),
            path: base.path.clone(),
            task: None,
            sides,
        })
    }
}

impl Forks {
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

fn marked_in(page: &Entry) -> Conflict {
    Conflict {
        id: format!("markers-{}", ETag::of(page.path.as_str().as_bytes()).short()),
        kind: ConflictKind::Markers,
        title: format!("markers: {}", page.title()),
        path: page.path.clone(),
        task: None,
        sides: Vec::new(),
    }
}
