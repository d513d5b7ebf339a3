use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;

use crate::durable::{shared_temporary, sync_folder};
use crate::error::{At, Error, Result, from_gix};
use crate::handles::Handles;
use crate::lock::Lock;
use crate::{Dirs, Id};

/// `git gc` locks each ref for an instant while it packs them.
const LOCK_ATTEMPTS: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(5);

/// Whether git allows this as the name of a branch.
pub fn is_branch_name(branch: &str) -> bool {
    let name = format!("refs/heads/{branch}");
    !branch.starts_with('-') && gix::validate::reference::name(name.as_str().into()).is_ok()
}

/// A repository's refs.
pub struct Refs {
    pub(crate) dirs: Arc<Dirs>,
    pub(crate) handles: Arc<Handles>,
}

impl Refs {
    /// Where a ref points, by its full name.
    pub fn get(&self, name: &str) -> Result<Option<Id>> {
        self.handles.with(|repo| match repo.try_find_reference(name).map_err(from_gix)? {
            Some(mut found) => Ok(Some(found.follow_to_object().map_err(from_gix)?.detach())),
            None => Ok(None),
        })
    }

    /// The refs whose names start with `prefix`, by the rest of their names.
    pub fn under(&self, prefix: &str) -> Result<BTreeMap<String, Id>> {
        self.handles.with(|repo| {
            let refs = repo.references().map_err(from_gix)?;
            // One that is deleted while they are being listed is an error here, and is left out.
            let found = refs.prefixed(prefix).map_err(from_gix)?.flatten();
            let named = found.filter_map(|found| {
                let name = found.name().as_bstr().to_str().ok()?.strip_prefix(prefix)?;
                Some((name.to_owned(), found.try_id()?.detach()))
            });
            Ok(named.collect())
        })
    }

    /// The tip of a local branch.
    pub fn branch_tip(&self, branch: &str) -> Result<Option<Id>> {
        self.get(&format!("refs/heads/{branch}"))
    }

    /// How long ago a local branch moved. One that `git gc` has packed counts as very old.
    pub fn branch_age(&self, branch: &str) -> Duration {
        let stat = crate::Stat::of(&self.dirs.common_dir.join("refs/heads").join(branch));
        stat.map_or(Duration::MAX, |stat| stat.age().unwrap_or_default())
    }

    /// Whether a local branch last moved by `git commit`, and not by a revert, a merge, a reset or
    /// the like. Without a reflog, no.
    pub fn branch_moved_by_commit(&self, branch: &str) -> bool {
        self.handles.with(|repo| {
            let Ok(found) = repo.find_reference(&format!("refs/heads/{branch}")) else {
                return false;
            };
            let mut log = found.log_iter();
            let newest = log.rev().ok().flatten().and_then(|mut lines| lines.next()?.ok());
            // A revert that opens an editor is logged as a commit.
            newest.is_some_and(|line| match line.message.split_once_str(": ") {
                Some((b"commit" | b"commit (amend)", subject)) => !subject.starts_with(b"Revert "),
                _ => false,
            })
        })
    }

    /// Durably points a ref at an object that is itself durable.
    pub fn set(&self, name: &str, id: Id) -> Result<()> {
        if self.get(name)? == Some(id) {
            return Ok(());
        }
        for _ in 1..LOCK_ATTEMPTS {
            match self.lock(name, id) {
                Err(Error::Locked(_)) => std::thread::sleep(LOCK_PAUSE),
                lock => return lock?.commit(),
            }
        }
        self.lock(name, id)?.commit()
    }

    /// Deletes a ref, if it exists.
    pub fn delete(&self, name: &str) -> Result<()> {
        if self.get(name)?.is_some() {
            self.dirs.run(&["update-ref", "-d", name])?;
        }
        Ok(())
    }

    /// Makes `HEAD` name `branch`. Only for a repository that has no commit checked out.
    pub fn start_on(&self, branch: &str) -> Result<()> {
        self.dirs.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]).map(drop)
    }

    pub(crate) fn lock(&self, name: &str, id: Id) -> Result<Lock> {
        let mut content = shared_temporary(&self.dirs.private_folder("tmp")?, false)?;
        let target = self.dirs.common_dir.join(name);
        if let Some(folder) = target.parent().filter(|folder| !folder.is_dir()) {
            std::fs::create_dir_all(folder).at(folder)?;
            let parents = folder.ancestors().take_while(|path| *path != self.dirs.common_dir);
            parents.skip(1).try_for_each(sync_folder)?;
        }
        content.write_all(format!("{id}\n").as_bytes()).at(&target)?;
        content.as_file().sync_all().at(&target)?;
        Lock::take(&self.dirs, &target, content)
    }
}
