//! `cairn mcp --url`: narrowing it, and using it with a SilverBullet server.

use serde_json::json;

use super::FILE_TOOLS;
use super::space::{SILENT, Space, TOKEN};
use crate::team::{Agent, Machine, column, eventually, skip, text};

fn bridge(space: &Space, settings: &[(&str, &str)]) -> Agent {
    let usual = [("SILVERBULLET_MCP_BASE_URL", &*space.url), ("SILVERBULLET_MCP_TOKEN", TOKEN)];
    Machine::before_init().agent_with_env(&[&usual, settings].concat(), &[])
}

#[test]
fn a_remote_cairn_offers_only_what_can_be_kept_within_the_flags() {
    let ana = Machine::with_note("private.md", "A plan\n");
    ana.save("work/plan.md", "A plan\n").sync();
    let daemon = ana.serve();
    let token = [("CAIRN_TOKEN", daemon.token.as_deref().unwrap())];
    let start =
        |flags: &[&str]| ana.agent_with_env(&token, &[&["--url", &daemon.url], flags].concat());
    for flags in [&[][..], &["--scopes", "read"]] {
        // A checkout needs the notebook on this machine.
        let mut tools = ana.agent(flags).tools();
        tools.retain(|name| !["notes_pull", "notes_commit"].contains(&name.as_str()));
        assert_eq!(start(flags).tools(), tools);
    }

    let mut agent = start(&["--prefix", "work"]);
    assert_eq!(agent.tools(), FILE_TOOLS);
    assert!(text(&agent.greeting["instructions"]).contains("only the file tools"));
    assert!(agent.log().contains("only the file tools"));
    assert!(agent.try_call("read_note", json!({"ref": "private.md"}))["error"].is_object());
    agent.refusal("read_file", json!({"path": "private.md"}), "forbidden");
    let found = agent.call("search_files", json!({"query": "a plan"}));
    assert_eq!(column(&found["matches"], "path"), ["work/plan.md"]);

    let mut agent = start(&["--read-only", "work"]);
    let tools = agent.tools();
    assert!(tools.contains(&"search_notes".into()) && !tools.contains(&"edit_note".into()));
    agent.refusal("delete_file", json!({"path": "work/plan.md"}), "forbidden");

    let mut agent = start(&["--scopes", "read,write"]);
    agent.refusal(
        "edit_note",
        json!({"ref": "private.md", "op": "move", "path": "b.md"}),
        "forbidden",
    );
}

#[test]
fn silverbullet_gets_the_file_tools_and_no_blind_overwrite() {
    let space = Space::with_files(&["plan.md"]);
    let mut agent =
        Machine::before_init().agent_with_env(&[("CAIRN_TOKEN", TOKEN)], &["--url", &space.url]);
    assert_eq!(agent.tools(), FILE_TOOLS);

    let mut write = json!({"path": "plan.md", "content": "New\n"});
    agent.refusal("write_file", write.clone(), "precondition_failed");
    write["etag"] = agent.call("read_file", json!({"path": "plan.md"}))["etag"].take();
    agent.call("write_file", write.clone());
    agent.refusal("write_file", write, "precondition_failed");
    assert_eq!(space.read("plan.md").unwrap(), b"New\n");

    agent.call("delete_file", json!({"path": "plan.md"}));
    assert_eq!(space.read("plan.md"), None);
}

#[test]
fn the_bridges_prefix_keeps_its_last_segment_and_nothing_else_is_reached() {
    let outside = ["projects/workshop.md", "projects/other/a.md", "work.md"];
    let space =
        Space::with_files(&[&["projects/work.md", "projects/work/todo.md"], &outside[..]].concat());
    let settings =
        [("SILVERBULLET_MCP_PREFIX", "projects/work/"), ("SILVERBULLET_MCP_USER_AGENT", "mine/1")];
    let mut agent = bridge(&space, &settings);

    let files = agent.call("list_files", json!({}));
    assert_eq!(column(&files["files"], "name"), ["work.md", "work/todo.md"]);
    let resources = agent.result("resources/list", json!({}));
    let uris = ["silverbullet://work.md", "silverbullet://work/todo.md"];
    assert_eq!(column(&resources["resources"], "uri"), uris);
    let page = agent.result("resources/read", json!({"uri": uris[1]}));
    assert_eq!(page["contents"][0]["text"], "Some text\n");
    agent.call("write_file", json!({"path": "work/a b?.md", "content": "New\n"}));
    assert_eq!(space.read("projects/work/a b?.md").unwrap(), b"New\n");

    for (path, code) in [
        ("workshop.md", "forbidden"),
        ("other/a.md", "forbidden"),
        ("work/.hidden", "forbidden"),
        ("../work.md", "invalid_request"),
        ("work/%2e%2e/other/a.md", "invalid_request"),
        ("work\\..\\other\\a.md", "invalid_request"),
        ("/work.md", "invalid_request"),
    ] {
        agent.refusal("read_file", json!({"path": path}), code);
        agent.refusal("write_file", json!({"path": path, "content": "", "overwrite": true}), code);
        agent.refusal("delete_file", json!({"path": path}), code);
    }
    for request in &space.state.lock().unwrap().requests {
        let target = request.split(' ').nth(1).unwrap();
        assert!(target == "/.fs" || target.starts_with("/.fs/projects/work/"), "{request}");
        assert!(request.contains("user-agent: mine/1"), "{request}");
    }
}

#[test]
fn the_bridges_scopes_and_limits_hold() {
    let space = Space::with_files(&["plan.md"]);
    let settings =
        [("SILVERBULLET_MCP_SCOPES", "read"), ("SILVERBULLET_MCP_MAX_SEARCH_BYTES", "9")];
    let mut agent = bridge(&space, &settings);
    assert_eq!(agent.tools(), ["list_files", "read_file", "search_files"]);
    let found = agent.call("search_files", json!({"query": "text"}));
    assert_eq!((&found["matches"], &found["skipped"]), (&json!([]), &json!(1)));

    let mut agent = bridge(&space, &[("SILVERBULLET_MCP_TIMEOUT_MS", "200")]);
    let error = agent.refusal("read_file", json!({"path": SILENT}), "offline");
    assert!(text(&error["message"]).contains("timeout"), "{error}");
}

#[test]
fn the_token_never_reaches_the_model() {
    let space = Space::with_files(&["plan.md"]);
    let mut agent = bridge(&space, &[("SILVERBULLET_MCP_TOKEN", "an-old-token")]);

    let error = agent.refusal("read_file", json!({"path": "plan.md"}), "unauthorized");

    assert!(text(&error["message"]).contains("Bearer"), "the server was to repeat the request");
    assert!(!format!("{error}{}{}", agent.greeting, agent.log()).contains("an-old-token"));
}

#[test]
fn a_client_that_started_before_the_daemon_is_told_of_the_other_tools() {
    let ana = Machine::alone();
    let first = ana.serve();
    let (url, token) = (first.url.clone(), ana.token("bot", &[]));
    first.stop();
    let mut agent = ana.agent_with_env(&[("CAIRN_TOKEN", &token)], &["--url", &url]);
    assert_eq!(agent.greeting["capabilities"]["tools"]["listChanged"], true);
    assert_eq!(agent.tools(), FILE_TOOLS);

    let _daemon = ana.serve_with(&["--listen", url.trim_start_matches("http://")]);

    agent.hears("notifications/tools/list_changed", None);
    assert!(agent.tools().contains(&"remember".into()));
}

#[test]
fn a_server_behind_a_companys_own_authority_is_trusted_as_the_system_trusts_it() {
    let ana = Machine::before_init();
    if !ana.has_program("openssl") {
        return skip("openssl is not installed");
    }
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let certify = format!(
        "openssl req -x509 {key} -subj /CN=company -keyout ca.key -out ca.pem && \
         openssl req -x509 {key} -subj /CN=notes -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    );
    drop(ana.save(".fs/plan.md", "Ship on Monday\n").run("sh", &["-c", &certify]).is(0));
    // It serves the folder's files, until the test closes its input.
    let serve = "openssl s_server -WWW -accept 127.0.0.1:0 -cert cert.pem -key key.pem >said & read -r _; kill $!";
    let mut server = ana.save("said", "").start_program(&ana.script("serve", serve));
    eventually("it listens", || ana.read("said").contains("ACCEPT 127.0.0.1:"));
    let url = format!("https://{}", ana.read("said").split_whitespace().last().unwrap());

    let (authority, plan) = (format!("{}/ca.pem", ana.location()), json!({"path": "plan.md"}));
    let read = ana
        .agent_with_env(&[("SSL_CERT_FILE", &authority)], &["--url", &url])
        .call("read_file", plan.clone());

    assert_eq!(read["content"], "Ship on Monday\n");
    ana.agent(&["--url", &url]).refusal("read_file", plan, "offline");
    server.wait().unwrap();
}
