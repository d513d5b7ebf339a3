//! What a conflict task records in its frontmatter.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::NotePath;
use crate::frontmatter::Frontmatter;

const KIND: &str = "conflict";
const PATH: &str = "conflict_path";
const SIDES: &str = "conflict_sides";

/// How two changes collided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConflictKind {
    /// Both sides changed the same thing.
    Edit,
    /// One side edited what the other deleted or superseded.
    Delete,
}

impl ConflictKind {
    /// The name used in frontmatter.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Delete => "delete",
        }
    }
}

/// The conflict that a task stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConflictRecord {
    /// How the changes collided.
    pub kind: ConflictKind,
    /// The contested file.
    pub path: NotePath,
    /// The files that keep each side. For an edit, the first is the side that `path` holds.
    pub sides: Vec<NotePath>,
}

impl ConflictRecord {
    pub(crate) fn read(header: &mut Frontmatter<'_>) -> Option<Self> {
        let name = header.text(KIND)?;
        let kind = [ConflictKind::Edit, ConflictKind::Delete]
            .into_iter()
            .find(|kind| kind.as_str().eq_ignore_ascii_case(&name))?;
        let mut paths = |key| {
            let paths: Result<Vec<_>, _> = header.list(key).iter().map(|p| p.parse()).collect();
            paths.map_err(|error| header.report(key, error)).ok()
        };
        Some(Self { kind, path: paths(PATH)?.pop()?, sides: paths(SIDES)? })
    }

    pub(crate) fn fields(&self) -> [(&'static str, Value); 3] {
        [
            (KIND, self.kind.as_str().into()),
            (PATH, self.path.as_str().into()),
            (SIDES, self.sides.iter().map(NotePath::as_str).collect()),
        ]
    }
}
