//! The process that keeps a large notebook loaded between commands.

use std::fs::{self, File};
use std::time::Duration;

use crate::team::{Machine, Team, column, eventually, throughout};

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

    let before = (team.a.accepted(), team.remote.tip());
    throughout(Duration::from_secs(2), "it neither commits nor pushes", || {
        is_held(&team.a) && (team.a.accepted(), team.remote.tip()) == before
    });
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
fn it_leaves_when_idle_and_a_small_notebook_has_none() {
    let ana = Machine::with_note("plan.md", "Ship\n");
    ana.status();
    throughout(Duration::from_secs(1), "no standby starts", || !is_held(&ana));
    with_standby(&ana);
    ana.git(&["config", "cairn.standbySeconds", "0"]);
    eventually("it leaves", || !is_held(&ana));
}
