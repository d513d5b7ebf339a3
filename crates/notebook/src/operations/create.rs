//! New atomic notes.

use cairn_api::{NewNote, Receipt, Retraction, State, WriteOptions};
use cairn_catalog::Entry;
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_evidence::Statement;
use cairn_note::fields::Fields;
use cairn_note::{
    Citation, Draft, FilePattern, Kind, Note, NotePath, Reach, Text, as_argument, fields, limits,
    scope_of, split_tags, truncate,
};
use cairn_rules::Scope;
use cairn_store::Snapshot;
use cairn_store::keys::Key;
use chrono::{NaiveDate, TimeDelta, Utc};
use serde::Serialize;

use crate::arguments::{parse_folder, parse_review_date};
use crate::operations::confirm::cite;
use crate::operations::search;
use crate::operations::supersede::{forks, has_changed_code, inherit, left_hidden, replaced};
use crate::view::View;
use crate::view::evidence::Code;
use crate::view::ranking::Searches;
use crate::write::plan::Plan;
use crate::write::prepared;
use crate::write::route::Writes;

pub(crate) fn add(
    writes: Writes,
    searches: Searches,
    code: Option<&Code>,
    mut note: NewNote,
) -> Result<Receipt, cairn_api::Error> {
    let (options, wants_similar) =
        (std::mem::take(&mut note.options), note.similar.take() == Some(true));
    let grounds = grounds(writes, code, &note)?;
    let mut write = writes
        .new_write(key_of(&options, &note)?, |view, head| plan_note(view, head, &note, &grounds))?;
    write.is_usual = note.supersedes.is_empty()
        && note.fields.is_empty()
        && note.body.len() <= prepared::LONGEST_BYTES;
    let make = || writes.add(&write, &note.supersedes, &options).map(|written| written.receipt);
    if !wants_similar {
        return make();
    }
    // The similar notes are looked for while the write waits for the disk, and it stands whatever
    // becomes of that. There is no look at the folder first: a hint is not worth a scan.
    let (store, caller) = (writes.notebook.store(), writes.caller);
    let before = store.snapshot();
    let (found, receipt) = std::thread::scope(|scope| {
        let making = scope.spawn(make);
        (search::similar(&View::new(&before, caller), searches, &note), making.join())
    });
    let receipt = receipt.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    let found = found.inspect_err(|error| tracing::warn!(%error, "cannot look for similar notes"));
    let after = store.snapshot();
    Ok(search::name_similar(
        &View::new(&after, caller).in_code(code),
        found.unwrap_or_default(),
        receipt,
    ))
}

pub(crate) fn retract(
    writes: Writes,
    here: &View,
    reference: String,
    retraction: Retraction,
) -> Result<Receipt, cairn_api::Error> {
    let Retraction { reason, options, .. } = retraction;
    if reason.trim().is_empty() {
        let next = "say why the fact does not hold";
        return Err(Error::invalid("a retraction needs a reason", next).into());
    }
    let write = writes.new_write(key_of(&options, &(&reference, &reason))?, |view, head| {
        let old = &*replaced(view, &reference)?;
        let title = format!("Retracted: {}", view.summary(old).title);
        let mut draft = draft(view, Some(old), truncate(&title, limits::TITLE_CHARS));
        (draft.body, draft.retracts) = (reason.clone(), vec![old.path.id()]);
        // A tombstone is no work to do, whatever its kind.
        draft.status = (!draft.kind.is_fact() && draft.kind != Kind::Person).then(|| "done".into());
        plan_draft(view, head, draft, home(view, Some(old)))
    })?;
    let hidden =
        here.find_note(&reference).map(|old| left_hidden(here, &old.path)).unwrap_or_default();
    let mut receipt = writes.add(&write, std::slice::from_ref(&reference), &options)?.receipt;
    receipt.warnings.extend(hidden);
    Ok(receipt)
}

/// A new note is told from a repeat by its content, so it needs a key only to ask again for a push.
pub(super) fn key_of(options: &WriteOptions, request: &impl Serialize) -> Result<Key> {
    let given = options.idempotency_key.clone();
    if options.publish { Key::for_retries(given, request) } else { Key::new(given, request) }
}

/// The part of a new note that comes from the caller's code and the clock. It is worked out before the
/// write waits for any lock.
pub(super) fn grounds(writes: Writes, code: Option<&Code>, note: &NewNote) -> Result<Grounds> {
    let snapshot = writes.notebook.store().snapshot();
    let view = View::new(&snapshot, writes.caller).in_code(code);
    let cites = cite(&view, &note.cites, Statement { title: &note.title, body: &note.body })?;
    let code_changed = !cites.is_empty() && has_changed_code(&view, &note.supersedes);
    Ok(Grounds { cites, code_changed, review_by: parse_review_date(note.review_by.as_deref())? })
}

pub(super) struct Grounds {
    cites: Vec<Citation>,
    code_changed: bool,
    review_by: Option<NaiveDate>,
}

pub(super) fn plan_note(
    view: &View,
    head: &Snapshot,
    note: &NewNote,
    grounds: &Grounds,
) -> Result<Plan> {
    let old: Vec<_> =
        note.supersedes.iter().map(|old| replaced(view, old)).collect::<Result<_>>()?;
    let old = Vec::from_iter(old.iter().map(|old| &**old));
    let first = old.first().copied();
    let mut draft = draft(view, first, &note.title);
    if let Some(kind) = &note.kind {
        let next = "use memory, decision, work-state, person or task";
        draft.kind = kind.parse().map_err(|error| Error::invalid(error, next))?;
        if draft.kind == Kind::Page {
            return Err(Error::invalid("a page is an ordinary file, not a kind of new note", next));
        }
    }
    draft.tags = note.tags.iter().flat_map(|text| split_tags(text)).collect();
    (draft.body, draft.sources) = (note.body.clone(), note.sources.clone());
    draft.applies_to = FilePattern::list(&note.applies_to)?;
    inherit(view, &mut draft, &old)?;
    draft.is_pinned = note.pin.unwrap_or(draft.is_pinned);
    (draft.cites, draft.code_changed) = (grounds.cites.clone(), grounds.code_changed);
    draft.stale_after = grounds.review_by;
    if let Some(key) = note.fields.keys().find(|key| fields::is_reserved(key)) {
        let message = format!("Cairn writes the key {key:?} of a new note itself");
        return Err(Error::invalid(message, "leave it out of the other keys"));
    }
    set_fields(view, &mut draft, note.fields.clone(), &old)?;

    let folder = note.folder.as_deref().map(parse_folder).transpose()?;
    let mut plan = plan_draft(view, head, draft, folder.as_deref().unwrap_or(home(view, first)))?;
    if !plan.paths().is_empty() {
        plan.warnings.extend(old.iter().filter_map(|old| forks(view, old)));
        let had_evidence = old.iter().any(|old| view.evidence(old).is_some());
        let warning = "what it supersedes cited the code, and it does not: it is taken to hold on every branch";
        let has_evidence = !grounds.cites.is_empty() || note.fields.contains_key("cites");
        plan.warnings.extend((had_evidence && !has_evidence).then(|| warning.into()));
    }
    Ok(plan)
}

/// Gives `draft` these `fields`, spelled as in the `old` notes where those have the same value.
pub(super) fn set_fields(
    view: &View,
    draft: &mut Draft,
    fields: Fields,
    old: &[&Entry],
) -> Result<()> {
    for entry in old.iter().filter(|_| !fields.is_empty()) {
        draft.spellings.extend(fields::spellings(&Text::decode(&view.bytes(entry)?).text, &fields));
    }
    draft.fields = fields;
    Ok(())
}

/// A note by the caller, of the same kind as the one that it follows.
pub(super) fn draft(view: &View, follows: Option<&Entry>, title: &str) -> Draft {
    let kind =
        follows.and_then(Entry::meta).map(|meta| meta.kind).filter(|kind| *kind != Kind::Page);
    Draft::new(kind.unwrap_or(Kind::Memory), title, &view.caller.name, Utc::now())
}

/// The `in` of a note that was given none.
pub(super) fn home<'a>(view: &View<'a>, follows: Option<&'a Entry>) -> &'a str {
    let home = view.caller.grant.home();
    match follows.and_then(|old| Some(scope_of(&old.path, old.meta()?.kind))) {
        Some(scope) if scope.len() >= home.len() => scope,
        _ => home,
    }
}

/// Names and places a note, unless the notebook has an equal one.
pub(super) fn plan_draft(
    view: &View,
    head: &Snapshot,
    mut draft: Draft,
    folder: &str,
) -> Result<Plan> {
    let verb = match (&draft.retracts[..], &draft.supersedes[..]) {
        ([], []) => format!("Add {}: ", draft.kind.as_str()),
        ([], _) => format!("Supersede with {}: ", draft.kind.as_str()),
        _ => String::new(),
    };
    let subject = format!("{verb}{}", draft.title);
    loop {
        let composed = draft.compose()?;
        let path = composed.place(folder, |folder| head.catalog.entries_in(folder))?;
        view.require(Scope::Write, &path)?;
        let meta = Note::parse(&path, &composed.bytes).meta;
        let mut equals = head.catalog.equal_to(scope_of(&path, meta.kind), meta.fingerprint);
        equals.retain(|entry| view.sees(&entry.path));
        if let Some(equal) = equal_that_stands(view, &equals)? {
            let mut plan = Plan::new(subject, equal);
            plan.warnings.extend(view.get(equal).and_then(|equal| unmet_reach(&draft, &equal)));
            return Ok(plan);
        }
        // Only a note made this very millisecond, and edited since, can have the name.
        if head.catalog.get(path.as_str()).is_none() {
            let mut plan = Plan::new(subject, &path).put(&path, Some(composed.bytes));
            // Only keys that were given as they are can be of the wrong form.
            let problems = meta.problems.iter().filter(|_| !draft.fields.is_empty());
            plan.warnings.extend(problems.map(|problem| problem.message.clone()));
            plan.new_note = Some(meta);
            return Ok(plan);
        }
        draft.created += TimeDelta::milliseconds(1);
    }
}

/// Notes that say the same are one note, wherever each was to be shown and whatever it cites.
fn unmet_reach(draft: &Draft, equal: &Entry) -> Option<String> {
    let own = equal.grounds().cloned().unwrap_or_default();
    let is_cited = |new: &Citation| own.cites.iter().any(|own| own.fingerprint == new.fingerprint);
    let is_as_due = draft
        .stale_after
        .is_none_or(|day| own.stale_after.is_some_and(|due| due.date_naive() == day));
    if !draft.cites.iter().all(is_cited) || !is_as_due {
        return Some("the note was there already, and keeps its own citations and review date; confirm it to change them".into());
    }
    let reach = equal.meta().and_then(|meta| meta.reach.as_deref());
    let Reach { is_pinned, applies_to, .. } = reach.cloned().unwrap_or_default();
    let key = match draft.applies_to.iter().all(|pattern| applies_to.contains(pattern)) {
        false => "applies_to",
        true if draft.is_pinned && !is_pinned => "pinned",
        true => return None,
    };
    Some(format!(
        "the note was there already, and keeps its own `{key}`; set that key to change it"
    ))
}

/// The note that a write repeats, so that a retry is harmless and a late one revives nothing.
fn equal_that_stands<'a>(
    view: &View,
    equals: &'a [std::sync::Arc<Entry>],
) -> Result<Option<&'a NotePath>> {
    let mut outdated = None;
    for entry in equals {
        let Some(meta) = entry.meta() else { continue };
        match view.state(&entry.path) {
            State::Retracted if !meta.retracts.is_empty() => return Ok(Some(&entry.path)),
            _ if meta.is_finished() => {}
            State::Current => return Ok(Some(&entry.path)),
            State::Superseded | State::Retracted => outdated = Some(&entry.path),
            _ => {}
        }
    }
    let Some(outdated) = outdated else { return Ok(None) };
    let how = if view.state(outdated) == State::Retracted { "retracted" } else { "superseded" };
    let latest = view.successor(outdated);
    let latest = as_argument(latest.as_ref().unwrap_or(outdated));
    let message = format!("this is the same as {outdated}, which has been {how}");
    Err(Error::with_step(ErrorCode::Superseded, message, Step::Reinstate(latest)))
}
