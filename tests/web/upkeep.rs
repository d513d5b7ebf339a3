//! The audit's findings, tasks and rejections.

use super::{assert_lacks, assert_shows};
use crate::team::{Machine, Team, text};

#[test]
fn a_note_shows_its_evidence_and_is_confirmed_or_corrected_with_it() {
    let (_team, ana, _) = Team::in_code();
    ana.commit("limits.rs", "const POOL_SIZE: u32 = 10;\n");
    let (note, daemon) = (ana.cite("The pool has 10 connections", "limits.rs:1"), ana.serve());
    let here = format!("/notes/{}", note.path);
    assert_shows(&daemon.page(&here), &["<code>limits.rs:1</code>", "holds"]);

    ana.commit("limits.rs", "const POOL_SIZE: u32 = 20;\n");
    assert_shows(&daemon.page(&here), &["may no longer be true"]);
    drop(daemon.press(&daemon.page("/upkeep"), "Confirm", &[]).is(303));
    assert_shows(&daemon.page("/upkeep"), &["Nothing needs a look"]);

    let form = daemon.follow(&daemon.page(&here), "Correct");
    drop(
        daemon
            .press(&form, "Save the correction", &[("title", "The pool has 20 connections")])
            .is(303),
    );
    assert_eq!(ana.show("The pool has 20 connections")["evidence"], "holds");
}

#[test]
fn an_overdue_note_is_confirmed_only_as_it_was_shown_or_is_withdrawn() {
    let overdue =
        |title| format!("---\nkind: memory\ntitle: {title}\nstale_after: 2020-01-01\n---\n");
    let ana = Machine::with_note("a.md", &overdue("Port 80"));
    ana.save("b.md", overdue("Lunch is at noon")).sync();
    let daemon = ana.serve();
    let page = daemon.page("/upkeep");
    daemon.append("a.md", "And 8080").ok();

    drop(daemon.press(&page, "Confirm", &[]).is(412));
    drop(daemon.press(&daemon.page("/upkeep"), "Confirm", &[]).is(303));
    let withdrawal = daemon.follow(&daemon.page("/upkeep"), "Withdraw");
    drop(daemon.press(&withdrawal, "Withdraw it", &[("reason", "It moved")]).is(303));

    assert_eq!(ana.list("title"), ["Port 80"]);
    assert_shows(&daemon.page("/upkeep"), &["Nothing needs a look"]);
}

#[test]
fn notes_that_are_alike_are_merged_or_one_is_kept_or_all_are_confirmed() {
    for (button, left) in
        [("Save the merged note", 1), ("Keep only this", 1), ("Confirm that they all hold", 2)]
    {
        let ana = Machine::alone();
        let daemon = ana.serve();
        for port in [80, 443] {
            daemon.add(&format!("The staging gateway listens on port {port}"));
        }
        let page = daemon.page("/upkeep");
        let page =
            if button.contains("merged") { daemon.follow(&page, "Merge into one") } else { page };

        drop(daemon.press(&page, button, &[("title", "The gateway has two ports")]).is(303));

        assert_eq!(ana.list("title").len(), left, "{button}");
        assert_shows(&daemon.page("/upkeep"), &["Nothing needs a look"]);
    }
}

#[test]
fn a_task_is_claimed_by_one_and_finished() {
    let team = Team::new();
    let task = team.a.cairn(&["add", "Renew", "--kind", "task", "--publish"]).receipt();
    team.b.sync();
    let (ana, ben) = (team.a.serve(), team.b.serve());
    let [hers, his] = [&ana, &ben].map(|daemon| daemon.page("/work"));

    assert_eq!(ana.press(&hers, "Claim", &[]).is(303).header("location"), "/work");
    assert_shows(&ben.press(&his, "Claim", &[]).is(409).output, &["Ana has claimed"]);
    let own = format!("/notes/{}", task.path);
    drop(ana.press(&ana.page(&own), "Finish", &[]).is(303));

    assert_eq!(team.a.show(&task.id)["status"], "done");
    assert_lacks(&ana.page(&own), &["Claim</button>", "Finish</button>"]);
}

#[test]
fn a_rejection_has_its_reason() {
    let ana = Machine::alone();
    let (note, daemon) = (ana.propose("Port 80"), ana.serve());
    let page = daemon.page(&format!("/proposals/{}", note.waits_in()));

    drop(daemon.press(&page, "Reject", &[("reason", "It is 443")]).is(303));

    assert_eq!(text(&daemon.get("/v1/proposals").ok()["rejected"][0]["reason"]), "It is 443");
    assert_shows(&daemon.page("/proposals"), &["It is 443"]);
}
