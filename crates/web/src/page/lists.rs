//! The whole of a list that another page shows the start of.

use cairn_api::{Error, NoteSet, Operations};
use maud::html;

use crate::fields::Fields;
use crate::layout::Page;
use crate::paging::Paging;
use crate::visitor::Visitor;
use crate::{address, piece};

const ROWS: usize = 50;

pub(crate) fn decisions(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    page(visitor, "Decisions in force", NoteSet::Decisions, Paging::new("/decisions", query, ROWS))
}

pub(crate) fn backlinks(visitor: &Visitor, note: String, query: &Fields) -> Result<Page, Error> {
    let paging = Paging::new(&address::of("backlinks", &note), query, ROWS);
    page(visitor, &format!("Notes that link to {note}"), NoteSet::Backlinks(note), paging)
}

pub(crate) fn versions(visitor: &Visitor, note: String, query: &Fields) -> Result<Page, Error> {
    let paging = Paging::new(&address::of("versions", &note), query, ROWS);
    page(visitor, "Versions of this fact, oldest first", NoteSet::Versions(note), paging)
}

fn page(visitor: &Visitor, title: &str, set: NoteSet, paging: Paging) -> Result<Page, Error> {
    let notes = visitor.notebook.notes_in(set, paging.window)?;
    let body = html! {
        h1 { (title) }
        @if notes.total == 0 { p.empty { "There are none." } }
        ul.rows.hits { @for note in &notes.items { li { (piece::row(note)) } } }
        (paging.footer(notes.total))
    };
    Ok(Page::new(title, body))
}
