use serde::{Deserialize, Serialize};

use crate::FileWritten;

/// What became of a proposed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reconciliation {
    /// It is the file now.
    #[default]
    Applied,
    /// It was merged with another change.
    Merged,
    /// The file holds both changes, between markers.
    Conflicted,
    /// The file kept changing, and nothing was written.
    Retry,
}

wire! {
    /// An edit of a whole text, with the text that it started from.
    #[serde(rename_all = "camelCase")]
    pub struct Reconcile {
        /// The SHA-256 of `base_text`, in bare hex.
        pub base_hash: String,
        /// The file as it was read.
        pub base_text: String,
        /// The SHA-256 of `proposed_text`, in bare hex.
        pub proposed_hash: String,
        /// The file as it was edited.
        pub proposed_text: String,
    }

    /// The file after a [`Reconcile`].
    pub struct Reconciled {
        /// What happened.
        pub status: Reconciliation,
        /// Its version.
        pub file: FileWritten,
        /// Its whole text, unless the status is `retry`.
        pub text: Option<String>,
    }
}
