//! What `context` gives an agent, and what it spares them.

use std::path::Path;
use std::time::Duration;

use cairn_api::{
    Context, ContextItem, ContextQuery, ListQuery, NewNote, Operations, SearchQuery, SyncOptions,
};
use cairn_host::{Handle, Host, Options};

use crate::scratch::{Scratch, commit};

fn open(folder: &Path, options: Options) -> (Host, Handle) {
    let host = Host::open(folder, options).unwrap();
    let owner = host.handle(host.owner());
    (host, owner)
}

fn add(notes: &Handle, kind: &str, title: &str, body: &str) -> String {
    let note = NewNote::default().kind(kind.to_owned()).title(title).body(body);
    notes.create_note(note.folder("shop".to_owned())).unwrap().id
}

fn ask(notes: &Handle, query: &str) -> Context {
    notes.context(ContextQuery::default().q(query.to_owned())).unwrap()
}

fn titles(items: &[ContextItem]) -> Vec<&str> {
    items.iter().map(|item| item.title.as_str()).collect()
}

#[test]
fn with_a_query_there_are_the_relevant_notes_and_no_filler() {
    let scratch = Scratch::new();
    let (_host, notes) = open(&scratch.notebook("a"), Options::default());
    add(&notes, "task", "Renew the staging certificate", "");
    add(&notes, "decision", "Use Postgres", "");
    add(&notes, "memory", "The office has a new coffee machine", "Its export model.");

    let context = ask(&notes, "The staging certificate expired, can you export a new one?");
    assert_eq!(titles(&context.notes), ["Renew the staging certificate"]);
    assert_eq!([context.work, context.decisions, context.linked], [[], [], []]);
    assert_eq!(ask(&notes, "thanks, that is a new one to me").to_string(), "");

    let overview = ask(&notes, " ");
    assert_eq!(titles(&overview.work), ["Renew the staging certificate"]);
    assert_eq!(titles(&overview.decisions), ["Use Postgres"]);
}

#[test]
fn an_item_says_where_when_and_by_whom_it_was_written() {
    let scratch = Scratch::new();
    let (_host, notes) = open(&scratch.notebook("a"), Options::default());
    let id =
        add(&notes, "task", "Renew the certificate", "**Soon**, at [the CA](https://ca.example).");

    let shown = ask(&notes, "certificate").to_string();

    let (day, status) = (&id[..10], notes.read_note(id.clone()).unwrap().summary.status.unwrap());
    let about = format!("(id {id}) [in shop, {day}, by Ana, {status}]");
    let line = format!("- Renew the certificate {about}: Soon, at the CA (https://ca.example).");
    assert_eq!(shown, format!("## Relevant notes\n{line}\n"));
}

#[test]
fn a_page_gives_the_passage_that_answers_and_a_decision_what_was_decided() {
    let scratch = Scratch::new();
    let (folder, filler) = (scratch.notebook("a"), "Nothing much happens here. ".repeat(60));
    commit(
        &folder,
        "kiln.md",
        &format!("# Kiln\n{filler}\n## Glaze\nFire a glaze at *cone 6*.\n\n{filler}"),
    );
    let (_host, notes) = open(&folder, Options::default());
    notes.sync(SyncOptions::default()).unwrap();
    let record = format!(
        "## Status\nAccepted\n## Context\n{filler} Sharding MySQL was weighed.\n## Decision\nWe use Postgres."
    );
    add(&notes, "decision", "Storage", &record);

    let text = |query| ask(&notes, query).notes[0].text.clone();

    assert!(
        text("glaze cone").starts_with("…Glaze: Fire a glaze at cone 6."),
        "{}",
        text("glaze cone")
    );
    assert_eq!(text("postgres"), "We use Postgres.");
    assert_eq!(ask(&notes, "postgres").notes[0].status.as_deref(), Some("accepted"));
    assert!(
        text("sharding").starts_with("We use Postgres. Also: …Sharding MySQL"),
        "{}",
        text("sharding")
    );
    assert_eq!(ask(&notes, "").decisions[0].text, "We use Postgres.");
}

#[test]
fn a_fetch_long_ago_is_mentioned() {
    let (scratch, options) = (Scratch::new(), Options::default());
    let ([folder], clock) = (scratch.clones(["a"]), options.clock.clone());
    let (_host, notes) = open(&folder, options);
    notes.sync(SyncOptions::default()).unwrap();
    assert_eq!(ask(&notes, "plan").fetched, None);

    clock.advance(Duration::from_secs(2 * 3600));

    let context = ask(&notes, "plan");
    let said = format!("last fetched at {}", context.fetched.as_ref().unwrap());
    assert!(context.to_string().contains(&said), "{context}");
}

#[test]
fn a_folder_an_author_or_a_tag_that_no_note_has_is_said_not_to_exist() {
    let scratch = Scratch::new();
    let (_host, notes) = open(&scratch.notebook("a"), Options::default());
    add(&notes, "memory", "Deploys need the VPN", "#ops");
    let (query, text) = (|| SearchQuery::default().q("vpn"), |text: &str| text.to_owned());

    for (query, warning) in [
        (query().under(text("Shop")), r#"there is no folder "Shop"; there is "shop""#),
        (query().author(text("Ben")), r#"no note has the author "Ben""#),
        (query().tag(text("op")), r#"no note has the tag "op"; there is "ops""#),
    ] {
        assert_eq!(notes.search(query.clone()).unwrap().warnings, [warning]);
        assert_eq!(notes.list_notes(query.among()).unwrap().warnings, [warning]);
    }
    let elsewhere = notes.context(ContextQuery::default().under(text("depot"))).unwrap();
    assert_eq!(elsewhere.warnings, [r#"there is no folder "depot""#]);
    let none_of_that_kind =
        ListQuery::default().under(text("shop")).author(text("ana")).kind(text("task"));
    assert_eq!(notes.list_notes(none_of_that_kind).unwrap().warnings, [""; 0]);
}

#[test]
fn a_query_of_any_length_is_answered() {
    let scratch = Scratch::new();
    let (_host, notes) = open(&scratch.notebook("a"), Options::default());
    let found = notes.search(SearchQuery::default().q("plan é".repeat(100_000))).unwrap();
    assert_eq!(found.hits[0].summary.path, "plan.md");
    assert_eq!(found.warnings, ["only the first 64 KiB of the query count"]);
}
