//! The real clients from npm, each against a scripted model, where only loopback can be reached.
//!
//! `tests/clients/agents` has the driver. Each client finds Cairn only through what `setup` wrote.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{ABOUT_THE_VPN, VPN};
use crate::team::{Machine, PATIENT, Team, install_client, skip};

const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugin");

/// `None` where the clients cannot run.
fn driver() -> Option<&'static str> {
    static FOLDER: LazyLock<Option<String>> = LazyLock::new(|| install_client("agents"));
    if !Machine::before_init().run("unshare", &["--map-root-user", "--net", "true"]).succeeded() {
        skip("there are no user namespaces, which keep a client off the network");
        return None;
    }
    FOLDER.as_deref()
}

/// Each request that the model received, as text.
#[track_caller]
fn drive(driver: &str, code: &Machine, client: &str, script: &Value) -> Vec<String> {
    // Only the plugin looks for Cairn there.
    let programs = Path::new(env!("CARGO_BIN_EXE_cairn")).parent().unwrap().display();
    let path = format!("PATH={}:{programs}", std::env::var("PATH").unwrap());
    let arguments = [
        &path,
        &format!("{}={}", PATIENT.0, PATIENT.1),
        &format!("{driver}/drive"),
        client,
        &script.to_string(),
    ];
    let run = code.run("env", &arguments).ok();
    assert_eq!(run["status"], 0, "{}", run["output"]);
    run["requests"].as_array().unwrap().iter().map(Value::to_string).collect()
}

/// `first` learns a fact on Ana's clone, and `second` is told it on Ben's, unasked.
fn one_tells_another(first: &str, second: &str) {
    let Some(driver) = driver() else { return };
    let (team, ana, ben) = Team::in_code();
    ana.cairn(&["setup", first, "--write"]).ok();
    ben.cairn(&["setup", second, "--write"]).ok();
    let on_the_pool = json!({"title": "The pool must stay under ten", "applies_to": ["src/db.rs"]});

    drive(
        driver,
        &ana,
        first,
        &json!({"prompt": "Fix it", "calls": [{"remember": {"title": VPN}}, {"remember": on_the_pool}]}),
    );
    assert!(team.remote.stores(VPN));

    let chatter = drive(driver, &ben, second, &json!({"prompt": "thanks, go ahead"}));
    assert!(!chatter.is_empty() && chatter.iter().all(|request| !request.contains("[Cairn]")));

    let requests = drive(
        driver,
        &ben,
        second,
        &json!({"prompt": ABOUT_THE_VPN, "calls": [{"read": "src/db.rs"}]}),
    );
    assert!(requests[0].contains(VPN) && requests[0].contains(&format!("{first} (Ana)")));
    assert!(!requests[0].contains("stay under ten") && requests[1].contains("stay under ten"));
    assert_eq!(ana.hook_log() + &ben.hook_log(), "");
}

#[test]
fn claude_code_tells_codex() {
    one_tells_another("claude-code", "codex");
}

#[test]
fn codex_tells_gemini() {
    one_tells_another("codex", "gemini");
}

#[test]
fn gemini_tells_opencode() {
    one_tells_another("gemini", "opencode");
}

#[test]
fn opencode_tells_claude_code() {
    one_tells_another("opencode", "claude-code");
}

#[test]
fn a_client_is_reminded_once_and_then_stops() {
    let Some(driver) = driver() else { return };
    let (_team, ana, _) = Team::in_code();

    // `opencode run` exits as soon as the agent rests.
    for client in ["claude-code", "codex", "gemini"] {
        ana.cairn(&["setup", client, "--write"]).ok();
        let calls =
            Vec::from_iter((0..5).map(|n| json!({"write": format!("src/{client}-{n}.rs")})));

        let requests = drive(driver, &ana, client, &json!({"prompt": "Build it", "calls": calls}));

        let reminded =
            Vec::from_iter(requests.iter().map(|request| request.contains("has saved no note")));
        assert_eq!(reminded, [false, false, false, false, false, false, true], "{client}");
    }
}

#[test]
fn the_plugin_alone_gives_claude_code_the_server_the_hooks_and_the_skill() {
    let Some(driver) = driver() else { return };
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", "Never push to main", "--pin"]).ok();
    let calls = [json!({"remember": {"title": VPN}})];
    let script = json!({"prompt": "Fix it", "calls": calls, "compact": true, "server": "plugin_cairn_cairn", "arguments": ["--plugin-dir", PLUGIN]});

    let requests = drive(driver, &ana, "claude-code", &script);

    assert!(requests[0].contains("How to use the team's Cairn notebook"));
    assert!(requests[0].contains("Never push to main"));
    assert!(requests.last().unwrap().contains("Never push to main"), "it is lost in compaction");
    assert!(ana.list("title").contains(&VPN.into()));
}
