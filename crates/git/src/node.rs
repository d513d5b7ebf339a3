//! What trees are made of.

use std::collections::BTreeMap;

use bstr::{BStr, BString};
use gix::objs::tree::{EntryKind, EntryRef};

use crate::Id;

/// What a tree entry that is not a folder holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct File {
    /// The content.
    pub id: Id,
    /// How to read it.
    pub mode: Mode,
}

/// The kinds of file that git tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    /// An ordinary file.
    Regular,
    /// An ordinary file that can be run.
    Executable,
    /// The content is the link's target.
    Symlink,
    /// The id names a commit of another repository.
    Submodule,
}

/// An entry of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    /// A file.
    File(File),
    /// A folder, with its tree.
    Folder(Id),
}

/// A path that two trees disagree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// From the top of the tree, with `/`.
    pub path: BString,
    /// The file in the first tree.
    pub old: Option<File>,
    /// The file in the second.
    pub new: Option<File>,
}

/// The new file for each path; `None` removes it.
pub type Edits = BTreeMap<BString, Option<File>>;

impl File {
    /// Whether the content is a file's bytes, not a link or a submodule.
    pub fn is_regular(self) -> bool {
        matches!(self.mode, Mode::Regular | Mode::Executable)
    }
}

impl Node {
    pub(crate) fn of(entry: &EntryRef<'_>) -> Self {
        let id = entry.oid.to_owned();
        let mode = match entry.mode.kind() {
            EntryKind::Tree => return Self::Folder(id),
            EntryKind::Blob => Mode::Regular,
            EntryKind::BlobExecutable => Mode::Executable,
            EntryKind::Link => Mode::Symlink,
            EntryKind::Commit => Mode::Submodule,
        };
        Self::File(File { id, mode })
    }

    pub(crate) fn entry<'a>(&'a self, filename: &'a BStr) -> EntryRef<'a> {
        let (kind, oid) = match self {
            Self::Folder(id) => (EntryKind::Tree, id),
            Self::File(File { id, mode: Mode::Regular }) => (EntryKind::Blob, id),
            Self::File(File { id, mode: Mode::Executable }) => (EntryKind::BlobExecutable, id),
            Self::File(File { id, mode: Mode::Symlink }) => (EntryKind::Link, id),
            Self::File(File { id, mode: Mode::Submodule }) => (EntryKind::Commit, id),
        };
        EntryRef { mode: kind.into(), filename, oid }
    }

    pub(crate) fn file(self) -> Option<File> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    pub(crate) fn folder(self) -> Option<Id> {
        if let Self::Folder(tree) = self { Some(tree) } else { None }
    }
}
