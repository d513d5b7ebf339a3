//! Where git, the forges and the system's services have ways of their own.

use std::fs;

use crate::team::{Machine, Mode, Team, eventually, text};

/// The `PATH`, with the machine's own stand-ins first.
fn with_stand_ins(machine: &Machine) -> String {
    format!("{}/bin:{}", machine.home.display(), std::env::var("PATH").unwrap())
}

#[test]
fn a_new_notebook_takes_the_hash_of_its_remote_whatever_git_would_choose() {
    for (own, remotes) in [("sha256", "sha1"), ("sha1", "sha256")] {
        let ana = Machine::before_init();
        let remote = ana.cd("../remote");
        remote.save(".keep", "").git(&[
            "init",
            "--quiet",
            "--bare",
            &format!("--object-format={remotes}"),
        ]);

        ana.cairn_with_env(&[("GIT_DEFAULT_HASH", own)], &["init", "--remote", &remote.location()])
            .ok();

        assert_eq!(ana.status()["unpublished"], 0, "{own} here, {remotes} there");
    }
}

#[test]
fn a_hook_that_says_no_is_a_refusal_and_no_outage() {
    let team = Team::new();
    fs::copy(
        team.a.script("hook", "echo 'Not on a Friday' >&2; exit 1"),
        team.a.dir.join(".git/hooks/pre-push"),
    )
    .unwrap();
    team.a.add("A fact");

    let error = team.a.cairn(&["sync"]).error(1, "refused");

    assert!(text(&error["message"]).contains("pre-push hook refused the push: Not on a Friday"));
    assert!(team.a.cairn(&["doctor"]).is(1).says("Not on a Friday"));
}

#[test]
fn a_remote_that_is_locked_or_checked_out_is_not_taken_for_a_protected_one() {
    let team = Team::new();
    team.a.add("A fact");
    let advice = || team.a.cairn(&["sync"]).error(1, "refused")["next"].to_string();

    fs::write(team.remote.url() + "/refs/heads/main.lock", "").unwrap();
    assert!(advice().contains("delete the lock file"));

    team.a.git(&["remote", "set-url", "origin", &team.b.location()]);
    assert!(advice().contains("git init --bare"));
}

#[test]
fn a_branch_that_is_in_the_way_of_proposals_is_named() {
    let team = Team::new();
    team.remote.git(&["branch", "cairn", "main"]);
    team.a.propose("A fact");

    let error = team.a.cairn(&["sync"]).error(1, "refused");

    assert!(text(&error["next"]).contains("rename the remote's branch `cairn`"));
}

#[test]
fn doctor_names_litter_among_the_refs() {
    let team = Team::new();
    team.b.add("A fact");
    team.b.sync();
    team.a.save(".git/refs/heads/desktop.ini", "[.ShellClassInfo]\r\n");

    team.a.cairn(&["sync"]).error(1, "damaged");

    assert!(team.a.cairn(&["doctor"]).is(1).says("among its refs: "));
}

#[test]
fn only_a_sync_that_was_asked_for_runs_askpass() {
    let team = Team::new();
    let server = team.over_http();
    server.set(Mode::Private);
    let askpass = team.a.script(
        "askpass",
        r#"touch "$HOME/asked"; case $1 in User*) echo ana;; *) echo secret;; esac"#,
    );
    team.a.configure("core.askPass", &askpass).add("A fact");

    let daemon = team.a.serve_and_sync();
    eventually("the background has failed", || team.a.warning("offline").is_some());
    assert!(!team.a.home.join("asked").exists());
    daemon.stop();

    assert_eq!(team.a.sync()["unpublished"], 0);
}

#[test]
fn a_disk_without_hard_links_holds_a_notebook() {
    let ana = Machine::before_init();
    if !ana.has_program("strace") {
        return;
    }
    let without_links = [
        "-f",
        "-qq",
        "-o",
        "/dev/null",
        "-e",
        "trace=link,linkat",
        "-e",
        "inject=link,linkat:error=EPERM",
    ];

    for command in [&["init"][..], &["add", "A fact"], &["sync"]] {
        drop(
            ana.run(
                "strace",
                &[&without_links[..], &[env!("CARGO_BIN_EXE_cairn")], command].concat(),
            )
            .is(0),
        );
    }

    assert!(ana.has(".git/cairn/state/no-hard-links") && ana.is_clean());
    assert!(ana.has_committed(&ana.list("path")[0]));
}

#[test]
fn a_git_that_is_too_old_is_named_when_the_notebook_is_opened() {
    let ana = Machine::alone();
    ana.script("bin/git", r#"case "$*" in *--version) echo git version 2.34.1;; *) PATH=${PATH#*:} exec git "$@";; esac"#);
    let script =
        format!("PATH={} {} add Fact 2>&1", with_stand_ins(&ana), env!("CARGO_BIN_EXE_cairn"));

    assert!(ana.run("sh", &["-c", &script]).is(0).says("git 2.34.1 is too old"));
}

#[test]
fn a_gc_that_removes_gits_temporary_packs_fails_no_write() {
    let team = Team::new();
    let pruning = r#"PATH=${PATH#*:}
        case "$*" in *index-pack*) (while :; do rm -f .git/objects/pack/tmp_*; done) >/dev/null 2>&1 & ;; esac
        git "$@"; status=$?; [ -z "${!:-}" ] || kill $!; exit $status"#;
    team.a.script("bin/git", pruning);

    for title in ["A", "B", "C"] {
        team.a
            .cairn_with_env(&[("PATH", &with_stand_ins(&team.a))], &["add", title, "--publish"])
            .ok();
    }
}

#[test]
fn launchd_is_asked_in_the_way_that_tells_of_a_failure() {
    let ana = Machine::alone();
    ana.script(
        "bin/launchctl",
        r#"case $1 in load | enable) ;; *) echo "$1 $2 failed" >&2; exit 5;; esac"#,
    );

    let answer = ana.cairn_with_env(
        &[("PATH", &with_stand_ins(&ana))],
        &["service", "install", "--manager", "launchd"],
    );

    assert!(text(&answer.error(1, "unsupported")["message"]).contains("bootstrap gui/"));
}

#[test]
fn a_workflow_installs_a_release_and_compiles_nothing() {
    let ana = Machine::before_init();
    ana.cairn(&["init", "--workflow"]).ok();
    let workflow = ana.read(".github/workflows/cairn.yml");
    let script = workflow.split_once("run: |").unwrap().1.split_once("- name: Check").unwrap().0;
    let releases = ana.cd(concat!("../source/releases/download/v", env!("CARGO_PKG_VERSION")));
    let pack = r#"name=cairn-$0-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/').tar.gz
        tar -czf "$name" top && sha256sum "$name" >"$name.sha256""#;
    drop(
        releases
            .save("top/bin/cairn", "The program")
            .run("sh", &["-c", pack, env!("CARGO_PKG_VERSION")])
            .is(0),
    );
    let install = || {
        ana.run(
            "sh",
            &["-ec", &format!("CAIRN_SOURCE=file://{}/../source.git\n{script}", ana.location())],
        )
    };

    drop(install().is(0));
    assert_eq!(fs::read_to_string(ana.home.join(".cairn-bin/bin/cairn")).unwrap(), "The program");
    assert!(!workflow.contains("cargo"));

    drop(releases.run("sh", &["-c", "for archive in *.gz; do echo >>$archive; done"]).is(0));
    drop(install().is(1));
}

#[test]
fn the_npm_package_of_a_release_candidate_has_its_program_in_place() {
    let out = Machine::before_init();
    if !out.has_program("npm") {
        return;
    }
    let name = "cairn-0.2.0-rc.1-linux-x64";
    drop(
        out.save(&format!("{name}/bin/cairn"), "")
            .run("tar", &["-czf", &format!("{name}.tar.gz"), name])
            .is(0),
    );

    drop(out.run(concat!(env!("CARGO_MANIFEST_DIR"), "/../../release/npm"), &["."]).is(0));

    assert!(
        out.run("tar", &["-tzf", "cairn-notes-0.2.0-rc.1.tgz"]).says("programs/linux-x64/cairn")
    );
}
