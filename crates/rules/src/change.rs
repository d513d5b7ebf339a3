//! What the gate is told.

use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::{Entry, Version};
use cairn_note::{NotePath, is_backup};

use crate::Grant;

/// How a change was offered, which decides the rules that it must meet.
#[derive(Clone, Copy, Debug)]
pub enum Offer<'a> {
    /// A write through a door, by a caller with this grant.
    Write(&'a Grant),
    /// The same, on its way into a proposal.
    Proposal(&'a Grant),
    /// A proposal, which a reviewer with this grant accepts.
    Acceptance(&'a Grant),
    /// A person's save, or a commit of theirs that Cairn would take in unasked.
    Save,
    /// A save, on its way into a proposal.
    ProposedSave,
    /// History that a person has told Cairn to publish. It may hold any file, but no credential.
    Synced,
}

impl<'a> Offer<'a> {
    /// The caller's grant, if the change comes through a door.
    pub(crate) fn grant(self) -> Option<&'a Grant> {
        match self {
            Self::Write(grant) | Self::Proposal(grant) | Self::Acceptance(grant) => Some(grant),
            Self::Save | Self::ProposedSave | Self::Synced => None,
        }
    }

    pub(crate) fn is_save(self) -> bool {
        matches!(self, Self::Save | Self::ProposedSave)
    }

    /// Whether it would reach the shared branch with nobody's review.
    pub(crate) fn is_direct(self) -> bool {
        matches!(self, Self::Write(_) | Self::Save)
    }
}

/// What would become of one file.
#[derive(Clone, Debug)]
pub struct Change {
    /// From the top of the notebook, as git names it.
    pub path: BString,
    /// The version in history that it was made from; `None` for a new file.
    pub old: Option<Version>,
    /// `None` deletes the file.
    pub new: Option<Content>,
    /// The filter that git's attributes put on the path.
    pub filter: Option<Filter>,
    /// Set for a person's new attachment, or once encrypted note, that was only moved.
    pub moved: Option<Move>,
    /// It is either half of a shared file's move with its renamed folder. Its bytes are published
    /// already, so it needs no link and may have any name.
    pub follows_folder: bool,
    /// Cairn itself adds it to the write, as when it files or closes a conflict's task. That takes
    /// no right of the caller's.
    pub is_bookkeeping: bool,
}

/// A file's new content.
#[derive(Clone, Debug)]
pub struct Content {
    /// It is neither a symbolic link nor a submodule.
    pub is_regular: bool,
    /// In bytes. A file over its limit need not be read.
    pub size: u64,
    /// As people read it.
    pub text: Arc<[u8]>,
    /// As it would leave the machine, which differs from `text` under a filter that encrypts.
    pub published: Arc<[u8]>,
}

/// One of git's clean and smudge filters, such as git-crypt's or LFS's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// Its name in the attributes.
    pub name: String,
    /// What became of this file.
    pub outcome: Filtering,
}

/// Whether a file went through its filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filtering {
    /// It did.
    Applied,
    /// The filter is not set up here, or fails.
    Unavailable,
    /// The filter works now, but the file was committed without it.
    Skipped,
}

/// The removed file whose very content a new one has, or the encrypted one that it is much like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// Where it was.
    pub from: NotePath,
    /// The filter that encrypted it there, unless the new place has that too.
    pub leaves_filter: Option<String>,
}

/// A file in history, which a change may have been made from.
#[derive(Clone, Debug)]
pub struct Earlier {
    /// Where it is.
    pub path: BString,
    /// Its content.
    pub version: Version,
}

/// What the gate asks of git and the disk. Whatever cannot be found out must get the answer that
/// publishes less.
pub trait Surroundings {
    /// Whether git would ignore a new file at `path`.
    fn is_ignored(&self, path: &BStr) -> bool;
    /// The symbolic link or submodule at or above `path`.
    fn link_at(&self, path: &NotePath) -> Option<String>;
    /// Whether a person keeps a private file at `path`.
    fn has_private_file(&self, path: &NotePath) -> bool;
    /// Whether a canvas that is saved on this machine is published as a note is, with no link to it.
    fn publishes_canvases(&self) -> bool;
    /// The name of the filter on a file of the notebook.
    fn filter_on(&self, path: &NotePath) -> Option<&str>;
    /// Whether any note is under a filter.
    fn has_filtered_notes(&self) -> bool;
    /// The other files that `change` may have been made from: those that change along with it, and
    /// one that has its very bytes.
    fn sources_of(&self, change: &Change) -> Vec<Earlier>;
    /// An earlier file as git stores it.
    fn stored(&self, file: &Earlier) -> Option<Vec<u8>>;
    /// An earlier file as people read it.
    fn text(&self, file: &Earlier) -> Option<Vec<u8>>;
    /// The grants of those who wrote this [`FileLink`](crate::FileLink) on this machine.
    fn authors_of_link(&self, note: &NotePath, target: &str) -> Vec<Grant>;
}

/// The path under which the catalog knows a file. Dotfiles, backups and files with odd names have
/// none: they are kept and merged, but are never notes or attachments.
pub fn note_path(path: &BStr) -> Option<NotePath> {
    NotePath::new(path.to_str().ok()?).ok().filter(|known| !known.is_hidden() && !is_backup(path))
}

impl Content {
    /// A regular file that is published as it is read.
    pub fn of(bytes: impl Into<Arc<[u8]>>) -> Self {
        let text = bytes.into();
        Self { is_regular: true, size: text.len() as u64, published: text.clone(), text }
    }

    /// A file of which only the kind and the size are known.
    pub fn unread(is_regular: bool, size: u64) -> Self {
        Self { is_regular, size, ..Self::of([]) }
    }
}

impl Change {
    /// A change to a path that has no filter.
    pub fn new(path: impl Into<BString>, old: Option<Version>, new: Option<Content>) -> Self {
        Self {
            path: path.into(),
            old,
            new,
            filter: None,
            moved: None,
            follows_folder: false,
            is_bookkeeping: false,
        }
    }

    pub(crate) fn note_path(&self) -> Option<NotePath> {
        note_path(self.path.as_ref())
    }

    /// The file's own old version.
    pub fn earlier(&self) -> Option<Earlier> {
        self.old.map(|version| Earlier { path: self.path.clone(), version })
    }

    /// What the catalog would hold at `path`, which is this change's.
    pub(crate) fn entry(&self, path: &NotePath) -> Option<Arc<Entry>> {
        let new = self.new.as_ref().filter(|new| new.is_regular)?;
        Some(Entry::read(path.clone(), Version([0; 32]), &new.text).into())
    }
}
