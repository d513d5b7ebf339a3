//! The process that keeps a large notebook loaded between commands.

use std::fs::{self, File};

use crate::team::{Machine, Team, column, eventually, skip};

fn is_held(machine: &Machine) -> bool {
    File::open(machine.dir.join(".git/cairn/lock")).unwrap().try_lock().is_err()
}

fn with_standby(machine: &Machine) {
    machine.configure("cairn.standbyNotes", "1").configure("cairn.quietSeconds", "0").status();
    eventually("a standby has the notebook", || {
        let socket = fs::read_to_string(machine.dir.join(".git/cairn/state/socket")).unwrap();
        machine.dir.join(".git/cairn").join(socket).exists()
    });
}

#[test]
fn commands_behave_as_without_it() {
    let team = Team::with_note("plan.md", "Ship\n");
    with_standby(&team.a);
    let note = team.a.add("Deploys need the VPN");
    assert!(team.a.has_committed(&note.path) && team.a.is_clean());
    let hits = team.a.save("draft.md", "A quokka\n").cairn(&["search", "quokka"]).ok();
    assert_eq!(column(&hits["hits"], "path"), ["draft.md"]);
    assert_eq!(team.a.status()["daemon"], false);

    // It takes in a pushed commit in the same turn in which a daemon would commit the draft.
    team.a.commit("sentinel.md", "Pushed by hand\n").git(&["push"]);
    let has_accepted = |path: &str| {
        team.a.try_git(&["cat-file", "-e", &format!("refs/cairn/head:{path}")]).succeeded()
    };
    eventually("it has taken in the sentinel", || has_accepted("sentinel.md"));
    assert!(!has_accepted("draft.md"), "it committed a save");
    assert!(is_held(&team.a), "it left");
    team.a.sync();
    assert!(team.remote.has("draft.md") && !is_held(&team.a));
}

#[test]
fn it_gives_way_to_whoever_publishes() {
    let team = Team::with_note("plan.md", "Ship\n");
    with_standby(&team.a);
    team.a.serve().stop();
    assert!(!is_held(&team.a));

    with_standby(&team.a);
    let (note, _agent) = (team.a.add("Deploys need the VPN"), team.a.agent(&[]));
    eventually("the agent's process publishes", || team.remote.has(&note.path));
}

#[test]
fn a_small_notebook_has_none() {
    let ana = Machine::with_note("plan.md", "Ship\n");
    if !ana.has_program("ps") {
        return skip("ps is not installed");
    }
    // A command starts its standby before it exits, so the process shows at once.
    let has_standby = || {
        let search = r#"ps -A -ww -o args= | grep ' [s]tandby -C ' | grep -F -e "$0""#;
        ana.run("sh", &["-c", search, &ana.location()]).succeeded()
    };

    ana.status();
    assert!(!has_standby(), "a standby was started");
    assert!(!is_held(&ana));

    ana.configure("cairn.standbyNotes", "1").status();
    assert!(has_standby(), "a standby would have gone unseen");
    ana.git(&["config", "cairn.standbySeconds", "0"]);
    eventually("its process ends", || !has_standby());
}

#[test]
fn it_leaves_when_idle() {
    let ana = Machine::with_note("plan.md", "Ship\n");
    with_standby(&ana);
    ana.git(&["config", "cairn.standbySeconds", "0"]);
    eventually("it leaves", || !is_held(&ana));
}
