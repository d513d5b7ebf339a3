//! Closing a conflict.

use serde_json::{Value, json};

use crate::team::{Machine, Team, text};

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

fn resolve(machine: &Machine, choice: &[&str]) -> crate::team::Answer {
    machine.cairn(&[&["resolve", text(&machine.conflict()["id"])], choice].concat())
}

fn keep(machine: &Machine, side: usize) {
    resolve(machine, &["--keep", text(&machine.conflict()["sides"][side])]).ok();
}

#[test]
fn a_choice_covers_only_the_version_that_was_read() {
    let (team, read) = contested();
    let (ben, etag) = (&team.b, text(&read["etag"]));
    assert_eq!(ben.show("plan.md")["etag"], etag);
    ben.cairn(&["append", "plan.md", "- later"]).ok();

    for choice in [&["--keep", text(&read["sides"][1])][..], &["--delete"]] {
        resolve(ben, &[choice, &["--if-match", etag]].concat()).error(1, "precondition_failed");
    }
    resolve(ben, &["--delete"]).error(1, "edit_failed");
    ben.save("../agreed.md", with_port("4"));
    resolve(ben, &["--file", "../agreed.md", "--if-match", etag]).ok();

    assert_eq!(ben.read("plan.md"), with_port("4") + "- later\n");
}

#[test]
fn a_later_change_that_clashes_with_a_whole_text_waits_in_a_new_conflict() {
    let (team, _) = contested();
    team.b.save("plan.md", with_port("5") + "- later\n").sync();
    team.b.save("../agreed.md", with_port("4"));

    resolve(&team.b, &["--file", "../agreed.md"]).ok();

    let expected = ["4", "5"].map(|port| with_port(port) + "- later\n");
    assert_eq!(team.b.read("plan.md"), expected[0]);
    assert_eq!(team.b.conflict_sides("plan.md"), expected);
}

#[test]
fn opposite_choices_are_a_new_conflict() {
    let (team, _) = contested();
    team.a.sync();
    keep(&team.a, 0);
    team.remote.offline(|| keep(&team.b, 1));

    team.b.sync();

    assert_eq!(team.b.conflict_sides("plan.md"), [with_port("2"), with_port("3")]);
    assert_eq!(team.b.conflict()["authors"], json!(["Ana", "Ben"]));
}

#[test]
fn a_conflict_follows_its_page_through_every_kind_of_move() {
    let page = |port| format!("[Port](other.md): {port}\n");
    let team = Team::with_notes(&[("plan.md", &page(1)), ("other.md", "Other\n")]);
    team.a.save("plan.md", page(2)).sync();
    team.b.save("plan.md", page(3)).sync();
    let follows = |path: &str| {
        assert_eq!(team.b.conflict()["path"], path);
        assert_eq!(team.b.show(path)["contested"], true);
    };
    let task = text(&team.b.conflict()["task"]).to_owned();
    team.b.save(&task, team.b.read(&task).replace("status: open", "status: done")).sync();

    // Ana has not heard of the conflict.
    team.a.rename("plan.md", "draft.md").sync();
    team.b.sync();
    follows("draft.md");
    team.b.cairn(&["move", "draft.md", "d/roadmap.md"]).ok();
    follows("d/roadmap.md");
    team.b.rename("d", "e").sync();
    follows("e/roadmap.md");
    let by_hand = team.git_clone("Cara");
    by_hand.git(&["mv", "e/roadmap.md", "e/final.md"]);
    by_hand.git(&["commit", "-m", "Rename"]);
    by_hand.push_by_hand();
    team.b.sync();
    follows("e/final.md");

    assert_eq!(team.b.conflict()["authors"], json!(["External (Ana)", "External (Ben)"]));
    keep(&team.b, 1);
    assert_eq!(team.b.read("e/final.md"), "[Port](../other.md): 3\n");
    assert!(!team.b.files().keys().any(|path| path.contains("roadmap-conflict")));
}

#[test]
fn an_edit_follows_a_move_that_mended_links_and_was_squashed() {
    let team = Team::with_notes(&[("plan.md", "[Risks](risks.md)\n"), ("risks.md", "Risks\n")]);
    team.remote.offline(|| {
        team.a.cairn(&["move", "plan.md", "old/plan.md"]).ok();
        team.a.cairn(&["move", "old/plan.md", "old/2026/plan.md"]).ok();
    });
    team.a.cairn(&["sync", "--squash"]).ok();

    team.b.save("plan.md", "[Risks](risks.md)\n- two\n").sync();

    assert_eq!(team.b.read("old/2026/plan.md"), "[Risks](../../risks.md)\n- two\n");
    assert!(!team.b.has("plan.md") && team.b.conflicts().is_empty());
}

#[test]
fn a_conflict_of_the_first_release_loses_no_line_that_did_not_clash() {
    let team = Team::with_note("plan.md", NOTE);
    let (ana, cara) = (&team.a, team.git_clone("Cara"));
    let texts = [with_port("2") + "- Ana\n", with_port("3") + "- Cara\n"];
    let sides = ["plan-conflict-0123abcd.md", "plan-conflict-4567abcd.md"];
    let task = format!(
        "---\nkind: task\ntitle: \"conflict: plan\"\nconflict: edit\nconflict_path: plan.md\n\
         conflict_sides: {sides:?}\n---\n"
    );
    ana.save("plan.md", &texts[0]).sync();
    cara.commit("plan.md", &texts[1]).git(&["fetch"]);
    cara.git(&["merge", "--no-commit", "-X", "theirs", "origin/main"]);
    cara.save("plan.md", &texts[0]).save(sides[0], &texts[0]).save(sides[1], &texts[1]);
    cara.save("tasks/2026-12/2026-12-25-conflict-plan-0123abcd.md", task).git(&["add", "-A"]);
    cara.git(&["commit", "-m", "Merge"]);
    cara.git(&["push"]);
    ana.sync();

    keep(ana, 0);

    assert_eq!(ana.read("plan.md"), with_port("2") + "- Ana\n- Cara\n");
    assert!(ana.conflicts().is_empty());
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
        // Ana has not fetched the conflict.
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
    let stale = team.b.show(text(&conflict["sides"][1]))["etag"].clone();
    daemon
        .post(&resolve, json!({"delete": true, "if_match": stale}))
        .error(412, "precondition_failed");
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

    let read = team.a.conflict();
    team.a.cairn(&["append", &kept.path, "Only on staging."]).ok();
    let keep =
        |read: &Value| resolve(&team.a, &["--keep", &kept.path, "--if-match", text(&read["etag"])]);

    keep(&read).error(1, "precondition_failed");
    keep(&team.a.conflict()).ok();

    assert_eq!(team.a.list("title"), ["Port is 3"]);
    assert!(team.a.conflicts().is_empty());
}
