//! Replacing files beside the programs that write to them.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use cairn_git::{File, Files, OnDisk, Replacement, Repository, Staged};
use parking_lot::{Mutex, MutexGuard};

/// A child that one test is starting holds a copy of every descriptor for a moment, so a file that
/// another test has just written would count as open. They take turns.
static TURN: Mutex<()> = Mutex::new(());

struct Scratch {
    folder: tempfile::TempDir,
    repo: Arc<Repository>,
    _turn: MutexGuard<'static, ()>,
}

impl Scratch {
    fn new() -> Self {
        let (_turn, folder) = (TURN.lock(), tempfile::tempdir().unwrap());
        Repository::create(folder.path(), "main").unwrap();
        Self { repo: Repository::discover(folder.path()).unwrap().into(), folder, _turn }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn worktree(&self) -> Files {
        Files::open(&self.repo).unwrap().unwrap()
    }

    /// Writes `a.md`, and stages its change to "new", or its removal.
    fn staged(&self, worktree: &mut Files, removes: bool) -> Staged {
        fs::write(self.path("a.md"), "old\n").unwrap();
        let [old, new] =
            ["old\n", "new\n"].map(|text| self.repo.objects.put_file(text.as_bytes()).ok());
        let (seen, new) = (worktree.look("a.md".into()).unwrap(), new.filter(|_| !removes));
        let replacement = Replacement {
            path: "a.md".into(),
            seen,
            old,
            new,
            leftover: None,
            is_disposable: false,
        };
        worktree.stage(replacement, None).unwrap()
    }

    fn text(&self) -> String {
        fs::read_to_string(self.path("a.md")).unwrap()
    }
}

#[test]
fn a_file_that_changed_since_it_was_seen_is_not_replaced() {
    let scratch = Scratch::new();
    let mut worktree = scratch.worktree();
    let staged = scratch.staged(&mut worktree, false);
    fs::write(scratch.path("a.md"), "a person's").unwrap();

    assert!(!worktree.put(staged).unwrap());
    assert_eq!(scratch.text(), "a person's");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_open_for_writing_is_neither_replaced_nor_removed() {
    for removes in [false, true] {
        let scratch = Scratch::new();
        let mut worktree = scratch.worktree();
        let staged = scratch.staged(&mut worktree, removes);
        let _writer = fs::File::options().append(true).open(scratch.path("a.md")).unwrap();

        assert!(!worktree.put(staged).unwrap());
        assert_eq!(scratch.text(), "old\n");
    }
}

#[test]
fn a_write_that_reaches_a_replaced_file_is_brought_back_even_by_the_next_run() {
    for removes in [false, true] {
        let scratch = Scratch::new();
        let mut worktree = scratch.worktree();
        let staged = scratch.staged(&mut worktree, removes);
        let Replacement { old, new, .. } = staged.replacement;
        // Stands for an `open` that had found the file just before the swap.
        fs::hard_link(scratch.path("a.md"), scratch.path("other name")).unwrap();
        let seen = worktree.look("a.md".into()).unwrap();
        let staged = worktree.stage(Replacement { seen, ..staged.replacement }, None).unwrap();
        assert!(worktree.put(staged).unwrap() && worktree.late_saves().is_empty());
        let mut writer = fs::File::options().append(true).open(scratch.path("other name")).unwrap();
        writer.write_all(b"late\n").unwrap();

        let mut worktree = scratch.worktree();
        let late = worktree.late_saves().pop().unwrap();
        let seen = worktree.look("a.md".into()).unwrap();
        assert!(worktree.bring_back(&late, seen, new).unwrap());
        writer.write_all(b"later\n").unwrap();

        assert_eq!((late.base, scratch.text()), (old, "old\nlate\nlater\n".into()));
        assert!(worktree.late_saves().is_empty());
    }
}

#[cfg(unix)]
#[test]
fn no_path_from_a_remote_is_written_outside_the_worktree() {
    let (scratch, outside) = (Scratch::new(), tempfile::tempdir().unwrap());
    let mut worktree = scratch.worktree();
    let file = scratch.repo.objects.put_file(b"x").unwrap();
    let submodule = File { mode: cairn_git::Mode::Submodule, ..file };
    std::os::unix::fs::symlink(outside.path(), scratch.path("link")).unwrap();

    for path in ["link/x", "../x", ".git/x", ".GIT/x", "a/.git/x", "GIT~1/x", ".g\u{200c}it/x"] {
        for new in [file, submodule].map(Some) {
            let (seen, old) = (OnDisk::Absent, None);
            let creation = Replacement {
                path: path.into(),
                seen,
                old,
                new,
                leftover: None,
                is_disposable: false,
            };
            let staged = worktree.stage(creation, None).unwrap();
            assert!(!worktree.put(staged).unwrap(), "{path}");
        }
    }
    assert!(!outside.path().join("x").exists() && !scratch.path(".git/x").exists());
}

#[test]
fn what_a_crash_left_is_no_late_save_even_when_its_time_proves_nothing() {
    for is_known in [true, false] {
        let scratch = Scratch::new();
        let mut worktree = scratch.worktree();
        let mut staged = scratch.staged(&mut worktree, true);
        staged.replacement.leftover =
            staged.replacement.old.take().map(|old| old.id).filter(|_| is_known);
        fs::hard_link(scratch.path("a.md"), scratch.path("other name")).unwrap();
        staged.replacement.seen = worktree.look("a.md".into()).unwrap();
        assert!(worktree.put(staged).unwrap());

        let aside = fs::File::open(scratch.path("other name")).unwrap();
        aside.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();

        assert_eq!(worktree.late_saves().is_empty(), is_known);
    }
}
