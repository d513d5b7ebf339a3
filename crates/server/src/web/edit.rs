//! Editing a page, a task or a work-state as one text, provided that nobody else has meanwhile.

use axum::response::Response;
use cairn_api::{Error, ErrorCode, FileWrite};
use maud::html;

use super::layout::Page;
use super::visitor::{Fields, Posted, Reply, Visitor};
use super::{address, conflicts, note, piece};
use crate::extract::Segment;
use crate::review::or_proposed;

pub(super) async fn show(visitor: Visitor, Segment(path): Segment) -> Response {
    visitor
        .answer(move |visitor| {
            let note = visitor.notebook.dossier(path)?.summary;
            if note::is_fact(&note) {
                return Ok(Reply::Redirect(address::of("supersede", &note.path), Vec::new()));
            }
            let (text, etag) = read(visitor, &note.path)?;
            let form = Fields::default().with("text", text).with("etag", etag);
            Ok(page(visitor, &note.path, &form, None).into())
        })
        .await
}

pub(super) async fn save(Segment(path): Segment, Posted(visitor, form): Posted) -> Response {
    visitor
        .answer(move |visitor| {
            let text = form.text("text", &read(visitor, &path).unwrap_or_default().0);
            // With no etag the person has been told that the file is gone, and makes it anew.
            let how = FileWrite::default()
                .if_match(form.given("etag"))
                .propose(piece::wants_review(&form));
            let how = how.if_none_match(form.given("etag").is_none().then(|| "*".into()));
            let write = |how| visitor.notebook.write_file(path.clone(), text.clone().into(), how);
            let error = match or_proposed(how, write) {
                Ok(it) => {
                    return Ok(piece::written(
                        "Saved.",
                        address::file(&path),
                        it.proposal,
                        it.warnings,
                    ));
                }
                Err(error) => error,
            };
            if error.code != ErrorCode::PreconditionFailed {
                return Ok(page(visitor, &path, &form, Some(&error)).into());
            }
            let (theirs, etag) = read(visitor, &path).unwrap_or_default();
            let (error, versions) = (outrun(&etag), conflicts::comparison(&theirs, &text));
            Ok(page(visitor, &path, &form.with("etag", etag), Some(&error)).and(versions).into())
        })
        .await
}

/// For a page that is no longer the one that was opened. Its `etag` is empty if it is gone.
pub(super) fn outrun(etag: &str) -> Error {
    let what = if etag.is_empty() { "deleted or moved" } else { "changed" };
    let message = format!("someone {what} this page while you were editing, so nothing was saved");
    let next = "bring what you want of theirs into your text, then save again";
    Error::new(ErrorCode::PreconditionFailed, message, next)
}

/// A file's text and etag.
pub(super) fn read(visitor: &Visitor, path: &str) -> Result<(String, String), Error> {
    let file = visitor.notebook.read_file(path.into())?;
    let text = String::from_utf8(file.bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(
        || {
            let message = format!("{path} is not UTF-8 text, so it cannot be edited exactly");
            Error::new(ErrorCode::EditFailed, message, "save it as UTF-8 first")
        },
    )?;
    Ok((text, file.etag))
}

fn page(visitor: &Visitor, path: &str, form: &Fields, error: Option<&Error>) -> Page {
    let body = html! {
        h1 { "Edit" }
        @if let Some(error) = error { (piece::alert(error)) }
        form.stack method="post" action=(address::of("edit", path)) {
            (visitor.form_key())
            input type="hidden" name="etag" value=(form.get("etag"));
            label { (path) (piece::text_area("text", form.get("text"), if error.is_some() { 12 } else { 24 })) }
            (piece::save_buttons(visitor, "Save", &address::file(path)))
        }
    };
    Page::new(format!("Edit {path}"), body).failed(error)
}
