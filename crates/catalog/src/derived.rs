//! Which derived files there are. The submodules say what is in them and when that changes.

mod attributes;
mod listing;
mod overview;
mod page;
mod stale;

use std::collections::BTreeSet;

use cairn_note::{NotePath, fold};
use serde::{Deserialize, Serialize};

pub(crate) use self::stale::Changes;
use crate::Catalog;
use crate::folder::{ancestors, prefix};
use crate::name::{Facet, Key};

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
enum File {
    Overview,
    Index,
    Backlinks,
}

impl File {
    const ALL: [Self; 3] = [Self::Overview, Self::Index, Self::Backlinks];

    fn name(self) -> &'static str {
        match self {
            Self::Overview => "NOTEBOOK.md",
            Self::Index => "INDEX.md",
            Self::Backlinks => "BACKLINKS.md",
        }
    }

    /// The derived file whose place `path` has, in any letter case.
    fn at(path: &NotePath) -> Option<Self> {
        let name = fold(path.name());
        let file = Self::ALL.into_iter().find(|file| file.name().eq_ignore_ascii_case(&name))?;
        (file != Self::Overview || path.folder().is_empty()).then_some(file)
    }

    /// `None` if the path would be too long.
    fn path_in(self, folder: &str) -> Option<NotePath> {
        NotePath::new(&(prefix(folder) + self.name())).ok()
    }
}

/// Whether `path` has a derived file's name, in any letter case.
pub(crate) fn is_namesake(path: &NotePath) -> bool {
    File::at(path).is_some()
}

impl Catalog {
    /// The text of the derived file at `path`, or `None` if none belongs there.
    pub fn render(&self, path: &NotePath, derive: Derive) -> Option<String> {
        let folder = path.folder();
        let file = File::at(path).filter(|file| file.name() == path.name())?;
        self.derived_path(file, folder, derive)?;
        Some(match file {
            File::Overview => self.render_overview(derive),
            File::Index => self.render_index(folder, derive),
            File::Backlinks => self.render_backlinks(folder),
        })
    }

    /// Every path that has a derived file, or would have one under [`Derive::All`].
    pub fn all_derived(&self) -> BTreeSet<NotePath> {
        let existing = self.postings.entries(Key::list(Facet::Derived)).map(|it| it.path.clone());
        let in_folders =
            self.folders.tree("").flat_map(|it| [(File::Index, it), (File::Backlinks, it)]);
        let places = in_folders.chain([(File::Overview, "")]);
        let due = places.filter_map(|(file, folder)| self.derived_path(file, folder, Derive::All));
        existing.chain(due).collect()
    }

    /// People's pages that stand where a derived file would, sorted.
    pub fn displaced(&self, derive: Derive) -> Vec<NotePath> {
        self.namesakes()
            .filter(|path| File::at(path).is_some_and(|it| self.is_due(it, path.folder(), derive)))
            .cloned()
            .collect()
    }

    fn namesakes(&self) -> impl Iterator<Item = &NotePath> {
        self.postings.entries(Key::list(Facet::Namesake)).map(|entry| &entry.path)
    }

    /// The path of `file` in `folder`, if the folder gets one.
    fn derived_path(&self, file: File, folder: &str, derive: Derive) -> Option<NotePath> {
        file.path_in(folder)
            .filter(|_| !self.is_taken(file, folder) && self.is_due(file, folder, derive))
    }

    /// Whether `folder` would get `file` if nothing stood in its place.
    fn is_due(&self, file: File, folder: &str, derive: Derive) -> bool {
        let is_covered = match derive {
            Derive::All => true,
            Derive::Kinds => file == File::Overview || self.is_in_kind_folder(folder),
            Derive::None => false,
        };
        is_covered
            && match file {
                File::Overview => true,
                File::Index => self.folders.tally(folder).notes > 0,
                File::Backlinks => self.has_backlinks(folder),
            }
    }

    /// Whether a person's file or folder has the name of `file` in `folder`.
    fn is_taken(&self, file: File, folder: &str) -> bool {
        let prefix = prefix(folder);
        let path = format!("{prefix}{}", file.name());
        let mut alike = self.files_spelled_like(&path).chain(self.folders.spelled_like(&path));
        alike.any(|other| other.starts_with(&prefix))
    }

    fn is_in_kind_folder(&self, folder: &str) -> bool {
        ancestors(&prefix(folder)).any(|folder| self.folders.tally(folder).of_its_kind > 0)
    }
}
