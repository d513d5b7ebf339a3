//! Queued edits of one note, and the discipline that keeps facts from being rewritten.

use cairn_api::{Edit, EditNote, Receipt, WriteOptions};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{Note, NotePath, as_argument, edit, limits};
use cairn_rules::{Precondition, Scope};
use cairn_store::Snapshot;
use cairn_store::keys::Key;

use crate::operations::relocate;
use crate::view::View;
use crate::write::commit::{LINKS_NAMED, Write};
use crate::write::plan::Plan;
use crate::write::route::Writes;

pub(crate) fn edit(
    writes: Writes,
    here: &View,
    reference: String,
    EditNote { edit, options, .. }: EditNote,
    if_match: Option<String>,
) -> Result<Receipt, cairn_api::Error> {
    // Refused here, so that it costs no fetch.
    if let Edit::Append { text, .. }
    | Edit::Insert { text, .. }
    | Edit::Replace { new: text, .. }
    | Edit::Rewrite { new: text, .. } = &edit
        && text.len() > limits::NOTE_BYTES
    {
        let message =
            format!("the text is over the limit of {} MiB a note", limits::NOTE_BYTES >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message, "split it over several notes").into());
    }
    if matches!(edit, Edit::Move { .. }) {
        let check = |shown: &View| relocate::require_committed_links(shown, &reference);
        writes.notebook.read(writes.caller, check)?;
    }
    let key = Key::for_retries(options.idempotency_key.clone(), &(&reference, &edit))?;
    let (precondition, named) =
        (Precondition::parse(if_match.as_deref(), None)?, reference.clone());
    let standing = here
        .find_note(&reference)
        .ok()
        .map(|entry| entry.path.clone())
        .filter(|path| here.still_stands(path));
    let write = writes.new_write(key, move |view, head| {
        plan_edit(view, head, &named, &edit, standing.as_ref())
    })?;
    writes.edit(Scope::Write, &Write { reference, precondition, ..write }, &options)
}

pub(crate) fn delete(
    writes: Writes,
    reference: String,
    options: WriteOptions,
    if_match: Option<String>,
) -> Result<Receipt, cairn_api::Error> {
    let key = Key::for_retries(options.idempotency_key.clone(), &(&reference, "delete"))?;
    let (precondition, named) =
        (Precondition::parse(if_match.as_deref(), None)?, reference.clone());
    let write = writes.new_write(key, move |view, _| {
        let entry = view.find_file(&named)?;
        let mut plan =
            Plan::new(format!("Delete {}", entry.path), &entry.path).put(&entry.path, None);
        if entry.meta().is_some_and(|meta| !meta.supersedes.is_empty() || !meta.retracts.is_empty())
        {
            plan.warnings.push("what this note replaced counts as current again".into());
        }
        let sources = view.some_backlinks(&entry.path, LINKS_NAMED);
        plan.warnings.extend(
            sources
                .iter()
                .map(|source| format!("{source} links to it, and that link is now broken")),
        );
        Ok(plan)
    })?;
    writes.edit(Scope::Delete, &Write { reference, precondition, ..write }, &options)
}

/// `standing` is a note that is current in the caller's code, although the notebook has a successor.
fn plan_edit(
    view: &View,
    head: &Snapshot,
    reference: &str,
    edit: &Edit,
    standing: Option<&NotePath>,
) -> Result<Plan> {
    if let Edit::Move { path } = edit {
        return relocate::plan(view, head, &*view.find_file(reference)?, path);
    }
    let entry = view.find_note(reference)?;
    let path = &entry.path;
    view.require(Scope::Write, path)?;
    if standing != Some(path) {
        view.require_current(&entry)?;
    }
    let (verb, new) = match edit {
        Edit::Append { text, section } => (
            "Append to".into(),
            view.edited(&entry, |old| edit::append(old, text, section.as_deref()))?,
        ),
        Edit::Insert { text, section } => {
            ("Insert into".into(), view.edited(&entry, |old| edit::insert(old, text, section))?)
        }
        Edit::Replace { old: from, new } => {
            ("Edit".into(), view.edited(&entry, |old| edit::replace(old, from, new))?)
        }
        Edit::Rewrite { old, new } => {
            ("Edit".into(), view.edited(&entry, |now| merged(path, old, now, new))?)
        }
        Edit::Set { key, value } => {
            (format!("Set {key} in"), view.edited(&entry, |old| edit::set(old, key, value))?)
        }
        _ => return Err(Error::invalid("this Cairn does not know that edit", "upgrade Cairn")),
    };

    let before = view.note(&entry)?;
    if before.meta.kind.is_fact() {
        let after = Note::parse(path, &new);
        let only_adds = matches!(edit, Edit::Append { .. } | Edit::Insert { .. });
        let is_same_fact = (&before.meta.title, before.meta.kind)
            == (&after.meta.title, after.meta.kind)
            && matches!(edit, Edit::Set { .. }) | (before.body == after.body);
        if !only_adds && !is_same_fact {
            let message = format!("\"{path}\" is a fact, and facts are not rewritten");
            let step = Step::Supersede(as_argument(path));
            return Err(Error::with_step(ErrorCode::Immutable, message, step));
        }
    }
    Ok(Plan::new(format!("{verb} {path}"), path).put(path, Some(new)))
}

/// The change from `old` to `new`, made to what the file holds `now`.
fn merged(path: &NotePath, old: &str, now: &str, new: &str) -> Result<String> {
    let [old, now, new] = [old, now, new].map(str::as_bytes);
    let merged = cairn_merge::merge_file(path.as_str().into(), old, now, new);
    merged.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
        let message =
            format!("someone changed the same lines of {path} meanwhile, so nothing was written");
        Error::new(ErrorCode::EditFailed, message, "edit it again, and bring your changes over")
    })
}
