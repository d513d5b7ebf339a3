//! Which commits touched which file.
//!
//! `git log FILE` reads every commit, and a notebook has one for each write. This reads each once,
//! and keeps the answer in the cache.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use bstr::{BStr, BString};
use indexmap::IndexSet;
use parking_lot::{MappedMutexGuard, MutexGuard};

use crate::error::{Error, Result};
use crate::{Change, Commit, File, Id, Repository};

/// A reader's tip may be a little older than the last reader's, and should cost no rebuild.
const MARKS: usize = 64;

/// Reading this many commits again at each start costs about as much as saving once.
const WORTH_SAVING: usize = 500;

#[derive(Default)]
pub(crate) struct Chronicle {
    /// Parents before children. A commit's place here is its number.
    commits: IndexSet<Id>,
    /// Recent tips, each with how many of `commits` are its history.
    marks: Vec<(Id, usize)>,
    /// A checksum of a path, and a commit that changed a file with such a path.
    touches: BTreeSet<(u32, u32)>,
    /// A commit, a file that it added, and the file with the same bytes that it removed.
    moves: BTreeSet<(u32, Vec<u8>, Vec<u8>)>,
}

/// The commits' ids end to end, the touches and the moves.
type Stored = (Vec<u8>, BTreeSet<(u32, u32)>, BTreeSet<(u32, Vec<u8>, Vec<u8>)>);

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

impl Repository {
    /// Does now what the next question about history would have to, for as long as it `is_wanted`.
    pub fn read_history_ahead(&self, tip: Id, is_wanted: impl Fn() -> bool) -> Result<()> {
        self.chronicle_at(tip, &is_wanted).map(drop)
    }

    /// As [`Self::contains`], at a cost that does not follow the age of `commit`.
    pub fn has_in_history(&self, tip: Id, commit: Id) -> Result<bool> {
        Ok(self.chronicle_at(tip, &|| true)?.commits.contains(&commit))
    }

    /// The commits up to `tip` that changed a file, newest first, through moves that kept its
    /// bytes. Merges are left out. Each is read only when it is reached.
    pub fn file_history(
        &self,
        tip: Id,
        path: &BStr,
    ) -> Result<impl Iterator<Item = Result<Touch>> + use<'_>> {
        let candidates = self.chronicle_at(tip, &|| true)?.candidates(path);
        let read = move |(id, path, from): (Id, BString, _)| {
            let commit = self.commit(id)?;
            let old = self.file(self.tree_before(&commit)?, path.as_ref())?;
            let new = self.file(commit.tree, path.as_ref())?;
            // Two paths can share a checksum.
            Ok((old != new).then_some(Touch {
                id,
                commit,
                change: Change { path, old, new },
                from,
            }))
        };
        Ok(candidates.into_iter().filter_map(move |candidate| read(candidate).transpose()))
    }

    /// The tree of a commit's first parent; the empty tree if there is none here.
    pub fn tree_before(&self, commit: &Commit) -> Result<Id> {
        let parent = commit.parents.first().map(|id| self.commit_if_present(*id)).transpose()?;
        Ok(parent.flatten().map_or(self.empty_tree(), |parent| parent.tree))
    }

    fn chronicle_at(
        &self,
        tip: Id,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<MappedMutexGuard<'_, Chronicle>> {
        let mut held = self.chronicle.lock();
        // It is put back only when it is whole.
        let mut chronicle = held.take().or_else(|| Chronicle::load(self)).unwrap_or_default();
        if chronicle.marks.last().is_none_or(|(last, _)| *last != tip) {
            chronicle.forget_all_but(|mark| self.contains(tip, mark).unwrap_or(false));
            let known = chronicle.commits.len();
            chronicle.read_up_to(self, tip, is_wanted)?;
            if chronicle.commits.len() - known >= WORTH_SAVING && chronicle.save(self).is_none() {
                tracing::warn!("cannot save the cache of history");
            }
        }
        Ok(MutexGuard::map(held, |held| held.insert(chronicle)))
    }
}

impl Chronicle {
    fn candidates(&self, path: &BStr) -> Vec<(Id, BString, Option<BString>)> {
        let (mut found, mut next) = (Vec::new(), Some((path.to_vec(), u32::MAX)));
        while let Some((path, end)) = next.take() {
            let sum = crc32fast::hash(&path);
            for &(_, number) in self.touches.range((sum, 0)..(sum, end)).rev() {
                let arrival = self.moves.range((number, path.clone(), Vec::new())..).next();
                let from = arrival.filter(|it| (it.0, &it.1) == (number, &path)).map(|it| &it.2);
                let id = self.commits[number as usize];
                found.push((id, path.clone().into(), from.cloned().map(Into::into)));
                if let Some(from) = from {
                    next = Some((from.clone(), number));
                    break;
                }
            }
        }
        found
    }

    /// Goes back to the newest mark that `is_kept`, so that rewritten history is never served.
    fn forget_all_but(&mut self, is_kept: impl Fn(Id) -> bool) {
        while self.marks.pop_if(|(mark, _)| !is_kept(*mark)).is_some() {}
        let count = self.marks.last().map_or(0, |(_, count)| *count);
        if count < self.commits.len() {
            self.commits.truncate(count);
            self.touches.retain(|(_, number)| (*number as usize) < count);
            self.moves.retain(|(number, ..)| (*number as usize) < count);
        }
    }

    fn read_up_to(
        &mut self,
        repo: &Repository,
        tip: Id,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<()> {
        let (mut stack, mut opened) = (vec![tip], HashSet::new());
        while let Some(id) = stack.pop() {
            if !is_wanted() {
                return Err(Error::Git("reading history was given up".into()));
            }
            if self.commits.contains(&id) {
                continue;
            }
            let Some(commit) = repo.commit_if_present(id)? else { continue };
            if opened.insert(id) {
                stack.push(id);
                stack.extend(commit.parents.iter().rev());
                continue;
            }
            let number = self.commits.insert_full(id).0 as u32;
            if commit.parents.len() <= 1 {
                self.record(
                    number,
                    &repo.diff_in_history(repo.tree_before(&commit)?, commit.tree)?,
                );
            }
        }
        self.marks.push((tip, self.commits.len()));
        self.marks.drain(..self.marks.len().saturating_sub(MARKS));
        Ok(())
    }

    fn record(&mut self, number: u32, changes: &[Change]) {
        let only = |file: Option<File>, other: Option<File>| file.filter(|_| other.is_none());
        let mut removed: HashMap<_, _> =
            changes.iter().filter_map(|it| Some((only(it.old, it.new)?.id, &it.path))).collect();
        for change in changes {
            self.touches.insert((crc32fast::hash(&change.path), number));
            if let Some(from) = only(change.new, change.old).and_then(|it| removed.remove(&it.id)) {
                self.moves.insert((number, change.path.to_vec(), from.to_vec()));
            }
        }
    }

    fn file(repo: &Repository) -> PathBuf {
        repo.private_dir().join("cache/history-1")
    }

    fn load(repo: &Repository) -> Option<Self> {
        let (ids, touches, moves): Stored = crate::read_cache(&Self::file(repo))?;
        let ids = ids.chunks_exact(repo.hash.len_in_bytes());
        let commits: IndexSet<_> = ids.map(Id::from_bytes_or_panic).collect();
        Some(Self { marks: vec![(*commits.last()?, commits.len())], commits, touches, moves })
    }

    fn save(&self, repo: &Repository) -> Option<()> {
        repo.private_folder("cache").ok()?;
        let ids: Vec<u8> = self.commits.iter().flat_map(|id| id.as_bytes()).copied().collect();
        crate::write_cache(&Self::file(repo), &(ids, &self.touches, &self.moves)).ok()
    }
}
