//! The crate through its public interface.

mod fusion;
mod index;
mod pairs;
mod queries;
mod ranking;
mod relevance;
mod similar;
mod text;

use cairn_note::{Note, NotePath};
use cairn_search::{Change, Near, Query, Searcher};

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

/// A fact: a note that has only its title.
fn fact(title: &str) -> String {
    format!("---\ntitle: {title}\n---\n")
}

/// Some `words` that no query here asks for, and that differ for each `seed`.
fn filler(seed: usize, words: usize) -> String {
    (0..words).map(|number| format!("w{}x ", (seed * 31 + number * 7) % 997)).collect()
}

fn near(name: &str, closeness: f32) -> Near {
    Near { path: note(name, "").0, created: None, closeness, passage: 0, passages: 1 }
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
