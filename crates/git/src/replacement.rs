//! One file's change on disk, before it is made.

use bstr::BString;

use crate::{File, Id, Stat};

/// What is at a path on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDisk {
    /// No file. There may be a folder.
    Absent,
    /// A regular file or a symbolic link.
    File(Stat),
    /// No file, and something that is not a folder stands above the path.
    Obstructed,
    /// The path is unsafe to check out, or too long for this file system.
    Impossible,
}

/// One file's change from one version to another.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// From the top of the worktree.
    pub path: BString,
    /// What was there at the last look. Anything else stops the change.
    pub seen: OnDisk,
    /// The version that this was found to be.
    pub old: Option<File>,
    /// The id of its bytes, if they are no version but what a crash left of one.
    pub leftover: Option<Id>,
    /// `None` removes the file.
    pub new: Option<File>,
    /// It is generated, so no program is expected to keep it open.
    pub is_disposable: bool,
}
