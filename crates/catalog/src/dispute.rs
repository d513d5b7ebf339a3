//! Whether the conflict in a task is open, and where its files are now.
//!
//! A task names the paths of its day. Whatever moved under the same name is found again here, from
//! the files alone; the writer brings the task itself up to date.

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_note::{ConflictRecord, NotePath};

use crate::name::{Facet, Key, Name};
use crate::{Catalog, Conflict, ConflictKind, Entry, State};

/// The keys of a task whose conflict may be open.
pub(crate) fn keys(task: &Entry) -> impl Iterator<Item = Key> {
    let names = |record| ConflictRecord::paths(record).map(name_key);
    let keys = move |record| names(record).chain([Key::list(Facet::ConflictTask)]);
    unsettled_record(task).into_iter().flat_map(keys).collect::<BTreeSet<_>>().into_iter()
}

fn name_key(path: &NotePath) -> Key {
    Key::new(Facet::Dispute, path.name())
}

/// The record of a task, unless the task alone shows that its conflict is over.
fn unsettled_record(task: &Entry) -> Option<&ConflictRecord> {
    let record = task.note()?.conflict.as_ref().filter(|record| !record.is_chosen())?;
    let has_siblings = record.kind == cairn_note::ConflictKind::Edit;
    (is_waiting(task, record) || has_siblings).then_some(record)
}

/// Release 0.1.0 recorded no choice, and only marked the task done.
fn is_waiting(task: &Entry, record: &ConflictRecord) -> bool {
    record.choice.is_some() || !task.is_finished()
}

impl Catalog {
    /// The tasks whose conflicts may be open, depending on which files are there.
    pub fn conflict_tasks(&self) -> impl Iterator<Item = (&Arc<Entry>, &ConflictRecord)> {
        self.tasks_under(Key::list(Facet::ConflictTask))
    }

    /// The files that a task contests, as far as that can depend on the file at `path`.
    pub fn disputed_through(&self, path: &NotePath) -> Vec<NotePath> {
        let record = self.entries.get(path).and_then(|entry| unsettled_record(entry));
        let names = record.into_iter().flat_map(ConflictRecord::paths).chain([path]);
        let conflicts = names.flat_map(|name| self.disputes_under(name_key(name)));
        conflicts.map(|conflict| conflict.path).collect()
    }

    /// The open conflicts that have a task, in the order of the tasks' paths.
    pub(crate) fn disputes(&self) -> impl Iterator<Item = Conflict> {
        self.disputes_under(Key::list(Facet::ConflictTask))
    }

    pub(crate) fn is_disputed(&self, path: &NotePath) -> bool {
        self.disputes_under(name_key(path)).any(|conflict| conflict.path == *path)
    }

    fn tasks_under(&self, key: Key) -> impl Iterator<Item = (&Arc<Entry>, &ConflictRecord)> {
        self.postings.entries(key).filter_map(|task| Some((task, unsettled_record(task)?)))
    }

    fn disputes_under(&self, key: Key) -> impl Iterator<Item = Conflict> {
        let current =
            self.tasks_under(key).filter(|(it, _)| self.state(&it.path) == State::Current);
        current.filter_map(|(task, record)| self.dispute(task, record))
    }

    fn dispute(&self, task: &Entry, record: &ConflictRecord) -> Option<Conflict> {
        let mut sides: Vec<_> = record.sides.iter().map(|side| self.side_now(side)).collect();
        let path = self.file_now(record, &sides);
        sides.iter_mut().filter(|side| **side == &record.path).for_each(|side| *side = path);

        // A task that is done stays open for as long as there is something to choose between.
        let exists = |side: &&NotePath| self.entries.contains_key(*side);
        let is_open = match (task.is_finished(), &record.choice) {
            (false, _) => true,
            (true, Some(_)) => sides.iter().any(exists),
            (true, None) => {
                !sides.is_empty() && sides.iter().all(|it| exists(it) && !self.is_waited_on(it))
            }
        };
        is_open.then(|| Conflict {
            id: task.path.id().to_string(),
            kind: match record.kind {
                cairn_note::ConflictKind::Edit => ConflictKind::Edit,
                cairn_note::ConflictKind::Delete => ConflictKind::Delete,
            },
            title: task.title().to_owned(),
            path: path.clone(),
            task: Some(task.path.clone()),
            sides: sides.into_iter().cloned().collect(),
        })
    }

    /// Whether a task that waits for a choice has a side at this very path.
    fn is_waited_on(&self, side: &NotePath) -> bool {
        let mut tasks = self.tasks_under(name_key(side));
        tasks.any(|(task, record)| is_waiting(task, record) && record.sides.contains(side))
    }

    /// A sibling's name holds a digest of its text, so it is known in any folder.
    fn side_now<'a>(&'a self, side: &'a NotePath) -> &'a NotePath {
        if self.entries.contains_key(side) {
            return side;
        }
        let found = self.named_like(Name::of(side).tail_key(Facet::Sibling, 1), side);
        only(found.filter(|path| !self.is_waited_on(path))).unwrap_or(side)
    }

    /// An atomic note is known by its id, and any other file by the siblings that went with it.
    fn file_now<'a>(&'a self, record: &'a ConflictRecord, sides: &[&NotePath]) -> &'a NotePath {
        let path = &record.path;
        if self.entries.contains_key(path) {
            return path;
        }
        let by_id = || {
            let key = Name::new(path.id().shortid()?).key(Facet::Shortid);
            only(self.named_like(key, path))
        };
        let beside = |side: &&NotePath| {
            let place = format!("{}/{}", side.folder(), path.name());
            Some(&self.get(place.trim_start_matches('/')).filter(|it| !it.is_derived())?.path)
        };
        let mut moved = sides.iter().filter(|side| !record.sides.contains(side));
        by_id().or_else(|| moved.find_map(beside)).unwrap_or(path)
    }

    /// Those under `key` with the name of `path`. A hidden folder is some editor's trash.
    fn named_like<'a>(
        &'a self,
        key: Key,
        path: &'a NotePath,
    ) -> impl Iterator<Item = &'a NotePath> {
        let paths = self.postings.entries(key).map(|entry| &entry.path);
        paths.filter(|other| other.name() == path.name() && !other.is_hidden())
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
