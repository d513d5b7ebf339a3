//! The notebook at one moment, and how git's files become entries of its catalog.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::BString;
use cairn_catalog::{Catalog, Entry, Version};
use cairn_error::Result;
use cairn_git::{Attributes, File, Id, Index, Repository, starts_filters};
use cairn_note::{Note, NotePath, is_under, limits};
use cairn_rules::Config;
use imbl::{OrdMap, OrdSet};

use crate::filtered::{Filtered, smudged};

/// The notebook at one moment. Cloning is cheap, and a clone never changes.
#[derive(Clone)]
pub struct Snapshot {
    /// Where its blobs are.
    pub repo: Arc<Repository>,
    /// The last commit in it.
    pub commit: Id,
    /// That commit's tree, with any changes since.
    pub tree: Id,
    /// Its `cairn.toml`.
    pub config: Arc<Config>,
    /// What is known of each file.
    pub catalog: Catalog,
    /// The files that git stores through a filter.
    pub filtered: Filtered,
    /// The commit's files that are [past the limits](crate::oversize::of_path) on a path, and so
    /// not in the catalog.
    pub out_of_reach: OrdSet<BString>,
    /// What the catalog shows in place of the commit's files: people's saves and deletions that
    /// are not committed yet. They stay out of git, so that a withdrawn draft leaves no trace.
    pub uncommitted: OrdMap<NotePath, Option<Arc<[u8]>>>,
}

impl Snapshot {
    /// A file as it is in the folder, or would be.
    pub fn bytes(&self, entry: &Entry) -> Result<Vec<u8>> {
        let saved = self.uncommitted.get(&entry.path).and_then(Option::as_ref);
        if let Some(text) = saved.or_else(|| self.filtered.text_of(&entry.path)) {
            return Ok(text.to_vec());
        }
        let filter = self.filtered.filter_on(&entry.path).map(|filter| &**filter);
        smudged(&self.repo, filter, &entry.path, self.blob_of(entry))
    }

    /// A note, parsed.
    pub fn note(&self, entry: &Entry) -> Result<Note> {
        Ok(Note::parse(&entry.path, &self.bytes(entry)?))
    }

    /// The blob that holds this file.
    pub fn blob_of(&self, entry: &Entry) -> Id {
        self.blob(entry.version)
    }

    /// The blob that the catalog calls `version`.
    pub fn blob(&self, version: Version) -> Id {
        Id::from_bytes_or_panic(&version.0[..self.tree.as_bytes().len()])
    }

    /// Tells the catalog of the files that git has at these paths, as they are stored. See
    /// [`Self::apply_filters`] for the rest.
    pub(crate) fn put_stored(
        &mut self,
        files: &[(NotePath, Option<File>)],
        parsed: Option<&Arc<Entry>>,
    ) -> Result<()> {
        let mut entries = Vec::new();
        for (path, file) in files {
            self.filtered.forget(path);
            let is_of_file = |entry: &&Arc<Entry>| {
                entry.path == *path && file.is_some_and(|file| file.id == self.blob_of(entry))
            };
            let entry = match parsed.filter(is_of_file) {
                Some(entry) => Some(entry.clone()),
                None => entry_for(&self.repo, path, *file)?,
            };
            entries.push((path.clone(), entry));
        }
        self.catalog.replace_all(entries);
        Ok(())
    }

    /// The same with every file as git stores it, which is all that a cache on disk may know.
    pub(crate) fn into_stored(mut self) -> Result<Self> {
        let stored = |path: &NotePath| {
            Ok((path.clone(), self.repo.objects.file(self.tree, path.as_str().into())?))
        };
        let files = self.filtered.paths().map(stored).collect::<Result<Vec<_>>>()?;
        self.put_stored(&files, None).map(|()| self)
    }

    /// The files that are under a filter, or that some rule might put under one.
    pub(crate) fn maybe_filtered(&self) -> Result<BTreeSet<NotePath>> {
        let (mut paths, mut covered) = (BTreeSet::from_iter(self.filtered.paths().cloned()), None);
        for folder in self.catalog.folders() {
            let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
            if !covered.is_some_and(|covered| is_under(folder, covered))
                && starts_filters(&self.repo, self.tree, prefix.as_str().into())?
            {
                paths.extend(self.catalog.entries(folder, None).map(|entry| entry.path.clone()));
                covered = Some(folder);
            }
        }
        Ok(paths)
    }

    /// Finds the filter on each of these committed files, and describes the file to the catalog as
    /// readers get it. Returns the paths whose filter is new, gone, or set up differently.
    pub(crate) fn apply_filters(
        &mut self,
        paths: impl ExactSizeIterator<Item = NotePath>,
    ) -> Result<Vec<NotePath>> {
        /// Reading git's index costs more than running a filter a few times.
        const WORTH_THE_INDEX: usize = 16;
        let (repo, is_bulk) = (self.repo.clone(), paths.len() >= WORTH_THE_INDEX);
        let (mut attributes, mut index, mut changed) =
            (Attributes::new(&repo, self.tree), None, Vec::new());
        for path in paths {
            let filter = attributes.filter(path.as_str().into())?;
            if filter.as_ref() == self.filtered.filter_on(&path) {
                continue;
            }
            let Some(entry) = self.catalog.get(path.as_str()) else { continue };
            self.filtered.forget(&path);
            let entry = match filter {
                Some(filter) => {
                    if is_bulk && index.is_none() {
                        index = Some(Index::read(&repo)?);
                    }
                    let blob = self.blob_of(&entry);
                    Some(self.filtered.read(&repo, &entry, blob, filter, index.as_ref())?)
                }
                None => {
                    entry_for(&repo, &path, repo.objects.file(self.tree, path.as_str().into())?)?
                }
            };
            changed.push((path, entry));
        }
        let paths = changed.iter().map(|(path, _)| path.clone()).collect();
        self.catalog.replace_all(changed);
        Ok(paths)
    }
}

/// The catalog's name for a blob.
pub fn version_of(blob: Id) -> Version {
    let mut version = [0; 32];
    version[..blob.as_bytes().len()].copy_from_slice(blob.as_bytes());
    Version(version)
}

/// What the catalog should know of a file in git. It knows nothing of links and submodules.
pub fn entry_for(
    repo: &Repository,
    path: &NotePath,
    file: Option<File>,
) -> Result<Option<Arc<Entry>>> {
    let Some(file) = file.filter(|file| file.is_regular()) else { return Ok(None) };
    let (path, version, size) = (path.clone(), version_of(file.id), repo.objects.size(file.id)?);
    Ok(Some(Arc::new(if path.can_link() && size <= limits::ATTACHMENT_BYTES as u64 {
        Entry::read(path, version, &repo.objects.read(file.id)?)
    } else {
        Entry::attachment(path, version, size)
    })))
}
