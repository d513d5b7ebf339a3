//! Who makes commits, and how Cairn's own are told from people's.

use cairn_error::Result;
use cairn_git::{Commit, Id, Repository, Signature};

/// The message of the commits that hold nothing but derived files.
pub const DERIVED_MESSAGE: &str = "Update the derived files\n";
/// The message of the commit that makes a repository a notebook.
pub const START_MESSAGE: &str = "Start a Cairn notebook\n";

const CAIRN_EMAIL: &str = "cairn@localhost";
const SAVER_PREFIX: &str = "External (";

/// Cairn itself, now.
pub fn cairn() -> Signature {
    signature("Cairn", CAIRN_EMAIL)
}

/// A commit that Cairn makes in its own name, now.
pub fn own_commit(tree: Id, parents: Vec<Id>, message: &str) -> Commit {
    Commit { tree, parents, author: cairn(), committer: cairn(), message: message.into() }
}

/// Someone, now.
pub fn signature(name: &str, email: &str) -> Signature {
    Signature::new(name, email, chrono::Utc::now().timestamp())
}

/// The author of the saves in this machine's folder.
pub fn saver(repo: &Repository) -> Signature {
    let (name, email) = repo.config.user();
    signature(&format!("{SAVER_PREFIX}{name})"), &email)
}

/// Whether some Cairn made a commit, in whoever's name.
pub fn is_by_cairn(commit: &Commit) -> bool {
    commit.committer.email == CAIRN_EMAIL
}

/// Whether a caller asked for a commit, as opposed to a save, plain git or Cairn's own upkeep.
pub fn was_requested(commit: &Commit) -> bool {
    let Signature { name, email, .. } = &commit.author;
    is_by_cairn(commit) && email != CAIRN_EMAIL && !name.starts_with(SAVER_PREFIX)
}

/// Whether a commit holds somebody's change, as opposed to a merge or derived files.
pub fn is_write(commit: &Commit) -> bool {
    commit.parents.len() <= 1 && commit.message != DERIVED_MESSAGE
}

/// Whether a commit is a write, other than the one that made the notebook.
pub fn is_later_write(commit: &Commit) -> bool {
    is_write(commit) && commit.message != START_MESSAGE
}

/// How many writes `tip` has that `known` lacks.
pub fn writes_between(repo: &Repository, known: Option<Id>, tip: Id) -> Result<usize> {
    Ok(repo.history.commits_since(known, tip)?.iter().filter(|commit| is_write(commit)).count())
}
