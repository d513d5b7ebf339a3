//! Open conflicts: those filed as tasks, pages with markers, and forks, which git cannot see.

use cairn_note::{ETag, NotePath};

use crate::Entry;

/// Something that waits for a person's or an agent's choice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The task's id, or `fork-` or `markers-` and eight hex digits.
    pub id: String,
    /// What happened.
    pub kind: ConflictKind,
    /// The task's title, or `fork: ` and the title of the shared predecessor.
    pub title: String,
    /// Where the contested file is now, or a fork's shared predecessor.
    pub path: NotePath,
    /// The task that records it. Only a merge files one.
    pub task: Option<NotePath>,
    /// The files to choose between.
    pub sides: Vec<NotePath>,
}

/// The ways to disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConflictKind {
    /// Both sides changed the same part of a file.
    Edit,
    /// One side edited a file that the other deleted or superseded.
    Delete,
    /// A note was superseded in more than one way.
    Fork,
    /// A page holds both sides itself, between markers.
    Markers,
}

impl Conflict {
    /// A fork that starts at `note`, or the markers in it.
    pub(crate) fn without_task(kind: ConflictKind, note: &Entry, sides: Vec<NotePath>) -> Self {
        let label = if kind == ConflictKind::Fork { "fork" } else { "markers" };
        let id = format!("{label}-{}", ETag::of(note.path.as_str().as_bytes()).short());
        let title = format!("{label}: {}", note.title());
        Self { id, kind, title, path: note.path.clone(), task: None, sides }
    }
}
