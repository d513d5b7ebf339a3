//! The main job from start to end: two daemons and a person with plain git share a collection.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::time::Duration;

use crate::team::{Machine, Team, at_once, eventually_within, files_under, text};

/// A large collection takes a while in a debug build.
const PATIENCE: Duration = Duration::from_secs(60);

fn share(notes: &Path, idle_passes: usize) {
    let originals = files_under(notes);
    assert!(!originals.is_empty(), "{} holds no notes", notes.display());
    let team = adopt(&originals);
    let carl = team.git_clone("Carl");
    let daemons = [&team.a, &team.b].map(|machine| {
        machine.configure("cairn.quietSeconds", "0.5").count_fetches().serve_and_sync()
    });

    let added: Vec<Vec<_>> =
        at_once(2, |d| (0..5).map(|n| daemons[d].add(&format!("Fact {d} {n}"))).collect());
    team.b.save("Scenario/From the editor.md", "Saved in the folder.\n");
    carl.commit("Scenario/By hand.md", "Pushed with plain git.\n").push_by_hand();
    team.remote.offline(|| {
        for (machine, line) in [(&team.a, "Ship on Tuesday\n"), (&team.b, "Ship on Friday\n")] {
            machine.save("Scenario/Date.md", line).cairn(&["sync"]).error(75, "offline");
        }
    });

    eventually_within(PATIENCE, "both daemons hold what the remote holds", || {
        let done = daemons
            .iter()
            .map(|d| d.status())
            .all(|s| s["conflicts"] == 1 && s["unpublished"] == 0);
        done && [&team.a, &team.b].iter().all(|m| m.tip() == team.remote.tip())
            && is_clean_but_for_other_files(&team.a, &originals)
            && team.b.is_clean()
    });
    carl.git(&["pull", "--ff-only"]);
    let tip = team.remote.tip();

    for machine in [&team.a, &team.b, &carl] {
        assert_eq!(machine.tree(), team.remote.tree());
        assert!(added.iter().flatten().all(|note| machine.has(&note.path)));
        assert_eq!(machine.read("Scenario/From the editor.md"), "Saved in the folder.\n");
        assert_eq!(machine.read("Scenario/By hand.md"), "Pushed with plain git.\n");
        assert_both_dates_survive(machine);
        machine.cairn(&["index", "--check"]).ok();
        machine.git(&["fsck", "--strict"]);
        for (path, bytes) in originals.iter().filter(|(path, _)| is_note(path)) {
            assert!(machine.bytes(path) == *bytes, "{path} changed");
        }
    }
    team.remote.git(&["fsck", "--strict"]);
    assert_idle(&team, &tip, idle_passes);
    for daemon in daemons {
        daemon.stop();
    }
}

/// Neither daemon commits anything after `tip` until it is given something to commit.
fn assert_idle(team: &Team, tip: &str, passes: usize) {
    for pass in 0..passes {
        at_once(2, |n| [&team.a, &team.b][n].wait_for_a_pass());
        let tips = [team.remote.tip(), team.a.accepted(), team.b.accepted()];
        assert_eq!(tips, [tip; 3], "somebody committed by pass {pass}");
    }

    // A save takes with it whatever else its daemon was about to commit.
    for (machine, path) in [(&team.a, "Scenario/Ana last.md"), (&team.b, "Scenario/Ben last.md")] {
        machine.save(path, "A sentinel.\n");
        eventually_within(PATIENCE, "the sentinel is published", || team.remote.has(path));
    }
    assert_eq!(team.remote.writers_since(tip), ["External (Ben)", "External (Ana)"]);
}

/// Ana turns the files into a notebook and publishes it, and Ben joins.
fn adopt(files: &BTreeMap<String, Vec<u8>>) -> Team {
    let team = Team::before_init();
    for (path, bytes) in files {
        team.a.save(path, bytes);
    }
    team.a.cairn(&["init", "--derived", "all", "--remote", &team.remote.url()]).ok();
    team.a.save("Scenario/Date.md", "Ship on Monday\n").sync();
    team.b.cairn(&["clone", &team.remote.url(), &team.b.location()]).ok();
    team
}

/// An adopted file that is neither a note nor linked from one stays untracked.
fn is_clean_but_for_other_files(machine: &Machine, originals: &BTreeMap<String, Vec<u8>>) -> bool {
    let status = machine.git(&["status", "--porcelain", "-z", "--untracked-files=all"]);
    status.split_terminator('\0').all(|entry| {
        entry.strip_prefix("?? ").is_some_and(|path| originals.contains_key(path) && !is_note(path))
    })
}

fn is_note(path: &str) -> bool {
    path.ends_with(".md") && !path.split('/').any(|part| part.starts_with('.'))
}

fn assert_both_dates_survive(machine: &Machine) {
    let mut sides = machine.conflict_sides("Scenario/Date.md");
    assert_eq!(machine.read("Scenario/Date.md"), sides[0]);
    sides.sort();
    assert_eq!(sides, ["Ship on Friday\n", "Ship on Tuesday\n"]);
    assert_eq!(machine.show(text(&machine.conflict()["task"]))["kind"], "task");
}

#[test]
fn two_daemons_and_plain_git_end_on_one_tree() {
    let vault = Machine::before_init();
    vault
        .save(
            "index.md",
            "# Harbour\n\nStart at [[Tide tables]] or [the crew](Crew/On%20call.md).\n",
        )
        .save(
            "Tide tables.md",
            "---\naliases: [tides]\ntags: sea, time\n---\n| [[On call\\|Who]] |\n",
        )
        .save(
            "Crew/On call.md",
            "\u{feff}---\r\ntitle: On call\r\n---\r\nAsk #ops about [[tides]].\r\n",
        )
        .save("Crew/INDEX.md", "A list that somebody keeps by hand.\n")
        .save(
            "boats.ferry.engine.md",
            "---\nid: x1\ncreated: 1700000000000\n---\n[[Hull|boats.ferry]]",
        )
        .save("boats.ferry.md", "---\ntitle: Ferry: the old one\n---\n[[nowhere]]\n")
        .save("航海日誌/Cafe\u{301} (quay).md", "```sh\n[[ -f log ]]\n```\n")
        .save("LICENSE", "Not a note.\n")
        .save("empty.md", "");
    for n in 0..40 {
        vault.save(&format!("Log/{}/Day {n}.md", n / 10), format!("After [[Day {}]].\n", n + 1));
    }

    share(&vault.dir, 10);
}

#[test]
#[ignore = "takes over a minute, and needs a folder of notes in CAIRN_NOTES"]
fn two_daemons_and_plain_git_end_on_one_tree_with_your_notes() {
    let notes = env::var_os("CAIRN_NOTES").expect("set CAIRN_NOTES to a folder of notes");

    // At four passes a second at most, these outlast the scan that a daemon makes every minute.
    share(Path::new(&notes), 250);
}
