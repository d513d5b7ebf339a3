//! What a caller sees of the ties between notes: links, versions of a fact, and conflicts.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use cairn_api::State;
use cairn_catalog::{Conflict, Entry, Resolution};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{ConflictRecord, NotePath, Target, as_argument};

use crate::view::View;

impl<'a> View<'a> {
    /// The files that a note links to.
    pub(crate) fn links(&self, path: &NotePath) -> Vec<NotePath> {
        self.seen(self.catalog.links_among(path, &|path| self.sees(path)))
    }

    /// The notes that link to a file.
    pub(crate) fn backlinks(&self, path: &NotePath) -> Vec<NotePath> {
        self.seen(self.catalog.backlinks_among(path, &|path| self.sees(path)))
    }

    /// Those behind the first `limit` links to it.
    pub(crate) fn some_backlinks(&self, path: &NotePath, limit: usize) -> Vec<NotePath> {
        self.seen(self.catalog.some_backlinks(path, &|path| self.sees(path), limit))
    }

    /// The file that a link in the note at `from` leads to, and whether its alternative named that.
    pub(crate) fn follow(&self, from: &NotePath, target: &Target) -> Option<(NotePath, bool)> {
        match self.catalog.resolve_among(from, target, &|path| self.sees(path)) {
            Resolution::Found { path, by_alternative } => Some((path, by_alternative)),
            _ => None,
        }
    }

    /// What is wrong with a note, each with file and line.
    pub(crate) fn problems(&self, path: &NotePath) -> Vec<String> {
        self.catalog.problems(path, &|path| self.sees(path))
    }

    /// The same, as bare messages.
    pub(crate) fn flaws(&self, path: &NotePath) -> Vec<String> {
        let flaws = self.catalog.flaws(path, &|path| self.sees(path));
        flaws.into_iter().map(|flaw| flaw.message).collect()
    }

    /// What is wrong with one link in the note at `from`.
    pub(crate) fn link_problem(&self, from: &NotePath, link: &Target) -> Option<String> {
        self.catalog.link_problem(from, link, &|path| self.sees(path))
    }

    /// The notes that supersede one, with whatever code.
    pub(crate) fn superseded_by(&self, path: &NotePath) -> Vec<NotePath> {
        self.seen(self.catalog.superseded_by(path))
    }

    /// The notes that one supersedes or retracts.
    pub(crate) fn earlier(&self, path: &NotePath) -> Vec<NotePath> {
        let [earlier, _] = self.catalog.around_in_chain(path);
        self.seen(earlier)
    }

    /// The notes that supersede or retract one.
    pub(crate) fn later(&self, path: &NotePath) -> Vec<NotePath> {
        let [_, later] = self.catalog.around_in_chain(path);
        self.seen(later)
    }

    /// A note that holds now in place of an outdated one.
    pub(crate) fn successor(&self, path: &NotePath) -> Option<NotePath> {
        self.catalog.successors(path).into_iter().find(|path| self.sees(path))
    }

    /// Refuses a note whose text is history, and points to the one that took its place.
    pub(crate) fn require_current(&self, entry: &Entry) -> Result<()> {
        let path = &entry.path;
        let how = match self.state(path) {
            State::Superseded => "has been superseded",
            State::Retracted => "has been retracted",
            State::Sibling => {
                let message = format!("\"{path}\" is one side of a conflict, and is kept as it is");
                return Err(Error::with_step(ErrorCode::Immutable, message, Step::SeeConflicts));
            }
            _ => return Ok(()),
        };
        let step = match self.successor(path) {
            Some(latest) => Step::UseSuccessor(as_argument(&latest)),
            None => Step::Supersede(as_argument(path)),
        };
        Err(Error::with_step(ErrorCode::Superseded, format!("\"{path}\" {how}"), step))
    }

    /// The versions of the same fact, oldest first: this one, and about `reach` on each side of it.
    pub(crate) fn chain(&self, path: &NotePath, reach: usize) -> Vec<NotePath> {
        let mut seen = HashSet::from([path.clone()]);
        let [before, after] = [0, 1].map(|direction| {
            let (mut found, mut next) = (Vec::new(), VecDeque::from([path.clone()]));
            while let Some(path) = next.pop_front().filter(|_| found.len() < reach) {
                let mut around =
                    std::mem::take(&mut self.catalog.around_in_chain(&path)[direction]);
                around.retain(|path| self.sees(path) && seen.insert(path.clone()));
                found.extend(around.iter().take(reach).cloned());
                next.extend(around);
            }
            found
        });
        before.into_iter().rev().chain([path.clone()]).chain(after).collect()
    }

    /// Tasks and work in progress, newest first.
    pub(crate) fn active_work(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.with_what_stands(self.catalog.active_work())
    }

    /// The decisions in force, newest first.
    pub(crate) fn decisions(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.with_what_stands(self.catalog.decisions())
    }

    /// The catalog lists only the latest version of each, which may not be the one that holds here.
    fn with_what_stands(
        &self,
        latest: impl Iterator<Item = Arc<Entry>>,
    ) -> impl Iterator<Item = Arc<Entry>> {
        let seen = latest.filter(|entry| self.sees(&entry.path));
        seen.flat_map(|entry| self.standing_before(&entry).into_iter().chain([entry]))
    }

    /// The pinned notes, in any state.
    pub(crate) fn pinned(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.catalog.pinned().filter(|entry| self.sees(&entry.path))
    }

    /// The notes that apply to a file of the code or cite it, in any state.
    pub(crate) fn covering(&self, file: &str) -> Vec<Arc<Entry>> {
        self.catalog.covering(file).into_iter().filter(|entry| self.sees(&entry.path)).collect()
    }

    /// The note that has this id, in any state.
    pub(crate) fn with_id(&self, id: &str) -> Option<Arc<Entry>> {
        let found = self.catalog.find_among(id, &|path| self.sees(path));
        found.into_iter().find(|entry| entry.meta().is_some())
    }

    /// The open conflicts whose every side the caller may see.
    pub(crate) fn conflicts(&self) -> Vec<Conflict> {
        let mut conflicts = self.conflicts_here();
        conflicts.retain(|open| open.sides.iter().chain([&open.path]).all(|path| self.sees(path)));
        conflicts
    }

    /// The task of one of those. It is for Cairn to read and to close, wherever it lies.
    pub(crate) fn task_of(&self, conflict: &Conflict) -> Option<(Arc<Entry>, ConflictRecord)> {
        let task = self.catalog.get(conflict.task.as_ref()?.as_str())?;
        let record = task.meta()?.conflict.clone()?;
        Some((task, record))
    }

    fn seen(&self, mut paths: Vec<NotePath>) -> Vec<NotePath> {
        paths.retain(|path| self.sees(path));
        paths
    }
}
