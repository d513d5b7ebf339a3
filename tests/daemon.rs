//! Starting, guarding and stopping `cairn serve`.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::team::{Machine, Team, eventually};

#[test]
fn one_command_makes_a_notebook_and_serves_it() {
    let ana = Machine::before_init();

    let daemon = ana.serve_with(&["--init"]);
    let added = daemon.add("First");
    daemon.stop();

    assert_eq!(ana.serve_with(&["--init"]).note(&added.id).ok()["title"], "First");
}

#[test]
fn the_first_start_makes_a_private_token_that_lasts() {
    let ana = Machine::alone();
    ana.serve_without_token(&[]).stop();
    let file = ".git/cairn/state/token";
    let token = ana.read(file).trim().to_owned();

    let mut daemon = ana.serve_without_token(&[]);

    daemon.get("/v1/status").error(401, "unauthorized");
    daemon.token = Some(token);
    assert_eq!(daemon.status()["daemon"], true);
    assert_eq!(ana.dir.join(file).metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn every_route_needs_the_token() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    let (work, mut daemon) = (ana.work(), ana.serve());
    let right = daemon.token.clone().unwrap();
    let routes = [
        ("GET", "/v1/notes", ""),
        ("POST", "/v1/notes", r#"{"title": "T", "body": "x"}"#),
        ("GET", "/v1/notes/plan.md", ""),
        ("DELETE", "/v1/notes/plan.md", ""),
        ("POST", "/v1/notes/plan.md/edits", r#"{"op": "append", "text": "x"}"#),
        ("POST", "/v1/notes/plan.md/retract", r#"{"reason": "x"}"#),
        ("GET", "/v1/conflicts", ""),
        ("POST", "/v1/conflicts/x/resolve", r#"{"text": "x"}"#),
        ("POST", "/v1/sync", ""),
        ("GET", "/v1/status", ""),
    ];

    for token in [None, Some(""), Some("wrong"), Some(&right[..8])] {
        daemon.token = token.map(str::to_owned);
        for (method, path, body) in routes {
            daemon.request(method, path, &[], body).error(401, "unauthorized");
        }
    }

    daemon.stop();
    assert_eq!(ana.work(), work);
}

#[test]
fn a_signal_stops_the_daemon_with_the_branch_up_to_date() {
    let ana = Machine::alone();
    for signal in [Signal::TERM, Signal::INT] {
        let daemon = ana.serve();
        let added = daemon.add(&format!("Before {signal:?}"));

        assert_eq!(daemon.stop_with(signal).code(), Some(0));

        assert!(ana.has_committed(&added.path) && ana.is_clean());
        assert_eq!(ana.status()["daemon"], false);
    }
}

#[test]
fn a_write_is_on_disk_at_once_and_on_the_branch_soon() {
    let ana = Machine::alone();
    let daemon = ana.serve();

    let added = daemon.add("VPN");

    assert!(ana.read(&added.path).contains("Worth knowing."));
    eventually("the branch has the note", || ana.has_committed(&added.path) && ana.is_clean());
}

#[test]
fn a_read_only_daemon_reads_and_commits_nothing() {
    let ana = Machine::with_note("plan.md", "One\n");
    let tips = (ana.tip(), ana.accepted());
    let daemon = ana.configure("cairn.quietSeconds", "0.1").serve_with(&["--read-only"]);

    daemon.post("/v1/notes", json!({"title": "T", "body": "x"})).error(403, "forbidden");
    daemon.append("plan.md", "x").error(403, "forbidden");
    ana.save("plan.md", "Two\n");
    daemon.comes_to_read("plan.md", "Two\n");

    daemon.stop();
    assert_eq!((ana.tip(), ana.accepted()), tips);
}

#[test]
fn a_port_in_use_is_named() {
    let daemon = Machine::alone().serve();
    let address = daemon.url.trim_start_matches("http://");

    assert!(Machine::alone().cairn_plain(&["serve", "--listen", address]).is(1).says(address));
}

#[test]
fn one_daemon_serves_several_notebooks_apart_and_outlives_one_that_is_deleted() {
    let (team, [second, third]) = (Team::new(), [(); 2].map(|()| Machine::alone()));
    let others = ["--also", &second.location(), "--also", &third.location()];
    let mut daemon = team.a.serve_with(&[&["--sync-every", "0.25"], &others[..]].concat());
    let (first_url, token) = (daemon.url.clone(), team.a.token("reader", &[]));

    let own = daemon.add("Deploys need the VPN");
    daemon.url = daemon.other_urls[0].clone();
    let other = daemon.add("The office is closed on Fridays");

    daemon.note(&own.id).error(404, "not_found");
    assert_eq!((second.list("id"), &second.status()["daemon"]), (vec![other.id], &true.into()));
    let owners = daemon.token.replace(token);
    assert!(!daemon.get("/v1/notes").succeeded(), "one notebook's token opened another");
    daemon.token = owners;
    eventually("the first is published", || team.remote.has(&own.path));

    std::fs::remove_dir_all(&third.dir).unwrap();
    daemon.url = daemon.other_urls[1].clone();
    eventually("its port is closed", || daemon.try_request("GET", "/.ping", &[], "").is_err());
    daemon.url = first_url;
    daemon.note(&own.id).ok();
}
