//! What is past a limit is refused at a door, and stalls nobody when it comes by git.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use crate::team::{Machine, Team, column, eventually, text};

/// Pushes a commit with a folder that names ten equal folders, so many levels deep. The innermost
/// hold one note, or nothing. It replaces any earlier such folder.
fn push_copies(machine: &Machine, branch: &str, levels: usize, has_note: bool) {
    let script = format!(
        r#"set -e
        git fetch -q
        tree=$(if {has_note}; then printf '100644 blob %s\ta.md\n' "$(echo A | git hash-object -w --stdin)"; fi | git mktree)
        for _ in $(seq {levels}); do
            tree=$(for name in $(seq 10); do printf '040000 tree %s\t%s\n' "$tree" "$name"; done | git mktree)
        done
        tree=$({{ git ls-tree origin/main | grep -v copies; printf '040000 tree %s\tcopies-{has_note}\n' "$tree"; }} | git mktree)
        git -c pack.useSparse=false push -q --no-thin origin "$(git commit-tree -p origin/main -m Copies "$tree")":refs/heads/{branch}"#
    );
    assert!(machine.run("sh", &["-c", &script]).succeeded());
}

#[test]
fn a_file_that_is_too_deep_is_named_and_kept() {
    let (team, deep) = (Team::new(), "d/".repeat(200) + "a.md");
    team.b.commit(&deep, "Deep\n").push_by_hand();
    team.a.add("Before");

    team.a.sync();

    assert!(team.a.warning("path_limit").is_some() && team.a.is_clean());
    assert_eq!(column(&team.a.cairn(&["check"]).is(1).json()["problems"], "path"), [&*deep]);
    team.a.cairn(&["add", "Deep", "--in", &"d/".repeat(70)]).error(1, "invalid_request");
    let saved = "e/".repeat(70) + "a.md";
    team.a.remove(&deep).save(&saved, "Saved\n").sync();
    assert!(team.remote.has(&deep) && !team.remote.has(&saved));
    assert!(text(&team.a.status()["left_out"][1]["reason"]).contains("64 folders deep"));

    team.a.git(&["commit", "-qam", "Remove it"]);
    team.a.sync();
    assert!(!team.remote.has(&deep) && team.a.warning("path_limit").is_none());
}

#[test]
fn a_path_that_the_disk_cannot_hold_does_not_look_deleted() {
    let (team, long) = (Team::new(), "folder/".repeat(584) + "a.md");
    let blob = team.b.git(&["rev-parse", "HEAD:.gitattributes"]);
    team.b.git(&["update-index", "--add", "--cacheinfo", &format!("100644,{blob},{long}")]);
    team.b.git(&["commit", "-qm", "Long"]);
    team.b.git(&["push", "-q"]);

    team.a.sync();

    assert!(team.a.warning("path_limit").is_some() && team.a.is_clean());
    assert_eq!(team.a.tip(), team.remote.tip());
}

#[test]
fn a_proposal_that_is_too_large_is_named_and_can_only_be_rejected() {
    let team = Team::new();
    push_copies(&team.b, "cairn/proposals/files", 9, true);
    push_copies(&team.b, "cairn/proposals/folders", 9, false);

    team.a.sync();

    assert!(team.a.warning("proposal_limit").is_some());
    for id in ["files", "folders"] {
        assert!(
            text(&team.a.cairn(&["proposals", id]).ok()["too_large"]).contains("over the limit")
        );
        team.a.cairn(&["accept", id]).error(1, "too_large");
        team.a.cairn(&["add", "More", "--proposal", id]).error(1, "too_large");
        team.a.cairn(&["reject", id]).ok();
    }
    assert!(team.remote.proposals().is_empty());
}

#[test]
fn a_billion_copies_on_the_shared_branch_are_refused_until_they_are_gone() {
    let team = Team::with_note("plan.md", "Plan\n");
    push_copies(&team.b, "main", 9, true);

    team.a.cairn(&["sync"]).error(1, "too_large");
    let note = team.a.add("Meanwhile");

    push_copies(&team.b, "main", 9, false);
    assert_eq!(team.a.sync()["unpublished"], 0);
    for arguments in [&["log"][..], &["log", &note.path]] {
        assert!(team.a.cairn(arguments).says("Meanwhile"));
    }
}

#[test]
fn requests_that_wait_for_the_remote_hold_up_no_local_work() {
    let ana = Team::with_note("plan.md", "Plan\n").a;
    let daemon = ana.serve();
    let (asked, gate) = (ana.dir.join(".git/asked"), ana.dir.join(".git/gate"));
    let script = format!(
        "touch {asked:?}; while [ ! -e {gate:?} ] && [ -e {asked:?} ]; do sleep 0.1; done; git-upload-pack"
    );
    ana.git(&["config", "remote.origin.uploadpack", &script]);
    let begin = |line: &str| {
        let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
        let token = daemon.token.as_ref().unwrap();
        write!(
            stream,
            "{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n"
        )
        .unwrap();
        stream.set_nonblocking(true).unwrap();
        stream
    };
    let is_answered = |stream: &TcpStream| stream.peek(&mut [0]).is_ok();

    let lists = ["GET /v1/proposals", "GET /proposals"].repeat(8).into_iter().map(begin);
    let lists: Vec<_> = lists.collect();
    eventually("the remote is asked", || asked.exists());
    daemon.note("plan.md").ok();
    daemon.add("Still served");
    assert!(!lists.iter().any(is_answered));

    let syncs: Vec<_> = (0..140).map(|_| begin("POST /v1/sync")).collect();
    eventually("the line is full", || syncs.iter().any(is_answered));
    daemon.add("Served again");
    std::fs::write(&gate, "").unwrap();
}

#[test]
fn a_token_can_pull_only_a_few_copies_onto_the_server() {
    let daemon = Machine::with_note("plan.md", "Plan\n").serve();
    let mut agent = daemon.agent();
    for copy in 0..8 {
        agent.call("notes_pull", json!({"path": copy.to_string()}));
    }

    let refused = agent.try_call("notes_pull", json!({"path": "more"}));

    assert_eq!(refused["result"]["structuredContent"]["reason"], "WORKSPACE_FULL");
    agent.call("notes_pull", json!({"path": "0"}));
}
