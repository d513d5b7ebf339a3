//! Where a repository is, and running git there.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use bstr::BString;

use crate::command;
use crate::durable::sync_folder;
use crate::error::{At, Result};
use crate::pins::Pins;

/// A repository's folders: git's, Cairn's and the worktree.
pub struct Dirs {
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    pub(crate) root: Option<PathBuf>,
    pub(crate) pins: Arc<Pins>,
    /// git knows a file by its name with composed accents, however the disk spells that.
    pub(crate) composes_names: bool,
}

impl Dirs {
    /// The top of the worktree; `None` in a bare repository.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The top of the worktree, or the bare repository itself.
    pub fn location(&self) -> &Path {
        self.root().unwrap_or(&self.git_dir)
    }

    /// git's own folder for this worktree.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Where Cairn keeps its own files. All worktrees share it, as they share Cairn's refs.
    pub fn private_dir(&self) -> PathBuf {
        self.common_dir.join("cairn")
    }

    /// The same for the worktree at `top`, if that has its `.git` folder in it. Nothing is opened.
    pub fn usual_private_dir(top: &Path) -> PathBuf {
        top.join(".git/cairn")
    }

    /// A folder below [`Self::private_dir`], created durably when first needed.
    pub fn private_folder(&self, name: &str) -> Result<PathBuf> {
        self.check_in_place()?;
        let folder = self.private_dir().join(name);
        if !folder.is_dir() {
            std::fs::create_dir_all(&folder).at(&folder)?;
            let parents = folder.ancestors().take_while(|path| path.starts_with(&self.common_dir));
            parents.skip(1).try_for_each(sync_folder)?;
        }
        Ok(folder)
    }

    /// Fails, from then on, once the repository is no longer where it was opened. It is cheap.
    pub fn check_in_place(&self) -> Result<()> {
        self.pins.check()
    }

    /// Has [`Self::check_in_place`] also look at this file or folder below [`Self::private_dir`].
    pub fn pin(&self, name: &str) -> Result<()> {
        self.pins.pin(&self.private_dir().join(name))
    }

    /// A path on disk as git names it; `None` outside the worktree.
    pub fn relative(&self, path: &Path) -> Option<BString> {
        self.as_git_names(path.strip_prefix(self.root()?).ok()?)
    }

    /// As [`Self::relative`], for a path from the top or a bare name.
    pub(crate) fn as_git_names(&self, path: &Path) -> Option<BString> {
        let mut path = Cow::from(path);
        if self.composes_names {
            path = gix::utils::str::precompose_path(path);
        }
        let relative = gix::path::into_bstr(path).ok()?;
        Some(gix::path::to_unix_separators_on_windows(relative).into_owned())
    }

    /// The branch that `HEAD` names, born or not; `None` when it is detached.
    pub fn current_branch(&self) -> Option<String> {
        branch_at(&self.git_dir)
    }

    /// Whether history is cut off.
    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub(crate) fn index_path(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Runs git with these arguments to its end, and returns what it printed.
    pub(crate) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        command::run(self.git().args(arguments), b"")
    }

    /// git, set to make what it writes durable.
    pub(crate) fn git(&self) -> Command {
        let mut git = self.plain_git();
        git.args(command::DURABLY);
        git
    }

    /// git as a person runs it here, since every option would reach their hooks.
    pub(crate) fn plain_git(&self) -> Command {
        // Another repository may lie there by now. With no folder to run in, git does not start.
        let folder = self.check_in_place().map_or(Path::new(""), |()| self.location());
        let mut git = command::plain_git(folder);
        if self.root.as_ref().is_none_or(|root| !root.join(".git").exists()) {
            git.arg("--git-dir").arg(&self.git_dir);
        }
        git
    }
}

pub(crate) fn branch_at(git_dir: &Path) -> Option<String> {
    let head = std::fs::read_to_string(git_dir.join("HEAD")).ok()?;
    head.trim_end().strip_prefix("ref: refs/heads/").map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_composed_where_git_composes_it() {
        let named = [true, false].map(|composes_names| {
            let (git_dir, common_dir, pins) = Default::default();
            let dirs =
                Dirs { git_dir, common_dir, root: Some("notes".into()), pins, composes_names };
            dirs.relative(Path::new("notes/cafe\u{301}.md")).unwrap()
        });
        assert_eq!(named, ["caf\u{e9}.md", "cafe\u{301}.md"]);
    }
}
