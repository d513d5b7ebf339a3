//! The folders, addresses and branches that cannot be a notebook's.

use std::path::{Path, PathBuf};

use cairn_catalog::Derive;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{PROPOSAL_BRANCHES, RemoteError, Repository};
use cairn_note::shell_word;
use cairn_store::{Place, code};
use cairn_sync::explain;

/// The choices of `init`.
#[derive(Clone, Debug, Default)]
pub struct InitOptions {
    /// Becomes git's `origin`, and is synced with at once.
    pub remote: Option<String>,
    /// By default all folders of a new notebook, and only the kinds' in an adopted collection.
    pub derived: Option<Derive>,
    /// The notebook is this branch alone. By default it is the one that is checked out, or `main`.
    pub branch: Option<String>,
    /// Adopts a repository even if it is mostly source code.
    pub force: bool,
}

pub(crate) fn check_branch_name(branch: &str) -> Result<()> {
    let is_for_proposals = PROPOSAL_BRANCHES.starts_with(&format!("{branch}/"))
        || branch.starts_with(PROPOSAL_BRANCHES);
    let fault = match cairn_git::is_branch_name(branch) && branch != "HEAD" {
        false => "is not a name that git allows for a branch",
        true if is_for_proposals => {
            "would be in the way of proposals, whose branches are cairn/proposals/*"
        }
        true => return Ok(()),
    };
    Err(Error::invalid(format!("{branch:?} {fault}"), "choose a name such as notes"))
}

/// A bucket's address is judged before git can store or repeat it, in case it holds a key.
pub(crate) fn check_address(url: &str) -> Result<()> {
    let is_bucket = cairn_git::spelled_for_git(url).starts_with("cairn::");
    match url.parse::<cairn_bucket::Location>() {
        Err(error) if is_bucket => Err(explain(RemoteError::Refused(error.to_string()))),
        _ => Ok(()),
    }
}

/// Refuses a folder that is not to become a notebook. Returns the repository whose top it is.
pub(crate) fn check_folder(folder: &Path, choices: &InitOptions) -> Result<Option<Repository>> {
    choices.remote.as_deref().map(check_address).transpose()?;
    choices.branch.as_deref().map(check_branch_name).transpose()?;
    let repo = existing_repository(folder)?;
    let notebook = repo.as_ref().map(|_| Place::look_for(folder)).transpose()?.flatten();
    let is_code =
        || repo.as_ref().map_or_else(|| Ok(code::fills_folder(folder)), code::fills_repository);
    if notebook.is_none() && !choices.force && is_code()? {
        let folder = std::path::absolute(folder).unwrap_or_default();
        return Err(code::refusal(folder.display(), code::KEEP_APART));
    }
    let is_sparse = |repo: &Repository| repo.config.flag("core.sparseCheckout");
    if notebook.is_none() && repo.as_ref().is_some_and(is_sparse) {
        let message =
            "this repository uses a sparse checkout, so Cairn cannot see what it would adopt";
        return Err(Error::new(ErrorCode::Unsupported, message, "git sparse-checkout disable"));
    }
    let with_commits =
        repo.as_ref().filter(|repo| repo.refs.get("HEAD").is_ok_and(|tip| tip.is_some()));
    let own = notebook.map(|place| place.branch).or_else(|| with_commits?.dirs.current_branch());
    if let (Some(own), Some(wanted)) = (own, &choices.branch)
        && own != *wanted
    {
        let message = format!("the files here are of the branch {own}, not of {wanted}");
        let word = shell_word(wanted);
        let next =
            format!("give the branch a folder of its own: cairn clone URL DIR --branch {word}");
        return Err(Error::invalid(message, next));
    }
    Ok(repo)
}

/// Refuses a folder that neither is the top of a repository nor can become one.
pub(crate) fn existing_repository(folder: &Path) -> Result<Option<Repository>> {
    let absolute = std::path::absolute(folder).map_err(Error::at(folder))?;
    if absolute.is_file() {
        return Err(Error::invalid(format!("{} is a file", folder.display()), "name a folder"));
    }
    let existing = absolute.ancestors().find(|path| path.exists()).unwrap_or(&absolute);
    match Repository::discover(existing) {
        Ok(repo) if dunce::canonicalize(&absolute).is_ok_and(|top| top == repo.dirs.location()) => {
            Ok(Some(repo))
        }
        Ok(repo) if !is_ignored_by(&repo, existing, &absolute)? => {
            let (inner, outer) = (folder.display(), repo.dirs.location().display());
            let message = format!(
                "{inner} is a subfolder of the repository {outer}, and a notebook is a whole repository"
            );
            let next = if code::surrounds(repo.dirs.location()) {
                "that one holds code, so choose a folder outside it, or have it ignore the subfolder"
            } else {
                "run `cairn init` at its top, or have it ignore the subfolder, or choose a folder outside it"
            };
            Err(Error::new(ErrorCode::Unsupported, message, next))
        }
        Ok(_) | Err(cairn_git::Error::NoRepository(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// A folder that the repository around it ignores is free to be a repository of its own.
fn is_ignored_by(repo: &Repository, existing: &Path, folder: &Path) -> Result<bool> {
    let rest = folder.strip_prefix(existing).unwrap_or(folder);
    let folder = dunce::canonicalize(existing).map_err(Error::at(existing))?.join(rest);
    let folder: PathBuf = folder.components().collect();
    let Some(path) = repo.dirs.relative(&folder) else { return Ok(false) };
    Ok(cairn_git::Ignores::new(repo)?.covers(path.as_ref(), true))
}

/// A folder that is missing or cannot be read counts as empty.
pub(crate) fn is_empty(folder: &Path) -> bool {
    std::fs::read_dir(folder).ok().is_none_or(|mut entries| entries.next().is_none())
}
