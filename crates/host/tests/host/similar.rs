//! The similar notes in a receipt.

use cairn_api::{NewNote, Operations, SearchQuery, SyncOptions};
use cairn_host::{Handle, Host, Options};

use crate::scratch::{Scratch, commit};

fn similar(notes: &Handle, title: &str) -> Vec<String> {
    let receipt = notes.create_note(NewNote::default().title(title).similar(true)).unwrap();
    receipt.similar.into_iter().map(|note| note.title).collect()
}

#[test]
fn a_long_page_is_not_named_and_a_page_of_one_fact_is() {
    let scratch = Scratch::new();
    let (folder, fact) = (scratch.notebook("a"), "The staging database listens on port 5432.\n");
    commit(&folder, "short.md", fact);
    commit(&folder, "long.md", &fact.repeat(30));
    let host = Host::open(&folder, Options::default()).unwrap();
    let notes = host.handle(host.owner());
    notes.sync(SyncOptions::default()).unwrap();

    assert_eq!(similar(&notes, "The staging database listens on port 6543"), ["short"]);
}

#[test]
fn a_receipt_builds_no_index_and_goes_by_what_there_is() {
    let scratch = Scratch::new();
    let folder = scratch.notebook("a");
    let add_pages = |name: &str| {
        for number in 0..1100 {
            std::fs::write(folder.join(format!("{name}{number}.md")), format!("{name}{number}"))
                .unwrap();
        }
        commit(&folder, &format!("{name}-last.md"), "The kiln fires on Monday mornings\n");
    };
    let host = Host::open(&folder, Options::default()).unwrap();
    let notes = host.handle(host.owner());
    let index = || std::fs::read(folder.join(".git/cairn/cache/search/meta.json")).ok();
    add_pages("first");
    notes.sync(SyncOptions::default()).unwrap();

    let receipt = notes.create_note(NewNote::default().title("Deploys need the VPN").similar(true));
    assert!(receipt.unwrap().warnings[0].starts_with("some notes are not indexed yet"));
    assert_eq!(similar(&notes, "Deploys need no VPN"), ["Deploys need the VPN"]);
    assert_eq!(index(), None);

    notes.search(SearchQuery::default().q("kiln")).unwrap();
    let saved = index();
    add_pages("second");
    notes.sync(SyncOptions::default()).unwrap();
    assert!(similar(&notes, "The kiln fires on Friday mornings").contains(&"first-last".into()));
    assert!(saved.is_some() && index() == saved);
}

#[test]
fn a_writer_who_never_searches_is_still_told_of_an_old_fact() {
    let scratch = Scratch::new();
    let host = Host::open(&scratch.notebook("a"), Options::default()).unwrap();
    let notes = host.handle(host.owner());
    notes.create_note(NewNote::default().title("The staging database is Postgres 14")).unwrap();
    for number in 0..130 {
        notes.create_note(NewNote::default().title(format!("Fact {number}"))).unwrap();
    }

    let named = similar(&notes, "The staging database is Postgres 16");

    assert_eq!(named, ["The staging database is Postgres 14"]);
}
