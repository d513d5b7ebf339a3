use serde::{Deserialize, Serialize};

/// A moment in the notebook's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    /// Just after the commit with this whole id.
    After(String),
    /// Just before it.
    Before(String),
    /// The newest commit.
    Head,
    /// Now, with people's saves that are not committed yet.
    Working,
}

/// What a commit did to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    /// Made it.
    Added,
    /// Changed its bytes.
    #[default]
    Modified,
    /// Removed it.
    Deleted,
    /// Moved it here, unchanged.
    Renamed,
}

wire! {
    /// Which revisions to list.
    #[serde(default)]
    pub struct RevisionQuery {
        /// Only those of this file.
        pub path: Option<String>,
        /// How many: 50 unless given, 200 at most.
        pub limit: Option<usize>,
        /// Only those listed after this commit.
        pub before: Option<String>,
        /// Only those with this text in their subject or author, in any letter case.
        pub q: Option<String>,
    }

    /// One page of history, newest first.
    pub struct Revisions {
        /// The commits.
        pub revisions: Vec<Revision>,
        /// There are older ones.
        pub more: bool,
        /// People's saves that are not committed yet.
        pub uncommitted: Vec<FileChange>,
    }

    /// A commit, with how much it changed.
    pub struct Revision {
        /// Its id.
        pub rev: String,
        /// When it was committed, in milliseconds since 1970.
        pub timestamp: i64,
        /// Its author's name.
        pub author: String,
        /// Its subject.
        pub message: String,
        /// The files that it changed.
        pub files: Vec<FileChange>,
    }

    /// How one file changed.
    pub struct FileChange {
        /// Where it is now, or was last.
        pub path: String,
        /// What was done to it.
        pub status: FileStatus,
        /// Lines gained; 0 for a binary file.
        pub added: usize,
        /// Lines lost; 0 for a binary file.
        pub removed: usize,
    }

    /// What changed between two moments.
    pub struct Comparison {
        /// The files.
        pub files: Vec<FileChange>,
        /// Who made the commits between them.
        pub authors: Vec<String>,
    }
}
