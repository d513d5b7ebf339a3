//! A repository of the user's code. Cairn only looks at it, so it may be of any kind that git knows.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::{Id, Repository, Result, command};

/// One worktree of a repository.
#[derive(Clone, Debug)]
pub struct CodeRepository {
    /// The top of the worktree.
    pub top: PathBuf,
    /// git's folder, which all worktrees share.
    pub common_dir: PathBuf,
}

impl CodeRepository {
    /// The nearest worktree around `path`, which need not exist. This runs no git and reads no
    /// configuration, since a hook asks at every step of an agent.
    pub fn around(path: &Path) -> Option<Self> {
        for top in real_path(path)?.ancestors() {
            let dot_git = top.join(".git");
            let git_dir = match std::fs::metadata(&dot_git) {
                Ok(found) if found.is_dir() => dot_git,
                Ok(_) => gix::discover::path::from_gitdir_file(&dot_git).ok()?,
                // A bare repository is no part of a worktree that it lies in.
                Err(_) if top.join("HEAD").is_file() && top.join("objects").is_dir() => {
                    return None;
                }
                Err(_) => continue,
            };
            let shared = std::fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
            let common_dir = dunce::canonicalize(git_dir.join(shared.trim_end())).ok()?;
            return is_worktree_of(top, &git_dir, &common_dir)
                .then(|| Self { top: top.into(), common_dir });
        }
        None
    }

    /// The path from the top to a file in any of the repository's worktrees, with `/`.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        let holder = Self::around(file).filter(|holder| holder.common_dir == self.common_dir)?;
        let file = real_path(file)?;
        let names = file.strip_prefix(holder.top).ok()?.iter().map(|name| name.to_str());
        Some(names.collect::<Option<Vec<_>>>()?.join("/")).filter(|path| !path.is_empty())
    }

    /// The address of `origin`, or else of the only remote, as it was typed.
    pub fn remote_url(&self) -> Option<String> {
        let remotes = self.ask(&["remote"])?;
        let name = if remotes.lines().count() == 1 { &remotes } else { "origin" };
        self.ask(&["config", "--get", "--", &format!("remote.{name}.url")])
    }

    /// Whether there is a local branch of this name.
    pub fn has_branch(&self, branch: &str) -> bool {
        self.ask(&["show-ref", "--verify", "--", &format!("refs/heads/{branch}")]).is_some()
    }

    /// The path of each file that git tracks or would add.
    pub fn files(&self) -> Option<Vec<String>> {
        let listed = self.ask(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        Some(listed.split_terminator('\0').map(Into::into).collect())
    }

    /// Whether git knows the file at this path from the top. If git cannot say, it may.
    pub fn may_track(&self, path: &str) -> bool {
        self.ask(&["ls-files", "--", path]).is_none_or(|listed| !listed.is_empty())
    }

    /// Whether git passes over the file at this path from the top.
    pub fn ignores(&self, path: &str) -> bool {
        self.ask(&["check-ignore", "--", &format!("./{path}")]).is_some()
    }

    /// The files that git passes over, but a folder instead where that is all of it.
    pub fn ignored(&self) -> Vec<PathBuf> {
        let listing =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.ask(&listing).unwrap_or_default();
        listed.split_terminator('\0').map(|path| self.top.join(path)).collect()
    }

    /// The paths at which the worktree or the index differs from the head, or git would add a file.
    pub fn uncommitted(&self) -> Vec<String> {
        let status =
            ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"];
        let listed =
            self.ask(&[&["--no-optional-locks"], &status[..]].concat()).unwrap_or_default();
        listed.split_terminator('\0').filter_map(|line| Some(line.get(3..)?.into())).collect()
    }

    /// The commit that its history starts with, as far as this clone has it.
    pub fn first_commit(&self) -> Option<String> {
        self.ask(&["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"])
    }

    /// The way to its objects and its history.
    pub fn open(&self) -> Result<Repository> {
        Repository::for_reading(&self.top.join(".git"))
    }

    /// The commit that is checked out. `repo` is from [`Self::open`], and cannot read a reftable.
    pub fn head(&self, repo: &Repository) -> Option<Id> {
        let by_git = || self.ask(&["rev-parse", "--verify", "HEAD"])?.parse().ok();
        repo.refs.get("HEAD").ok().flatten().or_else(by_git)
    }

    fn ask(&self, arguments: &[&str]) -> Option<String> {
        let said = command::run(command::plain_git(&self.top).args(arguments), b"").ok()?;
        Some(said.trim_end().to_str_lossy().into_owned())
    }
}

/// An unpacked archive can point at any repository, which then does not point back.
fn is_worktree_of(top: &Path, git_dir: &Path, common_dir: &Path) -> bool {
    let Ok(git_dir) = dunce::canonicalize(git_dir) else { return false };
    if git_dir == common_dir {
        return !common_dir.ends_with(".git") || common_dir.parent() == Some(top);
    }
    let named = std::fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
    // A worktree that was moved by hand is no longer at the path that its repository has for it.
    let is_here = dunce::canonicalize(git_dir.join(named.trim_end()))
        .ok()
        .is_none_or(|named| named == top.join(".git"));
    git_dir.starts_with(common_dir) && is_here
}

/// `path` with the links and the `..` in as much of it as exists resolved.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|existing| {
        let real = dunce::canonicalize(existing).ok()?;
        Some(real.components().chain(path.strip_prefix(existing).ok()?.components()).collect())
    })
}
