use serde::{Deserialize, Serialize};

/// What happened to a file. A move is one of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// It is new, or has other bytes.
    #[default]
    Change,
    /// It is gone.
    Delete,
}

/// The way by which a change came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OriginKind {
    /// Someone asked Cairn for it, on this machine or another.
    #[default]
    User,
    /// A save in the folder, a plain git commit, or Cairn's own merging and indexing.
    External,
}

wire! {
    /// Who made a change.
    pub struct Origin {
        /// The way by which it came.
        pub kind: OriginKind,
        /// The author's name, never an address.
        pub name: String,
        /// What a client of the file API called itself.
        pub client_id: Option<String>,
        /// What it said had made the change.
        pub source: Option<String>,
    }

    /// A change to one file.
    pub struct Event {
        /// The cursor from which to read on after this event.
        pub id: String,
        /// The file.
        pub path: String,
        /// What happened to it.
        pub action: Action,
        /// The etag of the new bytes, or of those that were deleted.
        pub etag: String,
        /// The length of those bytes.
        pub size: u64,
        /// The file's new `last_modified`, or the time of the deletion.
        pub last_modified: u64,
        /// Who did it. Left out when hundreds of files arrive at once.
        pub origin: Option<Origin>,
    }

    /// What has happened since a cursor.
    pub struct Events {
        /// Oldest first.
        pub events: Vec<Event>,
        /// Where to read on.
        pub cursor: String,
        /// There are more events at `cursor` already.
        pub more: bool,
        /// Events were missed, so whatever the reader holds must be read again.
        pub resync: bool,
    }
}
