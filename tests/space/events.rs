use std::collections::HashMap;
use std::io::{BufRead, BufReader, Lines};

use serde_json::{Value, json};

use super::{hash, serving};
use crate::team::{Daemon, Machine, Team, eventually};

pub(super) struct Stream(Lines<BufReader<ureq::BodyReader<'static>>>);

impl Stream {
    fn open(daemon: &Daemon, route: &str, headers: &[(&str, &str)]) -> Self {
        let body = daemon.raw("GET", route, headers, &[]);
        assert_eq!(body.mime_type(), Some("text/event-stream"));
        Self(BufReader::new(body.into_reader()).lines())
    }

    pub(super) fn of_files(daemon: &Daemon) -> Self {
        let mut stream = Self::open(daemon, "/.events", &[]);
        assert_eq!(stream.fields()[""], "open");
        stream
    }

    /// The next event's fields; none once the stream has ended.
    fn fields(&mut self) -> HashMap<String, String> {
        let lines = self.0.by_ref().map(Result::unwrap).take_while(|line| !line.is_empty());
        let fields = lines.inspect(|line| println!("{line}"));
        fields
            .map(|line| line.split_once(": ").map(|(k, v)| (k.into(), v.into())).unwrap())
            .collect()
    }

    /// The next change to anything but a derived file, which come when they will.
    pub(super) fn change(&mut self) -> Value {
        loop {
            let data = self.fields().remove("data").unwrap();
            if !["INDEX.md", "BACKLINKS.md", "NOTEBOOK.md"].iter().any(|name| data.contains(name)) {
                return serde_json::from_str(&data).unwrap();
            }
        }
    }
}

#[test]
fn a_write_and_a_deletion_carry_their_revision_and_origin() {
    let (_ana, daemon) = serving("Monday\n");
    let mut stream = Stream::of_files(&daemon);

    daemon.put("LICENSE", "Not listed").is(200);
    daemon
        .fs("PUT", "plan.md", &[("X-Client-Id", "tab-1"), ("X-Source", "editor")], "Friday\n")
        .is(200);

    let time = &daemon.listed("plan.md").unwrap()["lastModified"];
    let expected = json!({
        "name": "plan.md", "action": "change", "lastModified": time,
        "revision": {"algorithm": "sha256", "hash": hash("Friday\n"), "size": 7, "lastModified": time},
        "origin": {"kind": "user", "displayName": "Ana", "clientId": "tab-1", "source": "editor"},
    });
    assert_eq!(stream.change(), expected);

    daemon
        .fs("DELETE", "plan.md", &[("X-Client-Id", &"x".repeat(65)), ("X-Source", "?")], "")
        .is(200);
    let deleted = stream.change();
    assert_eq!([&deleted["action"], &deleted["lastModified"]], [&json!("delete"), &json!(0)]);
    assert_eq!(deleted["revision"]["hash"], hash("Friday\n"));
    assert_eq!(deleted["origin"], json!({"kind": "user", "displayName": "Ana"}));
}

#[test]
fn a_save_is_told_once_as_external_and_without_an_address() {
    let ana = Machine::alone();
    let daemon = ana.configure("user.name", "ana@example.com").serve();
    let mut stream = Stream::of_files(&daemon);

    ana.save("draft.md", "Friday\n");
    let saved = stream.change();
    assert_eq!(saved["revision"]["hash"], hash("Friday\n"));
    assert_eq!(saved["origin"], json!({"kind": "external", "displayName": "External (ana)"}));
    assert_eq!(daemon.post("/.revisions/", json!({})).ok()["committed"], true);

    eventually("the branch has it", || ana.has_committed("draft.md"));
    ana.remove("draft.md");
    assert_eq!(stream.change(), json!({"name": "draft.md", "action": "delete", "lastModified": 0}));
    daemon.add("VPN");
    assert_eq!(stream.change()["origin"], json!({"kind": "user", "displayName": "ana"}));
}

#[test]
fn what_a_sync_brings_is_told_with_its_author() {
    let team = Team::new();
    let daemon = team.a.serve();
    let mut stream = Stream::of_files(&daemon);

    team.b.commit("plan.md", "Friday\n").push_by_hand();
    daemon.sync();

    assert_eq!(stream.change()["origin"], json!({"kind": "external", "displayName": "Ben"}));
}

#[test]
fn a_flood_is_a_resync_for_silverbullet_and_every_event_for_v1() {
    let team = Team::new();
    let daemon = team.a.serve();
    let (mut files, mut all) =
        (Stream::of_files(&daemon), Stream::open(&daemon, "/v1/events", &[]));
    assert_eq!(all.fields()["event"], "open");

    let paths: Vec<_> = (100..400).map(|n| format!("{n}.md")).collect();
    paths.iter().for_each(|path| _ = team.b.save(path, path));
    team.b.sync();
    daemon.sync();

    assert_eq!(files.change(), json!({"name": "", "action": "resync", "lastModified": 0}));
    paths.iter().for_each(|path| assert_eq!(all.change()["path"], *path));
    daemon.put("after.md", "x").is(200);
    assert_eq!(files.change()["name"], "after.md");
}

#[test]
fn the_v1_stream_resumes_from_an_id_and_says_when_it_cannot() {
    let (ana, daemon) = serving("Monday\n");
    let client = cairn_api::Client::new(&daemon.url, daemon.token.as_ref().unwrap());
    let opened = client.events(None).unwrap().next().unwrap().cursor;
    for path in ["one.txt", "two.txt"] {
        daemon.put(path, "x").is(200);
    }

    let events = client.events(Some(&opened)).unwrap().flat_map(|page| page.events);
    let first = events.into_iter().find(|event| event.path.ends_with(".txt")).unwrap();
    assert_eq!((&*first.path, first.etag), ("one.txt", format!("sha256:{}", hash("x"))));
    let resume =
        |daemon: &Daemon| Stream::open(daemon, "/v1/events", &[("Last-Event-ID", &first.id)]);
    assert_eq!(resume(&daemon).change()["path"], "two.txt");
    assert!(daemon.get("/v1/openapi.json").ok()["paths"]["/v1/events"]["get"].is_object());

    daemon.stop();
    assert_eq!(resume(&ana.serve()).fields()["event"], "resync");
}

#[test]
fn shutting_down_ends_a_stream_cleanly() {
    let daemon = Machine::alone().serve();
    let mut stream = Stream::of_files(&daemon);
    daemon.stop();
    assert!(stream.fields().is_empty());
}

#[test]
fn a_silent_stream_is_pinged() {
    let daemon = Machine::alone().serve();
    let ping = Stream::of_files(&daemon).fields();
    assert_eq!([&ping["event"], &ping["data"]], ["ping", "{}"]);
}
