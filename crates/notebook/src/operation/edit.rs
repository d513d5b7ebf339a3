//! Queued edits of one note, and the discipline that keeps facts from being rewritten.

use cairn_api::{Edit, EditNote, ErrorCode, Receipt, State, WriteOptions};
use cairn_catalog::Entry;
use cairn_note::{Note, edit, limits};

use super::{Queued, Session, relocate};
use crate::Scope;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::view::{View, as_argument};

impl Session<'_> {
    pub(crate) fn edit_note(
        &self,
        reference: String,
        request: EditNote,
        if_match: Option<String>,
    ) -> Result<Receipt> {
        let scope = Scope::Write;
        self.require_to_write(scope)?;
        let EditNote { edit, options, .. } = request;
        // Refused here, so that it costs no fetch.
        if let Edit::Append { text, .. }
        | Edit::Insert { text, .. }
        | Edit::Replace { new: text, .. } = &edit
            && text.len() > limits::NOTE_BYTES
        {
            let message =
                format!("the text is over the limit of {} MiB a note", limits::NOTE_BYTES >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message, "split it over several notes"));
        }
        let queued = Queued {
            scope,
            reference: reference.clone(),
            if_match,
            options,
            request: &edit.clone(),
        };
        self.queue(queued, move |view| plan_edit(view, &reference, &edit))
    }

    pub(crate) fn delete_note(
        &self,
        reference: String,
        options: WriteOptions,
        if_match: Option<String>,
    ) -> Result<Receipt> {
        let scope = Scope::Delete;
        let queued =
            Queued { scope, reference: reference.clone(), if_match, options, request: &"delete" };
        self.queue(queued, move |view| {
            let path = &view.find_file(&reference)?.path;
            let mut plan = Plan::new(format!("Delete {path}"), path).put(path, None);
            let meta = view.catalog.get(path.as_str()).and_then(|entry| entry.meta());
            if meta.is_some_and(|meta| !meta.supersedes.is_empty() || !meta.retracts.is_empty()) {
                plan.warnings.push("what this note replaced counts as current again".into());
            }
            Ok(plan)
        })
    }
}

fn plan_edit(view: &View, reference: &str, edit: &Edit) -> Result<Plan> {
    if let Edit::Move { path } = edit {
        return relocate::plan(view, view.find_file(reference)?, path);
    }
    let entry = view.find_note(reference)?;
    let path = &entry.path;
    view.require(Scope::Write, path)?;
    require_current(view, entry)?;
    let old = text_of(view, entry)?;
    let (verb, new) = match edit {
        Edit::Append { text, section } => {
            ("Append to".into(), edit::append(&old, text, section.as_deref())?)
        }
        Edit::Insert { text, section } => {
            ("Insert into".into(), edit::insert(&old, text, section)?)
        }
        Edit::Replace { old: from, new } => ("Edit".into(), edit::replace(&old, from, new)?),
        Edit::Set { key, value } => (format!("Set {key} in"), edit::set(&old, key, value)?),
        _ => return Err(Error::invalid("this Cairn does not know that edit", "upgrade Cairn")),
    };

    let before = Note::parse(path, old.as_bytes());
    if before.meta.kind.is_fact() {
        let after = Note::parse(path, new.as_bytes());
        let only_adds = matches!(edit, Edit::Append { .. } | Edit::Insert { .. });
        let is_same_fact = (&before.meta.title, before.meta.kind)
            == (&after.meta.title, after.meta.kind)
            && matches!(edit, Edit::Set { .. }) | (before.body == after.body);
        if !only_adds && !is_same_fact {
            return Err(Error::new(
                ErrorCode::Immutable,
                format!("\"{path}\" is a fact, and facts are not rewritten"),
                format!("cairn supersede {} \"New title\" --body \"…\"", as_argument(path)),
            ));
        }
    }
    Ok(Plan::new(format!("{verb} {path}"), path).put(path, Some(new.into_bytes())))
}

/// Refuses a note whose text is history, and points to the one that took its place.
pub(super) fn require_current(view: &View, entry: &Entry) -> Result<()> {
    let path = &entry.path;
    let how = match view.state(path) {
        State::Superseded => "has been superseded",
        State::Retracted => "has been retracted",
        State::Sibling => {
            let message = format!("\"{path}\" is one side of a conflict, and is kept as it is");
            return Err(Error::new(ErrorCode::Immutable, message, "see `cairn conflicts`"));
        }
        _ => return Ok(()),
    };
    let next = match view.catalog.successors(path).into_iter().find(|path| view.sees(path)) {
        Some(latest) => {
            let latest = as_argument(&latest);
            format!("work on the current note: cairn show {latest}, or cairn supersede {latest} …")
        }
        None => format!("cairn supersede {} \"New title\" --body \"…\"", as_argument(path)),
    };
    Err(Error::new(ErrorCode::Superseded, format!("\"{path}\" {how}"), next))
}

pub(super) fn text_of(view: &View, entry: &Entry) -> Result<String> {
    String::from_utf8(view.snapshot.bytes(entry)?).map_err(|_| {
        let message = format!("{} is not UTF-8, so it cannot be edited exactly", entry.path);
        Error::new(ErrorCode::EditFailed, message, "save it as UTF-8 first")
    })
}
