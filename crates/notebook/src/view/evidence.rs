//! What is true in the caller's checkout of the code.
//!
//! The catalog knows one history of each fact, for all branches. Here a successor takes over only
//! once its code is there.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use cairn_api::Cited;
use cairn_catalog::{Conflict, ConflictKind, Entry, State};
use cairn_evidence::{Evidence, Judge, Verdict};
use cairn_note::NotePath;
use parking_lot::Mutex;

use crate::view::View;

/// How far along a chain another version is looked for that holds here.
const VERSIONS: usize = 100;

/// The caller's code, for one request.
pub(crate) struct Code<'a> {
    pub(crate) judge: Judge<'a>,
    /// So that each note is judged once, and alike throughout the answer.
    verdicts: Mutex<HashMap<NotePath, Arc<[Verdict]>>>,
    in_conflicts: OnceLock<HashSet<NotePath>>,
}

impl<'a> Code<'a> {
    pub(crate) fn new(judge: Judge<'a>) -> Self {
        Self { judge, verdicts: Mutex::default(), in_conflicts: OnceLock::new() }
    }
}

impl<'a> View<'a> {
    /// One for each place that the note cites.
    pub(crate) fn verdicts(&self, entry: &Entry) -> Arc<[Verdict]> {
        let (Some(meta), Some(grounds)) = (entry.meta(), entry.grounds()) else {
            return Arc::default();
        };
        let Some(Code { judge, verdicts, .. }) = self.code else {
            return grounds.cites.iter().map(Verdict::unknown).collect();
        };
        verdicts
            .lock()
            .entry(entry.path.clone())
            .or_insert_with(|| judge.verdicts(meta).into())
            .clone()
    }

    /// Judges the current ones of many notes in the order of their files, so that each of those is read once.
    pub(crate) fn judge_all(&self, entries: impl Iterator<Item = Arc<Entry>>) {
        let file = |entry: Arc<Entry>| Some((entry.grounds()?.cites.first()?.path.clone(), entry));
        let current = entries.filter(|entry| self.catalog.state_of(entry) == State::Current);
        let mut citing = Vec::from_iter(current.filter_map(file));
        citing.sort_by(|(one, _), (other, _)| one.cmp(other));
        citing.iter().for_each(|(_, entry)| drop(self.verdicts(entry)));
    }

    /// `None` if the note cites nothing.
    pub(crate) fn evidence(&self, entry: &Entry) -> Option<Evidence> {
        entry.grounds().filter(|grounds| !grounds.cites.is_empty())?;
        Some(Evidence::of_all(&self.verdicts(entry)))
    }

    pub(crate) fn is_in_doubt(&self, entry: &Entry) -> bool {
        self.evidence(entry).is_some_and(Evidence::is_in_doubt)
    }

    pub(crate) fn is_unmerged(&self, entry: &Entry) -> bool {
        self.evidence(entry) == Some(Evidence::Unmerged)
    }

    /// Whether a note that the notebook has as superseded is current here all the same.
    pub(crate) fn still_stands(&self, path: &NotePath) -> bool {
        let (Some(old), Some(_)) = (self.catalog.get(path.as_str()), self.code) else {
            return false;
        };
        let says_so_itself =
            old.meta().is_some_and(|meta| meta.status.as_deref() == Some("superseded"));
        let (mut next, mut seen) = (self.catalog.superseded_by(path), HashSet::new());
        if says_so_itself || next.is_empty() || self.catalog.state(path) != State::Superseded {
            return false;
        }
        while let Some(later) = next.pop() {
            let waits = self.get(&later).is_some_and(|later| self.waits_for_code(&later, &old));
            if !waits || seen.len() == VERSIONS {
                return false;
            }
            if seen.insert(later.clone()) {
                next.extend(self.catalog.superseded_by(&later));
            }
        }
        true
    }

    /// Whether this checkout has yet to get the code of a `later` version, or has gone back to that of
    /// the `old` one. A note that only corrected a misreading never gives way to it again.
    fn waits_for_code(&self, later: &Entry, old: &Entry) -> bool {
        let followed_the_code = later.grounds().is_some_and(|grounds| grounds.code_changed);
        match self.evidence(later) {
            Some(Evidence::Unmerged) => true,
            Some(Evidence::Changed | Evidence::Gone) => {
                followed_the_code && self.evidence(old) == Some(Evidence::Holds)
            }
            // Without history, as in a shallow clone, the lines themselves still tell.
            Some(Evidence::Unknown) => {
                followed_the_code && self.has_the_lines_of(old) && !self.has_the_lines_of(later)
            }
            Some(Evidence::Holds) | None => false,
        }
    }

    fn has_the_lines_of(&self, entry: &Entry) -> bool {
        self.code.zip(entry.meta()).is_some_and(|(code, meta)| code.judge.has_the_lines_of(meta))
    }

    /// The earlier versions of a fact that are current here, although `entry` supersedes them.
    pub(crate) fn standing_before(&self, entry: &Arc<Entry>) -> Vec<Arc<Entry>> {
        let (mut standing, mut seen, mut next) = (Vec::new(), HashSet::new(), vec![entry.clone()]);
        while let Some(later) = next.pop().filter(|_| seen.len() < VERSIONS) {
            if self.code.is_some()
                && self.evidence(&later).is_some_and(|evidence| evidence != Evidence::Holds)
            {
                let [earlier, _] = self.catalog.around_in_chain(&later.path);
                for earlier in earlier.iter().filter_map(|path| self.get(path)) {
                    if self.catalog.state_of(&earlier) == State::Superseded
                        && seen.insert(earlier.path.clone())
                    {
                        standing.extend(self.still_stands(&earlier.path).then(|| earlier.clone()));
                        next.push(earlier);
                    }
                }
            }
        }
        standing
    }

    /// The catalog's conflicts, but for forks whose ends belong to different branches.
    pub(super) fn conflicts_here(&self) -> Vec<Conflict> {
        let is_here = |side: &&NotePath| self.get(side).is_none_or(|side| !self.is_unmerged(&side));
        let mut conflicts = self.catalog.conflicts();
        conflicts.retain(|open| {
            open.kind != ConflictKind::Fork || open.sides.iter().filter(is_here).count() > 1
        });
        conflicts
    }

    pub(super) fn is_contested(&self, entry: &Entry) -> bool {
        let in_conflicts = || {
            self.conflicts_here()
                .into_iter()
                .flat_map(|open| open.sides.into_iter().chain([open.path]))
                .collect()
        };
        self.catalog.is_contested(&entry.path)
            && self.code.is_none_or(|code| {
                code.in_conflicts.get_or_init(in_conflicts).contains(&entry.path)
            })
    }
}

pub(crate) fn on_the_wire(evidence: Evidence) -> cairn_api::Evidence {
    match evidence {
        Evidence::Holds => cairn_api::Evidence::Holds,
        Evidence::Changed => cairn_api::Evidence::Changed,
        Evidence::Gone => cairn_api::Evidence::Gone,
        Evidence::Unmerged => cairn_api::Evidence::Unmerged,
        Evidence::Unknown => cairn_api::Evidence::Unknown,
    }
}

pub(crate) fn cited(verdict: &Verdict) -> Cited {
    let place =
        Cited::default().path(&verdict.path).lines(verdict.lines.map(|lines| lines.to_string()));
    place.evidence(on_the_wire(verdict.evidence))
}
