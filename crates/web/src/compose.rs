//! Writing a new note, alone or in place of another. A failure shows the form again, as typed.

use cairn_api::{
    Error, ErrorCode, NewNote, NotePage, Operations, Receipt, Retraction, State, WriteOptions,
};
use cairn_note::Kind;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::{Reply, Visitor};
use crate::{address, markdown, piece};

pub(crate) fn new(visitor: &Visitor, _: String, _: Fields) -> Result<Page, Error> {
    Ok(new_page(visitor, &Fields::default(), None))
}

pub(crate) fn add(visitor: &Visitor, _: String, form: Fields) -> Result<Reply, Error> {
    let added = visitor.notebook.create_note(note(&form).folder(form.given("in")));
    let again = |error| new_page(visitor, &form, Some(&error)).into();
    Ok(added.map_or_else(again, |receipt| done("Added.", receipt)))
}

pub(crate) fn successor(visitor: &Visitor, reference: String, _: Fields) -> Result<Page, Error> {
    let old = visitor.notebook.note_page(reference)?;
    Ok(successor_page(visitor, &old, &prefilled(&old), None))
}

pub(crate) fn supersede(
    visitor: &Visitor,
    reference: String,
    form: Fields,
) -> Result<Reply, Error> {
    let old = match visitor.notebook.note_page(reference) {
        Ok(old) => old,
        Err(gone) => return Ok(new_page(visitor, &form, Some(&gone)).into()),
    };
    // If the note has a successor by now, the form is shown again for that one.
    let mut others = old.chain.iter().filter(|version| version.path != old.summary.path);
    let newer = others.rfind(|version| version.state == State::Current);
    if old.summary.state != State::Current || old.etag != form.get("etag") {
        let message = "someone changed this note while you were writing, so nothing was saved";
        let next = "read what it says now, then save again if your text still holds";
        let error = Error::new(ErrorCode::PreconditionFailed, message, next);
        let now = newer.and_then(|newer| visitor.notebook.note_page(newer.path.clone()).ok());
        let page = match now.or((old.summary.state == State::Current).then_some(old)) {
            Some(now) => successor_page(visitor, &now, &form, Some(&error)),
            None => new_page(visitor, &form, Some(&error)),
        };
        return Ok(page.into());
    }
    let path = old.summary.path.clone();
    let written = match form.get("do") {
        "retract" => {
            let retraction = Retraction::default().reason(form.get("reason"));
            visitor.notebook.retract_note(path, retraction.options(options(&form)))
        }
        _ => visitor.notebook.create_note(note(&form).supersedes([path]).sources(sources(&old))),
    };
    let again = |error| successor_page(visitor, &old, &form, Some(&error)).into();
    let saved = |receipt| done("Saved. The old note stays, marked as outdated.", receipt);
    Ok(written.map_or_else(again, saved))
}

fn prefilled(old: &NotePage) -> Fields {
    let form = Fields::default().with("title", &old.summary.title).with("body", &old.body);
    form.with("kind", &old.summary.kind).with("tags", old.summary.tags.join(", "))
}

fn options(form: &Fields) -> WriteOptions {
    WriteOptions::default().propose(form.wants_review())
}

fn note(form: &Fields) -> NewNote {
    let mut body = form.text("body", "");
    if !body.is_empty() && !body.ends_with('\n') {
        body.push('\n');
    }
    let note =
        NewNote::default().title(form.get("title").trim()).body(body).kind(form.given("kind"));
    note.tags(Vec::from_iter(form.given("tags"))).options(options(form))
}

fn sources(old: &NotePage) -> Vec<String> {
    let sources = old.fields.get("sources").cloned().unwrap_or_default();
    serde_json::from_value(sources).unwrap_or_default()
}

fn done(message: &str, receipt: Receipt) -> Reply {
    let message = if receipt.duplicate { "The notebook had this note already." } else { message };
    Reply::written(message, address::file(&receipt.path), receipt.proposal, receipt.warnings)
}

fn new_page(visitor: &Visitor, form: &Fields, error: Option<&Error>) -> Page {
    let body = html! {
        .narrow {
            h1 { "New note" }
            @if let Some(error) = error { (piece::alert(error)) }
            form.stack method="post" action="/new" {
                (visitor.form_key())
                (note_fields(form))
                label { "Project folder " span.quiet { "(optional)" } input name="in" value=(form.get("in")) placeholder="projects/website"; }
                (visitor.save_buttons("Add the note", "/"))
            }
            @if !form.get("reason").is_empty() { p { "Your reason was: " (form.get("reason")) } }
        }
    };
    Page::new("New note", body).failed(error)
}

fn successor_page(visitor: &Visitor, old: &NotePage, form: &Fields, error: Option<&Error>) -> Page {
    let note = &old.summary;
    let (here, back) = (address::of("supersede", &note.path), address::file(&note.path));
    let terms = html! { (visitor.form_key()) input type="hidden" name="etag" value=(old.etag); };
    let is_retracting = form.get("do") == "retract";
    let prefilled = prefilled(old);
    let body = html! {
        h1 { "Correct a note" }
        p.quiet { "Facts are not rewritten. Yours takes the place of this one, which stays in view as outdated." }
        @if let Some(error) = error { (piece::alert(error)) }
        .sides {
            section.card { h2 { "Now" } h3 { (piece::link(note)) } small { (piece::origin(note)) } (markdown::render(&old.body, &old.links)) }
            div {
                form.stack method="post" action=(here) {
                    (terms)
                    (note_fields(if is_retracting { &prefilled } else { form }))
                    (visitor.save_buttons("Save the correction", &back))
                }
                details open[is_retracting] {
                    summary { "It is wrong, and nothing takes its place" }
                    form.stack method="post" action=(here) {
                        (terms)
                        input type="hidden" name="do" value="retract";
                        label { "Why it does not hold" input name="reason" value=(form.get("reason")) required; }
                        (visitor.save_buttons("Withdraw it", &back))
                    }
                }
            }
        }
    };
    Page::new("Correct a note", body).failed(error)
}

fn note_fields(form: &Fields) -> Markup {
    html! {
        label { "The fact, in a sentence" input name="title" value=(form.get("title")) required autofocus dir="auto"; }
        label { "Details " span.quiet { "(Markdown; link with [[a title]])" } (piece::text_area("body", form.get("body"), 9)) }
        .pair {
            label { "Kind" select name="kind" { @for kind in Kind::ATOMIC { option selected[form.get("kind") == kind.as_str()] { (kind.as_str()) } } } }
            label { "Tags" input name="tags" value=(form.get("tags")) placeholder="ops, database"; }
        }
    }
}
