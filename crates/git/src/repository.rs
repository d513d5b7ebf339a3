use std::path::Path;
use std::sync::Arc;

use crate::clone::hash_at;
use crate::config::open_with_gix;
use crate::dirs::branch_at;
use crate::error::{At, Error, Result, from_gix};
use crate::handles::Handles;
use crate::pins::Pins;
use crate::{Config, Dirs, History, Id, Objects, Patience, Refs, Remote, command};

/// The parts of one git repository, shared by every thread of the process.
pub struct Repository {
    /// Where it is.
    pub dirs: Arc<Dirs>,
    /// git's configuration.
    pub config: Arc<Config>,
    /// Files, trees and commits.
    pub objects: Arc<Objects>,
    /// Branches and Cairn's own refs.
    pub refs: Arc<Refs>,
    /// Questions about ancestry.
    pub history: History,
    /// `origin`, whether or not it is set.
    pub remote: Remote,
}

impl Repository {
    /// Makes an empty repository on `branch`.
    pub fn create(folder: &Path, branch: &str) -> Result<Self> {
        Self::init(folder, branch, None)
    }

    /// As [`Self::create`], with the hash that the repository at `url` uses, if that answers.
    pub fn create_for(folder: &Path, branch: &str, url: &str, patience: &Patience) -> Result<Self> {
        Self::init(folder, branch, Some(hash_at(url, patience)))
    }

    fn init(folder: &Path, branch: &str, hash: Option<&str>) -> Result<Self> {
        std::fs::create_dir_all(folder).at(folder)?;
        let mut init = command::git(folder);
        init.envs(hash.map(|hash| ("GIT_DEFAULT_HASH", hash)));
        init.env("GIT_DEFAULT_REF_FORMAT", "files").args(["init", "-q", "-b", branch]);
        command::run(&mut init, b"").and_then(|_| Self::discover(folder))
    }

    /// Opens the repository that `folder` is in, looking upwards as git does.
    pub fn discover(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder).at(folder)?;
        let (found, _) =
            gix::discover::upwards(&folder).map_err(|_| Error::NoRepository(folder))?;
        Self::open(&found.into_repository_and_work_tree_directories().0, Arc::default())?.pinned()
    }

    /// Opens it again with nothing in memory. Each of the two is in place only while the other is.
    pub fn reopen(&self) -> Result<Self> {
        self.dirs.check_in_place()?;
        Self::open(&self.dirs.git_dir, self.dirs.pins.clone())
    }

    /// This repository as seen from the worktree that has `branch` checked out, if another does.
    pub fn worktree_on(&self, branch: &str) -> Result<Option<Self>> {
        let Dirs { git_dir: own, common_dir, root, pins, .. } = &*self.dirs;
        if root.is_some() && branch_at(own).as_deref() == Some(branch) {
            return Ok(None);
        }
        let linked = std::fs::read_dir(common_dir.join("worktrees")).into_iter().flatten();
        let git_dirs = linked.flatten().map(|entry| entry.path()).chain([common_dir.clone()]);
        let found = git_dirs
            .filter(|git_dir| git_dir != own && branch_at(git_dir).as_deref() == Some(branch))
            .find_map(|dir| Self::open(&dir, pins.clone()).ok().filter(Self::owns_its_worktree));
        found.map(Self::pinned).transpose()
    }

    /// Puts all recent objects into a durable pack and then, never earlier, points `refs` at them.
    pub fn flush(&self, refs: &[(&str, Id)]) -> Result<()> {
        self.objects.pack(|| refs.iter().try_for_each(|(name, id)| self.refs.set(name, *id)))
    }

    /// Whether it has the commit whose whole id is `hex`, which may be any text.
    pub fn has_commit(&self, hex: &str) -> bool {
        let id = hex.parse().ok().filter(|id: &Id| id.kind() == self.objects.hash);
        id.is_some_and(|id| self.objects.size(id).is_ok())
    }

    /// Only to read objects, so also one of a kind in which Cairn could not keep a notebook.
    pub(crate) fn for_reading(top: &Path) -> Result<Self> {
        Self::open_any(top, Arc::default())?.pinned()
    }

    fn open(git_dir: &Path, pins: Arc<Pins>) -> Result<Self> {
        let repo = Self::open_any(git_dir, pins)?;
        check_supported(&repo.config).map(|()| repo)
    }

    fn open_any(git_dir: &Path, pins: Arc<Pins>) -> Result<Self> {
        // `git_dir` may also be the top of a worktree.
        let config_file =
            ["config", ".git/config"].iter().find_map(|name| crate::Stat::of(&git_dir.join(name)));
        let gix = open_with_gix(git_dir)?;
        check_owner(&gix)?;
        let canonical = |path: &Path| dunce::canonicalize(path).at(path);
        let dirs = Arc::new(Dirs {
            git_dir: canonical(gix.git_dir())?,
            common_dir: canonical(gix.common_dir())?,
            root: gix.workdir().map(canonical).transpose()?,
            pins,
            // As for git, the setting counts only where the disk takes both spellings for one name.
            composes_names: cfg!(target_os = "macos")
                && gix.config_snapshot().boolean("core.precomposeUnicode") == Some(true),
        });
        let config = Arc::new(Config::new(dirs.clone(), config_file, gix.clone()));
        let (hash, handles) = (gix.object_hash(), Arc::new(Handles::new(gix).map_err(from_gix)?));
        let objects = Arc::new(Objects::new(config.clone(), handles.clone(), hash));
        let refs = Arc::new(Refs { dirs: dirs.clone(), handles });
        let remote = Remote {
            dirs: dirs.clone(),
            config: config.clone(),
            objects: objects.clone(),
            refs: refs.clone(),
        };
        Ok(Self { history: History::new(objects.clone()), dirs, config, objects, refs, remote })
    }

    fn pinned(self) -> Result<Self> {
        self.dirs.pins.pin(&self.dirs.common_dir)?;
        self.dirs.pins.pin(self.dirs.location())?;
        Ok(self)
    }

    /// A copy of a repository still names the linked worktrees of the original.
    fn owns_its_worktree(&self) -> bool {
        let Some(link) = self.dirs.root().map(|root| root.join(".git")) else { return false };
        let named = gix::discover::path::from_gitdir_file(&link).unwrap_or(link);
        self.dirs.git_dir == self.dirs.common_dir
            || dunce::canonicalize(named).is_ok_and(|named| named == self.dirs.git_dir)
    }
}

fn check_supported(config: &Config) -> Result<()> {
    let (what, next) = if config.get("extensions.refStorage").is_some_and(|kind| kind != "files") {
        ("keeps its refs in a reftable", "git refs migrate --ref-format=files")
    } else if config.flag("remote.origin.promisor") {
        ("is a partial clone", "clone it again without --filter")
    } else {
        return Ok(());
    };
    let what = format!("this repository {what}, which Cairn does not support");
    Err(Error::Unsupported { what, next: next.to_owned() })
}

/// Another user's repository can run their hooks and filters with our rights. git's own answer
/// decides, since `safe.directory` has many forms and only some files may set it.
fn check_owner(repo: &gix::Repository) -> Result<()> {
    let top = repo.workdir().unwrap_or(repo.git_dir());
    let is_own =
        |path: &&Path| gix::sec::identity::is_path_owned_by_current_user(path).unwrap_or(false);
    if [top, repo.git_dir()].iter().all(is_own) {
        return Ok(());
    }
    let mut ask = command::git(top);
    ask.args(["-c", "safe.bareRepository=all", "rev-parse", "--git-dir"]);
    if command::run(&mut ask, b"").is_ok() {
        return Ok(());
    }
    let top = dunce::canonicalize(top).at(top)?;
    let quoted = gix::quote::single(top.to_string_lossy().as_ref().into());
    Err(Error::Unsupported {
        what: format!("{} belongs to another user, so git does not trust it", top.display()),
        next: format!(
            "run Cairn as that user or, if you trust them: git config --global --add safe.directory {quoted}"
        ),
    })
}
