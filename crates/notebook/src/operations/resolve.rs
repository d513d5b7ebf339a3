//! Resolving a conflict.

use std::collections::BTreeSet;

use cairn_api::{Receipt, Resolution};
use cairn_catalog::{Conflict, ConflictKind, Entry};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{
    ConflictChoice, ConflictRecord, ETag, Note, NotePath, Text, edit, fields, markers, sibling,
};
use cairn_rules::{Precondition, Scope};
use cairn_store::author::signature;
use cairn_store::keys::Key;
use cairn_store::merging::origin_of;
use chrono::Utc;

use crate::operations::choice::{Contested, Typed, stale};
use crate::operations::conflicts::{find, marked_sides, version};
use crate::operations::create::{draft, home, plan_draft, set_fields};
use crate::view::View;
use crate::write::commit::Write;
use crate::write::plan::Plan;
use crate::write::route::Writes;

enum Choice {
    Keep(String),
    Text(String),
    Delete,
}

pub(crate) fn resolve(
    writes: Writes,
    id: String,
    mut resolution: Resolution,
) -> Result<Receipt, cairn_api::Error> {
    let options = std::mem::take(&mut resolution.options);
    let choice = match resolution.clone() {
        Resolution { keep: Some(side), text: None, delete: false, .. } => Choice::Keep(side),
        Resolution { keep: None, text: Some(text), delete: false, .. } => Choice::Text(text),
        Resolution { keep: None, text: None, delete: true, .. } => Choice::Delete,
        _ => {
            let next = "give a side to keep, or the text to have instead, or `delete`";
            return Err(Error::invalid("a resolution is exactly one choice", next).into());
        }
    };
    // The etag is of the contested file, but the queue would compare it with the task that `id` names.
    let seen = Precondition::parse(resolution.if_match.as_deref(), None)?.version();
    let (key, reference) =
        (Key::for_retries(options.idempotency_key.clone(), &(&id, &resolution))?, id.clone());
    let write = writes.new_write(key, move |view, head| {
        let conflict = &find(view, &id)?;
        let file =
            Contested { view, head, conflict, current: view.bytes_at(&conflict.path)?, seen };
        match conflict.kind {
            _ if !resolution.overrule.is_empty() => {
                plan_overruling(&file, &choice, &resolution.overrule)
            }
            ConflictKind::Fork => plan_fork(&file, &choice),
            ConflictKind::Markers => plan_markers(&file, &choice),
            _ => plan_file(&file, &choice),
        }
    })?;
    writes.edit(Scope::Write, &Write { reference, ..write }, &options)
}

/// The index of the side that `name` means.
fn side(view: &View, conflict: &Conflict, name: &str) -> Result<usize> {
    let named = view.find_file(name).ok().map(|entry| entry.path.clone());
    conflict.sides.iter().position(|side| Some(side) == named.as_ref()).ok_or_else(|| {
        let sides: Vec<_> = conflict.sides.iter().map(NotePath::as_str).collect();
        let message = format!("{name:?} is not a side of this conflict, or has been deleted");
        Error::invalid(message, format!("keep one of: {}", sides.join(", ")))
    })
}

fn plan_file(file: &Contested, choice: &Choice) -> Result<Plan> {
    let Contested { view, conflict, .. } = file;
    let path = &conflict.path;
    view.require(Scope::Write, path)?;
    let (content, rival, choice) = match choice {
        Choice::Delete => file.may_delete().map(|()| (None, None, ConflictChoice::Deleted))?,
        Choice::Text(typed) => {
            let Typed { text, rival } = file.typed(typed.as_bytes())?;
            (Some(text), rival, choice_of(typed))
        }
        Choice::Keep(name) => {
            let index = side(view, conflict, name)?;
            (Some(file.keeping(index)?), None, ConflictChoice::Side(index))
        }
    };

    let mut plan = Plan::new(format!("Resolve the conflict in {path}"), path);
    if content != file.current {
        plan = plan.put(path, content.clone());
    }
    plan = closing(file, plan, choice)?;
    if let Some((text, rival)) = content.zip(rival) {
        let own = origin_of(&signature(&view.caller.name, &view.caller.email));
        for (name, bytes) in cairn_merge::file_conflict(path.as_str().into(), [(text, own), rival])
        {
            let name = NotePath::new(&name.to_string())?;
            plan = plan.also(&name, Some(bytes));
        }
        plan.warnings.push(format!(
            "some lines of {path} had changed again since the conflict; they are kept in a new \
             one, which `cairn conflicts` lists"
        ));
    }
    Ok(plan)
}

/// An edit holds in place of the `overruled` notes, which had superseded or retracted its file.
fn plan_overruling(file: &Contested, choice: &Choice, overruled: &[String]) -> Result<Plan> {
    let Contested { view, conflict, .. } = file;
    let path = &conflict.path;
    let (text, choice) = match (conflict.kind, choice) {
        (ConflictKind::Delete, Choice::Keep(name)) => {
            let index = side(view, conflict, name)?;
            (file.keeping(index)?, ConflictChoice::Side(index))
        }
        (ConflictKind::Delete, Choice::Text(typed)) => {
            file.require_fresh()?;
            (typed.clone().into_bytes(), choice_of(typed))
        }
        _ => {
            let next = "leave `overrule` out";
            return Err(Error::invalid("only an edit that is kept can overrule other notes", next));
        }
    };
    let named = overruled.iter().map(|name| Ok(view.find_note(name)?.path.to_string()));
    let named = named.collect::<Result<BTreeSet<_>>>()?;
    let fate = view.fate(path)?;
    if named != fate.ends().map(|note| note.path.clone()).collect() {
        return Err(stale(path));
    }

    let later = view.later(path);
    let may_go = |note: &NotePath| {
        fate.withdrawals.iter().any(|tombstone| tombstone.path == note.as_str())
            && view.earlier(note).len() == 1
            && view.caller.grant.allows(Scope::Delete, note)
    };
    let plan = if later.iter().all(may_go) {
        view.require(Scope::Write, path)?;
        let plan = Plan::new(format!("Resolve the conflict in {path}"), path).put(path, Some(text));
        later.iter().fold(plan, |plan, tombstone| plan.put(tombstone, None))
    } else {
        let ends = fate.current.iter().map(|note| NotePath::new(&note.path));
        let ends = ends.collect::<Result<Vec<_>, _>>()?;
        let replaced = if ends.is_empty() { std::slice::from_ref(path) } else { &ends };
        plan_restating(file, &*view.find_note(path.as_str())?, Note::parse(path, &text), replaced)?
    };
    closing(file, plan, choice)
}

fn choice_of(typed: &str) -> ConflictChoice {
    ConflictChoice::Other(format!("text {}", ETag::of(typed.as_bytes()).short()))
}

/// Removes the siblings, and writes the choice into the task.
fn closing(file: &Contested, mut plan: Plan, choice: ConflictChoice) -> Result<Plan> {
    let Contested { view, head, conflict, .. } = file;
    // Two conflicts about one file can share a side.
    let others: Vec<_> =
        head.catalog.conflicts().into_iter().filter(|other| other.id != conflict.id).collect();
    for side in &conflict.sides {
        let is_shared = others.iter().any(|other| other.sides.contains(side));
        if sibling::original(side).is_some()
            && *side != conflict.path
            && !is_shared
            && view.caller.grant.allows(Scope::Write, side)
        {
            plan = plan.also(side, None);
        }
    }
    if let Some((task, record)) = view.task_of(conflict) {
        let record = ConflictRecord { choice: Some(choice), ..record };
        let closed = view
            .edited(&task, |text| edit::set(&record.write_into(text)?, "status", &"done".into()))?;
        plan = plan.also(&task.path, Some(closed));
    }
    Ok(plan)
}

fn plan_markers(file: &Contested, choice: &Choice) -> Result<Plan> {
    let (view, path) = (file.view, &file.conflict.path);
    let next = "give the whole text, without markers: `resolve ID --file F`";
    let text = match choice {
        Choice::Delete => file.require_fresh().map(|()| None)?,
        Choice::Text(text) => Some(file.typed(text.as_bytes())?.text),
        Choice::Keep(name) => {
            file.require_fresh()?;
            let sides = marked_sides(view, path);
            let side = name.parse().ok().filter(|_| sides.contains(name)).ok_or_else(|| {
                let message = format!("{name:?} is not a side of this conflict");
                Error::invalid(message, format!("keep one of: {}", sides.join(", ")))
            })?;
            let message = format!("the markers in {path} do not show where that side starts");
            let keep = |text: &str| {
                markers::keep(text, side)
                    .ok_or_else(|| Error::new(ErrorCode::EditFailed, message, next))
            };
            Some(view.edited(&*view.find_note(path.as_str())?, keep)?)
        }
    };
    if text.as_deref().is_some_and(|bytes| markers::are_in(&Text::decode(bytes).text)) {
        return Err(Error::new(ErrorCode::EditFailed, "the text still holds markers", next));
    }
    Ok(Plan::new(format!("Resolve the conflict in {path}"), path).put(path, text))
}

/// A fork is resolved by one note that supersedes all its ends.
fn plan_fork(fork: &Contested, choice: &Choice) -> Result<Plan> {
    let Contested { view, conflict, seen, .. } = *fork;
    if let Some(seen) = seen {
        // One who read only a single note of the fork has only its etag to give.
        let mut is_fresh = seen == version(view, conflict)?;
        for note in conflict.sides.iter().chain([&conflict.path]) {
            is_fresh |= view.bytes_at(note)?.is_some_and(|bytes| ETag::of(&bytes) == seen);
        }
        if !is_fresh {
            return Err(stale(&conflict.path));
        }
    }
    let (model, text) = match choice {
        Choice::Keep(name) => (conflict.sides.get(side(view, conflict, name)?), None),
        Choice::Text(text) => (conflict.sides.first(), Some(text)),
        Choice::Delete => {
            let next = "keep a side, or retract each";
            return Err(Error::invalid("a fork has no file to delete", next));
        }
    };
    let model = view.find_note(model.map_or("", NotePath::as_str))?;
    let mut note = Note::parse(&model.path, &view.bytes(&model)?);
    if let Some(text) = text {
        let given = Note::parse(&model.path, text.as_bytes());
        if given.meta.title != model.path.stem() {
            note.meta.title = given.meta.title;
        }
        note.body = given.body;
        let ends =
            conflict.sides.iter().filter_map(|side| view.get(side)).map(|end| view.note(&end));
        note.fields = fields::lasting(
            ends.collect::<Result<Vec<_>>>()?.iter().map(|end| &end.fields),
            Utc::now(),
        );
    }
    plan_restating(fork, &model, note, &conflict.sides)
}

/// A new note beside `model` that says what `note` does, in place of the `replaced` ones.
fn plan_restating(
    file: &Contested,
    model: &Entry,
    note: Note,
    replaced: &[NotePath],
) -> Result<Plan> {
    let Contested { view, head, .. } = *file;
    replaced.iter().try_for_each(|old| view.require(Scope::Write, old))?;
    let mut draft = draft(view, Some(model), &note.meta.title);
    let mut kept = fields::lasting([&note.fields], Utc::now());
    kept.extend(note.fields.get("cites").map(|cites| ("cites".into(), cites.clone())));
    set_fields(view, &mut draft, kept, &[model])?;
    draft.body = note.body;
    draft.supersedes = replaced.iter().map(NotePath::id).collect();
    plan_draft(view, head, draft, home(view, Some(model)))
}
