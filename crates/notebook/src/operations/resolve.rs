//! Listing and resolving conflicts.

use cairn_api::{ConflictType, Conflicts, Receipt, Resolution};
use cairn_catalog::{Conflict, ConflictKind};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{
    ConflictChoice, ConflictRecord, ETag, Note, NotePath, Text, edit, markers, sibling,
};
use cairn_rules::{Precondition, Scope};
use cairn_store::author::signature;
use cairn_store::keys::Key;
use cairn_store::merging::origin_of;

use crate::operations::choice::{Contested, Typed, stale};
use crate::operations::create::{draft, home, plan_draft};
use crate::view::View;
use crate::write::commit::Write;
use crate::write::plan::Plan;
use crate::write::route::Writes;

enum Choice {
    Keep(String),
    Text(String),
    Delete,
}

pub(crate) fn list(view: &View) -> Result<Conflicts> {
    let conflicts = view.conflicts().into_iter().map(|conflict| {
        let kind = match conflict.kind {
            ConflictKind::Edit => ConflictType::Edit,
            ConflictKind::Delete => ConflictType::Delete,
            ConflictKind::Fork => ConflictType::Fork,
            ConflictKind::Markers => ConflictType::Markers,
        };
        let task = view.task_of(&conflict).and_then(|(task, _)| view.bytes(task).ok());
        let task = task.as_deref().map(|bytes| Text::decode(bytes).text);
        let authors = authors(view, &conflict, task.as_deref());
        let etag = version(view, &conflict)?.to_string();
        let sides = match conflict.kind {
            ConflictKind::Markers => marked_sides(view, &conflict.path),
            _ => view.visible(conflict.sides),
        };
        Ok(cairn_api::Conflict::default()
            .id(conflict.id)
            .kind(kind)
            .title(conflict.title)
            .path(conflict.path.as_str())
            .task(view.visible(conflict.task).pop())
            .sides(sides)
            .authors(authors)
            .removed_by(task.as_deref().and_then(cairn_merge::remover_in_task))
            .etag(etag))
    });
    Ok(Conflicts::default().conflicts(conflicts.collect::<Result<Vec<_>>>()?))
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
            ConflictKind::Fork => plan_fork(&file, &choice),
            ConflictKind::Markers => plan_markers(&file, &choice),
            _ => plan_file(&file, &choice),
        }
    })?;
    writes.edit(Scope::Write, &Write { reference, ..write }, &options)
}

/// Who wrote each side. A sibling is a copy, so only the text of the conflict's `task` knows.
fn authors(view: &View, conflict: &Conflict, task: Option<&str>) -> Vec<String> {
    let author = |(index, side): (usize, &NotePath)| match task {
        Some(task) => {
            let as_filed = view.task_of(conflict)?.1.sides.get(index)?;
            let author_of = |path: &NotePath| cairn_merge::author_in_task(task, path.as_str());
            author_of(side).or_else(|| author_of(as_filed))
        }
        None => view.get(side)?.meta()?.author.clone(),
    };
    conflict.sides.iter().enumerate().map(|side| author(side).unwrap_or_default()).collect()
}

/// The contested file's etag. What a fork contests are its ends, so there it covers them all.
fn version(view: &View, conflict: &Conflict) -> Result<ETag> {
    let etag = |path| Ok(ETag::of(&view.bytes_at(path)?.unwrap_or_default()));
    if conflict.kind != ConflictKind::Fork {
        return etag(&conflict.path);
    }
    let ends = conflict.sides.iter().map(|end| etag(end).map(|tag: ETag| tag.to_string()));
    Ok(ETag::of(ends.collect::<Result<String>>()?.as_bytes()))
}

/// By its id, or by anything that names its task or its file.
fn find(view: &View, id: &str) -> Result<Conflict> {
    let named = view.find_file(id).ok().map(|entry| &entry.path);
    let mut found = view.conflicts();
    if found.iter().any(|conflict| conflict.id == id) {
        found.retain(|conflict| conflict.id == id);
    } else {
        found.retain(|other| {
            let is_named =
                named.is_some_and(|path| other.task.as_ref() == Some(path) || other.path == *path);
            is_named || other.id.rsplit('-').next() == Some(id)
        });
    }
    let (code, message) = match found.pop() {
        Some(conflict) if found.is_empty() => return Ok(conflict),
        Some(_) => (ErrorCode::Ambiguous, format!("{id:?} has several conflicts")),
        None => (ErrorCode::NotFound, format!("no open conflict is called {id:?}")),
    };
    Err(Error::with_step(code, message, Step::SeeConflicts))
}

/// The index of the side that `name` means.
fn side(view: &View, conflict: &Conflict, name: &str) -> Result<usize> {
    let named = view.find_file(name).ok().map(|entry| &entry.path);
    conflict.sides.iter().position(|side| Some(side) == named).ok_or_else(|| {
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
            let words = format!("text {}", ETag::of(typed.as_bytes()).short());
            (Some(text), rival, ConflictChoice::Other(words))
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
        let record = ConflictRecord { choice: Some(choice), ..record.clone() };
        let closed = view
            .edited(task, |text| edit::set(&record.write_into(text)?, "status", &"done".into()))?;
        plan = plan.also(&task.path, Some(closed));
    }
    Ok(plan)
}

/// Markers have no files for their sides, so those go by the tags on the markers.
fn marked_sides(view: &View, path: &NotePath) -> Vec<String> {
    let sides = view.get(path).and_then(|page| page.meta()?.markers.as_deref());
    sides.into_iter().flatten().map(ToString::to_string).collect()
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
            Some(view.edited(view.find_note(path.as_str())?, keep)?)
        }
    };
    if text.as_deref().is_some_and(|bytes| markers::are_in(&Text::decode(bytes).text)) {
        return Err(Error::new(ErrorCode::EditFailed, "the text still holds markers", next));
    }
    Ok(Plan::new(format!("Resolve the conflict in {path}"), path).put(path, text))
}

/// A fork is resolved by one note that supersedes all its ends.
fn plan_fork(fork: &Contested, choice: &Choice) -> Result<Plan> {
    let Contested { view, head, conflict, seen, .. } = *fork;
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
    let mut note = Note::parse(&model.path, &view.bytes(model)?);
    if let Some(text) = text {
        let given = Note::parse(&model.path, text.as_bytes());
        if given.meta.title != model.path.stem() {
            note.meta.title = given.meta.title;
        }
        note.body = given.body;
    }
    conflict.sides.iter().try_for_each(|side| view.require(Scope::Write, side))?;
    let mut draft = draft(view, Some(model), &note.meta.title);
    let sources = note.fields.remove("sources").and_then(|list| serde_json::from_value(list).ok());
    (draft.body, draft.tags, draft.status) = (note.body, note.meta.tags, note.meta.status);
    draft.sources = sources.unwrap_or_default();
    draft.supersedes = conflict.sides.iter().map(NotePath::id).collect();
    plan_draft(view, head, draft, home(view, Some(model)))
}
