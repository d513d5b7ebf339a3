//! Durable objects, refs, the worktree and remotes: the only crate that knows gix or runs git.
//!
//! A [`Repository`] is only the bundle of its parts: [`Dirs`], [`Config`], [`Objects`], [`Refs`],
//! [`History`] and [`Remote`]. The writer adds a [`Journal`], the [`Index`] and the [`Files`].
//!
//! It knows nothing of notes. What it adds to gix is durability, which gix leaves to its caller.
//! New objects are first held in memory. [`Journal::append`] makes them durable with one
//! `fdatasync`, and [`Repository::flush`] later moves them into a pack where git can see them.
//!
//! ```
//! use cairn_git::{Commit, Journal, Repository, Signature};
//!
//! let folder = tempfile::tempdir()?;
//! let repo = Repository::create(folder.path(), "main")?;
//! let (mut journal, _) = Journal::replay(&repo, None)?;
//!
//! let file = repo.objects.put_file(b"Ship on Monday\n")?;
//! let tree = repo.objects.edit_tree(repo.objects.empty_tree(), &[("plan.md".into(), Some(file))].into())?;
//! let ana = Signature::new("Ana", "ana@example.com", 0);
//! let (author, committer, message) = (ana.clone(), ana, "Plan\n".to_owned());
//! let head = repo.objects.put_commit(&Commit { tree, parents: vec![], author, committer, message })?;
//! journal.append(&repo, None, head)?;
//!
//! // A process that starts after a crash finds the commit, though no ref names it yet.
//! let restarted = Repository::discover(folder.path())?;
//! assert_eq!(Journal::replay(&restarted, None)?.1, Some(head));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod address;
mod attributes;
mod branch_move;
mod cache;
mod clone;
mod code_repository;
mod command;
mod commit;
mod config;
mod diff;
mod dirs;
mod durable;
mod error;
mod fault;
mod files;
mod filter;
mod handles;
mod health;
mod history;
mod history_index;
mod ignores;
mod index;
mod index_entry;
mod journal;
mod line_ends;
mod listing;
mod loan;
mod location;
mod lock;
mod mapped;
mod node;
mod objects;
mod open_files;
mod pack;
mod path;
mod pins;
mod pipe;
mod processes;
mod recovery;
mod refs;
mod remote;
mod remote_error;
mod replaced;
mod replacement;
mod repository;
mod rule_files;
mod scale;
mod stat;
#[cfg(test)]
mod tests;
mod transfer;
mod tree;
mod walk;

pub use activity::Activity;
pub use address::{spelled_for_git, without_credentials};
pub use attributes::{
    ATTRIBUTES_FILE, Attributes, RulesRead, check_filters, filter_set_up, starts_filters,
};
pub use branch_move::BranchMove;
pub use cache::{CacheWriter, map_cache, read_cache, write_cache};
pub use clone::{CloneKind, clone_into, has_branch_at};
pub use code_repository::CodeRepository;
pub use command::{Output, Patience, run_patiently};
pub use commit::{Commit, Signature};
pub use config::Config;
pub use dirs::Dirs;
pub use durable::{
    create_private_folder, is_torn, shared_temporary, sync_files_of, sync_folder, write_durably,
};
pub use error::{Error, Result};
pub use fault::Fault;
pub use files::{Files, Staged};
pub use filter::Filter;
pub use health::{OLDEST_GIT, attribute, broken_refs, git_version, is_too_old, stale_locks};
pub use history::{History, Touch, Until};
pub use ignores::{IGNORE_FILE, Ignores};
pub use index::{Index, IndexUpdates, staged_in_index};
pub use journal::{Journal, Sealed};
pub use loan::{Environment, Loan, Loans};
pub use location::host_of;
pub use node::{Change, Edits, File, Mode, Node};
pub use objects::Objects;
pub use path::{folder_of, folders_above};
pub use processes::RunningGit;
pub use recovery::clean_up_after_crash;
pub use refs::{Refs, is_branch_name};
pub use remote::{
    INBOXES, PROPOSAL_BRANCHES, PROPOSAL_MIRROR, REJECTION_MIRROR, RefUpdates, Remote, TICKETS,
    WithInboxes,
};
pub use remote_error::RemoteError;
pub use replaced::LateSave;
pub use replacement::{OnDisk, Replacement};
pub use repository::Repository;
pub use rule_files::RuleFiles;
pub use scale::{Scale, Weight};
pub use stat::Stat;
pub use transfer::{Transfer, merge_packs};
pub use walk::{Survey, survey, walk};

/// The name of a git object.
pub use gix::ObjectId as Id;
