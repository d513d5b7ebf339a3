//! Making, using and ending tokens.

use crate::team::{Machine, at_once, column, eventually, files_under};

#[path = "../../crates/api/examples/remember.rs"]
#[expect(dead_code, reason = "its `main` only reads the environment")]
mod example;

#[test]
fn a_token_works_at_once_signs_its_writes_and_ends_at_once() {
    let ana = Machine::alone();
    let (guest, _) = ana.serve_guest(&["--prefix", "agents/one/", "--email", "g@example.invalid"]);

    let note = guest.add("Deploys need the VPN");
    assert!(note.path.starts_with("agents/one/memory/"), "{}", note.path);
    ana.sync();
    let author = ana.git(&["log", "--format=%an %ae", "--", &note.path]);
    assert_eq!(author.trim(), "guest g@example.invalid");

    ana.cairn(&["token", "revoke", "Guest"]).ok();
    guest.get("/v1/status").error(401, "unauthorized");
    ana.cairn(&["token", "revoke", "guest"]).error(1, "not_found");
}

#[test]
fn a_token_outlives_the_daemon_and_is_stored_nowhere() {
    let ana = Machine::alone();
    let printed = ana.cairn_plain(&["token", "create", "bot", "--read-only", "rules"]).is(0);
    let token = printed.output.trim();
    assert!(printed.stderr.contains("rules: read\n"), "{}", printed.stderr);

    let mut daemon = ana.serve();
    daemon.token = Some(token.into());
    daemon.status();

    assert!(!ana.cairn(&["token", "list"]).is(0).says(token));
    let stored = files_under(&ana.dir.join(".git/cairn/state/tokens"));
    assert!(stored.values().any(|bytes| String::from_utf8_lossy(bytes).contains("bot")));
    for (name, bytes) in stored {
        assert!(!format!("{name}{}", String::from_utf8_lossy(&bytes)).contains(&token[6..]));
    }
}

#[test]
fn a_token_stops_working_when_it_expires() {
    let ana = Machine::alone();
    let (mut guest, _) = ana.serve_guest(&["--expires", "30d"]);
    guest.status();

    guest.token = Some(ana.token("brief", &["--expires", "1s"]));
    eventually("the token expires", || guest.get("/v1/status").status == 401);
    assert_eq!(ana.cairn(&["token", "list"]).ok()["tokens"][0]["expired"], true);
}

#[test]
fn of_tokens_made_at_once_none_is_lost_and_no_name_is_given_twice() {
    let ana = Machine::alone();
    let made = at_once(8, |n| ana.cairn(&["token", "create", &format!("bot-{}", n / 2)]));

    assert_eq!(made.iter().filter(|answer| answer.succeeded()).count(), 4);
    let names = column(&ana.cairn(&["token", "list"]).ok()["tokens"], "name");
    assert_eq!(names, ["bot-0", "bot-1", "bot-2", "bot-3"]);
}

#[test]
fn a_doubtful_request_makes_no_token() {
    let ana = Machine::alone();
    for options in [
        &["bot", "--prefix", ""][..],
        &["bot", "--read-only", "rules/*"],
        &["bot", "--scopes", "write", "--read-only", "rules"],
        &["bot", "--expires", "soon"],
        &["bot", "--email", "a@b>\nc"],
        &["External (Ana)"],
    ] {
        ana.cairn(&[&["token", "create"], options].concat()).error(1, "invalid_request");
    }
    ana.cairn(&["token", "create", "bot", "--scopes", "admin"]).error(2, "invalid_request");
    assert_eq!(ana.cairn(&["token", "list"]).ok()["tokens"], serde_json::json!([]));
}

#[test]
fn the_clients_example_runs() {
    let (guest, _) = Machine::alone().serve_guest(&[]);
    let client = cairn_api::Client::new(&guest.url, guest.token.as_ref().unwrap());

    let report = example::remember(&client).unwrap();
    assert_eq!(report, "Deploys need the VPN: Superseded\nDeploys need SSO: Current");
}
