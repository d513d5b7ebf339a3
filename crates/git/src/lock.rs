//! git's lock files, taken so that Cairn can later prove which are its own.
//!
//! The new content is first written to a record in Cairn's private folder, which is then
//! hard-linked to `<file>.lock`. The lock is therefore complete from the instant it exists, is
//! held for microseconds, and after a crash is Cairn's exactly if it is the same file as its record.
//!
//! A disk without hard links gets a copy, which is Cairn's if it has the same bytes.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Dirs;
use crate::durable::{remove_if_present, sync_folder};
use crate::error::{At, Error, Result};

/// Stands for `/` in a record's name. No ref name can hold it.
const SEPARATOR: &str = "~";

/// Is there once the disk has refused a hard link.
const NO_LINKS: &str = "state/no-hard-links";

/// A lock below these needs no proof: git takes one only on Cairn's behalf.
const OWN_REFS: [&str; 2] = ["refs/cairn", "refs/remotes/origin/cairn"];

pub(crate) struct Lock {
    path: PathBuf,
    target: PathBuf,
    held: bool,
}

impl Lock {
    /// Locks `target`, to be replaced by `content`, which must already be synced.
    pub(crate) fn take(dirs: &Dirs, target: &Path, content: NamedTempFile) -> Result<Self> {
        let (path, record) = (lock_path(target), record_path(dirs, target));
        if path.exists() {
            return Err(Error::Locked(path));
        }
        let records = dirs.private_folder("state/locks")?;
        content.persist(&record).map_err(|failure| failure.error).at(&record)?;
        if !target.starts_with(dirs.common_dir.join(OWN_REFS[0])) {
            sync_folder(&records)?;
        }
        let linked = std::fs::hard_link(&record, &path);
        match if linked.as_ref().is_err_and(lacks_links) {
            copy(dirs, &record, &path)
        } else {
            linked
        } {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(Error::Locked(path)),
            Err(error) => Err(error).at(&path),
            Ok(()) => Ok(Self { path, target: target.to_owned(), held: true }),
        }
    }

    /// The lock on `target` that a killed Cairn left, if there is one.
    pub(crate) fn abandoned(dirs: &Dirs, target: &Path) -> Option<Self> {
        let path = lock_path(target);
        is_own(dirs, target, &path).then(|| Self { path, target: target.to_owned(), held: true })
    }

    /// Makes the lock outlast a power cut.
    pub(crate) fn sync(&self) -> Result<()> {
        sync_folder(self.target.parent().unwrap_or(&self.target))
    }

    /// Replaces the target with the lock's content, durably.
    pub(crate) fn commit(mut self) -> Result<()> {
        std::fs::rename(&self.path, &self.target).at(&self.target)?;
        self.held = false;
        self.sync()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Were it to come back after a power cut, its record might be another lock's by then.
        if self.held
            && let Err(error) = remove_if_present(&self.path).and_then(|()| self.sync())
        {
            tracing::warn!(%error, "cannot release a git lock; the next start will");
        }
    }
}

/// FAT and many network drives refuse with one of these.
pub(crate) fn lacks_links(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported)
}

/// Takes the lock as git does.
fn copy(dirs: &Dirs, record: &Path, path: &Path) -> std::io::Result<()> {
    File::create(dirs.private_dir().join(NO_LINKS))?;
    let mut lock = File::create_new(path)?;
    let filled = std::io::copy(&mut File::open(record)?, &mut lock).and_then(|_| lock.sync_all());
    filled.inspect_err(|_| _ = std::fs::remove_file(path))
}

pub(crate) fn lock_path(target: &Path) -> PathBuf {
    target.with_added_extension("lock")
}

fn record_path(dirs: &Dirs, target: &Path) -> PathBuf {
    let relative = target.strip_prefix(&dirs.common_dir).unwrap_or(target);
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    dirs.private_dir().join("state/locks").join(parts.join(SEPARATOR))
}

/// Whether `file` is what Cairn last wrote in order to replace `target`.
pub(crate) fn is_own(dirs: &Dirs, target: &Path, file: &Path) -> bool {
    let record = record_path(dirs, target);
    let has_its_bytes = || {
        std::fs::read(file).is_ok_and(|bytes| std::fs::read(&record).is_ok_and(|own| own == bytes))
    };
    same_file::is_same_file(&record, file).unwrap_or(false)
        || (dirs.private_dir().join(NO_LINKS).exists() && has_its_bytes())
}

pub(crate) fn release_abandoned(dirs: &Dirs) -> Result<()> {
    let records = dirs.private_folder("state/locks")?;
    for record in std::fs::read_dir(&records).at(&records)?.flatten() {
        let relative = record.file_name().to_string_lossy().replace(SEPARATOR, "/");
        drop(Lock::abandoned(dirs, &dirs.common_dir.join(relative)));
    }
    let folders = OWN_REFS.map(|refs| walkdir::WalkDir::new(dirs.common_dir.join(refs)));
    let files = folders.into_iter().flatten().flatten().map(|file| file.into_path());
    files.filter(|file| is_lock(file)).try_for_each(|lock| remove_if_present(&lock))
}

pub(crate) fn is_lock(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "lock")
}
