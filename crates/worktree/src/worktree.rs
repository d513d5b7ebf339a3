//! A store with its folder, and what that adds to an exchange with the remote.

use std::sync::Arc;

use cairn_error::Result;
use cairn_git::{Commit, Id};
use cairn_merge::Side;
use cairn_store::{Clock, Place, Progress, Replica, Snapshot, Store, Transaction, refs};

use crate::capture::{Saves, capture};
use crate::checkpoint::Checkpoints;
use crate::commits::{Commits, OwnCommits};
use crate::folder::{Folder, find_fork, let_git_finish, wait_for_git};
use crate::joining;
use crate::scanner::Scanner;
use crate::triage::Taking;

/// A store with its folder.
pub struct Worktree {
    /// The commits.
    pub store: Arc<Store<Folder>>,
    /// Finds people's saves.
    pub scanner: Scanner,
    /// Takes in people's own commits.
    pub commits: OwnCommits,
    /// Lets plain git catch up.
    pub checkpoints: Checkpoints,
}

impl Worktree {
    /// Recovers from whatever the last run left. Only the process that is the writer may call it.
    pub fn open(place: Place, clock: &Clock, progress: &Progress) -> Result<Self> {
        let branch = place.branch.clone();
        let folder = |head: &Snapshot| Folder::open(head, &branch, clock);
        let worktree =
            Self::around(Store::open(place, clock.clone(), progress, folder)?, progress)?;
        wait_for_git(&worktree.store);
        worktree.scanner.examine_dirty()?;
        worktree.commits.take(Commits::Published)?;
        Ok(worktree)
    }

    /// Shows `head` without touching a file.
    pub fn observing(head: Transaction, clock: &Clock, progress: &Progress) -> Result<Self> {
        let branch = head.now.repo.dirs.current_branch().unwrap_or_else(|| "HEAD".into());
        let folder = Folder::without_files(&head.now.repo, &branch, clock);
        Self::around(Store::observing(head, branch, clock.clone(), folder)?, progress)
    }

    fn around(store: Store<Folder>, progress: &Progress) -> Result<Self> {
        let store = Arc::new(store);
        Ok(Self {
            scanner: Scanner::new(store.clone(), progress.clone()),
            commits: OwnCommits::new(store.clone()),
            checkpoints: Checkpoints::new(store.clone())?,
            store,
        })
    }

    /// Takes in people's commits, and their saves at once. Returns how many files were saved.
    pub fn take_everything(&self, commits: Commits, taking: Taking) -> Result<usize> {
        wait_for_git(&self.store);
        self.scanner.find_saves()?;
        self.commits.take(commits)?;
        self.store.exclusive(|writer| capture(writer, Saves::All(taking)))
    }

    /// Does what must come before a checkpoint if the branch is to follow the head in it.
    pub fn clear_the_way(&self) -> Result<()> {
        if self.checkpoints.is_current() {
            return Ok(());
        }
        wait_for_git(&self.store);
        self.scanner.examine_dirty()?;
        self.commits.take(Commits::Quiet)
    }
}

impl Replica for Worktree {
    type Mirror = Folder;

    fn store(&self) -> &Store<Folder> {
        &self.store
    }

    fn absorb(&self, commit: Id, side: Side) -> Result<()> {
        self.store.exclusive(|writer| joining::absorb(writer, commit, side))
    }

    /// The old history stays under a ref of its own until the branch has left it too.
    fn replace_history(&self, replace: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<()> {
        // Whatever was retired before is then off the branch, unless a person is in the way.
        self.checkpoints.make()?;
        self.store.exclusive(|writer| {
            let (repo, old) = (&self.store.repo, writer.head().commit);
            let parents = [old].into_iter().chain(repo.refs.get(refs::RETIRED)?).collect();
            let retired =
                repo.objects.put_commit(&Commit { parents, ..repo.objects.commit(old)? })?;
            repo.flush(&[(refs::RETIRED, retired)])?;
            replace(&mut writer.tip)?;
            writer.make_durable()?;
            find_fork(writer)
        })
    }

    fn before_edits(&self) {
        wait_for_git(&self.store);
    }

    fn after_edits(&self) {
        self.checkpoints.update_folder();
    }

    fn before_push(&self, offer: Id) -> Result<()> {
        self.checkpoints.prepare_for_push(offer)
    }

    fn before_tracking(&self) {
        let_git_finish(&self.store);
    }
}
