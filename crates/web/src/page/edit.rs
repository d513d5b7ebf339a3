//! Editing a page, a task or a work-state as one text. What others have changed meanwhile is merged,
//! and if it is the same lines, nothing is saved until the person has seen them.

use cairn_api::{
    Edit, EditNote, Error, ErrorCode, FileContent, FileWrite, Moment, Operations, Publishing,
};
use cairn_note::{ETag, Text};
use maud::{Markup, html};

use super::outrun::Outrun;
use super::{history, note};
use crate::fields::Fields;
use crate::layout::Page;
use crate::reply::Reply;
use crate::submissions::ONCE;
use crate::visitor::Visitor;
use crate::{address, piece, words};

const NOT_SHARED: &str = "Kept on this machine, but not shared yet, since the remote has not taken it. If \
    someone has changed the same lines elsewhere, both versions will be on the Conflicts page.";
const CONTESTED: &str =
    "Your text is kept, but it clashes with another writer's. Someone has to choose.";

pub(crate) fn show(visitor: &Visitor, path: String, _: &Fields) -> Result<Reply, Error> {
    let note = visitor.notebook.note_page(path)?.summary;
    if note::is_fact(&note) {
        return Ok(Reply::Redirect(address::of("supersede", &note.path), Vec::new()));
    }
    let file = visitor.notebook.read_file(note.path.clone())?;
    let form = Fields::default().with("text", text_of(&file)?).with("etag", file.etag);
    Ok(page(visitor, &note.path, &form, None, html! {}).into())
}

pub(crate) fn save(visitor: &Visitor, path: String, form: &Fields) -> Result<Reply, Error> {
    let error = match write(visitor, &path, form) {
        Ok(reply) => return Ok(reply),
        Err(error) => error,
    };
    let now = visitor.notebook.read_file(path.clone()).unwrap_or_default();
    let is_stale = [
        ErrorCode::PreconditionFailed,
        ErrorCode::EditFailed,
        ErrorCode::NotFound,
        ErrorCode::KeyReused,
    ]
    .contains(&error.code);
    if !is_stale || now.etag == form.get("etag") {
        return Ok(page(visitor, &path, form, Some(&error), html! {}).into());
    }
    let Outrun { form, error, comparison } = match now.etag.as_str() {
        "" => {
            let message =
                "someone deleted or moved this page while you were editing, so nothing was saved";
            let error = Error::new(
                ErrorCode::PreconditionFailed,
                message,
                "saving again makes a new page here",
            );
            Outrun { form: form.clone(), error, comparison: history::departure(visitor, &path) }
        }
        _ => {
            let base = this_form(visitor, &path, form)
                .and_then(|form| visitor.site.submissions.saved_by(form));
            Outrun::of(visitor, &path, form, base, &text_of(&now).unwrap_or_default())
        }
    };
    Ok(page(visitor, &path, &form.with("etag", now.etag), Some(&error), comparison).into())
}

/// Names one showing of the form, however often that is sent.
fn this_form(visitor: &Visitor, path: &str, form: &Fields) -> Option<ETag> {
    form.given(ONCE).map(|once| visitor.digest(&(path, once)))
}

fn write(visitor: &Visitor, path: &str, form: &Fields) -> Result<Reply, Error> {
    let (notebook, place) = (&visitor.notebook, address::file(path));
    let whole = |bytes: Vec<u8>, how: FileWrite| {
        let write = |how| notebook.write_file(path.into(), bytes.clone(), how);
        let written = how.propose(form.wants_review()).or_proposed(write)?;
        Ok(Reply::written("Saved.", &place, written.proposal, written.warnings))
    };
    // With no etag the person has been told that the file is gone, and makes it anew.
    let Some(etag) = form.given("etag") else {
        return whole(
            form.text("text", "").into(),
            FileWrite::default().if_none_match("*".to_owned()),
        );
    };
    let now = notebook.read_file(path.into())?;
    let new = form.text("text", &text_of(&now)?);
    // The queue would not see what a person has saved in the folder and the form has shown.
    let committed = notebook.read_revision(path.into(), Moment::Head).unwrap_or_default();
    if now.etag == etag && committed.etag != etag {
        return whole(Text::decode(&now.bytes).encode(new), FileWrite::default().if_match(etag));
    }

    let this_form = this_form(visitor, path, form);
    let (old, key) = match this_form.and_then(|form| visitor.site.submissions.saved_by(form)) {
        Some(saved) => (saved, None),
        // If the form has saved another text that is forgotten by now, the key is refused.
        None => (
            text_of(&notebook.read_version(path.into(), etag)?)?,
            this_form.map(|form| format!("form-{:.16}", form.hex())),
        ),
    };
    let was_contested = notebook.note_page(path.into())?.conflict;
    let edit =
        EditNote::new(Edit::Rewrite { old, new: new.clone() }, form.options().idempotency_key(key));
    let receipt = notebook.edit_note(path.into(), edit, None)?;
    let after = notebook.note_page(path.into())?;
    let done = match () {
        () if after.conflict.is_some() && after.conflict != was_contested => CONTESTED,
        () if !receipt.published && notebook.publishing()? != Publishing::NoRemote => NOT_SHARED,
        () if text_of(&notebook.read_file(path.into())?)? != new => {
            "Saved. What someone else changed meanwhile is kept too."
        }
        () => "Saved.",
    };
    if let Some(form) = this_form.filter(|_| receipt.proposal.is_none()) {
        visitor.site.submissions.record_save(form, new);
    }
    Ok(Reply::of(done, Some(&place), receipt))
}

fn text_of(file: &FileContent) -> Result<String, Error> {
    Text::decode(&file.bytes).exact().ok_or_else(|| {
        let message =
            format!("{} is not plain text, so it cannot be edited exactly", file.meta.name);
        Error::new(ErrorCode::Unsupported, message, "save it as UTF-8 first")
    })
}

fn page(
    visitor: &Visitor,
    path: &str,
    form: &Fields,
    error: Option<&Error>,
    cause: Markup,
) -> Page {
    let controls = html! {
        label { (path) (piece::text_area("text", form.get("text"), if error.is_some() { 12 } else { 24 })) }
        (visitor.save_buttons("Save", &address::file(path)))
    };
    let body = html! {
        h1 { "Edit" }
        @if let Some(error) = error { (words::alert(error)) }
        (cause)
        (visitor.form_on(form.get("etag"), &address::of("edit", path), controls))
    };
    Page::new(format!("Edit {path}"), body).form().failed(error)
}
