//! What several pages show.

use std::collections::HashSet;

use cairn_api::{Error, State, Step, Summary};
use cairn_note::count;
use chrono::{DateTime, Utc};
use maud::{Markup, html};

use crate::address;

/// A diff is for reading, and a whole imported file is not read line by line.
const DIFF_LINES: usize = 400;

/// Equal lines shown around those that differ.
const CONTEXT: usize = 3;

/// Cairn's warnings name commands, and here there are pages instead.
const PAGES_FOR_COMMANDS: [(&str, &str); 2] =
    [("`cairn conflicts`", "Conflicts"), ("`cairn proposals`", "Proposals")];

/// One of Cairn's messages, which start in lower case and put commands in backticks.
pub(crate) fn sentence(message: &str) -> Markup {
    let swap = |text: String, (command, page): &(&str, &str)| text.replace(command, page);
    let mut text = PAGES_FOR_COMMANDS.iter().fold(message.to_owned(), swap);
    // A path or a command keeps its spelling.
    let first = text.split(' ').next().unwrap_or_default();
    if first != "cairn" && first.trim_end_matches(',').bytes().all(|b| b.is_ascii_lowercase()) {
        text.get_mut(..1).map(str::make_ascii_uppercase);
    }
    html! {
        @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } }
        @if !text.ends_with(['.', '"']) { "." }
    }
}

pub(crate) fn alert(error: &Error) -> Markup {
    let next = match error.step {
        Some(Step::NameANote) => "it may have been moved or deleted; try the search",
        _ => error.next.as_str(),
    };
    html! { p.alert role="alert" { strong { (sentence(&error.message)) } " " (sentence(next)) } }
}

pub(crate) fn link(note: &Summary) -> Markup {
    let is_old = matches!(note.state, State::Superseded | State::Retracted);
    html! {
        @if note.state == State::Deleted {
            a.old href=(address::of("history", &note.path)) { (note.title) }
        } @else {
            a.old[is_old] href=(address::file(&note.path)) { (note.title) }
        }
    }
}

/// What a reader should know before trusting a note.
pub(crate) fn marks(note: &Summary) -> Markup {
    let state = match note.state {
        State::Superseded => Some("superseded"),
        State::Retracted => Some("retracted"),
        State::Sibling => Some("one side of a conflict"),
        _ => note.status.as_deref(),
    };
    html! {
        @if note.kind != "page" { " " span.mark { (note.kind) } }
        @if let Some(state) = state { " " span.mark.muted { (state) } }
        @if note.contested { " " span.mark.warn { "contested" } }
        @if note.state == State::Current {
            @for caution in cairn_api::cautions(note.evidence, note.overdue, note.claimed_by.as_deref()) { " " span.mark { (caution) } }
        }
    }
}

/// An atomic note is known by its author and day, and a page by its path.
pub(crate) fn origin(note: &Summary) -> String {
    let day = note.created.as_deref().and_then(|created| created.get(..10));
    let place = (note.id == note.path).then_some(note.path.as_str());
    [place, note.author.as_deref(), day].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub(crate) fn row(note: &Summary) -> Markup {
    html! { (link(note)) (marks(note)) small { (origin(note)) } }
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

/// A unified diff, without its header.
pub(crate) fn diff(unified: &str) -> Markup {
    let lines = unified.lines().skip_while(|line| !line.starts_with("@@")).skip(1);
    let lines: Vec<_> = lines.filter(|line| !line.starts_with('\\')).collect();
    html! {
        @if lines.is_empty() {
            p.quiet { "There are no changed lines to show." }
        } @else {
            .lines {
                @for line in lines.iter().take(DIFF_LINES) {
                    @match line.split_at_checked(1).unwrap_or_default() {
                        ("+", text) => ins { (text) },
                        ("-", text) => del { (text) },
                        ("@", _) => span.gap { "⋯" },
                        (_, text) => span { (text) },
                    }
                }
                @if lines.len() > DIFF_LINES { span.gap { "and " (count(lines.len() - DIFF_LINES, "more line")) } }
            }
        }
    }
}

pub(crate) fn text_area(name: &str, text: &str, rows: usize) -> Markup {
    // A browser drops one line end here, which must not be the text's own.
    html! { textarea name=(name) rows=(rows) dir="auto" { "\n" (text) } }
}

/// What a page has come to hold, beside the text that was to replace it.
pub(crate) fn comparison(theirs: &str, own: &str) -> Markup {
    html! {
        .sides {
            section.card { h2 { "The page now" } (lines(theirs, own)) }
            section.card { h2 { "Your text" } (lines(own, theirs)) }
        }
    }
}

/// `text`, with the lines that `other` lacks marked, and long stretches without any folded away.
pub(crate) fn lines(text: &str, other: &str) -> Markup {
    let (own, others): (Vec<_>, HashSet<_>) = (text.lines().collect(), other.lines().collect());
    let differs = |at: usize| own.get(at).is_some_and(|line| !others.contains(line));
    let has_none = !(0..own.len()).any(differs);
    let is_near = |at: usize| has_none || (at.saturating_sub(CONTEXT)..=at + CONTEXT).any(differs);
    let numbers: Vec<_> = (0..own.len()).collect();
    let shown =
        |run: &[usize]| html! { @for &at in run { span.differs[differs(at)] { (own[at]) } } };
    html! {
        .lines {
            @for run in numbers.chunk_by(|a, b| is_near(*a) == is_near(*b)) {
                @if is_near(run[0]) || run.len() <= CONTEXT { (shown(run)) } @else {
                    details { summary { (count(run.len(), "equal line")) } (shown(run)) }
                }
            }
        }
    }
}
