//! The crate through its public interface.

mod fusion;
mod index;
mod queries;
mod ranking;

use cairn_note::{Note, NotePath};
use cairn_search::{Change, Query, Searcher};

fn note(name: &str, text: &str) -> Change {
    let path = NotePath::new(&format!("{name}.md")).expect("a valid path");
    let note = Note::parse(&path, text.as_bytes());
    (path, Some(note))
}

fn deletion(name: &str) -> Change {
    (note(name, "").0, None)
}

/// The texts, as notes named `n0`, `n1` and so on.
fn notes(texts: &[&str]) -> Searcher {
    let notes = texts.iter().enumerate().map(|(number, text)| note(&format!("n{number}"), text));
    Searcher::default().with(notes).expect("an index in memory")
}

/// The names of the hits, best first.
fn found(notes: &Searcher, query: &str) -> String {
    let hits = notes.search(&Query::parse(query), 10, |_| true).expect("a search").hits;
    hits.iter().map(|hit| hit.path.stem()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(texts: &[&str], cases: &[(&str, &str)]) {
    let notes = notes(texts);
    for (query, expected) in cases {
        assert_eq!(found(&notes, query), *expected, "for {query:?}");
    }
}
