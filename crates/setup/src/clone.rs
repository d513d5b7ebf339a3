//! Joining a notebook that is on a remote.

use std::path::Path;

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{CloneKind, Fault, RemoteError, Repository};
use cairn_host::Options;
use cairn_store::code;
use cairn_sync::explain;

use crate::init::{Initialized, init, is_notebook, patience, set_remote};
use crate::suitability::{InitOptions, check_address, check_branch_name, is_empty};

/// A mistyped prefix of a bucket looks just like a new one.
pub(crate) const EMPTY_REMOTE: &str =
    "the remote was empty, so this starts a new notebook; to join one, check the address";

/// Clones a notebook into `folder`: the remote's default branch, or else `branch` alone. An empty
/// remote starts one, and so does a branch that the remote lacks.
pub fn clone(
    url: &str,
    folder: &Path,
    branch: Option<&str>,
    options: &Options,
) -> Result<Initialized> {
    if !is_empty(folder) || folder.is_file() {
        let next = match code::surrounds(folder) {
            true => "choose a new folder, outside the code",
            false => "choose a new folder, or join from this one with `cairn init --remote URL`",
        };
        let message = format!("{} is not empty", folder.display());
        return Err(Error::new(ErrorCode::Exists, message, next));
    }
    check_address(url)?;
    branch.map(check_branch_name).transpose()?;
    let choices = InitOptions { branch: branch.map(Into::into), ..InitOptions::default() };
    let has_branch =
        |branch| cairn_git::has_branch_at(url, branch, &patience(options)).map_err(cannot_clone);
    if let Some(branch) = branch
        && !has_branch(branch)?
    {
        let repo = Repository::create_for(folder, branch, url, &patience(options))?;
        set_remote(&repo, url)?;
        repo.remote.follow_only(branch)?;
        let mut started = init(folder, &choices, options)?;
        started.notices.push(format!(
            "the remote has no branch {branch}, so this starts a new notebook, which `cairn sync` \
             publishes; whoever can read the remote can then read the notes"
        ));
        return Ok(started);
    }
    let folder_existed = folder.exists();
    clone_into(url, folder, branch.map_or(CloneKind::Whole, CloneKind::Branch), options)?;
    let repo = Repository::discover(folder)?;
    if !is_notebook(folder) && !repo.remote.branches()?.is_empty() {
        if code::fills_repository(&repo)? {
            // The folder was empty, so all of it is the clone.
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                let _ = std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path));
            }
            let _ = (!folder_existed).then(|| std::fs::remove_dir(folder));
            return Err(code::refusal("the remote", code::ON_A_BRANCH));
        }
        let message = format!("cloned into {}, but that is not a notebook yet", folder.display());
        return Err(Error::new(ErrorCode::NotFound, message, "adopt it with `cairn init` there"));
    }
    cairn_store::Settings(&repo).offer_canvases()?;
    let mut joined = init(folder, &choices, options)?;
    cairn_sync::record_fetch(&repo);
    joined.notices.extend(joined.created.then(|| EMPTY_REMOTE.into()));
    Ok(joined)
}

pub(crate) fn clone_into(url: &str, to: &Path, kind: CloneKind, options: &Options) -> Result<()> {
    check_address(url)?;
    cairn_git::clone_into(url, to, kind, &patience(options)).map_err(cannot_clone)
}

fn cannot_clone(error: RemoteError) -> Error {
    match error {
        RemoteError::Unreachable(words) if Fault::named_in(&words).is_none() => {
            let next = match words.contains("dubious ownership") {
                true => "if you trust its owner, add it to git's `safe.directory`",
                false => "check the address",
            };
            Error::new(ErrorCode::Offline, format!("cannot clone: {words}"), next)
        }
        error => explain(error),
    }
}
