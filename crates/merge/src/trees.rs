//! What a merge reads and what it returns.

use std::collections::BTreeMap;

use bstr::{BStr, BString};
use cairn_note::NotePath;
use chrono::{DateTime, Utc};

/// One of the three trees of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// The common ancestor, which is empty for unrelated histories.
    Base,
    /// What others may already have seen.
    Published,
    /// What is being brought in.
    Local,
}

/// One of the two trees that descend from the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What others may already have seen. It keeps the path in a conflict.
    Published,
    /// What is being brought in.
    Local,
}

impl Side {
    pub(crate) const BOTH: [Side; 2] = [Side::Published, Side::Local];

    /// Its place in a pair, which has the published side first.
    pub(crate) fn index(self) -> usize {
        usize::from(self == Side::Local)
    }

    pub(crate) fn other(self) -> Side {
        match self {
            Side::Published => Side::Local,
            Side::Local => Side::Published,
        }
    }
}

impl From<Side> for Version {
    fn from(side: Side) -> Version {
        match side {
            Side::Published => Version::Published,
            Side::Local => Version::Local,
        }
    }
}

/// Who made a change, and when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The author's name, as a task should show it.
    pub author: String,
    /// The time of the commit.
    pub time: DateTime<Utc>,
}

/// An entry of a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Child {
    /// The last segment of its path.
    pub name: BString,
    /// Whether it has entries of its own.
    pub is_folder: bool,
}

/// Access to the three trees. A merge asks only about what differs, so it costs what changed.
///
/// Paths are `/`-separated bytes, as git stores them.
pub trait Trees {
    /// A file's identity: its blob id and mode.
    type File: Copy + Eq + Ord;
    /// A failure of the store. The merge adds none of its own.
    type Error;

    /// The files that `side` added, changed or removed, in any order.
    fn changed(&self, side: Side) -> Result<Vec<BString>, Self::Error>;
    /// The file at `path`; `None` if there is nothing, or a folder.
    fn file(&self, version: Version, path: &BStr) -> Result<Option<Self::File>, Self::Error>;
    /// The entries of `folder`; empty if there is no such folder.
    fn children(&self, version: Version, folder: &BStr) -> Result<Vec<Child>, Self::Error>;
    /// The content of a file. Asked only of regular files.
    fn bytes(&self, file: Self::File) -> Result<Vec<u8>, Self::Error>;
    /// False for symlinks and submodules.
    fn is_regular(&self, file: Self::File) -> bool;
    /// Where the history of `side` says that it moved the base's files at `paths`.
    fn moved(&self, side: Side, paths: &[&BStr])
    -> Result<BTreeMap<BString, BString>, Self::Error>;
    /// The commit that last changed `path` on `side`, which may be the one that removed it.
    fn origin(&self, side: Side, path: &BStr) -> Result<Origin, Self::Error>;
    /// The author of the commit on `side` that brought `line` into the file at `path`.
    fn author_of(&self, side: Side, path: &BStr, line: &[u8]) -> Result<String, Self::Error>;
}

/// What a path holds after the merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content<F> {
    /// A file that the store already has.
    File(F),
    /// A regular file with new content.
    Bytes(Vec<u8>),
    /// No file. The path may have become a folder.
    Removed,
}

/// The result of a merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome<F> {
    /// What to apply to the published tree, siblings and tasks included. Apply removals first: a
    /// file may take the place of a folder.
    pub changes: BTreeMap<BString, Content<F>>,
    /// The conflict tasks among the changes.
    pub tasks: Vec<NotePath>,
}

/// `path` as a notebook names it. Git allows paths that a notebook cannot name.
pub(crate) fn note_path(path: &[u8]) -> Option<NotePath> {
    NotePath::new(str::from_utf8(path).ok()?).ok()
}
