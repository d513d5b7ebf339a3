//! Finding a notebook from any folder in it.

use std::path::Path;

use cairn_api::ErrorCode;
use cairn_git::{Id, Repository};

use crate::error::{Error, Result};
use crate::{code, config, refs, shared_branch};

/// A notebook's repository, as seen from the worktree that has its branch.
pub(crate) struct Place {
    pub(crate) repo: Repository,
    pub(crate) branch: String,
    /// Where the head starts in a clone that Cairn has never opened.
    pub(crate) first_head: Option<Id>,
}

impl Place {
    pub(crate) fn find(folder: &Path) -> Result<Self> {
        Self::look_for(folder)?.ok_or_else(|| {
            let next = match code::surrounds(folder) {
                true => code::NAME_A_NOTEBOOK,
                false => "run `cairn init` there, or name a notebook with -C DIR; a checkout has only `pull` and `commit`",
            };
            Error::new(ErrorCode::NotFound, format!("{} is not in a notebook", folder.display()), next)
        })
    }

    /// `None` if `folder` is not in a notebook.
    pub(crate) fn look_for(folder: &Path) -> Result<Option<Self>> {
        let repo = match Repository::discover(folder) {
            Err(cairn_git::Error::NoRepository(_)) => return Ok(None),
            Err(_) if !folder.exists() => return Ok(None),
            repo => repo?,
        };
        let config_at = |commit| config::in_tree(&repo, repo.tree_of(commit)?);
        let mut first_head = None;
        let branch = match repo.get_ref(refs::HEAD)? {
            Some(head) => shared_branch::choose(&repo, head)?,
            None => {
                // After cloning a remote whose HEAD names no branch, nothing is checked out.
                let checked_out = repo.get_ref("HEAD").unwrap_or_default();
                let mut candidates = Vec::from_iter(checked_out);
                for name in if checked_out.is_some() { Vec::new() } else { repo.remote_branches()? }
                {
                    candidates.extend(repo.remote(&name).tracked()?);
                }
                // One that cannot be read is reported by the choice of the branch.
                let found = candidates.into_iter().find(|it| !matches!(config_at(*it), Ok(None)));
                let Some(commit) = found else { return Ok(None) };
                let Some(branch) = shared_branch::choose(&repo, commit)? else { return Ok(None) };
                let tip = repo.branch_tip(&branch)?.or(repo.remote(&branch).tracked()?);
                first_head = Some(tip.unwrap_or(commit));
                if checked_out.is_none() {
                    repo.start_on(&branch)?;
                }
                Some(branch)
            }
        };
        let branch = branch.unwrap_or_else(|| "main".into());
        let repo = repo.worktree_on(&branch)?.unwrap_or(repo);
        Ok(Some(Self { repo, branch, first_head }))
    }
}
