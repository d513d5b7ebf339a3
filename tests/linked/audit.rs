//! `cairn audit`, and the prompt that has an agent work through it.

use serde_json::{Value, json};

use super::evidence::{LIMITS, TEN, in_code};
use crate::team::{Machine, text};

fn findings(machine: &Machine, arguments: &[&str]) -> Vec<Value> {
    let audit = machine.cairn(&[&["audit"], arguments].concat()).ok();
    audit["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| json!([found["type"], found["notes"]]))
        .collect()
}

#[test]
fn each_kind_of_finding_is_listed_until_it_is_dealt_with() {
    let (_team, ana, _) = in_code();
    let (changed, gone) =
        (ana.cite(TEN, "src/limits.rs:1"), ana.cite("There is a package", "Cargo.toml"));
    let overdue =
        ana.cairn(&["add", "The vendor owes us an answer", "--review-by", "2020-01-01"]).receipt();
    ana.cairn(&["add", "The lease runs out next year", "--review-by", "90d"]).ok();
    let alike =
        [ana.add("Backups run every night at two"), ana.add("Backups run every night at three")];
    ana.cite("Requests are retried", "src/limits.rs:2");
    ana.remove("Cargo.toml").save("src/limits.rs", LIMITS.replace("10", "20"));

    let mut both = [&alike[0].id, &alike[1].id];
    both.sort();
    let expected = [
        json!(["changed", [changed.id]]),
        json!(["gone", [gone.id]]),
        json!(["overdue", [overdue.id]]),
        json!(["alike", both]),
    ];
    assert_eq!(findings(&ana, &[]), expected);
    assert!(ana.cairn_plain(&["audit", "--strict"]).is(1).says("src/limits.rs:1"));

    ana.supersede(&changed, "The pool is larger");
    ana.cairn(&["retract", &gone.id, "--reason", "Gone"]).ok();
    ana.cairn(&["confirm", &overdue.id]).ok();
    ana.cairn(&["supersede", &alike[0].id, "--by", &alike[1].id]).ok();
    assert_eq!(findings(&ana, &["--strict"]), [""; 0]);
}

#[test]
fn notes_of_two_projects_and_notes_that_were_both_confirmed_may_be_alike() {
    let ana = Machine::alone();
    let add = |title, project| ana.cairn(&["add", title, "--in", project]).receipt();
    let shop = [
        add("Staging deploys need the VPN", "shop"),
        add("Production deploys need the VPN", "shop"),
    ];
    add("All deploys need the VPN", "blog");
    ana.cairn(&["confirm", &shop[0].id]).ok();
    assert_eq!(findings(&ana, &[]), [json!(["alike", [shop[1].id, shop[0].id]])]);

    ana.cairn(&["confirm", &shop[1].id]).ok();

    assert_eq!(findings(&ana, &[]), [""; 0]);
}

#[test]
fn a_pull_request_is_told_of_the_notes_that_it_puts_in_doubt_and_of_no_private_one() {
    let (_team, ana, _) = in_code();
    let note = ana.cite("The pool has 10 connections,\n::error::100% sure", "src/limits.rs:1");
    ana.cairn(&["add", "I chose that size", "--private", "--cite", "src/limits.rs:1"]).ok();
    ana.cairn(&["add", "Three retries", "--cite", "src/limits.rs:2", "--review-by", "2020-01-01"])
        .ok();
    let before = LIMITS.replace("= 3;", "= 4;");
    ana.commit("src/limits.rs", &before).git(&["switch", "--quiet", "-c", "feature"]);
    ana.commit("src/limits.rs", &format!("use std::io;\n{}", before.replace("10", "20")));

    let printed = ana.cairn_plain(&["audit", "--base", "main", "--format", "github"]).is(0).output;

    let expected = format!(
        "::warning file=src/limits.rs,line=2,title=Cairn%3A changed::This note needs a look: {}  The pool has 10 \
        connections,%0A::error::100%25 sure\naudited 2 notes: 1 finding\n",
        note.shortid()
    );
    assert_eq!(printed, expected);
    assert_eq!(findings(&ana, &["--base", "main"]).len(), 2);
    ana.cairn(&["audit", "--base", "mian"]).refused("not_found", "mian");
}

#[test]
fn an_agent_that_follows_the_prompt_leaves_all_its_fixes_in_one_proposal() {
    let (_team, ana, _) = in_code();
    let notes = [
        ana.cite(TEN, "src/limits.rs:1"),
        ana.cite("Requests are retried", "src/limits.rs:2"),
        ana.cite("There is a package", "Cargo.toml"),
    ];
    ana.remove("Cargo.toml")
        .commit("src/limits.rs", &LIMITS.replace("10", "20").replace("= 3;", "= 4;"));
    let mut agent = ana.agent(&[]);
    assert_eq!(agent.result("prompts/list", json!({}))["prompts"][0]["name"], "audit");
    let prompt = agent.result("prompts/get", json!({"name": "audit"}));
    assert!(
        notes.iter().all(|note| text(&prompt["messages"][0]["content"]["text"]).contains(&note.id))
    );

    let first = json!({"title": "The pool has 20 connections", "supersedes": [notes[0].id], "cites": ["src/limits.rs:1"], "propose": true});
    let proposal = agent.call("remember", first)["proposal"].take();
    agent.call("edit_note", json!({"ref": notes[1].id, "op": "confirm", "proposal": proposal}));
    agent.call("retract_note", json!({"ref": notes[2].id, "reason": "Gone", "proposal": proposal}));

    assert_eq!(ana.proposals(), [text(&proposal)]);
    assert_eq!(agent.call("get_audit", json!({}))["findings"].as_array().unwrap().len(), 3);
    ana.cairn(&["accept", text(&proposal)]).ok();
    assert_eq!(agent.call("get_audit", json!({}))["findings"], json!([]));
}
