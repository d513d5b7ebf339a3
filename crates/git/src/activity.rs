//! What a person is doing with git in the worktree.

use std::path::PathBuf;
use std::time::Duration;

use crate::lock::{is_own, lock_path};
use crate::{Repository, RunningGit, Stat, processes};

/// Commands such as `git stash` and `git pull` are several steps with no lock held in between.
const MOMENT: Duration = Duration::from_millis(500);

/// Where git's processes can be seen, this much is enough for the next command of a script to start.
const BETWEEN_COMMANDS: Duration = Duration::from_millis(100);

/// What git leaves in its folder while an operation waits for the person.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
];

/// Whether the worktree is Cairn's to touch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It is.
    Idle,
    /// A git command ran just now, and is worth asking about again after this long.
    Recent(Duration),
    /// A git command is running, or one crashed and left this lock.
    Locked(PathBuf),
    /// The person is elsewhere or in the middle of something, as the text says.
    Away(String),
}

impl Activity {
    /// Looks at git's folder: a dozen system calls, whatever the size of the repository.
    pub fn of(repo: &Repository, branch: &str) -> Self {
        let git_dir = &repo.dirs.git_dir;
        if let Some((_, what)) = OPERATIONS.iter().find(|(name, _)| git_dir.join(name).exists()) {
            return Self::Away(format!("{what} is in progress"));
        }
        match repo.dirs.current_branch() {
            Some(current) if current == branch => {}
            Some(other) => return Self::Away(format!("branch {other} is checked out")),
            None => return Self::Away("HEAD is detached".into()),
        }
        let index = repo.dirs.index_path();
        let lock = lock_path(&index);
        if lock.exists() {
            return Self::Locked(lock);
        }
        // A time in the future says that the clock is wrong, not that git is running.
        let age = Stat::of(&index).and_then(|stat| stat.age());
        match age.filter(|age| *age < MOMENT && !is_own(&repo.dirs, &index, &index)) {
            Some(age) if !processes::ARE_VISIBLE => Self::Recent(MOMENT - age),
            Some(age) if age < BETWEEN_COMMANDS => Self::Recent(BETWEEN_COMMANDS - age),
            Some(_) if RunningGit::find(repo).is_some() => Self::Recent(BETWEEN_COMMANDS / 4),
            _ => Self::Idle,
        }
    }
}
