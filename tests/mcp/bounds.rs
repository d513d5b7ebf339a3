//! No reply is too large for a client, and each says how to get the rest.

use serde_json::{Value, json};

use crate::team::{Agent, Machine, column, text};

#[track_caller]
fn bounded(agent: &mut Agent, tool: &str, arguments: Value) -> Value {
    let reply = agent.call(tool, arguments);
    assert!(reply.to_string().len() <= 30_000, "{tool} sent {} bytes", reply.to_string().len());
    reply
}

/// Follows a tool's own directions to the end, and returns each reply's `field`.
#[track_caller]
fn pages(agent: &mut Agent, tool: &str, mut arguments: Value, field: &str) -> Vec<Value> {
    let mut pages = Vec::new();
    loop {
        let mut reply = bounded(agent, tool, arguments.clone());
        pages.push(reply[field].take());
        let ways = [("next", "cursor"), ("next_offset", "offset")];
        let Some((from, to)) = ways.into_iter().find(|(from, _)| !reply[from].is_null()) else {
            assert!(pages.len() > 1, "{tool} was not cut");
            return pages;
        };
        assert!(text(&reply["hint"]).contains(to), "{}", reply["hint"]);
        arguments[to] = reply[from].take();
    }
}

#[test]
fn a_long_note_comes_in_parts_that_make_up_the_whole() {
    let body = "A \"line\" with 語 and a \\ in it\n".repeat(10_000);
    let ana = Machine::with_note("long.md", &body);
    let mut agent = ana.agent(&[]);

    for (tool, arguments, field) in [
        ("read_note", json!({"ref": "long.md"}), "body"),
        ("read_file", json!({"path": "long.md"}), "content"),
    ] {
        let parts = pages(&mut agent, tool, arguments, field);
        assert!(parts.iter().map(text).collect::<String>() == body, "{tool} lost text");
    }
    agent.refusal("read_note", json!({"ref": "long.md", "offset": 1e9}), "invalid_request");
}

#[test]
fn a_common_word_in_many_notes_gives_a_bounded_reply() {
    // More than the largest page of 1,000 notes, and far more than fit in a reply.
    const NOTES: usize = 1_500;
    let ana = Machine::before_init();
    for n in 0..NOTES {
        ana.save(
            &format!("pages/{}/how-release-{n}-was-deployed.md", n / 100),
            "The deploy is described in [[hub]].\n",
        );
    }
    ana.save("hub.md", "# Hub\n").cairn(&["init", "--derived", "none"]).ok();
    ana.sync();
    let mut agent = ana.agent(&[]);

    for limit in [Value::Null, json!(NOTES)] {
        let found = bounded(&mut agent, "search_notes", json!({"query": "deploy", "limit": limit}));
        assert!(column(&found["hits"], "id").len() >= 10);
        assert!(text(&found["hint"]).contains("narrow"), "{}", found["hint"]);
    }
    bounded(&mut agent, "get_context", json!({"query": "deploy", "budget": 1_000_000}));
    let hub = bounded(&mut agent, "read_note", json!({"ref": "hub.md"}));
    assert!(hub["body"] == "# Hub\n" && text(&hub["hint"]).contains("`backlinks`"));

    for (tool, mut arguments, list, field) in [
        ("list_notes", json!({}), "notes", "path"),
        ("list_files", json!({}), "files", "name"),
        ("search_files", json!({"query": "DEPLOY"}), "matches", "path"),
    ] {
        (arguments["under"], arguments["limit"]) = ("pages".into(), NOTES.into());
        let pages = pages(&mut agent, tool, arguments, list);
        let paths: Vec<_> = pages.iter().flat_map(|page| column(page, field)).collect();
        assert_eq!(paths.len(), NOTES, "{tool}");
        assert_eq!(std::collections::HashSet::<_>::from_iter(paths).len(), NOTES, "{tool}");
    }
}

#[test]
fn a_refusal_of_a_huge_argument_is_not_huge() {
    let ana = Machine::alone();
    let mut agent = ana.agent(&[]);
    let huge = "x".repeat(5 << 20);
    for (tool, arguments, code) in [
        ("remember", json!({"title": "A", "body": huge}), "too_large"),
        ("read_note", json!({"ref": huge[..1 << 20]}), "invalid_request"),
        ("resolve_conflict", json!({"id": "\u{1}".repeat(16_000), "text": "A"}), "not_found"),
    ] {
        assert!(agent.refusal(tool, arguments, code).to_string().len() <= 30_000, "{tool}");
    }
}
