//! Repositories as people have them: bare, shallow, linked, converted, signed or unsupported.

use std::fs;

use crate::team::{Machine, Team, eventually, login_name, skip, text};

fn team() -> Team {
    Team::with_notes(&[("plan.md", "port: 1\n"), ("log.md", "- one\n")])
}

/// Carl and Ana diverge, and a sync, an edit and a daemon all work in Carl's repository.
fn takes_part(team: &Team, carl: &Machine) {
    let (carls, anas) = (carl.add("From Carl"), team.a.add("From Ana"));
    team.a.sync();

    assert_eq!(carl.sync()["conflicts"], 0);
    let daemon = carl.serve();
    assert!(carl.cairn(&["append", "log.md", "- two"]).receipt().published);
    assert_eq!(daemon.note(&anas.id).ok()["title"], "From Ana");
    daemon.stop();

    team.settle();
    assert!(team.remote.has(&carls.path));
    assert_eq!(team.remote.read("log.md"), "- one\n- two\n");
    assert_eq!(carl.tree(), team.remote.tree());
    carl.git(&["fsck", "--strict"]);
}

#[test]
fn a_bare_repository_works() {
    let team = team();
    let carl = team.newcomer("Carl");
    carl.git(&["clone", "--bare", &team.remote.url(), "."]);

    takes_part(&team, &carl);

    assert!(!carl.has("log.md") && !carl.has("memory"));
}

#[test]
fn a_shallow_clone_works() {
    let team = team();
    let carl = team.newcomer("Carl");
    carl.git(&["clone", "--depth=1", &format!("file://{}", team.remote.url()), "."]);
    assert!(carl.has(".git/shallow"));

    takes_part(&team, &carl);

    assert!(carl.is_clean());
    carl.cairn(&["log", "plan.md"]).ok();
}

#[test]
fn a_worktree_linked_to_a_bare_repository_works() {
    let team = team();
    let carl = team.newcomer("Carl");
    carl.git(&["clone", "--bare", &team.remote.url(), "store.git"]);
    carl.cd("store.git").git(&["worktree", "add", "../notes", "main"]);
    let carl = carl.cd("notes");

    takes_part(&team, carl.save("plan.md", "port: 2\n"));

    assert!(carl.dir.join(".git").is_file() && carl.is_clean());
    assert_eq!(team.remote.read("plan.md"), "port: 2\n");
}

/// Carl's files have CRLF while the repository holds LF, and neither counts as an edit.
fn converts_line_ends(team: &Team, carl: &Machine) {
    let tip = team.remote.tip();
    assert_eq!(carl.read("log.md"), "- one\r\n");
    carl.sync();
    assert_eq!(team.remote.tip(), tip);

    takes_part(team, carl.save("plan.md", "port: 2\r\n"));

    assert_eq!([carl.read("plan.md"), carl.read("log.md")], ["port: 2\r\n", "- one\r\n- two\r\n"]);
    assert_eq!(team.remote.read("plan.md"), "port: 2\n");
    assert!(carl.is_clean());
}

#[test]
fn autocrlf_is_honoured() {
    let team = team();
    let carl = team.newcomer("Carl");
    carl.configure("core.autocrlf", "true").git(&["clone", &team.remote.url(), "."]);

    converts_line_ends(&team, &carl);
}

#[test]
fn eol_attributes_are_honoured() {
    let team = team();
    team.a
        .commit(".gitattributes", &(team.a.read(".gitattributes") + "*.md text eol=crlf\n"))
        .sync();

    converts_line_ends(&team, &team.git_clone("Carl"));
}

#[test]
fn an_existing_repository_is_adopted_on_its_own_branch_with_its_history() {
    let team = Team::before_init();
    team.remote.git(&["symbolic-ref", "HEAD", "refs/heads/wiki/trunk"]);
    team.a.git(&["init", "--initial-branch=wiki/trunk"]);
    let first = team.a.commit(".gitattributes", "*.png binary\n").commit("log.md", "- one\n").tip();

    team.a.cairn(&["init", "--remote", &team.remote.url()]).ok();
    assert_eq!(team.a.sync()["branch"], "wiki/trunk");
    team.b.cairn(&["clone", &team.remote.url(), &team.b.location()]).ok();
    team.b.cairn(&["append", "log.md", "- two"]).ok();

    team.settle();
    assert_eq!(team.remote.git(&["branch", "--format=%(refname:short)"]), "wiki/trunk");
    assert_eq!(team.a.read("log.md"), "- one\n- two\n");
    assert!(
        team.remote.has_commit(&first) && team.a.read(".gitattributes").contains("*.png binary\n")
    );
}

#[test]
fn without_a_git_identity_the_author_is_the_login_name() {
    let team = team();
    fs::remove_file(team.a.home.join(".gitconfig")).unwrap();

    let added = team.a.add("Anonymous");
    team.a.save("plan.md", "port: 2\n").sync();

    assert_eq!(team.remote.authors(&added.path), [login_name()]);
    assert_eq!(team.remote.authors("plan.md")[0], format!("External ({})", login_name()));
}

#[test]
fn a_persons_signer_is_never_asked_and_init_says_so() {
    let ana = Machine::before_init();
    let signer = ana.script("signer", "touch ~/asked; exit 1");
    ana.configure("commit.gpgsign", "true").configure("gpg.program", &signer);

    assert!(ana.cairn_plain(&["init"]).is(0).says("cairn.signingKey"));

    assert!(ana.has_committed(&ana.add("Unsigned").path));
    assert!(!ana.home.join("asked").exists());
}

#[test]
fn cairn_signs_with_its_own_key_and_never_falls_back_to_unsigned() {
    let ana = Machine::before_init();
    if !ana.has_program("ssh-keygen") {
        return skip("ssh-keygen is not installed");
    }
    let (key, signers) = (ana.ssh_key("cairn_key"), ana.home.join("signers"));
    fs::write(&signers, format!("* {}", fs::read_to_string(format!("{key}.pub")).unwrap()))
        .unwrap();
    ana.configure("gpg.format", "ssh").configure("cairn.signingKey", &key);
    ana.configure("gpg.ssh.allowedSignersFile", signers.to_str().unwrap()).cairn(&["init"]).ok();

    ana.add("Signed");
    ana.save("plan.md", "Signed too\n").sync();
    let verdicts = ana.git(&["log", "--format=%G?"]);
    assert!(verdicts.lines().count() > 2 && verdicts.lines().all(|verdict| verdict == "G"));

    let accepted = ana.accepted();
    fs::remove_file(key).unwrap();
    assert!(ana.cairn(&["add", "Unsigned", "--body", "x"]).is(1).says("sign"));
    assert_eq!(ana.accepted(), accepted);
}

/// `init` names what it cannot support and leaves the folder as it was.
#[track_caller]
fn init_refuses(ana: &Machine, name: &str) {
    let files = ana.files();
    let error = ana.cairn(&["init"]).error(1, "unsupported");
    assert!(text(&error["message"]).contains(name), "{error}");
    assert_eq!(ana.files(), files);
}

#[test]
fn a_filter_that_cannot_run_is_refused_by_name() {
    let ana = Machine::before_init();
    ana.git(&["init"]);
    ana.configure("filter.vault.clean", "no-such-program")
        .configure("filter.vault.required", "true");

    init_refuses(ana.save(".gitattributes", "*.md filter=vault\n").save("plan.md", "x"), "vault");
}

#[test]
fn reftable_is_refused_by_name() {
    let ana = Machine::before_init();
    if ana.try_git(&["init", "--ref-format=reftable"]).succeeded() {
        init_refuses(&ana, "reftable");
    } else {
        skip("reftable needs git 2.45");
    }
}

#[test]
fn a_notebook_in_a_subfolder_is_refused_by_name() {
    let ana = Machine::before_init();
    ana.git(&["init"]);

    init_refuses(ana.cd("docs").save("plan.md", "Plan\n"), "subfolder");

    assert!(!ana.has("docs/.git") && !ana.has(".cairn"));
}

#[test]
fn upkeep_keeps_the_object_store_packed_and_loses_nothing() {
    let ana = Machine::alone();
    let packs = || {
        let files = fs::read_dir(ana.dir.join(".git/objects/pack")).unwrap().flatten();
        files.filter(|file| file.path().extension().is_some_and(|end| end == "pack")).count()
    };
    let litter = "for n in $(seq 70); do
        echo $n | git hash-object -w --stdin | git pack-objects -q .git/objects/pack/pack
    done";
    assert!(ana.run("sh", &["-ec", litter]).succeeded() && packs() >= 70);
    let daemon = ana.serve_and_sync();

    let added = daemon.add("Survivor");

    eventually("the packs are combined", || packs() <= 50);
    daemon.add("Afterwards");
    daemon.stop();
    assert!(ana.has_committed(&added.path));
    ana.git(&["fsck", "--strict"]);
}
