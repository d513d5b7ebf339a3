//! Whether a note can be taken at its word: what replaced it, how that differs, and what it rests on.

use cairn_api::{Cited, Evidence, Fate, NotePage, State, Summary};
use maud::{Markup, html};

use crate::markdown::Notes;
use crate::visitor::Visitor;
use crate::{address, lines, piece};

/// The banner names every end of a fork, and each end's own page has its difference.
const DIFFS: usize = 5;

pub(super) fn banners(page: &NotePage) -> Markup {
    let note = &page.summary;
    let is_tombstone = page.fields.contains_key("retracts") && !page.earlier.is_empty();
    html! {
        @if is_tombstone {
            p.notice { "This is the reason for withdrawing " (linked(&page.earlier)) "." }
        }
        @if piece::is_outdated(note) && (!is_tombstone || !page.fate.current.is_empty()) {
            .alert { strong { "This no longer holds." } " " (fate(&page.fate)) }
        }
        @if let Some(id) = &page.conflict {
            p.alert { "Two writers disagree about this. " a href=(address::of("conflicts", id)) { "Compare the versions" } }
        }
        @if note.state == State::Current && note.evidence.is_some_and(Evidence::is_in_doubt) {
            p.alert { "The code that this rests on has changed, so it may no longer be true. " a href="/upkeep" { "Upkeep" } }
        }
    }
}

/// What has become of an outdated note, in a sentence.
pub(super) fn fate(fate: &Fate) -> Markup {
    html! {
        @match &fate.current[..] {
            [] => @for withdrawal in &fate.withdrawals {
                "It was withdrawn" @if let Some(author) = &withdrawal.author { " by " (author) } ", and nothing takes its place: "
                q dir="auto" { (withdrawal.body.as_deref().unwrap_or_default().trim()) } " "
            },
            [_] => { "What holds now: " (linked(&fate.current)) },
            _ => { "It was corrected in different ways, which all stand for now: " (linked(&fate.current)) },
        }
    }
}

fn linked(notes: &[Summary]) -> Markup {
    html! { @for (at, note) in notes.iter().enumerate() { @if at > 0 { "; " } a href=(address::file(&note.path)) dir="auto" { (note.title) } } }
}

/// How an outdated fact differs from what holds now, or a correction from what it corrects.
pub(super) fn corrections(visitor: &Visitor, page: &NotePage) -> Markup {
    let own = [&*page.summary.title, &*page.body];
    let body_of = |note: &Summary| visitor.notebook.body(&note.path);
    let is_correction = page.fate.current.is_empty() && !page.fields.contains_key("retracts");
    html! {
        @for newer in page.fate.current.iter().take(DIFFS) { @if let Some(body) = body_of(newer) {
            h2 { "From this to " (piece::link(newer)) } (lines::correction(own, [&newer.title, &body]))
        } }
        @for older in page.earlier.iter().filter(|_| is_correction) { @if let Some(body) = body_of(older) {
            h2 { "What it corrects in " (piece::link(older)) } (lines::correction([&older.title, &body], own))
        } }
    }
}

pub(super) fn evidence(page: &NotePage) -> Markup {
    let verified = page.fields.get("verified").and_then(|time| time.as_str()?.parse().ok());
    html! {
        @if !page.cites.is_empty() { h2 { "Evidence" } (cites(&page.cites)) }
        @if let Some(time) = verified { p.quiet { "Last confirmed " (piece::ago(time)) "." } }
    }
}

pub(super) fn cites(cites: &[Cited]) -> Markup {
    html! {
        ul.rows { @for cited in cites { li {
            code { (cited) } " " span.mark.warn[cited.evidence.is_in_doubt()] { (cited.evidence.as_str()) }
            @match cited.evidence {
                Evidence::Unmerged => small { "It is only on a branch that the code here lacks." },
                Evidence::Unknown => small { "The code is not at hand here, so this was not checked." },
                _ => {},
            }
        } } }
    }
}
