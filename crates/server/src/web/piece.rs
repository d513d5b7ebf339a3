//! What several pages show.

use cairn_api::{Error, State, Summary};
use cairn_notebook::Scope;
use chrono::{DateTime, Utc};
use maud::{Markup, html};

use super::address;
use super::visitor::{Fields, Reply, Visitor};

/// A diff is for reading, and a whole imported file is not read line by line.
const DIFF_LINES: usize = 400;

/// Cairn's advice names commands, and here there are pages instead.
const PAGES_FOR_COMMANDS: [(&str, &str); 4] = [
    (
        "name it by id, path or shortid; `cairn list --all` shows them",
        "it may have been moved or deleted; try the search",
    ),
    ("`cairn conflicts`", "Conflicts"),
    ("`cairn proposals`", "Proposals"),
    ("give the whole text: `resolve ID --file F`", "merge it by hand, below"),
];

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One of Cairn's messages, which start in lower case and put commands in backticks.
pub(super) fn sentence(message: &str) -> Markup {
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

pub(super) fn alert(error: &Error) -> Markup {
    html! { p.alert role="alert" { strong { (sentence(&error.message)) } " " (sentence(&error.next)) } }
}

pub(super) fn link(note: &Summary) -> Markup {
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
pub(super) fn marks(note: &Summary) -> Markup {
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
    }
}

/// An atomic note is known by its author and day, and a page by its path.
pub(super) fn origin(note: &Summary) -> String {
    let day = note.created.as_deref().and_then(|created| created.get(..10));
    let place = (note.id == note.path).then_some(note.path.as_str());
    [place, note.author.as_deref(), day].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub(super) fn row(note: &Summary) -> Markup {
    html! { (link(note)) (marks(note)) small { (origin(note)) } }
}

pub(super) fn ago(time: DateTime<Utc>) -> Markup {
    let text = match (Utc::now() - time).num_minutes() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} ago", count(minutes as usize / 60, "hour")),
        _ => time.date_naive().to_string(),
    };
    html! { time datetime=(time.to_rfc3339()) title=(time.to_string()) { (text) } }
}

pub(super) fn ago_millis(time: i64) -> Markup {
    ago(DateTime::from_timestamp_millis(time).unwrap_or_default())
}

/// A unified diff, without its header.
pub(super) fn diff(unified: &str) -> Markup {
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

pub(super) fn text_area(name: &str, text: &str, rows: usize) -> Markup {
    // A browser drops one line end here, which must not be the text's own.
    html! { textarea name=(name) rows=(rows) dir="auto" { "\n" (text) } }
}

/// The button that saves, and the one that asks for review first.
pub(super) fn save_buttons(visitor: &Visitor, label: &str, back: &str) -> Markup {
    let may_write = visitor.may(Scope::Write, None);
    html! {
        p.actions {
            @if may_write { button.primary { (label) } }
            button.primary[!may_write] name="propose" value="yes" { "Propose for review" }
            a href=(back) { "Cancel" }
        }
    }
}

pub(super) fn wants_review(form: &Fields) -> bool {
    form.given("propose").is_some()
}

/// Leads to what was written, or to the proposal that holds it.
pub(super) fn written(
    done: &str,
    place: String,
    proposal: Option<String>,
    warnings: Vec<String>,
) -> Reply {
    let (place, done) = match proposal {
        Some(id) => (
            address::of("proposals", &id),
            "Proposed. It is no part of the notebook until it is accepted.",
        ),
        None => (place, done),
    };
    Reply::Redirect(place, [vec![done.into()], warnings].concat())
}
