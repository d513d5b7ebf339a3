//! Taking writes back.

use serde_json::json;

use crate::team::{Agent, Machine, Team, column, text};

fn titles(machine: &Machine) -> Vec<String> {
    let mut titles = machine.list("title");
    titles.sort();
    titles
}

fn bot(machine: &Machine) -> Agent {
    machine.agent(&["--agent", "bot"])
}

#[test]
fn an_agents_flood_goes_in_one_commit_that_can_itself_be_undone() {
    let team = Team::with_note("plan.md", "Monday\n");
    let (ana, ben) = (&team.a, &team.b);
    let (good, withdrawn) = (ana.add("Good"), ana.add("Also good"));
    let mut bot = bot(ana);
    (0..40).for_each(|number| drop(bot.remember(&format!("Junk {number}"))));
    bot.call("remember", json!({"title": "Worse", "supersedes": [good.id]}));
    bot.call("retract_note", json!({"ref": withdrawn.id, "reason": "No"}));
    bot.call("edit_note", json!({"ref": "plan.md", "op": "append", "text": "Junk"}));
    bot.leave();
    ben.cairn(&["append", "plan.md", "Tuesday"]).ok();
    ben.cairn(&["add", "Ben's", "--publish"]).ok();
    let (before, flooded) = (team.remote.tip(), titles(ben));

    let planned = ben.cairn(&["undo", "--author", "bot", "--since", "1h", "--dry-run"]).ok();
    assert_eq!((titles(ben), team.remote.tip()), (flooded.clone(), before.clone()));
    let undone = ben.cairn(&["undo", "--author", "bot", "--since", "1h"]).ok();

    assert_eq!(undone["removed"], planned["removed"]);
    assert_eq!(column(&undone["revived"], "title"), ["Also good", "Good"]);
    assert_eq!(team.remote.writers_since(&before), ["Ben"]);
    assert_eq!(ben.cairn(&["list", "--all"]).ok()["notes"].as_array().unwrap().len(), 4);
    assert_eq!(titles(ben), ["Also good", "Ben's", "Good", "plan"]);
    assert_eq!(ben.read("plan.md"), "Monday\n\nTuesday\n");
    assert!(ben.cairn(&["undo", "--author", "bot"]).ok()["commit"].is_null());

    ana.cairn(&["undo", &text(&undone["commit"])[..8]]).ok();
    assert_eq!(titles(ana), flooded);
}

#[test]
fn naming_a_note_takes_back_no_other_that_the_same_commit_changed() {
    let ana = Machine::alone();
    let old = ana.add("Old");
    let mut bot = bot(&ana);
    bot.call("remember", json!({"title": "New", "supersedes": [old.id]}));
    let wanted = bot.call("remember", json!({"title": "Wanted"}));
    bot.remember("Other");
    ana.cairn(&["undo", "--author", "bot"]).ok();
    ana.cairn(&["undo"]).ok();

    ana.cairn(&["undo", &old.id]).ok();
    assert_eq!(titles(&ana), ["Old", "Other", "Wanted"]);

    ana.cairn(&["undo", "--since", "1h"]).ok();
    ana.cairn(&["undo", text(&wanted["id"])]).ok();
    assert_eq!(titles(&ana), ["Wanted"]);
}

#[test]
fn an_author_is_an_agent_or_a_user_with_their_agents() {
    let ana = Machine::alone();
    ana.add("By hand");
    bot(&ana).remember("By the bot");
    let count = |arguments: &[&str]| {
        ana.cairn(&[&["undo", "--dry-run"], arguments].concat()).ok()["writes"]
            .as_array()
            .unwrap()
            .len()
    };

    assert_eq!(
        [
            count(&["--author", "BOT"]),
            count(&["--author", "ana"]),
            count(&["--since", "2020-01-01"])
        ],
        [1, 2, 2]
    );
    assert_eq!(ana.cairn(&["list", "--author", "Ana"]).ok()["notes"].as_array().unwrap().len(), 2);
    ana.cairn(&["undo", "--author", "An"]).error(1, "not_found");
    ana.cairn(&["undo", "--author", "bot", "--since", "2999-01-01"]).error(1, "not_found");
    ana.cairn(&["undo", "--since", "lately"]).refused("invalid_request", "not a clear date");
}

#[test]
fn what_others_built_on_stays_but_no_longer_hides_what_it_superseded() {
    let ana = Machine::alone();
    let good = [ana.add("Good 0"), ana.add("Good 1")];
    let mut bot = bot(&ana);
    let mut replace = |title: &str, old: &str| {
        text(&bot.call("remember", json!({"title": title, "supersedes": [old]}))["id"]).to_owned()
    };
    let (between, retracted) = (replace("Between", &good[0].id), replace("Retracted", &good[1].id));
    let extended = replace("Extended", &between);
    ana.cairn(&["append", &extended, "Ana's words"]).ok();
    ana.cairn(&["retract", &retracted, "--reason", "Junk"]).ok();

    let undone = ana.cairn(&["undo", "--author", "bot"]).ok();

    assert_eq!(undone["kept"].as_array().unwrap().len(), 2);
    assert_eq!(titles(&ana), ["Extended", "Good 0", "Good 1"]);
    assert!(text(&ana.show(&extended)["body"]).contains("Ana's words"));
    ana.cairn(&["check"]).ok();
}

#[test]
fn lines_that_were_changed_again_are_kept_and_the_rest_goes() {
    let ana = Machine::with_note("plan.md", "Monday\n\nBerlin\n");
    let page = json!({"path": "plan.md", "content": "Friday\n\nParis\n", "overwrite": true});
    bot(&ana).call("write_file", page);
    ana.cairn(&["edit", "plan.md", "--replace", "Paris", "--with", "Rome"]).ok();

    let undone = ana.cairn(&["undo", "--author", "bot"]).ok();

    assert_eq!(ana.read("plan.md"), "Monday\n\nRome\n");
    assert_eq!(column(&undone["kept"], "path"), ["plan.md"]);
}

#[test]
fn a_move_is_taken_back_with_later_edits_and_an_edit_is_followed_through_a_move() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    ana.save("links.md", "[The plan](plan.md)\n").sync();
    let mut bot = bot(&ana);
    bot.call("edit_note", json!({"ref": "plan.md", "op": "move", "path": "junk/plan.md"}));
    bot.call("edit_note", json!({"ref": "links.md", "op": "append", "text": "Junk"}));
    bot.leave();
    ana.cairn(&["append", "junk/plan.md", "Tuesday"]).ok();
    ana.cairn(&["move", "links.md", "index-of-plans.md"]).ok();

    ana.cairn(&["undo", "--author", "bot"]).ok();

    assert_eq!(ana.list("path"), ["index-of-plans.md", "plan.md"]);
    assert!(ana.read("plan.md").contains("Tuesday"));
    assert_eq!(ana.read("index-of-plans.md"), "[The plan](plan.md)\n");
}

#[test]
fn a_note_names_the_write_that_hid_deleted_or_last_changed_it() {
    let ana = Machine::alone();
    let note = ana.add("Kept");
    let before = ana.files();
    for write in [
        &["supersede", &note.id, "New"][..],
        &["retract", &note.id, "--reason", "No"],
        &["delete", &note.id],
        &["append", &note.id, "More"],
    ] {
        ana.cairn(write).ok();
        let later = ana.add("Later");

        ana.cairn(&["undo", note.shortid()]).ok();

        ana.cairn(&["undo", &later.id]).ok();
        assert_eq!(ana.files(), before, "{write:?}");
    }
    ana.cairn(&["undo", "0123abcd"]).refused("not_found", "no note or commit");
}

#[test]
fn retracting_says_how_to_bring_back_the_fact_that_stays_hidden() {
    let ana = Machine::alone();
    let wrong = ana.supersede(&ana.add("Right"), "Wrong");

    let receipt = ana.cairn(&["retract", &wrong.id, "--reason", "Wrong"]).ok();

    let warning = text(&receipt["warnings"][0]);
    assert!(warning.contains("\"Right\", which stays hidden"), "{warning}");
    ana.cairn(&Vec::from_iter(warning.split('`').nth(1).unwrap().split(' ').skip(1))).ok();
    assert_eq!(titles(&ana), ["Right"]);
}

#[test]
fn an_import_is_undone_as_one_and_can_then_be_made_again() {
    let ana = Machine::alone();
    let file = ana.home.join("MEMORY.md").display().to_string();
    std::fs::write(
        &file,
        "- Deploys need the VPN\n- Prices are whole cents\n- Never push to main\n",
    )
    .unwrap();
    let report = ana.cairn(&["import", &file]).ok();
    ana.add("Later");

    ana.cairn(&["undo", text(&report["commit"])]).ok();
    assert_eq!(titles(&ana), ["Later"]);

    assert_eq!(ana.cairn(&["import", &file]).ok()["duplicates"], 0);
    ana.cairn(&["undo"]).ok();
    assert_eq!(titles(&ana), ["Later"]);
}

#[test]
fn an_undo_is_held_to_review_and_to_the_grant_like_any_write() {
    let ana = Machine::alone();
    ana.cairn(&["add", "Use Postgres", "--kind", "decision", "--in", "vault"]).ok();
    ana.save(
        ".cairn/config.toml",
        ana.read(".cairn/config.toml") + "\n[review]\nkinds = [\"decision\"]\n",
    )
    .sync();
    let (token, mut daemon) = (ana.token("guest", &["--prefix", "mine"]), ana.serve());
    let owners = daemon.token.replace(token);

    daemon.post("/v1/undo", json!({"author": "Ana"})).error(404, "not_found");
    daemon.token = owners;
    let undone = daemon.post("/v1/undo", json!({"author": "Ana"})).ok();

    assert_eq!(titles(&ana), ["Use Postgres"]);
    ana.cairn(&["accept", text(&undone["proposal"])]).ok();
    assert_eq!(titles(&ana), [""; 0]);
}

#[test]
fn a_repeated_undo_with_its_key_is_not_a_redo() {
    let ana = Machine::alone();
    ana.add("Junk");

    let commits =
        [0, 1].map(|_| ana.cairn(&["undo", "--idempotency-key", "once"]).ok()["commit"].take());

    assert_eq!(commits[0], commits[1]);
    assert_eq!(titles(&ana), [""; 0]);
}

#[test]
fn over_http_the_author_says_whose_writes_go() {
    let ana = Machine::alone();
    bot(&ana).remember("Junk");
    ana.add("Mine");

    ana.serve().post("/v1/undo", json!({"author": "bot"})).ok();

    assert_eq!(titles(&ana), ["Mine"]);
}

#[test]
fn what_another_had_a_kept_note_supersede_stays_superseded() {
    let ana = Machine::alone();
    let (good, other) = (ana.add("Good"), ana.add("Other"));
    let junk = bot(&ana).call("remember", json!({"title": "Junk", "supersedes": [good.id]}));
    ana.cairn(&["supersede", &other.id, "--by", text(&junk["id"])]).ok();

    ana.cairn(&["undo", "--author", "bot"]).ok();

    assert_eq!(titles(&ana), ["Good", "Junk"]);
}

#[test]
fn the_teams_note_is_never_taken_for_a_later_private_one() {
    let (_team, ana, _) = Team::in_code();
    ana.add("The team's");
    let private = ana.cairn(&["add", "Mine", "--private"]).receipt();

    // Within one second nothing says which was later, and it is refused.
    if !ana.cairn(&["undo"]).succeeded() {
        ana.cairn(&["undo", private.shortid()]).ok();
    }

    assert_eq!(titles(&ana), ["The team's"]);
}
