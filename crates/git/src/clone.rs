//! Talking to a remote before there is a repository here.

use std::path::Path;

use crate::address::{find_helper, spelled_for_git};
use crate::command::{self, Patience};
use crate::remote_error::{RemoteError, reached};

/// What a clone holds.
#[derive(Clone, Copy)]
pub enum CloneKind<'a> {
    /// Every branch, with the remote's default checked out.
    Whole,
    /// Every branch and no folder. It tracks the remote's branches like any other clone.
    Bare,
    /// This branch alone.
    Branch(&'a str),
}

/// Makes a fresh clone of `url` in `folder`.
pub fn clone_into(
    url: &str,
    folder: &Path,
    kind: CloneKind,
    patience: &Patience,
) -> Result<(), RemoteError> {
    let (mut clone, url) = (command::git(Path::new(".")), spelled_for_git(url));
    find_helper(&mut clone, &url);
    // Before 2.38.2, git refuses `--origin` together with `--bare`.
    clone.args(["-c", "clone.defaultRemoteName=origin"]);
    clone.env("GIT_DEFAULT_REF_FORMAT", "files").args(["clone", "--progress"]);
    match kind {
        CloneKind::Whole => &mut clone,
        CloneKind::Bare => clone.args([
            "--bare",
            "--template=",
            "--config=remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*",
        ]),
        // A clone of a local folder would otherwise get every object.
        CloneKind::Branch(branch) => {
            clone.args(["--single-branch", "--no-local", "--no-tags", "--branch", branch])
        }
    };
    clone.args(["--", &url]).arg(folder);
    reached(command::run_patiently(&mut clone, patience)?).map(drop)
}

/// Whether the repository at `url` has this branch.
pub fn has_branch_at(url: &str, branch: &str, patience: &Patience) -> Result<bool, RemoteError> {
    let (mut list, url) = (command::git(Path::new(".")), spelled_for_git(url));
    find_helper(&mut list, &url);
    let name = format!("refs/heads/{branch}");
    let output = command::run_patiently(list.args(["ls-remote", "--", &url, &name]), patience)?;
    Ok(reached(output)?.split_whitespace().any(|word| word == name))
}

/// The hash of the repository at `url`. If that does not tell, the one that every forge takes.
pub(crate) fn hash_at(url: &str, patience: &Patience) -> &'static str {
    let (mut list, url) = (command::git(Path::new(".")), spelled_for_git(url));
    find_helper(&mut list, &url);
    // An empty repository lists no id, and git shows what it says of itself only in its trace.
    list.env("GIT_TRACE_PACKET", "1").args(["ls-remote", "--", &url, "HEAD"]);
    let is_sha256 = command::run_patiently(&mut list, patience).is_ok_and(|said| {
        said.stderr.contains("object-format=sha256") || said.stdout.find('\t') == Some(64)
    });
    if is_sha256 { "sha256" } else { "sha1" }
}
