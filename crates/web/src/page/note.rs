//! One note, and what is around it.

use cairn_api::{Error, NotePage, Operations, State, Summary};
use cairn_note::{Kind, count, fields, is_derived};
use cairn_rules::Scope;
use maud::{Markup, html};

use super::{browse, history, neighbours, standing, tasks};
use crate::fields::Fields;
use crate::layout::Page;
use crate::markdown::Renderer;
use crate::paging::see_all;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, piece, words};

pub(crate) fn show(visitor: &Visitor, reference: String, _: &Fields) -> Result<Reply, Error> {
    let page = match visitor.notebook.note_page(reference.clone()) {
        Ok(page) => page,
        Err(error) => {
            return Ok(Page::failure(&error).and(history::departure(visitor, &reference)).into());
        }
    };
    let note = &page.summary;
    // A conflict's task tells an agent which commands to run. A person has a page for that.
    if let Some(id) =
        page.conflict.as_ref().filter(|id| **id == note.id && page.fields.contains_key("conflict"))
    {
        return Ok(Reply::Redirect(address::of("conflicts", id), Vec::new()));
    }
    let body = html! {
        (browse::trail_to(&note.path))
        .columns {
            article {
                h1 dir="auto" { (note.title) }
                p.facts {
                    (piece::origin(note)) (piece::marks(note))
                    @for tag in &note.tags { " " a.tag href=(address::with("/search", &[("tag", tag)])) { "#" (tag) } }
                }
                (actions(visitor, &page))
                (standing::banners(&page))
                (Renderer::new(&visitor.notebook).render(&note.path, &note.title, &page.body))
                (standing::evidence(&page))
                (sources(&page))
                (standing::corrections(visitor, &page))
            }
            aside { (surroundings(&page)) }
        }
    };
    Ok(Page::new(&note.title, body).into())
}

pub(super) fn is_fact(note: &Summary) -> bool {
    note.kind.parse().is_ok_and(Kind::is_fact)
}

fn actions(visitor: &Visitor, page: &NotePage) -> Markup {
    let note = &page.summary;
    let may_change = !is_derived(&note.path, page.body.as_bytes())
        && note.state == State::Current
        && visitor.may(Scope::Propose, Some(&note.path));
    html! {
        .actions {
            (tasks::buttons(visitor, note))
            @if may_change && !is_fact(note) { a.button href=(address::of("edit", &note.path)) { "Edit" } }
            @if may_change && note.kind != "page" { a.button href=(address::of("supersede", &note.path)) { "Correct or withdraw" } }
            a.button href=(address::of("history", &note.path)) { "History" }
        }
    }
}

fn sources(page: &NotePage) -> Markup {
    let sources = page.fields.get("sources").and_then(fields::texts).unwrap_or_default();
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
        @if chain.total > 1 {
            section {
                h2 { "Versions of this fact" }
                ol.chain { @for version in &chain.items {
                    li.now[version.state == State::Current] aria-current=[(version.path == summary.path).then_some("true")] {
                        (piece::link(version)) small { (piece::origin(version)) }
                    }
                } }
                (see_all(chain, &address::of("versions", &summary.path)))
            }
        }
        (neighbours::picture(page))
        section {
            h2 { "Linked from" }
            @if backlinks.total == 0 { p.quiet { "No note links here." } }
            ul.rows { @for note in &backlinks.items { li { (piece::link(note)) (piece::outdated(note)) } } }
            (see_all(backlinks, &address::of("backlinks", &summary.path)))
        }
        (piece::properties(&page.fields))
        @if !problems.is_empty() {
            details.quiet {
                summary { (count(problems.len(), "problem")) " in this note" }
                ul { @for problem in problems { li { (words::remark(problem)) } } }
            }
        }
    }
}
