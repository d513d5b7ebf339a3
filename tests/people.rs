//! People who use plain git in Cairn's own folder.
//!
//! In every state their work stays byte for byte as they left it, and every acknowledged write
//! reaches the remote.

use serde_json::json;

use crate::team::{Machine, Team, eventually, skip, warning};

fn team() -> Team {
    Team::with_notes(&[("plan.md", "port: 1\n"), ("log.md", "- one\n")])
}

/// Between `begin` and `end`, Cairn carries on without touching the worktree; then it catches up.
/// `reason` is a word of its explanation.
fn pauses(reason: &str, begin: impl Fn(&Machine), end: &[&str]) {
    let team = team();
    let daemon = team.a.serve_and_sync();
    begin(&team.a);
    let work = team.a.save("draft.md", "Half a thought\n").work();

    let by_daemon = daemon.add("From the daemon");
    assert!(daemon.append("log.md", "- two").receipt().published);
    let by_ben = team.b.cairn(&["add", "From Ben", "--body", "x", "--publish"]).receipt();
    eventually("the daemon reads Ben's note", || daemon.note(&by_ben.id).succeeded());
    let explanation = warning(&daemon.sync(), "paused").unwrap();
    daemon.stop();
    let by_command = team.a.add("From a command");
    team.a.sync();

    assert_eq!(team.a.work(), work);
    assert!(explanation.to_lowercase().contains(reason), "{explanation}");
    assert!(team.remote.has(&by_daemon.path) && team.remote.has(&by_command.path));
    assert!(!team.remote.ever_held("Half a thought") && !team.remote.ever_held("port: 2"));

    team.a.git(end);
    team.settle();
    assert!([by_daemon, by_ben, by_command].iter().all(|note| team.a.has(&note.path)));
    assert_eq!(team.a.read("log.md"), "- one\n- two\n");
    assert!(team.a.is_clean() && !team.remote.ever_held("<<<<<<<"));
}

/// Leaves `main` with port 2 and the branch `side` with port 3.
fn diverge(ana: &Machine) {
    ana.git(&["switch", "-c", "side"]);
    ana.commit("plan.md", "port: 3\n").git(&["switch", "main"]);
    ana.commit("plan.md", "port: 2\n");
}

fn stop_at_a_conflict(ana: &Machine, command: &[&str]) {
    assert!(ana.try_git(command).is(1).says("CONFLICT"));
    assert!(ana.read("plan.md").contains("<<<<<<<"));
}

#[test]
fn another_branch_is_left_alone() {
    let begin = |ana: &Machine| {
        ana.git(&["switch", "-c", "experiment"]);
        ana.commit("plan.md", "port: 2\n");
    };
    pauses("experiment", begin, &["switch", "main"]);
}

#[test]
fn a_detached_head_is_left_alone() {
    let begin = |ana: &Machine| drop(ana.git(&["switch", "--detach", "HEAD~1"]));
    pauses("detached", begin, &["switch", "main"]);
}

#[test]
fn a_rebase_is_left_alone() {
    let begin = |ana: &Machine| {
        diverge(ana);
        stop_at_a_conflict(ana, &["rebase", "side"]);
    };
    pauses("rebas", begin, &["rebase", "--abort"]);
}

#[test]
fn a_merge_is_left_alone() {
    let begin = |ana: &Machine| {
        diverge(ana);
        stop_at_a_conflict(ana, &["merge", "side"]);
    };
    pauses("merg", begin, &["merge", "--abort"]);
}

#[test]
fn unmerged_paths_are_left_alone_and_their_markers_never_published() {
    let begin = |ana: &Machine| {
        ana.save("plan.md", "port: 3\n").git(&["stash"]);
        stop_at_a_conflict(ana.commit("plan.md", "port: 2\n"), &["stash", "pop"]);
    };
    pauses("unmerged", begin, &["checkout", "HEAD", "--", "plan.md"]);
}

#[test]
fn staged_work_stays_staged_and_unpublished() {
    let team = team();
    team.a.save("build.sh", "make hunter2\n").save("plan.md", "port: hunter2\n");
    team.a.git(&["add", "build.sh", "plan.md"]);
    let staged = team.a.git(&["diff", "--cached"]);

    let added = team.a.add("From an agent");
    team.a.sync();

    assert_eq!(team.a.git(&["diff", "--cached"]), staged);
    assert_eq!(team.a.git(&["status", "--porcelain"]), "A  build.sh\nM  plan.md");
    assert!(team.remote.has(&added.path) && !team.remote.ever_held("hunter2"));
}

#[test]
fn the_branch_waits_for_a_staged_file_that_changed_elsewhere() {
    let team = team();
    team.a.save("plan.md", "port: 2\n").git(&["add", "plan.md"]);
    team.b.save("plan.md", "port: 3\n").sync();
    let added = team.a.add("From an agent");
    let tip = team.a.tip();

    assert!(warning(&team.a.sync(), "branch_behind").unwrap().contains("plan.md"));

    assert!(team.remote.has(&added.path) && team.a.tip() == tip);
    assert_eq!(team.a.read("plan.md"), "port: 2\n");
    assert_eq!(team.a.git(&["show", ":plan.md"]), "port: 2");
}

#[test]
fn a_stash_is_neither_published_nor_disturbed() {
    let team = team();
    let daemon = team.a.serve();
    team.a.save("plan.md", "port: hunter2\n").save("idea.md", "A hunter2\n");
    daemon.comes_to_read("idea.md", "A hunter2\n");
    team.a.git(&["stash", "--include-untracked"]);

    let added = daemon.add("From an agent");
    daemon.sync();
    team.a.git(&["stash", "pop"]);

    assert!(team.remote.has(&added.path) && !team.remote.ever_held("hunter2"));
    assert_eq!(
        [team.a.read("plan.md"), team.a.read("idea.md")],
        ["port: hunter2\n", "A hunter2\n"]
    );
}

#[test]
fn a_persons_commit_is_published_as_it_is_after_the_quiet_period() {
    let team = team();
    let _daemon = team.a.configure("cairn.quietSeconds", "0.5").serve_and_sync();

    team.a.commit("plan.md", "port: 2\n");

    eventually("the commit is published", || team.remote.read("plan.md") == "port: 2\n");
    let last = team.remote.git(&["log", "-1", "--format=%an %cn %s", "--", "plan.md"]);
    assert_eq!(last, "Ana Ana Write plan.md by hand");
}

#[test]
fn a_fresh_commit_can_be_amended_while_agents_write() {
    let team = team();
    let daemon = team.a.serve_and_sync();
    let first = team.a.commit("plan.md", "port: tpyo\n").tip();
    let added = daemon.add("From an agent");
    eventually("the agent's note is published", || team.remote.has(&added.path));
    assert_eq!(team.a.tip(), first);

    team.a.save("plan.md", "port: 2\n").git(&["commit", "--amend", "--no-edit", "plan.md"]);
    let amended = team.a.tip();
    team.settle();

    assert!(team.remote.has_commit(&amended) && !team.remote.ever_held("tpyo"));
    assert!(team.a.has(&added.path) && team.a.conflicts().is_empty());
}

#[test]
fn a_fresh_commit_can_be_withdrawn() {
    let team = team();
    let daemon = team.a.serve_and_sync();
    team.a.commit("plan.md", "port: regret\n");
    daemon.comes_to_read("plan.md", "port: regret\n");

    team.a.git(&["reset", "--hard", "HEAD~1"]);
    team.settle();

    assert_eq!(team.a.read("plan.md"), "port: 1\n");
    assert!(!team.remote.ever_held("regret"));
}

#[test]
fn a_rewound_branch_does_not_undo_an_accepted_write_but_a_revert_does() {
    let team = team();
    let (before, added) = (team.a.tip(), team.a.add("Accepted"));
    team.a.git(&["reset", "--hard", &before]);

    assert!(warning(&team.a.sync(), "restored").unwrap().contains("revert"));
    assert!(team.a.has(&added.path) && team.remote.has(&added.path));

    team.a.git(&["revert", &team.a.git(&["log", "--format=%H", "--", &added.path])]);
    team.settle();
    assert!(!team.remote.has(&added.path));
}

#[test]
fn tidying_up_with_git_does_not_undo_an_accepted_write() {
    for tidy in [&["clean", "-fd"][..], &["stash", "-u"]] {
        // With no remote, a new note has its file even while the branch waits for a commit.
        let ana = Machine::with_note("plan.md", "port: 1\n");
        let added = ana.commit("build.sh", "make\n").add("Accepted");
        assert!(ana.has(&added.path) && !ana.has_committed(&added.path));

        ana.git(tidy);

        assert!(warning(&ana.sync(), "restored").is_some(), "{tidy:?}");
        assert!(ana.has(&added.path) && ana.has_committed(&added.path), "{tidy:?}");
    }
}

#[test]
fn git_sees_no_change_once_a_write_is_published() {
    let team = team();
    let daemon = team.a.serve();
    for n in 0..5 {
        daemon.post("/v1/notes", json!({"title": format!("Fact {n}"), "publish": true})).receipt();
        assert_eq!(team.a.git(&["status", "--porcelain"]), "");
        daemon.append("log.md", &format!("- line {n}")).receipt();
        assert_eq!(team.a.git(&["status", "--porcelain"]), "");
        assert!(team.a.read("log.md").ends_with(&format!("- line {n}\n")));
    }
}

#[test]
fn the_folder_waits_for_a_persons_commit_so_that_they_can_pull() {
    let team = team();
    let daemon = team.a.serve();
    team.a.commit("plan.md", "port: 2\n");

    let added = daemon.add("From an agent");
    daemon.append("log.md", "- two").receipt();

    assert!(team.a.is_clean() && !team.a.has(&added.path) && daemon.note(&added.id).succeeded());
    assert!(team.a.warning("commits_waiting").unwrap().contains("the folder waits"));
    team.a.git(&["pull", "--rebase"]);
    assert!(team.a.has(&added.path) && team.a.read("log.md") == "- one\n- two\n");
}

#[test]
fn the_branch_stands_still_while_git_commit_has_an_editor_open() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which git commands are running");
    }
    let team = team();
    let (daemon, home) = (team.a.serve(), team.a.cd("../signals"));
    let wait = "touch ../signals/open; until test -e ../signals/done; do sleep 0.05; done";
    let editor = team.a.script("editor", &format!("{wait}; echo Mine >$1"));
    team.a.save("plan.md", "port: 2\n").git(&["add", "plan.md"]);
    let tip = team.a.tip();

    let (is_committed, added) = std::thread::scope(|scope| {
        let commit = scope.spawn(|| {
            team.a.run("git", &["-c", &format!("core.editor={editor}"), "commit"]).succeeded()
        });
        eventually("the editor is open", || home.has("open"));
        let added = daemon.post("/v1/notes", json!({"title": "Fact", "publish": true})).receipt();
        let (now, paused) = (team.a.tip(), team.a.warning("paused"));
        home.save("done", "");
        assert!(now == tip && paused.is_some_and(|words| words.contains("git commit")));
        (commit.join().unwrap(), added)
    });

    assert!(is_committed);
    team.a.git(&["pull", "--rebase"]);
    assert!(team.a.has(&added.path));
}

#[test]
fn git_pull_in_the_daemons_folder_is_no_external_edit() {
    for how in ["--rebase", "--no-rebase"] {
        let team = team();
        let daemon = team.a.serve();
        let added = daemon.add("From an agent");
        daemon.sync();
        let local = team.a.commit("log.md", "- one\n- Ana\n").authors("log.md");
        team.b.save("plan.md", "port: 2\n").sync();

        team.a.git(&["pull", how]);
        daemon.comes_to_read("plan.md", "port: 2\n");
        team.settle();

        assert_eq!(team.remote.authors("plan.md"), ["External (Ben)", "External (Ana)"], "{how}");
        assert_eq!(team.remote.authors("log.md"), local, "{how}");
        assert!(team.b.has(&added.path) && team.a.conflicts().is_empty(), "{how}");
    }
}

#[test]
fn rebasing_cairns_unpublished_commits_by_hand_repeats_no_line() {
    let team = team();
    team.a.configure("cairn.publishSeconds", "0.5");
    team.remote.offline(|| team.a.cairn(&["append", "log.md", "- two"]).ok());
    team.b.save("plan.md", "port: 2\n").sync();

    team.a.push_by_hand();
    team.settle();

    assert_eq!(team.remote.read("log.md"), "- one\n- two\n");
    assert!(team.a.conflicts().is_empty());
}

#[test]
fn git_push_in_the_daemons_folder_publishes_cairns_writes_too() {
    let team = team();
    let daemon = team.a.serve();
    let added = daemon.add("From an agent");
    eventually("the branch has the note", || {
        team.a.has_committed(&added.path) && team.a.is_clean()
    });
    let commit = team.a.commit("plan.md", "port: 2\n").tip();

    team.a.git(&["push"]);

    assert!(team.remote.has(&added.path));
    assert_eq!(daemon.sync()["unpublished"], 0);
    assert!(team.remote.has_commit(&commit) && team.remote.authors(&added.path).len() == 1);
}

#[test]
fn a_leftover_index_lock_is_named_never_removed_and_stops_no_write() {
    let team = team();
    let index = team.a.save(".git/index.lock", "Another program's").bytes(".git/index");
    let by_command = team.a.cairn(&["add", "By command", "--body", "x", "--publish"]).receipt();
    let daemon = team.a.serve_and_sync();

    let note = json!({"title": "By request", "body": "x", "publish": true});
    let by_request = daemon.post("/v1/notes", note).receipt();

    assert!(team.remote.has(&by_command.path) && team.remote.has(&by_request.path));
    eventually("status names the lock", || {
        team.a.warning("locked").is_some_and(|words| words.contains("index.lock"))
    });
    assert_eq!(team.a.read(".git/index.lock"), "Another program's");
    assert_eq!(team.a.bytes(".git/index"), index);

    team.a.remove(".git/index.lock");
    eventually("the branch catches up", || team.a.tip() == team.remote.tip() && team.a.is_clean());
}

#[test]
fn an_edit_of_a_staged_file_is_readable_at_once_and_leaves_the_file_alone() {
    let team = team();
    let daemon = team.a.serve();
    team.a.save("log.md", "- zero\n- one\n").git(&["add", "log.md"]);
    daemon.comes_to_read("log.md", "- zero\n- one\n");

    assert!(daemon.append("log.md", "- two").receipt().published);

    assert_eq!(daemon.note("log.md").ok()["body"], "- zero\n- one\n- two\n");
    assert_eq!(team.a.read("log.md"), "- zero\n- one\n");
    assert_eq!(team.remote.read("log.md"), "- one\n- two\n");
}

#[test]
fn a_branch_that_has_to_wait_costs_no_new_objects() {
    let team = team();
    team.a.save("plan.md", "port: 2\n").git(&["add", "plan.md"]);
    team.b.save("plan.md", "port: 3\n").sync();
    team.a.sync();
    let objects = team.a.git(&["count-objects", "-v"]);

    assert!(team.a.warning("branch_behind").is_some());

    assert_eq!(team.a.git(&["count-objects", "-v"]), objects);
}
