//! Writing a new note, alone or in place of another. A failure shows the form again, as typed.

use axum::response::Response;
use cairn_api::{Error, ErrorCode, NewNote, Receipt, Retraction, State, WriteOptions};
use cairn_note::Kind;
use cairn_notebook::Dossier;
use maud::{Markup, html};

use super::layout::Page;
use super::visitor::{Fields, Posted, Reply, Visitor};
use super::{address, markdown, piece};
use crate::extract::Segment;

pub(super) async fn new(visitor: Visitor) -> Response {
    visitor.answer(|visitor| Ok(new_page(visitor, &Fields::default(), None))).await
}

pub(super) async fn add(Posted(visitor, form): Posted) -> Response {
    visitor
        .answer(move |visitor| {
            let added = visitor.notebook.create_note(note(&form).folder(form.given("in")));
            Ok(added.map_or_else(
                |it| new_page(visitor, &form, Some(&it)).into(),
                |it| done("Added.", it),
            ))
        })
        .await
}

pub(super) async fn successor(visitor: Visitor, Segment(reference): Segment) -> Response {
    visitor
        .answer(|visitor| {
            let old = visitor.notebook.dossier(reference)?;
            let note = &old.summary;
            let form = Fields::default().with("title", &note.title).with("body", &old.body);
            let form = form.with("kind", &note.kind).with("tags", note.tags.join(", "));
            Ok(successor_page(visitor, &old, &form, None))
        })
        .await
}

pub(super) async fn supersede(
    Segment(reference): Segment,
    Posted(visitor, form): Posted,
) -> Response {
    visitor
        .answer(move |visitor| {
            let old = match visitor.notebook.dossier(reference) {
                Ok(old) => old,
                Err(gone) => return Ok(new_page(visitor, &form, Some(&gone)).into()),
            };
            // Whoever has been shown what took its place means to correct that.
            let newer = old
                .chain
                .iter()
                .rfind(|it| it.state == State::Current && it.path != old.summary.path);
            if old.summary.state != State::Current || old.etag != form.get("etag") {
                let message =
                    "someone changed this note while you were writing, so nothing was saved";
                let next = "read what it says now, then save again if your text still holds";
                let error = Error::new(ErrorCode::PreconditionFailed, message, next);
                let now = newer.and_then(|it| visitor.notebook.dossier(it.path.clone()).ok());
                return Ok(
                    match now.or(Some(old).filter(|it| it.summary.state == State::Current)) {
                        Some(now) => successor_page(visitor, &now, &form, Some(&error)),
                        None => new_page(visitor, &form, Some(&error)),
                    }
                    .into(),
                );
            }
            let path = old.summary.path.clone();
            let written = match form.get("do") {
                "retract" => {
                    let retraction = Retraction::default().reason(form.get("reason"));
                    visitor.notebook.retract_note(path, retraction.options(options(&form)))
                }
                _ => visitor
                    .notebook
                    .create_note(note(&form).supersedes([path]).sources(sources(&old))),
            };
            let again = |error| successor_page(visitor, &old, &form, Some(&error)).into();
            Ok(written.map_or_else(again, |it| {
                done("Saved. The old note stays, marked as outdated.", it)
            }))
        })
        .await
}

fn options(form: &Fields) -> WriteOptions {
    WriteOptions::default().propose(piece::wants_review(form))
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

fn sources(old: &Dossier) -> Vec<String> {
    old.fields
        .get("sources")
        .and_then(|it| serde_json::from_value(it.clone()).ok())
        .unwrap_or_default()
}

fn done(message: &str, receipt: Receipt) -> Reply {
    let message = if receipt.duplicate { "The notebook had this note already." } else { message };
    piece::written(message, address::file(&receipt.path), receipt.proposal, receipt.warnings)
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
                (piece::save_buttons(visitor, "Add the note", "/"))
            }
            @if !form.get("reason").is_empty() { p { "Your reason was: " (form.get("reason")) } }
        }
    };
    Page::new("New note", body).failed(error)
}

fn successor_page(visitor: &Visitor, old: &Dossier, form: &Fields, error: Option<&Error>) -> Page {
    let note = &old.summary;
    let (here, back) = (address::of("supersede", &note.path), address::file(&note.path));
    let terms = html! { (visitor.form_key()) input type="hidden" name="etag" value=(old.etag); };
    let is_retracting = form.get("do") == "retract";
    let prefilled = Fields::default()
        .with("title", &note.title)
        .with("body", &old.body)
        .with("kind", &note.kind);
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
                    (piece::save_buttons(visitor, "Save the correction", &back))
                }
                details open[is_retracting] {
                    summary { "It is wrong, and nothing takes its place" }
                    form.stack method="post" action=(here) {
                        (terms)
                        input type="hidden" name="do" value="retract";
                        label { "Why it does not hold" input name="reason" value=(form.get("reason")) required; }
                        (piece::save_buttons(visitor, "Withdraw it", &back))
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
