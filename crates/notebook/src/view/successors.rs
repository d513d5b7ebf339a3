//! From a note that matches to the notes that are shown for it.

use std::collections::HashMap;

use cairn_api::State;
use cairn_catalog::Walked;
use cairn_note::NotePath;

use crate::search::index::note_at;
use crate::view::View;
use crate::view::filter::Filter;

/// Leads from outdated notes to those that hold now, within one view and one filter.
pub(crate) struct Successors<'a> {
    view: &'a View<'a>,
    filter: &'a Filter,
    /// Every version of a fact tends to match the same query, so a chain is walked only once.
    ends: HashMap<NotePath, Vec<NotePath>>,
    walked: Walked,
}

impl<'a> Successors<'a> {
    pub(crate) fn new(view: &'a View<'a>, filter: &'a Filter) -> Self {
        Self { view, filter, ends: HashMap::new(), walked: Walked::default() }
    }

    /// Whether the note may be shown itself, or leads to one that no note before it led to.
    pub(crate) fn shows_more(&mut self, path: &NotePath) -> bool {
        if self.admits(path) {
            return true;
        }
        if !self.gives_way(path) {
            return false;
        }
        let ends = self.view.catalog.further_successors(path, &mut self.walked);
        !self.shown_of(ends).is_empty()
    }

    /// The note itself if it may be shown; else, if it is superseded, whichever of its successors
    /// may be.
    pub(crate) fn shown_for(&mut self, path: &NotePath) -> Vec<NotePath> {
        if self.admits(path) {
            return vec![path.clone()];
        }
        if !self.gives_way(path) {
            return Vec::new();
        }
        let (mut trail, mut at) = (Vec::new(), path.clone());
        while !self.ends.contains_key(&at) {
            match &self.view.catalog.superseded_by(&at)[..] {
                [next] if self.is_superseded(next) => {
                    trail.push(std::mem::replace(&mut at, next.clone()))
                }
                _ => {
                    let ends = self.shown_of(self.view.catalog.successors(&at));
                    self.ends.insert(at.clone(), ends);
                }
            }
        }
        let ends = self.ends[&at].clone();
        self.ends.extend(trail.into_iter().map(|path| (path, ends.clone())));
        ends
    }

    /// Those of a chain's `ends` that may be shown, and the versions that hold here in their place.
    fn shown_of(&self, mut ends: Vec<NotePath>) -> Vec<NotePath> {
        let entries = ends.iter().filter_map(|end| self.view.get(end));
        let standing = Vec::from_iter(entries.flat_map(|end| self.view.standing_before(&end)));
        ends.splice(..0, standing.into_iter().map(|entry| entry.path.clone()));
        ends.retain(|end| self.admits(end));
        ends
    }

    fn admits(&self, path: &NotePath) -> bool {
        note_at(self.view.catalog, path).is_some_and(|entry| self.filter.admits(self.view, &entry))
    }

    fn gives_way(&self, path: &NotePath) -> bool {
        !self.filter.all && self.is_superseded(path) && self.view.sees(path)
    }

    fn is_superseded(&self, path: &NotePath) -> bool {
        self.view.state(path) == State::Superseded
    }
}
