use std::sync::Arc;

use bstr::{BStr, ByteSlice};
use cairn_catalog::{Catalog, Entry, Version};
use cairn_git::{File, Id, Repository};
use cairn_note::{NotePath, limits};
use imbl::OrdMap;

use crate::config::Config;
use crate::error::Result;

/// The notebook at one moment. Cloning is cheap, and a clone never changes.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) repo: Arc<Repository>,
    pub(crate) commit: Id,
    pub(crate) tree: Id,
    pub(crate) config: Arc<Config>,
    pub(crate) catalog: Catalog,
    /// What the catalog shows in place of the commit's files: people's saves and deletions that
    /// are not committed yet. They stay out of git, so that a withdrawn draft leaves no trace.
    pub(crate) uncommitted: OrdMap<NotePath, Option<Arc<[u8]>>>,
}

impl Snapshot {
    pub(crate) fn bytes(&self, entry: &Entry) -> Result<Vec<u8>> {
        match self.uncommitted.get(&entry.path) {
            Some(Some(bytes)) => Ok(bytes.to_vec()),
            _ => Ok(self.repo.read(self.blob_of(entry))?),
        }
    }

    pub(crate) fn blob_of(&self, entry: &Entry) -> Id {
        Id::from_bytes_or_panic(&entry.version.0[..self.tree.as_bytes().len()])
    }
}

/// Files with other names are kept and merged, but are not part of the catalog.
pub(crate) fn note_path(path: &BStr) -> Option<NotePath> {
    NotePath::new(path.to_str().ok()?).ok().filter(|path| !path.is_hidden())
}

pub(crate) fn version_of(blob: Id) -> Version {
    let mut version = [0; 32];
    version[..blob.as_bytes().len()].copy_from_slice(blob.as_bytes());
    Version(version)
}

/// What the catalog should know of a file in git. It knows nothing of links and submodules.
pub(crate) fn entry_for(
    repo: &Repository,
    path: &NotePath,
    file: Option<File>,
) -> Result<Option<Arc<Entry>>> {
    let Some(file) = file.filter(|file| file.is_regular()) else { return Ok(None) };
    let (path, version, size) = (path.clone(), version_of(file.id), repo.size(file.id)?);
    Ok(Some(Arc::new(if path.is_markdown() && size <= limits::ATTACHMENT_BYTES as u64 {
        Entry::read(path, version, &repo.read(file.id)?)
    } else {
        Entry::attachment(path, version, size)
    })))
}
