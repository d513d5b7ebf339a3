//! What an agent is told unasked, and when.

use serde_json::json;

use super::{ABOUT_THE_VPN, VPN};
use crate::team::{Conversation, Team, at_once, column, eventually, quoted, text, titles};

#[test]
fn a_start_fetches_and_tells_what_is_pinned_and_this_projects_work_and_decisions() {
    let (_team, ana, ben) = Team::in_code();
    for arguments in [
        &["Never push to main", "--pin"][..],
        &["Moving to Postgres 17", "--kind", "work-state"],
        &["Prices are cents", "--kind", "decision"],
        &["Another project's work", "--kind", "work-state", "--in", "web"],
        &["Another project's decision", "--kind", "decision", "--in", "web"],
        &[VPN],
    ] {
        ana.cairn(&[&["add"], arguments].concat()).ok();
    }
    ana.sync();
    let conversation = ben.conversation("one");

    let told = conversation.start("startup");

    assert_eq!(titles(&told), ["Never push to main", "Moving to Postgres 17", "Prices are cents"]);
    assert_eq!(conversation.start("resume"), "");
    assert_eq!(titles(&conversation.prompt(ABOUT_THE_VPN)), [VPN]);
    assert_eq!(conversation.start("compact"), told);
    assert_eq!(titles(&conversation.prompt(ABOUT_THE_VPN)), [VPN]);
}

#[test]
fn a_start_lists_the_latest_decisions_and_leaves_the_rest_of_a_long_one_to_be_told() {
    let (_team, ana, _) = Team::in_code();
    let mut agent = ana.agent(&["--linked"]);
    let body = format!("{}Never round twice.", "We talked it over. ".repeat(20));
    for n in 0..9 {
        agent.call("remember", json!({"title": format!("Choice {n}"), "kind": "decision"}));
    }
    agent.call(
        "remember",
        json!({"title": "Long", "kind": "decision", "body": body, "applies_to": "src"}),
    );
    let conversation = ana.conversation("one");

    let told = conversation.start("startup");

    assert!(titles(&told).len() == 8 && told.contains("Long") && !told.contains("round twice"));
    assert_eq!(conversation.start("resume"), "");
    assert!(conversation.uses("Read", "src/db.rs").contains("Never round twice."));
}

#[test]
fn a_subagent_starts_with_only_what_is_pinned() {
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", "Never push to main", "--pin"]).ok();
    ana.cairn(&["add", "Prices are cents", "--kind", "decision"]).ok();
    let conversation = ana.conversation("one");
    conversation.start("startup");

    let told = conversation.event("SubagentStart", json!({"agent_id": "a1"}));

    assert_eq!(titles(&told), ["Never push to main"]);
}

#[test]
fn a_pattern_that_matches_no_file_is_pointed_out() {
    let (_team, ana, _) = Team::in_code();

    let receipt =
        ana.cairn(&["add", "Slow", "--applies-to", "src/**", "--applies-to", "scr/**"]).ok();

    assert_eq!(receipt["warnings"], json!(["no file of the code matches scr/** yet"]));
}

#[test]
fn a_start_tells_of_open_conflicts() {
    let (_team, ana, ben) = Team::in_code();
    let old = ana.cairn(&["add", "Ship on Monday", "--publish"]).receipt();
    ben.sync();
    ana.supersede(&old, "Ship on Tuesday");
    ben.supersede(&old, "Ship on Friday");
    ana.sync();

    let told = ben.conversation("one").start("startup");

    assert_eq!(quoted(&told)[0]["id"], ben.conflict()["id"]);
}

#[test]
fn a_prompt_gets_the_relevant_note_once_with_its_id_author_and_date() {
    let (_team, ana, _) = Team::in_code();
    let note = ana.add(VPN);
    ana.add("Invoices are numbered by year");
    ana.add("Builds continue after a warning");
    let conversation = ana.conversation("one");

    for chatter in ["thanks, go ahead", "continue", "keep going", "", "rename this variable"] {
        assert_eq!(conversation.prompt(chatter), "");
    }
    let told = quoted(&conversation.prompt(ABOUT_THE_VPN));

    let whole = json!({"id": note.id, "author": "Ana", "date": note.id[..10], "title": VPN, "text": "Worth knowing."});
    assert_eq!(told, [whole]);
    assert_eq!(conversation.prompt(ABOUT_THE_VPN), "");
    assert_eq!(titles(&ana.conversation("two").prompt(ABOUT_THE_VPN)), [VPN]);
}

#[test]
fn a_file_brings_the_notes_that_apply_to_it_or_cite_it_in_this_project() {
    let (team, ana, _) = Team::in_code();
    let whole_path = format!("{}/src/api.rs", ana.location());
    for arguments in [
        &["Applies", "--applies-to", "src/*.rs"][..],
        &["Cites", "--source", "src/db.rs:1-3"],
        &["Names src/db.rs"],
        &["By its whole path", "--applies-to", &whole_path],
        &["Another project's", "--applies-to", "src/db.rs", "--in", "web"],
        &["Everyone's", "--applies-to", "*.sql", "--in", "."],
    ] {
        ana.cairn(&[&["add"], arguments].concat()).ok();
    }
    ana.git(&["worktree", "add", "--detach", "nested/tree"]);
    let conversation = ana.cd("src").conversation("one");

    assert_eq!(conversation.uses("Read", "../README.md"), "");
    assert_eq!(conversation.uses("Read", &format!("{}/outside.sql", team.a.location())), "");
    assert_eq!(
        titles(&conversation.uses("Read", "db.rs")),
        ["Names src/db.rs", "Cites", "Applies"]
    );
    assert_eq!(conversation.uses("Edit", "db.rs"), "");
    assert_eq!(
        titles(&conversation.uses("Write", "../nested/tree/src/api.rs")),
        ["By its whole path"]
    );
    assert_eq!(titles(&conversation.uses("Write", "new/1.sql")), ["Everyone's"]);
    let asked = ana.cd("src").cairn(&["context", "--file", "db.rs"]).ok();
    assert_eq!(column(&asked["notes"], "title").len(), 3);
}

#[test]
fn a_successor_is_shown_where_the_note_that_it_replaces_was() {
    let (_team, ana, _) = Team::in_code();
    let old = ana.cairn(&["add", "Old", "--pin", "--applies-to", "src/**"]).receipt();

    let new = ana.supersede(&old, "New");
    assert_eq!(titles(&ana.conversation("one").start("startup")), ["New"]);

    ana.cairn(&["supersede", &new.id, "Newer", "--no-pin"]).ok();
    assert_eq!(ana.conversation("two").start("startup"), "");
    assert_eq!(titles(&ana.conversation("two").uses("Read", "src/db.rs")), ["Newer"]);
}

#[test]
fn tools_that_run_side_by_side_bring_a_note_once_but_a_subagent_gets_its_own() {
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", "Applies", "--applies-to", "src/**"]).ok();
    let conversation = ana.conversation("one");

    let told = at_once(4, |_| conversation.uses("Read", "src/db.rs"));

    assert_eq!(titles(&told.join("\n")), ["Applies"]);
    let by_subagent =
        json!({"agent_id": "a1", "tool_name": "Read", "tool_input": {"file_path": "src/db.rs"}});
    assert_eq!(titles(&conversation.event("PostToolUse", by_subagent)), ["Applies"]);
}

#[test]
fn a_note_that_is_superseded_elsewhere_is_corrected_at_the_next_event_once() {
    let (_team, ana, ben) = Team::in_code();
    let old = ana.cairn(&["add", VPN, "--publish"]).receipt();
    let conversation = ben.conversation("one");
    conversation.start("startup");
    conversation.prompt(ABOUT_THE_VPN);

    let between = ana.supersede(&old, "Staging deploys need the bastion");
    let new = ana.supersede(&between, "Staging deploys time out no more");
    ana.sync();
    ben.sync();

    let told = quoted(&conversation.prompt(ABOUT_THE_VPN));
    assert_eq!(told.len(), 1);
    assert_eq!(
        [&told[0]["id"], &told[0]["state"], &told[0]["by"][0]["id"]],
        [&old.id, "superseded", &new.id]
    );
    assert_eq!(conversation.uses("Read", "README.md"), "");
    assert_eq!(ben.conversation("never shown it").uses("Read", "README.md"), "");

    ana.cairn(&["retract", &new.id, "--reason", "They still do", "--publish"]).ok();
    ben.sync();
    let told = quoted(&conversation.stop());
    assert_eq!([&told[0]["state"], &told[0]["by"][0]["text"]], ["retracted", "They still do"]);
    assert_eq!(conversation.stop(), "");
}

#[test]
fn a_correction_arrives_through_the_clients_server_with_nobody_syncing() {
    let (_team, ana, ben) = Team::in_code();
    let old = ana.cairn(&["add", VPN, "--publish"]).receipt();
    let (mut agent, conversation) = (ben.agent(&["--linked"]), ben.conversation("one"));
    conversation.start("startup");
    let found = agent.call("search_notes", json!({"query": "staging"}));
    conversation.called("search_notes", &found);

    ana.cairn(&["delete", &old.id]).ok();

    let wanted = [json!({"id": old.id, "state": "deleted"})];
    eventually("the agent is told", || quoted(&conversation.uses("Read", "README.md")) == wanted);
}

#[test]
fn an_agent_is_not_told_what_it_wrote_itself() {
    let (_team, ana, _) = Team::in_code();
    let old = ana.add("Staging deploys time out at night");
    let (mut agent, conversation) = (ana.agent(&["--linked"]), ana.conversation("one"));
    assert_ne!(conversation.prompt(ABOUT_THE_VPN), "");

    let receipt = agent.call("remember", json!({"title": VPN, "supersedes": [old.id]}));

    assert_eq!(conversation.called("remember", &receipt), "");
    assert_eq!(conversation.prompt(ABOUT_THE_VPN), "");
    ana.cairn(&["retract", text(&receipt["id"]), "--reason", "Wrong"]).ok();
    assert_eq!(titles(&conversation.prompt("ok")), [VPN]);
}

fn work_hard(conversation: &Conversation) {
    (0..5).for_each(|n| assert_eq!(conversation.uses("Edit", &format!("src/{n}.rs")), ""));
}

#[test]
fn substantial_work_without_a_note_gets_one_reminder() {
    let (_team, ana, _) = Team::in_code();
    let conversation = ana.conversation("one");
    conversation.uses("Edit", "src/db.rs");
    assert_eq!(conversation.stop(), "");

    work_hard(&conversation);
    assert_eq!(conversation.event("Stop", json!({"stop_hook_active": true})), "");
    assert!(conversation.stop().contains("remember"));

    work_hard(&conversation);
    assert_eq!(conversation.stop(), "");
}

#[test]
fn there_is_no_reminder_after_a_note_or_without_capture_or_outside_a_link() {
    let (team, ana, _) = Team::in_code();
    let wrote = ana.conversation("wrote by a way that no event shows");
    work_hard(&wrote);
    ana.cairn(&["add", "Learned", "--private"]).ok();
    assert_eq!(wrote.stop(), "");

    for conversation in [
        ana.conversation("two").with_flag("--no-capture"),
        team.a.new_code("other").conversation("three"),
    ] {
        work_hard(&conversation);
        assert_eq!(conversation.stop(), "");
    }
}

#[test]
fn what_does_not_fit_is_not_counted_as_told() {
    let (_team, ana, _) = Team::in_code();
    let mut agent = ana.agent(&["--linked"]);
    for n in 0..20 {
        agent.call(
            "remember",
            json!({"title": format!("Rule {n}"), "body": "word ".repeat(110), "pin": true}),
        );
    }
    let conversation = ana.conversation("one");

    let told =
        [conversation.start("startup"), conversation.start("resume"), conversation.start("resume")];

    assert!(told.iter().all(|text| text.len() < 8000) && told[0].contains("There are more"));
    assert_eq!(titles(&told.join("\n")).len(), 20);
}
