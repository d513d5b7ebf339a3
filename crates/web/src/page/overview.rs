//! The first page: how sync is doing, what waits, and who has been writing what.

use cairn_api::{AuthorsWrites, Error, NoteSet, Operations, Part, Summary, Window};
use cairn_note::count;
use maud::{Markup, html};

use super::{author, health};
use crate::fields::Fields;
use crate::layout::Page;
use crate::paging::{Paging, see_all};
use crate::visitor::Visitor;
use crate::{address, piece};

const AUTHORS: usize = 12;
const WRITES_EACH: usize = 4;
const LISTED: usize = 6;

pub(crate) fn show(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let (notebook, paging) = (&visitor.notebook, Paging::new("/", query, AUTHORS));
    let (status, authors) =
        (notebook.status()?, notebook.recent_authors(paging.window, WRITES_EACH)?);
    let first = |set| notebook.notes_in(set, Window::first(LISTED));
    let body = html! {
        h1.unseen { "Overview" }
        #live {
            (health::tiles(visitor, &status))
            .columns {
                section {
                    h2 { "Recent activity" }
                    @match (authors.total, status.notes) {
                        (0, 0) => p.empty { "Nothing has been written yet. What people and agents add shows up here." },
                        (0, _) => p.empty { "Nothing that you can see was written lately. " a href="/browse" { "Browse the notes" } },
                        _ => @for author in &authors.items { (card(author)) },
                    }
                    (paging.footer(authors.total))
                }
                aside {
                    (listed("Active work", &first(NoteSet::Work)?, "/work"))
                    (listed("Latest decisions", &first(NoteSet::Decisions)?, "/decisions"))
                }
            }
        }
    };
    Ok(Page::new("Overview", body).section("Overview"))
}

fn card(AuthorsWrites { name, writes }: &AuthorsWrites) -> Markup {
    html! {
        .card {
            h3.timed { a href=(address::author(name)) dir="auto" { (name) } a.total href=(address::author(name)) { (count(writes.total, "recent write")) } }
            ul.rows { @for write in &writes.items {
                li.timed { div { (author::deed(write)) } (piece::ago_millis(write.revision.timestamp)) }
            } }
        }
    }
}

fn listed(heading: &str, notes: &Part<Summary>, address: &str) -> Markup {
    html! {
        section {
            h2 { (heading) }
            @if notes.items.is_empty() { p.quiet { "None." } }
            ul.rows { @for note in &notes.items { li {
                (piece::link(note))
                @if let Some(holder) = &note.claimed_by { small { "claimed by " (holder) } }
            } } }
            (see_all(notes, address))
        }
    }
}
