//! Who changed a file, and how.

use cairn_api::{Error, FileStatus, Moment, Operations, Revision, RevisionQuery};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::Visitor;
use crate::{address, lines, piece};

const REVISIONS: usize = 10;

pub(crate) fn show(visitor: &Visitor, path: String, query: &Fields) -> Result<Page, Error> {
    let notebook = &visitor.notebook;
    let wanted = RevisionQuery::default().path(path.clone()).limit(REVISIONS);
    let page = notebook.revisions(wanted.before(query.given("before")))?;
    let is_unsaved = !page.uncommitted.is_empty() && query.given("before").is_none();
    let unsaved =
        is_unsaved.then(|| notebook.diff_file(path.clone(), Moment::Head, Moment::Working));
    let revisions = page.revisions.iter().map(|commit| revision(visitor, commit));
    let older = page.revisions.last().filter(|_| page.more);
    let body = html! {
        h1 { "History" }
        p.facts { a href=(address::file(&path)) { (path) } }
        @if let Some(diff) = unsaved.transpose()? {
            section.card { h3 { "Saved in the folder, and not committed yet" } (lines::diff(&diff)) }
        }
        @if page.revisions.is_empty() && !is_unsaved { p.empty { "No change to this file is recorded." } }
        @for revision in revisions { (revision?) }
        @if let Some(last) = older {
            p { a.button href=(address::with(&address::of("history", &path), &[("before", &last.rev)])) { "Older" } }
        }
    };
    Ok(Page::new(format!("History of {path}"), body))
}

/// Who deleted or moved the file that was at `path`, if there was one.
pub(super) fn departure(visitor: &Visitor, path: &str) -> Markup {
    let latest =
        visitor.notebook.revisions(RevisionQuery::default().path(path.to_owned()).limit(1));
    html! {
        @if let Some(last) = latest.unwrap_or_default().revisions.first() {
            section.card {
                h3.timed { a href=(address::author(&last.author)) { (last.author) } (piece::ago_millis(last.timestamp)) }
                p { (last.message) " · " a href=(address::of("history", path)) { "History" } }
            }
        }
    }
}

fn revision(visitor: &Visitor, revision: &Revision) -> Result<Markup, Error> {
    let rev = &revision.rev;
    let file = revision.files.first().filter(|file| file.status != FileStatus::Renamed);
    let (before, after) = (Moment::Before(rev.clone()), Moment::After(rev.clone()));
    let diff = file.map(|file| visitor.notebook.diff_file(file.path.clone(), before, after));
    Ok(html! {
        section.card {
            h3.timed { a href=(address::author(&revision.author)) { (revision.author) } (piece::ago_millis(revision.timestamp)) }
            p.quiet { (revision.message) " · " code { (format!("{rev:.8}")) } }
            @if let Some(diff) = diff.transpose()? { (lines::diff(&diff)) }
        }
    })
}
