//! Citing code, and what readers are told once it has changed.

use serde_json::json;

use crate::team::{Machine, Team, column, quoted};

pub(super) const LIMITS: &str =
    "const POOL_SIZE: u32 = 10;\nconst RETRIES: u32 = 3;\nconst TIMEOUT: u32 = 30;\n";
pub(super) const TEN: &str = "The pool has 10 connections";

pub(super) fn in_code() -> (Team, Machine, Machine) {
    let (team, ana, ben) = Team::in_code();
    ana.commit("src/limits.rs", LIMITS);
    ben.git(&["pull", "--quiet"]);
    (team, ana, ben)
}

#[test]
fn a_citation_is_recorded_without_its_code_and_judged_in_each_checkout() {
    let (team, ana, ben) = in_code();
    let note = ana.cd("src").cite(TEN, "limits.rs:1");
    ana.sync();
    ben.sync();

    ben.save("src/limits.rs", LIMITS.replace("10", "20"));

    assert_eq!([ana.evidence(&note), ben.evidence(&note)], ["holds", "changed"]);
    assert_eq!(
        ben.show(&note.id)["cites"],
        json!([{"path": "src/limits.rs", "lines": "1", "evidence": "changed"}])
    );
    assert!(team.remote.read(&note.path).contains(&ana.tip()));
    assert!(!team.remote.stores("POOL_SIZE"));
}

#[test]
fn without_the_code_a_note_is_read_and_nothing_can_be_cited() {
    let (team, ana, _) = in_code();
    let note = ana.cite(TEN, "src/limits.rs:1");
    ana.sync();

    let reader = team.git_clone("Cy");

    assert_eq!(reader.evidence(&note), "unknown");
    reader
        .cairn(&["add", "More", "--cite", "NOTEBOOK.md"])
        .refused("invalid_request", "no linked code");
    assert_eq!(reader.cairn(&["audit"]).ok()["findings"], json!([]));
}

#[test]
fn only_the_owner_of_a_daemon_reaches_the_code() {
    let (_team, ana, _) = in_code();
    let (note, token) = (ana.cite(TEN, "src/limits.rs:1"), ana.token("guest", &[]));
    let mut daemon = ana.serve();
    assert_eq!(daemon.note(&note.id).ok()["evidence"], "holds");

    daemon.token = Some(token);

    assert_eq!(daemon.note(&note.id).ok()["evidence"], "unknown");
    daemon
        .post("/v1/notes", json!({"title": "More", "cites": ["src/limits.rs"]}))
        .error(400, "invalid_request");
}

#[test]
fn a_file_whose_name_speaks_of_secrets_can_be_cited() {
    let (_team, ana, _) = in_code();
    for path in ["src/api_key.rs", "auth/secret", "token.ts", "config/password"] {
        let note = ana.commit(path, LIMITS).cite(&format!("Limits are in {path}"), path);

        assert_eq!(
            ana.cairn(&["confirm", &note.id, "--cite", &format!("{path}:2")]).ok()["state"],
            "current"
        );
    }
}

#[test]
fn a_note_in_doubt_is_marked_and_comes_after_one_that_holds() {
    let (_team, ana, _) = in_code();
    ana.cite("The database pool is retried three times", "src/limits.rs:2");
    ana.cite("The database pool has 10 connections", "src/limits.rs:1");
    let listed = |arguments: &[&str], list: &str| {
        column(&ana.cairn(arguments).ok()[list], "title")[0].clone()
    };
    let asked = [
        (&["search", "database pool"][..], "hits"),
        (&["context", "database pool"], "notes"),
        (&["context", "--file", "src/limits.rs"], "notes"),
    ];
    assert!(asked.iter().all(|(arguments, list)| listed(arguments, list).contains("10")));

    ana.save("src/limits.rs", LIMITS.replace("10", "20"));

    for (arguments, list) in asked {
        assert_eq!(column(&ana.cairn(arguments).ok()[list], "evidence"), ["holds", "changed"]);
        assert!(ana.cairn_plain(arguments).says("evidence changed"));
    }
}

#[test]
fn an_agent_that_edits_cited_lines_is_told_once_and_still_hears_of_the_correction() {
    let (_team, ana, _) = in_code();
    let (note, conversation) = (ana.cite(TEN, "src/limits.rs:1"), ana.conversation("one"));
    assert_eq!(quoted(&conversation.uses("Read", "src/limits.rs"))[0]["evidence"], "holds");

    ana.save("src/limits.rs", LIMITS.replace("10", "20"));
    let told = conversation.uses("Edit", "src/limits.rs");

    assert_eq!(quoted(&told), [json!({"id": note.id, "title": TEN, "evidence": "changed"})]);
    assert!(told.contains("Check the code"));
    assert_eq!(conversation.uses("Edit", "src/limits.rs"), "");
    ana.supersede(&note, "The pool has 20 connections");
    assert_eq!(quoted(&conversation.prompt("Go on"))[0]["state"], "superseded");
}

#[test]
fn confirming_renews_the_evidence_wherever_it_is_now() {
    let (_team, ana, _) = in_code();
    let note = ana.cite("The pool's size is fixed", "src/limits.rs:1");
    ana.commit("src/limits.rs", &format!("use std::io;\n{}", LIMITS.replace("10", "20")));

    ana.cairn(&["confirm", note.shortid()]).ok();

    let shown = ana.show(&note.id);
    assert_eq!(
        shown["cites"],
        json!([{"path": "src/limits.rs", "lines": "2", "evidence": "holds"}])
    );
    assert!(shown["fields"]["verified"].is_string());
    assert_eq!(ana.save("src/limits.rs", LIMITS).evidence(&note), "changed");
}

#[test]
fn evidence_that_is_gone_is_renewed_only_by_citing_other_lines() {
    let (_team, ana, _) = in_code();
    let note = ana.cite(TEN, "src/limits.rs:1");
    ana.remove("src/limits.rs").commit("app.toml", "pool = 10\n");

    ana.cairn(&["confirm", &note.id]).refused("invalid_request", "cannot be found");
    ana.agent(&[])
        .call("edit_note", json!({"ref": note.id, "op": "confirm", "cites": ["app.toml:1"]}));

    assert_eq!(ana.evidence(&note), "holds");
}

#[test]
fn a_citation_that_was_typed_by_hand_is_recorded_by_confirming_it() {
    let (_team, ana, _) = in_code();
    let note = ana.add(TEN);
    ana.cairn(&["set", &note.id, "cites", r#"["src/limits.rs:1"]"#]).ok();
    assert_eq!(ana.evidence(&note), "unknown");

    ana.cairn(&["confirm", &note.id]).ok();

    assert_eq!(ana.evidence(&note), "holds");
}
