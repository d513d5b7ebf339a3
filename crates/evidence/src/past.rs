//! What history says of citations, remembered for as long as the same commit is checked out.

use std::collections::HashMap;
use std::time::Instant;

use cairn_git::Id;
use cairn_note::Citation;

use crate::ancestry::Ancestry;
use crate::arrival::{Arrival, Fork};
use crate::checkout::Checkout;
use crate::comparison::Sought;
use crate::files::Stats;
use crate::moved;

pub(crate) struct Past {
    ancestry: Ancestry,
    /// The head's files.
    pub(crate) tree: Id,
    /// With the other file that the lines were looked for in, if any.
    arrivals: HashMap<(Citation, Option<String>), Arrival>,
    moves: HashMap<Citation, Move>,
    /// By the tree that they have been written since.
    written: HashMap<Id, Vec<String>>,
}

/// Where the commits have left some cited lines.
#[derive(Clone)]
pub(crate) struct Move {
    pub(crate) to: Option<String>,
    /// The head may have them, so an edit in the worktree may have taken them away.
    pub(crate) may_be_in_head: bool,
}

impl Past {
    pub(crate) fn of(head: Id, checkout: &Checkout) -> Option<Self> {
        let (arrivals, moves, written) = Default::default();
        let tree = checkout.repo.objects.tree_of(head).ok()?;
        Some(Self { ancestry: Ancestry::of(head), tree, arrivals, moves, written })
    }

    pub(crate) fn head(&self) -> Id {
        self.ancestry.head
    }

    /// `written` is when the note was.
    pub(crate) fn fork(
        &mut self,
        sought: &Sought,
        written: i64,
        checkout: &Checkout,
    ) -> Option<Fork> {
        Fork::of(sought, written, &checkout.repo, &mut self.ancestry)
    }

    /// In the cited file, or the `other` that has some of the lines now.
    pub(crate) fn arrival(
        &mut self,
        (sought, fork): (&Sought, &Fork),
        other: Option<&str>,
        checkout: &Checkout,
        deadline: Option<Instant>,
    ) -> Option<Arrival> {
        let key = (sought.citation.clone(), other.map(String::from));
        if !self.arrivals.contains_key(&key) {
            let paths = Vec::from_iter([&*sought.citation.path].into_iter().chain(other));
            let arrival =
                fork.arrival(sought, &paths, (&mut self.ancestry, &checkout.versions()), deadline)?;
            self.arrivals.insert(key.clone(), arrival);
        }
        self.arrivals.get(&key).cloned()
    }

    /// Since the files were as in the tree `then`.
    pub(crate) fn moved(
        &mut self,
        sought: &Sought,
        then: Id,
        (checkout, stats): (&Checkout, &Stats),
        deadline: Option<Instant>,
    ) -> Option<Move> {
        if let Some(known) = self.moves.get(sought.citation) {
            return Some(known.clone());
        }
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return None;
        }
        let mut found = Move { to: None, may_be_in_head: true };
        if checkout.versions().compare_in(self.tree, sought, &sought.citation.path)?.may_have_moved
        {
            let written = self
                .written
                .entry(then)
                .or_insert_with(|| moved::written_between(&checkout.repo, then, self.tree));
            let to = moved::find(sought, written, (checkout, stats), then).map(|(path, _)| path);
            // One that is missing from the worktree could not be searched, and may have moved again.
            let is_missing = |path: &String| checkout.files.stat(path, stats).is_none();
            found = Move {
                may_be_in_head: to.is_some()
                    || written.iter().take(moved::MOST_FILES).any(is_missing),
                to,
            };
        }
        self.moves.insert(sought.citation.clone(), found.clone());
        Some(found)
    }
}
