//! Moving a file, with the links to it and in it, and with its conflicts.

use std::collections::BTreeMap;

use cairn_api::Moment;
use cairn_catalog::{Conflict, Entry};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{NotePath, Text, sibling};
use cairn_rules::Scope;
use cairn_store::Snapshot;

use crate::arguments::parse_folder;
use crate::operations::mending::{Move, retargeted};
use crate::view::View;
use crate::view::history::{Attachments, History};
use crate::write::plan::Plan;

pub(super) fn plan(view: &View, head: &Snapshot, entry: &Entry, destination: &str) -> Result<Plan> {
    let (from, to) = (&entry.path, &destination_of(view, entry, destination)?);
    view.require(Scope::Write, from)?;
    view.require(Scope::Write, to)?;
    let mut plan = Plan::new(format!("Move {from} to {to}"), to);
    if from == to {
        return Ok(plan);
    }
    if head.catalog.get(to.as_str()).is_some() {
        return Err(Error::new(ErrorCode::Exists, format!("{to} exists"), "choose another path"));
    }
    // Its successor names it by id, and would lose sight of it.
    if from.id() != to.id() {
        view.require_current(entry)?;
    }

    let bytes = view.bytes(entry)?;
    let the_move = Move::new(view, &head.catalog, entry, to, &bytes);
    let moved = the_move.mended(from, &bytes);
    the_move.check(entry, &moved)?;
    plan = plan.put(from, None).put(to, Some(moved)).moving(from, to);
    let mut conflicts = if head.catalog.is_contested(from) { view.conflicts() } else { Vec::new() };
    conflicts.retain(|conflict| conflict.path == *from && conflict.task.is_some());
    plan = take_along(plan, view, head, &the_move, &conflicts)?;

    let is_task = |path: &NotePath| conflicts.iter().any(|open| open.task.as_ref() == Some(path));
    for source in the_move.concerned().filter(|source| !is_task(&source.path)) {
        let (path, bytes) = (&source.path, view.bytes(&source)?);
        let mended = the_move.mended(path, &bytes);
        the_move.check(&source, &mended)?;
        if mended != bytes {
            view.require(Scope::Write, path).map_err(|mut error| {
                error.message += ", whose links this move would break";
                error
            })?;
            plan = plan.put(path, Some(mended));
        }
    }
    Ok(plan)
}

/// A move is made to what is committed, so it cannot mend a link that a person has only just saved.
pub(super) fn require_committed_links(shown: &View, reference: &str) -> Result<()> {
    let Ok(file) = shown.find_file(reference) else { return Ok(()) };
    let history = History::of(shown);
    for source in shown.backlinks(&file.path).iter().filter(|source| shown.is_saved(source)) {
        let count = |bytes: Option<Vec<u8>>| {
            let mut count = 0;
            retargeted(source, &Text::decode(&bytes.unwrap_or_default()).text, |target| {
                count += usize::from(
                    shown.follow(source, target).is_some_and(|(to, _)| to == file.path),
                );
                None
            });
            count
        };
        let committed =
            history.bytes_in(history.at(&Moment::Head)?, source, Attachments::Smudged)?;
        if count(shown.bytes_at(source)?) > count(committed) {
            let message = format!(
                "{source} has a link to {} that is saved but not committed, and would break",
                file.path
            );
            return Err(Error::new(
                ErrorCode::EditFailed,
                message,
                "run `cairn sync`, then move it",
            ));
        }
    }
    Ok(())
}

/// Reads a destination as `mv` would, and keeps a note a note.
fn destination_of(view: &View, entry: &Entry, text: &str) -> Result<NotePath> {
    let path = parse_folder(text)?;
    let is_folder =
        text.ends_with('/') || view.entries(&path, None).any(|other| other.path.as_str() != path);
    if text.trim().is_empty() {
        let next = "give a path, such as projects/plan.md";
        return Err(Error::invalid("the new path is empty", next));
    }
    if is_folder {
        return Ok(NotePath::new(format!("{path}/{}", entry.path.name()).trim_start_matches('/'))?);
    }
    let to = NotePath::new(&path)?;
    Ok(match &entry.path {
        from if from.is_markdown() && !to.is_markdown() => NotePath::new(&format!("{path}.md"))?,
        from if from.is_canvas() && !to.is_canvas() => NotePath::new(&format!("{path}.canvas"))?,
        _ => to,
    })
}

/// Moves the siblings of the file's conflicts too, and tells their tasks.
fn take_along(
    mut plan: Plan,
    view: &View,
    head: &Snapshot,
    the_move: &Move,
    conflicts: &[Conflict],
) -> Result<Plan> {
    let mut places = BTreeMap::from([(the_move.from, the_move.to.clone())]);
    for side in conflicts.iter().flat_map(|conflict| &conflict.sides) {
        let is_due = !places.contains_key(side)
            && sibling::original(side).is_some()
            && view.caller.grant.allows(Scope::Write, side);
        let Some(entry) = head.catalog.get(side.as_str()).filter(|_| is_due) else { continue };
        let bytes = the_move.mended(the_move.from, &view.bytes(&entry)?);
        let name = sibling::name(the_move.to.as_str().as_bytes(), &bytes);
        let place = NotePath::new(&String::from_utf8_lossy(&name))?;
        if head.catalog.get(place.as_str()).is_none() {
            plan = plan.also(side, None).also(&place, Some(bytes)).moving(side, &place);
            places.insert(side, place);
        }
    }
    for conflict in conflicts {
        let Some((task, record)) = view.task_of(conflict) else { continue };
        // The task may not have heard of an earlier move.
        let now: BTreeMap<_, _> =
            record.paths().zip([&conflict.path].into_iter().chain(&conflict.sides)).collect();
        let place = |old: &NotePath| places.get(now[old]).unwrap_or(now[old]).clone();
        let told =
            view.edited(&task, |text| cairn_merge::task_after_moves(text, &record, place))?;
        plan = plan.also(&task.path, Some(told));
    }
    Ok(plan)
}
