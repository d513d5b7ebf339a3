//! A code repository does not become a notebook by mistake.

use crate::team::{Machine, Team, text};

/// Ana's folder and the remote hold a small program.
fn project() -> Team {
    let team = Team::before_init();
    team.a.git(&["init", "--initial-branch=main"]);
    team.a
        .save("README.md", "# App\n")
        .save("Cargo.toml", "")
        .save("src/main.rs", "fn main() {}\n");
    team.a.commit_all("Start").git(&["remote", "add", "origin", &team.remote.url()]);
    team.a.git(&["push", "--set-upstream", "origin", "main"]);
    team
}

#[test]
fn init_refuses_code_and_changes_nothing() {
    let team = project();
    let work = team.a.work();
    for command in
        [&["init"][..], &["init", "--dry-run"], &["serve", "--init", "--listen", "127.0.0.1:0"]]
    {
        let error = team.a.cairn(command).error(1, "unsupported");
        assert!(text(&error["message"]).contains("source code"), "{error}");
        assert!(text(&error["next"]).contains("--branch"), "{error}");
    }
    assert_eq!(team.a.work(), work);
    assert!(!team.a.has(".git/cairn"));
    assert_eq!(team.a.cairn(&["init", "--force"]).ok()["created"], true);
}

#[test]
fn no_message_advises_init_in_code() {
    let team = project();
    let (src, url) = (team.a.cd("src"), team.remote.url());
    let answers = [
        team.a.cairn(&["list"]),
        team.a.cairn(&["doctor"]),
        team.a.cairn(&["-C", "notes", "add", "A fact"]),
        team.a.cairn(&["clone", &url, "."]),
        src.cairn(&["search", "x"]),
        src.cairn(&["init"]),
        team.b.cairn(&["clone", &url, "."]),
    ];
    for answer in answers {
        assert!(!answer.is(1).says("cairn init"));
    }
    assert!(Machine::before_init().cairn(&["list"]).is(1).says("cairn init"));
}

#[test]
fn a_remote_that_holds_code_is_not_joined_either() {
    let team = project();
    let (url, tip) = (team.remote.url(), team.remote.tip());

    assert!(team.b.cairn(&["init", "notes", "--remote", &url]).is(1).says("source code"));
    assert!(!team.b.has("notes"));
    assert!(team.b.cairn(&["clone", &url, "notes"]).is(1).says("--branch"));
    assert!(!team.b.has("notes"));
    assert!(team.b.pull_from(&url).is(1).says("source code"));
    assert_eq!(team.remote.tip(), tip);
}

#[test]
fn a_code_remote_that_is_set_with_plain_git_is_merged_only_by_force() {
    let team = project();
    let (url, tip) = (team.remote.url(), team.remote.tip());
    team.b.cairn(&["init"]).ok();
    team.b.git(&["remote", "add", "origin", &url]);

    for command in [&["sync"][..], &["sync", "--restore"], &["sync", "--squash"]] {
        assert!(team.b.cairn(command).is(1).says("source code"), "{command:?}");
    }
    assert!(team.remote.tip() == tip && !team.b.has("src"));

    team.b.cairn(&["init", "--force", "--remote", &url]).ok();
    assert!(team.remote.has(super::CONFIG) && team.b.has("src"));
}

#[test]
fn a_notebook_can_be_one_branch_of_the_codes_remote() {
    let team = project();
    let (url, code) = (team.remote.url(), team.remote.tip());
    let [ben, cara, dan] = [team.b.clone(), team.newcomer("Cara"), team.newcomer("Dan")];

    ben.cairn(&["init", "--remote", &url, "--branch", "notes"]).ok();
    let note = ben.cairn(&["add", "Deploys need the VPN", "--publish"]).receipt();
    ben.propose("Use Postgres");
    cara.cairn(&["clone", &url, ".", "--branch", "notes"]).ok();
    dan.cairn(&["clone", &url, ".", "--branch", "other"]).ok();
    dan.sync();

    assert!(cara.has(&note.path) && !cara.stores("fn main"));
    assert_eq!(cara.proposals().len(), 1);
    assert_eq!((dan.list("title"), dan.proposals()), (vec![], vec![]));
    assert_eq!(team.remote.git(&["rev-parse", "main"]), code);
    assert!(!team.remote.git(&["ls-tree", "notes"]).contains("src"));
}

#[test]
fn a_branch_that_cannot_be_the_notebooks_is_refused() {
    let ana = Machine::with_note("a.md", "A\n");
    assert!(ana.cairn(&["init", "--branch", "notes"]).is(1).says("a folder of its own"));
    for name in ["cairn", "a..b", "cairn/proposals/x"] {
        ana.cairn(&["init", "../new", "--branch", name]).error(1, "invalid_request");
    }
    assert!(!ana.has("../new"));
}
