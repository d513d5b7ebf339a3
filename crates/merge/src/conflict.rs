//! A conflict as a value: all that its task has to say.

use bstr::{BStr, BString, ByteSlice};
use cairn_note::{ConflictChoice, ConflictKind, ConflictRecord, Document, Note, NotePath};
use chrono::{DateTime, Utc};

use crate::file;
use crate::trees::note_path;

pub(crate) struct Conflict {
    pub(crate) path: BString,
    pub(crate) title: String,
    /// When the losing side was committed. A clock would give each machine a different task.
    pub(crate) time: DateTime<Utc>,
    pub(crate) cause: Cause,
}

/// Where one side's version can be found, and whose it is.
pub(crate) struct Kept {
    pub(crate) path: BString,
    pub(crate) author: String,
}

/// Of two sides, the first is the one that the path holds.
pub(crate) enum Cause {
    /// Both sides changed the file, and the changes clash.
    Edits([Kept; 2]),
    /// The first side was saved by an editor that had not seen the second.
    StaleSave([Kept; 2]),
    /// The second side was named `other_name`, which some file systems take for the same name.
    Names { sides: [Kept; 2], other_name: BString },
    /// The path holds a published file, copied to `file`. A local folder made way for it.
    FolderMoved { file: Kept, folder: Kept },
    /// The path is a local file's new name. It made way for a published folder.
    FileMoved { author: String, folder: Kept },
    /// One side changed the file, and the other deleted it.
    Deleted { editor: String, deleter: String },
    /// One side changed the note, and the other superseded or retracted it in `successor`.
    Superseded { editor: String, successor: Kept },
}

impl Conflict {
    /// What `cairn resolve` needs; `None` if a notebook cannot name the paths.
    pub(crate) fn record(&self) -> Option<ConflictRecord> {
        let (kind, sides) = match &self.cause {
            Cause::Edits(sides) | Cause::StaleSave(sides) | Cause::Names { sides, .. } => {
                (ConflictKind::Edit, sides.iter().map(|side| &side.path).collect())
            }
            // Resolving removes the sides, so the files of the folder must not be among them.
            Cause::FolderMoved { file, .. } => (ConflictKind::Edit, vec![&file.path]),
            Cause::FileMoved { .. } | Cause::Deleted { .. } | Cause::Superseded { .. } => {
                (ConflictKind::Delete, vec![&self.path])
            }
        };
        let sides = sides.into_iter().map(|side| note_path(side)).collect::<Option<_>>()?;
        let choice = Some(ConflictChoice::Pending);
        Some(ConflictRecord { kind, path: note_path(&self.path)?, sides, choice })
    }

    /// The places of the contested file and its siblings.
    pub(crate) fn paths_mut(&mut self) -> impl Iterator<Item = &mut BString> {
        let siblings = match &mut self.cause {
            Cause::Edits(sides) | Cause::StaleSave(sides) | Cause::Names { sides, .. } => {
                &mut sides[..]
            }
            Cause::FolderMoved { file, .. } => std::slice::from_mut(file),
            Cause::FileMoved { .. } | Cause::Deleted { .. } | Cause::Superseded { .. } => &mut [],
        };
        siblings.iter_mut().map(|side| &mut side.path).chain([&mut self.path])
    }
}

/// What to call the file: a note's title, or else its name.
pub(crate) fn title(path: &BStr, bytes: &[u8]) -> String {
    match note_path(path).filter(NotePath::is_markdown) {
        Some(path) => Note::parse(&path, bytes).meta.title,
        None => file::name(path).to_str_lossy().into_owned(),
    }
}

/// The record in a file, if it is a conflict's task.
pub(crate) fn record_in(path: &BStr, bytes: &[u8]) -> Option<ConflictRecord> {
    Note::parse(&note_path(path).filter(NotePath::is_markdown)?, bytes).meta.conflict
}

/// Whether two versions of a task differ only in their records. That is no conflict of its own:
/// where the choices differ, the contested file gets one.
pub(crate) fn differ_only_in_record(path: &BStr, [first, second]: [&[u8]; 2]) -> bool {
    let rest = |task: &[u8]| {
        record_in(path, task)?;
        let document = Document::split(task.to_str().ok()?);
        let mut fields = document.fields().ok()?;
        fields.retain(|key, _| !key.starts_with("conflict_"));
        Some((fields, document.body.to_owned()))
    };
    rest(first).is_some_and(|first| Some(first) == rest(second))
}
