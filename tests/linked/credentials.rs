//! Publishing while the writer is an agent's server, which was started without the user's keys.

use serde_json::json;

use crate::team::{Agent, HttpServer, Machine, Mode, PATIENT, Team, eventually, files_under};

/// No client knows to pass this on.
const KEY: (&str, &str) = ("OUR_FORGE_PASSWORD", "secret");

/// Ana's linked code, her server, and the path of a note that it cannot publish.
fn stranded(team: &Team, server: &HttpServer) -> (Machine, Agent, String) {
    let ana = team.a.new_code("shop");
    let helper = r#"!f() { echo username=ana; echo "password=${OUR_FORGE_PASSWORD:?}"; }; f"#;
    ana.configure("credential.helper", helper);
    server.set(Mode::Private);
    ana.cairn_with_env(&[KEY], &["link", &server.url()]).ok();
    let mut agent = ana.agent(&["--linked"]);
    let path = agent.remember("Stranded");
    (ana, agent, path)
}

#[test]
fn a_sync_in_a_terminal_uses_the_terminals_keys_and_the_writer_keeps_none() {
    let team = Team::before_init();
    let server = HttpServer::start(&team.remote);
    let (ana, mut agent, path) = stranded(&team, &server);
    let diagnosis = ana.cairn_with_env(&[KEY], &["doctor"]).is(1);
    assert!(diagnosis.says("but not the process that writes this notebook"));

    ana.cairn_with_env(&[KEY], &["sync"]).ok();

    assert!(team.remote.has(&path));
    agent.refusal(
        "remember",
        json!({"title": "Still without keys", "publish": true}),
        "unpublished",
    );
    assert!(
        ana.cairn_with_env(&[KEY], &["add", "From the terminal", "--publish"]).receipt().published
    );
}

#[test]
fn a_hook_publishes_what_the_server_cannot() {
    let team = Team::before_init();
    let server = HttpServer::start(&team.remote);
    let (ana, _agent, path) = stranded(&team, &server);
    let event = json!({"hook_event_name": "PostToolUse", "tool_name": "mcp__cairn__remember"});

    let hook =
        format!("echo '{event}' | {}={} {}={} $0 hook codex", KEY.0, KEY.1, PATIENT.0, PATIENT.1);
    drop(ana.run("sh", &["-c", &hook, env!("CARGO_BIN_EXE_cairn")]).is(0));

    eventually("the remote has it", || team.remote.has(&path));
}

#[test]
fn setup_names_the_variables_that_git_needs_and_stores_no_value() {
    let (_team, ana, _) = Team::in_code();
    let set = [
        ("SSH_AUTH_SOCK", "/hunter2"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2"),
        ("AWS_PROFILE", "hunter2"),
    ];

    for client in ["codex", "gemini", "cursor", "vscode", "windsurf"] {
        let config =
            ana.cairn_with_env(&set, &["setup", client, "--write"]).ok()["config"].to_string();
        assert!(set.iter().all(|(name, _)| config.contains(name)), "{config}");
    }
    ana.cairn_with_env(&set, &["setup", "claude-desktop", "--write"]).ok();

    assert!(
        files_under(&ana.home)
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2"))
    );
}
