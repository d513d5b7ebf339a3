//! The commits that led to a checkout, read no further back than some question needs.

use std::collections::HashMap;

use cairn_git::{Id, Repository};

use crate::versions::in_tree;

/// Years of a busy project. A citation from before that is taken to be in its history.
const MOST_COMMITS: usize = 1 << 16;

/// A commit may be dated this much after its child, by a clock that is wrong.
const SKEW_SECONDS: i64 = 24 * 3600;

#[derive(Clone, Copy)]
pub(crate) struct Ancestor {
    pub(crate) tree: Id,
    pub(crate) time: i64,
}

pub(crate) struct Ancestry {
    pub(crate) head: Id,
    /// The head first.
    commits: Vec<Ancestor>,
    is_whole: bool,
    /// For each of those commits and each other that has been asked about, the newest one that it has.
    forks: HashMap<Id, usize>,
    /// By path, the version that each of those commits has, as far as that has been asked.
    files: HashMap<String, HashMap<usize, Option<Id>>>,
}

impl Ancestry {
    pub(crate) fn of(head: Id) -> Self {
        Self {
            head,
            commits: Vec::new(),
            is_whole: false,
            forks: HashMap::new(),
            files: HashMap::new(),
        }
    }

    /// Those that have been read, newest first.
    pub(crate) fn commits(&self) -> &[Ancestor] {
        &self.commits
    }

    /// The version of the file at `path` in one of them.
    pub(crate) fn file(&mut self, repo: &Repository, at: usize, path: &str) -> Option<Option<Id>> {
        if let Some(known) = self.files.get(path).and_then(|versions| versions.get(&at)) {
            return Some(*known);
        }
        let file = in_tree(repo, self.commits[at].tree, path)?;
        self.files.entry(path.into()).or_default().insert(at, file);
        Some(file)
    }

    /// Which of them is the last from `time` or before; the oldest if all are later.
    pub(crate) fn at(&mut self, repo: &Repository, time: i64) -> Option<usize> {
        self.read_back_to(repo, time);
        let oldest = self.commits.len().checked_sub(1);
        self.commits.iter().position(|commit| commit.time <= time).or(oldest)
    }

    /// Which of them is the newest that `commit` has too. `None` if this clone cannot tell.
    pub(crate) fn fork(&mut self, repo: &Repository, commit: Id) -> Option<usize> {
        for step in repo.history.ancestry(commit).take(MOST_COMMITS) {
            let (id, found) = step.ok()?;
            if !self.forks.contains_key(&id) {
                self.read_back_to(repo, found.committer.time.saturating_sub(SKEW_SECONDS));
            }
            if let Some(&fork) = self.forks.get(&id) {
                self.forks.insert(commit, fork);
                return Some(fork);
            }
        }
        None
    }

    /// Reads twice as far each time, so that all the reading costs twice the last.
    fn read_back_to(&mut self, repo: &Repository, time: i64) {
        while !self.is_whole && self.commits.last().is_none_or(|oldest| oldest.time >= time) {
            let wanted = (2 * self.commits.len()).max(16);
            let steps = repo.history.ancestry(self.head).map_while(Result::ok);
            for (id, commit) in steps.take(wanted).skip(self.commits.len()) {
                self.forks.insert(id, self.commits.len());
                self.commits.push(Ancestor { tree: commit.tree, time: commit.committer.time });
            }
            self.is_whole = self.commits.len() < wanted || wanted >= MOST_COMMITS;
        }
    }
}
