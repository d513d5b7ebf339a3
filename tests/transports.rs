//! Real smart HTTP and SSH, working and failing.

use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use crate::team::{HttpServer, Mode, SshServer, Team, eventually, skip};

const LOG: &str = "- one\n";

/// Starts a notebook at `url`, joins it, and passes notes, an edit and a conflict both ways.
fn work_together(team: &Team, url: &str) {
    team.a.cairn(&["init", "--remote", url]).ok();
    team.a.save("plan.md", "port: 1\n").save("log.md", LOG).sync();
    team.b.cairn(&["clone", url, &team.b.location()]).ok();

    assert!(team.b.cairn(&["append", "log.md", "- two"]).receipt().published);
    team.a.save("plan.md", "port: 2\n");
    team.b.save("plan.md", "port: 3\n");
    team.settle();

    assert_eq!(team.a.read("log.md"), "- one\n- two\n");
    assert_eq!(team.a.conflict_sides("plan.md"), ["port: 2\n", "port: 3\n"]);
}

#[test]
fn a_team_works_over_http_with_their_own_credential_helper() {
    let team = Team::before_init();
    let server = HttpServer::start(&team.remote);
    server.set(Mode::Private);
    for person in [&team.a, &team.b] {
        let helper = person.script("helper", "echo username=ana; echo password=secret");
        person.configure("credential.helper", &helper);
    }

    work_together(&team, &server.url());
}

#[test]
fn a_team_works_over_ssh_with_their_own_ssh_command() {
    let team = Team::before_init();
    let Some(server) = SshServer::start(&team.remote) else { return };
    server.admit(&team.a);
    server.admit(&team.b);

    work_together(&team, &server.url());
}

#[test]
fn an_ssh_server_that_went_away_is_offline() {
    let team = Team::new();
    let Some(server) = SshServer::start(&team.remote) else { return };
    server.admit(&team.a);
    team.a.git(&["remote", "set-url", "origin", &server.url()]);
    team.a.sync();
    let added = team.a.add("Stranded");

    drop(server);

    team.a.cairn(&["sync"]).error(75, "offline");
    team.a.git(&["remote", "set-url", "origin", &team.remote.url()]);
    team.a.sync();
    assert!(team.remote.has(&added.path));
}

#[test]
fn a_wrong_password_fails_the_sync_and_is_never_shown() {
    let team = Team::new();
    let server = HttpServer::start(&team.remote);
    server.set(Mode::Private);
    let url = server.url().replace("://", "://ana:hunter2@");
    team.a.git(&["remote", "set-url", "origin", &url]);
    let added = team.a.add("Stranded");

    let (sync, status) = (team.a.cairn(&["sync"]), team.a.cairn(&["status"]));

    assert!(!sync.succeeded() && sync.says("uthentication") && status.says("uthentication"));
    assert!(!sync.says("hunter2") && !status.says("hunter2"));
    server.set(Mode::Working);
    team.a.sync();
    assert!(team.remote.has(&added.path));
}

#[test]
fn an_ssh_prompt_that_nobody_answers_is_ended_while_work_goes_on() {
    let team = Team::new();
    if !team.a.has_program("ps") {
        return skip("ps is not installed");
    }
    let ssh = team.a.script("ssh", "echo $$ >~/pid.new; mv ~/pid.new ~/pid; exec sleep 120");
    team.a.configure("core.sshCommand", &ssh).configure("cairn.remoteSeconds", "2");
    team.a.git(&["remote", "set-url", "origin", "ssh://127.0.0.1/never-contacted.git"]);
    let (daemon, pid_file) = (team.a.serve(), team.a.home.join("pid"));

    let added = thread::scope(|scope| {
        let sync = scope.spawn(|| daemon.post("/v1/sync", json!({})));
        eventually("ssh waits for its passphrase", || pid_file.exists());
        let added = daemon.add("Written meanwhile");
        daemon.note(&added.id).ok();
        sync.join().unwrap().error(503, "offline");
        added
    });

    let pid = fs::read_to_string(pid_file).unwrap();
    eventually("ssh has been ended", || {
        let state = team.a.run("ps", &["-o", "stat=", "-p", pid.trim()]).output;
        // An orphan stays a zombie in a container whose first process reaps nothing.
        state.trim().is_empty() || state.contains('Z')
    });
    team.a.git(&["remote", "set-url", "origin", &team.remote.url()]);
    daemon.sync();
    assert!(team.remote.has(&added.path));
}

#[test]
fn a_silent_server_is_given_up_on() {
    let team = Team::new();
    let server = team.over_http();
    server.set(Mode::Silent);
    let added = team.a.configure("cairn.remoteSeconds", "1").add("Stranded");

    team.a.cairn(&["sync"]).error(75, "offline");

    server.set(Mode::Working);
    team.a.configure("cairn.remoteSeconds", "60").sync();
    assert!(team.remote.has(&added.path));
}

#[test]
fn a_daemon_stops_cleanly_while_the_server_is_silent() {
    let team = Team::new();
    let server = team.over_http();
    server.set(Mode::Silent);
    let daemon = team.a.serve_and_sync();
    let added = daemon.add("Stranded");
    server.wait_until_holding();

    daemon.stop();

    assert!(team.a.has_committed(&added.path));
}

#[test]
fn an_edit_whose_push_outlasts_its_deadline_is_accepted_and_lands_once() {
    let team = Team::with_note("log.md", LOG);
    let server = team.over_http();
    let daemon = team.a.configure("cairn.publishSeconds", "1").serve();
    server.set(Mode::HoldingPushes);

    assert!(!daemon.append("log.md", "- two").receipt().published);
    assert_eq!(daemon.note("log.md").ok()["body"], "- one\n- two\n");

    server.set(Mode::Slow(Duration::from_millis(50)));
    team.settle();
    assert_eq!(team.remote.read("log.md"), "- one\n- two\n");
}

#[test]
fn an_edit_whose_push_was_taken_but_never_answered_is_not_repeated() {
    let team = Team::with_note("log.md", LOG);
    let server = team.over_http();
    server.set(Mode::CuttingNextPush);

    assert!(team.a.cairn(&["append", "log.md", "- two"]).receipt().published);

    team.settle();
    assert_eq!(team.remote.read("log.md"), "- one\n- two\n");
    assert_eq!(team.remote.authors("log.md").len(), 2);
}

#[test]
fn an_edit_taken_by_a_dying_server_is_not_repeated_after_others_build_on_it() {
    let team = Team::with_note("log.md", LOG);
    let server = team.over_http();
    server.set(Mode::DyingAfterNextPush);
    team.a.configure("cairn.publishSeconds", "3");

    assert!(!team.a.cairn(&["append", "log.md", "- two"]).receipt().published);
    team.b.cairn(&["append", "log.md", "- three"]).ok();

    server.set(Mode::Working);
    team.settle();
    assert_eq!(team.remote.read("log.md"), "- one\n- two\n- three\n");
    assert!(team.a.conflicts().is_empty());
}
