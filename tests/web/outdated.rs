//! Facts that no longer hold, wherever a page shows one.

use serde_json::json;

use super::{assert_lacks, assert_shows};
use crate::team::{Daemon, Machine, Receipt};

fn correct(daemon: &Daemon, old: &Receipt, title: &str) -> Receipt {
    daemon.post("/v1/notes", json!({"title": title, "supersedes": old.id})).receipt()
}

fn retract(daemon: &Daemon, note: &Receipt) {
    daemon.post(&format!("/v1/notes/{}/retract", note.id), json!({"reason": "No such port"})).ok();
}

fn banner(daemon: &Daemon, note: &Receipt) -> String {
    let page = daemon.page(&format!("/notes/{}", note.path));
    page.split_once("This no longer holds").unwrap().1.split_once("</div>").unwrap().0.into()
}

#[test]
fn the_banner_leads_to_what_holds_after_many_corrections_and_shows_the_difference() {
    let daemon = Machine::alone().serve();
    let first = daemon.add("Port 0");
    let last = (2..=14).fold(correct(&daemon, &first, "Port 1"), |old, n| {
        correct(&daemon, &old, &format!("Port {n}"))
    });

    assert_shows(&banner(&daemon, &first), &[&last.path]);
    let [old, new] = [&first, &last].map(|note| daemon.page(&format!("/notes/{}", note.path)));
    assert_shows(&old, &["<del>Port 0</del>", "<ins>Port 14</ins>"]);
    assert_shows(&new, &["<del>Port 13</del><ins>Port 14</ins>"]);
}

#[test]
fn after_a_fork_it_leads_to_each_end_that_holds_and_never_to_a_tombstone() {
    let daemon = Machine::alone().serve();
    let old = daemon.add("Port 80");
    let ends = ["Port 443", "Port 8080"].map(|title| correct(&daemon, &old, title));
    assert_shows(&banner(&daemon, &old), &[&ends[0].path, &ends[1].path]);

    retract(&daemon, &ends[1]);
    assert_eq!(banner(&daemon, &old).matches("href").count(), 1);
    assert_shows(&banner(&daemon, &old), &[&ends[0].path]);

    retract(&daemon, &ends[0]);
    assert_shows(&banner(&daemon, &old), &["withdrawn by Ana", "No such port"]);
    assert_lacks(&banner(&daemon, &old), &["href"]);
}

#[test]
fn a_proposal_for_a_fact_that_was_withdrawn_since_says_so_and_cannot_be_accepted() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let old = daemon.add("Port 80");
    let propose = |title| {
        daemon
            .post("/v1/notes", json!({"title": title, "supersedes": old.id, "propose": true}))
            .receipt()
    };
    let early = propose("Port 443");
    let here = format!("/proposals/{}", early.waits_in());
    let opened = daemon.page(&here);
    retract(&daemon, &old);

    let again = daemon.press(&opened, "Accept", &[]).is(409).output;

    assert_shows(&again, &["<h2>Withdrawn</h2>", "No such port"]);
    assert_lacks(&again, &["<h2>Now</h2>", "Accept</button>"]);
    assert!(ana.list("title").is_empty());

    // Whoever proposes it now knows of the withdrawal.
    ana.cairn(&["accept", propose("Port 444").waits_in()]).ok();
    assert_eq!(ana.list("title"), ["Port 444"]);
}

#[test]
fn the_banner_passes_over_a_withdrawal_that_was_overruled_and_a_version_outside_the_grant() {
    let ana = Machine::alone();
    let mut daemon = ana.serve();
    let write = |title: &str, folder: &str, old: Option<&Receipt>| {
        let replaced = Vec::from_iter(old.map(|old| &old.id));
        daemon
            .post("/v1/notes", json!({"title": title, "in": folder, "supersedes": replaced}))
            .receipt()
    };
    let first = write("Port 80", "mine", None);
    retract(&daemon, &first);
    let last = write("Port 82", "mine", Some(&write("Port 81", "vault", Some(&first))));

    let owners = daemon.token.replace(ana.token("guest", &["--prefix", "mine"]));
    assert_shows(&banner(&daemon, &first), &[&last.path]);
    daemon.token = owners;
    retract(&daemon, &last);
    assert_eq!(banner(&daemon, &first).matches("withdrawn").count(), 1);
}

#[test]
fn a_proposed_edit_shows_a_later_change_of_its_lines_and_no_other() {
    let daemon = Machine::with_note("plan.md", "Monday\n").serve();
    let change = |new: &str, propose: bool| {
        daemon
            .edit(
                "plan.md",
                json!({"op": "replace", "old": "Monday", "new": new, "propose": propose}),
            )
            .receipt()
    };
    let here = format!("/proposals/{}", change("Friday", true).waits_in());
    daemon.append("plan.md", "Tell Cy").ok();
    assert_lacks(&daemon.page(&here), &["Tell Cy"]);

    change("Sunday", false);

    assert_shows(&daemon.page(&here), &["as a conflict to settle", "<ins>Sunday</ins>"]);
}
