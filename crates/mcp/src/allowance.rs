//! How much of the server's disk its clients' checkouts may take.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// Each is a copy of all that its token may read.
const FOLDERS: usize = 8;

/// What a file takes on most disks, however small it is.
const BLOCK_BYTES: u64 = 4096;

/// The bytes in the checkouts of all tokens.
pub(crate) type Taken = Arc<Mutex<u64>>;

/// One token's checkouts, each with its size.
pub(crate) struct Allowance {
    folders: BTreeMap<PathBuf, u64>,
    taken: Taken,
}

impl Allowance {
    pub(crate) fn new(taken: Taken) -> Self {
        Self { folders: BTreeMap::new(), taken }
    }

    /// Sets room aside for files of these `sizes` in `folder`, or says why not. All checkouts
    /// together take no more than they leave `free`, even those that are still being written.
    pub(crate) fn reserve(
        &mut self,
        folder: &Path,
        sizes: &[u64],
        free: u64,
    ) -> Result<(), String> {
        let held = self.folders.get(folder).copied();
        if held.is_none() && self.folders.len() >= FOLDERS {
            let names: Vec<_> =
                self.folders.keys().map(|folder| folder.display().to_string()).collect();
            return Err(format!(
                "a token may have {FOLDERS} checkouts, and this one has {}",
                names.join(", ")
            ));
        }
        let size: u64 = sizes.iter().map(|size| size.next_multiple_of(BLOCK_BYTES)).sum();
        let (mut taken, more) = (self.taken.lock(), size.saturating_sub(held.unwrap_or(0)));
        if more > 0 && *taken + more > free.saturating_sub(more) {
            return Err("the server's disk has no room for another copy of the notebook".into());
        }
        *taken += more;
        *self.folders.entry(folder.into()).or_default() += more;
        Ok(())
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        *self.taken.lock() -= self.folders.values().sum::<u64>();
    }
}

/// The bytes that are free on the disk of `folder`, where the system tells.
#[cfg(unix)]
pub(crate) fn free_bytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
pub(crate) fn free_bytes(_: &Path) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_has_few_folders_and_can_go_on_using_them() {
        let mut token = Allowance::new(Taken::default());
        let mut pull = |n: usize| token.reserve(n.to_string().as_ref(), &[1], u64::MAX).is_ok();

        assert!((0..FOLDERS).all(&mut pull));
        assert!(!pull(FOLDERS) && pull(0));
    }

    #[test]
    fn all_tokens_together_leave_half_the_disk() {
        let taken = Taken::default();
        let [mut ana, mut bo] = [(); 2].map(|()| Allowance::new(taken.clone()));
        let pull = |token: &mut Allowance, free: u64| {
            token.reserve("a".as_ref(), &[1; 30], free * BLOCK_BYTES).is_ok()
        };

        assert!(pull(&mut ana, 100));
        assert!(!pull(&mut bo, 70));
        assert!(pull(&mut ana, 0), "it takes no more room");
        drop(ana);
        assert!(pull(&mut bo, 100));
    }
}
