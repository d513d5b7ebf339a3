//! Settling a conflict without knowing git.

use cairn_api::{Conflict, ConflictType, Error, ErrorCode, Operations, Resolution};
use cairn_note::{Note, NotePath, markers};
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::{self, Page};
use crate::visitor::{Reply, Visitor};
use crate::{address, edit, markdown, piece};

const LISTED: usize = 200;

pub(crate) fn list(visitor: &Visitor, _: String, _: Fields) -> Result<Page, Error> {
    let open = visitor.notebook.conflicts()?.conflicts;
    let body = html! {
        h1 { "Conflicts" }
        p.quiet { "Where two writers disagree, both versions are kept until someone chooses." }
        #live {
            @if open.is_empty() { p.empty { "Nothing to settle." } }
            ul.rows { @for conflict in open.iter().take(LISTED) {
                li { a href=(address::of("conflicts", &conflict.id)) { (subject(conflict)) } small { (account(conflict)) } }
            } }
            @if open.len() > LISTED { p.quiet { "and " (open.len() - LISTED) " more" } }
        }
    };
    Ok(Page::new("Conflicts", body).section("Conflicts"))
}

pub(crate) fn show(visitor: &Visitor, id: String, _: Fields) -> Result<Page, Error> {
    Ok(page(visitor, &find(visitor, &id)?, &Fields::default(), None))
}

pub(crate) fn resolve(visitor: &Visitor, id: String, form: Fields) -> Result<Reply, Error> {
    let conflict = match find(visitor, &id) {
        Ok(conflict) => conflict,
        Err(error) => return Ok(Page::failure(&error).and(layout::unsaved(&form)).into()),
    };
    let is_fork = conflict.kind == ConflictType::Fork;
    let resolution = match (form.given("keep"), form.given("delete")) {
        (None, None) if is_fork => {
            let title = serde_json::Value::from(form.get("title").trim());
            Resolution::default()
                .text(format!("---\ntitle: {title}\n---\n{}", form.text("text", "")))
        }
        (None, None) => {
            let (theirs, etag) = edit::read(visitor, &conflict.path).unwrap_or_default();
            let text = form.text("text", &theirs);
            if form.given("etag").is_some_and(|seen| seen != conflict.etag) {
                let again = page(visitor, &conflict, &form, Some(&edit::outrun(&etag)));
                return Ok(again.and(piece::comparison(&theirs, &text)).into());
            }
            Resolution::default().text(text)
        }
        (keep, delete) => Resolution::default().keep(keep).delete(delete.is_some()),
    };
    let resolution = resolution.if_match(form.given("etag"));
    Ok(match visitor.notebook.resolve(conflict.id.clone(), resolution) {
        Ok(receipt) => {
            let is_gone = form.given("delete").is_some() || !address::is_note(&receipt.path);
            let place = if is_gone { "/conflicts".into() } else { address::file(&receipt.path) };
            let done = "Settled. Every version stays in the notebook's history.";
            Reply::written(done, place, receipt.proposal, receipt.warnings)
        }
        Err(error) => page(visitor, &conflict, &form, Some(&for_people(error))).into(),
    })
}

fn for_people(mut error: Error) -> Error {
    if error.code == ErrorCode::PreconditionFailed {
        error.next = "look at it as it is now, then choose again".into();
    }
    error
}

fn find(visitor: &Visitor, id: &str) -> Result<Conflict, Error> {
    let open = visitor.notebook.conflicts()?.conflicts;
    let next = "someone may have settled it just now";
    let gone = || Error::new(ErrorCode::NotFound, "there is no such open conflict", next);
    open.into_iter().find(|conflict| conflict.id == id).ok_or_else(gone)
}

fn subject(conflict: &Conflict) -> &str {
    conflict.title.split_once(": ").map_or(&conflict.title, |(_, subject)| subject)
}

fn account(conflict: &Conflict) -> String {
    let mut authors: Vec<_> =
        conflict.authors.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    authors.dedup();
    let who = if authors.len() > 1 { authors.join(" and ") } else { "Two writers".into() };
    match conflict.kind {
        ConflictType::Delete => {
            let editor = authors.first().unwrap_or(&"One writer");
            let remover = conflict.removed_by.as_deref().unwrap_or("another");
            format!("{editor} edited this while {remover} deleted or replaced it.")
        }
        ConflictType::Fork => format!("{who} corrected this fact in different ways."),
        _ => format!("{who} changed the same part of {}.", conflict.path),
    }
}

/// Each side's text, or `None` for one that is not text or is gone.
fn texts(visitor: &Visitor, conflict: &Conflict) -> Vec<Option<String>> {
    let read = |path: &str| edit::read(visitor, path).ok().map(|(text, _)| text);
    let text = |side: &String| match conflict.kind {
        ConflictType::Markers => markers::keep(&read(&conflict.path)?, side.parse().ok()?),
        _ => read(side),
    };
    conflict.sides.iter().map(text).collect()
}

fn parsed(path: &str, text: &str) -> Option<Note> {
    Some(Note::parse(&NotePath::new(path).ok()?, text.as_bytes()))
}

fn page(visitor: &Visitor, conflict: &Conflict, form: &Fields, error: Option<&Error>) -> Page {
    // The conflict was read first, so its etag is never of a later version than what is shown.
    let file = edit::read(visitor, &conflict.path).ok().map(|(text, _)| text);
    let (texts, here) = (texts(visitor, conflict), address::of("conflicts", &conflict.id));
    let may_settle = visitor.may(Scope::Propose, Some(&conflict.path));
    let choice = |name: &str, value: &str, label: &str| {
        html! {
            @if may_settle {
                form method="post" action=(here) { (visitor.form_key()) (seen(conflict)) button.primary name=(name) value=(value) { (label) } }
            }
        }
    };
    let body = html! {
        h1 dir="auto" { (subject(conflict)) }
        p.quiet { (account(conflict)) " Whatever you choose, nothing is lost from history." }
        @if let Some(error) = error { (piece::alert(error)) }
        .sides {
            @for (at, side) in conflict.sides.iter().enumerate() {
                section.card {
                    h2 { (heading(conflict, at)) }
                    (version(conflict, side, &texts, at))
                    (choice("keep", side, "Keep this"))
                }
            }
            @if conflict.kind == ConflictType::Delete {
                section.card { h2 { "Deleted" } p.quiet { "The file goes, with the edit." } (choice("delete", "yes", "Delete it")) }
            }
        }
        @if let (ConflictType::Edit, Some(now), Some(Some(first))) = (conflict.kind, &file, texts.first()) {
            @if now != first { section.card { h2 { "The page now, with what has changed since" } (piece::lines(now, first)) } }
        }
        @if may_settle && texts.iter().all(Option::is_some) { (by_hand(visitor, conflict, &texts, file, form)) }
    };
    Page::new(subject(conflict), body).section("Conflicts").failed(error)
}

/// Every form says which version it was made on.
fn seen(conflict: &Conflict) -> Markup {
    html! { input type="hidden" name="etag" value=(conflict.etag); }
}

fn heading(conflict: &Conflict, at: usize) -> Markup {
    html! {
        @match conflict.authors.get(at).filter(|author| !author.is_empty()) {
            Some(author) => { "By " (author) }
            None if conflict.kind == ConflictType::Delete => { "Edited" }
            None => { "Version " (at + 1) }
        }
        @if at == 0 && conflict.kind == ConflictType::Edit { " " span.mark.muted { "shown now" } }
    }
}

fn version(conflict: &Conflict, side: &str, texts: &[Option<String>], at: usize) -> Markup {
    let other = texts.get(usize::from(at == 0)).and_then(Option::as_deref);
    html! {
        @match texts[at].as_deref().map(|text| (text, parsed(side, text))) {
            Some((_, Some(note))) if conflict.kind == ConflictType::Fork => {
                h3 { a href=(address::file(side)) { (note.meta.title) } } (markdown::render(&note.body, &[]))
            }
            Some((text, _)) => (piece::lines(text, other.unwrap_or(text))),
            None if markdown::is_picture(side) => img src=(address::file(side)) alt="This version";,
            None => p { a href=(address::of("files", side)) { "Download this version" } },
        }
    }
}

fn by_hand(
    visitor: &Visitor,
    conflict: &Conflict,
    texts: &[Option<String>],
    current: Option<String>,
    form: &Fields,
) -> Markup {
    let first = texts.first().cloned().flatten().unwrap_or_default();
    let (title, text) = match conflict.kind {
        _ if !form.get("text").is_empty() => (form.get("title").into(), form.get("text").into()),
        ConflictType::Fork => parsed(&conflict.path, &first)
            .map(|note| (note.meta.title, note.body))
            .unwrap_or_default(),
        ConflictType::Markers => (String::new(), first),
        _ => (String::new(), current.unwrap_or(first)),
    };
    html! {
        form.stack method="post" action=(address::of("conflicts", &conflict.id)) {
            h2 { "Or merge by hand" }
            (visitor.form_key())
            (seen(conflict))
            @if conflict.kind == ConflictType::Fork { label { "The fact, in a sentence" input name="title" value=(title) required; } }
            label { "The text as it should be" (piece::text_area("text", &text, 12)) }
            p { button { "Save the merged text" } }
        }
    }
}
