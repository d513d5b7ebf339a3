//! Reading conflicts.

use cairn_api::{ConflictPage, ConflictType, Conflicts};
use cairn_catalog::{Conflict, ConflictKind};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{ETag, NotePath, Text, markers};
use cairn_store::Snapshot;

use crate::operations::choice::Contested;
use crate::view::View;

pub(crate) fn list(view: &View) -> Result<Conflicts> {
    let conflicts = view.conflicts().into_iter().map(|conflict| described(view, conflict));
    Ok(Conflicts::default().conflicts(conflicts.collect::<Result<Vec<_>>>()?))
}

/// `head` is the snapshot under `view`.
pub(crate) fn page(view: &View, head: &Snapshot, id: &str) -> Result<ConflictPage> {
    let conflict = &find(view, id)?;
    let current = view.bytes_at(&conflict.path)?;
    let now = current.as_deref().and_then(as_text);
    let seen = Some(ETag::of(current.as_deref().unwrap_or_default()));
    let file = Contested { view, head, conflict, current, seen };
    let kept = |(index, side): (usize, &NotePath)| match conflict.kind {
        ConflictKind::Fork => Ok(view.bytes_at(side)?.as_deref().and_then(as_text)),
        _ => Ok(as_text(&file.keeping(index)?)),
    };
    let unmarked = |side: &String| markers::keep(now.as_ref()?, side.parse().ok()?);
    let outcomes = match conflict.kind {
        ConflictKind::Markers => marked_sides(view, &conflict.path).iter().map(unmarked).collect(),
        _ => conflict.sides.iter().enumerate().map(kept).collect::<Result<_>>()?,
    };
    let fate = view.fate(&conflict.path)?;
    Ok(ConflictPage { conflict: described(view, conflict.clone())?, now, outcomes, fate })
}

fn as_text(bytes: &[u8]) -> Option<String> {
    Text::decode(bytes).exact()
}

fn described(view: &View, conflict: Conflict) -> Result<cairn_api::Conflict> {
    let kind = match conflict.kind {
        ConflictKind::Edit => ConflictType::Edit,
        ConflictKind::Delete => ConflictType::Delete,
        ConflictKind::Fork => ConflictType::Fork,
        ConflictKind::Markers => ConflictType::Markers,
    };
    let task = view.task_of(&conflict).and_then(|(task, _)| view.bytes(&task).ok());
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
}

/// Who wrote each side. A sibling is a copy, so only the text of the conflict's `task` knows.
fn authors(view: &View, conflict: &Conflict, task: Option<&str>) -> Vec<String> {
    let author = |(index, side): (usize, &NotePath)| match task {
        Some(task) => {
            let (_, record) = view.task_of(conflict)?;
            let as_filed = record.sides.get(index)?;
            let author_of = |path: &NotePath| cairn_merge::author_in_task(task, path.as_str());
            author_of(side).or_else(|| author_of(as_filed))
        }
        None => view.get(side)?.meta()?.author.clone(),
    };
    conflict.sides.iter().enumerate().map(|side| author(side).unwrap_or_default()).collect()
}

/// The contested file's etag. What a fork contests are its ends, so there it covers them all.
pub(super) fn version(view: &View, conflict: &Conflict) -> Result<ETag> {
    let etag = |path| Ok(ETag::of(&view.bytes_at(path)?.unwrap_or_default()));
    if conflict.kind != ConflictKind::Fork {
        return etag(&conflict.path);
    }
    let ends = conflict.sides.iter().map(|end| etag(end).map(|tag: ETag| tag.to_string()));
    Ok(ETag::of(ends.collect::<Result<String>>()?.as_bytes()))
}

/// By its id, or by anything that names its task or its file.
pub(super) fn find(view: &View, id: &str) -> Result<Conflict> {
    let named = view.find_file(id).ok();
    let named = named.as_ref().map(|entry| &entry.path);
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

/// Markers have no files for their sides, so those go by the tags on the markers.
pub(super) fn marked_sides(view: &View, path: &NotePath) -> Vec<String> {
    let page = view.get(path);
    let sides = page.as_ref().and_then(|page| page.meta()?.markers.as_deref());
    sides.into_iter().flatten().map(ToString::to_string).collect()
}
