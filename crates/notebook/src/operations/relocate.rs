//! Moving a file, with the links to it and in it, and with its conflicts.

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_catalog::{Catalog, Conflict, Entry, Resolution};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::edit::{Retarget, retarget};
use cairn_note::{NotePath, Target, sibling};
use cairn_rules::Scope;
use cairn_store::Snapshot;

use crate::arguments::parse_folder;
use crate::view::View;
use crate::write::plan::Plan;

struct Move<'a> {
    from: &'a NotePath,
    to: &'a NotePath,
    view: &'a View<'a>,
    before: &'a Catalog,
    after: Catalog,
}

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
    let mut after = head.catalog.clone();
    after.remove(from);
    after.insert(Arc::new(Entry::read(to.clone(), entry.version, &bytes)));
    let the_move = Move { from, to, view, before: &head.catalog, after };
    plan = plan.put(from, None).put(to, Some(the_move.mended(bytes))).moving(from, to);
    let mut conflicts = if head.catalog.is_contested(from) { view.conflicts() } else { Vec::new() };
    conflicts.retain(|conflict| conflict.path == *from && conflict.task.is_some());
    plan = the_move.take_along(plan, &conflicts)?;

    let is_task = |path: &NotePath| conflicts.iter().any(|open| open.task.as_ref() == Some(path));
    for source in head.catalog.backlinks(from).iter().filter(|path| *path != from && !is_task(path))
    {
        let Some(entry) = view.get(source) else { continue };
        match view.require(Scope::Write, source).and_then(|()| view.text(entry)) {
            Ok(text) => {
                let mended = retarget(&text, |target| the_move.mend(source, source, target));
                plan = plan.put(source, Some(mended.into_bytes()));
            }
            Err(_) => plan.warnings.push(format!("the links in {source} were not updated")),
        }
    }
    Ok(plan)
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
    let loses_extension = entry.path.is_markdown() && !to.is_markdown();
    Ok(if loses_extension { NotePath::new(&format!("{path}.md"))? } else { to })
}

impl Move<'_> {
    /// A version of the moving file, with its links as they must be at the new place.
    fn mended(&self, bytes: Vec<u8>) -> Vec<u8> {
        match std::str::from_utf8(&bytes) {
            Ok(text) if self.from.is_markdown() => {
                retarget(text, |target| self.mend(self.from, self.to, target)).into_bytes()
            }
            _ => bytes,
        }
    }

    /// Moves the siblings of the file's conflicts too, and tells their tasks.
    fn take_along(&self, mut plan: Plan, conflicts: &[Conflict]) -> Result<Plan> {
        let view = self.view;
        let mut places = BTreeMap::from([(self.from, self.to.clone())]);
        for side in conflicts.iter().flat_map(|conflict| &conflict.sides) {
            let is_due = !places.contains_key(side)
                && sibling::original(side).is_some()
                && view.caller.grant.allows(Scope::Write, side);
            let Some(entry) = self.before.get(side.as_str()).filter(|_| is_due) else { continue };
            let bytes = self.mended(view.bytes(entry)?);
            let name = sibling::name(self.to.as_str().as_bytes(), &bytes);
            let place = NotePath::new(&String::from_utf8_lossy(&name))?;
            if self.before.get(place.as_str()).is_none() {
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
            let text = cairn_merge::task_after_moves(&view.text(task)?, record, place)?;
            plan = plan.also(&task.path, Some(text.into_bytes()));
        }
        Ok(plan)
    }

    /// How a link in the file that goes from `was` to `is` must be spelled to keep its meaning.
    fn mend(&self, was: &NotePath, is: &NotePath, target: &Target) -> Option<Retarget> {
        // Mending a link to a hidden file would spell out its path.
        let sees = |path: &NotePath| self.view.sees(path);
        let meaning = self.before.resolve_among(was, target, &sees);
        let (meant, by_alternative) = match (meaning, target) {
            (Resolution::Found { path, by_alternative }, _) => (path, by_alternative),
            // A link to what does not exist yet still means that place.
            (_, Target::Relative(destination)) if was != is => {
                (Target::resolve_relative(was, destination)?, false)
            }
            _ => return None,
        };
        let is_moving = meant == *self.from;
        let meant = if is_moving { self.to } else { &meant };
        let leads_there = |target: &Target| matches!(self.after.resolve_among(is, target, &sees), Resolution::Found { path, .. } if path == *meant);
        match target {
            _ if was == is && !is_moving => None,
            // A forge follows only the literal path, whatever else Cairn would forgive.
            Target::Relative(destination) => {
                let is_right = Target::resolve_relative(is, destination).as_ref() == Some(meant);
                (!is_right).then(|| Retarget::Destination(meant.link_from(is.folder())))
            }
            Target::Wiki { .. } if leads_there(target) => None,
            Target::Wiki { name, alternative } => {
                let old = alternative.as_ref().filter(|_| by_alternative).unwrap_or(name);
                let full = meant.as_str().strip_suffix(".md").unwrap_or(meant.as_str());
                let short = full.rsplit('/').next().unwrap_or(full);
                let is_enough = !old.contains('/')
                    && self.view.sees_everything()
                    && leads_there(&Target::Wiki { name: short.into(), alternative: None });
                let name = if is_enough { short } else { full }.to_owned();
                let spelled = if by_alternative { Retarget::Alternative } else { Retarget::Name };
                Some(spelled(name))
            }
        }
    }
}
