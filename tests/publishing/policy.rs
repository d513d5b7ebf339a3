//! The rules on review and secrets, and what may loosen them.

use super::{CONFIG, credential};
use crate::team::{Machine, Team, text};

fn reviewing_decisions() -> Team {
    let team = Team::with_note("plan.md", "Plan\n");
    team.a.commit(CONFIG, &(team.a.read(CONFIG) + "[review]\nkinds = [\"decision\"]\n")).sync();
    team.b.sync();
    team
}

#[track_caller]
fn reviews_decisions(machine: &Machine) -> bool {
    let title = format!("Use {}", fastrand::u32(..));
    machine.cairn(&["add", &title, "--kind", "decision"]).receipt().proposal.is_some()
}

#[test]
fn a_fault_in_the_configuration_loosens_nothing_in_any_clone() {
    let team = reviewing_decisions();
    let faults = [
        "format = 1\n[reviews]\nkind = 1\n",
        "format = 1\nnew = 1\n[secrets]\nallow_paths = [\"**\"]\n",
        "",
    ];
    for (number, fault) in faults.into_iter().enumerate() {
        team.b.commit(CONFIG, fault).push_by_hand();
        team.a.sync();
        for machine in [&team.a, &team.git_clone(&format!("Newcomer-{number}"))] {
            assert!(reviews_decisions(machine), "{fault}");
            machine.cairn(&["add", "Key", "--body", &credential()]).error(1, "secret");
        }
        assert_eq!(team.a.add(&format!("Memory {number}")).proposal, None);
    }

    team.b.commit(CONFIG, "format = 1\n").push_by_hand();
    team.a.sync();
    assert!(!reviews_decisions(&team.a));
}

#[test]
fn a_deleted_configuration_goes_on_holding_and_is_what_init_brings_back() {
    let team = reviewing_decisions();
    team.b.remove(CONFIG).commit_all("Tidy up").push_by_hand();

    team.a.sync();
    assert!(reviews_decisions(&team.a) && team.a.warning("config").is_some());

    let cara = team.git_clone("Cara");
    cara.cairn(&["init"]).ok();
    assert!(reviews_decisions(&cara));
}

#[test]
fn loosening_review_by_a_save_or_an_unasked_commit_needs_review() {
    let team = reviewing_decisions();
    team.a.save(CONFIG, "format = 1\nbranch = \"main\"\n").sync();
    assert!(
        team.a.why_left_out(CONFIG).unwrap().contains("--propose") && reviews_decisions(&team.a)
    );

    team.b.commit(CONFIG, "format = 1\n").pass_after_the_quiet_period();
    assert!(team.remote.read(CONFIG).contains("[review]"));

    let proposal = team.a.cairn(&["sync", "--propose"]).ok()["proposal"].take();
    team.a.cairn(&["accept", text(&proposal)]).ok();
    assert!(!reviews_decisions(&team.a));
}

#[test]
fn asking_for_review_proposes_a_commit_that_needs_it() {
    let team = reviewing_decisions();
    team.a.commit("use-mysql.md", "---\nkind: decision\n---\nUse MySQL\n");

    let proposal = team.a.cairn(&["sync", "--propose"]).ok()["proposal"].take();
    assert!(!team.remote.has("use-mysql.md"));

    team.b.sync();
    team.b.cairn(&["accept", text(&proposal)]).ok();
    team.settle();
    assert!(team.remote.has("use-mysql.md"));
    assert_eq!(team.a.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_decision_that_awaits_review_is_not_superseded_ahead_of_its_arrival() {
    let team = reviewing_decisions();
    let receipt = team.a.cairn(&["add", "Use MySQL", "--kind", "decision"]).receipt();
    team.a.save("rival.md", format!("---\nsupersedes: {}\n---\n", receipt.path)).sync();
    assert!(team.a.why_left_out("rival.md").unwrap().contains("awaits review"));
}

#[test]
fn a_commit_does_not_follow_its_file_into_review_unasked() {
    let team = Team::with_note("plan.md", "Plan\n");
    team.a.share_setting("review", r#"{ paths = ["rules"] }"#);
    team.b.sync();
    team.a.commit("plan.md", "Plan\nUnreviewed\n");
    team.b.cd("rules").rename("../plan.md", "plan.md");
    team.b.commit_all("Make it a rule").push_by_hand();
    team.a.cairn(&["add", "A fact", "--publish"]).ok();

    team.a.pass_after_the_quiet_period();

    assert!(!team.remote.stores("Unreviewed"));
}

#[test]
fn accepting_a_proposal_gets_the_checks_of_a_write() {
    type Commits<'a> = &'a dyn Fn(&Machine) -> &Machine;
    let team = Team::with_note("plan.md", "Plan\n");
    team.a.save(".git/info/exclude", "drafts/\n");
    let (secret, tip, large) = (credential(), team.remote.tip(), "x".repeat((4 << 20) + 1));
    let proposals: [(&str, Commits); 8] = [
        ("secret", &|ben| ben.commit(".env", &secret)),
        ("secret", &|ben| ben.commit("a.md", &secret).commit("a.md", "Clean now\n")),
        ("exists", &|ben| ben.commit("PLAN.md", "Other\n")),
        ("too_large", &|ben| ben.commit("a.md", &large)),
        ("invalid_request", &|ben| ben.commit("what?.md", "A\n")),
        ("invalid_request", &|ben| ben.commit("drafts/a.md", "A\n")),
        ("invalid_request", &|ben| ben.commit(CONFIG, "format = \n")),
        ("invalid_request", &|ben| {
            std::os::unix::fs::symlink("../outside", ben.dir.join("a.md")).unwrap();
            ben.commit_all("Link")
        }),
    ];
    for (number, (code, make)) in proposals.into_iter().enumerate() {
        team.b.git(&["switch", "-C", "work", "main"]);
        make(&team.b).git(&[
            "push",
            "origin",
            &format!("work:refs/heads/cairn/proposals/p{number}"),
        ]);
        team.a.cairn(&["accept", &format!("p{number}")]).error(1, code);
    }
    assert_eq!(team.remote.tip(), tip);
}

#[test]
fn bytes_that_a_checkout_was_refused_for_are_stored_nowhere() {
    let (team, secret) = (Team::with_note("plan.md", "One\nTwo\nThree\n"), credential());
    let work = team.a.cd("../work");
    team.a.cairn(&["pull", &work.location()]).ok();
    team.a.cairn(&["append", "plan.md", "Four"]).ok();

    work.save("plan.md", format!("{secret}\nOne\nTwo\nThree\n")).save("new.md", &secret);
    assert!(work.publish("Keys").is(1).says("secret"));

    team.a.add("A later write, which packs whatever is in memory");
    assert!(!team.a.stores(&secret));
}
