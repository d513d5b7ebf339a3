use std::fs::DirEntry;
use std::path::Path;
use std::time::{Duration, SystemTime};

use gix::index::entry;

/// Without `dev`, as in git: it is not stable on network file systems.
pub(crate) const EXACT: entry::stat::Options =
    entry::stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

/// What the file system says of a file. It changes whenever the file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub(crate) inner: entry::Stat,
    /// In bytes.
    pub size: u64,
    /// The path is a regular file.
    pub is_file: bool,
    /// The path is a folder.
    pub is_folder: bool,
}

impl Stat {
    /// Looks at a path without following a symbolic link.
    pub fn of(path: &Path) -> Option<Self> {
        Self::try_of(path).ok()
    }

    /// As [`Self::of`], without the cost of following the whole path again.
    #[cfg(unix)]
    pub(crate) fn of_entry(entry: &DirEntry) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let found = entry.metadata().ok()?;
        let time =
            |secs: i64, nsecs: i64| entry::stat::Time { secs: secs as u32, nsecs: nsecs as u32 };
        if found.mtime() < 0 {
            return Self::of(&entry.path());
        }
        let inner = entry::Stat {
            mtime: time(found.mtime(), found.mtime_nsec()),
            ctime: time(found.ctime(), found.ctime_nsec()),
            dev: found.dev() as u32,
            ino: found.ino() as u32,
            uid: found.uid(),
            gid: found.gid(),
            size: found.len() as u32,
        };
        Some(Self { inner, size: found.len(), is_file: found.is_file(), is_folder: found.is_dir() })
    }

    /// What a listing says of a file can be out of date on Windows.
    #[cfg(not(unix))]
    pub(crate) fn of_entry(entry: &DirEntry) -> Option<Self> {
        Self::of(&entry.path())
    }

    pub(crate) fn try_of(path: &Path) -> std::io::Result<Self> {
        let metadata = gix::index::fs::Metadata::from_path_no_follow(path)?;
        Ok(Self {
            inner: entry::Stat::from_fs(&metadata).unwrap_or_default(),
            size: metadata.len(),
            is_file: metadata.is_file(),
            is_folder: metadata.is_dir(),
        })
    }

    /// When the content last changed.
    pub fn modified(&self) -> SystemTime {
        let entry::stat::Time { secs, nsecs } = self.inner.mtime;
        SystemTime::UNIX_EPOCH + Duration::new(secs.into(), nsecs)
    }

    /// How long ago that was; `None` if it is in the future.
    pub fn age(&self) -> Option<Duration> {
        self.modified().elapsed().ok()
    }

    /// When the file last changed in any way, if only by getting its name.
    pub fn touched(&self) -> SystemTime {
        let entry::stat::Time { secs, nsecs } = self.inner.ctime;
        SystemTime::UNIX_EPOCH + Duration::new(secs.into(), nsecs)
    }

    /// What a write changes, and a rename does not.
    pub(crate) fn of_content(&self) -> (u32, u64, SystemTime) {
        (self.inner.ino, self.size, self.modified())
    }

    /// Unlike `==`, passes over the change of link count that taking a lock causes.
    pub(crate) fn is_same_content(&self, other: &Self) -> bool {
        self.inner.matches(&other.inner, entry::stat::Options { trust_ctime: false, ..EXACT })
    }
}
