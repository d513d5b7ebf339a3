//! Why a proposal was rejected, and that it does not come straight back.

use serde_json::json;

use crate::team::{Machine, Team, column, text};

const WHY: &str = "We stay on MySQL until the audit";

#[test]
fn the_proposer_reads_the_reason_on_another_machine_even_where_the_branch_is_protected() {
    let team = Team::new();
    team.remote.protect();
    let mut agent = team.a.agent(&["--scopes", "read,propose"]);
    let id = agent.call("remember", json!({"title": "Use Postgres"}))["proposal"].take();
    let before = team.remote.tip();

    team.b.cairn(&["reject", text(&id), "--reason", WHY]).ok();

    team.a.sync();
    let rejected = agent.call("list_proposals", json!({}))["rejected"].take();
    assert_eq!([column(&rejected, "reason"), column(&rejected, "rejected_by")], [[WHY], ["Ben"]]);
    let refusal =
        agent.refusal("remember", json!({"title": "use postgres.", "tags": ["db"]}), "rejected");
    assert!(text(&refusal["message"]).contains(WHY));
    team.git_clone("Cy").cairn(&["proposals", text(&id)]).refused("not_found", WHY);
    assert_eq!(
        (team.remote.tip(), team.remote.git(&["branch", "--list"])),
        (before, "* main".into())
    );
    agent.call("remember", json!({"title": "Use Postgres after the audit"}));
}

#[test]
fn a_rejection_is_known_without_a_sync() {
    let team = Team::new();
    let propose = || team.a.cairn(&["add", "Use Postgres", "--propose"]);
    team.b.cairn(&["reject", propose().receipt().waits_in(), "--reason", WHY]).ok();

    propose().refused("rejected", WHY);
}

#[test]
fn a_rejected_edit_is_known_again_after_the_page_has_changed_elsewhere() {
    let team = Team::with_note("plan.md", "Berlin\n\nMonday\n");
    let propose = || {
        team.a.cairn(&["edit", "plan.md", "--replace", "Monday", "--with", "Friday", "--propose"])
    };
    team.b.cairn(&["reject", propose().receipt().waits_in()]).ok();
    team.b.cairn(&["edit", "plan.md", "--replace", "Berlin", "--with", "Paris"]).ok();

    propose().refused("rejected", "without a reason");
}

#[test]
fn what_its_author_withdraws_without_a_word_can_be_proposed_again() {
    let ana = Machine::alone();
    ana.cairn(&["reject", ana.propose("Use Postgres").waits_in()]).ok();

    ana.cairn(&["reject", ana.propose("Use Postgres").waits_in(), "--reason", WHY]).ok();

    ana.cairn(&["add", "Use Postgres", "--body", "Worth knowing.", "--propose"])
        .refused("rejected", WHY);
    assert!(ana.cairn_plain(&["proposals"]).says(WHY));
}

#[test]
fn a_reason_that_the_remote_refused_is_sent_once_it_can_be() {
    let team = Team::new();
    let id = team.a.propose("Use Postgres").waits_in().to_owned();
    team.remote.guard(r#"case "$ref" in refs/cairn/*) exit 1;; esac"#);

    let rejected = team.b.cairn(&["reject", &id, "--reason", WHY]).ok();

    assert!(text(&rejected["warnings"][0]).contains("do not know of the rejection"));
    assert_eq!(team.remote.proposals(), [""; 0]);
    team.remote.drop_guard();
    team.b.sync();
    assert!(team.a.cairn_plain(&["proposals"]).says(WHY));
}

#[test]
fn nothing_leaves_with_a_reason_that_a_note_could_not_carry() {
    let team = Team::new();
    let id = team.remote.offline(|| team.a.propose("Use Postgres").waits_in().to_owned());
    let key = ["AKIA", "Q7RZ4M2XK9TB6WNC"].concat();

    team.remote.offline(|| {
        team.a
            .cairn(&["reject", &id, "--reason", &format!("It has the key {key}")])
            .error(1, "secret");
        team.a.cairn(&["reject", &id, "--reason", WHY]).ok();
    });

    team.a.sync();
    assert!(!team.remote.stores("Postgres"));
}

#[test]
fn a_token_learns_nothing_of_a_rejection_outside_its_grant() {
    let ana = Machine::alone();
    let id = ana
        .cairn(&["add", "Buy the rival", "--in", "vault", "--propose"])
        .receipt()
        .waits_in()
        .to_owned();
    ana.cairn(&["reject", &id, "--reason", WHY]).ok();
    let mut agent = ana.agent(&["--prefix", "mine"]);

    assert_eq!(agent.call("list_proposals", json!({})), json!({"proposals": []}));
}
