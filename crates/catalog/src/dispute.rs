//! Whether the conflict in a task is open, and where its files are now.
//!
//! A task names the paths of its day. Whatever moved under the same name is found again here, from
//! the files alone; the writer brings the task itself up to date.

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

impl Disputes<'_> {
    /// The files that a task contests, as far as that can depend on the file at `path`.
    pub(crate) fn through(self, path: &NotePath) -> Vec<NotePath> {
        let entry = self.files.get(path);
        let record = entry.as_ref().and_then(|entry| entry.unresolved_record());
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

    fn open_under(self, key: Key) -> impl Iterator<Item = Conflict> {
        let current =
            self.files.posted(key).filter(move |task| self.lineage.state(task) == State::Current);
        current.filter_map(move |task| self.dispute(&task, task.unresolved_record()?))
    }

    fn dispute(self, task: &Entry, record: &ConflictRecord) -> Option<Conflict> {
        let mut sides: Vec<_> = record.sides.iter().map(|side| self.side_now(side)).collect();
        let path = self.file_now(record, &sides);
        sides.iter_mut().filter(|side| **side == record.path).for_each(|side| *side = path.clone());

        // A task that is done stays open for as long as there is something to choose between.
        let exists = |side: &NotePath| self.files.entries.contains(side.as_str());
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
            path,
            task: Some(task.path.clone()),
            sides,
        })
    }

    /// Whether a task that waits for a choice has a side at this very path.
    fn is_waited_on(self, side: &NotePath) -> bool {
        self.files.posted(dispute_key(side)).any(|task| {
            let record = task.unresolved_record();
            record.is_some_and(|record| task.awaits_choice(record) && record.sides.contains(side))
        })
    }

    /// A sibling's name holds a digest of its text, so it is known in any folder.
    fn side_now(self, side: &NotePath) -> NotePath {
        if self.files.entries.contains(side.as_str()) {
            return side.clone();
        }
        let found = self.named_like(Name::of(side).tail_key(Facet::Sibling, 1), side);
        only(found.filter(|path| !self.is_waited_on(path))).unwrap_or_else(|| side.clone())
    }

    /// An atomic note is known by its id, and any other file by the siblings that went with it.
    fn file_now(self, record: &ConflictRecord, sides: &[NotePath]) -> NotePath {
        let path = &record.path;
        if self.files.entries.contains(path.as_str()) {
            return path.clone();
        }
        let by_id = || {
            let key = Name::new(path.id().shortid()?).key(Facet::Shortid);
            only(self.named_like(key, path))
        };
        let beside = |side: &NotePath| {
            let place = format!("{}/{}", side.folder(), path.name());
            let file = self.files.entries.get(place.trim_start_matches('/'))?;
            (!file.is_derived()).then(|| file.path.clone())
        };
        let mut moved = sides.iter().filter(|side| !record.sides.contains(side));
        by_id().or_else(|| moved.find_map(beside)).unwrap_or_else(|| path.clone())
    }

    /// The files under `key` with the name of `path`. A hidden folder is some editor's trash.
    fn named_like(self, key: Key, path: &NotePath) -> impl Iterator<Item = NotePath> {
        let paths = self.files.posted(key).map(|entry| entry.path.clone());
        paths.filter(|other| other.name() == path.name() && !other.is_hidden())
    }
}
