//! Texts compared line by line. A long one is folded, and never cut.

use std::collections::HashSet;

use cairn_merge::Patch;
use cairn_note::count;
use maud::{Markup, html};

/// The rest of a diff opens with a click.
const UNFOLDED_LINES: usize = 400;

/// Equal lines shown around those that differ.
const CONTEXT: usize = 3;

/// A unified diff, without its header.
pub(crate) fn diff(unified: &str) -> Markup {
    let lines = unified.lines().skip_while(|line| !line.starts_with("@@")).skip(1);
    let lines: Vec<_> = lines.filter(|line| !line.starts_with('\\')).collect();
    let (first, rest) = lines.split_at(lines.len().min(UNFOLDED_LINES));
    let shown = |lines: &[&str]| {
        html! {
            @for line in lines {
                @match line.split_at_checked(1).unwrap_or_default() {
                    ("+", text) => ins { (text) },
                    ("-", text) => del { (text) },
                    ("@", _) => span.gap { "⋯" },
                    (_, text) => span { (text) },
                }
            }
        }
    };
    html! {
        @if lines.is_empty() {
            p.quiet { "There are no changed lines to show." }
        } @else {
            .lines {
                (shown(first))
                @if !rest.is_empty() { details { summary { "Show " (count(rest.len(), "more line")) } (shown(rest)) } }
            }
        }
    }
}

/// How one version of a fact differs from the one before it. Each is a title and a body.
pub(crate) fn correction(old: [&str; 2], new: [&str; 2]) -> Markup {
    let [old, new] = [old, new].map(|[title, body]| {
        format!("{title}\n\n{}", body.replace("\r\n", "\n")).trim_end().to_owned() + "\n"
    });
    diff(&Patch::between(Some(old.as_bytes()), Some(new.as_bytes())).unified(""))
}

/// What a page has come to hold, beside the text that was to replace it.
pub(crate) fn comparison(theirs: &str, own: &str) -> Markup {
    html! {
        .sides {
            section.card { h2 { "The page now" } (against(theirs, own)) }
            section.card { h2 { "Your text" } (against(own, theirs)) }
        }
    }
}

/// `text`, with the lines that `other` lacks marked, and long stretches without any folded away.
pub(crate) fn against(text: &str, other: &str) -> Markup {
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
