//! One note, and what is around it.

use cairn_api::{Error, NotePage, Operations, State, Summary};
use cairn_note::{Kind, count};
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::Visitor;
use crate::{address, browse, markdown, neighbours, piece};

const PROBLEMS: usize = 20;

pub(crate) fn show(visitor: &Visitor, reference: String, _: Fields) -> Result<Page, Error> {
    let page = visitor.notebook.note_page(reference)?;
    let note = &page.summary;
    let body = html! {
        (browse::trail(note.path.rsplit_once('/').map_or("", |(folder, _)| folder)))
        .columns {
            article {
                h1 dir="auto" { (note.title) }
                p.facts {
                    (piece::origin(note)) (piece::marks(note))
                    @for tag in &note.tags { " " a.tag href=(address::with("/search", &[("q", tag), ("tag", tag)])) { "#" (tag) } }
                }
                (actions(visitor, note))
                (standing(&page))
                (markdown::render(without_title(&page.body, &note.title), &page.links))
                (sources(&page))
            }
            aside { (surroundings(&page)) }
        }
    };
    Ok(Page::new(&note.title, body))
}

/// A page's title is often its first heading.
fn without_title<'a>(body: &'a str, title: &str) -> &'a str {
    let (first, rest) = body.trim_start().split_once('\n').unwrap_or((body.trim_start(), ""));
    if first.strip_prefix("# ").is_some_and(|heading| heading.trim() == title) {
        rest
    } else {
        body
    }
}

pub(crate) fn is_fact(note: &Summary) -> bool {
    note.kind.parse().is_ok_and(Kind::is_fact)
}

fn actions(visitor: &Visitor, note: &Summary) -> Markup {
    let may_change = note.state == State::Current && visitor.may(Scope::Propose, Some(&note.path));
    html! {
        p.actions {
            @if may_change && !is_fact(note) { a.button href=(address::of("edit", &note.path)) { "Edit" } }
            @if may_change && note.kind != "page" { a.button href=(address::of("supersede", &note.path)) { "Correct or withdraw" } }
            a.button href=(address::of("history", &note.path)) { "History" }
        }
    }
}

/// Why the text below should not be taken at its word.
fn standing(page: &NotePage) -> Markup {
    let note = &page.summary;
    let later = page.chain.iter().skip_while(|version| version.path != note.path).skip(1);
    html! {
        @if let Some(id) = &page.conflict {
            p.alert { "Two writers disagree about this. " a href=(address::of("conflicts", id)) { "Compare the versions" } }
        }
        @if let (State::Superseded | State::Retracted, Some(latest)) = (note.state, later.last()) {
            p.alert { "This no longer holds. See " a href=(address::file(&latest.path)) { (latest.title) } }
        }
    }
}

fn sources(page: &NotePage) -> Markup {
    let listed = page.fields.get("sources").and_then(|sources| sources.as_array());
    let sources: Vec<_> =
        listed.into_iter().flatten().filter_map(|source| source.as_str()).collect();
    html! {
        @if !sources.is_empty() {
            h2 { "Sources" }
            ul { @for source in sources { li {
                @if source.starts_with("https://") || source.starts_with("http://") {
                    a href=(source) rel="noopener noreferrer" { (source) }
                } @else { (source) }
            } } }
        }
    }
}

fn surroundings(page: &NotePage) -> Markup {
    let NotePage { summary, chain, backlinks, problems, .. } = page;
    html! {
        @if chain.len() > 1 {
            section {
                h2 { "Versions of this fact" }
                ol.chain { @for version in chain {
                    li.now[version.state == State::Current] aria-current=[(version.path == summary.path).then_some("true")] {
                        (piece::link(version)) small { (piece::origin(version)) }
                    }
                } }
            }
        }
        (neighbours::picture(page))
        section {
            h2 { "Linked from" }
            @if backlinks.is_empty() { p.quiet { "No note links here." } }
            ul.rows { @for note in backlinks { li { (piece::link(note)) } } }
            @if page.has_more_backlinks { p.quiet { "and more, which " code { "cairn links" } " lists." } }
        }
        @if !problems.is_empty() {
            details.quiet {
                summary { (count(problems.len(), "problem")) " in this note" }
                ul { @for problem in problems.iter().take(PROBLEMS) { li { (piece::sentence(problem)) } } }
            }
        }
    }
}
