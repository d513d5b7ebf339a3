//! What has become of the notes that a reader takes to be current.

use cairn_api::{ContextItem, Correction, Recall, State};
use cairn_error::Result;
use cairn_note::NotePath;

use crate::operations::brief::{Extent, brief};
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::successors::Successors;

/// More at once would not fit into a prompt. The reader asks again about the rest.
const AT_ONCE: usize = 20;

/// A fork has a few ends at most, unless something has gone wrong.
const ENDS: usize = 3;

pub(super) fn corrections(view: &View, recall: &Recall) -> Result<Vec<Correction>> {
    let outdated =
        recall.believed.iter().filter_map(|id| correction(view, id, &recall.doubted).transpose());
    outdated.take(AT_ONCE).collect()
}

fn correction(view: &View, id: &String, doubted: &[String]) -> Result<Option<Correction>> {
    let Some(entry) = view.with_id(id) else {
        let note = ContextItem::default().id(id);
        return Ok(Some(Correction::default().note(note).state(State::Deleted)));
    };
    let state = view.state(&entry.path);
    let (filter, is_current) = (Filter::default(), state == State::Current);
    let mut by = match state {
        State::Superseded | State::Retracted => {
            Successors::new(view, &filter).shown_for(&entry.path)
        }
        State::Current
            if !doubted.contains(id) && (view.is_in_doubt(&entry) || view.is_unmerged(&entry)) =>
        {
            let standing =
                view.standing_before(&entry).into_iter().filter(|old| filter.admits(view, old));
            standing.map(|old| old.path.clone()).collect()
        }
        _ => return Ok(None),
    };
    let withdrawal = (by.is_empty() && !is_current).then(|| view.fate(&entry.path)).transpose()?;
    let state = match withdrawal.and_then(|fate| fate.withdrawals.into_iter().next()) {
        Some(tombstone) => {
            by.push(NotePath::new(&tombstone.path)?);
            State::Retracted
        }
        None => state,
    };
    let by = by.iter().filter_map(|path| view.get(path)).take(ENDS);
    let by = by.map(|entry| brief(view, &entry, Extent::Whole)).collect::<Result<Vec<_>>>()?;
    let note = brief(view, &entry, Extent::Summary)?.id(id).text("");
    Ok(Some(Correction::default().note(note).state(state).by(by)))
}
