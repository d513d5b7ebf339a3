//! What a person sees when they look around. No route of the JSON API serves these.

use crate::{FileStatus, Revision, Summary};

/// A note, and what is around it.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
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
    /// The target of each link that leads to a file, with that file.
    pub links: Vec<(String, Summary)>,
    /// Some of the notes that link to it.
    pub backlinks: Vec<Summary>,
    /// Whether there may be more of those.
    pub has_more_backlinks: bool,
    /// The nearest versions of the same fact, oldest first, this one included.
    pub chain: Vec<Summary>,
    /// The id of an open conflict about it.
    pub conflict: Option<String>,
}

/// One page of what is directly in a folder.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct FolderPage {
    /// The paths of its folders.
    pub folders: Vec<String>,
    /// Its notes and attachments, in any state.
    pub files: Vec<Summary>,
    /// The `after` of the next page, if there is one.
    pub next: Option<String>,
}

/// One write.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct RecentWrite {
    /// Its author, time and subject.
    pub revision: Revision,
    /// Its first few files, as they are now or were last.
    pub files: Vec<(FileStatus, Summary)>,
    /// Whether it changed more than those.
    pub has_more: bool,
}

/// What waits for a person's choice.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Waiting {
    /// Open conflicts.
    pub conflicts: usize,
    /// Open proposals.
    pub proposals: usize,
}
