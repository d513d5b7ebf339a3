//! The three derived files, and the places that they can have.

use cairn_note::{NotePath, fold};
use serde::{Deserialize, Serialize};

use crate::folder::prefix;

/// Which folders get derived files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Derive {
    /// Every folder.
    All,
    /// Those that are, or lie in, a kind's folder that holds atomic notes. The root still gets
    /// `NOTEBOOK.md`.
    Kinds,
    /// No folder.
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum File {
    Overview,
    Index,
    Backlinks,
}

impl File {
    pub(crate) const ALL: [Self; 3] = [Self::Overview, Self::Index, Self::Backlinks];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Overview => "NOTEBOOK.md",
            Self::Index => "INDEX.md",
            Self::Backlinks => "BACKLINKS.md",
        }
    }

    /// The derived file whose place `path` has, in any letter case.
    pub(crate) fn at(path: &NotePath) -> Option<Self> {
        let name = fold(path.name());
        let file = Self::ALL.into_iter().find(|file| file.name().eq_ignore_ascii_case(&name))?;
        (file != Self::Overview || path.folder().is_empty()).then_some(file)
    }

    /// `None` if the path would be too long.
    pub(crate) fn path_in(self, folder: &str) -> Option<NotePath> {
        NotePath::new(&(prefix(folder) + self.name())).ok()
    }
}
