//! Questions about the set-up, whose answers change nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;

use crate::error::Result;
use crate::lock::is_lock;
use crate::{Repository, Stat, command};

/// No git command holds a lock for longer, unless it waits for a person's editor.
const STALE: Duration = Duration::from_secs(60);

/// The version of the user's git, such as `2.47.3`.
pub fn git_version() -> Result<String> {
    let said = command::run(command::git(Path::new(".")).arg("--version"), b"")?;
    Ok(said.fields().nth(2).unwrap_or_default().to_str_lossy().into_owned())
}

/// git's lock files that have lain for a while.
pub fn stale_locks(repo: &Repository) -> Vec<PathBuf> {
    let top = [&repo.dirs.git_dir, &repo.dirs.common_dir]
        .map(|folder| walkdir::WalkDir::new(folder).max_depth(1));
    let files = top.into_iter().chain([walkdir::WalkDir::new(repo.dirs.common_dir.join("refs"))]);
    let is_old = |path: &Path| Stat::of(path).and_then(|stat| stat.age()) > Some(STALE);
    let paths = files.flatten().flatten().map(|file| file.into_path());
    Vec::from_iter(BTreeSet::from_iter(paths.filter(|path| is_lock(path) && is_old(path))))
}

/// The value that git's attributes give `attribute` at `path`.
pub fn attribute(repo: &Repository, attribute: &str, path: &str) -> Result<String> {
    let said = repo.dirs.run(&["check-attr", "-z", attribute, "--", path])?;
    Ok(said.split_str("\0").nth(2).unwrap_or_default().to_str_lossy().into_owned())
}
