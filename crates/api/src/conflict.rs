use serde::{Deserialize, Serialize};

use crate::{WriteOptions, lenient};

/// What two writers disagreed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ConflictType {
    /// Both changed the same part of a file.
    #[default]
    Edit,
    /// One edited a file that the other deleted or superseded.
    Delete,
    /// Both superseded the same note.
    Fork,
    /// A page holds conflict markers from the file API.
    Markers,
}

wire! {
    /// An open conflict.
    pub struct Conflict {
        /// What to resolve it by.
        pub id: String,
        /// What the disagreement is.
        #[serde(rename = "type")]
        pub kind: ConflictType,
        /// What it is about.
        pub title: String,
        /// The contested file.
        pub path: String,
        /// Which of the user's notebooks it is in, where several can be read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub notebook: Option<String>,
        /// The path of its task, if it has one.
        pub task: Option<String>,
        /// The paths of the versions to choose from. For `markers`, the `sha256:` tags on them.
        pub sides: Vec<String>,
        /// Who wrote each of `sides`; empty text where that is not known.
        #[serde(default)]
        pub authors: Vec<String>,
        /// For `delete`, who deleted or superseded the file, if that is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub removed_by: Option<String>,
        /// The version to give as `if_match`: the contested file's, or one of all ends of a fork.
        #[serde(default)]
        pub etag: String,
    }

    /// The open conflicts.
    pub struct Conflicts {
        /// The conflicts.
        pub conflicts: Vec<Conflict>,
    }

    /// How to settle a conflict: exactly one of `keep`, `text` and `delete`.
    #[serde(deny_unknown_fields)]
    pub struct Resolution {
        /// The side to keep, by its path.
        pub keep: Option<String>,
        /// The text to have instead of any side.
        pub text: Option<String>,
        /// Delete the contested file.
        #[serde(default, deserialize_with = "lenient::scalar")]
        pub delete: bool,
        /// With `keep` or `text`, where the file was edited while these notes superseded or retracted
        /// it: the edit holds in their place. Without this it stays outdated.
        #[serde(default, deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        pub overrule: Vec<String>,
        /// The `etag` of the contested file, or of the conflict, on which the choice was made.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub if_match: Option<String>,
        /// What every write can ask for.
        #[serde(flatten)]
        pub options: WriteOptions,
    }
}
