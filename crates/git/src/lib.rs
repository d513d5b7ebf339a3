//! Durable objects, refs, the worktree and remotes: the only crate that knows gix or runs git.
//!
//! It knows nothing of notes. What it adds to gix is durability, which gix leaves to its caller.
//! New objects are first held in memory. [`Journal::append`] makes them durable with one
//! `fdatasync`, and [`Repository::flush`] later moves them into a pack where git can see them.
//!
//! ```
//! use cairn_git::{Commit, Journal, Repository, Signature};
//!
//! let folder = tempfile::tempdir()?;
//! Repository::create(folder.path(), "main")?;
//! let repo = Repository::discover(folder.path())?;
//! let (mut journal, _) = Journal::replay(&repo, None)?;
//!
//! let file = repo.put_file(b"Ship on Monday\n")?;
//! let tree = repo.edit_tree(repo.empty_tree(), &[("plan.md".into(), Some(file))].into())?;
//! let ana = Signature::new("Ana", "ana@example.com", 0);
//! let (author, committer, message) = (ana.clone(), ana, "Plan\n".to_owned());
//! let head = repo.put_commit(&Commit { tree, parents: vec![], author, committer, message })?;
//! journal.append(&repo, None, head)?;
//!
//! // A process that starts after a crash finds the commit, though no ref names it yet.
//! let restarted = Repository::discover(folder.path())?;
//! assert_eq!(Journal::replay(&restarted, None)?.1, Some(head));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod attributes;
mod branch;
mod cache;
mod chronicle;
mod command;
mod commit;
mod diff;
mod durable;
mod error;
mod filter;
mod fork;
mod handles;
mod health;
mod history;
mod home;
mod ignores;
mod index;
mod journal;
mod line_ends;
mod listing;
mod lock;
mod log;
mod objects;
mod open_files;
mod pack;
mod processes;
mod proposal;
mod refs;
mod remote;
mod replaced;
mod repository;
mod rule_files;
mod scale;
#[cfg(test)]
mod tests;
mod transfer;
mod tree;
mod worktree;

pub use activity::Activity;
pub use attributes::{ATTRIBUTES_FILE, Attributes};
pub use branch::BranchMove;
pub use cache::{read_cache, write_cache};
pub use chronicle::Touch;
pub use command::{Output, Patience, run_patiently};
pub use commit::{Commit, Signature};
pub use durable::{is_torn, shared_temporary, sync_folder, write_durably};
pub use error::{Error, Result};
pub use filter::Filter;
pub use health::git_version;
pub use ignores::{IGNORE_FILE, Ignores, folders_above};
pub use index::{Index, Stat};
pub use journal::{Journal, Sealed};
pub use log::{LogEntry, LogQuery};
pub use processes::RunningGit;
pub use proposal::{PROPOSAL_BRANCHES, PROPOSAL_MIRROR};
pub use remote::{CloneKind, Remote, RemoteError, spelled_for_git};
pub use replaced::LateSave;
pub use repository::Repository;
pub use rule_files::RuleFiles;
pub use scale::{Scale, Weight};
pub use transfer::{Transfer, merge_packs};
pub use tree::{Change, Edits, File, Mode, Node};
pub use worktree::{OnDisk, Replacement, Staged, Worktree};

/// The name of a git object.
pub type Id = gix::ObjectId;
