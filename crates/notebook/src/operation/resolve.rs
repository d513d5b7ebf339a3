//! Listing and settling conflicts.

use cairn_api::{ConflictType, Conflicts, ErrorCode, Receipt, Resolution};
use cairn_catalog::{Conflict, ConflictKind};
use cairn_note::{Note, NotePath, edit, markers, sibling};

use super::create::{draft, home, plan_draft};
use super::edit::text_of;
use super::{Queued, Session};
use crate::Scope;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::view::View;

enum Choice {
    Keep(String),
    Text(String),
    Delete,
}

impl Session<'_> {
    pub(crate) fn conflicts(&self) -> Result<Conflicts> {
        self.read(|view| {
            let conflicts = view.conflicts().into_iter().map(|conflict| {
                let kind = match conflict.kind {
                    ConflictKind::Edit => ConflictType::Edit,
                    ConflictKind::Delete => ConflictType::Delete,
                    ConflictKind::Fork => ConflictType::Fork,
                    ConflictKind::Markers => ConflictType::Markers,
                };
                let authors = authors(view, &conflict);
                let sides = match conflict.kind {
                    ConflictKind::Markers => marked_sides(view, &conflict.path),
                    _ => view.visible(conflict.sides),
                };
                cairn_api::Conflict::default()
                    .id(conflict.id)
                    .kind(kind)
                    .title(conflict.title)
                    .path(conflict.path.as_str())
                    .task(view.visible(conflict.task).pop())
                    .sides(sides)
                    .authors(authors)
            });
            Ok(Conflicts::default().conflicts(conflicts.collect::<Vec<_>>()))
        })
    }

    pub(crate) fn resolve(&self, id: String, mut resolution: Resolution) -> Result<Receipt> {
        let scope = Scope::Write;
        self.require_to_write(scope)?;
        let options = std::mem::take(&mut resolution.options);
        let choice = match resolution.clone() {
            Resolution { keep: Some(side), text: None, delete: false, .. } => Choice::Keep(side),
            Resolution { keep: None, text: Some(text), delete: false, .. } => Choice::Text(text),
            Resolution { keep: None, text: None, delete: true, .. } => Choice::Delete,
            _ => {
                let next = "give a side to keep, or the text to have instead, or `delete`";
                return Err(Error::invalid("a resolution is exactly one choice", next));
            }
        };
        let queued =
            Queued { scope, reference: id.clone(), if_match: None, options, request: &resolution };
        self.queue(queued, move |view| {
            let conflict = find(view, &id)?;
            match conflict.kind {
                ConflictKind::Fork => plan_fork(view, &conflict, &choice),
                ConflictKind::Markers => plan_markers(view, &conflict.path, &choice),
                _ => plan_file(view, &conflict, &choice),
            }
        })
    }
}

impl View<'_> {
    /// The open conflicts whose every side the caller may see.
    pub(crate) fn conflicts(&self) -> Vec<Conflict> {
        let mut conflicts = self.catalog.conflicts();
        for Conflict { path, sides, .. } in &mut conflicts {
            if let Some(moved) = self.moved_to(path) {
                sides.iter_mut().filter(|side| *side == path).for_each(|it| it.clone_from(moved));
                path.clone_from(moved);
            }
        }
        conflicts.retain(|it| it.sides.iter().chain([&it.path]).all(|path| self.sees(path)));
        conflicts
    }

    /// Where the atomic note that was at `path` is now. A task records the path of its day, and a
    /// machine that had not heard of the conflict may have moved the note since.
    fn moved_to(&self, path: &NotePath) -> Option<&NotePath> {
        let id = path.id();
        let shortid = id.shortid().filter(|_| self.catalog.get(path.as_str()).is_none())?;
        match self.catalog.find_among(shortid, &|other| other.id() == id)[..] {
            [note] => Some(&note.path),
            _ => None,
        }
    }
}

/// Who wrote each side. A sibling is a copy, so only the conflict's task knows.
fn authors(view: &View, conflict: &Conflict) -> Vec<String> {
    let note = |path: &NotePath| view.catalog.get(path.as_str());
    let task = conflict.task.as_ref().and_then(note).and_then(|task| text_of(view, task).ok());
    let author = |side: &NotePath| match &task {
        Some(task) => cairn_merge::author_in_task(task, side.as_str()),
        None => note(side)?.meta()?.author.clone(),
    };
    conflict.sides.iter().map(|side| author(side).unwrap_or_default()).collect()
}

/// By its id, or by anything that names its task or its file.
fn find(view: &View, id: &str) -> Result<Conflict> {
    let named = view.find_file(id).ok().map(|entry| &entry.path);
    let mut found = view.conflicts();
    if found.iter().any(|conflict| conflict.id == id) {
        found.retain(|conflict| conflict.id == id);
    } else {
        found.retain(|it| {
            let is_named =
                named.is_some_and(|path| it.task.as_ref() == Some(path) || it.path == *path);
            is_named || it.id.rsplit('-').next() == Some(id)
        });
    }
    let next = "`cairn conflicts` lists the open ones, with their ids";
    match (found.pop(), found.is_empty()) {
        (Some(conflict), true) => Ok(conflict),
        (Some(_), false) => {
            Err(Error::new(ErrorCode::Ambiguous, format!("{id:?} has several conflicts"), next))
        }
        (None, _) => {
            Err(Error::new(ErrorCode::NotFound, format!("no open conflict is called {id:?}"), next))
        }
    }
}

fn side<'a>(view: &View, conflict: &'a Conflict, name: &str) -> Result<&'a NotePath> {
    let named = view.find_file(name).ok().map(|entry| &entry.path);
    conflict.sides.iter().find(|side| Some(*side) == named).ok_or_else(|| {
        let sides: Vec<_> = conflict.sides.iter().map(NotePath::as_str).collect();
        let message = format!("{name:?} is not a side of this conflict, or has been deleted");
        Error::invalid(message, format!("keep one of: {}", sides.join(", ")))
    })
}

fn plan_file(view: &View, conflict: &Conflict, choice: &Choice) -> Result<Plan> {
    let path = &conflict.path;
    view.require(Scope::Write, path)?;
    let read = |path: &NotePath| {
        view.catalog.get(path.as_str()).map(|it| view.snapshot.bytes(it)).transpose()
    };
    let current = read(path)?;
    // The first side is what the file held when the conflict was filed.
    let base = conflict.sides.first().map(read).transpose()?.flatten();
    let with_later_changes = |chosen: &[u8]| match (&base, &current) {
        (Some(base), Some(current)) if base != current => {
            cairn_merge::merge_file(path.as_str().into(), base, current, chosen)
        }
        _ => Some(chosen.to_vec()),
    };
    let content = match choice {
        Choice::Delete => None,
        // Whoever wrote a whole text has seen the file, and what it replaces stays in history.
        Choice::Text(text) => {
            with_later_changes(text.as_bytes()).or(Some(text.clone().into_bytes()))
        }
        Choice::Keep(name) => {
            let chosen = read(side(view, conflict, name)?)?.unwrap_or_default();
            Some(with_later_changes(&chosen).ok_or_else(|| {
                let message =
                    format!("the same lines of {path} have changed again since the conflict");
                Error::new(
                    ErrorCode::EditFailed,
                    message,
                    "give the whole text: `resolve ID --file F`",
                )
            })?)
        }
    };

    let mut plan = Plan::new(format!("Resolve the conflict in {path}"), path);
    if content != current {
        plan = plan.put(path, content);
    }
    // Two conflicts about one file can share a side.
    let others: Vec<_> =
        view.catalog.conflicts().into_iter().filter(|it| it.id != conflict.id).collect();
    for side in &conflict.sides {
        let is_shared = others.iter().any(|other| other.sides.contains(side));
        if sibling::original(side).is_some()
            && !is_shared
            && view.caller.grant.allows(Scope::Write, side)
        {
            plan = plan.also(side, None);
        }
    }
    if let Some(task) = conflict.task.as_ref().and_then(|task| view.catalog.get(task.as_str())) {
        let closed = edit::set(&text_of(view, task)?, "status", &"done".into())?;
        plan = plan.also(&task.path, Some(closed.into_bytes()));
    }
    Ok(plan)
}

/// Markers have no files for their sides, so those go by the tags on the markers.
fn marked_sides(view: &View, path: &NotePath) -> Vec<String> {
    let sides = view.catalog.get(path.as_str()).and_then(|page| page.meta()?.markers.as_deref());
    sides.into_iter().flatten().map(ToString::to_string).collect()
}

fn plan_markers(view: &View, path: &NotePath, choice: &Choice) -> Result<Plan> {
    let next = "give the whole text, without markers: `resolve ID --file F`";
    let text = match choice {
        Choice::Delete => None,
        Choice::Text(text) => Some(text.clone()),
        Choice::Keep(name) => {
            let sides = marked_sides(view, path);
            let side = name.parse().ok().filter(|_| sides.contains(name)).ok_or_else(|| {
                let message = format!("{name:?} is not a side of this conflict");
                Error::invalid(message, format!("keep one of: {}", sides.join(", ")))
            })?;
            let kept = markers::keep(&text_of(view, view.find_note(path.as_str())?)?, side);
            let message = format!("the markers in {path} do not show where that side starts");
            Some(kept.ok_or_else(|| Error::new(ErrorCode::EditFailed, message, next))?)
        }
    };
    if text.as_deref().is_some_and(markers::are_in) {
        return Err(Error::new(ErrorCode::EditFailed, "the text still holds markers", next));
    }
    Ok(Plan::new(format!("Resolve the conflict in {path}"), path).put(path, text.map(Into::into)))
}

/// A fork is settled by one note that supersedes all its ends.
fn plan_fork(view: &View, conflict: &Conflict, choice: &Choice) -> Result<Plan> {
    let (model, text) = match choice {
        Choice::Keep(name) => (Some(side(view, conflict, name)?), None),
        Choice::Text(text) => (conflict.sides.first(), Some(text)),
        Choice::Delete => {
            return Err(Error::invalid(
                "a fork has no file to delete",
                "keep a side, or retract each",
            ));
        }
    };
    let model = view.find_note(model.map_or("", NotePath::as_str))?;
    let mut note = Note::parse(&model.path, &view.snapshot.bytes(model)?);
    if let Some(text) = text {
        let given = Note::parse(&model.path, text.as_bytes());
        if given.meta.title != model.path.stem() {
            note.meta.title = given.meta.title;
        }
        note.body = given.body;
    }
    conflict.sides.iter().try_for_each(|side| view.require(Scope::Write, side))?;
    let mut draft = draft(view, Some(model), &note.meta.title);
    let sources = note.fields.remove("sources").and_then(|it| serde_json::from_value(it).ok());
    (draft.body, draft.tags, draft.status) = (note.body, note.meta.tags, note.meta.status);
    draft.sources = sources.unwrap_or_default();
    draft.supersedes = conflict.sides.iter().map(NotePath::id).collect();
    plan_draft(view, draft, home(view, Some(model)))
}
