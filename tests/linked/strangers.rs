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
}

#[test]
fn a_repository_inside_a_linked_one_and_a_copy_of_it_are_not_linked() {
    let (team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin"]).ok();
    drop(team.a.run("cp", &["-r", "shop", "copy"]).is(0));

    assert_cut_off(&ana.new_code("vendor/theirs"));
    assert_cut_off(&team.a.cd("copy"));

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
    code.link(&[&team.remote.url()]);

    assert_eq!(fs::read(&target).unwrap(), before);
}
