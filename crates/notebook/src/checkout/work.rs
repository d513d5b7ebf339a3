//! One call's hold on a checkout.

use std::collections::BTreeSet;
use std::path::Path;

use cairn_api::{Checkout, CheckoutFile};
use cairn_error::Result;
use cairn_merge::Patch;
use cairn_note::NotePath;

use crate::checkout::baseline::Baseline;
use crate::checkout::folder::{Folder, check_place};
use crate::checkout::refusal::{Reason, Refusal};
use crate::checkout::stored::Stored;

/// Enough to notice that something is left out.
const IGNORED_SHOWN: usize = 20;

/// What can be done with a checkout.
#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    /// Bringing it up to the notebook.
    Pull,
    /// Publishing its edits.
    Commit,
}

pub(super) struct Work<'a> {
    pub(super) repo: &'a cairn_git::Repository,
    pub(super) store: Stored<'a>,
    pub(super) baseline: Baseline,
    pub(super) folder: Folder,
}

impl<'a> Work<'a> {
    /// Reads the folder, and finds out how far an interrupted call came.
    pub(super) fn open(repo: &'a cairn_git::Repository, root: &Path) -> Result<Self, Refusal> {
        check_place(root)?;
        if root.starts_with(repo.dirs.location()) || repo.dirs.location().starts_with(root) {
            let message = "a checkout must lie apart from the notebook's own folder";
            return Err(Reason::MalformedInput
                .because(message, "choose another folder; in the notebook's, use `cairn sync`"));
        }
        let mut baseline = Baseline::load(repo, root)?;
        // A rewrite of history can take the commit that was pulled away.
        let pulled = baseline.commit.and_then(|commit| repo.objects.tree_of(commit.0).ok());
        let store = Stored::new(repo, pulled.unwrap_or(repo.objects.empty_tree()));
        let folder = Folder::read(root, &store, &baseline.files)?;
        baseline.fit_to(&folder);
        Ok(Self { repo, store, baseline, folder })
    }

    /// The paths at which the folder differs from the baseline.
    pub(super) fn changes(&self) -> BTreeSet<&NotePath> {
        let (base, files) = (&self.baseline.files, &self.folder.files);
        base.keys().chain(files.keys()).filter(|path| base.get(*path) != files.get(*path)).collect()
    }

    /// The bytes of a file as it was read.
    pub(super) fn bytes(&self, path: &NotePath) -> Result<Option<Vec<u8>>> {
        match (self.folder.edited.get(path), self.folder.files.get(path)) {
            (Some(bytes), _) => Ok(Some(bytes.clone())),
            (None, version) => version.map(|version| self.store.read(path, *version)).transpose(),
        }
    }

    pub(super) fn report(&self, files: Vec<CheckoutFile>) -> Checkout {
        let ignored = self.folder.ignored.iter().take(IGNORED_SHOWN).cloned();
        Checkout::default()
            .generation(self.baseline.generation)
            .files_changed(files.len())
            .insertions(files.iter().map(|file| file.insertions).sum::<usize>())
            .deletions(files.iter().map(|file| file.deletions).sum::<usize>())
            .files(files)
            .ignored(ignored.collect::<Vec<_>>())
    }
}

/// How a file changed. A change of line ends alone counts for no line.
pub(super) fn tally(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> CheckoutFile {
    let [old, new] =
        [old, new].map(|bytes| bytes.map(|text| bstr::ByteSlice::replace(text, "\r\n", "\n")));
    let patch = Patch::between(old.as_deref(), new.as_deref());
    CheckoutFile::default().path(path).insertions(patch.added()).deletions(patch.removed())
}
