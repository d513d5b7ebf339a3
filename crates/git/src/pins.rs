//! Noticing that a repository was deleted, moved or replaced while a process has it open.
//!
//! Everything is reached by path, so such a process would make the folder again, or write into
//! whatever lies there now. A few files are therefore held open, and compared with what their paths
//! lead to. That costs one `stat` each. After one difference the repository is never used again.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use crate::durable::is_absent;
use crate::error::{At, Error, Result};

/// The files by which a repository is known to be where it was.
#[derive(Default)]
pub(crate) struct Pins {
    fixed: RwLock<Vec<Pin>>,
    /// The journal's open segment, with its length. A backup that is restored over the folder may
    /// leave every other pin in place.
    segment: RwLock<Option<(Pin, u64)>>,
    is_lost: AtomicBool,
}

struct Pin {
    path: PathBuf,
    identity: (u64, u64),
    /// Keeps the system from giving its number to another file.
    _open: Option<File>,
}

impl Pins {
    /// Adds a file or folder that is never replaced. It stands for the folders above it too.
    pub(crate) fn pin(&self, path: &Path) -> Result<()> {
        let mut pins = self.fixed.write();
        if !pins.iter().any(|pin| pin.path.starts_with(path)) {
            let pin = Pin::new(path)?;
            pins.retain(|above| !path.starts_with(&above.path));
            pins.push(pin);
        }
        Ok(())
    }

    pub(crate) fn segment_opened(&self, path: &Path) -> Result<()> {
        *self.segment.write() = Some((Pin::new(path)?, 0));
        Ok(())
    }

    pub(crate) fn segment_grew(&self, to: u64) {
        self.segment.write().iter_mut().for_each(|(_, length)| *length = to);
    }

    pub(crate) fn segment_closed(&self) {
        self.segment.write().take();
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_lost = self.is_lost.load(Ordering::SeqCst)
            || self.fixed.read().iter().any(|pin| pin.is_gone(0))
            || self.segment.read().as_ref().is_some_and(|(pin, length)| pin.is_gone(*length));
        if is_lost {
            self.is_lost.store(true, Ordering::SeqCst);
            return Err(Error::Displaced);
        }
        Ok(())
    }
}

impl Pin {
    fn new(path: &Path) -> Result<Self> {
        // Windows cannot open a folder as a file, and moves no folder that has an open file in it.
        let open = cfg!(unix).then(|| File::open(path)).transpose().at(path)?;
        let found = open.as_ref().map_or_else(|| path.metadata(), File::metadata).at(path)?;
        Ok(Self { path: path.to_owned(), identity: identity(&found), _open: open })
    }

    /// A failure to look, such as a disk's, proves nothing.
    fn is_gone(&self, least_length: u64) -> bool {
        match self.path.metadata() {
            Ok(found) => identity(&found) != self.identity || found.len() < least_length,
            Err(error) => is_absent(&error),
        }
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}
