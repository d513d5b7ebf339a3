//! Which commits touched which file.
//!
//! `git log FILE` reads every commit, and a notebook has one for each write. This reads each once,
//! and keeps the answer in the cache.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use bstr::{BStr, BString};
use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::{Change, Id, Objects};

/// A reader's tip may be a little older than the last reader's, and should cost no rebuild.
const MARKS: usize = 64;

/// Reading this many commits again at each start costs about as much as saving once.
const WORTH_SAVING: usize = 500;

#[derive(Default)]
pub(crate) struct HistoryIndex {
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

/// Asked before each commit is read, so that a long read can be given up.
pub(crate) type Wanted<'a> = &'a dyn Fn() -> bool;

impl HistoryIndex {
    /// Makes it the index of the history of `tip`.
    pub(crate) fn move_to(
        &mut self,
        objects: &Objects,
        tip: Id,
        is_ancestor: impl Fn(Id) -> bool,
        is_wanted: Wanted,
    ) -> Result<()> {
        if self.marks.last().is_none_or(|(last, _)| *last != tip) {
            self.forget_all_but(is_ancestor);
            let known = self.commits.len();
            self.read_up_to(objects, tip, is_wanted)?;
            if self.commits.len() - known >= WORTH_SAVING && self.save(objects).is_none() {
                tracing::warn!("cannot save the cache of history");
            }
        }
        Ok(())
    }

    pub(crate) fn has(&self, commit: Id) -> bool {
        self.commits.contains(&commit)
    }

    /// The commits that may have changed a file, each with its path then and the one that it left.
    pub(crate) fn candidates(&self, path: &BStr) -> Vec<(Id, BString, Option<BString>)> {
        let (mut found, mut next) = (Vec::new(), Some((path.to_vec(), u32::MAX)));
        while let Some((path, end)) = next.take() {
            let sum = crc32fast::hash(&path);
            for &(_, number) in self.touches.range((sum, 0)..(sum, end)).rev() {
                let arrival = self.moves.range((number, path.clone(), Vec::new())..).next();
                let arrival = arrival.filter(|moved| (moved.0, &moved.1) == (number, &path));
                let from = arrival.map(|moved| &moved.2);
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

    fn read_up_to(&mut self, objects: &Objects, tip: Id, is_wanted: Wanted) -> Result<()> {
        let (mut stack, mut opened) = (vec![tip], HashSet::new());
        while let Some(id) = stack.pop() {
            if !is_wanted() {
                return Err(Error::Git("reading history was given up".into()));
            }
            if self.commits.contains(&id) {
                continue;
            }
            let Some(commit) = objects.commit_if_present(id)? else { continue };
            if opened.insert(id) {
                stack.push(id);
                stack.extend(commit.parents.iter().rev());
                continue;
            }
            let number = self.commits.insert_full(id).0 as u32;
            if commit.parents.len() <= 1 {
                let before = objects.tree_before(&commit)?;
                self.record(number, &objects.diff_in_history(before, commit.tree)?);
            }
        }
        self.marks.push((tip, self.commits.len()));
        self.marks.drain(..self.marks.len().saturating_sub(MARKS));
        Ok(())
    }

    fn record(&mut self, number: u32, changes: &[Change]) {
        let removals = changes.iter().filter(|change| change.new.is_none());
        let mut removed: HashMap<_, _> =
            removals.filter_map(|change| Some((change.old?.id, &change.path))).collect();
        for change in changes {
            self.touches.insert((crc32fast::hash(&change.path), number));
            let added = change.new.filter(|_| change.old.is_none());
            if let Some(from) = added.and_then(|file| removed.remove(&file.id)) {
                self.moves.insert((number, change.path.to_vec(), from.to_vec()));
            }
        }
    }

    fn file(objects: &Objects) -> PathBuf {
        objects.config.dirs.private_dir().join("cache/history-1")
    }

    pub(crate) fn load(objects: &Objects) -> Option<Self> {
        let (ids, touches, moves): Stored = crate::read_cache(&Self::file(objects))?;
        let ids = ids.chunks_exact(objects.hash.len_in_bytes());
        let commits: IndexSet<_> = ids.map(Id::from_bytes_or_panic).collect();
        Some(Self { marks: vec![(*commits.last()?, commits.len())], commits, touches, moves })
    }

    fn save(&self, objects: &Objects) -> Option<()> {
        objects.config.dirs.private_folder("cache").ok()?;
        let ids: Vec<u8> = self.commits.iter().flat_map(|id| id.as_bytes()).copied().collect();
        crate::write_cache(&Self::file(objects), &(ids, &self.touches, &self.moves)).ok()
    }
}
