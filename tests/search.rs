//! Search: what it finds, how soon, and what it must not return.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::team::{Machine, Team, at_once, column, embedding_model, eventually, text};

#[track_caller]
fn search(machine: &Machine, arguments: &[&str]) -> Value {
    machine.cairn(&[&["search"], arguments].concat()).ok()
}

#[track_caller]
fn titles(machine: &Machine, arguments: &[&str]) -> Vec<String> {
    column(&search(machine, arguments)["hits"], "title")
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_hit_is_a_summary_with_a_score_and_a_highlighted_snippet_at_every_door() {
    let ana = Machine::alone();
    let added = ana
        .cairn(&["add", "Access", "--body", "> **Café** deploys need the [VPN](vpn.md)."])
        .receipt();

    let found = search(&ana, &["How do I deploy?"]);

    let hit = &found["hits"][0];
    assert_eq!((text(&hit["id"]), text(&hit["state"])), (&*added.id, "current"));
    assert_eq!(hit["snippet"], "Café deploys need the VPN.");
    assert_eq!(hit["highlights"], json!([[5, 12]]));
    assert_eq!(hit["relevant"], true);
    assert!(hit["score"].as_f64().unwrap() > 0.0);
    assert!(ana.cairn_plain(&["search", "the", "vpn"]).says("    Café deploys need the VPN."));
    assert_eq!(ana.serve().get("/v1/search?q=How+do+I+deploy%3F").ok(), found);
}

#[test]
fn no_query_is_an_error_and_derived_files_are_never_hits() {
    let ana = Machine::alone();
    ana.add("Never push with --force");

    for query in ["--force", "push AND (", "\"push", "title:push*"] {
        assert_eq!(titles(&ana, &[query]), ["Never push with --force"], "{query}");
    }
    for query in ["", "\"", "*", "backlinks"] {
        assert_eq!(titles(&ana, &[query, "--all"]), NOTHING, "{query}");
    }
}

#[test]
fn hits_that_are_only_the_nearest_say_so_and_can_be_left_out() {
    let ana = Machine::alone();
    ana.add("The invoice export times out");
    ana.add("Export the logo as SVG");
    let query = "why does the invoice export of our biggest customer hang?";

    let hits = search(&ana, &[query])["hits"].take();

    assert_eq!([&hits[0]["relevant"], &hits[1]["relevant"]], [true, false]);
    assert_eq!(titles(&ana, &[query, "--relevant"]), ["The invoice export times out"]);
    let mut agent = ana.agent(&[]);
    let found = agent.call("search_notes", json!({"query": query, "relevant": true}));
    assert_eq!(column(&found["hits"], "title"), ["The invoice export times out"]);

    (0..6).for_each(|number| drop(ana.add(&format!("Export number {number}"))));
    let mut count = |arguments| column(&agent.call("search_notes", arguments)["hits"], "id").len();
    assert_eq!(count(json!({"query": query})), 3, "an agent is spared the further near misses");
    assert_eq!(count(json!({"query": query, "limit": 10})), 8);
    assert_eq!(count(json!({"query": "export"})), 8);
}

#[test]
fn an_argument_that_a_route_or_a_tool_does_not_use_is_refused() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    let (daemon, note) = (ana.serve(), r#"{"title": "A"}"#);

    for (method, path, headers, body, named) in [
        ("GET", "/v1/notes/plan.md?as_of=2020-01-01", &[][..], "", "as_of"),
        ("GET", "/v1/conflicts?under=ops", &[], "", "under"),
        ("GET", "/v1/context?kind=task", &[], "", "kind"),
        ("POST", "/v1/notes?propose=true", &[], note, "propose"),
        ("POST", "/v1/notes", &[("If-Match", "\"abc\"")], note, "If-Match"),
        ("DELETE", "/v1/notes/plan.md?dry_run=true", &[], "", "dry_run"),
        ("POST", "/v1/index", &[], r#"{"check": true}"#, "body"),
    ] {
        let error = daemon.request(method, path, headers, body).error(400, "invalid_request");
        assert!(text(&error["message"]).contains(named), "{path}: {error}");
    }
    daemon.request("POST", "/v1/index", &[], "{}").ok();
    ana.agent(&[]).refusal("get_context", json!({"author": "Ben"}), "invalid_request");
    assert_eq!(ana.list("path"), ["plan.md"]);
}

#[test]
fn every_write_is_found_as_soon_as_it_is_acknowledged() {
    let daemon = Machine::alone().serve();

    at_once(4, |writer| {
        for number in 0..40 {
            let added = daemon.add(&format!("Fact w{writer}n{number}"));
            let found = daemon.get(&format!("/v1/search?q=w{writer}n{number}")).ok();
            assert_eq!(column(&found["hits"], "id"), [added.id]);
        }
    });

    let some = daemon.get("/v1/search?q=fact").ok();
    assert_eq!((column(&some["hits"], "id").len(), &some["more"]), (10, &json!(true)));
    assert_eq!(column(&daemon.get("/v1/search?q=fact&limit=999").ok()["hits"], "id").len(), 160);
}

#[test]
fn an_uncommitted_save_is_found_and_leaves_no_trace_once_withdrawn() {
    let ana = Machine::with_note("plan.md", "Ship on Monday\n");
    let daemon = ana.serve();

    ana.save("plan.md", "Ship on Friday\n");
    eventually("the save is found", || titles(&ana, &["friday"]) == ["plan"]);
    assert_eq!(titles(&ana, &["monday"]), NOTHING);
    daemon.kill();
    ana.save("plan.md", "Ship on Monday\n");

    assert_eq!(titles(&ana, &["friday"]), NOTHING);
    assert_eq!(titles(&ana, &["monday"]), ["plan"]);
}

#[test]
fn an_outdated_fact_leads_to_its_successor_and_a_retracted_one_nowhere() {
    let ana = Machine::alone();
    let first = ana.add("We use MySQL");
    let second = ana.supersede(&first, "We use MariaDB");
    ana.supersede(&second, "Postgres it is");
    let wrong = ana.add("Backups are hourly");
    ana.cairn(&["retract", &wrong.id, "--reason", "They never were"]).ok();

    let hits = &search(&ana, &["mysql"])["hits"];

    assert_eq!(column(hits, "title"), ["Postgres it is"]);
    assert_eq!((text(&hits[0]["replaces"]), text(&hits[0]["snippet"])), (&*first.id, "Corrected."));
    assert_eq!(titles(&ana, &["use postgres"]), ["Postgres it is"]);
    assert_eq!(column(&search(&ana, &["mysql", "--all"])["hits"], "state"), ["superseded"]);
    assert_eq!(titles(&ana, &["hourly backups"]), NOTHING);
    assert_eq!(titles(&ana, &["hourly", "--all"]).len(), 2);
}

#[test]
fn a_contested_note_is_flagged_and_its_siblings_stay_out() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    team.a.save("plan.md", "Ship on Tuesday\n").sync();
    team.b.save("plan.md", "Ship on Friday\n").sync();

    let hits = &search(&team.b, &["tuesday"])["hits"];

    assert_eq!(
        (column(hits, "path"), &hits[0]["contested"]),
        (vec!["plan.md".into()], &json!(true))
    );
    assert_eq!(titles(&team.b, &["friday"]), NOTHING);
    assert_eq!(column(&search(&team.b, &["friday", "--all"])["hits"], "state"), ["sibling"]);
    let context = team.b.cairn(&["context"]).ok();
    assert_eq!(context["conflicts"][0]["id"], team.b.conflict()["id"]);
    assert_eq!(context["work"], json!([]));
    let about = |query| team.b.cairn(&["context", query]).ok()["conflicts"].take();
    assert_eq!((about("tuesday"), about("kiln")), (context["conflicts"].clone(), json!([])));
}

#[test]
fn filters_narrow_a_search_and_a_list_alike() {
    let ana = Machine::alone();
    ana.save(
        "ops/a.md",
        "---\nauthor: Zoë\ncreated: 2024-03-01T18:00:00Z\nenv: [prod]\n---\nplan #db\n",
    );
    ana.save("opsec/b.md", "---\nkind: task\ncreated: 2024-03-02\nenv: dev\n---\nplan\n");

    for (filter, expected) in [
        (&["--under", "ops"][..], &["a"][..]),
        (&["--kind", "task"], &["b"]),
        (&["--tag", "DB"], &["a"]),
        (&["--author", "zoe\u{308}"], &["a"]),
        (&["--until", "2024-03-01"], &["a"]),
        (&["--since", "2 March 2024"], &["b"]),
        (&["--field", "env=Prod"], &["a"]),
        (&["--field", "env", "--field", "kind=task"], &["b"]),
        (&["--field", "env=pro"], &[]),
    ] {
        assert_eq!(titles(&ana, &[&["plan"], filter].concat()), expected, "{filter:?}");
        let listed = ana.cairn(&[&["list"], filter].concat()).ok();
        assert_eq!(column(&listed["notes"], "title"), expected, "{filter:?}");
    }
    ana.cairn(&["search", "plan", "--since", "03/04/2024"]).error(1, "invalid_request");
    assert_eq!(column(&ana.serve().get("/v1/notes?field=env%3Ddev").ok()["notes"], "title"), ["b"]);
}

#[test]
fn as_of_answers_from_what_the_notebook_held_then() {
    let ana = Machine::before_init();
    ana.git(&["init", "--initial-branch", "main"]);
    for (date, text) in [("2024-01-10", "The port is 5432\n"), ("2024-06-10", "The port is 6543\n")]
    {
        ana.save("db.md", text).git(&["add", "db.md"]);
        let date = format!("GIT_COMMITTER_DATE={date}T12:00:00Z");
        assert!(ana.run("env", &[&date, "git", "commit", "--message", "Edit"]).succeeded());
    }
    ana.cairn(&["init"]).ok();
    let old = ana.add("The host is alpha");
    let then = ana.show(&old.id)["created"].clone();
    ana.supersede(&old, "The host is beta");
    ana.cairn(&["delete", "db.md"]).ok();

    let at = |date| column(&search(&ana, &["port host", "--as-of", date])["hits"], "snippet");

    assert_eq!(at("2024-01-09"), NOTHING);
    assert_eq!(at("2024-01-10"), ["The port is 5432"]);
    assert_eq!(at("2024-12-31"), ["The port is 6543"]);
    assert_eq!(titles(&ana, &["host", "--as-of", text(&then)]), ["The host is alpha"]);
    assert_eq!(titles(&ana, &["port host", "--as-of", "2999-01-01"]), ["The host is beta"]);
}

#[test]
fn the_index_follows_changes_and_is_rebuilt_when_missing_or_damaged() {
    let ana = Machine::alone();
    for number in 0..150 {
        ana.save(&format!("p{number}.md"), format!("word{number}\n"));
    }
    ana.sync();
    let index = Path::new(&ana.location()).join(".git/cairn/cache/search");
    ana.cairn(&["add", "Unrelated", "--no-similar"]).ok();
    assert!(!index.exists(), "a plain write paid for indexing");
    assert_eq!(titles(&ana, &["word7"]), ["p7"]);

    ana.cairn(&["move", "p7.md", "moved.md"]).ok();
    assert_eq!(titles(&ana, &["word7"]), ["moved"]);
    fs::write(index.join("meta.json"), "{").unwrap();
    assert_eq!(titles(&ana, &["word7"]), ["moved"]);

    let daemon = ana.serve();
    assert_eq!(titles(&ana, &["word8"]), ["p8"]);
    fs::remove_dir_all(&index).unwrap();
    daemon.add("Later");
    eventually("the index is back", || index.join("meta.json").exists());
    assert_eq!(titles(&ana, &["word8 later"]).len(), 2);
}

#[test]
fn a_receipt_names_similar_current_notes_when_asked() {
    let ana = Machine::alone();
    let old = ana.add("The staging database listens on port 5432");
    let current = ana.supersede(&old, "The staging database listens on port 6543");
    ana.add("The staging party is on Friday");

    let receipt = ana.cairn(&["add", "Staging database is now on port 7000"]).ok();

    assert_eq!(column(&receipt["similar"], "id"), [current.id]);
    let daemon = ana.serve();
    let post = |note| daemon.post("/v1/notes", note).json();
    assert_eq!(post(json!({"title": "A staging party"}))["similar"], Value::Null);
    let asked = post(json!({"title": "Friday party", "similar": true}));
    assert_eq!(column(&asked["similar"], "title"), ["The staging party is on Friday"]);
}

#[test]
fn context_holds_the_relevant_notes_and_what_they_cite_within_the_budget() {
    let ana = Machine::with_note("runbook.md", "Ask Bo for a key.\n");
    let body = format!("See [[runbook]]. {}", "It is quick. ".repeat(20));
    ana.cairn(&["add", "Deploys need the VPN", "--body", &body]).ok();

    let context = ana.cairn(&["context", "deploy"]).ok();

    let sections = ["notes", "linked"].map(|name| column(&context[name], "title"));
    assert_eq!(sections, [["Deploys need the VPN"], ["runbook"]]);
    assert_eq!(context["more"], false);
    assert!(
        ana.cairn_plain(&["context", "deploy"])
            .says("- runbook (id runbook.md): Ask Bo for a key.")
    );
    let daemon = ana.serve();
    for budget in [70, 100, 150] {
        let cut = daemon.get(&format!("/v1/context?q=deploy&budget={budget}")).ok();
        assert!(cut.to_string().len() <= budget * 3 && cut["more"] == true, "{cut}");
        assert_eq!(cut["notes"][0]["id"], context["notes"][0]["id"]);
    }
    daemon.get("/v1/context?budget=1").error(400, "invalid_request");
}

#[test]
fn an_overview_holds_the_work_and_the_decisions_that_stand() {
    let ana = Machine::alone();
    let add = |title: &str, kind: &str| ana.cairn(&["add", title, "--kind", kind]).receipt();
    ana.supersede(&add("Use MySQL", "decision"), "Use Postgres");
    add("Renew the certificate", "task");
    ana.cairn(&["set", &add("Old job", "task").id, "status", "done"]).ok();

    let context = ana.cairn(&["context"]).ok();

    let sections = ["work", "decisions"].map(|name| column(&context[name], "title"));
    assert_eq!(sections, [["Renew the certificate"], ["Use Postgres"]]);
}

#[test]
fn without_its_model_search_stays_lexical_and_says_why() {
    let ana = Machine::alone();
    ana.configure("cairn.embeddings", "true").add("Deploys need the VPN");

    let found = ana.cairn_with_env(&[("HF_HUB_OFFLINE", "1")], &["search", "vpn"]).ok();

    assert_eq!(column(&found["hits"], "title"), ["Deploys need the VPN"]);
    assert!(text(&found["warnings"][0]).starts_with("searched by words only: cannot download"));
}

#[test]
fn with_embeddings_a_note_is_found_by_its_meaning() {
    let Some((_, model)) = embedding_model() else { return };
    let ana = Machine::alone();
    ana.add("Invoices are due monthly");
    ana.add("My puppy chews shoes");
    let wrong = ana.add("A hound barks all night");
    ana.cairn(&["retract", &wrong.id, "--reason", "Misheard"]).ok();
    assert_eq!(titles(&ana, &["dog"]), NOTHING);

    ana.configure("cairn.embeddings", model.to_str().unwrap());

    let found = titles(&ana, &["dog"]);
    assert!(found[0] == "My puppy chews shoes" && !found.concat().contains("hound"), "{found:?}");
    let daemon = ana.serve();
    daemon.add("The sedan needs new tyres");
    eventually("the new note is embedded", || {
        daemon.get("/v1/search?q=automobile").ok()["hits"][0]["title"]
            == "The sedan needs new tyres"
    });
    let restated =
        json!({"title": "Our car's wheels are worn out and must be replaced", "similar": true});
    assert_eq!(
        column(&daemon.post("/v1/notes", restated).json()["similar"], "title"),
        ["The sedan needs new tyres"]
    );
    assert_eq!(daemon.get("/v1/context?q=Write+a+GLSL+shader").ok()["notes"], json!([]));
}
