//! What a person is doing with git in the worktree.

use std::path::PathBuf;
use std::time::Duration;

use crate::lock::lock_path;
use crate::{Repository, Stat, processes};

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

impl Repository {
    /// Looks at git's folder: a dozen system calls, whatever the size of the repository.
    pub fn activity(&self, branch: &str) -> Activity {
        if let Some((_, what)) =
            OPERATIONS.iter().find(|(name, _)| self.git_dir.join(name).exists())
        {
            return Activity::Away(format!("{what} is in progress"));
        }
        match self.current_branch() {
            Some(current) if current == branch => {}
            Some(other) => return Activity::Away(format!("branch {other} is checked out")),
            None => return Activity::Away("HEAD is detached".into()),
        }
        let index = self.index_path();
        let lock = lock_path(&index);
        if lock.exists() {
            return Activity::Locked(lock);
        }
        // A time in the future says that the clock is wrong, not that git is running.
        let age = Stat::of(&index).and_then(|stat| stat.modified().elapsed().ok());
        match age.filter(|age| *age < MOMENT && !self.is_own(&index, &index)) {
            Some(age) if !processes::ARE_VISIBLE => Activity::Recent(MOMENT - age),
            Some(age) if age < BETWEEN_COMMANDS => Activity::Recent(BETWEEN_COMMANDS - age),
            Some(_) if self.running_git().is_some() => Activity::Recent(BETWEEN_COMMANDS / 4),
            _ => Activity::Idle,
        }
    }
}
