//! Settling a conflict without knowing git. Each card shows exactly what its button leaves.

use cairn_api::{
    Conflict, ConflictPage, ConflictType, Error, ErrorCode, Fate, Operations, Resolution,
};
use cairn_note::{Note, NotePath};
use cairn_rules::Scope;
use maud::{Markup, html};

use super::outrun::Outrun;
use super::standing;
use crate::fields::Fields;
use crate::layout::Page;
use crate::markdown::{Notes, Renderer};
use crate::paging::Paging;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, lines, piece, words};

const ROWS: usize = 50;

pub(crate) fn list(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let paging = Paging::new("/conflicts", query, ROWS);
    let open = paging.window.on(visitor.notebook.conflicts()?.conflicts);
    let body = html! {
        h1 { "Conflicts" }
        p.quiet { "Where two writers disagree, both versions are kept until someone chooses." }
        #live {
            @if open.total == 0 { p.empty { "Nothing to settle." } }
            ul.rows { @for conflict in &open.items {
                li { a href=(address::of("conflicts", &conflict.id)) { (subject(conflict)) } small { (account(conflict, "deleted, withdrew or replaced")) } }
            } }
            (paging.footer(open.total))
        }
    };
    Ok(Page::new("Conflicts", body).section("Conflicts"))
}

pub(crate) fn show(visitor: &Visitor, id: String, _: &Fields) -> Result<Page, Error> {
    Ok(page(visitor, &find(visitor, &id)?, &Fields::default(), None))
}

pub(crate) fn resolve(visitor: &Visitor, id: String, form: &Fields) -> Result<Reply, Error> {
    let shown = find(visitor, &id)?;
    let (conflict, now) = (&shown.conflict, shown.now.as_deref().unwrap_or_default());
    let resolution = match (form.given("keep").or(form.given("leave")), form.given("delete")) {
        (None, None) if conflict.kind == ConflictType::Fork => {
            let title = serde_json::Value::from(form.get("title").trim());
            Resolution::default()
                .text(format!("---\ntitle: {title}\n---\n{}", form.text("text", "")))
        }
        (None, None) => Resolution::default().text(form.text("text", now)),
        (keep, delete) => Resolution::default().keep(keep).delete(delete.is_some()),
    };
    let is_by_hand = resolution.text.is_some() && conflict.kind != ConflictType::Fork;
    let overruled = if form.has("leave") { Vec::new() } else { form.all("overrule") };
    let resolution = resolution.if_match(form.given("etag")).overrule(overruled);
    // A text by hand may reword a line that has come since, and a merge would keep both wordings.
    let is_outrun = is_by_hand && form.given("etag").is_some_and(|seen| seen != conflict.etag);
    let resolved = match !is_outrun && form.all("overrule") == overrulable(&shown) {
        true => visitor.notebook.resolve(conflict.id.clone(), resolution),
        false => Err(Error::new(
            ErrorCode::PreconditionFailed,
            "this has changed since you opened it, so nothing was saved",
            "look at it as it is now, then choose again",
        )),
    };
    match resolved {
        Ok(receipt) => {
            let is_gone = form.given("delete").is_some() || !address::is_note(&receipt.path);
            let done = "Settled. Every version stays in the notebook's history.";
            Ok(Reply::of(done, is_gone.then_some("/conflicts"), receipt))
        }
        Err(error) => {
            // The write has fetched, so there may be more to show than there was just before it.
            let shown = find(visitor, &id)?;
            let Some(now) = shown
                .now
                .as_ref()
                .filter(|_| is_by_hand && error.code == ErrorCode::PreconditionFailed)
            else {
                return Ok(page(visitor, &shown, form, Some(&error)).into());
            };
            let Outrun { form, error, comparison } =
                Outrun::of(visitor, &shown.conflict.path, form, None, now);
            Ok(page(visitor, &shown, &form, Some(&error)).and(comparison).into())
        }
    }
}

fn find(visitor: &Visitor, id: &str) -> Result<ConflictPage, Error> {
    visitor.notebook.conflict_page(id.into()).map_err(|error| match error.code {
        ErrorCode::NotFound => Error::new(
            error.code,
            "there is no such open conflict",
            "someone may have settled it just now",
        ),
        _ => error,
    })
}

/// The notes that had superseded or withdrawn the file while it was being edited.
fn overrulable(shown: &ConflictPage) -> Vec<String> {
    let later = shown.fate.ends().filter(|_| shown.conflict.kind == ConflictType::Delete);
    later.map(|note| note.path.clone()).collect()
}

fn subject(conflict: &Conflict) -> &str {
    conflict.title.split_once(": ").map_or(&conflict.title, |(_, subject)| subject)
}

/// `removed` is what the other writer did, if the conflict is between that and an edit.
fn account(conflict: &Conflict, removed: &str) -> String {
    let mut authors: Vec<_> =
        conflict.authors.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    authors.dedup();
    let who = if authors.len() > 1 { authors.join(" and ") } else { "Two writers".into() };
    match conflict.kind {
        ConflictType::Delete => {
            let editor = authors.first().unwrap_or(&"One writer");
            let remover = conflict.removed_by.as_deref().unwrap_or("another");
            format!("{editor} edited this while {remover} {removed} it.")
        }
        ConflictType::Fork => format!("{who} corrected this fact in different ways."),
        _ => format!("{who} changed the same part of {}.", conflict.path),
    }
}

fn parsed(path: &str, text: &str) -> Option<Note> {
    Some(Note::parse(&NotePath::new(path).ok()?, text.as_bytes()))
}

fn page(visitor: &Visitor, shown: &ConflictPage, form: &Fields, error: Option<&Error>) -> Page {
    let ConflictPage { conflict, now, outcomes, fate } = shown;
    let (here, mut renderer) =
        (address::of("conflicts", &conflict.id), Renderer::for_review(&visitor.notebook));
    let may_settle = visitor.may(Scope::Propose, Some(&conflict.path));
    let overruled =
        html! { @for note in overrulable(shown) { (piece::hidden("overrule", &note)) } };
    let choice = |name: &str, value: &str, label: &str| {
        let controls = html! { (piece::hidden("etag", &conflict.etag)) (overruled) button.primary name=(name) value=(value) { (label) } };
        html! { @if may_settle { (visitor.form(&here, controls)) } }
    };
    let (removed, other_side) = match (&fate.current[..], &fate.withdrawals[..]) {
        ([], []) => (
            "deleted",
            html! { h2 { "Deleted" } p.quiet { "The file goes, with the edit." } (choice("delete", "yes", "Delete it")) },
        ),
        ([], _) => (
            "withdrew",
            html! { h2 { "Withdrawn" } p { (standing::fate(fate)) } (choice("leave", &conflict.path, "Leave it withdrawn")) },
        ),
        _ => (
            "replaced",
            html! { h2 { "Replaced" } (replacements(visitor, &mut renderer, fate)) (choice("leave", &conflict.path, "Leave it replaced")) },
        ),
    };
    let is_shown = conflict.kind == ConflictType::Fork || outcomes.contains(now);
    let body = html! {
        h1 dir="auto" { (subject(conflict)) }
        p.quiet { (account(conflict, removed)) " Whatever you choose, nothing is lost from history." }
        @if let Some(error) = error { (words::alert(error)) }
        .sides {
            @for (at, side) in conflict.sides.iter().enumerate() {
                section.card { h2 { (heading(shown, at)) } (version(&mut renderer, shown, at)) (choice("keep", side, "Keep this")) }
            }
            @if conflict.kind == ConflictType::Delete { section.card { (other_side) } }
        }
        @if let Some(now) = now.as_ref().filter(|_| !is_shown) {
            section.card { h2 { "The page now" } (lines::against(now, outcomes.first().and_then(Option::as_deref).unwrap_or(now))) }
        }
        @if may_settle && outcomes.iter().all(Option::is_some) {
            (visitor.form_on(&conflict.etag, &here, html! { (overruled) (by_hand(shown, form)) }))
        }
    };
    Page::new(subject(conflict), body).section("Conflicts").form().failed(error)
}

fn replacements(visitor: &Visitor, renderer: &mut Renderer, fate: &Fate) -> Markup {
    html! {
        @for newer in &fate.current { @if let Some(body) = visitor.notebook.body(&newer.path) {
            h3 { (piece::link(newer)) } (renderer.render(&newer.path, &newer.title, &body))
        } }
    }
}

fn heading(shown: &ConflictPage, at: usize) -> Markup {
    let ConflictPage { conflict, now, outcomes, .. } = shown;
    let is_now =
        conflict.kind == ConflictType::Edit && now.is_some() && outcomes.get(at) == Some(now);
    html! {
        @match conflict.authors.get(at).filter(|author| !author.is_empty()) {
            Some(author) => { "By " (author) }
            None if conflict.kind == ConflictType::Delete => { "Edited" }
            None => { "Version " (at + 1) }
        }
        @if is_now { " " span.mark.muted { "shown now" } }
    }
}

fn version(renderer: &mut Renderer, shown: &ConflictPage, at: usize) -> Markup {
    let text = |at: usize| shown.outcomes.get(at).and_then(Option::as_deref);
    let side = &shown.conflict.sides[at];
    html! {
        @match text(at).map(|text| (text, parsed(side, text))) {
            Some((own, Some(note))) if shown.conflict.kind == ConflictType::Fork => {
                h3 { a href=(address::file(side)) { (note.meta.title) } } (renderer.render(side, &note.meta.title, &note.body))
                details.quiet { summary { "Its exact text, with tags, sources and other keys" } (lines::against(own, own)) }
            }
            Some((own, _)) => (lines::against(own, text(usize::from(at == 0)).unwrap_or(own))),
            None if address::is_picture(side) => img src=(address::file(side)) alt="This version";,
            None => p { a href=(address::of("files", side)) { "Download this version" } },
        }
    }
}

fn by_hand(shown: &ConflictPage, form: &Fields) -> Markup {
    let ConflictPage { conflict, now, outcomes, .. } = shown;
    let first = outcomes.first().cloned().flatten().unwrap_or_default();
    let (title, text) = match conflict.kind {
        _ if form.has("text") => (form.get("title").into(), form.get("text").into()),
        ConflictType::Fork => parsed(&conflict.path, &first)
            .map(|note| (note.meta.title, note.body))
            .unwrap_or_default(),
        ConflictType::Markers => (String::new(), first),
        _ => (String::new(), now.clone().unwrap_or(first)),
    };
    html! {
        h2 { "Or merge by hand" }
        @if conflict.kind == ConflictType::Fork { label { "The fact, in a sentence" input name="title" value=(title) required; } }
        label { "The text as it should be" (piece::text_area("text", &text, 12)) }
        @if conflict.kind == ConflictType::Fork { p.quiet { "It gets the tags, sources and other keys of every version." } }
        p { button { "Save the merged text" } }
    }
}
