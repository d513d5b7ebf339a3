//! Waiting, briefly, for a person's git command.

use std::path::Path;
use std::time::{Duration, Instant};

use cairn_git::{Activity, RunningGit, Stat};
use cairn_store::Store;

use crate::folder::Folder;

/// How long a request waits. A lock any older is a leftover.
const REQUEST_WAIT: Duration = Duration::from_secs(2);

/// How long an edit or a push waits for a person's `git pull` to end, before it goes on without.
const PULL_WAIT: Duration = Duration::from_millis(250);

const LOOK_EVERY: Duration = Duration::from_millis(10);

/// Waits until git has let go of the index.
pub fn wait_for_git(store: &Store<Folder>) {
    let deadline = Instant::now() + REQUEST_WAIT;
    let is_young = |lock: &Path| {
        Stat::of(lock)
            .is_none_or(|lock| lock.modified().elapsed().is_ok_and(|age| age < REQUEST_WAIT))
    };
    while store.repo.dirs.root().is_some() && Instant::now() < deadline {
        match Activity::of(&store.repo, &store.branch) {
            Activity::Recent(left) => std::thread::sleep(left),
            Activity::Locked(lock) if is_young(&lock) => std::thread::sleep(LOOK_EVERY),
            _ => break,
        }
    }
}

/// Waits for a command of several steps. A person's fetch fails if `origin`'s ref moves under it.
pub(crate) fn let_git_finish(store: &Store<Folder>) {
    let deadline = Instant::now() + PULL_WAIT;
    let is_at_work = || {
        matches!(Activity::of(&store.repo, &store.branch), Activity::Recent(_))
            || RunningGit::find(&store.repo).is_some()
    };
    while Instant::now() < deadline && is_at_work() {
        std::thread::sleep(LOOK_EVERY);
    }
}
