//! People's saves and commits, with a clock that the tests put forward.

#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

#[path = "../../../../tests/crates/head.rs"]
mod head;
#[path = "../../../../tests/crates/scratch.rs"]
mod scratch;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cairn_store::{Clock, Next, Place};
use cairn_worktree::{Commits, Monitor, Taking, Worktree, wait_for_git};

use crate::head::{no_progress, put, text};
use crate::scratch::{QUIET, Scratch, commit, git};

struct Machine {
    folder: PathBuf,
    clock: Clock,
    worktree: Arc<Worktree>,
    monitor: Monitor,
    _scratch: Scratch,
}

impl Machine {
    fn new() -> Self {
        let (scratch, clock) = (Scratch::new(), Clock::default());
        let folder = scratch.notebook("a");
        let worktree = Arc::new(
            Worktree::open(Place::find(&folder).unwrap(), &clock, &no_progress()).unwrap(),
        );
        let monitor = Monitor::start(worktree.clone()).unwrap();
        Self { folder, clock, worktree, monitor, _scratch: scratch }
    }

    /// Lets time pass, and then the monitor take a step.
    fn after(&mut self, time: Duration) -> Next {
        self.clock.advance(time);
        wait_for_git(&self.worktree.store);
        self.worktree.scanner.find_saves().unwrap();
        self.monitor.step()
    }

    fn save(&mut self, path: &str, text: &str) {
        fs::write(self.folder.join(path), text).unwrap();
        self.after(Duration::ZERO);
    }

    fn write(&self, path: &str, text: &str) {
        self.worktree.store.write(|head| put(head, path, text)).unwrap();
        self.worktree.checkpoints.make().unwrap();
    }

    fn shown(&self, path: &str) -> Option<String> {
        text(&self.worktree.store.snapshot(), path)
    }

    fn committed(&self, path: &str) -> Option<String> {
        text(&self.worktree.store.trial().unwrap().now, path)
    }

    fn on_disk(&self, path: &str) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }
}

#[test]
fn a_save_shows_at_once_and_is_committed_after_the_quiet_period() {
    let mut machine = Machine::new();

    machine.save("idea.md", "Idea\n");
    assert_eq!(machine.shown("idea.md").unwrap(), "Idea\n");

    machine.after(QUIET / 2);
    assert_eq!(machine.committed("idea.md"), None);

    machine.after(QUIET / 2);
    assert_eq!(machine.committed("idea.md").unwrap(), "Idea\n");
}

#[test]
fn a_save_that_is_taken_back_in_time_makes_no_commit() {
    let mut machine = Machine::new();
    let head = machine.worktree.store.snapshot().commit;

    machine.save("plan.md", "Second thoughts\n");
    machine.save("plan.md", "Plan\n");
    machine.after(QUIET);

    assert_eq!(machine.worktree.store.snapshot().commit, head);
}

#[test]
fn someone_who_never_pauses_is_committed_after_ten_quiet_periods() {
    let mut machine = Machine::new();

    let saves_until_committed = (1..=30).find(|count| {
        machine.save("diary.md", &"Line\n".repeat(*count));
        machine.after(QUIET / 2);
        machine.committed("diary.md").is_some()
    });

    assert_eq!(saves_until_committed, Some(20));
}

#[test]
fn a_private_file_is_neither_shown_nor_committed() {
    let mut machine = Machine::new();

    machine.save("diary.md", "---\nprivate: true\n---\nMine\n");
    machine.save("idea.md", "Idea\n");
    machine.after(QUIET);

    assert!(machine.committed("idea.md").is_some());
    assert_eq!(machine.shown("diary.md"), None);
}

#[test]
fn a_commit_can_be_amended_until_the_quiet_period_is_over() {
    let mut machine = Machine::new();

    commit(&machine.folder, "idea.md", "Idea\n");
    machine.after(Duration::ZERO);
    machine.after(QUIET / 2);
    assert_eq!(machine.committed("idea.md"), None);

    machine.after(QUIET / 2);
    assert_eq!(machine.committed("idea.md").unwrap(), "Idea\n");
}

#[test]
fn a_write_leaves_an_unfinished_save_alone_and_is_merged_with_it_later() {
    let mut machine = Machine::new();
    machine.save("plan.md", "Mine\nPlan\n");

    machine.write("plan.md", "Plan\nTheirs\n");
    assert_eq!(machine.on_disk("plan.md"), "Mine\nPlan\n");

    machine.after(QUIET);
    machine.worktree.checkpoints.make().unwrap();
    assert_eq!(machine.on_disk("plan.md"), "Mine\nPlan\nTheirs\n");
    assert_eq!(git(&machine.folder, &["status", "--porcelain"]), "");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells whether a file is open")]
fn a_sync_takes_a_file_that_is_being_rewritten_only_once_it_lies_still() {
    use std::io::Write;
    let machine = Machine::new();
    machine.write("plan.md", "One\nTwo\n");
    let sync = || machine.worktree.take_everything(Commits::Synced, Taking::Asked).unwrap();

    let mut file = fs::File::create(machine.folder.join("plan.md")).unwrap();
    file.write_all(b"One\n").unwrap();
    // The file counts as just touched for as long as the test may take.
    file.set_modified(std::time::SystemTime::now() + QUIET).unwrap();
    assert_eq!(sync(), 0);

    machine.clock.advance(QUIET);
    assert_eq!(sync(), 1);
}

#[test]
fn a_monitor_with_nothing_to_do_sleeps_for_a_second() {
    let mut machine = Machine::new();
    machine.write("idea.md", "Idea\n");

    assert_eq!(machine.after(QUIET), Next::WhenWoken(Duration::from_secs(1)));
}

#[test]
fn a_write_behind_a_backlog_clears_it_first() {
    let machine = Machine::new();
    let objects = &machine.worktree.store.repo.objects;
    objects.put_file(&vec![0; 65 << 20]).unwrap();
    machine.worktree.store.write(|head| put(head, "idea.md", "Idea\n")).unwrap();

    machine.worktree.checkpoints.make_room();

    assert_eq!(objects.unflushed_bytes(), 0);
}
