//! `cairn setup`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::team::{Machine, files_under, text};

const APPLICATIONS: &str =
    if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

#[test]
fn each_client_gets_an_entry_that_starts_the_server_from_anywhere() {
    let ana = Machine::alone();
    for (client, file, key) in [
        ("claude-code", ".claude.json", "mcpServers"),
        (
            "claude-desktop",
            &format!("{APPLICATIONS}/Claude/claude_desktop_config.json"),
            "mcpServers",
        ),
        ("codex", ".codex/config.toml", "mcp_servers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
        ("vscode", &format!("{APPLICATIONS}/Code/User/mcp.json"), "servers"),
        ("windsurf", ".codeium/windsurf/mcp_config.json", "mcpServers"),
    ] {
        let file = ana.home.join(file);
        let printed = ana.cairn_plain(&["setup", client, "--prefix", "my work"]).is(0).output;
        assert!(!file.exists());
        ana.cairn_with_env(&[("CAIRN_MCP_PREFIX", "my work")], &["setup", client, "--write"]).ok();
        assert_eq!(fs::read_to_string(&file).unwrap().trim_end(), printed.trim_end());

        let parsed =
            if client == "codex" { toml::from_str(&printed).ok() } else { printed.parse().ok() };
        let config: Value = parsed.unwrap();
        let entry = &config[key]["cairn"];
        assert_eq!(entry["command"], env!("CARGO_BIN_EXE_cairn"));
        let arguments: Vec<_> = entry["args"].as_array().unwrap().iter().map(text).collect();
        assert_eq!(arguments[0], "mcp");
        let path = ana.cd("../elsewhere").agent(&arguments[1..]).remember(client);
        assert!(path.starts_with("my work/"));
        assert_eq!(ana.show(&path)["author"], format!("{client} (Ana)"));
    }
}

#[test]
fn writing_keeps_the_rest_of_the_file_its_mode_and_a_link_to_it() {
    let ana = Machine::alone();
    let (link, file) = (ana.home.join(".claude.json"), ana.home.join("dotfile.json"));
    let old = json!({"theme": "dark", "mcpServers": {"other": {"command": "x"}}});
    fs::write(&file, format!("{old:#}\n")).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();

    ana.cairn(&["setup", "claude-code", "--write", "--scopes", "read"]).ok();
    ana.cairn(&["setup", "claude-code", "--write"]).ok();

    let mut new: Value = fs::read_to_string(&file).unwrap().parse().unwrap();
    let entry = new["mcpServers"].as_object_mut().unwrap().remove("cairn").unwrap();
    assert_eq!(new, old);
    assert!(!entry.to_string().contains("--scopes"));
    assert!(link.is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_broken_file_or_a_bad_flag_changes_nothing() {
    let ana = Machine::alone();
    fs::write(ana.home.join(".claude.json"), "{\"theme\": ").unwrap();
    let before = files_under(&ana.home);

    ana.cairn(&["setup", "claude-code", "--write"]).error(1, "edit_failed");
    ana.cairn(&["setup", "cursor", "--write", "--scopes", "all"]).error(1, "invalid_request");
    assert!(ana.cairn(&["setup", "notepad"]).is(2).says("claude-code"));

    assert_eq!(files_under(&ana.home), before);
}

#[test]
fn a_remote_entry_names_the_tokens_variable_but_never_holds_the_token() {
    let ana = Machine::before_init();
    for client in ["claude-code", "codex", "cursor"] {
        let setup = ["setup", client, "--write", "--url", "http://127.0.0.1:0"];
        let report = ana.cairn_with_env(&[("CAIRN_TOKEN", "hunter2")], &setup).ok();
        let written = fs::read_to_string(text(&report["path"])).unwrap();
        assert!(written.contains("CAIRN_TOKEN") && !written.contains("hunter2"), "{written}");
    }
}

#[test]
fn taking_another_notebooks_entry_is_pointed_out() {
    let ana = Machine::alone();
    let other = ana.cd("../other");
    other.cairn(&["init"]).ok();

    let said = [&ana, &ana, &other]
        .map(|machine| machine.cairn_plain(&["setup", "cursor", "--write"]).is(0).says("--name"));

    assert_eq!(said, [false, false, true]);
}
