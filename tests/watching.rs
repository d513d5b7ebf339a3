//! A daemon notices what people save, and nothing else.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::process::Signal;
use walkdir::WalkDir;

use crate::team::{Machine, Team, eventually, eventually_within};

#[test]
fn a_save_is_readable_long_before_it_is_committed() {
    let team = Team::with_note("plan.md", "One\n");
    let daemon = team.a.serve_and_sync();

    team.a.save("plan.md", "Two\n").save("new/folder/page.md", "Fresh\n");

    daemon.comes_to_read("plan.md", "Two\n");
    daemon.comes_to_read("new/folder/page.md", "Fresh\n");
    let added = daemon.add("Published meanwhile");
    eventually("a background pass has run", || team.remote.has(&added.path));
    assert_eq!(team.remote.read("plan.md"), "One\n");
    assert_eq!(daemon.status()["uncommitted"], 2);
}

#[test]
fn saves_are_committed_together_once_the_person_pauses() {
    let team = Team::with_note("plan.md", "Draft 0\n");
    let _daemon = team.a.configure("cairn.quietSeconds", "1").serve_and_sync();

    for n in 1..=5 {
        team.a.save("plan.md", format!("Draft {n}\n"));
    }

    eventually("the last save is published", || team.remote.read("plan.md") == "Draft 5\n");
    assert_eq!(team.remote.authors("plan.md"), ["External (Ana)"; 2]);
}

#[test]
fn a_sync_takes_the_save_of_an_instant_ago_wherever_it_is() {
    let team = Team::with_notes(&[("plan.md", "0"), ("drafts/old.md", "0")]);
    let daemon = team.a.save(".gitignore", "drafts/\n").serve();

    for n in 1..=3 {
        let paths = ["plan.md".into(), "drafts/old.md".into(), format!("new/{n}/page.md")];
        for path in paths {
            team.a.save(&path, n.to_string());
            daemon.sync();
            assert_eq!(team.remote.read(&path), n.to_string(), "{path}");
        }
    }
}

#[test]
fn a_save_that_is_taken_back_in_time_leaves_no_trace() {
    let ana = Machine::with_note("plan.md", "One\n");
    let (tip, daemon) = (ana.tip(), ana.serve());
    ana.save("plan.md", "Oops\n");
    daemon.comes_to_read("plan.md", "Oops\n");

    ana.save("plan.md", "One\n");

    daemon.comes_to_read("plan.md", "One\n");
    daemon.sync();
    assert_eq!(ana.tip(), tip);
}

#[test]
fn an_atomic_save_is_one_edit_and_no_deletion() {
    let ana = Machine::with_note("a.md", "One\n");
    let _daemon = ana.configure("cairn.quietSeconds", "0.5").serve();
    let committed = |text| eventually(text, || ana.git(&["show", "HEAD:a.md"]) == text);

    ana.rename("a.md", "a.md~").save("a.md", "Two\n").remove("a.md~");
    committed("Two");
    ana.save("a.md.tmp", "Three\n").rename("a.md.tmp", "a.md");
    committed("Three");

    let changes = ana.git(&["log", "--format=", "--name-status", "--", "a.md*"]);
    assert_eq!(changes, "M\ta.md\nM\ta.md\nA\ta.md");
}

#[test]
fn a_renamed_folder_is_followed_and_still_watched() {
    let ana = Machine::with_note("old/deep/plan.md", "One\n");
    let daemon = ana.serve();

    ana.rename("old", "new");
    daemon.comes_to_read("new/deep/plan.md", "One\n");
    eventually("the old path is gone", || daemon.note("old/deep/plan.md").status == 404);

    ana.save("new/deep/plan.md", "Two\n");
    daemon.comes_to_read("new/deep/plan.md", "Two\n");
}

#[test]
fn a_flood_of_files_that_overflows_the_watcher_is_all_indexed_and_committed() {
    const FILES: usize = 1_500;
    /// How many events Linux queues by default.
    const QUEUED_EVENTS: usize = 16_384;
    let ana = Machine::alone();
    let path = |n: usize| format!("flood/{}/page {n}.md", n % 100);
    for n in 0..100 {
        ana.save(&path(n), "Here first, so that the folder is watched.\n");
    }
    ana.sync();
    let daemon = ana.configure("cairn.quietSeconds", "1").serve();

    // A stopped daemon reads no events, so the kernel's queue is sure to overflow.
    daemon.signal(Signal::STOP);
    // Writing a byte over itself is a cheap event. Two files take turns, as equal events are merged.
    let pages = [0, 1].map(|n| File::options().write(true).open(ana.dir.join(path(n))).unwrap());
    for event in 0..QUEUED_EVENTS {
        pages[event % 2].write_all_at(b"H", 0).unwrap();
    }
    drop(pages);
    for n in 100..FILES {
        ana.save(&path(n), format!("Page {n}\n"));
    }
    daemon.signal(Signal::CONT);

    // Asking for the status would keep the writer from the files, since it goes through them all.
    // The limit is below a minute, after which the daemon would scan the folder anyway.
    eventually_within(Duration::from_secs(50), "the branch has every file", || {
        ana.git(&["ls-tree", "-r", "--name-only", "HEAD"]).matches("/page ").count() == FILES
    });
    eventually("every file is committed", || {
        let status = daemon.status();
        status["notes"] == FILES && status["uncommitted"] == 0
    });
}

#[test]
fn an_idle_daemon_writes_nothing_even_while_it_is_read() {
    let team = Team::with_note("docs/plan.md", "Plan\n");
    let daemon = team.a.configure("cairn.quietSeconds", "0.1").count_fetches().serve_and_sync();
    daemon.add("Its own write");
    daemon.sync();
    let state = || {
        let files = WalkDir::new(&team.a.dir).sort_by_file_name().into_iter();
        let times: Vec<_> = files
            .filter_entry(|entry| entry.file_name() != ".git")
            .map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap())
            .collect();
        let index = team.a.dir.join(".git/index").metadata().unwrap().modified().unwrap();
        (times, index, team.a.accepted(), team.remote.tip())
    };
    let before = state();

    for pass in 0..10 {
        team.a.files();
        daemon.note("docs/plan.md").ok();
        team.a.wait_for_a_pass();
        assert_eq!(state(), before, "something was written by pass {pass}");
    }
    assert_eq!(daemon.status()["uncommitted"], 0);

    // The watcher reports in order, so whatever the reads set off is published by the time this is.
    let tip = team.remote.tip();
    team.a.save("sentinel.md", "Saved last\n");
    eventually("the sentinel is published", || team.remote.has("sentinel.md"));
    assert_eq!(team.remote.writers_since(&tip), ["External (Ana)"]);
    assert_eq!(team.remote.authors("docs/plan.md").len(), 1);
}

#[test]
fn an_uncommitted_save_is_merged_with_what_arrives() {
    let team = Team::with_note("plan.md", "a\n\nb\n\nc\n");
    let daemon = team.a.serve_and_sync();
    team.a.save("plan.md", "A\n\nb\n\nc\n");

    team.b.save("plan.md", "a\n\nb\n\nC\n").sync();

    eventually("Ben's commit is fetched", || {
        team.a.git(&["rev-parse", "refs/cairn/published"]) == team.remote.tip()
    });
    assert!(team.a.read("plan.md").starts_with("A\n"));
    assert_eq!(daemon.sync()["conflicts"], 0);
    assert_eq!(team.remote.read("plan.md"), "A\n\nb\n\nC\n");
}
