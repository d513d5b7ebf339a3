//! The tool list, the note tools, and arguments as models send them.

use serde_json::json;

use super::each_way;
use crate::team::{Machine, Team, column, text};

#[test]
fn an_agent_remembers_finds_supersedes_and_retracts() {
    each_way(|ana, agent| {
        let fact = json!({"title": "Deploys need the VPN", "body": "Connect first.\n"});
        let old = agent.call("remember", fact.clone());
        assert_eq!(agent.call("remember", fact)["duplicate"], true);
        let found = agent.call("search_notes", json!({"query": "deploy"}));
        assert_eq!(column(&found["hits"], "id"), [text(&old["id"])]);
        assert_eq!(agent.call("read_note", json!({"ref": old["id"]})), ana.show(text(&old["id"])));

        let rewrite = json!({"ref": old["id"], "op": "replace", "old": "first", "new": "last"});
        let refusal = agent.refusal("edit_note", rewrite, "immutable");
        assert!(text(&refusal["next"]).contains("`supersedes`"), "{refusal}");
        let fact = json!({"title": "Deploys need no VPN", "supersedes": [old["id"]]});
        let new = agent.call("remember", fact);
        assert_eq!(column(&agent.call("list_notes", json!({}))["notes"], "id"), [text(&new["id"])]);
        let context = agent.call("get_context", json!({"query": "deploys"})).to_string();
        assert!(context.contains(text(&new["id"])) && !context.contains(text(&old["id"])));

        agent.call("retract_note", json!({"ref": new["id"], "reason": "It was a test"}));
        assert_eq!(ana.show(text(&new["id"]))["state"], "retracted");
    });
}

#[test]
fn a_receipt_points_to_similar_notes_unless_told_not_to() {
    each_way(|_, agent| {
        let first = agent.remember("Deploys to production need the VPN");
        let second = agent.call("remember", json!({"title": "Production deploys need the VPN"}));
        assert_eq!(column(&second["similar"], "path"), [first]);
        let quiet = json!({"title": "The VPN is needed for production deploys", "similar": false});
        assert_eq!(agent.call("remember", quiet).get("similar"), None);
    });
}

#[test]
fn an_edit_heeds_its_etag_and_ignores_blank_fillers() {
    each_way(|ana, agent| {
        let page = agent.call("write_file", json!({"path": "plan.md", "content": "one two\n"}));
        let append = json!({
            "ref": "plan.md", "op": "append", "text": "three", "etag": page["etag"],
            "section": "", "old": "", "new": "", "key": null, "value": null, "path": "",
        });
        agent.call("edit_note", append.clone());
        agent.refusal("edit_note", append, "precondition_failed");
        agent.call(
            "edit_note",
            json!({"ref": "plan.md", "op": "replace", "old": " two", "new": ""}),
        );
        assert_eq!(ana.read("plan.md").split_whitespace().collect::<Vec<_>>(), ["one", "three"]);
    });
}

#[test]
fn an_agent_resolves_a_conflict() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    team.a.save("plan.md", "Ship on Tuesday\n").sync();
    team.b.save("plan.md", "Ship on Friday\n").sync();
    let mut agent = team.b.agent(&[]);

    let conflict = agent.call("list_conflicts", json!({}))["conflicts"][0].take();
    assert_eq!(conflict, team.b.conflict());
    agent.call("resolve_conflict", json!({"id": conflict["id"], "keep": conflict["sides"][1]}));

    assert_eq!(team.remote.read("plan.md"), "Ship on Friday\n");
    assert_eq!(agent.call("list_conflicts", json!({})), json!({"conflicts": []}));
}

#[test]
fn the_tool_list_is_small_plain_and_annotated() {
    let list = Machine::alone().agent(&[]).request("tools/list", json!({}));
    let size = list.to_string().len();
    assert!(size < 15_000, "{size} bytes");

    for tool in list["result"]["tools"].as_array().unwrap() {
        assert!(!text(&tool["description"]).is_empty());
        let mut words = text(&tool["name"]).split('_');
        let reads = words.any(|word| ["search", "read", "list", "get", "pull"].contains(&word));
        assert_eq!(tool["annotations"]["readOnlyHint"], reads, "{tool}");
        for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
            assert_eq!(schema["type"], "object");
            for keyword in ["$ref", "$defs", "oneOf", "anyOf", "allOf"] {
                assert!(!schema.to_string().contains(keyword), "{tool}");
            }
        }
        assert!(tool["outputSchema"]["properties"].as_object().unwrap().len() > 1, "{tool}");
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert_eq!(text(&property["type"]) == "array", property["items"].is_object(), "{tool}");
        }
    }
}

#[test]
fn lists_and_numbers_may_come_as_text_and_text_stays_text() {
    each_way(|ana, agent| {
        for (n, tags) in [json!(r#"["ops","db"]"#), json!("ops, db"), json!(["ops", "db"])]
            .into_iter()
            .enumerate()
        {
            let fact = json!({"title": n.to_string(), "body": r#"["a","b"]"#, "tags": tags});
            let note = ana.show(text(&agent.call("remember", fact)["id"]));
            assert_eq!(note["tags"], json!(["ops", "db"]));
            assert_eq!(text(&note["body"]).trim_end(), r#"["a","b"]"#);
        }
        let page = agent.call("list_notes", json!({"limit": "2", "all": "false"}));
        assert_eq!(column(&page["notes"], "id").len(), 2);
    });
}

#[test]
fn a_bad_call_names_its_fault_and_the_session_goes_on() {
    let ana = Machine::alone();
    let mut agent = ana.agent(&[]);
    for (tool, arguments, fault) in [
        ("remember", json!({}), "`title` is missing"),
        ("remember", json!({"title": "A", "content": "B"}), "`content`"),
        ("remember", json!({"title": "A", "kind": "rumour"}), "work-state"),
        ("list_notes", json!({"limit": "many"}), "`limit`"),
        ("list_files", json!({"limit": 0}), "limit"),
        ("edit_note", json!({"ref": "a.md", "op": "insert", "text": "B"}), "`section`"),
        ("read_file", json!({"path": "../.gitconfig"}), ".."),
    ] {
        let error = agent.refusal(tool, arguments, "invalid_request");
        assert!(text(&error["message"]).contains(fault), "{error}");
    }
    agent.send(&"not JSON");
    assert_eq!(agent.try_call("no_such_tool", json!({}))["error"]["code"], -32602);
    assert_eq!(agent.call("list_notes", json!({}))["notes"], json!([]));
}

#[test]
fn standard_output_carries_only_the_protocol() {
    let team = Team::new();
    let noise = "echo noise from a hook; echo noise from a hook >&2";
    team.remote.guard(noise);
    for hook in ["pre-push", "reference-transaction", "post-commit"] {
        team.a.script(&format!("hooks/{hook}"), noise);
    }
    team.a.git(&["config", "core.hooksPath", &team.a.home.join("hooks").display().to_string()]);
    let mut agent = team.a.agent_with_env(&[("CAIRN_LOG", "trace")], &["--json"]);

    let receipt = agent.call("remember", json!({"title": "Quiet", "publish": true}));

    assert_eq!(receipt["published"], true);
    assert!(agent.log().contains("DEBUG") && team.remote.guarded_pushes() > 0);
    // The fixture fails on any line that is not a message, up to the last.
    assert!(agent.leave().success());
}

#[test]
fn http_needs_a_token_and_a_session_belongs_to_the_one_that_opened_it() {
    let ana = Machine::alone();
    let other = ana.cairn(&["token", "create", "other"]).ok();
    let mut daemon = ana.serve();
    let agent = daemon.agent();
    let list = json!({"jsonrpc": "2.0", "id": 9, "method": "tools/list"}).to_string();
    let headers =
        [("Accept", "application/json, text/event-stream"), ("Mcp-Session-Id", agent.session())];

    assert!(daemon.request("POST", "/mcp", &headers, &list).is(200).says("remember"));
    daemon.token = Some(text(&other["token"]).into());
    assert!(!daemon.request("POST", "/mcp", &headers, &list).is(404).says("remember"));
    daemon.token = None;
    daemon.request("POST", "/mcp", &headers, &list).error(401, "unauthorized");
}

#[test]
fn a_list_has_every_filter_of_a_search() {
    let ana = Machine::alone();
    ana.add("A fact");
    let mut agent = ana.agent(&[]);
    let tools = agent.result("tools/list", json!({}))["tools"].take();
    let parameters = |name: &str| {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        tool["inputSchema"]["properties"].as_object().unwrap().clone()
    };

    let (mut lacking, listed) = (parameters("search_notes"), parameters("list_notes"));
    lacking.retain(|name, _| !listed.contains_key(name));

    assert_eq!(Vec::from_iter(lacking.keys()), ["query", "relevant"]);
    for (filter, count) in [
        (json!({"since": "1h"}), 1),
        (json!({"until": "2020-01-01"}), 0),
        (json!({"as_of": "2020-01-01"}), 0),
    ] {
        assert_eq!(agent.call("list_notes", filter)["notes"].as_array().unwrap().len(), count);
    }
}

#[test]
fn a_receipt_warns_of_the_broken_links_that_its_write_made() {
    each_way(|_, agent| {
        agent.call("write_file", json!({"path": "plan.md", "content": "[[older]]\n"}));

        let added = agent.call("remember", json!({"title": "A", "body": "[[plan]] [[gone]]"}));
        let edited =
            agent.call("edit_note", json!({"ref": "plan.md", "op": "append", "text": "[x](y.md)"}));

        assert_eq!(added["warnings"], json!(["broken link [[gone]]: no such file"]));
        assert_eq!(edited["warnings"], json!(["broken link (y.md): no such file"]));
    });
}
