//! `notes_pull` and `notes_commit`.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::team::{Machine, Team, text};

#[test]
fn the_scratch_folder_goes_with_the_agent_unless_it_holds_edits() {
    let ana = Machine::with_note("plan.md", "Ship\n");
    for leaves_edits in [false, true] {
        let mut agent = ana.agent(&[]);
        let folder = PathBuf::from(text(&agent.call("notes_pull", json!({}))["path"]));
        fs::write(folder.join("plan.md"), format!("Ship {leaves_edits}\n")).unwrap();
        if !leaves_edits {
            assert_eq!(agent.call("notes_commit", json!({"message": "Edit"}))["insertions"], 1);
        }
        assert!(agent.leave().success());
        assert_eq!(folder.exists(), leaves_edits);
    }
    assert_eq!(
        (ana.read("plan.md"), &*ana.authors("plan.md")[0]),
        ("Ship false\n".into(), "Agent (Ana)")
    );
}

#[test]
fn with_only_a_remote_paths_stay_in_the_workspace() {
    let team = Team::before_init();
    let (work, url) = (team.a.cd("work"), team.remote.url());
    std::os::unix::fs::symlink(&team.b.dir, work.dir.join("out")).unwrap();
    let mut agent = team.a.agent(&["--remote", &url, "--workspace-root", "work"]);
    for path in ["../escape", "new/../../escape", "out/escape", &team.b.location()] {
        let result = agent.try_call("notes_pull", json!({"path": path}))["result"].take();
        assert_eq!(result["isError"], true);
        assert_eq!(result["structuredContent"]["reason"], "PATH_OUTSIDE_ROOT", "{path}");
    }

    let note = agent.remember("Deploys need the VPN");
    agent.call("notes_pull", json!({"path": "notes"}));
    assert!(work.save("notes/plan.md", "Ship\n").has(&format!("notes/{note}")));
    agent.call("notes_commit", json!({"path": work.dir.join("notes"), "message": "Plan"}));
    assert!(agent.leave().success());
    assert!(team.remote.has("plan.md") && team.remote.has(&note) && work.has("notes/plan.md"));
}

#[test]
fn a_command_can_commit_what_an_agent_left_in_its_folder() {
    let team = Team::with_notes(&[("plan.md", "Ship\n")]);
    let (cy, url) = (team.newcomer("Cy"), team.remote.url());
    let mut agent = cy.agent(&["--remote", &url]);
    let folder = text(&agent.call("notes_pull", json!({}))["path"]).to_owned();
    std::fs::write(format!("{folder}/left.md"), "Left\n").unwrap();
    drop(agent);

    cy.cairn(&["commit", &folder, "-m", "Rescue", "--remote", &url]).ok();

    assert_eq!(team.remote.read("left.md"), "Left\n");
}
