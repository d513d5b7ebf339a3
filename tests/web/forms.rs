//! Writing through the pages.

use super::field;
use crate::team::{Machine, Team, text};

#[test]
fn a_note_is_added_corrected_and_withdrawn() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let form =
        [("title", "Port 80"), ("body", "One\nTwo"), ("kind", "decision"), ("tags", "ops, #net")];
    let first = daemon.submit("/new", &form).is(303).header("location").replace("/notes/", "");
    assert_eq!(
        (&ana.show(&first)["body"], &ana.show(&first)["tags"]),
        (&"One\nTwo\n".into(), &serde_json::json!(["ops", "net"]))
    );
    assert_eq!(
        daemon.get(&format!("/edit/{first}")).is(303).header("location"),
        format!("/supersede/{first}")
    );

    let here = format!("/supersede/{first}");
    let etag = field(&daemon.page(&here), "etag").to_owned();
    let withdrawal = [("do", "retract"), ("reason", "Wrong"), ("etag", "stale")];
    let again = daemon.submit(&here, &withdrawal).is(412).output;
    assert_eq!(field(&again, "tags"), "ops, net");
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

#[test]
fn each_kind_of_conflict_is_settled_on_its_page() {
    let team = Team::with_notes(&[("plan.md", "Monday\n"), ("old.md", "Old\n")]);
    let fact = team.a.add("Port 80");
    team.settle();
    team.a.supersede(&fact, "Port 443");
    team.b.supersede(&fact, "Port 8080");
    team.a.save("plan.md", "Tuesday\n").remove("old.md").sync();
    team.b.save("plan.md", "Friday\n").save("old.md", "Edited\n").sync();
    let daemon = team.b.serve();

    for conflict in team.b.conflicts() {
        let here = format!("/conflicts/{}", text(&conflict["id"]));
        let (shown, form) = match text(&conflict["type"]) {
            "edit" => (["Tuesday", "Friday"], &[("text", "Wednesday\n")][..]),
            "fork" => {
                (["By Ana", "By Ben"], &[("title", "Port: \"any\""), ("text", "Both work.\n")][..])
            }
            _ => (["Edited", "Delete it"], &[("delete", "yes")][..]),
        };
        assert!(shown.iter().all(|words| daemon.page(&here).contains(words)), "{shown:?}");
        drop(daemon.submit(&here, form).is(303));
        assert!(daemon.submit(&here, &[("text", "Too late")]).is(404).says("Too late"));
    }
    assert!(team.b.conflicts().is_empty() && !team.b.has("old.md"));
    assert_eq!(
        (team.b.read("plan.md"), team.b.list("title").contains(&"Port: \"any\"".into())),
        ("Wednesday\n".into(), true)
    );
}

#[test]
fn merging_by_hand_replaces_nothing_that_was_not_seen() {
    let team = Team::with_note("plan.md", "Monday\n");
    team.a.save("plan.md", "Tuesday\n").sync();
    team.b.save("plan.md", "Friday\n").sync();
    let daemon = team.b.serve();
    let here = format!("/conflicts/{}", text(&team.b.conflict()["id"]));
    let opened = daemon.page(&here);
    daemon.append("plan.md", "Tell Cara").ok();
    let save =
        |page: &str| daemon.submit(&here, &[("text", "Sunday\n"), ("etag", field(page, "etag"))]);

    let conflict = team.b.conflict();
    let keep = [("keep", text(&conflict["sides"][1])), ("etag", field(&opened, "etag"))];
    assert!(daemon.submit(&here, &keep).is(412).says("Tell Cara"));
    assert_eq!(opened.matches(r#"name="etag""#).count(), 3, "each form sends its version");
    let again = save(&opened).is(412).output;

    assert!(again.contains("Tell Cara") && again.contains("Sunday"), "{again}");
    drop(save(&again).is(303));
}
