//! The notebook's own rules on what needs review.

use crate::team::{Team, text};

#[test]
fn whatever_would_change_a_decision_waits_and_nothing_else_does() {
    let team = Team::with_note("rules/style.md", "Be brief\n");
    let decision = team.a.cairn(&["add", "Use Postgres", "--kind", "decision"]).receipt();
    let memory = team.a.add("A memory");
    team.a.share_setting("review", r#"{ kinds = ["decision"], paths = ["rules"] }"#);

    for write in [
        &["add", "Use Redis", "--kind", "decision"][..],
        &["supersede", &decision.id, "Use MySQL", "--kind", "memory"],
        &["retract", &decision.id, "--reason", "Wrong"],
        &["append", &decision.id, "More"],
        &["set", &memory.id, "supersedes", &decision.id],
        &["delete", &decision.id],
        &["move", "rules/style.md", "style.md"],
        &["add", "A rule", "--in", "rules"],
    ] {
        team.a.cairn(write).receipt().waits_in();
    }
    assert_eq!(team.a.cairn(&["append", &memory.id, "More"]).receipt().proposal, None);
    assert_eq!(team.a.list("title"), ["A memory", "Use Postgres", "style"]);
}

#[test]
fn doors_that_cannot_propose_refuse() {
    let team = Team::with_note("rules/style.md", "Be brief\n");
    team.a.share_setting("review", r#"{ paths = ["rules"] }"#);
    assert!(
        team.a
            .serve()
            .request("PUT", "/.fs/rules/style.md", &[], "Be long")
            .is(403)
            .says("needs review")
    );

    let worker = team.newcomer("Worker");
    worker.pull_from(&team.remote.url()).ok();
    assert!(
        worker.save("rules/style.md", "Be long\n").publish("Longer").is(1).says("needs review")
    );
    assert_eq!(team.remote.read("rules/style.md"), "Be brief\n");
}

#[test]
fn a_save_that_needs_review_stays_out_until_it_is_proposed_and_accepted() {
    let team = Team::with_note("rules/style.md", "Be brief\n");
    team.a.share_setting("review", r#"{ paths = ["rules"] }"#);
    team.a
        .save("rules/style.md", "Be verbose: ![](../map.png)\n")
        .save("map.png", "PNG")
        .save("free.md", "Free\n");

    let left_out = team.a.sync()["left_out"].to_string();
    assert!(
        left_out.contains("sync --propose")
            && team.remote.has("free.md")
            && !team.remote.ever_held("verbose")
    );
    assert!(!team.a.cairn(&["search", "verbose"]).says("rules/style.md"));

    let id = team.a.cairn(&["sync", "--propose"]).ok()["proposal"].take();
    assert_eq!(team.a.cairn(&["sync", "--propose"]).ok()["proposal"], id);
    assert_eq!(team.paths_in(text(&id)), ["map.png", "rules/style.md"]);
    team.b.cairn(&["accept", text(&id)]).ok();
    team.settle();
    assert!(
        team.a.is_clean()
            && team.a.conflicts().is_empty()
            && team.b.read("rules/style.md").contains("verbose")
    );
}
