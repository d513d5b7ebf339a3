//! Correcting a fact, merging several into one, or withdrawing one. A failure shows the form again.

use cairn_api::{Error, ErrorCode, NotePage, Operations, Retraction, State};
use maud::{Markup, html};

use super::{compose, note_form, standing};
use crate::fields::Fields;
use crate::layout::Page;
use crate::markdown::Renderer;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, piece, words};

/// The field that names each further note of a merge.
pub(super) const ALSO: &str = "also";

pub(crate) fn show(visitor: &Visitor, reference: String, query: &Fields) -> Result<Page, Error> {
    let old = read(visitor, reference, query)?;
    Ok(page(visitor, &old, &Fields::default().with("do", query.get("do")), None))
}

pub(crate) fn save(visitor: &Visitor, reference: String, form: &Fields) -> Result<Reply, Error> {
    let old = match read(visitor, reference, form) {
        Ok(old) => old,
        Err(gone) => return Ok(compose::page(visitor, form, Some(&gone)).into()),
    };
    if version(&old) != form.get("etag") {
        return Ok(outrun(visitor, old, form).into());
    }
    if form.get("do") != "retract" && note_form::changes_nothing(form, &old) {
        return Ok(Reply::Redirect(
            address::file(&old[0].summary.path),
            vec!["Nothing was changed.".into()],
        ));
    }
    let (done, written) = match form.get("do") {
        "retract" => {
            let retraction =
                Retraction::default().reason(form.get("reason")).options(form.options());
            ("Withdrawn.", visitor.notebook.retract_note(old[0].summary.path.clone(), retraction))
        }
        _ => (
            "Saved.",
            note_form::read(form, &old).and_then(|note| visitor.notebook.create_note(note)),
        ),
    };
    let done = format!("{done} What was said before stays in view, marked as outdated.");
    Ok(written.map_or_else(
        |error| page(visitor, &old, form, Some(&error)).into(),
        |receipt| compose::done(&done, receipt),
    ))
}

/// The note that is named, and those that are to be merged with it.
fn read(visitor: &Visitor, reference: String, fields: &Fields) -> Result<Vec<NotePage>, Error> {
    [reference]
        .into_iter()
        .chain(fields.all(ALSO))
        .map(|note| visitor.notebook.note_page(note))
        .collect()
}

/// Changes with the notes' texts, and with what has become of them.
pub(super) fn version(notes: &[NotePage]) -> String {
    let of_one = |page: &NotePage| {
        let later = page.fate.ends().map(|note| note.id.as_str());
        let state = (page.summary.state != State::Current).then_some("outdated");
        Vec::from_iter([page.etag.as_str()].into_iter().chain(state).chain(later)).join("+")
    };
    Vec::from_iter(notes.iter().map(of_one)).join(" ")
}

/// The form again, for whatever holds by now.
fn outrun(visitor: &Visitor, old: Vec<NotePage>, form: &Fields) -> Page {
    let message = "someone changed this note while you were writing, so nothing was saved";
    let next = "read what it says now, then save again if your text still holds";
    let error = Error::new(ErrorCode::PreconditionFailed, message, next);
    let mut now = Vec::<NotePage>::new();
    for page in old {
        let newer = page
            .fate
            .current
            .iter()
            .filter_map(|note| visitor.notebook.note_page(note.path.clone()).ok());
        let newer = Vec::from_iter(newer);
        for page in if newer.is_empty() { vec![page] } else { newer } {
            now.extend(
                now.iter().all(|known| known.summary.path != page.summary.path).then_some(page),
            );
        }
    }
    page(visitor, &now, &note_form::renewed(form, &now), Some(&error))
}

fn page(visitor: &Visitor, old: &[NotePage], form: &Fields, error: Option<&Error>) -> Page {
    let (first, others) = (&old[0], &old[1..]);
    let (here, back) =
        (address::of("supersede", &first.summary.path), address::file(&first.summary.path));
    let may_retract = others.is_empty() && first.summary.state == State::Current;
    let is_retracting = form.get("do") == "retract" && may_retract;
    let prefilled = note_form::prefilled(old);
    let filled = if form.has("title") { form } else { &prefilled };
    let title = if others.is_empty() { "Correct a note" } else { "Merge notes" };
    let correction = html! {
        @for other in others { (piece::hidden(ALSO, &other.summary.path)) }
        (note_form::as_shown(&prefilled)) (note_form::controls(filled))
        @if !note_form::cites(old).is_empty() {
            label.choice { input type="checkbox" name="evidence" value="yes" checked[filled.given("evidence").is_some()]; "It rests on the same code" }
        }
        (visitor.save_buttons(if others.is_empty() { "Save the correction" } else { "Save the merged note" }, &back))
    };
    let withdrawal = html! {
        (piece::hidden("do", "retract"))
        label { "Why it does not hold" input name="reason" value=(form.get("reason")) required; }
        (visitor.save_buttons("Withdraw it", &back))
    };
    let (mut renderer, version) = (Renderer::new(&visitor.notebook), version(old));
    let body = html! {
        h1 { (if is_retracting { "Withdraw a note" } else { title }) }
        p.quiet { "Facts are not rewritten. What you replace stays in view, marked as outdated." }
        @if let Some(error) = error { (words::alert(error)) }
        .sides {
            div { @for page in old { (card(&mut renderer, page)) } }
            div {
                @if is_retracting { (visitor.form_on(&version, &here, withdrawal)) } @else {
                    (visitor.form_on(&version, &here, correction))
                    @if may_retract {
                        details { summary { "It is wrong, and nothing takes its place" } (visitor.form_on(&version, &here, withdrawal)) }
                    }
                }
            }
        }
    };
    Page::new(title, body).form().failed(error)
}

fn card(renderer: &mut Renderer, page: &NotePage) -> Markup {
    let note = &page.summary;
    html! {
        section.card {
            h2 { @if piece::is_outdated(note) { "Outdated" } @else { "Now" } }
            h3 { (piece::link(note)) }
            small { (piece::origin(note)) (piece::marks(note)) }
            @if piece::is_outdated(note) { .alert { (standing::fate(&page.fate)) } }
            (renderer.render(&note.path, &note.title, &page.body))
            (standing::cites(&page.cites))
            (piece::properties(&page.fields))
        }
    }
}
