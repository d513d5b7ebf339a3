//! Editing a page, a task or a work-state as one text, provided that nobody else has meanwhile.

use cairn_api::{Error, ErrorCode, FileWrite, FileWritten, Operations};
use maud::html;

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::{Reply, Visitor};
use crate::{address, note, piece};

pub(crate) fn show(visitor: &Visitor, path: String, _: Fields) -> Result<Reply, Error> {
    let note = visitor.notebook.note_page(path)?.summary;
    if note::is_fact(&note) {
        return Ok(Reply::Redirect(address::of("supersede", &note.path), Vec::new()));
    }
    let (text, etag) = read(visitor, &note.path)?;
    let form = Fields::default().with("text", text).with("etag", etag);
    Ok(page(visitor, &note.path, &form, None).into())
}

pub(crate) fn save(visitor: &Visitor, path: String, form: Fields) -> Result<Reply, Error> {
    let text = form.text("text", &read(visitor, &path).unwrap_or_default().0);
    // With no etag the person has been told that the file is gone, and makes it anew.
    let how = FileWrite::default().if_match(form.given("etag")).propose(form.wants_review());
    let how = how.if_none_match(form.given("etag").is_none().then(|| "*".into()));
    let write = |how| visitor.notebook.write_file(path.clone(), text.clone().into(), how);
    let error = match how.or_proposed(write) {
        Ok(FileWritten { proposal, warnings, .. }) => {
            return Ok(Reply::written("Saved.", address::file(&path), proposal, warnings));
        }
        Err(error) => error,
    };
    if error.code != ErrorCode::PreconditionFailed {
        return Ok(page(visitor, &path, &form, Some(&error)).into());
    }
    let (theirs, etag) = read(visitor, &path).unwrap_or_default();
    let (error, versions) = (outrun(&etag), piece::comparison(&theirs, &text));
    Ok(page(visitor, &path, &form.with("etag", etag), Some(&error)).and(versions).into())
}

/// The error for a page that has changed since it was opened. Its `etag` is empty if it is gone.
pub(crate) fn outrun(etag: &str) -> Error {
    let what = if etag.is_empty() { "deleted or moved" } else { "changed" };
    let message = format!("someone {what} this page while you were editing, so nothing was saved");
    let next = "bring what you want of theirs into your text, then save again";
    Error::new(ErrorCode::PreconditionFailed, message, next)
}

/// A file's text and etag.
pub(crate) fn read(visitor: &Visitor, path: &str) -> Result<(String, String), Error> {
    let file = visitor.notebook.read_file(path.into())?;
    let text = String::from_utf8(file.bytes).ok().filter(|text| !text.contains('\0'));
    let message = format!("{path} is not UTF-8 text, so it cannot be edited exactly");
    let binary = || Error::new(ErrorCode::EditFailed, message, "save it as UTF-8 first");
    Ok((text.ok_or_else(binary)?, file.etag))
}

fn page(visitor: &Visitor, path: &str, form: &Fields, error: Option<&Error>) -> Page {
    let body = html! {
        h1 { "Edit" }
        @if let Some(error) = error { (piece::alert(error)) }
        form.stack method="post" action=(address::of("edit", path)) {
            (visitor.form_key())
            input type="hidden" name="etag" value=(form.get("etag"));
            label { (path) (piece::text_area("text", form.get("text"), if error.is_some() { 12 } else { 24 })) }
            (visitor.save_buttons("Save", &address::file(path)))
        }
    };
    Page::new(format!("Edit {path}"), body).failed(error)
}
