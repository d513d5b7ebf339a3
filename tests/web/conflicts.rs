//! Settling conflicts through the pages.

use serde_json::json;

use super::{assert_lacks, assert_shows, field};
use crate::team::{Daemon, Machine, Team, text};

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
    drop(daemon.press(&again, "Save the merged text", &[]).is(303));
    assert_eq!(team.b.read("plan.md"), "Sunday\n\nTell Cara\n");
}

fn only_conflict(daemon: &Daemon) -> String {
    daemon.page(&format!(
        "/conflicts/{}",
        text(&daemon.get("/v1/conflicts").ok()["conflicts"][0]["id"])
    ))
}

#[test]
fn each_card_shows_what_its_button_leaves_and_a_later_line_can_be_changed_by_hand() {
    let team = Team::with_note("plan.md", "Monday\n\nEnd\n");
    team.a.save("plan.md", "Tuesday\n\nEnd\n").sync();
    team.b.save("plan.md", "Friday\n\nEnd\n").sync();
    let daemon = team.b.serve();
    daemon.append("plan.md", "Budget: 500").ok();
    let cards = |page: &str| {
        Vec::from_iter(
            page.split("<section")
                .skip(1)
                .map(|card| card.split("</section>").next().unwrap().to_owned()),
        )
    };

    let page = only_conflict(&daemon);
    assert_shows(&cards(&page)[0], &["shown now", "Tuesday", "Budget: 500"]);
    assert_shows(&cards(&page)[1], &["Friday", "Budget: 500"]);

    drop(
        daemon
            .press(&page, "Save the merged text", &[("text", "Sunday\n\nEnd\nBudget: 900\n")])
            .is(303),
    );
    assert_eq!(team.remote.read("plan.md"), "Sunday\n\nEnd\nBudget: 900\n");
    assert!(team.b.conflicts().is_empty());
}

#[test]
fn a_deletion_stops_at_a_change_that_was_not_shown() {
    let team = Team::with_note("plan.md", "Monday\n");
    team.a.remove("plan.md").sync();
    team.b.save("plan.md", "Friday\n").sync();
    let daemon = team.b.serve();
    let page = only_conflict(&daemon);
    team.a.cairn(&["append", "plan.md", "Tell Cy"]).ok();

    let again = daemon.press(&page, "Delete it", &[]).is(412).output;

    assert_shows(&again, &["Tell Cy"]);
    assert!(team.remote.has("plan.md"));
}

/// Ben adds to a fact while Ana runs `verb` on it. Returns its path.
fn edited_against(team: &Team, verb: [&str; 2]) -> String {
    let fact = team.a.add("Port 80");
    team.settle();
    team.a.cairn(&[verb[0], &fact.id, verb[1]]).ok();
    team.a.sync();
    team.b.save(&fact.path, team.b.read(&fact.path) + "And 8080\n").sync();
    fact.path
}

#[test]
fn an_edit_against_a_withdrawal_is_called_that_and_either_can_win() {
    for (button, state) in [("Keep this", "current"), ("Leave it withdrawn", "retracted")] {
        let team = Team::new();
        let (path, daemon) =
            (edited_against(&team, ["retract", "--reason=No such port"]), team.b.serve());
        let page = only_conflict(&daemon);
        assert_shows(&page, &["Ana withdrew it", "No such port"]);
        assert_lacks(&page, &["Deleted"]);

        drop(daemon.press(&page, button, &[]).is(303));

        assert_eq!(team.b.show(&path)["state"], state);
        assert!(team.b.conflicts().is_empty() && team.b.read(&path).ends_with("And 8080\n"));
    }
}

#[test]
fn an_edit_that_is_kept_against_a_correction_supersedes_that() {
    let team = Team::new();
    edited_against(&team, ["supersede", "Port 443"]);
    let daemon = team.b.serve();
    let page = only_conflict(&daemon);
    assert_shows(&page, &["Replaced", "Port 443"]);

    drop(daemon.press(&page, "Keep this", &[]).is(303));

    assert_eq!(
        team.b.list("title").iter().filter(|title| title.starts_with("Port")).collect::<Vec<_>>(),
        ["Port 80"]
    );
    assert!(
        text(&team.b.show("Port 80")["body"]).ends_with("And 8080\n")
            && team.b.conflicts().is_empty()
    );
}

#[test]
fn an_edit_overrules_only_the_notes_that_were_named() {
    let team = Team::new();
    let path = edited_against(&team, ["supersede", "Port 443"]);
    let (id, seen) = (team.b.conflict()["id"].clone(), team.b.show("Port 443")["path"].clone());
    team.a.cairn(&["supersede", "Port 443", "Port 444", "--publish"]).ok();

    let late = team.b.cairn(&["resolve", text(&id), "--keep", &path, "--overrule", text(&seen)]);

    late.refused("precondition_failed", "has changed");
}

#[test]
fn a_fork_that_is_merged_by_hand_keeps_the_keys_of_every_end() {
    let ana = Machine::alone();
    let old = ana.add("Port 80");
    ana.cairn(&["supersede", &old.id, "Port 443", "--tag", "one"]).ok();
    ana.cairn(&["supersede", &old.id, "Port 8080", "--tag", "two", "--pin"]).ok();
    let daemon = ana.serve();

    drop(
        daemon.press(&only_conflict(&daemon), "Save the merged text", &[("title", "Both")]).is(303),
    );

    let header = &ana.show("Both")["fields"];
    assert_eq!([&header["tags"], &header["pinned"]], [&json!(["one", "two"]), &json!(true)]);
}
