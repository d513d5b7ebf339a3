//! gix's handles, which threads cannot share and which are worth keeping for their caches.
//!
//! A handle knows a pack by its place in a table. When gix reads the pack folder again, it may give
//! a place that has come free to a new pack, and tells no handle. One from before would then answer
//! with the bytes of another object. So the folder is read only while no handle is in use, and none
//! outlives that.

use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use parking_lot::{Mutex, RwLock};

/// Per reading thread. Successive versions of a tree are deltas of one another.
const DELTA_CACHE_BYTES: usize = 4 << 20;

pub(crate) struct Handles {
    shared: gix::ThreadSafeRepository,
    /// The outer lock is held, for reading, as long as a handle is out.
    idle: RwLock<Mutex<Vec<gix::Repository>>>,
}

impl Handles {
    pub(crate) fn new(repo: gix::Repository) -> Self {
        Self { shared: repo.into_sync(), idle: RwLock::default() }
    }

    /// Lends a handle that sees only the packs already known. `work` must not ask for another.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&gix::Repository) -> T) -> T {
        let idle = self.idle.read();
        let kept = idle.lock().pop();
        let repo = kept.unwrap_or_else(|| {
            let mut repo = self.shared.to_thread_local();
            repo.objects.refresh_never();
            repo.objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)));
            repo
        });
        let result = work(&repo);
        idle.lock().push(repo);
        result
    }

    /// Looks for an object in the known packs, and then in those that are there now.
    pub(crate) fn find<T, E>(
        &self,
        mut look: impl FnMut(&gix::Repository) -> Result<Option<T>, E>,
    ) -> Result<Option<T>, E> {
        if let Some(found) = self.with(&mut look)? {
            return Ok(Some(found));
        }
        let mut idle = self.idle.write();
        idle.get_mut().clear();
        look(&self.shared.to_thread_local())
    }
}
