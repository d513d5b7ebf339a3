//! The files that git ignored until Cairn brought in someone else's change to a `.gitignore`.
//!
//! Their owner has not offered them, so they stay out until they commit them.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Ignores, Index, Repository, Stat};

use crate::error::{Error, Result};

pub(super) struct OnceIgnored(BTreeSet<BString>);

/// It holds the paths, with a NUL between them.
fn file(repo: &Repository) -> PathBuf {
    repo.private_dir().join("state/once-ignored")
}

impl OnceIgnored {
    pub(super) fn load(repo: &Repository) -> Result<Self> {
        let list = match std::fs::read(file(repo)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            list => list.map_err(Error::at(&file(repo)))?,
        };
        Ok(Self(list.split_str("\0").filter(|path| !path.is_empty()).map(Into::into).collect()))
    }

    pub(super) fn contains(&self, path: &BStr) -> bool {
        self.0.contains(path)
    }

    /// Call it before the rules change, so that a crash in between exposes nothing.
    pub(super) fn add_all_ignored(&mut self, repo: &Repository, index: &Index) -> Result<()> {
        let exists =
            |path: &BString| Stat::of(&repo.location().join(path.to_path_lossy())).is_some();
        let kept =
            self.0.iter().filter(|path| exists(path) && index.staged(path.as_ref()).is_none());
        self.save(repo, kept.cloned().chain(repo.ignored_files()?).collect())
    }

    /// Call it after the rules have changed.
    pub(super) fn forget_still_ignored(&mut self, repo: &Repository) -> Result<()> {
        let mut ignores = Ignores::new(repo)?;
        let exposed = self.0.iter().filter(|path| !ignores.covers(path.as_ref(), false));
        self.save(repo, exposed.cloned().collect())
    }

    fn save(&mut self, repo: &Repository, paths: BTreeSet<BString>) -> Result<()> {
        if paths != self.0 {
            cairn_git::write_durably(&file(repo), &bstr::join("\0", &paths))?;
            self.0 = paths;
        }
        Ok(())
    }
}
