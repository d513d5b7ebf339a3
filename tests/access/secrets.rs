//! Credentials stay out of git.

use serde_json::json;

use crate::team::{Machine, Team, column, text};

/// Put together here, so that the repository holds none.
fn credential(end: &str) -> String {
    format!("{}_{}{end}", "ghp", "q7Zk2Rv9Lm4".repeat(3))
}

#[test]
fn a_write_with_a_credential_is_refused_by_rule_and_line_but_not_by_value() {
    let ana = Machine::with_note("plan.md", "One\nTwo\n");
    let (secret, before) = (credential("abc"), ana.accepted());
    let body = format!("Deploy with\r\n{secret}\r\n");

    for (arguments, place) in [
        (&["add", "Deploys", "--body", &body][..], "line 2 of the body"),
        (&["add", &secret], "the title"),
        (&["append", "plan.md", &secret], "line 4 of plan.md"),
        (&["set", "plan.md", "login", &secret], "line 2 of plan.md"),
        (&["move", "plan.md", &secret], "the path"),
        (&["add", "Deploys", "--idempotency-key", &secret], "the idempotency key"),
    ] {
        let error = ana.cairn(arguments).error(1, "secret").to_string();
        assert!(error.contains(place) && error.contains("github-token"), "{error}");
        assert!(!error.to_lowercase().contains("q7zk"), "{error}");
    }
    assert_eq!(ana.accepted(), before);
    ana.cairn(&["add", "Deploys", "--body", &format!("ghp_{}", "x".repeat(36))]).ok();
}

#[test]
fn a_save_with_a_credential_is_left_out_and_unseen_until_it_is_mended() {
    let team = Team::with_note("plan.md", "Clean\n");
    let secret = credential("abc");
    team.a.save("plan.md", format!("Clean\n{secret}\n")).save("key.txt", &secret);
    team.a.save("other.md", "[key](key.txt)\n").sync();

    let left_out = team.a.status()["left_out"].take();
    assert_eq!(column(&left_out, "path"), ["key.txt", "plan.md"]);
    assert!(
        text(&left_out[1]["reason"]).contains("line 2") && !left_out.to_string().contains("q7Zk")
    );
    assert_eq!(team.a.show("plan.md")["body"], "Clean\n");
    assert!(team.remote.has("other.md") && !team.remote.ever_held(&secret));
    assert!(team.a.read("plan.md").contains(&secret));

    team.a.save("plan.md", "Clean\nSee the vault\n").sync();
    assert_eq!(team.remote.read("plan.md"), "Clean\nSee the vault\n");
}

#[test]
fn a_credential_that_is_in_history_already_blocks_only_new_ones() {
    let (ana, secret) = (Machine::alone(), credential("abc"));
    ana.commit("old.md", &format!("{secret}\n")).sync();

    ana.cairn(&["append", "old.md", "More"]).ok();
    ana.cairn(&["move", "old.md", "new.md"]).ok();
    ana.rename("new.md", "newer.md").sync();
    assert!(ana.has_committed("newer.md"));
    ana.cairn(&["append", "newer.md", &credential("xyz")]).error(1, "secret");
    ana.cairn(&["edit", "newer.md", "--replace", &secret, "--with", "Revoked"]).ok();
}

#[test]
fn the_allow_list_takes_a_fingerprint_or_a_path() {
    let (ana, secret) = (Machine::with_note("fixtures/a.md", "One\n"), credential("abc"));
    ana.save("saved.md", &secret);
    let daemon = ana.serve();
    let add = |body: &str| daemon.post("/v1/notes", json!({"title": "A fixture", "body": body}));
    let error = add(&secret).error(422, "secret");
    let fingerprint = text(&error["next"]).split('"').nth(1).unwrap();

    let lists = format!("{{ allow = [\"{fingerprint}\"], allow_paths = [\"fixtures/**\"] }}");
    ana.share_setting("secrets", &lists);

    add(&secret).ok();
    add(&credential("xyz")).error(422, "secret");
    daemon.append("fixtures/a.md", &credential("xyz")).ok();
    ana.sync();
    assert!(ana.has_committed("saved.md"));
}
