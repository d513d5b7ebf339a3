//! The indirect ways in which a note outside a grant could show, or be changed.

use serde_json::json;

use crate::team::{Machine, Team, column, note_url, text};

const MINE: [&str; 2] = ["--prefix", "mine"];

#[test]
fn a_hidden_note_does_not_shadow_a_visible_one() {
    let ana = Machine::with_note("plan.md", "Hidden.\n");
    ana.save("mine/sub/plan.md", "Visible.\n").save("mine/a.md", "See [[plan]].\n").sync();
    let (guest, _) = ana.serve_guest(&MINE);

    let plan = guest.note("plan").ok();
    assert_eq!((&plan["body"], &plan["backlinks"]), (&json!("Visible.\n"), &json!(["mine/a.md"])));
    assert_eq!(guest.note("mine/a.md").ok()["links"], json!(["mine/sub/plan.md"]));
}

#[test]
fn answers_are_the_same_whether_or_not_a_hidden_note_exists() {
    let answers = |hidden: &str| {
        let ana = Machine::with_note(hidden, "# Salaries\n\nSee [[a]].\n");
        ana.save("mine/a.md", "[[Salaries]] and [pay](../vault/pay.md)\n").sync();
        let (guest, _) = ana.serve_guest(&MINE);
        let answers = [
            guest.note("vault/pay.md"),
            guest.note("Salaries"),
            guest.note("mine/a.md"),
            guest.get("/v1/status"),
            guest.get("/v1/log?ref=vault/pay.md"),
            guest.append("vault/pay.md", "More"),
            guest.edit("mine/a.md", json!({"op": "move", "path": "vault/pay.md"})),
            guest.edit("mine/a.md", json!({"op": "set", "key": "supersedes", "value": "pay"})),
            guest.edit("mine/a.md", json!({"op": "move", "path": "mine/Salaries.md"})),
            guest.note("mine/Salaries.md"),
        ];
        answers.map(|answer| (answer.status, answer.output))
    };
    assert_eq!(answers("vault/pay.md"), answers("vault/other.md"));
}

#[test]
fn history_does_not_say_where_a_note_came_from_or_went() {
    let ana = Machine::with_note("vault/zebra.md", "One.\n");
    ana.save("mine/b.md", "Two.\n").sync();
    ana.cairn(&["move", "vault/zebra.md", "mine/a.md"]).ok();
    ana.cairn(&["move", "mine/b.md", "vault/gone.md"]).ok();
    let (guest, _) = ana.serve_guest(&MINE);

    for route in ["/v1/log", "/v1/log?ref=mine/a.md", "/v1/log?ref=mine/b.md"] {
        let log = guest.get(route).is(200);
        assert!(log.says("mine/") && !log.says("vault"), "{route}");
    }
    guest.get("/v1/log?ref=vault/gone.md").error(404, "not_found");
    let first = guest.get("/v1/log?limit=1").ok();
    let rest = guest.get(&format!("/v1/log?cursor={}", text(&first["next"]))).ok();
    assert_eq!(
        rest["commits"].as_array().unwrap()[..],
        guest.get("/v1/log").ok()["commits"].as_array().unwrap()[1..]
    );
}

#[test]
fn the_task_of_a_hidden_conflict_stays_hidden_even_once_deleted() {
    let team = Team::with_note("vault/zebra.md", "Monday\n");
    team.a.save("vault/zebra.md", "Tuesday\n").sync();
    team.b.save("vault/zebra.md", "Friday\n").sync();
    let task = text(&team.b.conflict()["task"]).to_owned();
    let (guest, _) = team.b.serve_guest(&["--prefix", task.rsplit_once('/').unwrap().0]);
    let is_hidden = || {
        let routes = ["/v1/notes?all=true", "/v1/conflicts", "/v1/log", "/v1/status"];
        routes.iter().all(|route| !guest.get(route).is(200).says("zebra"))
    };

    assert!(task.contains("zebra") && is_hidden());
    team.b.cairn(&["delete", &task]).ok();
    assert!(is_hidden());
}

#[test]
fn a_key_used_outside_the_grant_is_unknown_and_ones_own_is_kept() {
    let ana = Machine::alone();
    ana.cairn(&["add", "Hidden", "--idempotency-key", "one"]).ok();
    let (guest, _) = ana.serve_guest(&["--prefix", "mine", "--scopes", "write"]);
    let add = || guest.post("/v1/notes", json!({"title": "Mine", "idempotency_key": "one"}));

    let (first, again) = (add().receipt(), add().receipt());
    assert_eq!((first.duplicate, again.duplicate, &again.path), (false, true, &first.path));
}

#[test]
fn a_read_only_note_cannot_be_superseded_or_revived_from_the_side() {
    let ana = Machine::with_note("rules/old.md", "Old.\n");
    ana.save("rules/plan.md", "Rule.\n").save("mine/a.md", "Mine.\n");
    ana.save("mine/new.md", "---\nsupersedes: rules/old.md\n---\n");
    ana.save("mine/plan.md", "Decoy.\n")
        .save("mine/loose.md", "---\nsupersedes: plan\n---\n")
        .sync();
    let (guest, _) = ana.serve_guest(&["--read-only", "rules"]);
    let delete = |path| guest.request("DELETE", &note_url(path), &[], "");

    let note = json!({"title": "Anything goes", "supersedes": ["rules/plan.md"]});
    guest.post("/v1/notes", note).error(403, "forbidden");
    for key in ["supersedes", "retracts", "superseded_by"] {
        let claim = json!({"op": "set", "key": key, "value": "rules/plan.md"});
        guest.edit("mine/a.md", claim).error(403, "forbidden");
    }
    delete("mine/new.md").error(403, "forbidden");
    delete("mine/plan.md").error(403, "forbidden");

    let rules = guest.get("/v1/notes?under=rules").ok();
    assert_eq!(column(&rules["notes"], "path"), ["rules/plan.md"]);
}
