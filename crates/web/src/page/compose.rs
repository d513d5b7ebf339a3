//! Writing a new note. A failure shows the form again, as typed.

use cairn_api::{Error, Operations, Receipt};
use maud::html;

use super::note_form;
use crate::fields::Fields;
use crate::layout::Page;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::words;

pub(crate) fn new(visitor: &Visitor, _: String, _: &Fields) -> Result<Page, Error> {
    Ok(page(visitor, &Fields::default(), None))
}

pub(crate) fn add(visitor: &Visitor, _: String, form: &Fields) -> Result<Reply, Error> {
    let added = note_form::read(form, &[]).and_then(|note| visitor.notebook.create_note(note));
    Ok(added.map_or_else(
        |error| page(visitor, form, Some(&error)).into(),
        |receipt| done("Added.", receipt),
    ))
}

pub(super) fn done(message: &str, receipt: Receipt) -> Reply {
    Reply::of(
        if receipt.duplicate { "The notebook had this note already." } else { message },
        None,
        receipt,
    )
}

pub(super) fn page(visitor: &Visitor, form: &Fields, error: Option<&Error>) -> Page {
    let controls = html! {
        (note_form::controls(form))
        label { "Project folder " span.quiet { "(optional)" } input name="in" value=(form.get("in")) placeholder="projects/website"; }
        (visitor.save_buttons("Add the note", "/"))
    };
    let body = html! {
        .narrow {
            h1 { "New note" }
            @if let Some(error) = error { (words::alert(error)) }
            (visitor.form_on("", "/new", controls))
            @if !form.get("reason").is_empty() { p { "Your reason was: " (form.get("reason")) } }
        }
    };
    Page::new("New note", body).form().failed(error)
}
