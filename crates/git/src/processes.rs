//! Finding a person's git command among the machine's processes.
//!
//! `git pull` and `git stash` are several steps with no lock held in between, and fail if the branch
//! moves meanwhile. Only the process itself shows that one is under way.

use std::fmt;
use std::path::Path;

use bstr::ByteSlice;

use crate::Repository;

/// The commands that write to the index or the worktree, on the strength of what they read earlier.
const WRITING: [&str; 17] = [
    "add",
    "am",
    "apply",
    "checkout",
    "cherry-pick",
    "clean",
    "commit",
    "merge",
    "mv",
    "pull",
    "rebase",
    "reset",
    "restore",
    "revert",
    "rm",
    "stash",
    "switch",
];

/// git's own options that are followed by a value.
const WITH_A_VALUE: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

/// A git command that is at work in the worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunningGit {
    command: &'static str,
    process: u32,
}

impl fmt::Display for RunningGit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`git {}` (process {})", self.command, self.process)
    }
}

impl RunningGit {
    /// Costs a system call for each process on the machine, and finds none where there is no `/proc`.
    pub fn find(repo: &Repository) -> Option<Self> {
        let root = repo.dirs.root()?;
        std::fs::read_dir("/proc").ok()?.flatten().find_map(|entry| {
            let process = entry.file_name().to_str()?.parse().ok()?;
            // git goes to the top of the worktree, wherever it was started.
            std::fs::read_link(entry.path().join("cwd")).ok().filter(|folder| folder == root)?;
            let command = writing_command(&std::fs::read(entry.path().join("cmdline")).ok()?)?;
            // One whose hook runs Cairn is waiting for it.
            ancestors().all(|pid| pid != process).then_some(RunningGit { command, process })
        })
    }
}

/// Whether [`RunningGit::find`] can find anything here.
pub(crate) const ARE_VISIBLE: bool = cfg!(target_os = "linux");

fn writing_command(command_line: &[u8]) -> Option<&'static str> {
    let mut words = command_line.split_str("\0").map(|word| word.to_str().unwrap_or_default());
    words.next().filter(|program| Path::new(program).ends_with("git"))?;
    while let Some(word) = words.next() {
        if WITH_A_VALUE.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            let only_shows = word == "stash" && matches!(words.next(), Some("list" | "show"));
            return WRITING.into_iter().find(|command| *command == word && !only_shows);
        }
    }
    None
}

fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(std::process::id()), |process| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_git_command_that_writes_counts() {
        for (line, command) in [
            ("git pull --rebase", Some("pull")),
            ("/usr/bin/git -C log -c a=b --no-pager stash pop", Some("stash")),
            ("git stash show -p", None),
            ("git log -S commit", None),
            ("git -c commit.gpgsign=false fetch", None),
            ("legit commit", None),
        ] {
            assert_eq!(writing_command(line.replace(' ', "\0").as_bytes()), command, "{line}");
        }
    }
}
