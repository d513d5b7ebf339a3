//! Agents share one writer, and their notes are published with no daemon.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use crate::team::{Machine, Mode, Team, at_once, eventually};

#[test]
fn two_agents_appending_at_once_lose_no_line() {
    let ana = Machine::with_note("log.md", "# Log\n");

    at_once(2, |who| {
        let mut agent = ana.agent(&[]);
        for n in 0..20 {
            let line = format!("- line {n} of agent {who}.");
            agent.call("edit_note", json!({"ref": "log.md", "op": "append", "text": line}));
        }
        assert!(agent.leave().success());
    });

    let log = ana.read("log.md");
    for (who, n) in (0..2).flat_map(|who| (0..20).map(move |n| (who, n))) {
        assert_eq!(log.matches(&format!("- line {n} of agent {who}.")).count(), 1, "{log}");
    }
    assert!(ana.is_clean());
}

#[test]
fn a_running_agent_publishes_by_itself() {
    let team = Team::new();
    let mut agent = team.a.agent(&[]);
    let path = agent.remember("Published in the background");
    eventually("the remote has it", || team.remote.has(&path));
}

#[test]
fn an_agent_publishes_as_it_leaves() {
    let team = Team::new();
    for signal in [None, Some(Signal::TERM)] {
        let mut agent = team.a.agent(&[]);
        let path = agent.remember(&format!("Last words before {}", signal.is_some()));
        team.a.save("draft.md", "Still being typed\n");

        let status = if let Some(it) = signal { agent.stop_with(it) } else { agent.leave() };

        assert!(status.success() && team.remote.has(&path));
        assert!(!team.remote.has("draft.md"), "the quiet period was cut short");
    }
}

#[test]
fn a_silent_remote_does_not_keep_an_agent_from_leaving() {
    let team = Team::new();
    let server = team.over_http();
    server.set(Mode::Silent);
    let mut agent = team.a.agent(&[]);
    let path = agent.remember("Kept for later");

    assert!(agent.leave().success());

    server.set(Mode::Working);
    team.a.sync();
    assert!(team.remote.has(&path));
}

#[test]
fn a_survivor_publishes_what_the_writer_left_without_being_called() {
    for signal in [Signal::KILL, Signal::TERM] {
        let team = Team::new();
        let server = team.over_http();
        server.set(Mode::Down);
        let mut writer = team.a.agent(&[]);
        let path = writer.remember("Stranded");
        let _survivor = team.a.agent(&[]);

        writer.stop_with(signal);
        server.set(Mode::Working);

        eventually("the remote has it", || team.remote.has(&path));
    }
}

#[test]
fn an_agent_gives_way_to_a_daemon_and_takes_over_again() {
    let team = Team::new();
    let mut agent = team.a.agent(&[]);
    agent.remember("Before the daemon");

    let daemon = team.a.serve();
    let path = agent.remember("Through the daemon");
    daemon.note(&path).ok();
    daemon.kill();

    eventually("the remote has it", || team.remote.has(&path));
}

#[test]
fn the_handshake_does_not_wait_for_the_notebook() {
    let ana = Machine::alone();
    // Whoever holds the lock without answering looks like a writer that is still loading.
    let lock = File::open(ana.dir.join(".git/cairn/lock")).unwrap();
    lock.lock().unwrap();

    let mut agent = ana.agent(&[]);

    assert_eq!(agent.greeting["serverInfo"]["name"], "cairn");
    assert!(agent.tools().contains(&"remember".into()));
    lock.unlock().unwrap();
    assert!(ana.has(&agent.remember("Once it has loaded")));
}
