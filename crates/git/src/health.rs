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

/// The first git that can be told to make refs and objects durable.
pub const OLDEST_GIT: &str = "2.36";

/// Whether this version of git is older than [`OLDEST_GIT`].
pub fn is_too_old(version: &str) -> bool {
    let numbers = |version: &str| {
        Vec::from_iter(version.split('.').map_while(|number| number.parse::<u32>().ok()))
    };
    numbers(version) < numbers(OLDEST_GIT)
}

/// The files among the refs that name no object of the repository. Each makes every fetch fail.
pub fn broken_refs(repo: &Repository) -> Vec<PathBuf> {
    let is_sound = |file: &Path| {
        let Ok(text) = std::fs::read(file) else { return true };
        let name = file
            .strip_prefix(&repo.dirs.common_dir)
            .unwrap_or(file)
            .to_string_lossy()
            .replace('\\', "/");
        gix::validate::reference::name(name.as_str().into()).is_ok()
            && (text.starts_with(b"ref: ") || repo.has_commit(&text.trim().to_str_lossy()))
    };
    // git passes over hidden files and locks.
    let is_read = |file: &walkdir::DirEntry| {
        file.file_type().is_file()
            && !file.file_name().as_encoded_bytes().starts_with(b".")
            && !is_lock(file.path())
    };
    let files = walkdir::WalkDir::new(repo.dirs.common_dir.join("refs"))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    files.filter(is_read).map(walkdir::DirEntry::into_path).filter(|file| !is_sound(file)).collect()
}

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
