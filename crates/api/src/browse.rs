//! What a person sees when they look around. No route of the JSON API serves these.

use serde::{Deserialize, Serialize};

use crate::{Cited, Conflict, FileStatus, Hit, Revision, Summary};

/// Which items of a list to give.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    /// How many come before them.
    pub skip: usize,
    /// How many at most.
    pub take: usize,
}

/// The items of a list that are in a [`Window`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part<T> {
    /// In the list's order.
    pub items: Vec<T>,
    /// How many the whole list has.
    pub total: usize,
}

impl Window {
    /// The start of a list.
    pub fn first(take: usize) -> Self {
        Self { skip: 0, take }
    }

    /// What it shows of `list`.
    pub fn on<T>(self, list: impl IntoIterator<Item = T>) -> Part<T> {
        let mut list = list.into_iter().fuse();
        let before = list.by_ref().take(self.skip).count();
        let items = Vec::from_iter(list.by_ref().take(self.take));
        Part { total: before + items.len() + list.count(), items }
    }
}

impl<T> Part<T> {
    /// The same part, with something else for each item.
    pub fn map<U>(self, item: impl FnMut(T) -> U) -> Part<U> {
        Part { items: self.items.into_iter().map(item).collect(), total: self.total }
    }

    /// As [`Self::map`], where that can fail.
    pub fn try_map<U, E>(self, item: impl FnMut(T) -> Result<U, E>) -> Result<Part<U>, E> {
        let items = self.items.into_iter().map(item).collect::<Result<_, _>>()?;
        Ok(Part { items, total: self.total })
    }
}

/// A note, and what is around it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NotePage {
    /// The note itself.
    pub summary: Summary,
    /// Its text after the header.
    pub body: String,
    /// Every key of its header.
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// Names this version.
    pub etag: String,
    /// What is wrong with it.
    pub problems: Vec<String>,
    /// The code that it rests on.
    pub cites: Vec<Cited>,
    /// The first notes that it links to.
    pub links: Vec<Summary>,
    /// The first notes that link to it.
    pub backlinks: Part<Summary>,
    /// The nearest versions of the same fact, oldest first, this one included.
    pub chain: Part<Summary>,
    /// The notes that it supersedes or retracts.
    pub earlier: Vec<Summary>,
    /// What has become of it.
    pub fate: Fate,
    /// The id of an open conflict that it is part of, or is the task of.
    pub conflict: Option<String>,
}

/// Where the corrections of a note end. Both lists are empty for one that holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Fate {
    /// The notes that hold in its place. Several are a fork.
    pub current: Vec<Summary>,
    /// If none does, the notes that withdraw it or its corrections, each with the reason as `body`.
    pub withdrawals: Vec<Summary>,
}

impl Fate {
    /// The notes that have the last word, be it a correction or a withdrawal.
    pub fn ends(&self) -> impl Iterator<Item = &Summary> {
        self.current.iter().chain(&self.withdrawals)
    }
}

/// A list of notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum NoteSet {
    /// Tasks and work in progress, newest first.
    Work,
    /// The decisions in force, newest first.
    Decisions,
    /// Those that link to this one.
    Backlinks(String),
    /// The versions of the same fact as this one, oldest first.
    Versions(String),
}

/// One line in the listing of a folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FolderRow {
    /// The path of a folder in it.
    Folder(String),
    /// Notes whose dotted names start alike, as `ops.md`, `ops.db.md` and `ops.db.backups.md` do.
    Family {
        /// What they start with, such as `ops`.
        name: String,
        /// How many there are.
        notes: usize,
        /// The one that has just this name.
        head: Option<Summary>,
    },
    /// A note or an attachment, in any state.
    File(Summary),
}

/// Where a link leads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Followed {
    /// The file.
    pub file: Summary,
    /// Whether the part after a wikilink's `|` named it, as in Dendron.
    pub by_alternative: bool,
}

/// One page of what a search found. Without words, that is all that passes its filters, newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HitsPage {
    /// The best first.
    pub hits: Part<Hit>,
    /// There are more than its `total`. A later page may count more of them.
    pub is_cut: bool,
    /// As for any search.
    pub warnings: Vec<String>,
}

/// The commonest values in the current notes, for a search's filters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facets {
    /// For `author`.
    pub authors: Vec<String>,
    /// For `tag`.
    pub tags: Vec<String>,
    /// For `under`.
    pub projects: Vec<String>,
}

/// What one person or agent has written lately.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuthorsWrites {
    /// As their commits give it.
    pub name: String,
    /// Newest first.
    pub writes: Part<RecentWrite>,
}

/// One write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecentWrite {
    /// Its author, time and subject.
    pub revision: Revision,
    /// Its first few files, as they are now or were last.
    pub files: Vec<(FileStatus, Summary)>,
    /// Whether it changed more than those.
    pub has_more: bool,
}

/// A conflict, and what each choice would make of it, all as of the conflict's `etag`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConflictPage {
    /// The conflict.
    pub conflict: Conflict,
    /// What the contested file holds, unless it is gone or is not text.
    pub now: Option<String>,
    /// For each side, the text that keeping it gives, unless that is not text.
    pub outcomes: Vec<Option<String>>,
    /// What has become of the contested file.
    pub fate: Fate,
}

/// What waits for a person's choice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Waiting {
    /// Open conflicts.
    pub conflicts: usize,
    /// Open proposals.
    pub proposals: usize,
}
