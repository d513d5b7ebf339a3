//! Paths that git can hold side by side, but a checkout on macOS or Windows cannot.

use cairn_note::{NotePath, fold};

use crate::Catalog;
use crate::folder::ancestors;
use crate::name::{Facet, Name};

impl Catalog {
    /// The path of a file or folder that stands in the way of a file at `path`: one that differs
    /// from it, or from a folder it would create, only by case or normalisation, or that is a file
    /// where it needs a folder, or the reverse. Derived files give way, so they do not count.
    pub fn collision(&self, path: &NotePath) -> Option<String> {
        let new_folders = ancestors(path.as_str()).take_while(|it| self.entries_in(it) == 0);
        self.rivals(path, new_folders).next().map(str::to_owned)
    }

    /// What collides with the file at `path` or with one of `folders`.
    pub(crate) fn rivals<'a>(
        &'a self,
        path: &'a NotePath,
        folders: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = &'a str> {
        let path = path.as_str();
        let of_file = self.files_spelled_like(path).filter(move |other| *other != path);
        let of_folders = folders.flat_map(|folder| {
            let others = self.folders.spelled_like(folder).filter(move |other| *other != folder);
            others.chain(self.files_spelled_like(folder))
        });
        of_file.chain(self.folders.spelled_like(path)).chain(of_folders)
    }

    /// The files, derived ones aside, whose path equals `path` but for case and normalisation.
    pub(crate) fn files_spelled_like(&self, path: &str) -> impl Iterator<Item = &str> + use<'_> {
        let (name, folded) = (Name::new(path), fold(path));
        [Facet::Path, Facet::Outside]
            .into_iter()
            .flat_map(move |facet| self.postings.entries(name.key(facet)))
            .filter(move |entry| !entry.is_derived() && fold(entry.path.as_str()) == folded)
            .map(|entry| entry.path.as_str())
    }
}
