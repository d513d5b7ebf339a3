//! A wrong `branch` in the shared configuration moves no clone, and a revert heals it.

use crate::team::{Machine, Team};

const CONFIG: &str = ".cairn/config.toml";

fn mistyped(machine: &Machine) -> String {
    machine.read(CONFIG).replace("\"main\"", "\"mian\"")
}

fn branches(team: &Team) -> String {
    team.remote.git(&["branch", "--format=%(refname:short)"]).trim().into()
}

#[test]
fn it_is_published_neither_as_a_save_nor_as_a_commit() {
    let team = Team::new();
    let (ana, typo) = (&team.a, mistyped(&team.a));

    assert!(ana.save(CONFIG, &typo).sync().to_string().contains("mian"));
    assert!(ana.commit(CONFIG, &typo).sync().to_string().contains("mian"));
    assert!(!team.remote.ever_held("mian"));

    ana.git(&["revert", "--no-edit", "HEAD"]);
    ana.commit("plan.md", "Ship\n").sync();
    assert!(team.remote.has("plan.md") && branches(&team) == "main");
}

#[test]
fn old_and_fresh_clones_stay_on_their_branch_until_it_is_reverted() {
    let team = Team::new();
    team.b.commit(CONFIG, &mistyped(&team.b)).push_by_hand();
    let (typo, fresh) = (team.b.tip(), team.git_clone("Cy"));
    team.a.sync();

    for (clone, title) in [(&team.a, "Old"), (&fresh, "Fresh")] {
        let note = clone.add(title);
        clone.sync();
        assert!(team.remote.has(&note.path) && branches(&team) == "main");
        assert!(clone.warning("config").unwrap().contains("mian"));
    }

    team.b.git(&["revert", "--no-edit", &typo]);
    team.b.push_by_hand();
    team.a.sync();
    assert_eq!(team.a.warning("config"), None);
}

#[test]
fn a_clone_that_once_followed_it_comes_back() {
    let team = Team::new();
    let ana = &team.a;
    team.b.commit(CONFIG, &mistyped(&team.b)).push_by_hand();
    ana.sync();
    // As a release that kept no record left it, after publishing a note to the wrong branch.
    let note = ana.add("Astray");
    ana.git(&["push", "origin", "refs/cairn/head:refs/heads/mian"]);
    ana.git(&["update-ref", "refs/cairn/published", "refs/cairn/head"]);
    ana.remove(".git/cairn/state/branch");
    team.b.git(&["revert", "--no-edit", "HEAD"]);
    team.b.push_by_hand();

    ana.sync();

    assert!(team.remote.has(&note.path));
    assert_eq!(ana.warning("config"), None);
}
