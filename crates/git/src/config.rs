use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use gix::filter::plumbing::driver;
use parking_lot::Mutex;

use crate::durable::{shared_temporary, sync_file};
use crate::error::{At, Error, Result, from_gix};
use crate::lock::Lock;
use crate::{Dirs, Stat, command};

/// git's configuration. It is read again when its file changes, so that `git remote add` reaches a
/// running daemon.
pub struct Config {
    pub(crate) dirs: Arc<Dirs>,
    /// Objects must not be read through this: see [`Handles`](crate::handles::Handles).
    loaded: Mutex<(Option<Stat>, gix::Repository)>,
    /// The long-running filters that it names and that are idle, such as LFS's.
    pub(crate) idle_filters: Mutex<Option<driver::State>>,
}

impl Config {
    /// `before` is what the file looked like before it was `loaded`, so that a change in between is
    /// not missed. With a wrong one it is only read once more.
    pub(crate) fn new(dirs: Arc<Dirs>, before: Option<Stat>, loaded: gix::Repository) -> Self {
        let loaded = Mutex::new((before, loaded));
        Self { dirs, loaded, idle_filters: Mutex::default() }
    }

    /// A value, unless it is empty.
    pub fn get(&self, key: &str) -> Option<String> {
        let value = self.with(|gix| gix.config_snapshot().string(key))?;
        Some(value.to_str_lossy().into_owned()).filter(|value| !value.is_empty())
    }

    /// Whether a boolean is true.
    pub fn flag(&self, key: &str) -> bool {
        self.with(|gix| gix.config_snapshot().boolean(key)).unwrap_or(false)
    }

    /// A value as git reads a path, in which `~/` is the user's home.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.with(|gix| gix.config_snapshot().trusted_path(key)).ok()?
    }

    /// The name and email that `git commit` would use, as far as they are set.
    pub fn identity(&self) -> (Option<String>, Option<String>) {
        let setting = |name: &str, key: &str| {
            let under = |section| self.get(&format!("{section}.{key}"));
            variable(name).or_else(|| under("author")).or_else(|| under("user"))
        };
        (setting("GIT_AUTHOR_NAME", "name"), setting("GIT_AUTHOR_EMAIL", "email"))
    }

    /// The name and email of the person at this machine. Without an identity, their login name.
    pub fn user(&self) -> (String, String) {
        let (name, email) = self.identity();
        let login = ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(variable);
        let login = login.unwrap_or_else(|| "owner".into());
        (name.unwrap_or_else(|| login.clone()), email.unwrap_or(format!("{login}@localhost")))
    }

    /// Sets a value in the repository's own file. git would not sync that, and a power cut could
    /// then leave it empty.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        let target = self.dirs.common_dir.join("config");
        let copy = shared_temporary(&self.dirs.private_folder("tmp")?, false)?;
        std::fs::copy(&target, &copy).at(&target)?;
        let old = std::fs::read(&copy).at(&target)?;
        let mut set = self.dirs.git();
        set.args(["config", "--file"]).arg(copy.path()).args(["--", key, value]);
        command::run(&mut set, b"")?;
        sync_file(copy.path())?;
        let lock = Lock::take(&self.dirs, &target, copy)?;
        match std::fs::read(&target).at(&target)? == old {
            true => lock.commit(),
            false => Err(Error::Locked(target)),
        }
    }

    pub(crate) fn with<T>(&self, read: impl FnOnce(&gix::Repository) -> T) -> T {
        let mut loaded = self.loaded.lock();
        let stat = Stat::of(&self.dirs.common_dir.join("config"));
        if stat != loaded.0 {
            match open_with_gix(&self.dirs.git_dir) {
                Ok(gix) => *loaded = (stat, gix),
                Err(error) => tracing::warn!(%error, "keeping git's earlier configuration"),
            }
        }
        read(&loaded.1)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}

pub(crate) fn open_with_gix(git_dir: &Path) -> Result<gix::Repository> {
    // `core.safecrlf` guards `git add` against surprises; here it would only strand a save.
    let options = gix::open::Options::default().config_overrides(["core.safecrlf=false"]);
    // Whether to trust it is for `check_owner` to say. gix would only skip parts of its set-up.
    gix::open_opts(git_dir, options.with_enforced_trust(gix::sec::Trust::Full)).map_err(from_gix)
}
