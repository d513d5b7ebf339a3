//! What a note takes over from those that it replaces, and having one that exists replace others.

use std::collections::BTreeSet;

use std::sync::Arc;

use cairn_api::{Receipt, Replacement, State};
use cairn_catalog::{Entry, Walked};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{Draft, NotePath, edit};
use cairn_rules::Scope;
use cairn_store::Snapshot;
use cairn_store::keys::Key;
use serde_json::Value;

use crate::view::View;
use crate::write::commit::Write;
use crate::write::plan::Plan;
use crate::write::route::Writes;

/// The note that `reference` names, provided that the caller may supersede or retract it.
pub(super) fn replaced(view: &View, reference: &str) -> Result<Arc<Entry>> {
    let old = view.find_note(reference)?;
    view.require(Scope::Write, &old.path)?;
    if old.meta().is_none() || view.state(&old.path) == State::Sibling {
        let message = format!("{} is Cairn's own file, not a note to replace", old.path);
        return Err(Error::with_step(ErrorCode::InvalidRequest, message, Step::SeeConflicts));
    }
    Ok(old)
}

/// Gives `draft` what it has none of from all the `old` notes. Citations stay behind, since they
/// show the old fact.
pub(super) fn inherit(view: &View, draft: &mut Draft, old: &[&Entry]) -> Result<()> {
    let notes = old.iter().map(|entry| view.note(entry)).collect::<Result<Vec<_>>>()?;
    let reaches = || notes.iter().filter_map(|note| note.meta.reach.as_deref());
    or_else(&mut draft.tags, notes.iter().flat_map(|note| &note.meta.tags));
    or_else(&mut draft.sources, notes.iter().flat_map(|note| &note.sources));
    or_else(&mut draft.applies_to, reaches().flat_map(|reach| &reach.applies_to));
    draft.is_pinned = reaches().any(|reach| reach.is_pinned);
    if draft.kind.is_work() {
        draft.claimed_by = old.iter().find_map(|entry| entry.claimed_by()).map(Into::into);
    }
    draft.supersedes =
        BTreeSet::from_iter(old.iter().map(|entry| entry.path.id())).into_iter().collect();
    Ok(())
}

fn or_else<'a, T: Clone + PartialEq + 'a>(
    given: &mut Vec<T>,
    inherited: impl Iterator<Item = &'a T>,
) {
    if given.is_empty() {
        inherited.for_each(|item| given.extend((!given.contains(item)).then(|| item.clone())));
    }
}

/// The claim goes into the header of the note that stays, so that it ends with that note.
pub(crate) fn by_existing(
    writes: Writes,
    here: &View,
    reference: String,
    replacement: Replacement,
) -> Result<Receipt, cairn_api::Error> {
    let Replacement { supersedes, options, .. } = replacement;
    if supersedes.is_empty() {
        return Err(Error::invalid(
            "no note is to be superseded",
            "name one or more in `supersedes`",
        )
        .into());
    }
    let (key, named) = (
        Key::for_retries(options.idempotency_key.clone(), &(&reference, &supersedes))?,
        reference.clone(),
    );
    let has_evidence = here.find_note(&reference).is_ok_and(|new| here.evidence(&new).is_some());
    let code_changed = has_evidence && has_changed_code(here, &supersedes);
    let write = writes.new_write(key, move |view, head| {
        plan_by_existing(view, head, &named, &supersedes, code_changed)
    })?;
    writes.edit(Scope::Write, &Write { reference, ..write }, &options)
}

fn plan_by_existing(
    view: &View,
    head: &Snapshot,
    reference: &str,
    old: &[String],
    code_changed: bool,
) -> Result<Plan> {
    let new = &*replaced(view, reference)?;
    view.require_current(new)?;
    let meta = view.note(new)?.meta;
    let (mut plan, mut claims) =
        (Plan::new(format!("Supersede with {}", new.path), &new.path), meta.supersedes.clone());
    let mut holder = new.claimed_by().map(String::from);
    for old in old {
        let old = &*replaced(view, old)?;
        let twins = head.catalog.equal_to(new.scope(), meta.fingerprint);
        if old.path == new.path || twins.iter().any(|twin| twin.path == old.path) {
            return Err(Error::invalid(
                "a note cannot supersede itself",
                "name the outdated note, then the one that stays",
            ));
        }
        let successors = head.catalog.further_successors(&old.path, &mut Walked::default());
        let id = old.path.id().to_string();
        if !successors.contains(&new.path) && !claims.contains(&id) {
            plan.warnings.extend(forks(view, old));
            claims.push(id);
            holder = holder.or(old.claimed_by().map(String::from));
        }
    }
    if claims == meta.supersedes {
        return Ok(plan);
    }
    let fields = [
        Some(("supersedes", Value::from(claims))),
        code_changed.then_some(("code_changed", true.into())),
        holder.filter(|_| meta.kind.is_work()).map(|holder| ("claimed_by", holder.into())),
    ];
    let fields = Vec::from_iter(fields.into_iter().flatten());
    Ok(plan.put(&new.path, Some(view.edited(new, |text| edit::set_all(text, &fields))?)))
}

/// Whether the code behind any of the `old` notes has changed in the caller's checkout.
pub(super) fn has_changed_code(here: &View, old: &[String]) -> bool {
    old.iter().any(|old| here.find_note(old).is_ok_and(|old| here.is_in_doubt(&old)))
}

/// The warning that superseding `old` gives it a second successor.
pub(super) fn forks(view: &View, old: &Entry) -> Option<String> {
    let warning = || {
        let fork = "where both successors hold, `cairn conflicts` lists them";
        format!("{} was already superseded; {fork}", old.path)
    };
    (view.state(&old.path) == State::Superseded).then(warning)
}

/// The warnings that withdrawing `note` leaves the facts that it superseded hidden.
pub(super) fn left_hidden(view: &View, note: &NotePath) -> Vec<String> {
    let is_hidden = |old: &Arc<Entry>| {
        view.state(&old.path) == State::Superseded && view.superseded_by(&old.path).contains(note)
    };
    let older = view.earlier(note).into_iter().filter_map(|path| view.get(&path));
    let warning = |old: Arc<Entry>| {
        let (title, name) =
            (cairn_note::one_line(&view.summary(&old).title), cairn_note::as_argument(&old.path));
        format!(
            "it superseded {title:?}, which stays hidden; if that holds again, `cairn undo {name}` brings it back"
        )
    };
    older.filter(is_hidden).map(warning).collect()
}
