use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use bstr::ByteSlice;
use parking_lot::{Mutex, RwLock};

use crate::chronicle::Chronicle;
use crate::command;
use crate::error::{At, Error, Result, from_gix};
use crate::handles::Handles;
use crate::home::Home;
use crate::index::Stat;
use crate::listing::Listings;
use crate::objects::Recent;

/// A git repository, shared by every thread of the process.
pub struct Repository {
    pub(crate) handles: Handles,
    /// Read again when the file changes, so that `git remote add` reaches a running daemon.
    /// Objects must not be read through it: see [`Handles`].
    configured: Mutex<(Option<Stat>, gix::Repository)>,
    pub(crate) recent: RwLock<Recent>,
    pub(crate) listings: Mutex<Listings>,
    pub(crate) flushing: Mutex<()>,
    pub(crate) chronicle: Mutex<Option<Chronicle>>,
    /// The long-running filters that are idle, such as LFS's.
    pub(crate) filter_processes: Mutex<Option<gix::filter::plumbing::driver::State>>,
    pub(crate) hash: gix::hash::Kind,
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    root: Option<PathBuf>,
    pub(crate) home: Arc<Home>,
}

impl Repository {
    /// Makes an empty repository on `branch`.
    pub fn create(folder: &Path, branch: &str) -> Result<()> {
        std::fs::create_dir_all(folder).at(folder)?;
        let mut init = command::git(folder);
        init.env("GIT_DEFAULT_REF_FORMAT", "files").args(["init", "-q", "-b", branch]);
        command::run(&mut init, b"").map(drop)
    }

    /// Opens the repository that `folder` is in, looking upwards as git does.
    pub fn discover(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder).at(folder)?;
        let (found, _) =
            gix::discover::upwards(&folder).map_err(|_| Error::NoRepository(folder))?;
        Self::open(&found.into_repository_and_work_tree_directories().0)
    }

    fn open(git_dir: &Path) -> Result<Self> {
        let repo = open_with_gix(git_dir)?;
        check_owner(&repo)?;
        let canonical = |path: &Path| dunce::canonicalize(path).at(path);
        let common_dir = canonical(repo.common_dir())?;
        let opened = Self {
            configured: Mutex::new((Stat::of(&common_dir.join("config")), repo.clone())),
            recent: RwLock::default(),
            listings: Mutex::default(),
            flushing: Mutex::default(),
            chronicle: Mutex::default(),
            filter_processes: Mutex::default(),
            hash: repo.object_hash(),
            git_dir: canonical(repo.git_dir())?,
            root: repo.workdir().map(canonical).transpose()?,
            common_dir,
            home: Arc::default(),
            handles: Handles::new(repo).map_err(from_gix)?,
        };
        opened.pin_folders()?;
        opened.check_supported()?;
        Ok(opened)
    }

    fn pin_folders(&self) -> Result<()> {
        self.home.pin(&self.common_dir).and_then(|()| self.home.pin(self.location()))
    }

    /// Fails, from then on, once the repository is no longer where it was opened. It is cheap.
    pub fn check_in_place(&self) -> Result<()> {
        self.home.check()
    }

    /// Has [`Self::check_in_place`] also look at this file or folder below [`Self::private_dir`].
    pub fn pin(&self, name: &str) -> Result<()> {
        self.home.pin(&self.private_dir().join(name))
    }

    /// Makes this count as in place only while `earlier`, which was opened at the same path, does,
    /// and the other way round.
    pub fn share_pins(&mut self, earlier: &Self) -> Result<()> {
        earlier.check_in_place()?;
        self.home = earlier.home.clone();
        self.pin_folders()
    }

    fn check_supported(&self) -> Result<()> {
        let unsupported = |what: &str, next: &str| {
            let what = format!("this repository {what}, which Cairn does not support");
            Err(Error::Unsupported { what, next: next.to_owned() })
        };
        if self.config("extensions.refStorage").is_some_and(|format| format != "files") {
            unsupported("keeps its refs in a reftable", "git refs migrate --ref-format=files")
        } else if self.config_flag("remote.origin.promisor") {
            unsupported("is a partial clone", "clone it again without --filter")
        } else {
            Ok(())
        }
    }

    /// This repository as seen from the worktree that has `branch` checked out, if another does.
    pub fn worktree_on(&self, branch: &str) -> Result<Option<Self>> {
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten();
        let git_dirs = linked.flatten().map(|entry| entry.path()).chain([self.common_dir.clone()]);
        if self.root.is_some() && self.current_branch().as_deref() == Some(branch) {
            return Ok(None);
        }
        Ok(git_dirs
            .filter(|git_dir| *git_dir != self.git_dir)
            .filter(|git_dir| branch_at(git_dir).as_deref() == Some(branch))
            .find_map(|git_dir| Self::open(&git_dir).ok().filter(Self::owns_its_worktree)))
    }

    /// A copy of a repository still names the linked worktrees of the original.
    fn owns_its_worktree(&self) -> bool {
        let Some(link) = self.root().map(|root| root.join(".git")) else { return false };
        let named = gix::discover::path::from_gitdir_file(&link).unwrap_or(link);
        self.git_dir == self.common_dir
            || dunce::canonicalize(named).is_ok_and(|named| named == self.git_dir)
    }

    /// The top of the worktree; `None` in a bare repository.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The top of the worktree, or the bare repository itself.
    pub fn location(&self) -> &Path {
        self.root().unwrap_or(&self.git_dir)
    }

    /// Where Cairn keeps its own files. All worktrees share it, as they share Cairn's refs.
    pub fn private_dir(&self) -> PathBuf {
        self.common_dir.join("cairn")
    }

    /// A folder below [`Self::private_dir`], created durably when first needed.
    pub fn private_folder(&self, name: &str) -> Result<PathBuf> {
        self.check_in_place()?;
        let folder = self.private_dir().join(name);
        if !folder.is_dir() {
            std::fs::create_dir_all(&folder).at(&folder)?;
            let parents = folder.ancestors().take_while(|path| path.starts_with(&self.common_dir));
            parents.skip(1).try_for_each(crate::sync_folder)?;
        }
        Ok(folder)
    }

    /// The branch that `HEAD` names, born or not; `None` when it is detached.
    pub fn current_branch(&self) -> Option<String> {
        branch_at(&self.git_dir)
    }

    /// A value from git's configuration.
    pub fn config(&self, key: &str) -> Option<String> {
        let value = self.configured(|repo| repo.config_snapshot().string(key))?;
        Some(value.to_str_lossy().into_owned()).filter(|value| !value.is_empty())
    }

    /// Whether a boolean in git's configuration is true.
    pub fn config_flag(&self, key: &str) -> bool {
        self.configured(|repo| repo.config_snapshot().boolean(key)).unwrap_or(false)
    }

    /// Sets a value in the repository's own configuration. git would not sync the file, which a
    /// power cut could then leave empty.
    pub(crate) fn set_config(&self, key: &str, value: &str) -> Result<()> {
        let target = self.common_dir.join("config");
        let copy = crate::shared_temporary(&self.private_folder("tmp")?, false)?;
        std::fs::copy(&target, &copy).at(&target)?;
        let old = std::fs::read(&copy).at(&target)?;
        command::run(
            self.git().args(["config", "--file"]).arg(copy.path()).args(["--", key, value]),
            b"",
        )?;
        crate::durable::sync_file(copy.path())?;
        let lock = self.lock(&target, copy)?;
        match std::fs::read(&target).at(&target)? == old {
            true => lock.commit(),
            false => Err(Error::Locked(target)),
        }
    }

    pub(crate) fn configured<T>(&self, read: impl FnOnce(&gix::Repository) -> T) -> T {
        let mut configured = self.configured.lock();
        let stat = Stat::of(&self.common_dir.join("config"));
        if stat != configured.0 {
            match open_with_gix(&self.git_dir) {
                Ok(repo) => *configured = (stat, repo),
                Err(error) => tracing::warn!(%error, "keeping git's earlier configuration"),
            }
        }
        read(&configured.1)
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

    /// Removes the locks and scratch files that a killed Cairn left. Only the writer may call it.
    pub fn clean_up_after_crash(&self, branch: &str) -> Result<()> {
        self.finish_branch_move(branch)?;
        self.release_own_locks()?;
        self.release_kept_packs()?;
        let scratch = self.private_folder("tmp")?;
        let mut files = std::fs::read_dir(&scratch).at(&scratch)?.flatten();
        files.try_for_each(|file| crate::durable::remove_if_present(&file.path()))
    }
}

fn open_with_gix(git_dir: &Path) -> Result<gix::Repository> {
    // `core.safecrlf` guards `git add` against surprises; here it would only strand a save.
    let options = gix::open::Options::default().config_overrides(["core.safecrlf=false"]);
    // Whether to trust it is for `check_owner` to say. gix would only skip parts of its set-up.
    gix::open_opts(git_dir, options.with_enforced_trust(gix::sec::Trust::Full)).map_err(from_gix)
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

fn branch_at(git_dir: &Path) -> Option<String> {
    let head = std::fs::read_to_string(git_dir.join("HEAD")).ok()?;
    head.trim_end().strip_prefix("ref: refs/heads/").map(str::to_owned)
}
