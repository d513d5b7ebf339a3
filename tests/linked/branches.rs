//! One notebook, and each branch's own answer from it.

use serde_json::json;

use super::evidence::{LIMITS, TEN, in_code};
use crate::team::{Machine, Receipt, column, quoted, text};

const TWENTY: &str = "The pool has 20 connections";

/// Each note that is offered as true, with its evidence. Every way of asking must agree.
#[track_caller]
fn offered(code: &Machine) -> Vec<String> {
    let asked = [
        (&["list"][..], "notes"),
        (&["search", "pool connections"], "hits"),
        (&["context", "How many connections has the pool?"], "notes"),
        (&["context", "--file", "src/limits.rs"], "notes"),
        (&["context"], "decisions"),
    ];
    let mut answers =
        Vec::from(asked.map(|(arguments, list)| code.cairn(arguments).ok()[list].take()));
    let conversation = code.conversation(&fastrand::u64(..).to_string());
    answers.push(json!(quoted(&conversation.uses("Read", "src/limits.rs"))));
    let answers = Vec::from_iter(answers.iter().map(|notes| {
        let told = notes.as_array().unwrap().iter();
        let mut told = Vec::from_iter(
            told.map(|note| format!("{}: {}", text(&note["title"]), text(&note["evidence"]))),
        );
        told.sort();
        told
    }));
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:#?}");
    answers[0].clone()
}

fn supersede(code: &Machine, old: &Receipt, title: &str) -> Receipt {
    code.cairn(&["supersede", &old.id, title, "--cite", "src/limits.rs:1"]).receipt()
}

fn start_feature(code: &Machine) {
    code.git(&["switch", "--quiet", "-c", "feature"]);
    code.commit("src/limits.rs", &LIMITS.replace("10", "20"));
}

#[test]
fn a_fact_follows_a_feature_branch_a_squash_merge_a_revert_and_an_old_tag() {
    let (_team, ana, ben) = in_code();
    let (ten, twenty) = ([format!("{TEN}: holds")], [format!("{TWENTY}: holds")]);
    // Ben's answers come from a process that stays, and keeps what it has learned.
    let _server = ben.agent(&[]);
    let old = ana.cairn(&["add", TEN, "--kind", "decision", "--cite", "src/limits.rs:1"]).receipt();
    ana.git(&["tag", "v1"]);

    start_feature(&ana);
    let new = supersede(&ana, &old, TWENTY);
    assert_eq!(offered(&ana), twenty);
    ana.sync();
    ben.sync();
    assert_eq!(offered(&ben), ten);
    assert_eq!(ben.evidence(&new), "unmerged");
    assert_eq!(ben.show(&old.id)["superseded_elsewhere_by"], json!([new.id]));

    ana.git(&["switch", "--quiet", "main"]);
    assert_eq!(offered(&ana), ten);
    ana.git(&["merge", "--squash", "feature"]);
    ana.git(&["commit", "--message", "A larger pool"]);
    ana.git(&["branch", "-D", "feature"]);
    ben.git(&["pull", "--quiet", "--tags"]);
    assert_eq!([offered(&ana), offered(&ben)], [twenty.clone(), twenty]);
    assert_eq!(ben.show(&old.id)["state"], "superseded");

    ana.git(&["revert", "--no-edit", "HEAD"]);
    ben.git(&["pull", "--quiet"]);
    for code in [&ana, &ben] {
        assert_eq!(offered(code), [ten[0].clone(), format!("{TWENTY}: changed")]);
        assert_eq!(code.cairn(&["audit"]).ok()["findings"].as_array().unwrap().len(), 1);

        code.git(&["switch", "--quiet", "--detach", "v1"]);
        assert_eq!(offered(code), ten);
    }

    ana.git(&["switch", "--quiet", "main"]);
    assert!(ana.cairn_plain(&["confirm", &new.id]).is(0).says(&format!("hides {}", old.path)));
}

#[test]
fn many_notes_of_another_branch_do_not_crowd_out_the_one_that_holds() {
    let (_team, ana, _) = in_code();
    let here =
        ana.cite("Our invoices wait for the zeppelin, and are then retried", "src/limits.rs:2");
    start_feature(&ana);
    let mut agent = ana.agent(&[]);
    for number in 0..45 {
        let title = format!("Zeppelin {number}");
        agent.call("remember", json!({"title": title, "cites": ["src/limits.rs:1"]}));
    }

    ana.git(&["switch", "--quiet", "main"]);

    assert_eq!(ana.cairn(&["context", "zeppelin"]).ok()["notes"][0]["id"], *here.id);
}

#[test]
fn a_misreading_does_not_come_back_when_its_correction_goes_stale() {
    let (_team, ana, _) = in_code();
    let wrong = ana.cite("The pool has 3 connections", "src/limits.rs:2");
    supersede(&ana, &wrong, TEN);

    ana.commit("src/limits.rs", &LIMITS.replace("10", "20"));

    assert_eq!(ana.list("title"), [TEN]);
}

#[test]
fn confirming_on_a_branch_hides_the_fact_on_no_other() {
    let (_team, ana, _) = in_code();
    let note = ana.cite("The pool's size is fixed", "src/limits.rs:1");
    start_feature(&ana);

    ana.cairn(&["confirm", &note.id]).ok();

    assert_eq!(ana.evidence(&note), "holds");
    ana.git(&["switch", "--quiet", "main"]);
    assert_eq!(ana.list("evidence"), ["holds"]);
}

#[test]
fn successors_on_two_branches_are_a_conflict_only_where_both_have_arrived() {
    let (_team, ana, _) = in_code();
    let old = ana.cite(TEN, "src/limits.rs:1");
    start_feature(&ana);
    supersede(&ana, &old, TWENTY);
    ana.git(&["switch", "--quiet", "main"]);

    supersede(
        ana.commit("src/limits.rs", &LIMITS.replace("10", "15")),
        &old,
        "The pool has 15 connections",
    );

    assert_eq!(ana.list("title"), ["The pool has 15 connections"]);
    assert_eq!(ana.conflicts().len(), 0);
    ana.git(&["merge", "--no-edit", "-X", "theirs", "feature"]);
    assert_eq!(ana.conflict()["type"], "fork");
}

#[test]
fn an_agent_that_leaves_a_branch_is_told_what_holds_instead() {
    let (_team, ana, _) = in_code();
    let old = ana.cite(TEN, "src/limits.rs:1");
    start_feature(&ana);
    supersede(&ana, &old, TWENTY);
    let conversation = ana.conversation("one");
    conversation.uses("Read", "src/limits.rs");

    ana.git(&["switch", "--quiet", "main"]);
    let told = quoted(&conversation.prompt("Go on"));

    assert_eq!([&told[0]["title"], &told[0]["evidence"]], [TWENTY, "unmerged"]);
    assert_eq!(column(&told[0]["instead"], "title"), [TEN]);
}

#[test]
fn each_worktree_has_its_own_answer_from_one_server() {
    let (_team, ana, _) = in_code();
    let old = ana.cite(TEN, "src/limits.rs:1");
    ana.git(&["worktree", "add", "--quiet", "../release", "-b", "release"]);
    let _server = ana.agent(&[]);

    supersede(ana.commit("src/limits.rs", &LIMITS.replace("10", "20")), &old, TWENTY);

    assert_eq!([ana.list("title"), ana.cd("../release").list("title")], [[TWENTY], [TEN]]);
}

#[test]
fn a_shallow_clone_still_offers_the_fact_whose_lines_it_has() {
    let (team, ana, _) = in_code();
    let old = ana.cairn(&["add", TEN, "--kind", "decision", "--cite", "src/limits.rs:1"]).receipt();
    ana.commit("README.md", "Later");
    start_feature(&ana);
    supersede(&ana, &old, TWENTY);
    ana.sync();

    team.b.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        "--branch=main",
        &format!("file://{}", ana.location()),
        "shallow",
    ]);
    let shallow = team.b.cd("shallow");
    shallow.link(&[]);
    shallow.sync();

    assert_eq!(offered(&shallow), [format!("{TEN}: unknown"), format!("{TWENTY}: unknown")]);
}

#[test]
fn a_fact_that_still_stands_here_can_be_added_to_and_is_not_said_to_be_hidden() {
    let (_team, ana, _) = in_code();
    let old = ana.cite(TEN, "src/limits.rs:1");
    start_feature(&ana);
    let new = supersede(&ana, &old, TWENTY);
    ana.git(&["switch", "--quiet", "main"]);

    ana.cairn(&["append", &old.id, "It was measured."]).ok();

    assert!(
        ana.cairn(&["retract", &new.id, "--reason", "The branch was given up"]).ok()["warnings"]
            .is_null()
    );
    assert_eq!(ana.list("title"), [TEN]);
}
