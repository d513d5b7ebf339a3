//! What `cairn-note` promises, checked through its public API.
#![cfg(test)]

mod canvases;
mod drafts;
mod edits;
mod encodings;
mod fields;
mod frontmatter;
mod links;
mod paths;
mod plain;
mod properties;
mod reach;
mod structure;

use cairn_note::{Draft, Kind, Meta, Note, NotePath};

fn path(path: &str) -> NotePath {
    NotePath::new(path).unwrap()
}

fn note(text: &str) -> Note {
    Note::parse(&path("page.md"), text.as_bytes())
}

/// What a note with these header lines says.
fn header(lines: &str) -> Meta {
    note(&format!("---\n{lines}\n---\nBody\n")).meta
}

fn draft(title: &str) -> Draft {
    Draft::new(Kind::Memory, title, "Ana", "2026-03-01T09:30:00Z".parse().unwrap())
}
