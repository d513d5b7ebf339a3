//! What one person or agent has been doing.

use cairn_api::{Error, FileStatus, Operations, RecentWrite};
use cairn_note::count;
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::paging::Paging;
use crate::visitor::Visitor;
use crate::{address, piece};

const WRITES: usize = 50;

/// How far back one undo can go, as the API spells it and as the page does.
const SPANS: [(&str, &str); 4] = [
    ("1h", "of the last hour"),
    ("24h", "of the last day"),
    ("7d", "of the last week"),
    ("", "ever"),
];

/// How the subjects of some commits start, and the word for each.
const VERBS: [(&str, &str); 5] = [
    ("Supersede with ", "Corrected to "),
    ("Confirm: ", "Confirmed "),
    ("Claim: ", "Claimed "),
    ("Release: ", "Gave back "),
    ("Finish: ", "Finished "),
];

pub(crate) fn show(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let (name, paging) = (query.get("name"), Paging::new("/author", query, WRITES));
    let writes = visitor.notebook.writes_by(name.into(), paging.window)?;
    let may_undo = visitor.may(Scope::Propose, None) && writes.total > 0;
    // Only an atomic note names its author.
    let has_notes = writes
        .items
        .iter()
        .flat_map(|write| &write.files)
        .any(|(_, note)| note.author.as_deref() == Some(name));
    let body = html! {
        h1 dir="auto" { (name) }
        p.facts {
            (count(writes.total, "recent write"))
            @if has_notes { " · " a href=(address::with("/search", &[("author", name)])) { "Search their notes" } }
        }
        @if may_undo {
            form.actions action="/undo" {
                (piece::hidden("author", name))
                label.choice { "All their writes" select name="since" { @for (span, words) in SPANS { option value=(span) { (words) } } } }
                button { "Undo…" }
            }
        }
        #live {
            @if writes.total == 0 { p.empty { "Nothing that you can see was written under this name lately." } }
            ul.rows.hits { @for write in &writes.items {
                li.timed {
                    div { (deed(write)) }
                    span.end {
                        (piece::ago_millis(write.revision.timestamp))
                        @if may_undo { a href=(address::with("/undo", &[("author", name), ("commit", &write.revision.rev)])) { "Undo…" } }
                    }
                }
            } }
            (paging.footer(writes.total))
        }
    };
    Ok(Page::new(name, body))
}

/// One write in a line.
pub(super) fn deed(write: &RecentWrite) -> Markup {
    let subject = &write.revision.message;
    let named = VERBS.iter().find(|(start, _)| subject.starts_with(start)).map(|(_, verb)| *verb);
    let verb = |status: &FileStatus| match status {
        FileStatus::Added => "Added ",
        FileStatus::Deleted => "Deleted ",
        _ => "Edited ",
    };
    html! {
        @match &write.files[..] {
            [(FileStatus::Added, reason)] if let Some(title) = subject.strip_prefix("Retracted: ") => {
                span.quiet { "Withdrew " } a href=(address::file(&reason.path)) { (title) }
            }
            [(status, note)] if !write.has_more => { span.quiet { (named.unwrap_or(verb(status))) } (piece::link(note)) (piece::marks(note)) }
            files => {
                span.quiet { (subject) }
                small {
                    @for (at, (_, note)) in files.iter().enumerate() { @if at > 0 { ", " } (piece::link(note)) }
                    @if write.has_more && !files.is_empty() { ", and more" }
                }
            }
        }
    }
}
