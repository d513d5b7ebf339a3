//! Every route and every tool, tried with every kind of grant.
//!
//! Each call aims at something in `mine/`. The notebook also has a `vault/`, which most grants do
//! not cover, so an answer that mentions it is a leak.

use std::collections::BTreeSet;

use cairn_note::ETag;
use serde_json::{Value, json};

use self::Need::*;
use crate::team::{Agent, Daemon, Machine, at_once, text};
use crate::web::{FORM, encoded};

/// In the name and the text of what each folder holds, and in no request.
const IN_MINE: &str = "quokka";
const IN_VAULT: &str = "zebra";

#[derive(Clone, Copy, Debug)]
enum Need {
    Nothing,
    /// No bearer token stands in for what the request itself must bring.
    Never,
    Token,
    /// Shows what `mine/` holds exactly if that may be read. It may answer others with less.
    ReadToSee,
    ReadSomewhere,
    ReadEverywhere,
    WriteSomewhere,
    Write,
    /// It names an existing note, which must be visible.
    ReadAndWrite,
    /// As that, but it changes no note.
    Review,
    /// It says what a write would do to a note that is visible.
    DryRun,
    Delete,
    Owner,
}

/// A token's options, and the initials of what it may do in `mine/`, in `vault/` and anywhere.
struct Grant {
    options: Option<&'static [&'static str]>,
    mine: &'static str,
    vault: &'static str,
    somewhere: &'static str,
}

const fn grant(options: &'static [&'static str], scopes: [&'static str; 3]) -> Grant {
    Grant { options: Some(options), mine: scopes[0], vault: scopes[1], somewhere: scopes[2] }
}

const GRANTS: [Grant; 9] = [
    Grant { options: None, mine: "", vault: "", somewhere: "" },
    grant(&[], ["rwd", "rwd", "rwd"]),
    grant(&["--scopes", "read"], ["r", "r", "r"]),
    grant(&["--scopes", "write"], ["w", "w", "w"]),
    grant(&["--scopes", "read,write"], ["rw", "rw", "rw"]),
    grant(&["--prefix", "mine"], ["rwd", "", "rwd"]),
    grant(&["--prefix", "mine", "--scopes", "read"], ["r", "", "r"]),
    grant(&["--prefix", "min"], ["", "", "rwd"]),
    grant(&["--read-only", "mine"], ["r", "rwd", "rwd"]),
];

impl Grant {
    fn meets(&self, need: Need) -> bool {
        let has = |held: &str, wanted: &str| wanted.chars().all(|scope| held.contains(scope));
        match need {
            Nothing => true,
            Never => false,
            Token => self.options.is_some(),
            ReadToSee => has(self.mine, "r"),
            ReadSomewhere => has(self.somewhere, "r"),
            ReadEverywhere => has(self.mine, "r") && has(self.vault, "r"),
            WriteSomewhere => has(self.somewhere, "w"),
            Write => has(self.mine, "w"),
            ReadAndWrite | Review => has(self.mine, "rw"),
            DryRun => has(self.mine, "r") && has(self.somewhere, "w"),
            Delete => has(self.mine, "d"),
            Owner => has(self.mine, "rwd") && has(self.vault, "rwd"),
        }
    }
}

/// The route as the server lists it, what it needs, its variable part and query, and its body.
fn routes(scene: &Scene) -> Vec<(&'static str, Need, String, String)> {
    let row = |route, need, rest: &str, body: Value| {
        let body = body.as_str().map_or_else(|| body.to_string(), Into::into);
        (route, need, rest.to_owned(), body)
    };
    let bare = |route, need, rest: &str| row(route, need, rest, json!(""));
    let form = |route, need, rest: &str, fields: &[_]| {
        row(route, need, rest, json!(encoded(fields) + "form"))
    };
    let hash = |text: &str| ETag::of(text.as_bytes()).hex();
    let reconcile = json!({
        "baseHash": hash(""), "baseText": "", "proposedHash": hash("New"), "proposedText": "New",
    });
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"},
    }});
    vec![
        bare("GET /v1/openapi.json", Nothing, ""),
        bare("GET /v1/status", Token, ""),
        bare("GET /v1/notes", ReadToSee, "?all=true&include=body,fields"),
        bare("GET /v1/notes/{ref}", ReadToSee, "mine%2Fread.md"),
        bare("GET /v1/notes/{ref}/links", ReadToSee, "mine%2Fread.md"),
        bare("GET /v1/notes/{ref}/diff", ReadToSee, "mine%2Fread.md"),
        bare("GET /v1/tags", Token, ""),
        bare("GET /v1/search", ReadToSee, "?q=animal"),
        bare("GET /v1/context", ReadToSee, "?q=animal"),
        bare("GET /v1/log", ReadToSee, ""),
        bare("GET /v1/conflicts", ReadToSee, ""),
        bare("GET /v1/events", ReadSomewhere, ""),
        bare("GET /v1/index", Owner, ""),
        bare("POST /v1/index", Owner, ""),
        bare("POST /v1/sync", WriteSomewhere, ""),
        row(
            "POST /v1/notes",
            Write,
            "",
            json!({"title": "An animal", "in": "mine", "similar": true}),
        ),
        row(
            "POST /v1/notes/{ref}/edits",
            ReadAndWrite,
            "mine%2Fedit.md",
            json!({"op": "append", "text": "More"}),
        ),
        row(
            "POST /v1/notes/{ref}/retract",
            ReadAndWrite,
            "mine%2Fretract.md",
            json!({"reason": "Wrong"}),
        ),
        row(
            "POST /v1/notes/{ref}/supersede",
            ReadAndWrite,
            "mine%2Fstay.md",
            json!({"supersedes": "mine/go.md"}),
        ),
        row(
            "POST /v1/batch",
            Write,
            "",
            json!({"notes": [{"title": "Two animals", "in": "mine"}]}),
        ),
        bare("POST /v1/notes/{ref}/confirm", ReadAndWrite, "mine%2Fstay.md"),
        bare("POST /v1/notes/{ref}/claim", ReadAndWrite, "mine%2Ftask.md"),
        bare("POST /v1/notes/{ref}/done", ReadAndWrite, "mine%2Ftask.md"),
        row("POST /v1/undo", ReadAndWrite, "", json!({"ref": "mine/task.md"})),
        bare("GET /v1/audit", ReadToSee, ""),
        bare("DELETE /v1/notes/{ref}", Delete, "mine%2Fdelete.md"),
        row(
            "POST /v1/conflicts/{id}/resolve",
            ReadAndWrite,
            &scene.forks[0],
            json!({"text": "Agreed"}),
        ),
        bare("GET /metrics", ReadEverywhere, ""),
        row("POST /mcp", Token, "", hello),
        bare("GET /mcp", Token, ""),
        bare("DELETE /mcp", Token, ""),
        bare("GET /.ping", Nothing, ""),
        bare("GET /.config", Token, ""),
        bare("GET /.accounts", Token, ""),
        bare("GET /.fs", ReadToSee, ""),
        bare("GET /.fs/", ReadToSee, ""),
        bare("GET /.fs/{*path}", ReadToSee, "mine/read.md"),
        row("PUT /.fs/{*path}", Write, "mine/put.md", json!("New")),
        row("POST /.fs/{*path}", Write, "mine/reconcile.md", reconcile),
        bare("DELETE /.fs/{*path}", Delete, "mine/remove.md"),
        bare("GET /.events", ReadSomewhere, ""),
        bare("GET /.revisions/", ReadToSee, ""),
        bare("GET /.revisions/{*path}", ReadToSee, &format!("mine/read.md?rev={}", scene.commit)),
        bare("POST /.revisions/", Owner, ""),
        bare("GET /v1/proposals", ReadToSee, ""),
        bare("GET /v1/proposals/{id}", ReadToSee, &scene.proposals[0][0]),
        bare("POST /v1/proposals/{id}/accept", ReadAndWrite, &scene.proposals[0][0]),
        bare("POST /v1/proposals/{id}/reject", Review, &scene.proposals[1][0]),
        bare("GET /", ReadToSee, ""),
        bare("GET /search", ReadToSee, "?q=animal"),
        bare("GET /browse", ReadToSee, "?in=mine"),
        bare("GET /notes/{*ref}", ReadToSee, "mine/read.md"),
        bare("GET /files/{*path}", ReadToSee, "mine/read.md"),
        bare("GET /history/{*path}", ReadToSee, "mine/read.md"),
        bare("GET /supersede/{*ref}", ReadToSee, "mine/read.md"),
        bare("GET /edit/{*path}", ReadToSee, "mine/read.md"),
        bare("GET /conflicts/{*id}", ReadToSee, &scene.forks[2]),
        bare("GET /proposals", ReadToSee, ""),
        bare("GET /proposals/{*id}", ReadToSee, &scene.proposals[2][0]),
        bare("GET /conflicts", Token, ""),
        bare("GET /new", Token, ""),
        bare("GET /author", ReadToSee, "?name=Ana"),
        bare("GET /work", Token, ""),
        bare("GET /decisions", Token, ""),
        bare("GET /backlinks/{*ref}", ReadToSee, "mine/read.md"),
        bare("GET /versions/{*ref}", ReadToSee, "mine/old-2.md"),
        bare("GET /upkeep", ReadToSee, ""),
        bare("GET /undo", DryRun, &format!("?commit={}", scene.undoable)),
        form("POST /undo", ReadAndWrite, "", &[("commits", &scene.undoable)]),
        form("POST /tasks/{*ref}", ReadAndWrite, "mine/chore.md", &[("do", "finish")]),
        form(
            "POST /upkeep",
            ReadAndWrite,
            "",
            &[("note", "mine/confirm.md"), ("etag", &ETag::of(b"To confirm\n").to_string())],
        ),
        bare("GET /assets/{name}", Nothing, "style.css"),
        bare("GET /sign-in", Never, "?code=guess"),
        form("POST /sign-in", Never, "", &[("token", "guess")]),
        form("POST /sign-out", Token, "", &[]),
        form("POST /sync", WriteSomewhere, "", &[]),
        form("POST /new", Write, "", &[("title", "A third animal"), ("in", "mine")]),
        form("POST /edit/{*path}", Write, "mine/typed.md", &[("text", "New")]),
        form(
            "POST /supersede/{*ref}",
            ReadAndWrite,
            "mine/correct.md",
            &[("title", "Right"), ("etag", &ETag::of(b"To correct\n").to_string())],
        ),
        form("POST /conflicts/{*id}", ReadAndWrite, &scene.forks[2], &[("title", "Both")]),
        form(
            "POST /proposals/{*id}",
            ReadAndWrite,
            &scene.proposals[2][0],
            &[("do", "accept"), ("commit", &scene.proposals[2][1])],
        ),
    ]
}

fn tools(scene: &Scene) -> Vec<(&'static str, Need, Value)> {
    vec![
        ("get_context", ReadToSee, json!({"query": "animal"})),
        ("search_notes", ReadToSee, json!({"query": "animal"})),
        ("read_note", ReadToSee, json!({"ref": "mine/read.md"})),
        ("list_notes", ReadToSee, json!({"all": true})),
        ("list_conflicts", ReadToSee, json!({})),
        ("get_audit", ReadToSee, json!({})),
        ("list_proposals", ReadToSee, json!({})),
        ("undo_write", ReadAndWrite, json!({"ref": "mine/stay.md"})),
        ("list_files", ReadToSee, json!({})),
        ("read_file", ReadToSee, json!({"path": "mine/read.md"})),
        ("search_files", ReadToSee, json!({"query": "animal"})),
        ("remember", Write, json!({"title": "Another animal", "in": "mine"})),
        (
            "edit_note",
            ReadAndWrite,
            json!({"ref": "mine/edit.md", "op": "append", "text": "Again"}),
        ),
        ("retract_note", ReadAndWrite, json!({"ref": "mine/withdraw.md", "reason": "Wrong"})),
        ("resolve_conflict", ReadAndWrite, json!({"id": scene.forks[1], "text": "Settled"})),
        ("write_file", Write, json!({"path": "mine/write.md", "content": "New"})),
        ("delete_file", Delete, json!({"path": "mine/erase.md"})),
        ("notes_pull", ReadToSee, json!({})),
        ("notes_commit", ReadAndWrite, json!({"message": "Add a page"})),
    ]
}

struct Scene {
    ana: Machine,
    daemon: Daemon,
    owners: String,
    forks: Vec<String>,
    /// The id and the commit of each proposal in `mine/`.
    proposals: Vec<[String; 2]>,
    commit: String,
    /// The last write to `mine/undo.md`.
    undoable: String,
}

impl Scene {
    fn new() -> Self {
        let ana = Machine::alone();
        for (folder, word) in [("mine", IN_MINE), ("vault", IN_VAULT)] {
            ana.save(
                &format!("{folder}/{word}.md"),
                format!(
                    "---\nstale_after: 2020-01-01\n---\nThe animal is a {word}: [[mine/read]]\n"
                ),
            );
            for fork in 0..3 {
                let old = format!("{folder}/old-{fork}.md");
                ana.save(&old, format!("Old {fork}\n"));
                for side in ["a", "b"] {
                    let text = format!("---\nsupersedes: {old}\n---\nSide {side} of {fork}\n");
                    ana.save(&format!("{folder}/{word}-{fork}{side}.md"), text);
                }
            }
        }
        ana.save("mine/read.md", format!("An animal: [[{IN_MINE}]]\n"));
        for name in [
            "edit", "retract", "withdraw", "delete", "remove", "erase", "correct", "stay", "go",
            "confirm", "undo",
        ] {
            ana.save(&format!("mine/{name}.md"), format!("To {name}\n"));
        }
        ana.save("mine/chore.md", "---\nkind: task\ntitle: A chore\n---\n");
        ana.save("mine/task.md", "---\nkind: task\n---\n").sync();
        let forks =
            ana.conflicts().into_iter().filter(|fork| text(&fork["path"]).starts_with("mine/"));
        let forks = forks.map(|fork| text(&fork["id"]).replace('/', "%2F")).collect();
        ana.cairn(&["append", &format!("mine/{IN_MINE}.md"), "Lately"]).ok();
        ana.cairn(&["append", "mine/undo.md", "Wrongly"]).ok();
        let undoable =
            text(&ana.cairn(&["log", "mine/undo.md"]).ok()["commits"][0]["commit"]).into();
        let (commit, mut daemon) = (ana.tip(), ana.serve());
        let propose = |folder: &str, title: String| {
            let note =
                daemon.post("/v1/notes", json!({"title": title, "in": folder, "propose": true}));
            let proposal = daemon.get(&format!("/v1/proposals/{}", note.receipt().waits_in())).ok();
            ["id", "commit"].map(|field| text(&proposal[field]).to_owned())
        };
        propose("vault", IN_VAULT.into());
        let proposals = (0..4).map(|n| propose("mine", format!("{IN_MINE} {n}"))).collect();
        Self {
            owners: daemon.token.take().unwrap(),
            ana,
            daemon,
            forks,
            proposals,
            commit,
            undoable,
        }
    }

    /// Every write, as the owner sees it.
    fn writes(&self) -> Value {
        let owner = [("Authorization", &*format!("Bearer {}", self.owners))];
        // An accepted proposal's commit is older than the writes before its acceptance.
        self.daemon.request("GET", "/v1/log", &owner, "").ok()["commits"].take()
    }

    /// `call` says whether it was let through, and what it was told.
    #[track_caller]
    fn judge(&self, grant: &Grant, door: &str, need: Need, call: impl FnOnce() -> (bool, String)) {
        let what = format!("{door} with {:?}", grant.options);
        let before = self.writes();
        let (went_through, told) = call();
        let is_allowed = grant.meets(need);
        match need {
            ReadToSee => assert_eq!(told.contains(IN_MINE), is_allowed, "{what}: {told:.500}"),
            _ => assert_eq!(went_through, is_allowed, "{what}: {told:.500}"),
        }
        assert!(grant.mine.contains('r') || !told.contains(IN_MINE), "{what} leaks: {told}");
        assert!(grant.vault.contains('r') || !told.contains(IN_VAULT), "{what} leaks: {told}");
        let writes = is_allowed && matches!(need, Write | ReadAndWrite | Delete);
        assert_eq!(self.writes() != before, writes, "{what}");
    }

    fn request(&self, token: Option<&str>, route: &str, rest: &str, body: &str) -> (bool, String) {
        let (method, template) = route.split_once(' ').unwrap();
        let path = match template.find('{').zip(template.find('}')) {
            Some((start, end)) => format!("{}{rest}{}", &template[..start], &template[end + 1..]),
            None => format!("{template}{rest}"),
        };
        let mut request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.daemon.url))
            .header("Accept", "application/json, text/event-stream")
            .header(
                "Content-Type",
                if body.ends_with("form") { FORM.1 } else { "application/json" },
            );
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let http: ureq::Agent = config.max_redirects(0).build().into();
        let (head, mut reply) = http.run(request.body(body).unwrap()).unwrap().into_parts();
        assert!(!head.status.is_server_error(), "{route} answered {}", head.status);
        let is_endless =
            head.headers.get("content-type").is_some_and(|kind| kind == "text/event-stream");
        let told = if is_endless { String::new() } else { reply.read_to_string().unwrap() };
        // Without a session these are malformed, which only a caller with a token is told.
        let went_through = match template {
            "/mcp" => head.status != 401,
            _ => head.status.as_u16() < 400,
        };
        (went_through, format!("{:?} {told}", head.headers))
    }
}

fn call(agent: &mut Agent, tool: &str, arguments: Value) -> (bool, String) {
    let is_listed = agent.tools().iter().any(|name| name == tool);
    if is_listed && tool == "notes_commit" {
        let folder =
            std::path::Path::new(text(&agent.call("notes_pull", json!({}))["path"])).join("mine");
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(folder.join("page.md"), "New"))
            .unwrap();
    }
    let response = agent.try_call(tool, arguments);
    assert_eq!(response["result"].is_object(), is_listed, "{response}");
    (response["result"]["isError"] == false, response.to_string())
}

#[test]
fn the_table_has_every_route_and_every_tool() {
    let mut scene = Scene::new();
    scene.daemon.token = Some(scene.owners.clone());

    let tried: BTreeSet<_> = routes(&scene).iter().map(|row| row.0.to_owned()).collect();
    assert_eq!(tried, cairn_server::routes().into_iter().collect());
    let tried: BTreeSet<_> = tools(&scene).iter().map(|row| row.0.to_owned()).collect();
    assert_eq!(tried, scene.daemon.agent().tools().into_iter().collect());
}

#[test]
fn every_door_lets_through_exactly_what_each_grant_allows() {
    at_once(GRANTS.len(), |n| {
        let (grant, scene) = (&GRANTS[n], Scene::new());
        let token = grant.options.map(|options| scene.ana.token("guest", options));
        for (route, need, rest, body) in routes(&scene) {
            scene
                .judge(grant, route, need, || scene.request(token.as_deref(), route, &rest, &body));
        }
        let Some(token) = token else { return };
        let mut agent = scene.daemon.agent_with_token(&token);
        for (tool, need, arguments) in tools(&scene) {
            scene.judge(grant, tool, need, || call(&mut agent, tool, arguments));
        }
    });
}
