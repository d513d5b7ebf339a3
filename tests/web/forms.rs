//! Writing through the pages.

use serde_json::json;

use super::{assert_lacks, assert_shows, field};
use crate::team::{Machine, Team, at_once, text};

#[test]
fn a_note_is_added_corrected_and_withdrawn() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let form =
        [("title", "Port 80"), ("body", "One\nTwo"), ("kind", "decision"), ("tags", "ops, #net")];
    let first = daemon.submit("/new", &form).is(303).header("location").replace("/notes/", "");
    assert_eq!(
        (&ana.show(&first)["body"], &ana.show(&first)["tags"]),
        (&"One\nTwo\n".into(), &json!(["ops", "net"]))
    );
    assert_eq!(
        daemon.get(&format!("/edit/{first}")).is(303).header("location"),
        format!("/supersede/{first}")
    );

    let here = format!("/supersede/{first}");
    let etag = field(&daemon.page(&here), "etag").to_owned();
    let withdrawal = [("do", "retract"), ("reason", "Wrong"), ("etag", "stale")];
    let again = daemon.submit(&here, &withdrawal).is(412).output;
    assert_eq!(field(&again, "reason"), "Wrong");
    let second = daemon
        .submit(&here, &[("title", "Port 443"), ("etag", &etag)])
        .is(303)
        .header("location")
        .replace("/notes/", "");

    // A second person, who opened the form at the same time, makes no fork.
    let late = daemon.submit(&here, &[("title", "Port 8080"), ("etag", &etag)]).is(412).output;
    assert!(
        late.contains("Port 443")
            && field(&late, "title") == "Port 8080"
            && ana.conflicts().is_empty()
    );

    let form = [("do", "retract"), ("reason", "No port"), ("etag", field(&late, "etag"))];
    drop(daemon.submit(&format!("/supersede/{second}"), &form).is(303));
    assert_eq!(ana.show(&second)["state"], "retracted");
    let page = daemon.page(&format!("/notes/{first}"));
    assert!(
        ["no longer holds", "Port 443", "Retracted: Port 443"]
            .iter()
            .all(|words| page.contains(words)),
        "{page}"
    );
}

#[test]
fn a_refused_note_comes_back_as_it_was_typed() {
    let daemon = Machine::alone().serve();
    let body = format!("ghp_{}", "q7Zk2Rv9Lm4T".repeat(3));
    let page = daemon
        .submit(
            "/new",
            &[("title", "A \"key\""), ("body", &body), ("kind", "task"), ("in", "work")],
        )
        .is(422)
        .output;
    assert_eq!([field(&page, "title"), field(&page, "in")], ["A &quot;key&quot;", "work"]);
    assert!(
        page.contains(&body)
            && page.contains("<option selected>task")
            && page.contains("holds a secret")
    );
}

#[test]
fn an_edit_keeps_the_files_line_ends_and_is_proposed_where_it_must_be() {
    let ana = Machine::with_note("windows.md", "\u{feff}One\r\nTwo\r\n");
    ana.save("rules.md", "Be brief\n").sync();
    ana.share_setting("review", r#"{ paths = ["rules"] }"#);
    let daemon = ana.serve();
    let edit = |path: &str, text: &str| {
        let etag = field(&daemon.page(path), "etag").to_owned();
        daemon
            .submit(path, &[("text", text), ("etag", &etag)])
            .is(303)
            .header("location")
            .to_owned()
    };

    edit("/edit/windows.md", "One\nThree\n");
    let proposal = edit("/edit/rules.md", "Be long\n");

    assert_eq!(
        [ana.read("windows.md"), ana.read("rules.md")],
        ["\u{feff}One\r\nThree\r\n", "Be brief\n"]
    );
    assert!(daemon.page(&proposal).contains("<del>Be brief</del><ins>Be long</ins>"));
}

const TASK: &str = "---\nkind: task\ntitle: Renew\nstatus: done\ntags: [on call]\nversion: 1.10\nsources: [\"https://a.invalid\", a chat]\n\
    owner: {name: Cy}\npinned: true\n---\nIn May #later\n";

#[test]
fn a_correction_keeps_all_that_its_form_shows() {
    let ana = Machine::with_note("renew.md", TASK);
    let daemon = ana.serve();
    let form = daemon.page("/supersede/renew.md");
    assert_shows(&form, &["https://a.invalid\na chat", "owner: {name: Cy}"]);

    assert_eq!(
        daemon.press(&form, "Save the correction", &[]).header("location"),
        "/notes/renew.md"
    );
    drop(daemon.press(&form, "Save the correction", &[("title", "Renew it")]).is(303));

    let [mut old, mut new] =
        ["renew.md", "Renew it"].map(|note| ana.show(note)["fields"].as_object().unwrap().clone());
    for fields in [&mut old, &mut new] {
        fields
            .retain(|key, _| !["title", "created", "author", "supersedes"].contains(&key.as_str()));
    }
    assert_eq!(new, old);
    assert!(ana.read(text(&ana.show("Renew it")["path"])).contains("version: 1.10\n"));
}

#[test]
fn a_correction_that_was_outrun_takes_over_the_fields_that_nobody_typed_into() {
    let ana = Machine::alone();
    let (task, daemon) = (ana.cairn(&["add", "Renew", "--kind", "task"]).receipt(), ana.serve());
    let form = daemon.page(&format!("/supersede/{}", task.path));
    ana.cairn(&["done", &task.id]).ok();
    ana.cairn(&["set", &task.id, "owner", "Cy"]).ok();

    let again = daemon.press(&form, "Save the correction", &[("title", "Renew it")]).is(412).output;
    drop(daemon.press(&again, "Save the correction", &[]).is(303));

    let header = &ana.show("Renew it")["fields"];
    assert_eq!([&header["status"], &header["owner"]], ["done", "Cy"]);
}

#[test]
fn a_correction_has_nothing_that_was_taken_out_of_its_form() {
    let ana = Machine::with_note("renew.md", TASK);
    let daemon = ana.serve();
    let emptied =
        [("title", "Renew it"), ("tags", ""), ("sources", ""), ("keys", ""), ("status", "open")];

    drop(
        daemon.press(&daemon.page("/supersede/renew.md"), "Save the correction", &emptied).is(303),
    );

    let new = ana.show("Renew it");
    let keys = Vec::from_iter(new["fields"].as_object().unwrap().keys());
    assert_eq!(keys, ["kind", "title", "created", "author", "status", "supersedes"]);
}

#[test]
fn other_keys_that_cannot_be_read_or_are_cairns_own_bring_the_form_back() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    for (keys, cause) in [("owner: [Cy", "cannot be read"), ("author: Ben", "writes the key")] {
        let page = daemon.submit("/new", &[("title", "Mine"), ("keys", keys)]).is(400).output;

        assert_shows(&page, &[keys, cause]);
    }
    assert!(ana.list("title").is_empty());
}

#[test]
fn an_edit_is_merged_with_an_append_and_stopped_by_a_change_of_the_same_line() {
    let team = Team::with_note("plan.md", "Monday\n\nBudget: 500\n");
    let daemon = team.a.serve();
    let [first, second] = [(); 2].map(|()| daemon.page("/edit/plan.md"));
    team.b.cairn(&["append", "plan.md", "Tell Cy"]).ok();

    drop(daemon.press(&first, "Save", &[("text", "Monday\n\nBudget: 900\n")]).is(303));
    team.b.cairn(&["edit", "plan.md", "--replace", "Monday", "--with", "Friday"]).ok();
    let clash =
        daemon.press(&second, "Save", &[("text", "Sunday\n\nBudget: 500\n")]).is(412).output;

    assert_shows(&clash, &["nothing was saved", "Friday", "Sunday"]);
    assert_eq!(team.remote.read("plan.md"), "Friday\n\nBudget: 900\n\nTell Cy\n");
    assert!(team.a.conflicts().is_empty());

    drop(daemon.press(&clash, "Save", &[]).is(303));
    assert_eq!(team.remote.read("plan.md"), "Sunday\n\nBudget: 900\n\nTell Cy\n");
}

#[test]
fn an_edit_of_a_page_that_was_moved_says_where_to_and_keeps_the_text() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    let daemon = ana.serve();
    let form = daemon.page("/edit/plan.md");
    ana.cairn(&["move", "plan.md", "later.md"]).ok();

    let again = daemon.press(&form, "Save", &[("text", "Sunday\n")]).is(412).output;

    assert_shows(&again, &["later.md", "Sunday"]);
    assert!(!ana.has("plan.md"));
}

#[test]
fn a_form_that_is_sent_again_changes_what_it_saved_before() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    let daemon = ana.serve();
    let form = daemon.page("/edit/plan.md");
    drop(daemon.press(&form, "Save", &[("text", "Plan\nBudget: 500\n")]).is(303));
    daemon.append("plan.md", "Tell Cy").ok();

    drop(daemon.press(&form, "Save", &[("text", "Plan\nBudget: 900\n")]).is(303));

    assert_eq!(ana.read("plan.md"), "Plan\nBudget: 900\n\nTell Cy\n");

    // The next daemon does not know what that was, so it shows both texts.
    let again = daemon.restart(&[]).press(&form, "Save", &[("text", "Plans\n")]).is(412).output;
    assert_shows(&again, &["Budget: 900", "Plans"]);
}

#[test]
fn an_edit_of_what_a_person_has_just_saved_in_the_folder_replaces_that() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    let daemon = ana.serve();
    ana.save("plan.md", "Plan\nA typo\n");
    daemon.comes_to_read("plan.md", "Plan\nA typo\n");

    drop(daemon.press(&daemon.page("/edit/plan.md"), "Save", &[("text", "Plan\n")]).is(303));

    assert_eq!(ana.read("plan.md"), "Plan\n");
}

#[test]
fn a_double_click_saves_once_and_both_clicks_are_told_so() {
    let ana = Machine::alone();
    let (old, daemon) = (ana.add("Port 80"), ana.serve());
    let form = daemon.page(&format!("/supersede/{}", old.path));

    let places = at_once(2, |_| {
        daemon
            .press(&form, "Save the correction", &[("title", "Port 443")])
            .is(303)
            .header("location")
            .to_owned()
    });

    assert_eq!(places[0], places[1]);
    assert_eq!(ana.list("title"), ["Port 443"]);
}

#[test]
fn a_remote_that_is_down_is_told_without_commands_or_gits_words() {
    let team = Team::new();
    let task = team.a.cairn(&["add", "Renew", "--kind", "task"]).receipt();
    let daemon = team.a.serve();

    let pages = team.remote.offline(|| {
        let claim = daemon.submit(&format!("/tasks/{}", task.path), &[("do", "claim")]);
        [
            daemon.submit("/sync", &[]).output,
            claim.output,
            daemon.page("/"),
            daemon.page("/proposals"),
        ]
    });

    for page in pages {
        assert_shows(&page, &["remote cannot be synced with"]);
        assert_lacks(&page, &["fatal", "<code>", "git ", "In sync", &team.remote.url()]);
    }
}
