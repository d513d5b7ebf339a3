//! Which of a person's files get committed, and which are left alone.

use std::fs::File;
use std::os::unix::fs::symlink;

use crate::team::{Machine, Team, column, warning};

#[test]
fn notes_and_the_attachments_they_link_are_captured_and_nothing_else() {
    let team = Team::new();
    let others = [
        "unlinked.png",
        "build.sh",
        ".env",
        ".obsidian/workspace.json",
        ".trash/old.md",
        ".plan.md.swp",
        "plan.md~",
        "#plan.md#",
    ];
    for path in others {
        team.a.save(path, "Private\n");
    }
    team.a.save("../outside.md", "Private\n").save("chart.png", "\0png");
    symlink("../outside.md", team.a.dir.join("link.md")).unwrap();

    let report = team.a.save("plan.md", "![](chart.png) [settings](.env) [[link]]\n").sync();

    assert!(team.remote.has("plan.md") && team.remote.has("chart.png"));
    assert!(!team.remote.ever_held("Private") && !team.remote.has("link.md"));
    assert!(others.iter().all(|path| team.a.read(path) == "Private\n"));
    let left_out = column(&report["left_out"], "path");
    assert!(["build.sh", "link.md"].iter().all(|path| left_out.iter().any(|left| left == path)));
}

#[test]
fn gits_ignore_rules_hold() {
    let team = Team::new();
    team.a.commit(".gitignore", "drafts/\n*.private.md\n!shared.private.md\n");
    team.a.save(".git/info/exclude", "scratch.md\n");
    for path in ["drafts/idea.md", "diary.private.md", "scratch.md"] {
        team.a.save(path, "Not for others\n");
    }

    team.a.save("shared.private.md", "Shared\n").sync();

    assert!(team.remote.has("shared.private.md") && !team.remote.ever_held("Not for others"));
    assert_eq!(team.a.list("path"), ["shared.private.md"]);
}

#[test]
fn an_incoming_file_never_destroys_one_that_was_left_out() {
    let team = Team::new();
    team.a.save("build.sh", "Ana's, untracked\n");
    team.b.commit("build.sh", "Ben's\n").push_by_hand();

    team.a.sync();

    assert!(team.a.keeps("Ana's, untracked\n"));
}

#[test]
fn include_patterns_add_file_types() {
    let team = Team::new();
    team.a.share_setting("include", r#"["**/*.csv"]"#);

    team.a.save("data/costs.csv", "1,2\n").save("data/costs.tsv", "1\t2\n").sync();

    assert!(team.remote.has("data/costs.csv") && !team.remote.has("data/costs.tsv"));
}

#[test]
fn oversize_files_are_left_out_by_the_name_of_their_limit() {
    let ana = Machine::alone();
    File::create(ana.dir.join("film.mp4")).unwrap().set_len((50 << 20) + 1).unwrap();
    ana.save("big.md", "x".repeat((4 << 20) + 1)).save("plan.md", "![](film.mp4)\n").sync();

    let left_out = &ana.status()["left_out"];

    assert_eq!(column(left_out, "path"), ["big.md", "film.mp4"]);
    let reasons = column(left_out, "reason");
    assert!(reasons[0].contains("4 MiB") && reasons[1].contains("50 MiB"), "{reasons:?}");
    assert!(ana.has_committed("plan.md") && !ana.has_committed("big.md"));
}

#[test]
fn a_crowd_of_files_that_are_left_out_is_counted_and_hides_no_other_reason() {
    let ana = Machine::alone();
    (0..120).for_each(|number| _ = ana.save(&format!("build/{number}.o"), "Built\n"));
    ana.save("work/plan.md", "---\nprivate: true\n---\n");

    let status = ana.status();

    let paths = column(&status["left_out"], "path");
    assert_eq!((paths.len(), &*paths[99]), (100, "work/plan.md"));
    assert_eq!(status["more_left_out"], 21);
}

#[test]
fn with_capture_commits_a_save_stays_private_until_it_is_committed() {
    let team = Team::with_note("plan.md", "One\n");
    team.a.share_setting("capture", r#""commits""#);
    team.a.save("plan.md", "Half a thought\n").save("new.md", "The rest of a thought\n");

    let added = team.a.add("From an agent");
    team.a.sync();
    assert!(team.remote.has(&added.path) && !team.remote.ever_held("a thought"));
    assert_eq!(team.a.read("plan.md"), "Half a thought\n");

    team.a.commit("plan.md", "A whole thought\n").sync();
    assert_eq!(team.remote.read("plan.md"), "A whole thought\n");
    assert!(team.a.has("new.md") && !team.remote.has("new.md"));
}

#[test]
fn a_broken_setting_is_reported_and_writes_go_on() {
    let team = Team::new();
    team.b.commit(".cairn/config.toml", "capture = \n").push_by_hand();

    assert!(warning(&team.a.sync(), "config").unwrap().contains("config.toml"));

    assert!(team.a.cairn(&["add", "VPN", "--body", "x", "--publish"]).receipt().published);
}
