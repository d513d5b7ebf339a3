//! The command line itself: finding the notebook, input, output and exit statuses.

use serde_json::json;

use crate::team::{Machine, column, text};

#[test]
fn init_makes_a_clean_notebook_on_main_and_a_second_init_changes_nothing() {
    let ana = Machine::before_init().cd("notes");
    ana.cd("..").cairn(&["init", "notes"]).ok();
    let work = ana.work();

    assert_eq!(ana.git(&["branch", "--show-current"]), "main");
    assert!(ana.has_committed(".cairn/config.toml") && ana.is_clean());
    ana.cairn(&["init"]).ok();
    assert_eq!(ana.work(), work);
}

#[test]
fn init_says_that_saves_get_published() {
    assert!(Machine::before_init().cairn_plain(&["init"]).is(0).says("publish"));
}

#[test]
fn the_notebook_is_found_from_a_subfolder_an_option_or_the_environment() {
    let ana = Machine::alone();
    let id = ana.add("VPN").id;
    let (show, elsewhere, dir) = (["show", &id], ana.cd("../elsewhere"), ana.location());

    assert_eq!(ana.cd("memory").cairn(&show).ok()["title"], "VPN");
    assert_eq!(elsewhere.cairn(&["-C", &dir, "show", &id]).ok()["title"], "VPN");
    assert_eq!(elsewhere.cairn_with_env(&[("CAIRN_DIR", &dir)], &show).ok()["title"], "VPN");
}

#[test]
fn outside_a_notebook_the_error_points_to_init() {
    let ana = Machine::before_init();

    assert!(text(&ana.cairn(&["list"]).is(1).json()["error"]["next"]).contains("cairn init"));
    assert!(ana.files().is_empty() && !ana.has(".git"));
}

#[test]
fn a_body_comes_from_a_file_or_from_stdin() {
    let ana = Machine::alone();
    ana.save("../body.txt", "From a file\n");

    let filed = ana.cairn(&["add", "Filed", "--file", "../body.txt"]).receipt();
    let piped = ana.cairn_with_stdin("From a pipe\n", &["add", "Piped", "--file", "-"]).receipt();

    assert_eq!(ana.show(&filed.id)["body"], "From a file\n");
    assert_eq!(ana.show(&piped.id)["body"], "From a pipe\n");
    assert!(ana.cairn(&["add", "Lost", "--file", "missing.txt"]).is(1).says("missing.txt"));
}

#[test]
fn bad_usage_exits_2_and_is_json_when_asked() {
    let ana = Machine::alone();
    let mistakes: [&[&str]; 4] = [
        &["frobnicate"],
        &["show"],
        &["add", "VPN", "--body", "x", "--file", "y"],
        &["sync", "--restore", "--accept-rewrite"],
    ];
    for arguments in mistakes {
        assert_eq!(ana.cairn_plain(arguments).is(2).output, "");
        assert!(ana.cairn(arguments).is(2).json()["error"]["message"].is_string());
    }
}

#[test]
fn a_refusal_exits_1_with_its_cause_and_next_step_on_stderr() {
    let ana = Machine::alone();

    let refusal = ana.cairn_plain(&["show", "nowhere.md"]).is(1);

    assert_eq!(refusal.output, "");
    assert!(refusal.says("error: ") && refusal.says("nowhere.md") && refusal.says("next: "));
    ana.cairn(&["show", "nowhere.md"]).error(1, "not_found");
}

#[test]
fn plain_output_is_for_people() {
    let ana = Machine::alone();
    let added = ana.add("Deploys need VPN");
    let printed = |arguments: &[&str]| ana.cairn_plain(arguments).is(0).output;

    assert!(printed(&["show", &added.id]).contains("Worth knowing."));
    assert!(printed(&["list"]).contains("Deploys need VPN"));
    assert!(printed(&["log", &added.id]).contains("Ana"));
    assert!(printed(&["status"]).contains("main"));
    assert!(printed(&["add", "Second", "--body", "x"]).contains("-second-"));
}

#[test]
fn the_log_of_a_note_names_who_changed_it_newest_first() {
    let ana = Machine::with_note("plan.md", "One\n");
    ana.add("Unrelated");
    ana.cairn(&["append", "plan.md", "Two"]).ok();

    let commits = &ana.cairn(&["log", "plan.md"]).ok()["commits"];

    assert_eq!(column(commits, "author"), ["Ana", "External (Ana)"]);
    assert_eq!(commits[0]["commit"], ana.git(&["log", "-1", "--format=%H", "--", "plan.md"]));
    assert_eq!(commits[0]["paths"], json!(["plan.md"]));
    assert!(column(&ana.cairn(&["log"]).ok()["commits"], "commit").len() > 2);
}

#[test]
fn a_note_over_the_limit_is_refused_by_name() {
    let ana = Machine::alone();
    let tip = ana.tip();

    let big = ana.cairn_with_stdin(&"x".repeat((4 << 20) + 1), &["add", "Big", "--file", "-"]);

    assert!(text(&big.error(1, "too_large")["message"]).contains("4 MiB"));
    assert_eq!(ana.tip(), tip);
}
