//! Reviewing proposals.

use cairn_api::{
    Error, ErrorCode, Operations, Proposal, ProposedAction, ProposedChange, Rejection,
    ReplacedNote, Review, State,
};
use cairn_note::count;
use maud::{Markup, html};

use super::standing;
use crate::fields::Fields;
use crate::layout::Page;
use crate::markdown::Renderer;
use crate::paging::Paging;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, lines, piece, words};

const ROWS: usize = 50;
const FILES: usize = 100;

pub(crate) fn list(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let (all, paging) = (visitor.notebook.proposals()?, Paging::new("/proposals", query, ROWS));
    let open = paging.window.on(&all.proposals);
    let body = html! {
        h1 { "Proposals" }
        p.quiet { "No search finds these, and no agent reads them, until someone accepts them." }
        #live {
            @for warning in &all.warnings { p.alert { (words::remark(warning)) } }
            @if open.total == 0 { p.empty { "Nothing to review." } }
            ul.rows { @for proposal in open.items {
                li { a href=(address::of("proposals", &proposal.id)) { (proposal.title) } small { (origin(proposal)) } }
            } }
            (paging.footer(open.total))
            @if !all.rejected.is_empty() {
                details.quiet { summary { "The latest that were rejected" } ul.rows { @for rejection in &all.rejected { li { (rejected(rejection)) } } } }
            }
        }
    };
    Ok(Page::new("Proposals", body).section("Proposals"))
}

pub(crate) fn show(visitor: &Visitor, id: String, query: &Fields) -> Result<Page, Error> {
    page(visitor, id, query, "", None)
}

pub(crate) fn decide(visitor: &Visitor, id: String, form: &Fields) -> Result<Reply, Error> {
    let (notebook, review) =
        (&visitor.notebook, Review::default().commit(form.get("commit").to_owned()));
    let reviewed = match form.get("do") {
        "accept" => notebook.accept(id.clone(), review),
        "reject" => notebook.reject(id.clone(), review.reason(form.text("reason", ""))),
        _ => {
            Err(Error::new(ErrorCode::InvalidRequest, "nothing was chosen", "accept or reject it"))
        }
    };
    Ok(match reviewed {
        Ok(reviewed) => {
            let verdict = if reviewed.accepted { "Accepted" } else { "Rejected" };
            let done = format!("{verdict}: {}", reviewed.proposal.title);
            Reply::Redirect("/proposals".into(), [vec![done], reviewed.warnings].concat())
        }
        Err(error) => {
            page(visitor, id, &Fields::default(), form.get("reason"), Some(&error))?.into()
        }
    })
}

fn origin(proposal: &Proposal) -> Markup {
    html! {
        (proposal.author) " · " (piece::ago(proposal.created.parse().unwrap_or_default()))
        @match &proposal.too_large {
            Some(why) => { " · too large to accept: " (why) },
            None => { " · " (count(proposal.paths.len(), "file")) },
        }
        @if !proposal.published { " · only on this machine" }
    }
}

fn rejected(rejection: &Rejection) -> Markup {
    html! {
        (rejection.title)
        small { "by " (rejection.author) " · rejected by " (rejection.rejected_by) @if !rejection.reason.is_empty() { ": " (rejection.reason) } }
    }
}

fn page(
    visitor: &Visitor,
    id: String,
    query: &Fields,
    reason: &str,
    error: Option<&Error>,
) -> Result<Page, Error> {
    let paging = Paging::new(&address::of("proposals", &id), query, FILES);
    let (proposal, changes) = visitor.notebook.proposal_page(id, paging.window)?;
    let mut renderer = Renderer::for_review(&visitor.notebook);
    let is_stuck = proposal.too_large.is_some() || !proposal.withdrawn_since.is_empty();
    let choices = html! {
        (piece::hidden("commit", &proposal.commit))
        @if proposal.may_reject { label { "If you reject it, say why " span.quiet { "(its author can read this)" } (piece::text_area("reason", reason, 2)) } }
        p.actions {
            @if proposal.may_accept { button.primary name="do" value="accept" { "Accept" @if changes.total > FILES { " all " (changes.total) " files" } } }
            @if proposal.may_reject { button name="do" value="reject" { @if proposal.may_accept || is_stuck { "Reject" } @else { "Withdraw" } } }
            @if !proposal.may_accept && !is_stuck { span.quiet { "Someone else has to accept this." } }
        }
    };
    let body = html! {
        h1 dir="auto" { (proposal.title) }
        p.facts {
            (origin(&proposal))
            @if let Some(link) = &proposal.link { " · " a href=(link) rel="noopener noreferrer" { "On the forge" } }
        }
        @if let Some(error) = error { (words::alert(error)) }
        @if !proposal.withdrawn_since.is_empty() {
            p.alert { "This corrects a fact that has been withdrawn since. Accepting it would bring that back, so it can only be rejected." }
        }
        @for proposed in &changes.items { (change(&mut renderer, proposed)) }
        (paging.footer(changes.total))
        .stack { (visitor.form(&address::of("proposals", &proposal.id), choices)) }
    };
    Ok(Page::new(&proposal.title, body).section("Proposals").failed(error))
}

fn change(renderer: &mut Renderer, change: &ProposedChange) -> Markup {
    let ProposedChange { path, kind, title, body, replaces, diff, .. } = change;
    // Markdown can hide text from a person that an agent would read.
    let note = |renderer: &mut Renderer| {
        html! {
            h3 dir="auto" { (title) } (renderer.render(path, title, body))
            details.quiet { summary { "The exact text of " (path) } (lines::diff(diff)) }
        }
    };
    let is_note = !["file", "derived"].contains(&kind.as_str());
    html! {
        @match change.action {
            ProposedAction::Add if is_note => section.card.gain { h2 { "New " (kind) } (note(renderer)) },
            ProposedAction::Delete if is_note => section.card.loss { h2 { "Deletes this " (kind) } (note(renderer)) },
            ProposedAction::Supersede | ProposedAction::Retract => {
                .sides {
                    div { @for old in replaces { (replaced(renderer, old)) } }
                    section.card.gain { h2 { @if change.action == ProposedAction::Retract { "Would withdraw it" } @else { "Proposed" } } (note(renderer)) }
                }
                @if let ([old], ProposedAction::Supersede) = (&replaces[..], change.action) { (lines::correction([&old.title, &old.body], [title, body])) }
            },
            action => section.card {
                h2 {
                    @match action {
                        ProposedAction::Add => "Adds ",
                        ProposedAction::Delete => "Deletes ",
                        ProposedAction::Move => { "Moves " @for old in replaces { (old.path) } " to " },
                        _ => "Edits ",
                    }
                    (path)
                }
                (lines::diff(diff))
            },
        }
        @if let Some(clash) = &change.clash {
            p.alert { "Someone has changed the same part of " (path) " since, as follows. Accepting keeps both, as a conflict to settle." }
            (lines::diff(clash))
        }
    }
}

fn replaced(renderer: &mut Renderer, old: &ReplacedNote) -> Markup {
    html! {
        section.card.loss {
            h2 { @match old.state { State::Current => "Now", _ if old.fate.current.is_empty() => "Withdrawn", _ => "Outdated" } }
            @if old.state != State::Current { .alert { (standing::fate(&old.fate)) } }
            h3 { a href=(address::file(&old.path)) { (old.title) } }
            (renderer.render(&old.path, &old.title, &old.body))
        }
    }
}
