//! Keeping a daemon running: `doctor`, `service`, and the demo that shows one.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::team::{Machine, Team, skip, text};

/// The checks that are not `ok`, each with its remedy.
fn findings(machine: &Machine, status: i32) -> Vec<(String, String)> {
    let report = machine.cairn(&["doctor"]).is(status).json();
    let unwell =
        report["checks"].as_array().unwrap().iter().filter(|check| check["health"] != "ok");
    unwell
        .map(|check| {
            (
                text(&check["name"]).into(),
                format!("{} {}", text(&check["message"]), text(&check["next"])),
            )
        })
        .collect()
}

#[track_caller]
fn assert_finds(machine: &Machine, status: i32, name: &str, words: &str) {
    let found = findings(machine, status);
    assert!(matches!(&found[..], [(it, said)] if it == name && said.contains(words)), "{found:?}");
}

#[test]
fn doctor_finds_each_fault_and_its_remedy_mends_it() {
    let team = Team::with_note("plan.md", "Plan\n");
    let ana = &team.a;
    assert_eq!(findings(ana, 0), []);

    team.remote.offline(|| assert_finds(ana, 1, "remote", "git remote set-url"));

    let lock = ana.dir.join(".git/index.lock");
    File::create(&lock)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(600))
        .unwrap();
    assert_finds(ana, 1, "locks", "index.lock");
    fs::remove_file(lock).unwrap();

    ana.commit(".gitattributes", "*.png binary\n");
    assert_finds(ana, 0, "attributes", "cairn index");
    ana.sync();
    ana.cairn(&["index"]).ok();

    ana.save(".git/cairn/cache/catalog", "torn");
    assert_finds(ana, 0, "caches", "delete");
    fs::remove_dir_all(ana.dir.join(".git/cairn/cache")).unwrap();

    ana.configure("cairn.quietSeconds", "soon");
    assert_finds(ana, 1, "settings", "quietSeconds");
    ana.configure("cairn.quietSeconds", "5");

    fs::remove_file(ana.home.join(".gitconfig")).unwrap();
    assert_finds(ana, 0, "identity", "user.name");

    ana.save(".cairn/config.toml", "format = 9\n");
    assert_finds(ana, 1, "format", "format 9");
}

#[test]
fn doctor_names_an_old_git_and_a_folder_that_is_no_notebook() {
    let ana = Machine::before_init();
    ana.script("bin/git", "echo git version 2.25.1");
    let path = ana.home.join("bin").display().to_string();

    let report = ana.cairn_with_env(&[("PATH", &path)], &["doctor"]).is(1);

    assert!(report.says("git 2.25.1 is too old") && report.says("cairn init"));
}

fn oddly_named() -> Machine {
    let ana = Machine::before_init().cd(r#"my "notes" 100% $HOME <&>"#);
    ana.cairn(&["init"]).ok();
    ana
}

fn install(machine: &Machine, manager: &str) -> Value {
    let options = ["--", "--listen", "127.0.0.1:0"];
    machine
        .cairn_plain(
            &[&["--json", "service", "install", "--no-start", "--manager", manager][..], &options]
                .concat(),
        )
        .ok()
}

#[test]
fn systemd_reads_the_unit_as_it_was_meant() {
    let ana = oddly_named();
    if !ana.has_program("systemd-analyze") {
        return skip("systemd-analyze is not installed");
    }
    let unit = install(&ana, "systemd");

    let verify = r#"SYSTEMD_LOG_LEVEL=debug systemd-analyze verify "$0" 2>&1"#;
    let read = ana.run("sh", &["-c", verify, text(&unit["path"])]).is(0).output;

    let command = read.lines().find(|line| line.contains("Command Line:")).unwrap();
    // It doubles a dollar until it starts the command.
    assert!(
        command
            .replace('\\', "")
            .ends_with(r#"my "notes" 100% $$HOME <&>" serve --listen 127.0.0.1:0"#),
        "{command}"
    );
}

#[test]
fn a_property_list_parser_reads_the_agent_as_it_was_meant() {
    let ana = oddly_named();
    if !ana.has_program("python3") {
        return skip("Python is not installed");
    }
    let agent = install(&ana, "launchd");

    let script =
        "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
    let read = ana.run("python3", &["-c", script, text(&agent["path"])]).ok();

    let arguments = serde_json::json!(["-C", ana.location(), "serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(
        read["ProgramArguments"].as_array().unwrap()[1..],
        arguments.as_array().unwrap()[..]
    );
    assert_eq!(read["Label"], agent["name"]);
}

#[test]
fn a_service_is_started_and_stopped_through_its_manager() {
    let ana = Machine::alone();
    ana.script("bin/systemctl", r#"echo "$@" >>"$HOME/calls""#);
    let path = format!("{}:{}", ana.home.join("bin").display(), std::env::var("PATH").unwrap());
    let service = |verb| {
        ana.cairn_with_env(&[("PATH", &path)], &["service", verb, "--manager", "systemd"]).ok()
    };

    let installed = service("install");
    let (name, file) = (text(&installed["name"]), text(&installed["path"]));
    assert!(fs::exists(file).unwrap());
    service("uninstall");

    let calls = fs::read_to_string(ana.home.join("calls")).unwrap();
    assert!(
        calls.ends_with(&format!("--user enable --now {name}\n--user disable --now {name}\n")),
        "{calls}"
    );
    assert!(!fs::exists(file).unwrap());
    assert!(
        ana.cairn_plain(&["service", "install", "--no-start", "--", "--lisen"])
            .is(1)
            .says("--lisen")
    );
}

#[test]
fn the_demo_shows_notes_arriving_a_union_two_queued_edits_and_a_conflict_and_tidies_up() {
    let told = Machine::before_init().cairn(&["demo", "--exit"]).is(0);

    for words in [
        r#"go ahead","     told: nothing"#,
        r#"told: \"Staging deploys time out unless the VPN is connected\", by Ana"#,
        r#"told: \"Prices are whole cents"#,
        r#"is superseded by \"Staging deploys go through the bastion now"#,
        "now has 3 notes, and Ben has 3",
        "Ana froze",
        "Ben booked",
        "on Tuesday",
        "on Friday",
        "the task: tasks/",
    ] {
        assert!(told.says(words), "{words}");
    }
    assert!(!fs::exists(text(&told.json()["path"])).unwrap());
}
