//! Questions about ancestry. They see commits that have not been flushed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::{BStr, BString};
use gix::revision::plumbing::{Graph, merge_base};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::error::{Result, from_gix};
use crate::history_index::{HistoryIndex, Wanted};
use crate::{Change, Commit, Id, Objects};

/// A repository's commits, as a graph.
pub struct History {
    objects: Arc<Objects>,
    /// Loaded when it is first needed.
    index: Mutex<Option<HistoryIndex>>,
}

/// What one commit did to one file.
pub struct Touch {
    /// The commit's name.
    pub id: Id,
    /// The commit.
    pub commit: Commit,
    /// The file, under the name that it had then.
    pub change: Change,
    /// Where it was moved from, unchanged.
    pub from: Option<BString>,
}

/// How long [`History::read_beside`] reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// A new clone has to do that once, and the moment is when it reads all its notes too.
    AllIsRead,
    /// Nobody is kept waiting for it.
    WorkIsDone,
}

impl History {
    pub(crate) fn new(objects: Arc<Objects>) -> Self {
        Self { objects, index: Mutex::default() }
    }

    /// The best common ancestors of two commits; none for unrelated histories.
    pub fn merge_bases(&self, a: Id, b: Id) -> Result<Vec<Id>> {
        let bases = merge_base(a, &[b], &mut Graph::new(&*self.objects, None)).map_err(from_gix)?;
        Ok(bases.into_iter().flatten().collect())
    }

    /// Whether `commit` is `tip` or one of its ancestors. No tip contains nothing.
    pub fn contains(&self, tip: impl Into<Option<Id>>, commit: Id) -> Result<bool> {
        let Some(tip) = tip.into() else { return Ok(false) };
        Ok(tip == commit || self.merge_bases(commit, tip)?.contains(&commit))
    }

    /// The newest commit that both have, or one of them if there are several.
    pub fn merge_base(&self, a: Id, b: Id) -> Result<Option<Id>> {
        Ok(self.merge_bases(a, b)?.first().copied())
    }

    /// The commits that `tip` has and `known` lacks, newest first.
    ///
    /// The walk goes by date, so badly skewed clocks can add commits that `known` has too. Use it
    /// for counts and credits; [`Self::contains`] is exact.
    pub fn commits_since(&self, known: Option<Id>, tip: Id) -> Result<Vec<Commit>> {
        let commits = self.commits_beyond(known.as_slice(), tip)?;
        Ok(commits.into_iter().map(|(_, commit)| commit).collect())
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
                    && let Some(commit) = self.objects.commit_if_present(id)?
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
        found.retain(|id| !hidden[id]);
        Ok(found.iter().filter_map(|id| commits.remove_entry(id)).collect())
    }

    /// `tip` and its ancestors, newest first. Each is read only when it is reached.
    pub fn ancestry(&self, tip: Id) -> impl Iterator<Item = Result<(Id, Commit)>> {
        let (mut seen, mut queue, mut next) = (HashSet::new(), BTreeMap::new(), vec![tip]);
        let mut step = move || {
            for id in std::mem::take(&mut next) {
                if seen.insert(id)
                    && let Some(commit) = self.objects.commit_if_present(id)?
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
        let mut commit = self.objects.commit(tip)?;
        let node = self.objects.node(commit.tree, path)?;
        'older: loop {
            for &parent in &commit.parents {
                if let Some(parent) = self.objects.commit_if_present(parent)?
                    && self.objects.node(parent.tree, path)? == node
                {
                    commit = parent;
                    continue 'older;
                }
            }
            return Ok(commit);
        }
    }

    /// Does now what the next question about history would have to, for as long as it `is_wanted`.
    pub fn read_ahead(&self, tip: Id, is_wanted: impl Fn() -> bool) -> Result<()> {
        self.index_at(tip, &is_wanted).map(drop)
    }

    /// Does `work`, and meanwhile reads ahead up to `tip`, on another thread.
    pub fn read_beside<T>(&self, tip: Option<Id>, until: Until, work: impl FnOnce() -> T) -> T {
        let is_working = AtomicBool::new(true);
        let is_wanted = || until == Until::AllIsRead || is_working.load(Ordering::Relaxed);
        std::thread::scope(|scope| {
            // After a failure the first reader tries again, and is told.
            let _reading = tip.map(|tip| scope.spawn(move || self.read_ahead(tip, is_wanted)));
            let outcome = work();
            is_working.store(false, Ordering::Relaxed);
            outcome
        })
    }

    /// As [`Self::contains`], at a cost that does not follow the age of `commit`.
    pub fn has(&self, tip: Id, commit: Id) -> Result<bool> {
        Ok(self.index_at(tip, &|| true)?.has(commit))
    }

    /// The commits up to `tip` that changed a file, newest first, through moves that kept its
    /// bytes. Merges are left out. Each is read only when it is reached.
    pub fn of_file(
        &self,
        tip: Id,
        path: &BStr,
    ) -> Result<impl Iterator<Item = Result<Touch>> + use<'_>> {
        let candidates = self.index_at(tip, &|| true)?.candidates(path);
        let read = move |(id, path, from): (Id, BString, _)| {
            let commit = self.objects.commit(id)?;
            let old = self.objects.file(self.objects.tree_before(&commit)?, path.as_ref())?;
            let new = self.objects.file(commit.tree, path.as_ref())?;
            let change = Change { path, old, new };
            // Two paths can share a checksum.
            Ok((old != new).then_some(Touch { id, commit, change, from }))
        };
        Ok(candidates.into_iter().filter_map(move |candidate| read(candidate).transpose()))
    }

    fn index_at(&self, tip: Id, is_wanted: Wanted) -> Result<MappedMutexGuard<'_, HistoryIndex>> {
        let mut held = self.index.lock();
        // It is put back only when it is whole.
        let mut index =
            held.take().or_else(|| HistoryIndex::load(&self.objects)).unwrap_or_default();
        let is_ancestor = |mark| self.contains(tip, mark).unwrap_or(false);
        index.move_to(&self.objects, tip, is_ancestor, is_wanted)?;
        Ok(MutexGuard::map(held, |held| held.insert(index)))
    }
}
