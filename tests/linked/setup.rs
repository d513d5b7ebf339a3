//! `cairn setup` in a code repository, and what `doctor` says of it.

use std::fs;

use serde_json::{Value, json};

use crate::team::{Machine, Team, embedding_model, files_under, text};

const CLIENTS: [&str; 5] = ["claude-code", "codex", "cursor", "gemini", "opencode"];

fn in_home(machine: &Machine, path: &str) -> String {
    fs::read_to_string(machine.home.join(path)).unwrap_or_default()
}

/// What `doctor` says under this name.
fn finding(machine: &Machine, name: &str) -> Value {
    let report = machine.cairn(&["doctor"]).json();
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().clone()
}

#[test]
fn one_setup_serves_every_repository_and_removing_it_leaves_all_else() {
    let (team, shop, _) = Team::in_code();
    let web = team.a.new_code("web");
    web.link(&["../other-notes"]);
    let theirs = "{\n  // Mine\n  \"theme\": \"dark\"\n}\n";
    let files = [
        ".claude.json",
        ".claude/settings.json",
        ".codex/hooks.json",
        ".cursor/mcp.json",
        ".gemini/settings.json",
        ".config/opencode/opencode.jsonc",
    ];
    let home = shop.cd(&shop.home.to_string_lossy());
    files.iter().for_each(|file| _ = home.save(file, theirs));
    home.save(".codex/config.toml", "model = 'x' # Mine\n")
        .save(".cursor/hooks.json", "{\n  \"version\": 1\n}\n");
    let before = files_under(&shop.home);

    CLIENTS.iter().for_each(|client| _ = shop.cairn(&["setup", client, "--write"]).ok());
    let installed = files_under(&shop.home);
    CLIENTS.iter().for_each(|client| _ = web.cairn(&["setup", client, "--write"]).ok());
    assert!(files_under(&shop.home) == installed);
    assert!(
        files.iter().all(|file| in_home(&shop, file).contains("// Mine")
            && in_home(&shop, file).contains("cairn"))
    );

    CLIENTS.iter().for_each(|client| _ = team.a.cairn(&["setup", client, "--remove"]).ok());
    let after = files_under(&shop.home);
    assert_eq!(after.keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
    for (file, bytes) in before {
        assert_eq!(
            String::from_utf8_lossy(&after[&file]),
            String::from_utf8_lossy(&bytes),
            "{file}"
        );
    }
}

#[test]
fn an_entry_made_in_a_notebook_gives_way_to_a_link() {
    let (team, shop, _) = Team::in_code();
    let notebook = team.a.cd("notebook");
    notebook.cairn(&["init"]).ok();
    let config: Value =
        text(&notebook.cairn(&["setup", "claude-code"]).ok()["config"]).parse().unwrap();
    let arguments =
        Vec::from_iter(config["mcpServers"]["cairn"]["args"].as_array().unwrap().iter().map(text));

    shop.agent(&arguments[1..]).remember("For the team");
    team.a.cd("elsewhere").agent(&arguments[1..]).remember("For the notebook");

    assert_eq!(
        [shop.list("title"), notebook.list("title")],
        [["For the team"], ["For the notebook"]]
    );
}

#[test]
fn flags_and_a_narrow_grant_take_the_hooks_or_the_reminder_away() {
    let (_team, ana, _) = Team::in_code();
    let hooks_with = |flags: &[&str]| {
        ana.cairn(&[&["setup", "claude-code", "--write"], flags].concat()).ok();
        let settings = in_home(&ana, ".claude/settings.json");
        (settings.contains("hook claude-code"), settings.contains("--no-capture"))
    };

    assert_eq!(hooks_with(&[]), (true, false));
    assert_eq!(hooks_with(&["--no-hooks"]), (false, false));
    assert_eq!(hooks_with(&["--no-capture"]), (true, true));
    assert_eq!(hooks_with(&["--prefix", "shop"]), (false, false));
    assert_eq!(hooks_with(&["--scopes", "read"]), (true, true));
}

#[test]
fn a_broken_hooks_file_stops_the_whole_setup() {
    let (_team, ana, _) = Team::in_code();
    ana.cd(&ana.home.to_string_lossy()).save(".claude/settings.json", "{\"hooks\": []}");

    ana.cairn(&["setup", "claude-code", "--write"]).error(1, "edit_failed");

    assert_eq!(in_home(&ana, ".claude.json"), "");
}

#[test]
fn a_clients_own_variable_moves_its_files() {
    let (team, ana, _) = Team::in_code();
    for (client, variable) in [
        ("claude-code", "CLAUDE_CONFIG_DIR"),
        ("codex", "CODEX_HOME"),
        ("gemini", "GEMINI_CLI_HOME"),
    ] {
        let folder = team.a.cd(client).location();

        let setup = ana.cairn_with_env(&[(variable, &folder)], &["setup", client, "--write"]).ok();

        assert!(
            [&setup["path"], &setup["hooks"]["path"]]
                .iter()
                .all(|path| text(path).starts_with(&folder))
        );
    }
}

#[test]
fn cursors_server_finds_the_workspace_from_wherever_it_is_started() {
    let (team, ana, _) = Team::in_code();
    let config: Value = text(&ana.cairn(&["setup", "cursor"]).ok()["config"]).parse().unwrap();
    assert_eq!(config["mcpServers"]["cairn"]["env"]["CAIRN_CODE_DIR"], "${workspaceFolder}");

    let mut agent = team.a.agent_with_env(&[("CAIRN_CODE_DIR", &ana.location())], &["--linked"]);

    assert!(agent.remember("Deploys need the VPN").starts_with("shop/"));
}

#[test]
fn offline_setup_goes_on_by_words() {
    let (_team, ana, _) = Team::in_code();
    ana.add("Deploys need the VPN");

    let setup = ana.cairn(&["setup", "codex", "--write"]).ok();

    assert!(setup["embeddings"] == false && setup["notices"].to_string().contains("by words"));
    assert_eq!(ana.cairn(&["search", "deploy"]).ok()["warnings"], json!(null));
}

#[test]
fn setup_turns_on_search_by_meaning_for_notebooks_that_are_linked_before_or_after() {
    let Some((hub, _)) = embedding_model() else { return };
    let (team, before, _) = Team::in_code();
    let cache = [("HF_HUB_CACHE", hub.cache.to_str().unwrap())];
    let finds_by_meaning = |code: &Machine| {
        code.add("My puppy chews shoes");
        code.cairn_with_env(&cache, &["search", "dog"]).ok()["hits"] != json!([])
    };
    before.cairn_with_env(&cache, &["setup", "codex", "--write", "--no-embeddings"]).ok();
    assert!(!finds_by_meaning(&before));

    assert_eq!(
        before.cairn_with_env(&cache, &["setup", "codex", "--write"]).ok()["embeddings"],
        true
    );

    let after = team.a.new_code("web");
    after.link(&["../other-notes"]);
    assert!(finds_by_meaning(&before) && finds_by_meaning(&after));
}

#[test]
fn doctor_follows_the_chain_from_the_link_to_the_client() {
    let (_team, ana, _) = Team::in_code();
    assert_eq!(finding(&ana, "link")["health"], "ok");
    assert!(text(&finding(&ana, "client")["next"]).contains("cairn setup"));

    ana.cairn(&["setup", "codex", "--write"]).ok();
    assert!(text(&finding(&ana, "client")["next"]).contains("/hooks"));

    drop(ana.hook(&["hook", "codex"], json!({"hook_event_name": "SessionStart"}).to_string()));
    assert_eq!(finding(&ana, "client")["health"], "ok");

    let moved =
        in_home(&ana, ".codex/hooks.json").replace(env!("CARGO_BIN_EXE_cairn"), "/gone/cairn");
    fs::write(ana.home.join(".codex/hooks.json"), moved).unwrap();
    assert_eq!(finding(&ana, "client")["health"], "problem");
}
