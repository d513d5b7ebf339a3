//! Each client's own events, as `crates/hook/tests/events` has them, and its form of an answer.

use std::fs;

use serde_json::{Value, json};

use crate::team::{Machine, Team, text, titles};

const EVENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../hook/tests/events");

/// `None` if the hook prints nothing.
#[track_caller]
fn send(code: &Machine, client: &str, folder: &str, name: &str) -> Option<Value> {
    let event = fs::read_to_string(format!("{EVENTS}/{folder}/{name}.json")).unwrap();
    let mut event: Value = event.replace("/code", &code.location()).parse().unwrap();
    // They were recorded in several runs.
    let key = if folder == "cursor" { "conversation_id" } else { "session_id" };
    event[key] = json!(client);
    let answer = code.hook(&["hook", client], event.to_string());
    (!answer.output.is_empty()).then(|| answer.json())
}

/// What the model is told, from where this client looks for it.
#[track_caller]
fn told(code: &Machine, client: &str, name: &str) -> String {
    let Some(reply) = send(code, client, client, name) else { return String::new() };
    let place = match (client, name) {
        ("cursor", "stop") => "/followup_message",
        ("cursor", _) => "/additional_context",
        ("claude-code", _) => "/hookSpecificOutput/additionalContext",
        (_, "stop") => {
            assert_eq!(reply["decision"], "block");
            "/reason"
        }
        _ => "/hookSpecificOutput/additionalContext",
    };
    text(reply.pointer(place).unwrap()).into()
}

#[test]
fn every_client_is_told_at_a_start_a_prompt_a_file_and_a_stop() {
    let (_team, ana, _) = Team::in_code();
    ana.save("src/a.rs", "fn main() {}\n");
    for arguments in [
        &["Pinned", "--pin"][..],
        &["The deploy fails without the VPN"],
        &["On a", "--applies-to", "src/a.rs"],
        &["On b", "--applies-to", "src/b.rs"],
    ] {
        ana.cairn(&[&["add"], arguments].concat()).ok();
    }

    for client in ["claude-code", "codex", "cursor", "gemini", "opencode"] {
        assert_eq!(titles(&told(&ana, client, "start")), ["Pinned"]);
        assert_eq!(titles(&told(&ana, client, "prompt")), ["The deploy fails without the VPN"]);
        assert_eq!(titles(&told(&ana, client, "read")), ["On a"]);
        assert_eq!(titles(&told(&ana, client, "write")), ["On b"]);
        for name in ["shell", "search", "edit", "edit", "edit", "edit", "stop-again"] {
            assert_eq!(told(&ana, client, name), "", "{client} {name}");
        }
        assert!(told(&ana, client, "stop").contains("remember"), "{client}");
    }
    assert_eq!(ana.hook_log(), "");
}

#[test]
fn every_clients_note_ends_the_need_for_a_reminder_unless_it_failed() {
    let (_team, ana, _) = Team::in_code();
    let reminds_after = |client, remember| {
        for name in [remember, "edit", "edit", "edit", "edit", "edit"] {
            told(&ana, client, name);
        }
        !told(&ana, client, "stop").is_empty()
    };

    for client in ["claude-code", "codex", "cursor", "opencode"] {
        assert!(!reminds_after(client, "remember"), "{client}");
    }
    assert!(reminds_after("gemini", "remember-failed"));
}

#[test]
fn compaction_brings_the_start_again_as_far_as_a_client_says_so() {
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", "Pinned", "--pin"]).ok();

    for client in ["claude-code", "codex", "cursor", "opencode"] {
        told(&ana, client, "start");
        let after = told(&ana, client, "compact") + &told(&ana, client, "shell");
        assert_eq!(titles(&after), ["Pinned"], "{client}");
    }
    told(&ana, "gemini", "start");
    assert_eq!(told(&ana, "gemini", "precompress") + &told(&ana, "gemini", "shell"), "");
}

#[test]
fn cursor_is_always_let_through_and_does_not_get_claude_codes_hooks_as_well() {
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", "Pinned", "--pin"]).ok();

    assert_eq!(send(&ana, "cursor", "cursor", "prompt"), Some(json!({"continue": true})));
    assert_eq!(send(&ana, "claude-code", "cursor", "start"), None);
}
