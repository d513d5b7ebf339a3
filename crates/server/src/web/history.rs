//! Who changed a file, and how.

use axum::response::Response;
use cairn_api::{Error, FileStatus, Moment, Revision, RevisionQuery};
use maud::{Markup, html};

use super::layout::Page;
use super::visitor::{Fields, Visitor};
use super::{address, piece};
use crate::extract::{Params, Segment};

const REVISIONS: usize = 10;

pub(super) async fn show(
    visitor: Visitor,
    Segment(path): Segment,
    Params(query): Params<Fields>,
) -> Response {
    visitor
        .answer(move |visitor| {
            let notebook = &visitor.notebook;
            let wanted = RevisionQuery::default().path(path.clone()).limit(REVISIONS);
            let page = notebook.revisions(wanted.before(query.given("before")))?;
            let is_unsaved = !page.uncommitted.is_empty() && query.given("before").is_none();
            let unsaved = is_unsaved.then(|| notebook.diff_file(path.clone(), Moment::Head, Moment::Working));
            let revisions = page.revisions.iter().map(|it| revision(visitor, it));
            let older = page.revisions.last().filter(|_| page.more);
            let body = html! {
                h1 { "History" }
                p.facts { a href=(address::file(&path)) { (path) } }
                @if let Some(diff) = unsaved.transpose()? {
                    section.card { h3 { "Saved in the folder, and not committed yet" } (piece::diff(&diff)) }
                }
                @if page.revisions.is_empty() && !is_unsaved { p.empty { "No change to this file is recorded." } }
                @for revision in revisions { (revision?) }
                @if let Some(last) = older {
                    p { a.button href=(address::with(&address::of("history", &path), &[("before", &last.rev)])) { "Older" } }
                }
            };
            Ok(Page::new(format!("History of {path}"), body))
        })
        .await
}

fn revision(visitor: &Visitor, revision: &Revision) -> Result<Markup, Error> {
    let rev = &revision.rev;
    let file = revision.files.first().filter(|file| file.status != FileStatus::Renamed);
    let diff = file.map(|file| {
        visitor.notebook.diff_file(
            file.path.clone(),
            Moment::Before(rev.clone()),
            Moment::After(rev.clone()),
        )
    });
    Ok(html! {
        section.card {
            h3.timed { span { (revision.author) } (piece::ago_millis(revision.timestamp)) }
            p.quiet { (revision.message) " · " code { (format!("{rev:.8}")) } }
            @if let Some(diff) = diff.transpose()? { (piece::diff(&diff)) }
        }
    })
}
