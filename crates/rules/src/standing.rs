//! What a change does to notes whose files it does not touch.
//!
//! A header can hide another note or mark it contested. Adding or removing a file can change what
//! an older header means. So the catalog is asked about each such note, before and after.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use cairn_catalog::{Catalog, Entry, FlawKind, State, Walked};
use cairn_note::{Meta, NotePath};

use crate::{Gate, Reason, Scope};

/// A file of the catalog, and what it would hold. `None` removes it.
pub(crate) type Replacement<'a> = (&'a NotePath, Option<&'a Arc<Entry>>);

/// All that readers are told about whether to trust a note.
#[derive(PartialEq)]
struct Standing {
    state: State,
    /// How many notes supersede or retract it. Which they are changes when one is merely moved.
    successors: usize,
    is_contested: bool,
    is_shadowed: bool,
}

impl Standing {
    fn of(catalog: &Catalog, path: &NotePath) -> Self {
        let [_, successors] = catalog.around_in_chain(path);
        Self {
            state: catalog.state(path),
            successors: successors.len(),
            is_contested: catalog.is_contested(path),
            is_shadowed: catalog.is_shadowed(path),
        }
    }
}

/// `before` with `files` replaced, unless that changes the standing of a note which the offer may
/// not change.
pub(crate) fn apply(
    gate: &Gate,
    before: &Catalog,
    files: &[Replacement],
) -> Result<Catalog, Reason> {
    let (mut after, mut reached) = (before.clone(), BTreeSet::new());
    reached.extend(after.replace_all(owned(files)));
    for catalog in [before, &after] {
        reached.extend(files.iter().flat_map(|(path, _)| catalog.disputed_through(path)));
    }
    if gate.guards_review() || gate.guards_filters() {
        // A fork makes the far ends of a chain contested.
        let mut ends = Vec::new();
        for catalog in [before, &after] {
            let walked = &mut Walked::default();
            ends.extend(reached.iter().flat_map(|note| catalog.further_successors(note, walked)));
        }
        reached.extend(ends);
    }
    for (path, _) in files {
        reached.remove(*path);
    }
    reached.iter().try_for_each(|note| check_note(gate, [before, &after], note))?;
    Ok(after)
}

fn owned(files: &[Replacement]) -> Vec<(NotePath, Option<Arc<Entry>>)> {
    files.iter().map(|&(path, new)| (path.clone(), new.cloned())).collect()
}

fn check_note(gate: &Gate, [before, after]: [&Catalog; 2], note: &NotePath) -> Result<(), Reason> {
    let Some(entry) = before.get(note.as_str()) else { return Ok(()) };
    if gate.confined_grant().is_some_and(|grant| !grant.allows(Scope::Write, note))
        && before.state(note) != after.state(note)
    {
        return Err(Reason::ForbiddenEffect(note.clone()));
    }
    let has_changed = || Standing::of(before, note) != Standing::of(after, note);
    // A tombstone or a fork's resolution would repeat its words outside the filter.
    if let Some(filter) = gate.surroundings.filter_on(note)
        && gate.guards_filters()
        && note.is_markdown()
        && has_changed()
    {
        return Err(Reason::FilteredNote { note: note.clone(), filter: filter.into() });
    }
    if gate.guards_review() && gate.config.review.covers(&entry) && has_changed() {
        return Err(Reason::NeedsReview(note.as_str().into()));
    }
    Ok(())
}

/// A confined caller names in a header only notes that they could change, and names them exactly:
/// a looser name could come to mean another note, once the one that it means now is gone.
pub(crate) fn check_claims(
    gate: &Gate,
    file: Replacement,
    all: &[Replacement],
) -> Result<(), Reason> {
    let Some(grant) = gate.confined_grant() else { return Ok(()) };
    let require = |path: &NotePath| match grant.allows(Scope::Write, path) {
        true => Ok(()),
        false => Err(Reason::Forbidden(Scope::Write, path.clone())),
    };
    let old = |path: &NotePath| gate.catalog.get(path.as_str());
    if let Some(record) = old(file.0).as_ref().and_then(|old| old.meta()?.conflict.as_ref()) {
        require(&record.path)?;
    }
    for name in file.1.and_then(|new| new.meta()).into_iter().flat_map(claims) {
        let is_exact = |path: &NotePath| name == path.as_str() || name == path.id().as_str();
        let was_made = |path| {
            old(path)
                .is_some_and(|old| old.meta().into_iter().flat_map(claims).any(|old| old == name))
        };
        if all.iter().any(|(path, _)| is_exact(path) || was_made(path)) {
            continue;
        }
        let meant = gate.catalog.find_among(name, &|path| grant.allows(Scope::Read, path));
        let exact = meant.iter().map(|entry| &entry.path).filter(|path| is_exact(path));
        exact.map(require).reduce(Result::or).unwrap_or_else(|| {
            let meant = meant.first().map(|entry| entry.path.clone());
            Err(Reason::LooseClaim { name: name.into(), meant })
        })?;
    }
    Ok(())
}

/// For each of `files`, a name that its header gains and that means no note. A note which is still
/// in a proposal would otherwise arrive superseded, retracted or contested.
pub(crate) fn unknown_claims<'a>(
    before: &Catalog,
    files: &[Replacement<'a>],
) -> HashMap<&'a NotePath, String> {
    let old = Vec::from_iter(files.iter().filter_map(|(path, _)| before.get(path.as_str())));
    let made: HashSet<_> = old.iter().filter_map(|old| old.meta()).flat_map(claims).collect();
    let after = LazyCell::new(|| {
        let mut after = before.clone();
        after.replace_all(owned(files));
        after
    });
    let unknown = |&(path, new): &Replacement<'a>| {
        let meta = new?.meta().filter(|meta| claims(meta).any(|name| !made.contains(name)))?;
        let dangling =
            after.flaws(path, &|_| true).into_iter().filter_map(|flaw| match flaw.kind {
                FlawKind::DanglingClaim(name) => Some(name),
                _ => None,
            });
        let contested = meta.conflict.iter().map(|record| record.path.to_string());
        let mut names = dangling.chain(contested.filter(|name| after.get(name).is_none()));
        Some((path, names.find(|name| !made.contains(name.as_str()))?))
    };
    files.iter().filter_map(unknown).collect()
}

fn claims(meta: &Meta) -> impl Iterator<Item = &str> {
    let contested =
        meta.conflict.iter().flat_map(|record| record.sides.iter().chain([&record.path]));
    let named = meta.supersedes.iter().chain(&meta.superseded_by).chain(&meta.retracts);
    named.map(String::as_str).chain(contested.map(NotePath::as_str))
}
