//! Whether the conflict in a task is open, and where its files are now.
//!
//! A task names the paths of its day. Whatever moved under the same name is found again here, from
//! the files alone; the writer brings the task itself up to date.

use std::sync::Arc;

use cairn_note::{ConflictRecord, NotePath};

use crate::files::Files;
use crate::keys::dispute_key;
use crate::lineage::Lineage;
use crate::name::{Facet, Key, Name};
use crate::resolve::only;
use crate::{Conflict, ConflictKind, Entry, State};

/// The conflicts that tasks record, as the files and the notes' states leave them.
#[derive(Clone, Copy)]
pub(crate) struct Disputes<'a> {
    pub(crate) files: &'a Files,
    pub(crate) lineage: &'a Lineage,
}

impl<'a> Disputes<'a> {
    /// The tasks whose conflicts may be open, depending on which files are there.
    pub(crate) fn tasks(self) -> impl Iterator<Item = (&'a Arc<Entry>, &'a ConflictRecord)> {
        self.tasks_under(Key::list(Facet::ConflictTask))
    }

    /// The files that a task contests, as far as that can depend on the file at `path`.
    pub(crate) fn through(self, path: &NotePath) -> Vec<NotePath> {
        let record = self.files.get(path).and_then(|entry| entry.unresolved_record());
        let names = record.into_iter().flat_map(ConflictRecord::paths).chain([path]);
        let conflicts = names.flat_map(|name| self.open_under(dispute_key(name)));
        conflicts.map(|conflict| conflict.path).collect()
    }

    /// The open conflicts that have a task, in the order of the tasks' paths.
    pub(crate) fn open(self) -> impl Iterator<Item = Conflict> {
        self.open_under(Key::list(Facet::ConflictTask))
    }

    pub(crate) fn is_disputed(self, path: &NotePath) -> bool {
        self.open_under(dispute_key(path)).any(|conflict| conflict.path == *path)
    }

    fn tasks_under(self, key: Key) -> impl Iterator<Item = (&'a Arc<Entry>, &'a ConflictRecord)> {
        self.files.postings.entries(key).filter_map(|task| Some((task, task.unresolved_record()?)))
    }

    fn open_under(self, key: Key) -> impl Iterator<Item = Conflict> {
        let state = move |task: &Entry| self.lineage.state(self.files, &task.path);
        let current = self.tasks_under(key).filter(move |(task, _)| state(task) == State::Current);
        current.filter_map(move |(task, record)| self.dispute(task, record))
    }

    fn dispute(self, task: &Entry, record: &ConflictRecord) -> Option<Conflict> {
        let mut sides: Vec<_> = record.sides.iter().map(|side| self.side_now(side)).collect();
        let path = self.file_now(record, &sides);
        sides.iter_mut().filter(|side| **side == &record.path).for_each(|side| *side = path);

        // A task that is done stays open for as long as there is something to choose between.
        let exists = |side: &&NotePath| self.files.entries.contains_key(*side);
        let is_open = match (task.is_finished(), &record.choice) {
            (false, _) => true,
            (true, Some(_)) => sides.iter().any(exists),
            (true, None) => {
                !sides.is_empty()
                    && sides.iter().all(|side| exists(side) && !self.is_waited_on(side))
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
    fn is_waited_on(self, side: &NotePath) -> bool {
        let mut tasks = self.tasks_under(dispute_key(side));
        tasks.any(|(task, record)| task.awaits_choice(record) && record.sides.contains(side))
    }

    /// A sibling's name holds a digest of its text, so it is known in any folder.
    fn side_now(self, side: &'a NotePath) -> &'a NotePath {
        if self.files.entries.contains_key(side) {
            return side;
        }
        let found = self.named_like(Name::of(side).tail_key(Facet::Sibling, 1), side);
        only(found.filter(|path| !self.is_waited_on(path))).unwrap_or(side)
    }

    /// An atomic note is known by its id, and any other file by the siblings that went with it.
    fn file_now(self, record: &'a ConflictRecord, sides: &[&NotePath]) -> &'a NotePath {
        let path = &record.path;
        if self.files.entries.contains_key(path) {
            return path;
        }
        let by_id = || {
            let key = Name::new(path.id().shortid()?).key(Facet::Shortid);
            only(self.named_like(key, path))
        };
        let beside = |side: &&NotePath| {
            let place = format!("{}/{}", side.folder(), path.name());
            let file = self.files.entries.get(place.trim_start_matches('/'))?;
            (!file.is_derived()).then_some(&file.path)
        };
        let mut moved = sides.iter().filter(|side| !record.sides.contains(side));
        by_id().or_else(|| moved.find_map(beside)).unwrap_or(path)
    }

    /// The files under `key` with the name of `path`. A hidden folder is some editor's trash.
    fn named_like(self, key: Key, path: &'a NotePath) -> impl Iterator<Item = &'a NotePath> {
        let paths = self.files.postings.entries(key).map(|entry| &entry.path);
        paths.filter(|other| other.name() == path.name() && !other.is_hidden())
    }
}
