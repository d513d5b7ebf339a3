//! What a conflict task records in its frontmatter.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::NotePath;
use crate::edit::{self, EditError};
use crate::frontmatter::Frontmatter;

const KIND: &str = "conflict";
const PATH: &str = "conflict_path";
const SIDES: &str = "conflict_sides";
const CHOICE: &str = "conflict_choice";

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

/// How a conflict was resolved. A task's `status` cannot tell, since anyone may tick a task off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConflictChoice {
    /// It has not been.
    Pending,
    /// The side at this index was kept.
    Side(usize),
    /// The file was deleted.
    Deleted,
    /// In some other way, such as by a text. Equal words mean the same way.
    Other(String),
}

impl ConflictChoice {
    fn read(text: &str) -> Self {
        let side = || text.strip_prefix("side ")?.parse::<usize>().ok()?.checked_sub(1);
        match text {
            "pending" => Self::Pending,
            "deleted" => Self::Deleted,
            _ => side().map_or_else(|| Self::Other(text.into()), Self::Side),
        }
    }
}

impl fmt::Display for ConflictChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pending => formatter.write_str("pending"),
            Self::Side(index) => write!(formatter, "side {}", index + 1),
            Self::Deleted => formatter.write_str("deleted"),
            Self::Other(words) => formatter.write_str(words),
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
    /// `None` in a task of release 0.1.0, whose siblings are each one writer's whole text.
    pub choice: Option<ConflictChoice>,
}

impl ConflictRecord {
    pub(crate) fn read(header: &mut Frontmatter<'_>) -> Option<Self> {
        let name = header.text(KIND)?;
        let mut kinds = [ConflictKind::Edit, ConflictKind::Delete].into_iter();
        let kind = kinds.find(|kind| kind.as_str().eq_ignore_ascii_case(&name))?;
        let choice = header.text(CHOICE).map(|text| ConflictChoice::read(&text));
        let mut paths = |key| {
            let paths: Result<Vec<_>, _> = header.list(key).iter().map(|p| p.parse()).collect();
            paths.map_err(|error| header.report(key, error)).ok()
        };
        Some(Self { kind, path: paths(PATH)?.pop()?, sides: paths(SIDES)?, choice })
    }

    /// The contested file, then the sides.
    pub fn paths(&self) -> impl Iterator<Item = &NotePath> {
        [&self.path].into_iter().chain(&self.sides)
    }

    /// Whether it says how the conflict was resolved.
    pub fn is_chosen(&self) -> bool {
        self.choice.as_ref().is_some_and(|choice| *choice != ConflictChoice::Pending)
    }

    /// The text of a task, with this record in its header.
    pub fn write_into(&self, task: &str) -> Result<String, EditError> {
        self.fields().try_fold(task.to_owned(), |text, (key, value)| edit::set(&text, key, &value))
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let fields = [
            (KIND, self.kind.as_str().into()),
            (PATH, self.path.as_str().into()),
            (SIDES, self.sides.iter().map(NotePath::as_str).collect()),
        ];
        let choice = self.choice.as_ref().map(|choice| (CHOICE, choice.to_string().into()));
        fields.into_iter().chain(choice)
    }
}
