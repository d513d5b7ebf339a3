//! The folder that Cairn shares with people.
//!
//! A [`Worktree`] is a store whose mirror is the [`Folder`]: the checked-out branch and its files. Its
//! [`Scanner`] finds people's saves, [`capture`] commits them, [`OwnCommits`] takes in their own commits,
//! and [`Checkpoints`] lets plain git catch up with the head. A [`Monitor`] does each when it is due.
//! Nothing here talks to the remote.

mod branch;
mod buffers;
mod capture;
mod catch_up;
mod checkpoint;
mod commits;
mod disk;
mod displaced;
mod edit;
mod examine;
mod exposed;
mod folder;
mod joining;
mod monitor;
pub mod observer;
mod overlay;
mod path_state;
mod recovery;
mod report;
mod scanner;
mod triage;
mod unshared;
mod vanished;
mod watcher;
mod worktree;

pub use capture::{Saves, capture, commit_saves_for_review};
pub use checkpoint::Checkpoints;
pub use commits::{Commits, OwnCommits, Verdict};
pub use folder::{Folder, FolderWriter, look_at, shown, wait_for_git};
pub use monitor::Monitor;
pub use path_state::{PathState, make_durable_over_save, require_committed};
pub use report::{LeftOut, Obstacle, Report};
pub use scanner::Scanner;
pub use triage::Taking;
pub use worktree::Worktree;
