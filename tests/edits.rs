//! An edit changes the bytes it means to, or nothing.

use serde_json::{Value, json};

use crate::team::{Machine, note_url, text};

const PLAN: &str =
    "# Plan\n\n## Risks\n\n- rain\n\n```sh\n## Log\n```\n\n## Log\n\n- one\n\n## End\n";

/// The text of `plan.md` after a command, which must make one commit by its caller.
#[track_caller]
fn edited(before: &str, command: &[&str]) -> String {
    let ana = Machine::with_note("plan.md", before);
    ana.cairn(command).receipt();
    assert_eq!(ana.authors("plan.md"), ["Ana", "External (Ana)"]);
    assert!(ana.is_clean());
    ana.read("plan.md")
}

/// The error of a command that must change nothing.
#[track_caller]
fn refused(ana: &Machine, command: &[&str], code: &str) -> Value {
    let work = ana.work();
    let error = ana.cairn(command).error(1, code);
    assert_eq!(ana.work(), work);
    error
}

#[test]
fn append_goes_last_in_the_real_section_and_may_start_with_a_dash() {
    let after = edited(PLAN, &["append", "plan.md", "- two", "--section", "Log"]);

    assert_eq!(after, PLAN.replace("- one\n", "- one\n- two\n"));
}

#[test]
fn insert_goes_first_in_the_section() {
    let after = edited(PLAN, &["insert", "plan.md", "- zero", "--section", "Log"]);

    assert_eq!(after, PLAN.replace("- one\n", "- zero\n- one\n"));
}

#[test]
fn replace_changes_only_its_text() {
    let after = edited(PLAN, &["edit", "plan.md", "--replace", "- rain", "--with", "--force"]);

    assert_eq!(after, PLAN.replace("- rain", "--force"));
}

#[test]
fn an_edit_keeps_the_bom_and_the_line_ends() {
    let before = "\u{feff}---\r\ntitle: A\r\n---\r\n- one\r\n";

    let after = edited(before, &["append", "plan.md", "- two\n- three"]);

    assert_eq!(after, format!("{before}- two\r\n- three\r\n"));
}

#[test]
fn set_changes_one_line_of_a_header() {
    let before = "---\n# ask Ana first\ndate: 2024-03-01\nstatus: open\nref: '007'\n---\nText\n";

    let after = edited(before, &["set", "plan.md", "status", "done"]);

    assert_eq!(after, before.replace("open", "done"));
}

#[test]
fn set_reads_lists_and_numbers_as_json_and_the_rest_as_text() {
    let ana = Machine::with_note("plan.md", "Text\n");

    for (key, value) in [("tags", r#"["ops", "db"]"#), ("rank", "-3"), ("title", "A: b # c")] {
        ana.cairn(&["set", "plan.md", key, value]).ok();
    }

    let note = ana.show("plan.md");
    assert_eq!([&note["title"], &note["body"]], ["A: b # c", "Text\n"]);
    assert_eq!(note["tags"], json!(["ops", "db"]));
    assert!(ana.read("plan.md").contains("\nrank: -3\n"));
}

#[test]
fn set_refuses_a_header_that_it_cannot_read() {
    let ana = Machine::with_note("plan.md", "---\nowner: \"Ana\n---\nText\n");

    refused(&ana, &["set", "plan.md", "status", "done"], "edit_failed");
}

#[test]
fn a_missing_or_ambiguous_target_is_refused_with_the_candidates() {
    let ana = Machine::with_note("plan.md", "# Web\n## Log\nup today\n# Db\n## Log\nup soon\n");
    let error = |command: &[&str]| refused(&ana, command, "edit_failed").to_string();

    let missing = error(&["append", "plan.md", "x", "--section", "Risks"]);
    let twice = error(&["append", "plan.md", "x", "--section", "Log"]);
    let absent = error(&["edit", "plan.md", "--replace", "sideways", "--with", "x"]);
    let repeated = error(&["edit", "plan.md", "--replace", "up", "--with", "x"]);

    assert!([missing, twice].iter().all(|error| error.contains("Web") && error.contains("Db")));
    assert!(absent.contains("sideways") && repeated.contains('3') && repeated.contains('6'));
}

#[test]
fn move_carries_links_to_the_note_and_within_it_in_one_commit() {
    let ana = Machine::with_note("plan.md", "See [the team](team.md).\n");
    ana.save("team.md", "[Plan](plan.md#risks), [[plan|it]] and `[[plan]]`\n").sync();

    let moved = ana.cairn(&["move", "plan.md", "old/roadmap.md"]).receipt();

    assert_eq!(ana.read(&moved.path), "See [the team](../team.md).\n");
    let team = ana.read("team.md");
    assert!(team.starts_with("[Plan](old/roadmap.md#risks), [["), "{team}");
    assert!(team.ends_with("roadmap|it]] and `[[plan]]`\n"), "{team}");
    let commit =
        ["log", "--format=", "--name-only", "--no-renames", "--full-diff", "--", &moved.path];
    assert_eq!(ana.git(&commit), "old/roadmap.md\nplan.md\nteam.md");
}

#[test]
fn move_never_overwrites_or_leaves_the_notebook() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    ana.save("team.md", "Team\n").sync();

    refused(&ana, &["move", "plan.md", "team.md"], "exists");

    let daemon = ana.serve();
    for path in ["../plan.md", ".git/plan.md"] {
        daemon.edit("plan.md", json!({"op": "move", "path": path})).error(400, "invalid_request");
        assert!(!ana.has(path));
    }
}

#[test]
fn delete_is_an_attributed_commit() {
    let ana = Machine::with_note("plan.md", "Plan\n");

    ana.cairn(&["delete", "plan.md"]).ok();

    assert!(!ana.has("plan.md") && ana.is_clean());
    assert_eq!(ana.authors("plan.md"), ["Ana", "External (Ana)"]);
}

#[test]
fn every_operation_has_a_route() {
    let ana = Machine::with_note("plan.md", "---\nstatus: open\n---\n# Log\n\n- one\n");
    let daemon = ana.serve();

    for operation in [
        json!({"op": "append", "text": "- two", "section": "Log"}),
        json!({"op": "insert", "text": "- zero", "section": "Log"}),
        json!({"op": "replace", "old": "one", "new": "1"}),
        json!({"op": "set", "key": "status", "value": "done"}),
        json!({"op": "move", "path": "log.md"}),
    ] {
        daemon.edit("plan.md", operation).is(200).receipt();
    }
    assert_eq!(ana.read("log.md"), "---\nstatus: done\n---\n# Log\n\n- zero\n- 1\n- two\n");

    daemon.edit("log.md", json!({"op": "shuffle"})).error(400, "invalid_request");
    daemon
        .edit("log.md", json!({"op": "replace", "old": "?", "new": ""}))
        .error(422, "edit_failed");
    daemon.request("DELETE", &note_url("log.md"), &[], "").ok();
    daemon.note("log.md").error(404, "not_found");
}

#[test]
fn an_edit_cannot_grow_a_note_past_the_limit() {
    let half = "x".repeat(2 << 20) + "\n";
    let ana = Machine::with_note("big.md", &half);

    ana.serve().append("big.md", &half).error(413, "too_large");

    assert!(ana.read("big.md") == half);
}

#[test]
fn a_fact_is_not_rewritten_but_can_be_added_to() {
    let ana = Machine::alone();
    for kind in ["memory", "decision"] {
        let id = ana.cairn(&["add", "Port", "--body", "It is one.\n", "--kind", kind]).receipt().id;

        let body =
            refused(&ana, &["edit", &id, "--replace", "one.", "--with", "two."], "immutable");
        let title = refused(&ana, &["set", &id, "title", "Harbour"], "immutable");

        assert!([body, title].iter().all(|error| text(&error["next"]).contains("cairn supersede")));
        ana.cairn(&["append", &id, "On staging too."]).ok();
        ana.cairn(&["set", &id, "owner", "Ben"]).ok();
        assert!(text(&ana.show(&id)["body"]).contains("On staging too."));
    }
}

#[test]
fn editing_a_superseded_note_is_refused_with_its_successor() {
    let ana = Machine::alone();
    let old = ana.add("Port is 1");
    let new = ana.supersede(&old, "Port is 2");

    let error = refused(&ana, &["append", &old.id, "More"], "superseded");

    assert!(text(&error["next"]).contains(new.shortid()), "{error}");
}
