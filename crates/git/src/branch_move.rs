//! Moving the checked-out branch, the index and the tracked files as one step.
//!
//! Were the branch to move alone, git would show every new note as a staged deletion, and the
//! person's next commit would record it. So the index stays locked until both have moved, and a
//! crash in between is finished at the next start.

use std::io::Write;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::durable::{shared_temporary, write_durably};
use crate::error::Result;
use crate::lock::Lock;
use crate::{Dirs, Id, Index, IndexUpdates, Repository, RunningGit, Signature};

/// A move of the branch whose slow part, writing the new index, is done.
pub struct BranchMove {
    branch: String,
    from: Option<Id>,
    to: Id,
    index: Option<(NamedTempFile, Index)>,
}

impl BranchMove {
    /// Prepares to move `branch`, taking no lock. A bare repository has no `index`.
    pub fn prepare(
        repo: &Repository,
        branch: &str,
        (from, to): (Option<Id>, Id),
        index: Option<&Index>,
        updates: &IndexUpdates,
    ) -> Result<Self> {
        let mut prepared = Self { branch: branch.to_owned(), from, to, index: None };
        if let (Some(index), Some(root)) = (index, repo.dirs.root()) {
            let content = shared_temporary(&repo.dirs.private_folder("tmp")?, false)?;
            let updated = index.write_updated(root, updates, &content)?;
            write_durably(&move_record(repo)?, to.to_string().as_bytes())?;
            prepared.index = Some((content, updated));
        }
        Ok(prepared)
    }

    /// Makes the move and replaces `index` with the new one. `put_files` runs while git is locked
    /// out. Returns false, having changed nothing, if a person is running git, or has moved the
    /// branch or written the index in the meantime.
    pub fn apply(
        self,
        repo: &Repository,
        index: Option<&mut std::sync::Arc<Index>>,
        who: &Signature,
        put_files: impl FnOnce(),
    ) -> Result<bool> {
        let name = format!("refs/heads/{}", self.branch);
        let ref_lock = repo.refs.lock(&name, self.to)?;
        if repo.refs.get(&name)? != self.from || RunningGit::find(repo).is_some() {
            return Ok(false);
        }
        match (self.index, index) {
            (Some((content, updated)), Some(index)) => {
                let index_lock = Lock::take(&repo.dirs, &repo.dirs.index_path(), content)?;
                index_lock.sync()?;
                // One that started during that sync may have read the index already.
                if !index.is_current()
                    || repo.dirs.current_branch() != Some(self.branch)
                    || RunningGit::find(repo).is_some()
                {
                    return Ok(false);
                }
                put_files();
                ref_lock.commit()?;
                index_lock.commit()?;
                *index = updated.into();
            }
            _ => ref_lock.commit()?,
        }

        if self.from == Some(self.to) {
            return Ok(true);
        }
        let from = self.from.unwrap_or(Id::null(repo.objects.hash));
        let Signature { name: author, email, time } = who;
        let line = format!("{from} {} {author} <{email}> {time} +0000\tcairn\n", self.to);
        let Dirs { common_dir, git_dir, .. } = &*repo.dirs;
        for log in [common_dir.join("logs").join(&name), git_dir.join("logs/HEAD")] {
            // A reflog is a convenience, kept up only where git has started one.
            let log = std::fs::File::options().append(true).open(log);
            let _ = log.and_then(|mut log| log.write_all(line.as_bytes()));
        }
        Ok(true)
    }
}

/// The file that names the commit to which the last prepared index belongs.
fn move_record(repo: &Repository) -> Result<PathBuf> {
    Ok(repo.dirs.private_folder("state")?.join("branch-move"))
}

/// Gives the index its place, if a crash came after the branch had moved.
pub(crate) fn finish_interrupted(repo: &Repository, branch: &str) -> Result<()> {
    let Some(index_lock) = Lock::abandoned(&repo.dirs, &repo.dirs.index_path()) else {
        return Ok(());
    };
    let target = std::fs::read(move_record(repo)?).unwrap_or_default();
    match repo.refs.branch_tip(branch)? {
        Some(tip) if Id::from_hex(&target).is_ok_and(|id| id == tip) => index_lock.commit(),
        _ => Ok(()),
    }
}
