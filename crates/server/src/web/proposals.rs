//! Reviewing proposals.

use axum::response::Response;
use cairn_api::{
    Error, ErrorCode, Proposal, ProposalDetail, ProposedAction, ProposedChange, Review,
};
use maud::{Markup, html};

use super::layout::Page;
use super::visitor::{Posted, Reply, Visitor};
use super::{address, markdown, piece};
use crate::extract::Segment;

pub(super) async fn list(visitor: Visitor) -> Response {
    visitor
        .answer(|visitor| {
            let open = visitor.notebook.proposals()?;
            let body = html! {
                h1 { "Proposals" }
                p.quiet { "No search finds these, and no agent reads them, until someone accepts them." }
                #live {
                    @for warning in &open.warnings { p.alert { (piece::sentence(warning)) } }
                    @if open.proposals.is_empty() { p.empty { "Nothing to review." } }
                    ul.rows { @for proposal in &open.proposals {
                        li { a href=(address::of("proposals", &proposal.id)) { (proposal.title) } small { (origin(proposal)) } }
                    } }
                }
            };
            Ok(Page::new("Proposals", body).section("Proposals"))
        })
        .await
}

pub(super) async fn show(visitor: Visitor, Segment(id): Segment) -> Response {
    visitor.answer(|visitor| Ok(page(visitor, &visitor.notebook.proposal(id)?, None))).await
}

pub(super) async fn decide(Segment(id): Segment, Posted(visitor, form): Posted) -> Response {
    visitor
        .answer(move |visitor| {
            let (notebook, review) =
                (&visitor.notebook, Review::default().commit(form.get("commit").to_owned()));
            let reviewed = match form.get("do") {
                "accept" => notebook.accept(id.clone(), review),
                "reject" => notebook.reject(id.clone(), review),
                _ => Err(Error::new(
                    ErrorCode::InvalidRequest,
                    "nothing was chosen",
                    "accept or reject it",
                )),
            };
            Ok(match reviewed {
                Ok(it) => {
                    let done = format!(
                        "{}: {}",
                        if it.accepted { "Accepted" } else { "Rejected" },
                        it.proposal.title
                    );
                    Reply::Redirect("/proposals".into(), [vec![done], it.warnings].concat())
                }
                Err(error) => page(visitor, &notebook.proposal(id)?, Some(&error)).into(),
            })
        })
        .await
}

fn origin(proposal: &Proposal) -> Markup {
    html! {
        (proposal.author) " · " (piece::ago(proposal.created.parse().unwrap_or_default()))
        @match &proposal.too_large {
            Some(why) => { " · too large to accept: " (why) },
            None => { " · " (piece::count(proposal.paths.len(), "file")) },
        }
        @if !proposal.published { " · only on this machine" }
    }
}

fn page(visitor: &Visitor, detail: &ProposalDetail, error: Option<&Error>) -> Page {
    let ProposalDetail { proposal, changes, .. } = detail;
    let not_shown = detail.files_not_shown();
    let body = html! {
        h1 dir="auto" { (proposal.title) }
        p.facts {
            (origin(proposal))
            @if let Some(link) = &proposal.link { " · " a href=(link) rel="noopener noreferrer" { "On the forge" } }
        }
        @if let Some(error) = error { (piece::alert(error)) }
        @for it in changes { (change(it)) }
        @if not_shown > 0 {
            p.alert { "It changes " (piece::count(not_shown, "more file")) " than can be shown here." }
        }
        form.actions method="post" action=(address::of("proposals", &proposal.id)) {
            (visitor.form_key())
            input type="hidden" name="commit" value=(proposal.commit);
            @if proposal.may_accept { button.primary name="do" value="accept" { "Accept" } }
            @if proposal.may_reject { button name="do" value="reject" { @if proposal.may_accept || proposal.too_large.is_some() { "Reject" } @else { "Withdraw" } } }
            @if !proposal.may_accept && proposal.too_large.is_none() { span.quiet { "Someone else has to accept this." } }
        }
    };
    Page::new(&proposal.title, body).section("Proposals").failed(error)
}

fn change(change: &ProposedChange) -> Markup {
    let ProposedChange { path, kind, title, body, replaces, diff, .. } = change;
    // Markdown can hide text from a person that an agent would read.
    let exact =
        html! { details.quiet { summary { "The exact text of " (path) } (piece::diff(diff)) } };
    let note = html! { h3 dir="auto" { (title) } (markdown::render_frankly(body)) (exact) };
    let is_note = !["file", "derived"].contains(&kind.as_str());
    html! {
        @match change.action {
            ProposedAction::Add if is_note => section.card.gain { h2 { "New " (kind) } (note) },
            ProposedAction::Delete if is_note => section.card.loss { h2 { "Deletes this " (kind) } (note) },
            ProposedAction::Supersede | ProposedAction::Retract => .sides {
                section.card.loss {
                    h2 { "Now" }
                    @for old in replaces { h3 { a href=(address::file(&old.path)) { (old.title) } } (markdown::render_frankly(&old.body)) }
                }
                section.card.gain { h2 { @if change.action == ProposedAction::Retract { "Withdrawn" } @else { "Proposed" } } (note) }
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
                (piece::diff(diff))
            },
        }
    }
}
