//! Everything arrives everywhere.

use crate::team::{Machine, Team, at_once, eventually, warning};

#[test]
fn a_note_is_unpublished_until_a_sync_and_the_reports_say_so() {
    let team = Team::new();
    let added = team.a.add("VPN");
    assert!(!added.published && !team.remote.has(&added.path));
    assert!(team.a.status()["unpublished"] != 0 && team.a.warning("unpublished").is_some());

    let (sent, received) = (team.a.sync(), team.b.sync());

    assert!(sent["pushed"] != 0 && sent["pulled"] == 0 && sent["unpublished"] == 0, "{sent}");
    assert!(received["pulled"] != 0 && received["pushed"] == 0, "{received}");
    assert_eq!(team.b.read(&added.path), team.a.read(&added.path));
    assert_eq!([team.a.tip(), team.b.tip()], [team.remote.tip(), team.remote.tip()]);
}

#[test]
fn a_command_says_how_to_publish_and_publish_does_it() {
    let team = Team::new();

    assert!(team.a.cairn_plain(&["add", "Later", "--body", "x"]).is(0).says("cairn sync"));

    let now = team.a.cairn(&["add", "Now", "--body", "x", "--publish"]).receipt();
    assert!(now.published && team.remote.has(&now.path));
}

#[test]
fn without_a_remote_a_sync_commits_and_warns() {
    let ana = Machine::alone();

    let report = ana.save("plan.md", "Plan\n").sync();

    assert!(report["remote"].is_null() && warning(&report, "no_remote").is_some(), "{report}");
    assert_eq!([&report["committed"], &report["notes"], &report["uncommitted"]], [1, 1, 0]);
    assert!(ana.has_committed("plan.md"));
}

#[test]
fn a_plain_git_clone_is_a_whole_notebook() {
    let team = Team::with_note("plan.md", "Plan\n");
    let carl = team.git_clone("Carl");

    assert_eq!(carl.show("plan.md"), team.a.show("plan.md"));
    let added = carl.cairn(&["add", "From Carl", "--body", "x", "--publish"]).receipt();
    assert_eq!(team.remote.authors(&added.path), ["Carl"]);
}

#[test]
fn diverged_clones_meet_in_one_merge_with_the_published_side_first() {
    let team = Team::new();
    team.a.add("From Ana");
    team.a.sync();
    team.b.add("From Ben");
    let (published, local) = (team.remote.tip(), team.b.tip());

    team.b.sync();

    let merges = team.remote.git(&["log", "--merges", "--format=%P"]);
    assert_eq!(merges, format!("{published} {local}"));
}

#[test]
fn a_daemon_publishes_soon_after_a_write_without_waiting_for_its_period() {
    let team = Team::new();
    let daemon = team.a.serve_with(&["--sync-every", "3600"]);

    let added = daemon.add("VPN");

    eventually("the remote has the note", || team.remote.has(&added.path));
}

#[test]
fn two_notebooks_made_apart_join_without_a_conflict() {
    let team = Team::before_init();
    team.a.cairn(&["init", "--remote", &team.remote.url()]).ok();
    team.a.save("ana.md", "Ana's\n").sync();
    team.b.save("ben.md", "Ben's\n").cairn(&["init", "--derived", "none"]).ok();
    team.b.git(&["remote", "add", "origin", &team.remote.url()]);
    let published = team.remote.read(".cairn/config.toml");

    team.settle();

    assert_eq!(team.b.list("path"), ["ana.md", "ben.md"]);
    assert_eq!(team.b.read(".cairn/config.toml"), published);
    assert!(team.b.conflicts().is_empty());
}

#[test]
fn four_clones_add_and_sync_at_once_and_no_pass_fails() {
    let team = Team::new();
    let (carl, dora) = (team.git_clone("Carl"), team.git_clone("Dora"));
    let clones = [&team.a, &team.b, &carl, &dora];

    at_once(4, |writer| {
        for n in 0..8 {
            clones[writer].add(&format!("Fact {writer} {n}"));
            clones[writer].sync();
        }
    });

    for clone in clones {
        assert_eq!(clone.sync()["conflicts"], 0);
        assert_eq!((clone.list("id").len(), clone.tree()), (4 * 8, team.remote.tree()));
    }
    team.settle();
}

#[test]
fn status_suggests_inboxes_while_pushes_keep_losing_and_they_are_off() {
    let team = Team::new();
    assert_eq!(team.a.warning("crowded"), None);
    // Just before each of Ana's first six pushes, Ben gets one in.
    let (ben, count) = (team.b.location(), team.a.home.join("races"));
    let race = format!(
        "echo >> '{0}'; [ $(wc -l < '{0}') -gt 6 ] || (unset GIT_DIR; cd '{ben}' && git pull -q && git commit -q --allow-empty -m Race && git push -q) >&2; exec git receive-pack \"$@\"",
        count.display()
    );
    team.a.git(&["config", "remote.origin.receivepack", &team.a.script("racing", &race)]);

    team.a.add("Deploys need the VPN");
    team.a.sync();

    assert!(team.a.warning("crowded").unwrap().contains("keep getting in first"));
    let config = team.a.read(".cairn/config.toml") + "[sync]\ninboxes = true\n";
    team.a.commit(".cairn/config.toml", &config).sync();
    assert_eq!(team.a.warning("crowded"), None);
}
