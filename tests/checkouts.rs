//! `cairn pull` and `cairn commit`, on a git remote and on a notebook nearby.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::json;

use crate::team::{Machine, Team, column, eventually};

const PLAN: &str = "# Plan\n\nShip on Monday\n\nAsk Ana\n";

/// A team with `plan.md`, and two workers who have pulled it.
fn workers() -> (Team, Machine, Machine) {
    let team = Team::with_note("plan.md", PLAN);
    let [cy, di] = ["Cy", "Di"].map(|name| team.newcomer(name));
    for worker in [&cy, &di] {
        worker.pull_from(&team.remote.url()).ok();
    }
    (team, cy, di)
}

#[test]
fn an_empty_remote_starts_a_notebook_with_the_folders_own_files() {
    let team = Team::before_init();
    let pulled = team.a.save("docs/a.md", "One\r\nTwo\r\n").pull_from(&team.remote.url());
    assert!(pulled.stderr.contains("check the address"), "{}", pulled.stderr);
    let pulled = pulled.ok();
    assert_eq!([&pulled["generation"], &pulled["filesChanged"]], [0, 0]);
    assert_eq!(team.remote.git(&["for-each-ref"]), "", "a pull pushed");

    let expected = json!({
        "code": "OK", "generation": 1, "filesChanged": 1, "insertions": 2, "deletions": 0,
        "files": [{"path": "docs/a.md", "insertions": 2, "deletions": 0}],
        "path": team.a.location(), "readOnly": [], "writable": [],
    });
    assert_eq!(team.a.publish("-Start\n\nWith a body.").ok(), expected);
    assert!(team.a.has("NOTEBOOK.md") && !team.a.has(".git") && !team.a.has(".cairn"));
    assert_eq!(team.remote.read("docs/a.md"), "One\r\nTwo\r\n");
    let log = team.remote.git(&["log", "--format=%an %B", "--", "docs/a.md"]);
    assert!(log.starts_with("Ana -Start\n\nWith a body.\n"), "{log}");
    team.b.cairn(&["clone", &team.remote.url(), "."]).ok();
    team.b.cairn(&["index", "--check"]).ok();
}

#[test]
fn both_verbs_merge_and_leave_unchanged_files_alone() {
    let (team, cy, di) = workers();
    cy.save("plan.md", PLAN.replace("Monday", "Friday"))
        .save("logo.png", b"\x89PNG\0")
        .publish("Delay")
        .ok();
    di.save("plan.md", PLAN.replace("Ana", "Ben")).save("draft.md", "Draft\n");
    let inode = || fs::metadata(di.dir.join("draft.md")).unwrap().ino();
    let (before, pulled) = (inode(), di.pull().ok());
    assert_eq!(column(&pulled["files"], "path"), ["logo.png", "plan.md"]);
    assert_eq!((inode(), di.bytes("logo.png")), (before, b"\x89PNG\0".into()));
    assert!(!team.remote.has("draft.md"));

    cy.save("plan.md", cy.read("plan.md").replace("# Plan", "# Launch"))
        .remove("logo.png")
        .publish("Rename")
        .ok();
    let committed = di.publish("Ask Ben").ok();
    assert_eq!([&committed["insertions"], &committed["deletions"]], [2, 1]);
    assert_eq!(di.read("plan.md"), "# Launch\n\nShip on Friday\n\nAsk Ben\n");
    assert_eq!(cy.publish("Nothing new").ok()["generation"], committed["generation"]);
    assert_eq!(cy.files(), di.files());
}

#[test]
fn a_conflict_is_marked_in_the_checkout_only_and_never_accepted() {
    let (team, cy, di) = workers();
    cy.save("plan.md", PLAN.replace("Monday", "Friday"))
        .save("other.md", "Other\n")
        .publish("Delay")
        .ok();
    let tip = team.remote.tip();
    di.save("plan.md", PLAN.replace("Monday", "Sunday")).save("mine.md", "Mine\n");

    let error = di.publish("Hurry").refusal("CONTENT_CONFLICT", "MERGE_CONFLICT");
    let file =
        json!({"path": "plan.md", "reason": "TEXT_CONFLICT", "ranges": [{"start": 3, "end": 7}]});
    assert_eq!((&error["files"], &error["action"]), (&json!([file]), &json!("EDIT_FILES")));
    let block = "<<<<<<< local\nShip on Sunday\n=======\nShip on Friday\n>>>>>>> remote";
    assert_eq!(di.read("plan.md"), PLAN.replace("Ship on Monday", block));
    assert!(di.has("other.md"));
    di.publish("Hurry").refusal("CONTENT_CONFLICT", "UNRESOLVED_MARKERS");
    di.save("plan.md", format!("```\r\n{}\r\n```", block.replace('\n', "\r\n")));
    di.publish("Hurry").refusal("CONTENT_CONFLICT", "UNRESOLVED_MARKERS");
    assert_eq!(team.remote.tip(), tip);

    di.save("plan.md", "Ship on Saturday\n=======\n").publish("Meet halfway").ok();
    assert!(team.remote.has("mine.md") && !team.remote.ever_held("<<<<<<<"));
}

#[test]
fn a_deletion_a_binary_or_a_folder_against_an_edit_keeps_both() {
    let (team, cy, di) = workers();
    cy.remove("plan.md").save("logo.png", b"\0Cy").save("docs/a.md", "A\n").publish("Change").ok();
    di.save("plan.md", "Mine\n").save("logo.png", b"\0Di").save("docs", "A file\n");

    let error = di.pull().refusal("CONTENT_CONFLICT", "MERGE_CONFLICT");
    assert_eq!(
        column(&error["files"], "reason"),
        ["PATH_CONFLICT", "BINARY_CONFLICT", "TEXT_CONFLICT"]
    );
    assert_eq!(di.read("plan.md"), "<<<<<<< local\nMine\n=======\n>>>>>>> remote\n");
    assert!(di.keeps(b"\0Cy") && di.bytes("logo.png") == b"\0Di" && di.read("docs") == "A file\n");

    di.save("plan.md", "Mine\n").rename("docs", "docs.txt");
    let copy = column(
        &di.publish("Settle").refusal("CONTENT_CONFLICT", "UNRESOLVED_MARKERS")["files"],
        "path",
    );
    di.remove(&copy[0]).publish("Settle").ok();
    assert_eq!([team.remote.read("logo.png"), team.remote.read("docs/a.md")], ["\0Di", "A\n"]);
    assert!(di.has("docs/a.md"));
}

#[test]
fn a_first_pull_refuses_strange_files_and_a_commit_needs_a_pull() {
    let team = Team::with_note("plan.md", PLAN);
    let (cy, url) = (team.newcomer("Cy"), team.remote.url());
    assert_eq!(cy.publish("Early").refusal("INVALID_REQUEST", "PULL_REQUIRED")["action"], "PULL");

    let before = cy.save("plan.md", "Other\n").save("taxes.md", "Private\n").files();
    let error = cy.pull_from(&url).refusal("INVALID_REQUEST", "DIRECTORY_NOT_EMPTY");
    assert_eq!(column(&error["files"], "reason"), ["DIFFERS_FROM_NOTEBOOK", "NOT_IN_NOTEBOOK"]);
    cy.publish("Anyway").refusal("INVALID_REQUEST", "PULL_REQUIRED");
    assert_eq!(cy.files(), before);

    assert_eq!(cy.remove("taxes.md").save("plan.md", PLAN).pull_from(&url).ok()["filesChanged"], 0);
    assert!(team.a.pull_from(&url).is(1).says("cairn sync"));
}

#[test]
fn a_folder_that_was_removed_and_made_again_is_no_mass_deletion() {
    let (team, cy, di) = workers();
    fs::rename(&cy.dir, cy.home.join("old")).unwrap();
    cy.save("new.md", "New\n").publish("Add").refusal("INVALID_REQUEST", "PULL_REQUIRED");
    assert!(team.remote.has("plan.md"));

    let before = di.files();
    fs::remove_dir_all(&di.dir).unwrap();
    fs::create_dir(&di.dir).unwrap();
    di.pull().ok();
    assert_eq!(di.files(), before);
}

#[test]
fn a_change_to_a_protected_file_is_refused_and_never_reset() {
    let team = Team::with_notes(&[
        ("rules/style.md", "Be brief\n"),
        ("work/a.md", "A\n"),
        ("vault/b.md", "B\n"),
    ]);
    let (cy, url) = (team.newcomer("Cy"), team.remote.url());
    let grant = ["--remote", &url, "--prefix", "work", "--read-only", "rules"];
    let call = |verb: &[&str]| cy.cairn(&[verb, &grant].concat());
    let pulled = call(&["pull", "."]).ok();
    assert_eq!([&pulled["readOnly"], &pulled["writable"]], [&json!(["rules"]), &json!(["work"])]);
    assert_eq!(Vec::from_iter(cy.files().into_keys()), ["rules/style.md", "work/a.md"]);

    cy.save("rules/style.md", "Ramble\n").save("work/a.md", "More\n").save("vault/b.md", "Guess\n");
    let error = call(&["commit", ".", "-m", "Edit"]).refusal("INVALID_REQUEST", "READ_ONLY_PATH");
    assert_eq!(column(&error["files"], "path"), ["rules/style.md", "vault/b.md"]);
    call(&["pull", "."]).ok();
    assert_eq!([cy.read("rules/style.md"), team.remote.read("work/a.md")], ["Ramble\n", "A\n"]);

    cy.remove("rules/style.md").remove("vault/b.md");
    call(&["pull", "."]).ok();
    call(&["commit", ".", "-m", "Edit"]).ok();
    assert_eq!(
        [cy.read("rules/style.md"), team.remote.read("work/a.md")],
        ["Be brief\n", "More\n"]
    );
}

#[test]
fn a_folder_keeps_the_bounds_of_its_pull_until_it_is_emptied() {
    let team = Team::with_notes(&[("rules/a.md", "A\n"), ("work/b.md", "B\n"), ("c.md", "C\n")]);
    let (cy, url) = (team.newcomer("Cy"), team.remote.url());
    cy.cairn(&["pull", ".", "--remote", &url, "--prefix", "work", "--read-only", "rules"]).ok();
    for path in ["rules/new.md", "outside.md"] {
        cy.save(path, "New\n").publish("Add").refusal("INVALID_REQUEST", "READ_ONLY_PATH");
        cy.remove(path);
    }
    assert_eq!(cy.cairn(&["pull", ".", "--prefix", "work"]).ok()["readOnly"], json!(["rules"]));
    assert!(!cy.has("c.md"));

    fs::remove_dir_all(&cy.dir).unwrap();
    fs::create_dir(&cy.dir).unwrap();
    cy.pull().ok();
    assert!(cy.has("c.md"));
}

#[test]
fn bad_content_and_bad_messages_are_refused_by_name() {
    let (team, cy, _) = workers();
    let tip = team.remote.tip();
    let key = format!("AKIA{}", "Q7RZP3M9XK2LW5TB");
    for (message, reason) in [
        (" \n", "MESSAGE_BLANK"),
        (&"x".repeat(16_385), "MESSAGE_TOO_LONG"),
        (&key, "MESSAGE_INVALID"),
    ] {
        cy.publish(message).refusal("INVALID_REQUEST", reason);
    }
    for (path, text) in [
        ("keys.md", &*key),
        ("what?.md", "Odd"),
        ("PLAN.md", "Twin"),
        ("big.md", &"x".repeat(5 << 20)),
    ] {
        let error =
            cy.save(path, text).publish("Add").refusal("INVALID_REQUEST", "INVALID_CONTENT");
        assert_eq!(column(&error["files"], "path"), [path]);
        cy.remove(path);
    }
    cy.save("a/x.md", "One")
        .save("A/y.md", "Two")
        .publish("Add")
        .refusal("INVALID_REQUEST", "INVALID_CONTENT");
    symlink(cy.home.join(".gitconfig"), cy.remove("A/y.md").dir.join("link.md")).unwrap();
    cy.publish("Add").refusal("INVALID_REQUEST", "INVALID_CONTENT");
    cy.remove("link.md")
        .save("INDEX.md", "Mine")
        .publish("Add")
        .refusal("INVALID_REQUEST", "READ_ONLY_PATH");
    assert_eq!(team.remote.tip(), tip);

    let committed =
        cy.remove("INDEX.md").save(".env", &key).save("a/x.md~", "Old").publish("Add").ok();
    assert_eq!(committed["ignored"], json!([".env", "a/x.md~"]));
    assert_eq!(cy.read("INDEX.md"), team.remote.read("INDEX.md"));
}

#[test]
fn an_unreachable_remote_leaves_the_edits_for_the_next_commit() {
    let (team, cy, _) = workers();
    cy.save("new.md", "New\n");
    team.remote.offline(|| cy.publish("Add").refusal("STORAGE_FAILURE", "MANIFEST_READ"));
    assert_eq!(cy.publish("Add at last").ok()["filesChanged"], 1);
    assert_eq!(team.remote.git(&["log", "--format=%s", "--", "new.md"]), "Add at last");
}

#[test]
fn a_kill_in_the_middle_of_a_pull_loses_no_edit_and_invents_none() {
    let (team, cy, di) = workers();
    for n in 0..300 {
        cy.save(&format!("many/{n:03}.md"), format!("Note {n}\n"));
    }
    cy.save("plan.md", PLAN.replace("Monday", "Friday")).publish("Add many").ok();
    let mut pull = di.save("plan.md", PLAN.replace("Ana", "Ben")).start(&["pull", "."]);
    eventually("the pull has begun to write", || di.has("many"));
    pull.kill().and_then(|()| pull.wait()).unwrap();

    assert_eq!(column(&di.publish("Ask Ben").ok()["files"], "path"), ["plan.md"]);
    assert_eq!(team.remote.read("plan.md"), PLAN.replace("Monday", "Friday").replace("Ana", "Ben"));
    cy.pull().ok();
    assert_eq!(cy.files(), di.files());
}

#[test]
fn a_notebook_nearby_serves_a_checkout_through_its_daemon() {
    let ana = Machine::with_note("plan.md", PLAN);
    let (daemon, folder) = (ana.serve(), ana.cd("../copy"));
    ana.cairn(&["pull", "../copy"]).ok();
    ana.cairn(&["pull", "inside"]).refusal("INVALID_REQUEST", "MALFORMED_INPUT");

    daemon.append("plan.md", "Tell Ben").ok();
    folder.save("plan.md", PLAN.replace("Monday", "Friday")).publish("Delay").ok();
    assert_eq!(ana.read("plan.md"), PLAN.replace("Monday", "Friday") + "\nTell Ben\n");
    assert_eq!(folder.read("plan.md"), ana.read("plan.md"));
}

#[test]
fn a_checkout_inside_a_notebook_is_refused_unless_that_ignores_it() {
    let team = Team::with_note("plan.md", "Plan\n");
    let pull = || team.a.cairn(&["pull", "inner", "--remote", &team.remote.url()]);

    pull().refusal("INVALID_REQUEST", "MALFORMED_INPUT");

    team.a.save(".gitignore", "inner/\n");
    pull().ok();
}
