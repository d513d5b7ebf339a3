use serde_json::json;

use super::edit;
use super::events::Stream;
use crate::team::{Machine, column, eventually, note_url};

#[test]
fn every_write_is_refused_and_git_is_left_as_it_was() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    ana.configure("cairn.quietSeconds", "0").save("draft.md", "Soon\n");
    let state = || (ana.git(&["for-each-ref"]), ana.git(&["count-objects", "-v"]), ana.files());
    let before = state();
    let daemon = ana.serve_with(&["--read-only"]);

    daemon.put("plan.md", "Friday\n").is(403);
    daemon.fs("DELETE", "plan.md", &[], "").is(403);
    daemon.post("/.fs/plan.md", edit("Monday\n", "Monday\n")).is(403);
    daemon.post("/v1/notes", json!({"title": "VPN"})).error(403, "forbidden");
    daemon.append("plan.md", "More").error(403, "forbidden");
    daemon.request("DELETE", &note_url("plan.md"), &[], "").error(403, "forbidden");
    for route in ["/.revisions/", "/v1/sync", "/v1/index"] {
        daemon.post(route, json!({})).is(403);
    }
    let config = daemon.get("/.config").ok();
    assert!(config["readOnly"] == true && config["revisions"] == "unmanaged");
    assert_eq!(daemon.listed("draft.md").unwrap()["perm"], "ro");
    daemon.status();
    daemon.get("/.revisions/plan.md").ok();
    assert_eq!(daemon.text_of("draft.md"), "Soon\n");

    daemon.stop();
    assert!(state() == before);
}

#[test]
fn a_plain_repository_is_served_as_people_change_it() {
    let ana = Machine::before_init();
    ana.git(&["init", "-b", "trunk"]);
    let daemon = ana.serve_with(&["--read-only"]);
    let mut stream = Stream::of_files(&daemon);

    ana.save("plan.md", "Monday\n");
    assert_eq!(stream.change()["name"], "plan.md");
    ana.commit("plan.md", "Monday\n");
    let authors = || column(&daemon.get("/.revisions/plan.md").ok()["revisions"], "author");
    eventually("the commit shows", || authors() == ["Ana"]);
    ana.remove("plan.md");

    assert_eq!(stream.change()["action"], "delete");
    daemon.stop();
    assert_eq!(ana.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/trunk");
    assert!(ana.files().is_empty());
}

#[test]
fn a_writer_can_work_beside_it() {
    let ana = Machine::alone();
    let daemon = ana.serve_with(&["--read-only"]);
    let added = ana.add("Deploys need the VPN");
    eventually("the note shows", || daemon.note(&added.id).succeeded());
}
