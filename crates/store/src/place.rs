//! Finding a notebook from any folder in it.

use std::path::Path;

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Repository};

use crate::{code, config, refs, shared_branch};

/// Present while the derived files came with a clone and have not been checked since.
pub const UNCHECKED_CLONE: &str = "state/unchecked-clone";

/// A notebook's repository, as seen from the worktree that has its branch.
pub struct Place {
    /// The repository.
    pub repo: Repository,
    /// The notebook's branch, without `refs/heads/`.
    pub branch: String,
    /// Where the head starts in a clone that Cairn has never opened.
    pub first_head: Option<Id>,
}

impl Place {
    /// The notebook that `folder` is in.
    pub fn find(folder: &Path) -> Result<Self> {
        Self::look_for(folder)?.ok_or_else(|| {
            let next = match code::surrounds(folder) {
                true => code::NAME_A_NOTEBOOK,
                false => "in a repository of code, run `cairn link URL`; or name a notebook with -C DIR, or make one \
                    with `cairn init DIR`; a folder that `cairn pull` made has only `pull` and `commit`",
            };
            Error::new(ErrorCode::NotFound, format!("{} is not in a notebook", folder.display()), next)
        })
    }

    /// `None` if `folder` is not in a notebook.
    pub fn look_for(folder: &Path) -> Result<Option<Self>> {
        match Repository::discover(folder) {
            Err(cairn_git::Error::NoRepository(_)) => Ok(None),
            Err(_) if !folder.exists() => Ok(None),
            repo => Self::of(repo?),
        }
    }

    /// Finds the notebook in `repo` anew, with nothing stale in memory.
    pub fn again(repo: &Repository) -> Result<Self> {
        Self::of(repo.reopen()?)?.map_or_else(|| Self::find(repo.dirs.location()), Ok)
    }

    /// `None` if `repo` is not a notebook.
    fn of(repo: Repository) -> Result<Option<Self>> {
        let config_at = |commit| config::in_tree(&repo, repo.objects.tree_of(commit)?);
        let mut first_head = None;
        let branch = match repo.refs.get(refs::HEAD)? {
            Some(head) => shared_branch::choose(&repo, head)?,
            None => {
                // After cloning a remote whose HEAD names no branch, nothing is checked out.
                let checked_out = repo.refs.get("HEAD").unwrap_or_default();
                let mut candidates = Vec::from_iter(checked_out);
                if checked_out.is_none() {
                    for name in repo.remote.branches()? {
                        candidates.extend(repo.remote.tracked(&name)?);
                    }
                }
                // One that cannot be read is reported by the choice of the branch.
                let found = candidates.into_iter().find(|id| !matches!(config_at(*id), Ok(None)));
                let Some(commit) = found else { return Ok(None) };
                let Some(branch) = shared_branch::choose(&repo, commit)? else { return Ok(None) };
                let tip = repo.refs.branch_tip(&branch)?.or(repo.remote.tracked(&branch)?);
                first_head = Some(tip.unwrap_or(commit));
                if checked_out.is_none() {
                    repo.refs.start_on(&branch)?;
                }
                Some(branch)
            }
        };
        let branch = branch.unwrap_or_else(|| "main".into());
        let repo = repo.worktree_on(&branch)?.unwrap_or(repo);
        Ok(Some(Self { repo, branch, first_head }))
    }
}

/// A plain `git clone` has none of Cairn's refs. They start from what git knows.
pub(crate) fn adopt_clone(repo: &Repository, branch: &str, first_head: Option<Id>) -> Result<Id> {
    let tip = first_head.ok_or_else(|| Error::internal(format!("{} is missing", refs::HEAD)))?;
    let tracked = repo.remote.tracked(branch)?;
    let shared = shared_part(repo, tip, tracked)?;
    let head =
        if config::in_tree(repo, repo.objects.tree_of(shared)?)?.is_some() { shared } else { tip };
    repo.objects.secure(tracked, head)?;
    if let Some(tracked) =
        tracked.filter(|tracked| repo.history.contains(head, *tracked).unwrap_or(false))
    {
        repo.refs.set(refs::PUBLISHED, tracked)?;
    }
    if repo.refs.branch_tip(branch)?.is_some() {
        repo.refs.set(refs::DISK, head)?;
    }
    repo.dirs.private_folder("state")?;
    cairn_git::write_durably(&repo.dirs.private_dir().join(UNCHECKED_CLONE), b"")?;
    repo.refs.set(refs::HEAD, head)?;
    Ok(head)
}

/// Where the head starts on a branch that ends at `tip`. Commits that the remote's branch lacks were
/// never offered, so they are left to be judged like any that a person makes later.
pub fn shared_part(repo: &Repository, tip: Id, tracked: Option<Id>) -> Result<Id> {
    let Some(tracked) = tracked else { return Ok(tip) };
    Ok(repo.history.merge_base(tracked, tip)?.unwrap_or(tip))
}
