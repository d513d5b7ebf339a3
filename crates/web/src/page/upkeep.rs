//! What the audit finds, with the choices that settle each finding.

use cairn_api::{
    AuditQuery, Confirmation, Error, ErrorCode, Finding, FindingType, NotePage, Operations,
    Replacement, WriteOptions,
};
use cairn_note::count;
use cairn_rules::Scope;
use maud::{Markup, html};

use super::{correct, note, standing};
use crate::fields::Fields;
use crate::layout::Page;
use crate::markdown::Renderer;
use crate::paging::Paging;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, piece, words};

const FINDINGS: usize = 20;

/// A longer text starts folded.
const UNFOLDED_BYTES: usize = 600;

/// When a note that has been confirmed is next due, as the API spells it and as the page does.
const REVIEWS: [(&str, &str); 4] =
    [("90d", "in three months"), ("30d", "in a month"), ("365d", "in a year"), ("", "never")];

pub(crate) fn show(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let (audit, paging) =
        (visitor.notebook.audit(AuditQuery::default())?, Paging::new("/upkeep", query, FINDINGS));
    let (findings, mut renderer) =
        (paging.window.on(&audit.findings), Renderer::new(&visitor.notebook));
    let body = html! {
        h1 { "Upkeep" }
        p.quiet { (count(findings.total, "finding")) " in " (count(audit.checked, "current note")) "." }
        @for warning in &audit.warnings { p.quiet { (words::remark(warning)) } }
        @if findings.total == 0 { p.empty { "Nothing needs a look." } }
        @for finding in findings.items { (card(visitor, &mut renderer, finding)) }
        (paging.footer(findings.total))
    };
    Ok(Page::new("Upkeep", body).section("Upkeep"))
}

/// Confirms the notes of a finding, or has the one to `keep` supersede the others.
pub(crate) fn settle(visitor: &Visitor, _: String, form: &Fields) -> Result<Reply, Error> {
    let (notebook, paths) = (&visitor.notebook, form.all("note"));
    let shown =
        paths.iter().map(|path| notebook.note_page(path.clone())).collect::<Result<Vec<_>, _>>()?;
    if correct::version(&shown) != form.get("etag") {
        let message = "someone changed this while you were reading, so nothing was saved";
        return Err(Error::new(
            ErrorCode::PreconditionFailed,
            message,
            "open the Upkeep page again",
        ));
    }
    let back = address::on_this_site(form.get("back"));
    if let Some(kept) = form.given("keep") {
        let others = Vec::from_iter(paths.into_iter().filter(|path| *path != kept));
        let receipt = notebook.supersede_by(kept, Replacement::default().supersedes(others))?;
        return Ok(Reply::of(
            "Kept. The others stay in view, marked as outdated.",
            Some(back),
            receipt,
        ));
    }
    let (mut proposal, mut warnings) = (None, Vec::new());
    for path in paths {
        let confirmation =
            Confirmation::default().review_by(form.given("review_by")).cites(form.all("cite"));
        let receipt = notebook
            .confirm_note(path, confirmation.options(WriteOptions::default().proposal(proposal)))?;
        proposal = receipt.proposal;
        warnings.extend(receipt.warnings);
    }
    Ok(Reply::written("Confirmed.", back, proposal, warnings))
}

fn card(visitor: &Visitor, renderer: &mut Renderer, finding: &Finding) -> Markup {
    let notes = Vec::from_iter(
        finding.notes.iter().filter_map(|id| visitor.notebook.note_page(id.clone()).ok()),
    );
    let may_settle = notes.iter().all(|page| visitor.may(Scope::Propose, Some(&page.summary.path)));
    let form = |controls: Markup| {
        let named = html! { @for page in &notes { (piece::hidden("note", &page.summary.path)) } };
        let terms = html! { (named) (piece::hidden("etag", &correct::version(&notes))) (piece::hidden("back", &visitor.here)) };
        visitor.form("/upkeep", html! { (terms) (controls) })
    };
    html! {
        section.card {
            h2 { (heading(finding)) }
            .sides { @for page in &notes {
                div {
                    (text(renderer, page))
                    (standing::cites(&finding.cites))
                    @if may_settle {
                        .buttons {
                            @if notes.len() == 1 { (form(confirm(finding))) }
                            @else { (form(html! { button name="keep" value=(page.summary.path) { "Keep only this" } })) }
                            (other_choices(page))
                        }
                    }
                }
            } }
            @if let ([first, others @ ..], true) = (&notes[..], may_settle && notes.len() > 1) {
                @let also = Vec::from_iter(others.iter().map(|page| (correct::ALSO, page.summary.path.as_str())));
                .buttons.together {
                    a.button.primary href=(address::with(&address::of("supersede", &first.summary.path), &also)) { "Merge into one" }
                    (form(html! { button { "Confirm that they all hold" } }))
                }
            }
        }
    }
}

fn heading(finding: &Finding) -> String {
    match finding.kind {
        FindingType::Gone => "The code that it rests on is gone".into(),
        FindingType::Overdue => format!(
            "It was due for review on {}",
            finding.stale_after.as_deref().unwrap_or_default()
        ),
        FindingType::Alike => "These may repeat or contradict each other".into(),
        _ => "The code that it rests on has changed".into(),
    }
}

fn text(renderer: &mut Renderer, page: &NotePage) -> Markup {
    let note = &page.summary;
    let text = renderer.render(&note.path, &note.title, &page.body);
    html! {
        h3 { (piece::link(note)) }
        small { (piece::origin(note)) }
        @if page.body.len() <= UNFOLDED_BYTES { (text) } @else { details { summary { "Its text" } (text) } }
    }
}

fn confirm(finding: &Finding) -> Markup {
    let is_lost = finding.kind == FindingType::Gone
        || finding.cites.iter().any(|cited| cited.lines.is_none());
    html! {
        @if is_lost { input name="cite" placeholder="Where it is now: src/db.rs:10-20" aria-label="The code that shows it now" required[finding.kind == FindingType::Gone]; }
        button.primary { "Confirm" }
        @if finding.kind == FindingType::Overdue {
            label.choice { "and look again" select name="review_by" { @for (span, words) in REVIEWS { option value=(span) { (words) } } } }
        }
    }
}

fn other_choices(page: &NotePage) -> Markup {
    let (note, correction) = (&page.summary, address::of("supersede", &page.summary.path));
    html! {
        a.button href=(if note::is_fact(note) { correction.clone() } else { address::of("edit", &note.path) }) { "Correct" }
        a.button href=(address::with(&correction, &[("do", "retract")])) { "Withdraw" }
    }
}
