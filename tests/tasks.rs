//! Claiming and finishing tasks.

use serde_json::json;

use crate::team::{Machine, Receipt, Team, at_once, column};

fn task(machine: &Machine) -> Receipt {
    machine.cairn(&["add", "Renew the certificate", "--kind", "task"]).receipt()
}

fn with_task() -> (Team, Receipt) {
    let team = Team::new();
    let task = task(&team.a);
    team.settle();
    (team, task)
}

#[test]
fn of_many_claims_at_once_one_wins_and_the_others_are_told_who() {
    let (team, task) = with_task();
    // One person on two machines, and two processes on each machine.
    let second = team.git_clone("Cy");
    second.configure("user.name", "Ana");
    let machines = [&team.a, &team.b, &second];

    let claims = at_once(6, |n| machines[n % 3].cairn(&["claim", task.shortid()]));

    let (won, lost): (Vec<_>, Vec<_>) =
        claims.into_iter().enumerate().partition(|(_, claim)| claim.succeeded());
    assert_eq!(won.len(), 1);
    let winner = ["Ana", "Ben", "Ana"][won[0].0 % 3];
    lost.into_iter().for_each(|(_, claim)| claim.refused("claimed", winner));
    assert!(team.remote.read(&task.path).contains(&format!("claimed_by: {winner}")));
    assert_eq!(team.b.conflicts().len(), 0);
}

#[test]
fn without_the_remote_nothing_is_claimed_then_or_later() {
    let (team, task) = with_task();

    let refusal = team.remote.offline(|| team.a.cairn_plain(&["claim", &task.id]).is(75));

    assert!(refusal.says("claim it again"));
    team.settle();
    assert!(team.a.show(&task.id)["claimed_by"].is_null());
    assert!(team.b.cairn(&["claim", &task.id]).receipt().published);
}

#[test]
fn lists_and_context_show_who_has_a_task_until_it_is_released_or_done() {
    let (team, task) = with_task();
    let (ana, ben) = (&team.a, &team.b);
    ana.agent(&["--agent", "bot"]).call("edit_note", json!({"ref": task.id, "op": "claim"}));
    ben.sync();

    assert_eq!(ben.list("claimed_by"), ["bot (Ana)"]);
    assert_eq!(column(&ben.cairn(&["context"]).ok()["work"], "claimed_by"), ["bot (Ana)"]);
    for shown in [
        ben.cairn_plain(&["list"]).output,
        ben.cairn_plain(&["context"]).output,
        ben.read("NOTEBOOK.md"),
    ] {
        assert!(shown.contains("claimed by bot (Ana)"), "{shown}");
    }

    ben.cairn(&["claim", &task.id, "--release"]).refused("claimed", "bot (Ana)");
    ana.cairn(&["claim", &task.id, "--release"]).ok();
    ben.cairn(&["claim", &task.id]).ok();
    ben.cairn(&["done", &task.id]).ok();
    assert_eq!(ben.cairn(&["context"]).ok()["work"], json!([]));
    ana.cairn(&["claim", &task.id]).refused("invalid_request", "is done");
}

#[test]
fn a_task_that_two_machines_filed_is_claimed_and_finished_as_one() {
    let team = Team::new();
    let twins = [task(&team.a), task(&team.b)];
    team.settle();

    team.a.cairn(&["claim", &twins[0].id]).ok();

    team.b.cairn(&["claim", &twins[1].id]).refused("claimed", "Ana");
    team.a.cairn(&["done", &twins[0].id]).ok();
    assert_eq!(team.a.cairn(&["context"]).ok()["work"], json!([]));
}

#[test]
fn a_claim_outlasts_a_rewording_and_is_repeated_only_with_its_key() {
    let ana = Machine::alone();
    let task = task(&ana);
    let claim = |task: &Receipt, key| ana.cairn(&["claim", &task.id, "--idempotency-key", key]);
    claim(&task, "one").ok();

    assert!(claim(&task, "one").receipt().duplicate);
    claim(&ana.supersede(&task, "Renew both certificates"), "two").refused("claimed", "Ana");
    claim(&ana.add("A fact"), "three").refused("invalid_request", "not a task");
}

#[test]
fn rewording_a_task_that_was_claimed_elsewhere_meanwhile_does_not_free_it() {
    let (team, task) = with_task();
    team.b.cairn(&["claim", &task.id]).ok();
    let reworded = team.a.supersede(&task, "Renew both certificates");

    team.a.cairn(&["claim", &reworded.id]).refused("claimed", "Ben");

    team.b.cairn(&["claim", &reworded.id, "--release"]).ok();
    team.a.cairn(&["claim", &reworded.id]).ok();
}
