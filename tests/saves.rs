//! A person and an agent at one file.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use crate::team::{Machine, Team, column, eventually, skip, text};

const PLAN: &str = "Title\n\nBody\n\n- one\n";

#[test]
fn an_edit_neither_commits_nor_replaces_a_fresh_save_and_they_are_merged_later() {
    let team = Team::with_note("plan.md", PLAN);
    let saved = PLAN.replace("Title", "Half a title");

    team.a.save("plan.md", &saved).cairn(&["append", "plan.md", "- agent"]).ok();

    assert!(team.a.read("plan.md") == saved && !team.a.stores("Half a title"));
    assert_eq!(team.remote.read("plan.md"), format!("{PLAN}- agent\n"));
    assert!(!team.a.git(&["diff", "HEAD"]).contains("agent"));
    assert_eq!(team.a.sync()["conflicts"], 0);
    assert_eq!(
        [team.a.read("plan.md"), team.remote.read("plan.md")],
        [saved.clone() + "- agent\n", saved + "- agent\n"]
    );
}

#[test]
fn a_fresh_save_follows_its_note_when_an_agent_moves_that() {
    let ana = Machine::with_note("plan.md", "[Risks](risks.md)\n\n- one\n");

    ana.save("plan.md", "[Risks](risks.md)\n\n- one\n- two\n")
        .cairn(&["move", "plan.md", "old/"])
        .ok();

    assert_eq!(ana.sync()["conflicts"], 0);
    assert!(
        ana.read("old/plan.md") == "[Risks](../risks.md)\n\n- one\n- two\n" && !ana.has("plan.md")
    );
}

#[test]
fn a_file_that_is_open_is_not_taken_for_empty_and_holds_back_only_itself() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which files are open");
    }
    let team = Team::with_notes(&[("log.md", "- old\n"), ("other.md", "- one\n")]);
    let daemon = team.a.configure("cairn.quietSeconds", "0").serve_and_sync();
    let mut file = File::create(team.a.dir.join("log.md")).unwrap();
    eventually("status names it", || column(&daemon.status()["left_out"], "path") == ["log.md"]);

    daemon.append("log.md", "- agent").receipt();
    daemon.append("other.md", "- two").receipt();
    let added = daemon.add("From an agent");

    assert_eq!(
        [team.remote.read("log.md"), text(&daemon.note("log.md").ok()["body"]).into()],
        ["- old\n- agent\n"; 2]
    );
    assert!(team.a.read("other.md") == "- one\n- two\n" && team.a.has(&added.path));
    file.write_all(b"- old\n- person\n").unwrap();
    drop(file);
    eventually("both are merged", || team.a.read("log.md") == "- old\n- agent\n- person\n");
    assert!(team.a.conflicts().is_empty());
}

#[test]
fn a_program_that_keeps_a_file_open_loses_no_line_though_its_owner_syncs() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which files are open");
    }
    let ana = Machine::with_note("log.md", "- old\n");
    let daemon = ana.serve();
    let mut file = File::options().append(true).open(ana.dir.join("log.md")).unwrap();

    for n in 0..3 {
        daemon.append("log.md", &format!("- agent {n}")).receipt();
        writeln!(file, "- program {n}").unwrap();
        assert_eq!(daemon.sync()["committed"], 1);
    }
    drop(file);

    eventually("the file has every line", || ana.read("log.md").lines().count() == 7);
    assert!(ana.conflicts().is_empty() && ana.is_clean());
}

#[test]
fn committing_a_file_that_was_open_does_not_undo_what_it_missed() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which files are open");
    }
    let ana = Machine::with_note("log.md", "- old\n");
    let file = File::options().append(true).open(ana.dir.join("log.md")).unwrap();
    ana.cairn(&["append", "log.md", "- agent"]).ok();

    ana.git(&["commit", "--all", "--message", "Everything"]);
    drop(file);
    ana.sync();

    assert!(ana.read("log.md") == "- old\n- agent\n" && ana.conflicts().is_empty());
}

#[test]
fn stashing_a_file_that_was_open_does_not_silently_undo_what_it_missed() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which files are open");
    }
    let ana = Machine::with_note("log.md", "- old\n");
    let _file = File::options().append(true).open(ana.dir.join("log.md")).unwrap();
    ana.cairn(&["append", "log.md", "- agent"]).ok();
    assert!(ana.warning("open_file").unwrap().contains("log.md"));

    ana.git(&["stash"]);
    ana.sync();
    ana.git(&["stash", "pop"]);
    ana.sync();

    assert_eq!(ana.conflict_sides("log.md"), ["- old\n", "- old\n- agent\n"]);
}

#[test]
fn a_whole_text_made_from_an_open_file_doubles_none_of_its_lines() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells which files are open");
    }
    let ana = Machine::with_note("log.md", "- old\n");
    let daemon = ana.serve();
    let mut file = File::options().append(true).open(ana.dir.join("log.md")).unwrap();
    file.write_all(b"- [ ] one\n- two\n").unwrap();
    daemon.comes_to_read("log.md", "- old\n- [ ] one\n- two\n");
    let etag = daemon.note("log.md").header("etag").to_owned();

    let put =
        daemon.request("PUT", "/.fs/log.md", &[("If-Match", &etag)], "- old\n- [x] one\n- two\n");
    assert_eq!(put.status, 200);
    file.write_all(b"- three\n").unwrap();
    drop(file);
    daemon.sync();

    assert_eq!(ana.read("log.md"), "- old\n- [x] one\n- two\n- three\n");
}

#[test]
fn a_commit_on_top_of_a_save_that_the_branch_lacks_is_merged_from_that_save() {
    let ana = Machine::with_note("held.md", "1\n");
    ana.save("held.md", "2\n").git(&["add", "held.md"]);
    ana.cairn(&["append", "held.md", "- agent"]).ok();
    ana.save("diary.md", "- one\n").sync();
    assert!(!ana.has_committed("diary.md"));

    ana.commit("diary.md", "- One\n- two\n").sync();

    assert!(ana.read("diary.md") == "- One\n- two\n" && ana.conflicts().is_empty());
}

#[test]
fn only_the_owners_sync_cuts_a_save_short() {
    let ana = Machine::with_note("plan.md", PLAN);
    let (token, mut daemon) = (ana.token("bot", &[]), ana.serve());
    daemon.token = Some(token);

    ana.save("plan.md", "Half a thought");

    assert!(daemon.sync()["committed"] == 0 && !ana.stores("Half a thought"));
}

#[test]
fn a_stale_buffer_is_caught_after_a_plain_pull_and_across_a_move() {
    let team = Team::with_note("plan.md", PLAN);
    team.b.cairn(&["append", "plan.md", "- Ben"]).ok();
    team.a.git(&["pull"]);
    team.a.sync();

    let saved = PLAN.replace("Body", "Mine");
    team.a.save("plan.md", &saved).cairn(&["move", "plan.md", "new.md"]).ok();
    team.a.sync();

    assert_eq!(team.a.conflict_sides("new.md"), [saved.clone(), saved + "- Ben\n"]);
    assert!(!team.a.has("plan.md"));
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let ana = Machine::with_note("plan.md", PLAN);
    std::fs::set_permissions(ana.dir.join("plan.md"), PermissionsExt::from_mode(0o600)).unwrap();

    ana.cairn(&["append", "plan.md", "- agent"]).ok();

    let mode = ana.dir.join("plan.md").metadata().unwrap().permissions().mode();
    assert_eq!((ana.read("plan.md").contains("agent"), mode & 0o777), (true, 0o600));
}

#[test]
fn a_write_that_reaches_a_replaced_file_is_merged_as_a_save() {
    let ana = Machine::with_note("plan.md", PLAN);
    // Stands for a program that opens the file in the instant before it is replaced.
    std::fs::hard_link(ana.dir.join("plan.md"), ana.home.join("plan.md")).unwrap();
    ana.cairn(&["append", "plan.md", "- agent"]).ok();

    std::fs::write(ana.home.join("plan.md"), PLAN.replace("Body", "Late")).unwrap();

    assert_eq!(ana.sync()["conflicts"], 0);
    assert_eq!(ana.read("plan.md"), "Title\n\nLate\n\n- one\n- agent\n");
}

#[test]
fn a_stale_buffer_files_one_conflict_however_often_it_is_saved() {
    let ana = Machine::with_note("plan.md", PLAN);
    let (daemon, buffer) = (ana.serve(), |n| PLAN.replace("Title", &format!("Title {n}")));

    for n in 0..3 {
        daemon.append("plan.md", &format!("- agent {n}")).receipt();
        ana.save("plan.md", buffer(n));
        daemon.sync();
    }

    let with_theirs = buffer(2) + "- agent 0\n- agent 1\n- agent 2\n";
    assert_eq!(ana.conflict_sides("plan.md"), [buffer(2), with_theirs]);
    assert_eq!(ana.read("plan.md"), buffer(2));
    assert_eq!(ana.files().keys().filter(|path| path.contains("conflict")).count(), 3);
}

#[test]
fn a_buffer_is_still_caught_at_the_end_of_a_working_day() {
    let ana = Machine::with_note("plan.md", PLAN);
    ana.cairn(&["append", "plan.md", "- agent"]).ok();

    ana.save("plan.md", PLAN.replace("Body", "Mine"));
    let evening = std::time::SystemTime::now() + std::time::Duration::from_secs(10 * 3600);
    File::open(ana.dir.join("plan.md")).unwrap().set_modified(evening).unwrap();

    assert_eq!(ana.sync()["conflicts"], 1);
}

#[test]
fn a_deliberate_removal_files_nothing() {
    let ana = Machine::with_note("plan.md", PLAN);
    let daemon = ana.serve();
    daemon.append("plan.md", "- first").receipt();
    ana.save("plan.md", PLAN);
    assert_eq!(daemon.sync()["conflicts"], 0, "the removal was all that the save did");

    daemon.append("plan.md", "- second").receipt();
    let seen = PLAN.replace("Body", "Seen") + "- second\n";
    ana.save("plan.md", &seen);
    daemon.comes_to_read("plan.md", &seen);
    ana.save("plan.md", PLAN.replace("Body", "Mine"));

    assert_eq!(daemon.sync()["conflicts"], 0, "an earlier save held the line");
    assert_eq!(ana.read("plan.md"), PLAN.replace("Body", "Mine"));
}
