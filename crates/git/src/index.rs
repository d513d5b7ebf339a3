//! git's index: what a person has staged, and a cache of what each file on disk holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString};
use gix::index::entry::{self, Flags, Stage};

use crate::error::{Result, from_gix};
use crate::{File, Id, Mode, Repository};

/// gix cannot read an index that has a longer one.
const LONGEST_PATH: usize = 4094;

/// Without `dev`, as in git: it is not stable on network file systems.
const EXACT: entry::stat::Options =
    entry::stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

const OVERLOOKED: Flags = Flags::SKIP_WORKTREE.union(Flags::ASSUME_VALID);

/// What the file system says of a file. It changes whenever the file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    inner: entry::Stat,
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
    fn is_same_content(&self, other: &Self) -> bool {
        self.inner.matches(&other.inner, entry::stat::Options { trust_ctime: false, ..EXACT })
    }
}

/// The index as it was at one moment.
pub struct Index {
    pub(crate) file: gix::index::File,
    stat: Option<Stat>,
    unmerged: bool,
}

impl Repository {
    pub(crate) fn index_path(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Reads the index; an absent one is empty.
    pub fn index(&self) -> Result<Index> {
        let path = self.index_path();
        let stat = Stat::of(&path);
        let file = gix::index::File::at_or_default(path, self.hash, true, Default::default());
        Ok(Index::new(file.map_err(from_gix)?, stat))
    }
}

impl Index {
    pub(crate) fn new(file: gix::index::File, stat: Option<Stat>) -> Self {
        let unmerged = file.entries().iter().any(|entry| entry.stage() != Stage::Unconflicted);
        Self { file, stat, unmerged }
    }

    /// Whether nobody has written the index since this was read.
    pub fn is_current(&self) -> bool {
        match (&self.stat, Stat::of(self.file.path())) {
            (Some(then), Some(now)) => then.is_same_content(&now),
            (then, now) => then.is_none() && now.is_none(),
        }
    }

    /// Whether a merge, a cherry-pick or `git stash pop` left conflicts.
    pub fn has_unmerged_paths(&self) -> bool {
        self.unmerged
    }

    /// Whether whole folders stand in the index in place of their files.
    pub fn is_sparse(&self) -> bool {
        self.file.is_sparse()
    }

    /// Whether git was told not to look at the file: by a sparse checkout, `--skip-worktree` or
    /// `--assume-unchanged`.
    pub fn overlooks(&self, path: &BStr) -> bool {
        self.entry(path).is_some_and(|entry| entry.flags.intersects(OVERLOOKED))
    }

    /// Whether `path` has an entry whose version has never been in the folder.
    pub fn never_checked_out(&self, path: &BStr) -> bool {
        self.entry(path).is_some_and(|entry| entry.stat.mtime.secs == 0)
    }

    pub(crate) fn inode(&self, path: &BStr) -> Option<u32> {
        self.entry(path).map(|entry| entry.stat.ino)
    }

    fn entry(&self, path: &BStr) -> Option<&gix::index::Entry> {
        self.file.entry_by_path_and_stage(path, Stage::Unconflicted)
    }

    /// The content that a commit made now would give `path`.
    pub fn staged(&self, path: &BStr) -> Option<Id> {
        self.entry(path).map(|entry| entry.id)
    }

    /// The content of a file, if `stat` shows it untouched since it was last hashed.
    pub fn vouches_for(&self, path: &BStr, stat: &Stat) -> Option<Id> {
        let entry = self.entry(path)?;
        (entry.stat.matches(&stat.inner, EXACT) && !self.is_racy(entry, true)).then_some(entry.id)
    }

    /// A file written in the same tick as the index may have changed again unseen.
    fn is_racy(&self, entry: &gix::index::Entry, use_nsec: bool) -> bool {
        let written = self.stat.map(|stat| stat.inner.mtime).unwrap_or_default();
        let modified = entry.stat.mtime;
        if use_nsec { modified >= written } else { modified.secs >= written.secs }
    }

    /// This index with `updates` made. Each file comes with its stat if the disk holds it.
    pub(crate) fn updated(
        &self,
        root: &Path,
        updates: &BTreeMap<BString, Option<(File, Option<Stat>)>>,
    ) -> gix::index::File {
        let mut state = gix::index::State::clone(&self.file);
        state.remove_tree();
        state.remove_entries(|_, path, entry| {
            // A newer index would make git trust entries that it now knows to doubt. git itself
            // compares whole seconds, so everything from the index's last second is checked.
            if self.is_racy(entry, false) {
                let stat = gix::path::from_bstr(path).ok().and_then(|p| Stat::of(&root.join(p)));
                if stat.is_none_or(|stat| self.vouches_for(path, &stat).is_none()) {
                    entry.stat = entry::Stat::default();
                }
            }
            updates.contains_key(path)
        });
        for (path, update) in updates.iter().filter(|(path, _)| path.len() <= LONGEST_PATH) {
            let Some((file, stat)) = update else { continue };
            let mode = match file.mode {
                Mode::Regular => entry::Mode::FILE,
                Mode::Executable => entry::Mode::FILE_EXECUTABLE,
                Mode::Symlink => entry::Mode::SYMLINK,
                Mode::Submodule => entry::Mode::COMMIT,
            };
            let stat = stat.map(|stat| stat.inner).unwrap_or_default();
            let old = self.entry(path.as_ref());
            let mut flags = old.map_or(Flags::empty(), |old| old.flags & OVERLOOKED);
            // git would take a file that the disk cannot hold for one that a person deleted.
            if crate::worktree::is_too_long(root, path.as_ref()) {
                flags.insert(Flags::SKIP_WORKTREE);
            }
            flags.set(Flags::EXTENDED, flags.contains(Flags::SKIP_WORKTREE));
            state.dangerously_push_entry(stat, file.id, flags, mode, path.as_ref());
        }
        state.sort_entries();
        gix::index::File::from_state(state, self.file.path())
    }
}
