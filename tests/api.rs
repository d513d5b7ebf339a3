//! The note routes of `/v1`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::team::{Machine, column, note_url, text};

#[test]
fn a_new_note_is_201_and_its_repeat_is_200() {
    let daemon = Machine::alone().serve();
    let note = json!({"title": "VPN", "body": "x"});

    let first = daemon.post("/v1/notes", note.clone()).is(201).receipt();
    let again = daemon.post("/v1/notes", note).is(200).receipt();

    assert!(again.duplicate && !first.duplicate && !first.published);
    assert_eq!(again.id, first.id);
}

#[test]
fn a_note_has_the_same_shape_over_http_and_in_the_cli() {
    let ana = Machine::with_note("Team notes/plan é.md", "Soon\n");
    let daemon = ana.serve();
    let note = json!({
        "title": "Use Postgres", "body": "See [[plan é]].\n", "kind": "decision",
        "tags": ["db"], "in": "work", "sources": ["RFC 12"],
    });
    let added = daemon.post("/v1/notes", note).receipt();

    let answer = daemon.note(&added.path).is(200);

    let expected = json!({
        "id": added.id, "path": added.path, "etag": added.etag, "kind": "decision",
        "title": "Use Postgres", "tags": ["db"], "state": "current", "contested": false,
        "body": "See [[plan é]].\n", "superseded_by": [], "links": ["Team notes/plan é.md"],
        "backlinks": [], "problems": [],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&answer.json()[field], value, "{field}");
    }
    assert_eq!(answer.header("etag").trim_matches('"'), added.etag.unwrap().trim_matches('"'));
    assert_eq!(answer.json(), ana.show(&added.id));
    assert!(added.path.starts_with("work/decisions/") && ana.read(&added.path).contains("RFC 12"));
    assert_eq!(daemon.note("Team notes/plan é.md").ok()["backlinks"], json!([added.path]));
}

#[test]
fn tags_may_be_a_list_or_text() {
    let daemon = Machine::alone().serve();

    for (title, tags) in [("List", json!(["ops", "db"])), ("Text", json!("ops, db"))] {
        let added = daemon.post("/v1/notes", json!({"title": title, "body": "x", "tags": tags}));
        assert_eq!(daemon.note(&added.receipt().id).ok()["tags"], json!(["ops", "db"]));
    }
}

#[test]
fn a_list_is_narrowed_by_kind_tag_and_folder() {
    let daemon = Machine::alone().serve();
    for note in [
        json!({"title": "Decided", "body": "x", "kind": "decision"}),
        json!({"title": "Tagged", "body": "Inline #ops tag"}),
        json!({"title": "Filed", "body": "x", "in": "work"}),
        json!({"title": "Near miss", "body": "x", "in": "workshop"}),
    ] {
        daemon.post("/v1/notes", note).ok();
    }
    let titles = |query| column(&daemon.get(&format!("/v1/notes?{query}")).ok()["notes"], "title");

    assert_eq!(titles("kind=decision"), ["Decided"]);
    assert_eq!(titles("tag=ops"), ["Tagged"]);
    assert_eq!(titles("under=work"), ["Filed"]);
}

#[test]
fn a_retracted_note_is_listed_only_with_all() {
    let daemon = Machine::alone().serve();
    let id = daemon.add("Wrong").id;
    let ids = |path| column(&daemon.get(path).ok()["notes"], "id");

    daemon.post(&format!("{}/retract", note_url(&id)), json!({"reason": "Typo"})).ok();

    assert_eq!(daemon.note(&id).ok()["state"], "retracted");
    assert!(!ids("/v1/notes").contains(&id) && ids("/v1/notes?all=true").contains(&id));
}

#[test]
fn paging_meets_each_note_once_even_while_notes_arrive() {
    let daemon = Machine::alone().serve();
    let added: Vec<_> = (0..10).map(|n| daemon.add(&format!("Fact {n}")).id).collect();

    let mut page = daemon.get("/v1/notes?limit=3").ok();
    let mut seen = column(&page["notes"], "id");
    assert_eq!(seen.len(), 3);
    while let Value::String(next) = &page["next"] {
        assert!(seen.len() < 100, "the pages do not end");
        daemon.add(&format!("A latecomer {}", seen.len()));
        let cursor = utf8_percent_encode(next, NON_ALPHANUMERIC);
        page = daemon.get(&format!("/v1/notes?limit=3&cursor={cursor}")).ok();
        seen.extend(column(&page["notes"], "id"));
    }

    for id in added {
        assert_eq!(seen.iter().filter(|other| **other == id).count(), 1, "{id}");
    }
}

#[test]
fn the_cli_follows_every_page() {
    let ana = Machine::alone();
    for n in 0..1100 {
        ana.save(&format!("pages/{n}.md"), format!("Page {n}\n"));
    }
    ana.sync();

    assert_eq!(ana.list("path").len(), 1100);
    assert!(ana.serve().get("/v1/notes").ok()["next"].is_string());
}

#[test]
fn a_malformed_request_is_400_and_changes_nothing() {
    let ana = Machine::alone();
    let (tip, daemon) = (ana.tip(), ana.serve());

    for note in [
        json!({"body": "No title"}),
        json!({"title": "  ", "body": "x"}),
        json!({"title": 5, "body": "x"}),
        json!({"title": "T", "body": "x", "kind": "rumour"}),
        json!({"title": "T", "body": "x", "in": "../outside"}),
        json!({"title": "T", "body": "x", "in": ".git"}),
    ] {
        daemon.post("/v1/notes", note).error(400, "invalid_request");
    }
    daemon.request("POST", "/v1/notes", &[], "{\"title\":").error(400, "invalid_request");
    daemon.get("/v1/notes?limit=many").error(400, "invalid_request");

    daemon.stop();
    assert_eq!(ana.tip(), tip);
    assert!(ana.is_clean() && !ana.has("../outside"));
}

#[test]
fn what_does_not_exist_is_404() {
    let daemon = Machine::alone().serve();

    daemon.note("nowhere.md").error(404, "not_found");
    daemon.append("nowhere.md", "x").error(404, "not_found");
    daemon.get("/v1/nothing").error(404, "not_found");
    let orphan = json!({"title": "T", "body": "x", "supersedes": ["0badcafe"]});
    daemon.post("/v1/notes", orphan).error(404, "not_found");
}

#[test]
fn a_reference_reaches_nothing_outside_the_notes() {
    let ana = Machine::alone();
    ana.save("../private.md", "Not for the notebook\n");
    let daemon = ana.serve();

    for reference in ["../private.md", ".git/config", &format!("{}/../private.md", ana.location())]
    {
        assert!(matches!(daemon.note(reference).status, 400 | 404), "{reference}");
    }
}

#[test]
fn a_shortid_that_fits_two_notes_is_refused_with_both() {
    let names = ["2026-01-01-one-3fa9c2d1", "2026-01-02-two-3fa9c2d1"];
    let ana = Machine::alone();
    for name in names {
        ana.save(&format!("memory/{name}.md"), format!("---\nkind: memory\ntitle: {name}\n---\n"));
    }
    ana.sync();

    let error = ana.serve().note("3fa9c2d1").error(409, "ambiguous").to_string();

    assert!(names.iter().all(|name| error.contains(name)), "{error}");
}

#[test]
fn limits_are_refused_by_name_and_just_below_them_all_is_well() {
    let daemon = Machine::alone().serve();
    let add = |title: String, body: String| {
        daemon.post("/v1/notes", json!({"title": title, "body": body}))
    };

    add("é".repeat(500), "x".into()).ok();
    add("Large".into(), "A line of text.\n".repeat(((4 << 20) - 1024) / 16)).ok();

    let title = add("é".repeat(501), "x".into()).error(413, "too_large");
    let body = add("Larger".into(), "x".repeat(4 << 20)).error(413, "too_large");
    assert!(text(&title["message"]).contains("500") && text(&body["message"]).contains("4 MiB"));
}
