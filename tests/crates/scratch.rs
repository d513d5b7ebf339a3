//! Notebooks for the crates' own tests, made with plain git so that they need no crate above.

#![allow(dead_code, reason = "each crate's tests use their own part")]

use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

/// Longer than any test takes, so that only the test's clock can end it.
pub(crate) const QUIET: std::time::Duration = std::time::Duration::from_secs(3600);

/// A child that one test is starting holds a copy of every descriptor for a moment, so a file that
/// another test has just written would count as open. They take turns.
static TURN: ReentrantMutex<()> = ReentrantMutex::new(());

/// A temporary folder for notebooks and their remote.
pub(crate) struct Scratch(tempfile::TempDir, ReentrantMutexGuard<'static, ()>);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), TURN.lock())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// A notebook that has no remote, with `plan.md` in it.
    pub(crate) fn notebook(&self, name: &str) -> PathBuf {
        git(self.path(), &["init", "-q", "-b", "main", name]);
        let folder = self.configured(name);
        std::fs::create_dir(folder.join(".cairn")).unwrap();
        let config = "format = 1\nbranch = \"main\"\nderived = \"none\"\n";
        std::fs::write(folder.join(".cairn/config.toml"), config).unwrap();
        commit(&folder, "plan.md", "Plan\n");
        folder
    }

    /// Clones of one such notebook on a remote.
    pub(crate) fn clones<const N: usize>(&self, names: [&str; N]) -> [PathBuf; N] {
        self.notebook("first");
        git(self.path(), &["clone", "-q", "--bare", "first", "remote"]);
        names.map(|name| {
            git(self.path(), &["clone", "-q", "remote", name]);
            self.configured(name)
        })
    }

    /// A file as the remote has it.
    pub(crate) fn published(&self, path: &str) -> String {
        git(&self.path().join("remote"), &["show", &format!("main:{path}")])
    }

    fn configured(&self, name: &str) -> PathBuf {
        let (folder, quiet) = (self.path().join(name), QUIET.as_secs().to_string());
        let settings = [
            ("user.name", "Ana"),
            ("user.email", "ana@example.com"),
            ("cairn.quietSeconds", &quiet),
        ];
        for (key, value) in settings {
            git(&folder, &["config", key, value]);
        }
        folder
    }
}

/// Commits a text as a person would.
pub(crate) fn commit(folder: &Path, path: &str, text: &str) {
    std::fs::write(folder.join(path), text).unwrap();
    git(folder, &["add", "-A"]);
    git(folder, &["commit", "-q", "-m", "By hand"]);
}

pub(crate) fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", folder.join("no such file")).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(folder).args(arguments).output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
