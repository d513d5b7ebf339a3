//! The commands that the manual shows, run as they are shown.

use std::fs;
use std::path::Path;

use crate::team::{Bucket, Machine, Team, skip};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Blocks that start so build Cairn, run its tests, need an account, or take fixed ports.
const NOT_RUN: [&str; 6] =
    ["cargo ", "tests/run", ".ci/run", "crates/fuzz/run", "terraform ", "mkdir store"];

/// Stand-ins for the reader: who stops a daemon once it is ready, and fills in the capitals.
const READER: &str = r#"
cairn() {
    case " $* " in
    *" serve "*)
        mkfifo "$HOME/ready"; "$CAIRN" "$@" --listen 127.0.0.1:0 >"$HOME/ready" &
        grep -q -m1 "listening on" "$HOME/ready"; kill $!; wait $!; rm "$HOME/ready" ;;
    " demo ") "$CAIRN" demo --exit ;;
    *) "$CAIRN" "$@" ;;
    esac
}
first() { "$CAIRN" "$1" --json | grep -o "\"$2\":\[*\"[^\"]*" | head -1 | cut -d'"' -f4; }
"#;

fn blocks(page: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks
        .filter(|block| !NOT_RUN.iter().any(|start| block.starts_with(start)))
        .map(Into::into)
        .collect()
}

/// Runs a page's blocks in one shell, with `words` put in place of their placeholders.
#[track_caller]
fn follow(machine: &Machine, page: &str, words: &[(&str, &str)]) {
    let script =
        words.iter().fold(blocks(page).concat(), |script, (old, new)| script.replace(old, new));
    assert!(!script.is_empty(), "{page} shows no commands");
    let (cairn, bin) = (env!("CARGO_BIN_EXE_cairn"), machine.home.join("bin"));
    // No test may reach the system's own service manager.
    for manager in ["systemctl", "launchctl"] {
        machine.script(&format!("bin/{manager}"), "true");
    }
    let path =
        format!("PATH={}:{}:$PATH", bin.display(), Path::new(cairn).parent().unwrap().display());
    let curl = r#"curl() { command curl --silent --show-error --fail "$@"; }"#;
    let script = format!("set -eu; {path}; CAIRN={cairn}\n{READER}\n{curl}\nset -x\n{script}");
    drop(machine.run("bash", &["-c", &script]).is(0));
}

#[test]
fn every_page_that_shows_commands_has_a_test_here() {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let pages = docs.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    for page in pages
        .chain(["README.md".into(), "CONTRIBUTING.md".into()])
        .filter(|page| page.ends_with(".md"))
    {
        let is_followed = include_str!("manual.rs").matches(&format!("\"{page}\",")).count() > 0;
        assert!(is_followed || blocks(&page).is_empty(), "{page}");
    }
}

#[test]
fn the_readme() {
    let team = Team::before_init();
    let code = team.a.new_code("shop");

    follow(&code, "README.md", &[("URL", &team.remote.url())]);

    let ben = team.b.clone_code(&code.location(), "shop");
    ben.link(&[]);
    assert_eq!(
        ben.list("title"),
        ["Deploys go through the bastion", "Never push to main", "Prices are whole cents"]
    );
}

#[test]
fn the_pages_about_code_repositories() {
    let team = Team::before_init();
    let code = team.a.new_code("shop");

    follow(&code, "docs/linking.md", &[("URL", &team.remote.url())]);
    follow(&code, "docs/hooks.md", &[]);

    assert_eq!(code.list("notebook"), ["personal", "remote", "remote", "remote"]);
}

#[test]
fn the_pages_about_keeping_notes_true() {
    let (_team, code, _) = Team::in_code();

    follow(&code, "docs/evidence.md", &[]);
    follow(&code, "docs/upkeep.md", &[]);

    assert_eq!(
        code.list("title"),
        [
            "Backups run at three, and are kept for a month",
            "Rotate the keys",
            "The pool has 20 connections",
            "We keep backups for a month"
        ]
    );
}

#[test]
fn renaming_the_shared_branch() {
    let team = Team::new();
    let (unpublished, host) = (team.b.add("Unpublished"), team.remote.url());
    let words = [
        ("$EDITOR", "perl -pi -e s/main/trunk/"),
        ("URL", host.trim_start_matches("file://")),
        ("CLONE", &team.b.location()),
    ];

    follow(&team.a, "docs/configuration.md", &words);

    assert_eq!(team.remote.git(&["branch", "--format=%(refname:short)"]).trim(), "trunk");
    for clone in [&team.a, &team.b, &team.git_clone("Cy")] {
        clone.sync();
        assert!(clone.has(&unpublished.path) && clone.status()["branch"] == "trunk");
        assert_eq!(clone.warning("config"), None);
    }
}

#[test]
fn the_pages_about_a_daemon() {
    let ana = Machine::alone();
    if !ana.has_program("curl") {
        return skip("curl is not installed");
    }
    let daemon = ana.serve_without_token(&[]);
    let address = ("http://127.0.0.1:7171", &*daemon.url);

    follow(&ana, "docs/commands.md", &[address]);
    follow(&ana, "docs/file-api.md", &[address, ("$CAIRN_TOKEN", "$(cat .git/cairn/state/token)")]);
    follow(&ana, "docs/access.md", &[address, ("cairn serve", "cairn -C ../other serve --init")]);
    follow(&ana, "docs/metrics.md", &[("/etc/prometheus", "$HOME")]);

    assert_eq!(ana.read("plan.md"), "Ship on Friday");
}

#[test]
fn the_pages_about_commands() {
    let team = Team::with_notes(&[("a.md", "1\n"), ("b.md", "1\n"), ("c.md", "1\n")]);
    for (machine, text) in [(&team.a, "2\n"), (&team.b, "3\n")] {
        machine.save("a.md", text).save("b.md", text).save("c.md", text).sync();
    }
    let (id, side) = (r#" "$(first conflicts id)""#, r#" "$(first conflicts sides)""#);

    follow(&team.b, "docs/conflicts.md", &[(" ID", id), (" SIDE", side), (" F ", " a.md ")]);
    follow(&team.b, "docs/review.md", &[(" ID", r#" "$(first proposals id)""#)]);
    follow(&team.b, "docs/mcp.md", &[]);
    follow(&team.b, "docs/search.md", &[]);

    assert!(team.b.conflicts().is_empty() && team.b.list("title").contains(&"Use Postgres".into()));
}

#[test]
fn the_pages_about_buckets() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let ana = bucket.worker("Ana");

    follow(&ana, "docs/buckets.md", &[("team-notes", "notes")]);
    follow(&ana, "docs/checkouts.md", &[("team-notes", "notes")]);

    ana.cd("notes").sync();
    assert!(ana.has("notes/status.md"));
}

#[test]
fn the_page_about_moving_in() {
    let ana = Machine::before_init();
    ana.save("vault/plan.md", "Plan\n")
        .save("project/MEMORY.md", "- One\n")
        .save("project/AGENTS.md", "- Two\n");
    ana.save("project/docs/adr/0001-three.md", "# Three\n\nStatus: accepted\n");

    follow(&ana, "docs/moving-in.md", &[]);

    assert_eq!(ana.cd("vault").list("title"), ["One", "Three", "Two", "plan"]);
}

#[test]
fn the_page_about_installing() {
    let ana = Machine::alone();
    if !ana.has_program("npx") {
        return skip("Node.js is not installed");
    }
    // The script packs what cargo has built, here the programs under test, less their symbols.
    let built = ana.cd("../built").location();
    let programs = [env!("CARGO_BIN_EXE_cairn"), env!("CARGO_BIN_EXE_git-remote-cairn")];
    drop(ana.run("install", &["-s", programs[0], programs[1], &built]).is(0));
    let out = ana.cd("../downloads");
    drop(out.run(&format!("{ROOT}/release/archive"), &[&built, "."]).is(0));
    drop(out.run(&format!("{ROOT}/release/npm"), &["."]).is(0));
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#;
    out.save("hello.json", format!("{hello}\n"));

    let mcp = format!("mcp -C {} <hello.json >answer.json", ana.location());
    follow(
        &out,
        "docs/install.md",
        &[("mcp -C ~/notebook", &mcp), ("VERSION", env!("CARGO_PKG_VERSION"))],
    );

    assert!(out.read("answer.json").contains("serverInfo"));
    let local = out.cd("../homes/Ana/.local");
    drop(ana.run(&format!("{}/bin/cairn", local.location()), &["add", "Installed"]).is(0));
    assert!(
        local.has("bin/git-remote-cairn")
            && local.read("share/man/man1/cairn.1").contains("supersede")
    );
    assert!(local.read("share/bash-completion/completions/cairn").contains("supersede"));
}

#[test]
fn the_page_about_running_it() {
    let team = Team::with_note("plan.md", "Plan\n");
    let (ana, empty) = (&team.a, team.newcomer("new.git"));
    if !ana.try_git(&["filter-repo", "--version"]).succeeded() {
        return skip("git-filter-repo is not installed");
    }
    empty.git(&["init", "--bare", "--initial-branch=main"]);
    let token = ana.token("bot", &[]);
    ana.commit("leak.md", "# The key is hunter2\n").sync();
    ana.add("Kept");

    follow(ana, "docs/running.md", &[("URL", &empty.location()), ("THE-SECRET", "hunter2")]);

    let restored = ana.cd("../restored");
    assert_eq!(restored.list("title"), ["Kept", "The key is REMOVED", "plan"]);
    for machine in [&restored, &empty] {
        assert!(
            !machine
                .run("sh", &["-c", "git cat-file --batch-all-objects --batch | grep -aq hunter2"])
                .succeeded()
        );
    }
    assert!(!restored.run("grep", &["-rq", "hunter2", "."]).succeeded());
    let mut daemon = restored.serve_without_token(&[]);
    daemon.token = Some(token);
    daemon.get("/v1/notes").ok();
}
