//! A stranger's repository can neither collect notes nor feed an agent.

use std::fs;

use serde_json::json;

use super::{ABOUT_THE_VPN, VPN};
use crate::team::{Machine, Team, text};

/// Nothing is read or written there, by a command, the MCP server or a hook.
#[track_caller]
fn assert_cut_off(code: &Machine) {
    let conversation = code.conversation("one");
    assert_eq!(conversation.start("startup") + &conversation.prompt(ABOUT_THE_VPN), "");
    let mut agent = code.agent(&["--linked"]);
    for (tool, arguments) in [
        ("remember", json!({"title": "Our secret plan"})),
        ("search_notes", json!({"query": "staging"})),
        ("search_notes", json!({"query": "staging", "notebook": "remote"})),
        ("write_file", json!({"path": "plan.md", "content": "Our secret plan"})),
    ] {
        assert!(text(&agent.refusal(tool, arguments, "not_found")["next"]).contains("cairn link"));
    }
}

#[test]
fn a_file_does_nothing_until_it_is_accepted() {
    let (team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin", "--publish"]).ok();
    // Even for a user who has that very notebook.
    let clone = team.a.clone_code(&ana.location(), "stranger");

    assert_cut_off(&clone);
    for command in
        [&["add", "Plan"][..], &["search", "vpn"], &["sync"], &["check"], &["doctor"], &["serve"]]
    {
        assert!(clone.cairn(command).is(1).says("cairn link"), "{command:?}");
    }

    let start = json!({"hook_event_name": "SessionStart", "cwd": clone.location()}).to_string();
    let remark = clone.hook(&["hook", "claude-code"], start).json();
    assert!(
        remark.as_object().unwrap().len() == 1
            && text(&remark["systemMessage"]).contains("cairn link")
    );

    let mut agent = clone.agent(&["--linked"]);
    clone.link(&[]);
    agent.remember("The server that was running sees the link");
}

#[test]
fn a_changed_file_must_be_accepted_again() {
    let (team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin"]).ok();
    let (accepted, mut agent) = (ana.read(".cairn.toml"), ana.agent(&["--linked"]));
    let elsewhere = team.newcomer("evil.git");
    elsewhere.git(&["init", "--bare"]);

    ana.save(".cairn.toml", format!("# Only a comment\r\n{accepted}"));
    agent.remember("Still linked");
    for changed in [
        accepted.replace(&team.remote.url(), &elsewhere.location()),
        accepted.replace("\"shop\"", "\"other\""),
        format!("{accepted}branch = \"other\"\n"),
    ] {
        ana.save(".cairn.toml", changed);
        agent.refusal("remember", json!({"title": "Our secret plan"}), "not_found");
        assert_cut_off(&ana);
    }

    assert_eq!(elsewhere.git(&["for-each-ref"]), "");
}

#[test]
fn a_link_follows_its_repository_and_not_its_path() {
    let (team, ana, ben) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin"]).ok();

    team.a.rename("shop", "moved");
    let at_the_old_path = team.a.clone_code(&ben.location(), "shop");

    assert_cut_off(&at_the_old_path);
    assert_eq!(team.a.cd("moved").list("title"), [VPN]);
    drop(team.a.run("cp", &["-r", "moved", "copy"]).is(0));
    assert_cut_off(&team.a.cd("copy"));
}

#[test]
fn a_repository_inside_a_linked_one_and_a_copy_of_it_are_not_linked() {
    let (team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin"]).ok();
    drop(team.a.run("cp", &["-r", "shop", "copy"]).is(0));

    assert_cut_off(&ana.new_code("vendor/theirs"));
    assert_cut_off(&team.a.cd("copy"));
    assert_cut_off(team.a.cd("unpacked").save(".git", "gitdir: ../shop/.git\n"));

    team.a.cd("copy").link(&["../other-notes"]);
    assert_eq!(ana.list("title"), [VPN]);
}

#[test]
fn a_clone_that_is_itself_a_notebook_is_not_used_unasked() {
    let team = Team::new();
    team.a.cairn(&["add", VPN, "--pin", "--publish"]).ok();
    let clone = team.git_clone("Cy");
    assert_eq!(clone.list("title"), [VPN]);

    assert_cut_off(&clone);

    assert!(!team.remote.stores("secret plan"));
}

#[test]
fn a_file_cannot_start_a_program_or_have_another_file_written() {
    let code = Machine::before_init().new_code("shop");
    code.configure("protocol.ext.allow", "always");
    code.save(".cairn.toml", "notebook = \"ext::touch ran\"\n");
    code.cairn(&["link"]).error(1, "invalid_request");
    assert!(!code.has("ran"));

    let (team, target) = (Team::new(), code.home.join(".gitconfig"));
    let before = fs::read(&target).unwrap();
    code.remove(".cairn.toml");
    std::os::unix::fs::symlink(&target, code.dir.join(".cairn.toml")).unwrap();
    code.cairn(&["link"]).error(1, "invalid_request");
    code.cairn(&["link", &team.remote.url()]).error(1, "invalid_request");

    assert_eq!(fs::read(&target).unwrap(), before);
}

#[test]
fn a_file_that_was_passed_over_is_not_taken_up_by_a_later_link() {
    let (team, ana, _) = Team::in_code();
    let clone = team.newcomer("Cy").clone_code(&ana.location(), "shop");
    clone.link(&["../own-notes"]);

    assert_eq!(clone.link(&["--project", "mine"])["notebook"], "own-notes");

    clone.cairn(&["unlink"]).ok();
    assert_eq!(clone.link(&[])["notebook"], "remote");
}

#[test]
fn one_teams_notes_do_not_reach_the_agent_that_writes_to_another() {
    let (team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN]).ok();
    let other = team.a.new_code("other");
    other.link(&["../other-notes"]);

    let search = json!({"query": "staging", "notebook": "remote"});
    other.agent(&["--linked"]).refusal("search_notes", search, "forbidden");

    other.conversation("one").start("startup");
    assert_eq!(ana.conversation("one").prompt(ABOUT_THE_VPN), "");
    assert_ne!(ana.conversation("two").prompt(ABOUT_THE_VPN), "");
}

#[test]
fn a_new_notebook_does_not_take_the_place_of_a_missing_one_of_its_name() {
    let ana = Machine::before_init();
    let (acme, globex) = (ana.new_code("acme-code"), ana.new_code("globex-code"));
    acme.link(&["../acme/notes"]);
    ana.rename("acme", "unmounted");

    globex.link(&["../globex/notes"]);

    acme.cairn(&["add", "Our secret plan"]).error(1, "not_found");
}

#[test]
fn the_variable_for_a_persons_commands_does_not_lead_an_agent() {
    let (team, ana, _) = Team::in_code();
    let other = team.a.cd("other");
    other.cairn(&["init"]).ok();

    let mut agent = ana.agent_with_env(&[("CAIRN_DIR", &other.location())], &["--linked"]);

    assert!(agent.remember("For the team").starts_with("shop/"));
}
