//! Files under one of git's filters, such as git-crypt's or LFS's.
//!
//! Readers get them as they are in the folder. What they hold then is kept in memory only: the
//! caches on disk, like git, have the stored bytes.

use std::sync::Arc;

use cairn_catalog::{Content, Entry};
use cairn_error::Result;
use cairn_git::{Attributes, Filter, Id, Index, Repository, Stat};
use cairn_note::NotePath;
use imbl::OrdMap;

/// The catalog's files that are under a filter.
#[derive(Clone, Default)]
pub struct Filtered {
    filters: OrdMap<NotePath, Arc<Filter>>,
    /// The text of each note among them. Attachments are smudged when they are read.
    texts: OrdMap<NotePath, Arc<[u8]>>,
}

impl Filtered {
    /// The filter that this file is stored through.
    pub fn filter_on(&self, path: &NotePath) -> Option<&Arc<Filter>> {
        self.filters.get(path)
    }

    pub(crate) fn text_of(&self, note: &NotePath) -> Option<&Arc<[u8]>> {
        self.texts.get(note)
    }

    /// The notes that are stored through a filter.
    pub fn notes(&self) -> impl ExactSizeIterator<Item = &NotePath> {
        self.texts.keys()
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &NotePath> {
        self.filters.keys()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.filters.is_empty()
    }

    /// Drops what is known of this file.
    pub fn forget(&mut self, path: &NotePath) {
        self.filters.remove(path);
        self.texts.remove(path);
    }

    /// Records the filter on a stored file, and describes the file as readers get it. Where git's
    /// `index` vouches for the folder's copy, the filter need not run.
    pub fn read(
        &mut self,
        repo: &Repository,
        stored: &Entry,
        blob: Id,
        filter: Arc<Filter>,
        index: Option<&Index>,
    ) -> Result<Arc<Entry>> {
        let path = stored.path.clone();
        let in_folder = repo.dirs.root().zip(index).and_then(|(root, index)| {
            let file = root.join(path.as_str());
            let stat = Stat::of(&file)?;
            (index.vouches_for(path.as_str().into(), &stat) == Some(blob)).then_some((file, stat))
        });
        let entry = if matches!(stored.content, Content::Attachment | Content::Canvas(_)) {
            // Nothing is downloaded for the sake of a listing.
            let size = match in_folder {
                _ if filter.is_lfs() && !filter.is_set_up() => stored.size,
                _ if filter.is_lfs() => {
                    Filter::size_in_pointer(&repo.objects.read(blob)?).unwrap_or(stored.size)
                }
                Some((_, stat)) => stat.size,
                None => smudged(repo, Some(&filter), &path, blob)
                    .map_or(stored.size, |bytes| bytes.len() as u64),
            };
            Entry::attachment(path.clone(), stored.version, size)
        } else {
            // Just after `git-crypt unlock` sets the filter up, the folder has the stored bytes still.
            let is_smudged = |text: &Vec<u8>| {
                filter.is_set_up() && repo.objects.blob_id(text).is_ok_and(|id| id != blob)
            };
            let text =
                match in_folder.and_then(|(file, _)| std::fs::read(file).ok()).filter(is_smudged) {
                    Some(text) => text,
                    None => smudged(repo, Some(&filter), &path, blob)?,
                };
            let entry = Entry::read(path.clone(), stored.version, &text);
            self.texts.insert(path.clone(), text.into());
            entry
        };
        self.filters.insert(path, filter);
        Ok(entry.into())
    }
}

/// A stored file as it would lie in the folder. Reading a note never fails, so one that the filter
/// cannot smudge is read as it is stored.
pub fn smudged(
    repo: &Repository,
    filter: Option<&Filter>,
    path: &NotePath,
    blob: Id,
) -> Result<Vec<u8>> {
    let stored = repo.objects.read(blob)?;
    match filter.map(|filter| filter.smudge(path.as_str().into(), &stored)) {
        Some(Err(error)) if !path.is_markdown() => Err(error.into()),
        Some(Ok(text)) => Ok(text),
        _ => Ok(stored),
    }
}

/// As [`smudged`], for a version of any age, which may be older than its filter.
pub fn smudged_in(repo: &Repository, tree: Id, path: &NotePath, blob: Id) -> Result<Vec<u8>> {
    let filter = Attributes::new(repo, tree).filter(path.as_str().into())?;
    smudged(repo, filter.as_deref(), path, blob).or_else(|_| Ok(repo.objects.read(blob)?))
}
