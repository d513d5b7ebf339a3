//! An acknowledged write survives `kill -9`, and appears exactly once.

use std::sync::Mutex;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::json;

use crate::team::{Daemon, Machine, Mode, Receipt, Team, at_once, eventually, skip};

/// Writes from three threads, and kills the daemon once `count` writes are acknowledged.
fn write_until_killed(daemon: Daemon, count: usize) -> Vec<Receipt> {
    let acknowledged = Mutex::new(Vec::new());
    at_once(3, |writer| {
        for n in 0.. {
            let note = json!({"title": format!("Fact {count} {writer} {n}"), "body": "x"});
            let Ok(answer) = daemon.try_request("POST", "/v1/notes", &[], &note.to_string()) else {
                return;
            };
            let mut acknowledged = acknowledged.lock().unwrap();
            acknowledged.push(answer.receipt());
            if acknowledged.len() == count {
                daemon.signal(Signal::KILL);
            }
        }
    });
    acknowledged.into_inner().unwrap()
}

#[test]
fn kills_under_load_lose_and_repeat_nothing() {
    let team = Team::new();

    let acknowledged: Vec<_> = [1, 7, 30, 90]
        .into_iter()
        .flat_map(|count| write_until_killed(team.a.serve_and_sync(), count))
        .collect();

    team.settle();
    let log = team.remote.git(&["log", "--name-only", "--format=%an"]);
    assert!(acknowledged.len() >= 128 && !log.contains("External"), "{log}");
    for note in acknowledged {
        assert_eq!(log.matches(&note.path).count(), 1, "{}", note.path);
        assert_eq!(team.a.read(&note.path), team.b.read(&note.path));
    }
    assert!(team.a.is_clean());
    team.a.git(&["fsck", "--strict"]);
}

#[test]
fn a_command_recovers_what_a_killed_daemon_acknowledged() {
    let ana = Machine::with_note("log.md", "One\n");
    let daemon = ana.serve();
    let added = daemon.add("Last words");
    daemon.append("log.md", "Two").ok();

    daemon.kill();

    assert_eq!(ana.show(&added.id)["title"], "Last words");
    ana.sync();
    assert_eq!(ana.read("log.md").matches("Two").count(), 1);
    assert!(ana.has_committed(&added.path) && ana.is_clean());
}

#[test]
fn what_a_person_saves_after_a_crash_survives_the_recovery() {
    let ana = Machine::with_note("log.md", "One\n");
    let daemon = ana.serve();
    daemon.append("log.md", "Two").ok();
    daemon.kill();
    let edited = format!("Zero\n{}", ana.read("log.md"));

    ana.save("log.md", &edited).sync();

    assert_eq!(ana.read("log.md"), edited);
    assert!(ana.is_clean() && ana.conflicts().is_empty());
}

#[test]
fn a_kill_in_the_middle_of_a_sync_is_finished_after_a_restart() {
    let team = Team::with_note("plan.md", "port: 1\n");
    let server = team.over_http();
    team.b.save("plan.md", "port: 2\n").sync();
    let daemon = team.a.save("plan.md", "port: 3\n").serve();
    let added = daemon.add("In flight");
    server.set(Mode::HoldingPushes);

    thread::scope(|scope| {
        let sync = scope.spawn(|| daemon.try_request("POST", "/v1/sync", &[], ""));
        server.wait_until_holding();
        daemon.signal(Signal::KILL);
        assert!(sync.join().unwrap().is_err());
    });
    drop(daemon);
    server.set(Mode::Working);

    let restarted = team.a.serve_and_sync();
    eventually("all is published", || {
        team.remote.has(&added.path) && restarted.status()["unpublished"] == 0
    });
    team.settle();
    assert_eq!(team.b.conflict_sides("plan.md"), ["port: 2\n", "port: 3\n"]);
    assert_eq!(team.a.git(&["branch", "--show-current"]), "main");
}

#[test]
fn an_idempotency_key_outlives_a_kill() {
    let ana = Machine::with_note("log.md", "One\n");
    let append = json!({"op": "append", "text": "Two", "idempotency_key": "k1"});
    let daemon = ana.serve();
    daemon.edit("log.md", append.clone()).ok();
    daemon.kill();

    ana.serve().edit("log.md", append).ok();

    assert_eq!(ana.read("log.md").matches("Two").count(), 1);
}

#[test]
fn an_edit_that_landed_just_before_a_kill_is_not_doubled_by_a_retry_made_offline() {
    let team = Team::with_note("log.md", "One\n");
    let append = json!({"op": "append", "text": "Two", "idempotency_key": "k1"});
    let (daemon, server) = (team.a.serve(), team.over_http());
    server.set(Mode::HoldingPushes);
    thread::scope(|scope| {
        scope.spawn(|| {
            daemon.try_request("POST", "/v1/notes/log.md/edits", &[], &append.to_string())
        });
        server.wait_until_holding();
        daemon.signal(Signal::KILL);
    });
    drop(daemon);
    team.a.git(&["remote", "set-url", "origin", &team.remote.url()]);
    team.a.git(&["push", "origin", "refs/cairn/outgoing:main"]);
    team.b.sync();
    team.b.save("log.md", team.b.read("log.md").replace("Two", "Before\n\nTwo\n\nAfter")).sync();

    team.remote.offline(|| team.a.serve().edit("log.md", append).ok());

    team.settle();
    assert_eq!(team.b.read("log.md").matches("Two").count(), 1);
}

#[test]
fn a_save_that_was_merged_just_before_a_power_cut_is_not_merged_again() {
    let team = Team::with_note("log.md", "- One\n");
    team.b.save("log.md", "- One\n- Ben's\n").sync();
    let (ana, recorded) = (&team.a, team.a.git(&["rev-parse", "refs/cairn/disk"]));
    ana.save("log.md", "- One\n- Ana's\n").cairn(&["add", "Other", "--publish"]).ok();
    let branch = ana.tip();
    ana.sync();
    ana.cairn(&["append", "log.md", "- Later"]).ok();

    // None of what followed the journal had been synced.
    ana.git(&["reset", "--quiet", "--hard", &branch]);
    ana.git(&["update-ref", "refs/cairn/disk", &recorded]);
    ana.save("log.md", "- One\n- Ana's\n").sync();

    assert_eq!(ana.read("log.md"), "- One\n- Ben's\n- Ana's\n- Later\n");
}

#[test]
fn the_cache_can_be_deleted_even_after_a_kill() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    let daemon = ana.serve();
    daemon.post("/v1/notes", json!({"title": "Fact", "body": "[[plan]]"})).ok();
    let before = daemon.note("plan.md").ok();
    daemon.kill();

    fs::remove_dir_all(ana.cd(".git/cairn/cache").dir).unwrap();

    assert_eq!(ana.show("plan.md"), before);
    ana.cairn(&["index", "--check"]).ok();
}

#[test]
fn a_change_that_was_undone_before_a_crash_does_not_come_back_as_a_save() {
    let team = Team::with_note("plan.md", "One\n");
    let (ana, recorded) = (&team.a, team.a.git(&["rev-parse", "refs/cairn/disk"]));
    team.b.save("gone.md", "Brief\n").save("mine.md", "Brief\n").save("plan.md", "Two\n").sync();
    ana.sync();
    team.b.remove("gone.md").remove("mine.md").save("plan.md", "One\n").sync();
    ana.sync();

    // The crash came after the files were written, and before they were put back.
    ana.git(&["update-ref", "refs/cairn/disk", &recorded]);
    ana.save("gone.md", "Brief\n").save("plan.md", "Two\n").save("mine.md", "Ana's own\n");
    team.settle();

    assert!(!ana.has("gone.md"));
    assert_eq!(team.remote.read("plan.md"), "One\n");
    assert_eq!(team.remote.read("mine.md"), "Ana's own\n");
    assert_eq!(ana.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_edit_whose_push_lands_late_is_not_doubled_by_a_retry_offline() {
    let team = Team::with_note("log.md", "# Log\n");
    let ana = &team.a;
    let daemon = ana.serve();
    team.remote.guard(&format!("kill -KILL {}; exit 1", daemon.id()));
    let edit = json!({"op": "append", "text": "- once", "idempotency_key": "k"});
    assert!(daemon.try_request("POST", "/v1/notes/log.md/edits", &[], &edit.to_string()).is_err());
    drop(daemon);
    let offer = ana.git(&["rev-parse", "refs/cairn/outgoing"]);

    // Another push is tried and fails, and only then does the first one arrive.
    team.remote.guard("exit 1");
    ana.add("Meanwhile");
    assert!(!ana.cairn(&["sync"]).succeeded());
    team.remote.drop_guard();
    ana.git(&["push", &team.remote.url(), &format!("{}:refs/heads/main", offer.trim())]);
    team.b.cairn(&["append", "log.md", "- later"]).ok();
    team.remote.offline(|| ana.serve().edit("log.md", edit).ok());

    ana.sync();
    assert_eq!(team.remote.read("log.md").matches("- once").count(), 1);
    assert_eq!(team.remote.git(&["log", "--format=%B"]).matches("Idempotency-Key: k\n").count(), 1);
    ana.cairn(&["append", "log.md", "- last"]).ok();
    assert_eq!(ana.git(&["for-each-ref", "refs/cairn/unanswered"]), "");
}

#[test]
fn a_new_note_that_a_power_cut_emptied_comes_back() {
    let ana = Machine::alone();
    // With the index locked, git cannot learn of the note.
    let daemon = ana.save(".git/index.lock", "").serve();
    let note = daemon.add("Kept");
    let text = ana.read(&note.path);
    daemon.kill();
    fs::remove_file(ana.dir.join(".git/index.lock")).unwrap();
    fs::write(ana.dir.join(&note.path), "").unwrap();

    ana.sync();

    assert_eq!(ana.read(&note.path), text);
    assert_eq!(ana.git(&["log", "--author=External", "--format=%s"]), "");
}

#[test]
fn an_open_file_does_not_undo_what_it_missed_though_a_crash_forgot_its_last_save() {
    use std::io::Write;
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which files are open");
    }
    for is_committed in [false, true] {
        let ana = Machine::with_note("log.md", "Title\n\nLog\n");
        let recorded = ana.git(&["rev-parse", "refs/cairn/disk"]);
        let mut file = fs::File::options().append(true).open(ana.dir.join("log.md")).unwrap();
        file.write_all(b"- one\n- two\n- three\n").unwrap();
        ana.sync();
        ana.cairn(&["append", "log.md", "- between"]).ok();
        file.write_all(b"- again\n").unwrap();
        ana.sync();
        // The crash came before Cairn had recorded which version the file holds now.
        ana.git(&["update-ref", "refs/cairn/disk", &recorded]);
        file.write_all(b"- four\n").unwrap();
        ana.cairn(&["append", "log.md", "- agent"]).ok();

        drop(file);
        if is_committed {
            ana.git(&["commit", "--all", "--message", "Mine"]);
        }
        ana.sync();

        let log = ana.read("log.md");
        assert_eq!(
            ["one", "three", "between", "again", "four", "agent"]
                .map(|line| log.matches(line).count()),
            [1; 6],
            "{log}"
        );
    }
}
