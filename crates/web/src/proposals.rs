//! Reviewing proposals.

use cairn_api::{
    Error, ErrorCode, Operations, Proposal, ProposalDetail, ProposedAction, ProposedChange, Review,
};
use cairn_note::count;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::{Reply, Visitor};
use crate::{address, markdown, piece};

pub(crate) fn list(visitor: &Visitor, _: String, _: Fields) -> Result<Page, Error> {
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
}

pub(crate) fn show(visitor: &Visitor, id: String, _: Fields) -> Result<Page, Error> {
    Ok(page(visitor, &visitor.notebook.proposal(id)?, None))
}

pub(crate) fn decide(visitor: &Visitor, id: String, form: Fields) -> Result<Reply, Error> {
    let (notebook, review) =
        (&visitor.notebook, Review::default().commit(form.get("commit").to_owned()));
    let reviewed = match form.get("do") {
        "accept" => notebook.accept(id.clone(), review),
        "reject" => notebook.reject(id.clone(), review.reason(form.get("reason").to_owned())),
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
        Err(error) => page(visitor, &notebook.proposal(id)?, Some(&error)).into(),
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
        @for proposed in changes { (change(proposed)) }
        @if not_shown > 0 {
            p.alert { "It changes " (count(not_shown, "more file")) " than can be shown here." }
        }
        form.actions method="post" action=(address::of("proposals", &proposal.id)) {
            (visitor.form_key())
            input type="hidden" name="commit" value=(proposal.commit);
            @if proposal.may_reject { textarea.wide name="reason" rows="2" aria-label="Why it is rejected" placeholder="If you reject it, say why" {} }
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
