//! The kinds of note and the folders they live in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::NotePath;
use crate::spelling::excerpt;

/// What a note is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Something learned.
    Memory,
    /// Something chosen, and why.
    Decision,
    /// Where a piece of work stands.
    WorkState,
    /// Who somebody is.
    Person,
    /// Something to do.
    Task,
    /// Any other Markdown file.
    Page,
}

/// Text that names no [`Kind`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a kind; the kinds are memory, decision, work-state, person, task and page")]
pub struct KindError(String);

impl Kind {
    /// Every kind but [`Kind::Page`].
    pub const ATOMIC: [Self; 5] =
        [Self::Memory, Self::Decision, Self::WorkState, Self::Person, Self::Task];

    /// The name used in frontmatter.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Decision => "decision",
            Self::WorkState => "work-state",
            Self::Person => "person",
            Self::Task => "task",
            Self::Page => "page",
        }
    }

    /// The folder that new notes of this kind go to. Pages have none.
    pub fn folder(self) -> Option<&'static str> {
        match self {
            Self::Memory => Some("memory"),
            Self::Decision => Some("decisions"),
            Self::WorkState => Some("work-state"),
            Self::Person => Some("people"),
            Self::Task => Some("tasks"),
            Self::Page => None,
        }
    }

    /// Whether notes of this kind can be claimed and finished.
    pub fn is_work(self) -> bool {
        matches!(self, Self::Task | Self::WorkState)
    }

    /// Whether notes of this kind are superseded instead of rewritten.
    pub fn is_fact(self) -> bool {
        matches!(self, Self::Memory | Self::Decision)
    }
}

/// The folder a note was written `in`: what precedes its kind's folder, or else its own folder.
pub fn scope_of(path: &NotePath, kind: Kind) -> &str {
    let mut rest = path.folder();
    while !rest.is_empty() {
        let (parent, name) = rest.rsplit_once('/').unwrap_or(("", rest));
        if Some(name) == kind.folder() {
            return parent;
        }
        rest = parent;
    }
    path.folder()
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = KindError;

    fn from_str(text: &str) -> Result<Self, KindError> {
        let name = text.trim().replace(['_', ' '], "-");
        let mut kinds = Self::ATOMIC.into_iter().chain([Self::Page]);
        let kind = kinds.find(|kind| kind.as_str().eq_ignore_ascii_case(&name));
        kind.ok_or_else(|| KindError(excerpt(text)))
    }
}
