//! The verbs of a day's work: writing in an editor, listing, looking back, and opening a page.

use serde_json::{Value, json};

use crate::team::{Answer, Machine, column, text};

/// Runs a command with this shell script for an editor. `$1` is its file, and `$CAIRN` the program.
fn in_editor(machine: &Machine, script: &str, arguments: &[&str]) -> Answer {
    let editor = machine.script("editor", script);
    machine
        .cairn_with_env(&[("EDITOR", &editor), ("CAIRN", env!("CARGO_BIN_EXE_cairn"))], arguments)
}

fn dated(title: &str, day: &str, more: &str) -> String {
    format!("---\ntitle: {title}\ncreated: {day}\n{more}---\nAbout {title}.\n")
}

#[test]
fn a_dash_reads_stdin_wherever_a_text_goes() {
    let ana = Machine::with_note("log.md", "# Log\n\n- old\n");

    let note = ana.cairn_with_stdin("A heron\n", &["add", "Seen", "--body", "-"]).receipt();
    ana.cairn_with_stdin("- last\n", &["append", "log.md", "-"]).ok();
    ana.cairn_with_stdin("- first\n", &["insert", "log.md", "--section", "Log", "-"]).ok();
    ana.cairn_with_stdin("middle\n", &["edit", "log.md", "--replace", "old", "--with", "-"]).ok();

    assert_eq!(ana.show(&note.id)["body"], "A heron\n");
    assert_eq!(ana.read("log.md"), "# Log\n\n- first\n- middle\n- last\n");
    ana.cairn_with_stdin("", &["edit", "log.md", "--replace", "middle", "--with", "-"])
        .error(1, "invalid_request");
}

#[test]
fn a_fact_is_written_in_the_editor_and_editing_it_supersedes_it() {
    let ana = Machine::alone();

    let old =
        in_editor(&ana, r#"sed -i '1s/.*/Port is 80\n\nAsk Ben./' "$1""#, &["add", "--tag", "ops"])
            .receipt();
    ana.cairn(&["set", &old.id, "owner", "Cy"]).ok();
    let new = in_editor(&ana, r#"sed -i s/80/443/ "$1""#, &["edit", &old.id]).receipt();

    let note = ana.show(&new.id);
    assert_eq!(note["fields"]["owner"], "Cy");
    assert_eq!(
        [&note["title"], &note["body"], &note["tags"]],
        [&json!("Port is 443"), &json!("Ask Ben.\n"), &json!(["ops"])]
    );
    assert_eq!(ana.show(&old.id)["state"], "superseded");
    in_editor(&ana, "true", &["edit", &old.id]).error(1, "superseded");
    in_editor(&ana, "true", &["add"]).error(1, "invalid_request");
    in_editor(&ana, "true", &["edit", &new.id]).ok();
    assert_eq!(ana.list("id"), [new.id]);
}

#[test]
fn an_edit_in_the_editor_merges_with_what_an_agent_did_meanwhile() {
    let ana = Machine::with_note("plan.md", "- Monday\n- rest\n");

    in_editor(
        &ana,
        r#"sed -i s/Monday/Friday/ "$1"; $CAIRN append plan.md '- agent' >/dev/null"#,
        &["edit", "plan.md"],
    )
    .ok();

    assert_eq!(ana.read("plan.md"), "- Friday\n- rest\n- agent\n");
}

#[test]
fn a_text_that_cannot_be_written_is_kept_in_a_file() {
    let ana = Machine::with_note("plan.md", "- Monday\n");
    let clash = r#"sed -i s/Monday/Friday/ "$1"; $CAIRN edit plan.md --replace Monday --with Sunday >/dev/null"#;

    let error = in_editor(&ana, clash, &["edit", "plan.md"]).error(1, "edit_failed");

    let kept = text(&error["next"]).rsplit_once("kept in ").unwrap().1;
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "- Friday\n");
    assert_eq!(ana.read("plan.md"), "- Sunday\n");
    std::fs::remove_dir_all(std::path::Path::new(kept).parent().unwrap()).unwrap();
}

#[test]
fn neither_a_header_nor_an_emptied_page_is_taken_from_the_editor() {
    let ana = Machine::with_note("plan.md", "- Monday\n");
    let private = r#"printf -- '---\nprivate: true\n---\nMy pay\n' >"$1""#;

    let error = in_editor(&ana, private, &["add"]).error(1, "invalid_request");
    in_editor(&ana, r#": >"$1""#, &["edit", "plan.md"]).error(1, "invalid_request");

    assert_eq!(
        (ana.list("title"), ana.read("plan.md")),
        (vec!["plan".into()], "- Monday\n".into())
    );
    let kept = std::path::Path::new(text(&error["next"]).rsplit_once("kept in ").unwrap().1);
    std::fs::remove_dir_all(kept.parent().unwrap()).unwrap();
}

#[test]
fn a_list_is_sorted_and_cut_across_pages_and_notebooks() {
    let ana = Machine::alone();
    ana.save("a.md", dated("Zed", "2020-01-02", ""))
        .save("b.md", dated("ant", "2020-01-01", ""))
        .save("c.md", "# Mid\n")
        .sync();
    ana.cairn(&["add", "New", "--in", "app"]).ok();
    let titles = |options: &[&str]| {
        column(&ana.cairn(&[&["list"], options].concat()).ok()["notes"], "title")
    };

    assert_eq!(titles(&["--sort", "newest"]), ["New", "Zed", "ant", "Mid"]);
    assert_eq!(titles(&["--sort", "oldest", "--limit", "2"]), ["ant", "Zed"]);
    assert_eq!(titles(&["--sort", "title"]), ["ant", "Mid", "New", "Zed"]);
    assert_eq!(titles(&["--since", "2d"]), ["New"]);
    assert!(ana.cairn_plain(&["list"]).says("New  [app]"));

    let daemon = ana.serve();
    let first = daemon.get("/v1/notes?sort=newest&limit=3").ok();
    let rest =
        daemon.get(&format!("/v1/notes?sort=newest&limit=3&cursor={}", text(&first["next"]))).ok();
    assert_eq!(
        (column(&rest["notes"], "title"), &rest["next"]),
        (vec!["Mid".into()], &Value::Null)
    );
}

#[test]
fn a_list_carries_fields_and_bodies_and_its_filters_repeat() {
    let ana = Machine::alone();
    for (path, more) in [
        ("x/a.md", "tags: [p/q, r]\nauthor: Al\n"),
        ("y/b.md", "tags: [p]\nauthor: Bo\n"),
        ("z/c.md", "tags: [r]\n"),
    ] {
        ana.save(path, dated(path, "2020-01-01", more));
    }
    let daemon = ana.serve();
    let paths =
        |query: &str| column(&daemon.get(&format!("/v1/notes?{query}")).ok()["notes"], "path");

    assert_eq!(paths("tag=p&tag=r"), ["x/a.md"]);
    assert_eq!(paths("under=x&under=z"), ["x/a.md", "z/c.md"]);
    assert_eq!(paths("author=al&author=bo&kind=page&kind=task"), ["x/a.md", "y/b.md"]);
    assert_eq!(paths("field=author&field=title=y/b.md"), ["y/b.md"]);
    daemon.get("/v1/notes?limit=1&limit=2").error(400, "invalid_request");

    let note = &daemon.get("/v1/notes?under=y&include=fields,body").ok()["notes"][0];
    assert_eq!(
        (&note["fields"]["author"], &note["body"]),
        (&json!("Bo"), &json!("About y/b.md.\n"))
    );
    assert_eq!(
        ana.cairn(&["tags"]).ok()["tags"],
        json!([{"name": "p", "notes": 2}, {"name": "p/q", "notes": 1}, {"name": "r", "notes": 2}])
    );
}

#[test]
fn a_batch_is_one_commit_or_none_and_a_retry_adds_nothing() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let notes = json!([{"title": "Port is 80"}, {"title": "Port is 443", "supersedes": "Port is 80", "body": "[[gone]]"}]);
    let plain = json!({"notes": [{"title": "One"}, {"title": "Two"}]});

    let error = daemon
        .post("/v1/batch", json!({"notes": [{"title": "Fine"}, {"title": " "}]}))
        .error(400, "invalid_request");
    let receipts =
        daemon.post("/v1/batch", json!({"notes": notes})).is(201).json()["receipts"].take();
    daemon.post("/v1/batch", plain.clone()).ok();
    let again = daemon.post("/v1/batch", plain).is(200).json();

    assert!(text(&error["message"]).starts_with("note 2 of the batch"));
    assert_eq!(column(&receipts, "state"), ["superseded", "current"]);
    assert_eq!(receipts[1]["warnings"], json!(["broken link [[gone]]: no such file"]));
    assert_eq!(again["receipts"][1]["duplicate"], true);
    assert_eq!(ana.list("title"), ["One", "Port is 443", "Two"]);
    let commits = ana.cairn(&["log", "--limit", "1"]).ok()["commits"].take();
    assert_eq!(commits[0]["paths"].as_array().unwrap().len(), 2);
}

#[test]
fn a_batch_that_is_repeated_under_its_key_names_the_notes_that_it_wrote() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let batch = json!({"notes": [{"title": "One"}, {"title": "Two"}], "idempotency_key": "k", "propose": true});

    let [first, again] = [(); 2].map(|()| daemon.post("/v1/batch", batch.clone()).ok());

    assert_eq!(column(&again["receipts"], "path"), column(&first["receipts"], "path"));
    assert_eq!(column(&again["receipts"], "etag"), column(&first["receipts"], "etag"));
}

#[test]
fn diff_does_not_tell_a_confined_token_where_a_page_came_from() {
    let ana = Machine::with_note("hr/layoffs.md", "- a\n");
    ana.cairn(&["move", "hr/layoffs.md", "team/plan.md"]).ok();
    let token = ana.token("bot", &["--prefix", "team"]);
    let mut daemon = ana.serve();
    daemon.token = Some(token);

    let diff = daemon.get("/v1/notes/team%2Fplan.md/diff").ok();

    assert!(
        !diff.to_string().contains("layoffs") && text(&diff["diff"]).contains("+- a"),
        "{diff}"
    );
}

#[test]
fn the_log_is_narrowed_by_author_and_time() {
    let ana = Machine::alone();
    ana.add("By hand");
    ana.agent(&["--agent", "bot"]).remember("By an agent");
    let messages = |options: &[&str]| {
        column(&ana.cairn(&[&["log"], options].concat()).ok()["commits"], "message")
    };

    assert_eq!(messages(&["--author", "bot", "--since", "1h"]), ["Add memory: By an agent"]);
    assert!(messages(&["--until", "yesterday"]).is_empty());
}

#[test]
fn diff_shows_a_pages_last_change_and_the_step_between_two_facts() {
    let ana = Machine::with_note("plan.md", "- a\n");
    let changed = |options: &[&str]| {
        let diff = ana.cairn(&[&["diff"], options].concat()).ok()["diff"].take();
        let lines = text(&diff).lines().skip_while(|line| !line.starts_with("@@"));
        Vec::from_iter(
            lines
                .filter(|line| line.starts_with(['+', '-']) && !line.contains("created"))
                .map(String::from),
        )
    };
    ana.cairn(&["append", "plan.md", "- b"]).ok();
    ana.cairn(&["move", "plan.md", "new.md"]).ok();
    let old = ana.add("Port is 80");
    let new = ana.supersede(&old, "Port is 443");

    assert_eq!(changed(&["new.md"]), ["+- b"]);
    assert_eq!(changed(&["new.md", "--since", "1h"]), ["+- a", "+- b"]);
    assert_eq!(changed(&[&new.id])[..2], ["-title: Port is 80", "+title: Port is 443"]);
    assert_eq!(changed(&[&old.id]), changed(&[&new.id]));
}

#[test]
fn open_hands_the_browser_a_link_that_signs_in_once_and_leads_to_the_note() {
    let ana = Machine::with_note("a b.md", "# Plan\n");
    ana.cairn(&["open"]).error(1, "not_found");
    let daemon = ana.serve();
    let browser =
        ana.script("browser", r#"echo "$1" >"$HOME/tmp-url"; mv "$HOME/tmp-url" "$HOME/url""#);

    let opened = ana.cairn_with_env(&[("BROWSER", &browser)], &["open", "Plan"]).ok();

    crate::team::eventually("the browser has the link", || ana.home.join("url").exists());
    assert_eq!(std::fs::read_to_string(ana.home.join("url")).unwrap().trim(), opened["url"]);
    let link = &text(&opened["url"])[text(&opened["url"]).find("/sign-in").unwrap()..];
    let [first, second] = [(); 2].map(|()| daemon.request("GET", link, &[], ""));
    assert_eq!(first.header("location"), "/notes/a%20b.md");
    assert!(first.header("set-cookie").contains("HttpOnly") && second.says("has been used"));
}
