//! Which folders get which derived files.

use std::collections::BTreeSet;

use cairn_note::NotePath;

use crate::derived_file::{Derive, File};
use crate::files::Files;
use crate::folder::{ancestors, prefix};
use crate::name::Facet;
use crate::resolve::Resolver;

#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    pub(crate) files: &'a Files,
    pub(crate) derive: Derive,
}

impl Layout<'_> {
    /// Every path that has a derived file or should have one.
    pub(crate) fn all(self) -> BTreeSet<NotePath> {
        let existing = self.files.listed(Facet::Derived).map(|entry| entry.path.clone());
        let folders = self.files.folders.tree("");
        let in_folders =
            folders.flat_map(|folder| [(File::Index, folder), (File::Backlinks, folder)]);
        let places = in_folders.chain([(File::Overview, "")]);
        existing.chain(places.filter_map(|(file, folder)| self.path(file, folder))).collect()
    }

    /// People's pages that stand where a derived file would, sorted.
    pub(crate) fn displaced(self) -> Vec<NotePath> {
        let namesakes = self.files.listed(Facet::Namesake).map(|entry| entry.path.clone());
        let is_due =
            |path: &NotePath| File::at(path).is_some_and(|file| self.is_due(file, path.folder()));
        namesakes.filter(is_due).collect()
    }

    /// The path of `file` in `folder`, if the folder gets one.
    pub(super) fn path(self, file: File, folder: &str) -> Option<NotePath> {
        let path = file.path_in(folder)?;
        (!is_taken(self.files, file, folder) && self.is_due(file, folder)).then_some(path)
    }

    /// Whether `folder` would get `file` if nothing stood in its place.
    fn is_due(self, file: File, folder: &str) -> bool {
        let is_covered = match self.derive {
            Derive::All => true,
            Derive::Kinds => file == File::Overview || self.is_in_kind_folder(folder),
            Derive::None => false,
        };
        is_covered
            && match file {
                File::Overview => true,
                File::Index => self.files.folders.tally(folder).notes > 0,
                File::Backlinks => self.has_backlinks(folder),
            }
    }

    fn is_in_kind_folder(self, folder: &str) -> bool {
        ancestors(&prefix(folder)).any(|folder| self.files.folders.tally(folder).of_its_kind > 0)
    }

    fn has_backlinks(self, folder: &str) -> bool {
        let resolver = Resolver::new(self.files);
        let mut sources =
            self.files.entries.in_folder(folder).flat_map(|target| resolver.sources(target));
        sources.any(|source| !self.files.is_later_twin(&source.path))
    }
}

/// Whether a person's file or folder has the name of `file` in `folder`.
pub(super) fn is_taken(files: &Files, file: File, folder: &str) -> bool {
    let prefix = prefix(folder);
    let path = format!("{prefix}{}", file.name());
    let mut alike = files.spelled_like(&path).chain(files.folders.spelled_like(&path));
    alike.any(|other| other.starts_with(&prefix))
}
