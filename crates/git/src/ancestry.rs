//! Walking history in this process, one commit at a time, so that a page costs only its length.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::error::Result;
use crate::{Commit, Id, Repository};

impl Repository {
    /// `tip` and its ancestors, newest first. It sees commits that have not been flushed.
    pub fn ancestry(&self, tip: Id) -> impl Iterator<Item = Result<(Id, Commit)>> {
        let (mut seen, mut queue, mut next) = (HashSet::new(), BTreeMap::new(), vec![tip]);
        let mut step = move || {
            for id in std::mem::take(&mut next) {
                if seen.insert(id)
                    && let Some(commit) = self.commit_if_present(id)?
                {
                    // Many commits share a second, and the one found first is the nearer.
                    queue.insert((commit.committer.time, Reverse(seen.len())), (id, commit));
                }
            }
            let newest = queue.pop_last().map(|(_, newest)| newest);
            next.extend(newest.iter().flat_map(|(_, commit)| &commit.parents));
            Ok(newest)
        };
        std::iter::from_fn(move || step().transpose())
    }
}
