//! gix's handles, which threads cannot share and which are worth keeping for their caches.
//!
//! gix is never asked to read the pack folder a second time. It knows a pack by its place in a
//! table, and reuses those places: a handle then answers with another object's bytes, or a new pack
//! is dropped along with the one whose place it took. So each set of packs gets a store of its own.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use parking_lot::Mutex;

use crate::durable::files_in;

/// Per reading thread. Successive versions of a tree are deltas of one another.
const DELTA_CACHE_BYTES: usize = 2 << 20;

/// A crowd of readers must not leave a cache behind for each.
const IDLE_HANDLES: usize = 4;

pub(crate) struct Handles(Mutex<Arc<PackSet>>);

/// One of gix's stores, and its idle handles.
struct PackSet {
    /// What was there before gix first looked.
    sources: BTreeSet<PathBuf>,
    shared: gix::ThreadSafeRepository,
    idle: Mutex<Vec<gix::Repository>>,
}

impl Handles {
    /// No object may have been read through `repo`.
    pub(crate) fn new(repo: gix::Repository) -> gix::error::Result<Self> {
        let shared = repo.into_sync();
        let sources = sources(shared.objects.path())?;
        Ok(Self(Arc::new(PackSet { sources, shared, idle: Mutex::default() }).into()))
    }

    /// Lends a handle that sees only the packs already known.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&gix::Repository) -> T) -> T {
        let current = self.0.lock().clone();
        current.with(work)
    }

    /// Looks for an object until it is found, or the packs have stood still all through a search.
    /// A repack can hide an object from any one search.
    pub(crate) fn find<T>(
        &self,
        mut look: impl FnMut(&gix::Repository) -> gix::error::Result<Option<T>>,
    ) -> gix::error::Result<Option<T>> {
        loop {
            let searched = self.0.lock().clone();
            if let Some(found) = searched.with(&mut look)? {
                return Ok(Some(found));
            }
            let sources = sources(searched.shared.objects.path())?;
            if sources == searched.sources {
                return Ok(None);
            }
            let mut current = self.0.lock();
            if Arc::ptr_eq(&current, &searched) {
                *current = searched.reopened(sources).map_err(gix::Error::from_error)?.into();
            }
        }
    }
}

impl PackSet {
    fn reopened(&self, sources: BTreeSet<PathBuf>) -> io::Result<Self> {
        let mut shared = self.shared.clone();
        shared.objects = gix::odb::Store::try_from(&*self.shared.objects)?.into();
        Ok(Self { sources, shared, idle: Mutex::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&gix::Repository) -> T) -> T {
        let kept = self.idle.lock().pop();
        let repo = kept.unwrap_or_else(|| {
            let mut repo = self.shared.to_thread_local();
            repo.objects.refresh_never();
            repo.objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)));
            repo
        });
        let result = work(&repo);
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_HANDLES {
            idle.push(repo);
        }
        result
    }
}

/// The folders that objects are borrowed from, and the packs both there and in `objects`.
fn sources(objects: &Path) -> gix::error::Result<BTreeSet<PathBuf>> {
    let lenders = gix::odb::alternate::resolve(objects.to_owned(), objects)?;
    let mut sources = BTreeSet::from_iter(lenders.iter().cloned());
    for folder in lenders.iter().map(PathBuf::as_path).chain([objects]) {
        // gix sees a pack only when both its data and its index are there.
        let packs = files_in(&folder.join("pack"), &["pack", "idx"]);
        sources.extend(packs.map_err(gix::Error::from_error)?);
    }
    Ok(sources)
}
