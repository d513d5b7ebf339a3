//! A shared branch that takes no push.

use crate::team::{Team, text};

impl Team {
    #[track_caller]
    fn is_level(&self) {
        for machine in [&self.a, &self.b] {
            let status = machine.sync();
            assert_eq!(
                (&status["unpublished"], &status["warnings"]),
                (&0.into(), &serde_json::json!([]))
            );
            assert!(machine.tip() == self.remote.tip() && machine.is_clean());
            machine.cairn(&["index", "--check"]).ok();
        }
        assert!(self.remote.proposals().is_empty());
    }
}

#[test]
fn every_write_is_proposed_and_derived_files_follow_in_one_standing_proposal() {
    let team = Team::new();
    team.a.share_setting("review", "{ protected = true }");
    team.b.sync();
    team.remote.protect();

    for note in [team.a.add("One"), team.b.add("Two")] {
        team.merge_on_the_forge(note.waits_in(), "squash");
        team.a.sync();
        let pushes = team.remote.guarded_pushes();
        team.b.sync();
        assert_eq!(team.remote.guarded_pushes(), pushes, "the second machine has nothing to add");
        assert_eq!(team.remote.git(&["rev-parse", "cairn/proposals/derived^"]), team.remote.tip());
    }
    assert_eq!(team.b.proposals(), ["derived"]);
    team.b.cairn(&["index"]).error(1, "needs_review");
    assert!(
        text(&team.b.cairn(&["accept", "derived"]).error(1, "refused")["next"])
            .contains("merge it")
    );

    let ci = team.git_clone("CI");
    ci.git(&["checkout", "--quiet", "--detach", "origin/cairn/proposals/derived"]);
    ci.cairn(&["check", "--base", "main"]).ok();
    team.merge_on_the_forge("derived", "merge");
    team.is_level();
}

#[test]
fn derived_files_find_their_way_though_nobody_told_cairn_of_the_protection() {
    let team = Team::new();
    team.remote.protect();
    for title in ["One", "Two"] {
        let note = team.a.propose(title);
        assert_eq!(team.paths_in(note.waits_in()), [note.path.as_str()]);
        team.merge_on_the_forge(note.waits_in(), "rebase");
        team.a.sync();
    }
    assert!(crate::team::warning(&team.b.sync(), "protected").is_some());

    team.merge_on_the_forge("derived", "squash");
    team.is_level();
}

#[test]
fn what_the_protection_stranded_is_offered_for_review_and_then_level() {
    let team = Team::new();
    team.remote.protect();
    let note = team.a.add("Stranded");
    team.a.commit(
        ".cairn/config.toml",
        &(team.a.read(".cairn/config.toml") + "[review]\nprotected = true\n"),
    );
    assert!(team.a.cairn(&["sync"]).is(1).says("sync --propose"));

    let id = team.a.cairn(&["sync", "--propose"]).ok()["proposal"].take();

    assert_eq!(team.paths_in(text(&id)), [".cairn/config.toml", &note.path]);
    assert_eq!(team.a.cairn(&["sync", "--propose"]).ok()["proposal"], id);
    assert_eq!(team.a.proposals(), [text(&id)]);
    team.merge_on_the_forge(text(&id), "squash");
    team.a.sync();
    team.merge_on_the_forge("derived", "squash");
    team.is_level();
    assert_eq!(team.b.list("title"), ["Stranded"]);
}
