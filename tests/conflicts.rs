//! What happens when two clones change one path.

use serde_json::json;

use crate::team::{Machine, Team, column, text};

/// Ana publishes her version first; then Ben syncs his.
fn both_save(base: &str, anas: &str, bens: &str) -> Team {
    let team = Team::with_note("plan.md", base);
    team.a.save("plan.md", anas).sync();
    team.b.save("plan.md", bens).sync();
    team
}

#[track_caller]
fn merged(base: &str, anas: &str, bens: &str) -> String {
    let team = both_save(base, anas, bens);
    assert!(team.b.conflicts().is_empty());
    assert_eq!(team.remote.read("plan.md"), team.b.read("plan.md"));
    team.b.read("plan.md")
}

fn conflict_tasks(machine: &Machine) -> usize {
    machine.list("title").iter().filter(|title| title.starts_with("conflict: ")).count()
}

#[test]
fn different_lines_merge() {
    assert_eq!(merged("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n"), "A\nb\nC\n");
}

#[test]
fn neighbouring_frontmatter_keys_merge() {
    let note = |owner, status| format!("---\nowner: {owner}\nstatus: {status}\n---\nText\n");

    let result = merged(&note("ana", "open"), &note("ben", "open"), &note("ana", "done"));

    assert_eq!(result, note("ben", "done"));
}

#[test]
fn insertions_at_one_place_are_united_published_side_first() {
    assert_eq!(merged("- a\n", "- a\n- ana\n", "- a\n- ben\n"), "- a\n- ana\n- ben\n");
}

#[test]
fn tags_added_on_both_sides_are_united() {
    let note = |tags| format!("---\ntags: [{tags}]\n---\nText\n");

    assert_eq!(merged(&note("a"), &note("a, ops"), &note("a, db")), note("a, ops, db"));
}

#[test]
fn the_same_change_on_both_sides_is_made_once() {
    assert_eq!(merged("a\n", "a\nb\n", "a\nb\n"), "a\nb\n");
}

#[test]
fn a_same_line_edit_keeps_both_sides() {
    let team = both_save("port: 1\n", "port: 2\n", "port: 3\n");
    team.settle();

    for machine in [&team.a, &team.b] {
        assert_eq!(machine.read("plan.md"), "port: 2\n");
        assert_eq!(machine.conflict_sides("plan.md"), ["port: 2\n", "port: 3\n"]);
        assert_eq!(machine.show("plan.md")["contested"], true);
    }
    assert_eq!(team.a.status()["conflicts"], 1);
    assert!(team.a.read("NOTEBOOK.md").contains("conflict: "));
    assert!(!team.remote.ever_held("<<<<<<<"));
}

#[test]
fn the_task_links_all_three_files_and_names_each_sides_author() {
    let team = both_save("port: 1\n", "port: 2\n", "port: 3\n");
    let conflict = team.b.conflict();

    let task = team.b.show(text(&conflict["task"]));

    assert_eq!(
        [&conflict["type"], &task["kind"], &task["title"]],
        ["edit", "task", "conflict: plan"]
    );
    let links = task["links"].as_array().unwrap();
    assert!(links.contains(&json!("plan.md")));
    for (side, author) in conflict["sides"].as_array().unwrap().iter().zip(["Ana", "Ben"]) {
        let hash = text(side).strip_prefix("plan-conflict-").unwrap().strip_suffix(".md").unwrap();
        let names = |line: &str| line.contains(hash) && line.contains(author);
        assert!(hash.len() == 8 && text(&task["body"]).contains(&format!("/{})", text(side))));
        assert!(text(&task["body"]).lines().any(names), "{task}");
    }
}

#[test]
fn a_side_is_by_whoever_wrote_the_clashing_line() {
    let team = Team::with_note("plan.md", "port: 1\n");
    team.a.save("plan.md", "port: 2\n").sync();
    team.git_clone("Cara").commit("plan.md", "port: 2\n- logged\n").push_by_hand();

    team.b.save("plan.md", "port: 3\n").sync();

    assert_eq!(team.b.conflict()["authors"], json!(["External (Ana)", "External (Ben)"]));
    assert_eq!(team.b.conflict_sides("plan.md"), ["port: 2\n- logged\n", "port: 3\n- logged\n"]);
}

#[test]
fn siblings_add_nothing_to_the_graph() {
    let team = both_save("See nothing\n", "See elsewhere\n", "See [[other]]\n");
    team.b.save("other.md", "Other\n").sync();
    let side = text(&team.b.conflict()["sides"][1]).to_owned();

    assert_eq!(team.b.show("other.md")["backlinks"], json!([]));
    assert_eq!(team.b.show(&side)["state"], "sibling");
    assert!(!team.b.list("path").contains(&side));
    assert!(column(&team.b.cairn(&["list", "--all"]).ok()["notes"], "path").contains(&side));
}

#[test]
fn one_key_set_on_both_sides_is_a_conflict_and_never_two_lines() {
    let note = |status| format!("---\nstatus: {status}\n---\nText\n");

    let team = both_save(&note("draft"), &note("open"), &note("done"));

    assert_eq!(team.b.read("plan.md"), note("open"));
    assert_eq!(team.b.conflict_sides("plan.md"), [note("open"), note("done")]);
}

#[test]
fn five_saves_of_one_line_are_one_conflict() {
    let team = Team::with_note("plan.md", "port: 1\n");
    team.a.save("plan.md", "port: 2\n").sync();
    team.remote.offline(|| {
        for port in 3..8 {
            team.b.save("plan.md", format!("port: {port}\n")).cairn(&["sync"]).error(75, "offline");
        }
    });

    team.b.sync();

    assert_eq!(team.b.conflict_sides("plan.md"), ["port: 2\n", "port: 7\n"]);
}

#[test]
fn two_machines_that_meet_one_conflict_write_the_same_files() {
    let team = Team::with_note("plan.md", "port: 1\n");
    team.a.save("plan.md", "port: 2\n").sync();
    team.remote
        .offline(|| team.b.save("plan.md", "port: 3\n").cairn(&["sync"]).error(75, "offline"));
    let (carl, published) = (team.newcomer("Carl"), team.remote.tip());
    carl.git(&["clone", &team.b.location(), "."]);
    carl.git(&["remote", "remove", "origin"]);
    carl.git(&["remote", "add", "origin", &team.remote.url()]);

    team.b.sync();
    team.remote.git(&["update-ref", "refs/heads/main", &published]);
    carl.cairn_with_env(&[("TZ", "Pacific/Auckland")], &["sync"]).ok();

    assert_eq!(carl.conflicts().len(), 1);
    assert_eq!(carl.tree(), team.b.tree());
}

#[test]
fn an_edit_follows_a_moved_file() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    team.a.rename("plan.md", "roadmap.md").sync();

    team.b.save("plan.md", "Ship on Friday\n").sync();

    assert_eq!(team.b.read("roadmap.md"), "Ship on Friday\n");
    assert!(!team.b.has("plan.md") && team.b.conflicts().is_empty());
}

#[test]
fn an_edit_never_follows_mere_likeness() {
    let shared = "A line that both files have.\n".repeat(20);
    let team = Team::with_note("old.md", &format!("Old\n{shared}"));
    team.a.remove("old.md").save("new.md", format!("New\n{shared}")).sync();

    team.b.save("old.md", format!("Old\n{shared}Ben's line\n")).sync();

    assert_eq!(team.b.read("new.md"), format!("New\n{shared}"));
    assert!(team.b.read("old.md").ends_with("Ben's line\n"));
}

#[test]
fn an_edit_outlives_a_deletion_whichever_is_published_first() {
    for deletion_first in [true, false] {
        let team = Team::with_note("plan.md", "Old\n");
        team.a.remove("plan.md");
        team.b.save("plan.md", "New\n");
        if !deletion_first {
            team.b.sync();
        }

        team.settle();

        assert_eq!(team.a.conflict()["type"], "delete");
        assert_eq!(team.a.conflict_sides("plan.md"), ["New\n"]);
        assert_eq!(conflict_tasks(&team.a), 1);
    }
}

#[test]
fn an_edit_to_a_note_superseded_elsewhere_stays_with_a_task() {
    let team = Team::new();
    let fact = team.a.add("Port is 1");
    team.settle();
    team.a.supersede(&fact, "Port is 2");
    let edited = team.b.read(&fact.path) + "Only on staging.\n";

    team.b.save(&fact.path, &edited);
    team.settle();

    assert_eq!(team.a.read(&fact.path), edited);
    assert_eq!(conflict_tasks(&team.a), 1);
}

#[test]
fn two_new_files_at_one_path_keep_both() {
    let team = Team::new();
    team.a.save("plan.md", "Ana's\n").sync();
    team.b.save("plan.md", "Ben's\n").sync();

    assert_eq!(team.b.read("plan.md"), "Ana's\n");
    assert_eq!(team.b.conflict_sides("plan.md"), ["Ana's\n", "Ben's\n"]);
}

#[test]
fn a_binary_file_changed_on_both_sides_keeps_both() {
    let team = Team::with_notes(&[("plan.md", "![](chart.png)\n"), ("chart.png", "\0a\nb\nc\n")]);
    team.a.save("chart.png", "\0A\nb\nc\n").sync();
    team.b.save("chart.png", "\0a\nb\nC\n").sync();

    assert_eq!(team.b.read("chart.png"), "\0A\nb\nc\n");
    assert_eq!(team.b.conflict_sides("chart.png"), ["\0A\nb\nc\n", "\0a\nb\nC\n"]);
    assert!(text(&team.b.conflict()["sides"][1]).ends_with(".png"));
}

#[test]
fn names_equal_but_for_case_keep_the_published_name_and_both_texts() {
    let team = Team::new();
    team.a.save("plan.md", "Ana's\n").sync();
    team.b.save("Plan.md", "Ben's\n").sync();

    assert!(team.remote.has("plan.md") && !team.remote.has("Plan.md"));
    assert_eq!(team.b.conflict_sides("plan.md"), ["Ana's\n", "Ben's\n"]);
}

#[test]
fn a_file_against_a_folder_keeps_both() {
    for (anas, bens) in [("plan.md", "plan.md/part.md"), ("plan.md/part.md", "plan.md")] {
        let team = Team::new();
        team.a.save(anas, "Ana's\n");
        team.b.save(bens, "Ben's\n");

        team.settle();

        assert_eq!(team.b.read(anas), "Ana's\n");
        assert!(team.a.keeps("Ben's\n") && team.b.is_clean());
        assert_eq!(conflict_tasks(&team.a), 1);
    }
}
