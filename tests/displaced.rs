//! A notebook that is deleted, moved, replaced or copied under a process that stays.

use std::fs::{self, File};

use serde_json::json;

use crate::team::{Machine, Team, eventually};

#[test]
fn a_daemon_whose_folder_is_deleted_says_so_and_fails() {
    let ana = Machine::alone();
    let daemon = ana.serve();

    fs::remove_dir_all(&ana.dir).unwrap();

    let answer = daemon.try_request("POST", "/v1/notes", &[], r#"{"title": "Gone"}"#);
    assert!(answer.ok().is_none_or(|answer| answer.says("deleted, moved or replaced")));
    assert_eq!(daemon.exit().code(), Some(1));
    assert!(!ana.dir.exists());
}

#[test]
fn a_moved_notebook_publishes_what_its_daemon_acknowledged() {
    let team = Team::new();
    let daemon = team.a.serve();
    let (before, moved) = (daemon.add("Before"), team.newcomer("Moved"));

    fs::rename(&team.a.dir, &moved.dir).unwrap();
    let after = moved.add("After");
    moved.sync();

    assert!(team.remote.has(&before.path) && team.remote.has(&after.path));
    assert_eq!(daemon.exit().code(), Some(1));
    assert!(!team.a.dir.exists());
}

#[test]
fn an_idle_agent_lets_go_of_a_moved_notebook_and_leaves_its_replacement_alone() {
    let team = Team::new();
    let mut agent = team.a.agent(&[]);
    let (before, moved) = (agent.remember("Before"), team.newcomer("Moved"));
    let others = team.b.files();

    fs::rename(&team.a.dir, &moved.dir).unwrap();
    fs::rename(&team.b.dir, &team.a.dir).unwrap();

    let lock = moved.dir.join(".git/cairn/lock");
    eventually("the lock is free", || File::open(&lock).unwrap().try_lock().is_ok());
    agent.refusal("remember", json!({"title": "After"}), "internal");
    agent.leave();
    assert_eq!(team.a.files(), others);
    assert_eq!(moved.show(&before)["title"], "Before");
}

#[test]
fn a_copy_does_not_write_into_the_linked_worktree_of_the_original() {
    let top = Machine::before_init();
    let (original, linked) = (top.cd("original"), top.cd("linked"));
    original.cairn(&["init"]).ok();
    original.git(&["switch", "-c", "other"]);
    original.git(&["worktree", "add", "../linked", "main"]);
    drop(top.run("cp", &["-a", "original", "copy"]).is(0));

    let note = top.cd("copy").add("In the copy");

    assert!(!linked.has(&note.path));
    assert!(linked.has(&original.add("In the original").path));
}
