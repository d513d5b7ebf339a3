//! Closing a conflict.

use serde_json::{Value, json};

use crate::team::{Team, text};

const NOTE: &str = "# Settings\n\nport: 1\n\n# Log\n\n- started\n";

fn with_port(port: &str) -> String {
    NOTE.replace('1', port)
}

/// Ana published port 2 and Ben had port 3. Returns the conflict as Ben sees it.
fn contested() -> (Team, Value) {
    let team = Team::with_note("plan.md", NOTE);
    team.a.save("plan.md", with_port("2")).sync();
    team.b.save("plan.md", with_port("3")).sync();
    let conflict = team.b.conflict();
    (team, conflict)
}

#[test]
fn keeping_a_side_closes_the_conflict_everywhere() {
    let (team, conflict) = contested();

    team.b.cairn(&["resolve", text(&conflict["id"]), "--keep", text(&conflict["sides"][1])]).ok();
    team.settle();

    assert_eq!(team.a.read("plan.md"), with_port("3"));
    assert_eq!(team.a.show("plan.md")["contested"], false);
    assert!(team.a.conflicts().is_empty());
    assert!(!team.a.has(text(&conflict["sides"][0])) && !team.a.has(text(&conflict["sides"][1])));
}

#[test]
fn an_append_made_after_the_conflict_survives_its_resolution() {
    let (team, conflict) = contested();
    team.b.cairn(&["append", "plan.md", "- later", "--section", "Log"]).ok();

    team.b.cairn(&["resolve", text(&conflict["id"]), "--keep", text(&conflict["sides"][1])]).ok();

    assert_eq!(team.b.read("plan.md"), with_port("3") + "- later\n");
}

#[test]
fn a_choice_reaches_an_atomic_note_where_it_has_been_moved() {
    let (old, new) = ("2026-12-01-port-0123abcd.md", "ops/2026-12-01-port-0123abcd.md");
    for chosen in [Some(with_port("3")), None] {
        let team = Team::with_note(old, &with_port("1"));
        team.a.save(old, with_port("2")).sync();
        team.b.save(old, with_port("3")).sync();
        // Ana has not fetched the conflict, so nothing stops her.
        team.a.remove(old).save(new, with_port("2")).sync();
        team.settle();
        let conflict = team.b.conflict();
        let choice: &[&str] = match chosen {
            Some(_) => &["--keep", text(&conflict["sides"][1])],
            None => &["--delete"],
        };

        team.b.cairn(&[&["resolve", text(&conflict["id"])], choice].concat()).ok();

        assert!(!team.b.has(old), "the note is back at its old path");
        assert_eq!(team.b.has(new).then(|| team.b.read(new)), chosen);
        assert_eq!(conflict["path"], new);
    }
}

#[test]
fn a_file_can_settle_it_instead() {
    let (team, conflict) = contested();
    team.b.save("../agreed.md", with_port("4"));

    team.b.cairn(&["resolve", text(&conflict["id"]), "--file", "../agreed.md"]).ok();

    assert_eq!(team.b.read("plan.md"), with_port("4"));
    assert!(team.b.conflicts().is_empty());
}

#[test]
fn over_http_only_a_real_side_or_a_text_resolves() {
    let (team, conflict) = contested();
    let daemon = team.b.serve();
    let resolve = format!("/v1/conflicts/{}/resolve", text(&conflict["id"]));

    daemon.post(&resolve, json!({})).error(400, "invalid_request");
    daemon.post(&resolve, json!({"keep": "other.md"})).error(400, "invalid_request");
    daemon.post("/v1/conflicts/nothing/resolve", json!({"text": "x"})).error(404, "not_found");
    assert_eq!(daemon.get("/v1/conflicts").ok()["conflicts"], json!([conflict]));

    daemon.post(&resolve, json!({"text": with_port("4")})).ok();
    assert_eq!(daemon.note("plan.md").ok()["body"], with_port("4"));
    assert_eq!(daemon.get("/v1/conflicts").ok()["conflicts"], json!([]));
}

#[test]
fn a_contested_deletion_can_be_accepted_or_turned_down() {
    for (choice, stays) in [(&["--delete"][..], false), (&["--keep", "plan.md"], true)] {
        let team = Team::with_note("plan.md", "Old\n");
        team.a.remove("plan.md").sync();
        team.b.save("plan.md", "New\n").sync();

        team.b.cairn(&[&["resolve", text(&team.b.conflict()["id"])], choice].concat()).ok();

        assert_eq!(team.b.has("plan.md"), stays);
        assert!(team.b.conflicts().is_empty());
    }
}

#[test]
fn a_fork_is_resolved_by_keeping_one_end() {
    let team = Team::new();
    let old = team.a.add("Port is 1");
    team.settle();
    team.a.supersede(&old, "Port is 2");
    let kept = team.b.supersede(&old, "Port is 3");
    team.settle();

    team.a.cairn(&["resolve", text(&team.a.conflict()["id"]), "--keep", &kept.path]).ok();

    assert_eq!(team.a.list("title"), ["Port is 3"]);
    assert!(team.a.conflicts().is_empty());
}
