//! Where the corrections of a note end, however many there have been and however they have forked.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use cairn_api::{Fate, State};
use cairn_catalog::Entry;
use cairn_error::Result;
use cairn_note::NotePath;

use crate::view::View;

/// Of a reason for a withdrawal.
const REASON_BYTES: usize = 2000;

impl View<'_> {
    /// It goes through versions that the caller may not see, and names none of them.
    pub(crate) fn fate(&self, path: &NotePath) -> Result<Fate> {
        let (mut current, mut tombstones) = (Vec::new(), Vec::new());
        let is_outdated = matches!(self.state(path), State::Superseded | State::Retracted);
        let mut next = VecDeque::from_iter(is_outdated.then(|| path.clone()));
        let mut seen = HashSet::from([path.clone()]);
        while let Some(path) = next.pop_front() {
            let [_, later] = self.catalog.around_in_chain(&path);
            let later =
                Vec::from_iter(later.iter().filter_map(|path| self.catalog.get(path.as_str())));
            // A withdrawal that something has superseded since is not the last word.
            let is_an_end = later.iter().all(|entry| {
                entry.is_tombstone() && self.catalog.superseded_by(&entry.path).is_empty()
            });
            for entry in later.into_iter().filter(|entry| seen.insert(entry.path.clone())) {
                match self.state(&entry.path) {
                    State::Current if self.is_unmerged(&entry) => {}
                    State::Current => current.push(entry),
                    _ if is_an_end => tombstones.push(entry),
                    _ => next.push_back(entry.path.clone()),
                }
            }
        }
        tombstones.retain(|tombstone| current.is_empty() && self.sees(&tombstone.path));
        let with_reason = |tombstone: &Arc<Entry>| {
            Ok(self.summary(tombstone).body(self.start_of_body(tombstone, REASON_BYTES)?))
        };
        Ok(Fate {
            withdrawals: tombstones.iter().map(with_reason).collect::<Result<_>>()?,
            current: current.iter().filter_map(|entry| self.summary_of(&entry.path)).collect(),
        })
    }
}
