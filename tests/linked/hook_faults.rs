//! A hook never blocks a prompt, never keeps a client waiting, and leaves nothing running.

use rustix::process::Signal;
use serde_json::json;

use super::{ABOUT_THE_VPN, VPN};
use crate::team::{HttpServer, Machine, Mode, Team, eventually, titles};

#[test]
fn any_arguments_and_any_input_exit_with_0_and_are_logged() {
    let ana = Machine::before_init();
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "prompt": "x", "cwd": ana.location()})
            .to_string();
    let (deep, huge) = ("[".repeat(100_000), " ".repeat(33 << 20));
    let wrong_lines = [
        &["hook"][..],
        &["hook", "notepad"],
        &["hook", "codex", "--later-flag"],
        &["--later-flag", "hook", "codex"],
        &["-C", "list", "hook", "codex", "extra", "--json"],
        &["hook", "codex", "--notebook", "nobodys"],
        &["--notebook", "add", "hook", "codex", "--later-flag"],
    ];
    let wrong_inputs =
        [&b""[..], b"{", b"null", b"[1]", b"\xff\xfe", deep.as_bytes(), huge.as_bytes()];

    for arguments in wrong_lines {
        assert_eq!(ana.hook(arguments, &event).output, "");
    }
    for input in wrong_inputs {
        assert_eq!(ana.hook(&["hook", "claude-code"], input).output, "");
    }

    assert_eq!(ana.hook_log().lines().count(), wrong_lines.len() + wrong_inputs.len());
    drop(ana.cairn(&["search", "hook", "--later-flag"]).is(2));
}

#[test]
fn fields_of_the_wrong_type_and_a_damaged_record_do_no_harm() {
    let (_team, ana, _) = Team::in_code();
    ana.add(VPN);
    let conversation = ana.conversation("../../one");
    for name in ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "Later"] {
        let odd = json!({"prompt": [1], "source": {}, "tool_name": 7, "tool_input": "x", "loop_count": "1"});
        assert_eq!(conversation.event(name, odd), "");
    }
    let wrap = |inner: String, _| format!("{}{}{}", "[".repeat(120), json!(inner), "]".repeat(120));
    assert_eq!(conversation.called("read_note", &json!([(0..14).fold(String::new(), wrap)])), "");
    drop(ana.run("sh", &["-c", "echo '{\"kn' | tee ~/.local/state/cairn/conversations/*"]).is(0));

    assert_eq!(titles(&conversation.prompt(ABOUT_THE_VPN)), [VPN]);
    assert_eq!(ana.hook_log(), "");
}

#[test]
fn a_hook_whose_input_never_ends_gives_up() {
    let ana = Machine::before_init();
    let script = ana.script("hook", &format!("exec {} hook codex", env!("CARGO_BIN_EXE_cairn")));

    let mut hook = ana.start_program(&script);

    eventually("the hook ends", || hook.try_wait().unwrap().is_some());
    assert!(hook.wait().unwrap().success() && ana.hook_log().contains("in time"));
}

#[test]
fn what_a_stuck_writer_held_back_is_told_later_and_doctor_says_why() {
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin"]).ok();
    let daemon = ana.serve();
    let start =
        json!({"hook_event_name": "SessionStart", "session_id": "one", "cwd": ana.location()});
    ana.save("../start.json", start.to_string());

    daemon.signal(Signal::STOP);
    let answer = ana
        .run("sh", &["-c", "$0 hook claude-code <../start.json", env!("CARGO_BIN_EXE_cairn")])
        .is(0);
    daemon.signal(Signal::CONT);

    assert_eq!(answer.output + &answer.stderr, "");
    assert_eq!(titles(&ana.conversation("one").prompt("ok")), [VPN]);
    assert!(ana.cairn(&["doctor"]).says("no answer in time"));
}

#[test]
fn a_silent_remote_costs_a_start_only_its_fetch_and_no_process_stays() {
    let team = Team::before_init();
    let (server, ana) = (HttpServer::start(&team.remote), team.a.new_code("shop"));
    ana.link(&[&server.url()]);
    ana.cairn(&["add", VPN, "--pin"]).ok();
    server.set(Mode::Silent);

    assert_eq!(titles(&ana.conversation("one").start("startup")), [VPN]);

    let is_running = |words: &str| ana.run("pgrep", &["-f", words]).succeeded();
    eventually("nothing is left", || !is_running(&ana.location()) && !is_running(&server.url()));
}
