//! Questions about ancestry. They see commits that have not been flushed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use bstr::BStr;
use gix::revision::plumbing::{Graph, merge_base};

use crate::error::{Error, Result, from_gix};
use crate::objects::Store;
use crate::{Commit, Id, Repository};

impl Repository {
    /// The best common ancestors of two commits; none for unrelated histories.
    pub fn merge_bases(&self, a: Id, b: Id) -> Result<Vec<Id>> {
        let bases = merge_base(a, &[b], &mut Graph::new(Store(self), None)).map_err(from_gix)?;
        Ok(bases.into_iter().flatten().collect())
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: Id, commit: Id) -> Result<bool> {
        Ok(tip == commit || self.merge_bases(commit, tip)?.contains(&commit))
    }

    /// Reads a commit that a shallow clone may lack.
    pub fn commit_if_present(&self, id: Id) -> Result<Option<Commit>> {
        match self.commit(id) {
            Err(Error::Missing(_)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The commits that `tip` has and `known` lacks, newest first.
    ///
    /// The walk goes by date, so badly skewed clocks can add commits that `known` has too. Use it
    /// for counts and credits; [`Self::contains`] is exact.
    pub fn commits_since(&self, known: Option<Id>, tip: Id) -> Result<Vec<Commit>> {
        Ok(self
            .commits_beyond(known.as_slice(), tip)?
            .into_iter()
            .map(|(_, commit)| commit)
            .collect())
    }

    /// As [`Self::commits_since`], for several known commits, and with each commit's id.
    pub fn commits_beyond(&self, known: &[Id], tip: Id) -> Result<Vec<(Id, Commit)>> {
        let mut hidden = HashMap::<Id, bool>::new();
        let mut queue = BinaryHeap::new();
        let mut found = Vec::new();
        let mut next: Vec<_> = known.iter().map(|id| (*id, true)).collect();
        next.push((tip, false));
        let mut commits = HashMap::new();
        loop {
            for (id, hide) in next.drain(..) {
                if hidden.get(&id).is_none_or(|was_hidden| hide && !was_hidden)
                    && let Some(commit) = self.commit_if_present(id)?
                {
                    hidden.insert(id, hide);
                    // Among commits of one second, hiding goes first so that it catches up.
                    queue.push((commit.committer.time, hide, id));
                    commits.insert(id, commit);
                }
            }
            if queue.iter().all(|(_, _, id)| hidden[id]) {
                break;
            }
            let Some((_, hide, id)) = queue.pop() else { break };
            next.extend(commits[&id].parents.iter().map(|&parent| (parent, hidden[&id])));
            if !hide {
                found.push(id);
            }
        }
        Ok(found
            .iter()
            .filter(|id| !hidden[*id])
            .filter_map(|id| commits.remove_entry(id))
            .collect())
    }

    /// `tip` and its ancestors, newest first. Each is read only when it is reached.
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

    /// The commit that made `path` what it is at `tip`.
    pub fn last_change(&self, tip: Id, path: &BStr) -> Result<Commit> {
        let mut commit = self.commit(tip)?;
        let node = self.node(commit.tree, path)?;
        'older: loop {
            for &parent in &commit.parents {
                if let Some(parent) = self.commit_if_present(parent)?
                    && self.node(parent.tree, path)? == node
                {
                    commit = parent;
                    continue 'older;
                }
            }
            return Ok(commit);
        }
    }
}
