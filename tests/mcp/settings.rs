//! Flags and variables: who an agent is, and what it may do.

use serde_json::json;

use crate::team::{Machine, column, text};

#[test]
fn commits_name_the_agent_whatever_its_arguments_say() {
    let ana = Machine::alone();
    let variable = [("CAIRN_AGENT", "scout")];
    for (env, flags, author) in [
        (&[][..], &[][..], "Agent (Ana)"),
        (&variable, &[], "scout (Ana)"),
        (&variable, &["--agent", "reviewer"], "reviewer (Ana)"),
    ] {
        let mut agent = ana.agent_with_env(env, flags);
        let receipt = agent.call("remember", json!({"title": author, "author": "Ben"}));
        assert!(agent.leave().success());

        assert_eq!(ana.authors(text(&receipt["path"])), [author]);
        assert_eq!(ana.show(text(&receipt["id"]))["author"], author);
    }
}

#[test]
fn a_tool_outside_the_scopes_is_neither_listed_nor_callable() {
    let ana = Machine::with_note("plan.md", "Ship\n");
    let token = ana.cairn(&["token", "create", "reader", "--scopes", "read"]).ok();
    let daemon = ana.serve();
    for mut agent in [
        ana.agent(&["--scopes", "read"]),
        ana.agent_with_env(&[("CAIRN_MCP_SCOPES", "read")], &[]),
        daemon.agent_with_token(text(&token["token"])),
    ] {
        let tools = "get_audit get_context list_conflicts list_files list_notes list_proposals \
            notes_pull read_file read_note search_files search_notes";
        assert_eq!(agent.tools().join(" "), tools);
        let deletion = agent.try_call("delete_file", json!({"path": "plan.md"}));
        assert_eq!(deletion["error"]["code"], -32602);
    }
    assert!(ana.has("plan.md"));
    let tools = ana.agent(&["--scopes", "read,write"]).tools();
    assert!(tools.contains(&"remember".into()) && !tools.contains(&"delete_file".into()));
}

#[test]
fn a_prefix_holds_whether_the_agent_is_the_writer_or_not() {
    let ana = Machine::with_note("private.md", "A secret plan\n");
    ana.save("work/rules/style.md", "A shared plan\n").sync();
    for (n, has_daemon) in [false, true].into_iter().enumerate() {
        let _daemon = has_daemon.then(|| ana.serve());
        let mut agent = ana.agent(&["--prefix", "work", "--read-only", "work/rules"]);

        assert!(agent.remember(&format!("Fact {n}")).starts_with("work/memory/"));
        agent.refusal("read_note", json!({"ref": "private.md"}), "not_found");
        let append = json!({"ref": "work/rules/style.md", "op": "append", "text": "More"});
        agent.refusal("edit_note", append, "forbidden");
        for (tool, list) in [("search_notes", "hits"), ("search_files", "matches")] {
            let found = agent.call(tool, json!({"query": "plan"}));
            assert_eq!(column(&found[list], "path"), ["work/rules/style.md"]);
        }
    }
}

#[test]
fn a_bad_setting_stops_start_up_with_its_name() {
    let ana = Machine::alone();
    let url = ("SILVERBULLET_MCP_BASE_URL", "http://127.0.0.1:0");
    let refuses = |env: &[(&str, &str)], flags: &[&str], name: &str| {
        let answer = ana.cairn_with_env(env, &[&["mcp"], flags].concat()).is(1);
        assert!(answer.stderr.contains(&format!("{name}: ")), "{}", answer.stderr);
        assert!(answer.output.is_empty() && !answer.says("hunter2"));
    };
    for (flag, variable, value) in [
        ("--scopes", "CAIRN_MCP_SCOPES", "read,admin"),
        ("--prefix", "CAIRN_MCP_PREFIX", ""),
        ("--read-only", "CAIRN_MCP_READ_ONLY", "../x"),
        ("--agent", "CAIRN_AGENT", "a\nb"),
        ("--url", "CAIRN_MCP_URL", "http://ana:hunter2@127.0.0.1:0"),
    ] {
        refuses(&[], &[flag, value], flag);
        refuses(&[(variable, value)], &[], variable);
    }
    for setting in [
        ("SILVERBULLET_MCP_BASE_URL", "notes"),
        ("SILVERBULLET_MCP_TOKEN", "hunter2\nmore"),
        ("SILVERBULLET_MCP_PREFIX", "/"),
        ("SILVERBULLET_MCP_SCOPES", "write"),
        ("SILVERBULLET_MCP_TIMEOUT_MS", "0"),
        ("SILVERBULLET_MCP_MAX_SEARCH_BYTES", "1MB"),
        ("SILVERBULLET_MCP_USER_AGENT", "a\nb"),
    ] {
        refuses(&[url, setting], &[], setting.0);
    }
    refuses(&[("SILVERBULLET_MCP_PREFIX", "work")], &[], "SILVERBULLET_MCP_PREFIX");
    assert!(ana.cd("../elsewhere").cairn_plain(&["mcp"]).is(1).says("not in a notebook"));
}
