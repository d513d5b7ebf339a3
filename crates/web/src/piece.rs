//! What several pages show.

use cairn_api::{State, Summary};
use cairn_note::{count, fields};
use chrono::{DateTime, Utc};
use maud::{Markup, html};

use crate::address;

pub(crate) fn link(note: &Summary) -> Markup {
    let page = if note.state == State::Deleted {
        address::of("history", &note.path)
    } else {
        address::file(&note.path)
    };
    html! { a.old[is_outdated(note) || note.state == State::Deleted] href=(page) dir="auto" { (note.title) } }
}

pub(crate) fn is_outdated(note: &Summary) -> bool {
    matches!(note.state, State::Superseded | State::Retracted)
}

/// What follows a link in running text, if the note that it leads to no longer holds.
pub(crate) fn outdated(note: &Summary) -> Markup {
    html! { @if is_outdated(note) { " " span.outdated { "outdated" } } }
}

/// What a reader should know before trusting a note.
pub(crate) fn marks(note: &Summary) -> Markup {
    let state = match note.state {
        State::Superseded => Some("superseded"),
        State::Retracted => Some("withdrawn"),
        State::Sibling => Some("one side of a conflict"),
        State::Deleted => Some("deleted"),
        _ => note.status.as_deref(),
    };
    html! {
        @if note.kind != "page" { " " span.mark { (note.kind) } }
        @if let Some(state) = state { " " span.mark.muted { (state) } }
        @if note.contested { " " span.mark.warn { "contested" } }
        @if note.state == State::Current {
            @for caution in cairn_api::cautions(note.evidence, note.overdue, note.claimed_by.as_deref()) { " " span.mark.warn { (caution) } }
        }
    }
}

/// An atomic note is known by its author and day, and a page by its path.
pub(crate) fn origin(note: &Summary) -> String {
    let day = note.created.as_deref().and_then(|created| created.get(..10));
    let place =
        if note.id == note.path { Some(note.path.as_str()) } else { note.project.as_deref() };
    [place, note.author.as_deref(), day].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub(crate) fn row(note: &Summary) -> Markup {
    html! { (link(note)) (marks(note)) small { (origin(note)) } }
}

/// A note's header, folded.
pub(crate) fn properties(header: &fields::Fields) -> Markup {
    html! { @if !header.is_empty() { details.quiet { summary { "Properties" } pre.properties { (fields::write(header)) } } } }
}

pub(crate) fn ago(time: DateTime<Utc>) -> Markup {
    let text = match (Utc::now() - time).num_minutes() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} ago", count(minutes as usize / 60, "hour")),
        _ => time.date_naive().to_string(),
    };
    html! { time datetime=(time.to_rfc3339()) title=(time.to_string()) { (text) } }
}

pub(crate) fn ago_millis(time: i64) -> Markup {
    ago(DateTime::from_timestamp_millis(time).unwrap_or_default())
}

pub(crate) fn text_area(name: &str, text: &str, rows: usize) -> Markup {
    // A browser drops one line end here, which must not be the text's own.
    html! { textarea name=(name) rows=(rows) dir="auto" { "\n" (text) } }
}

pub(crate) fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}
