//! git's index: what a person has staged, and a cache of what each file on disk holds.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::{BStr, BString};
use gix::index::entry::{self, Flags, Stage};

use crate::error::{Result, from_gix};
use crate::path::is_too_long;
use crate::stat::EXACT;
use crate::{File, Id, Mode, Repository, Stat};

/// gix cannot read an index that has a longer one.
const LONGEST_PATH: usize = 4094;

const OVERLOOKED: Flags = Flags::SKIP_WORKTREE.union(Flags::ASSUME_VALID);

/// The index as it was at one moment.
pub struct Index {
    pub(crate) file: gix::index::File,
    stat: Option<Stat>,
    unmerged: bool,
}

impl Index {
    /// Reads the index; an absent one is empty.
    pub fn read(repo: &Repository) -> Result<Self> {
        let path = repo.dirs.index_path();
        let stat = Stat::of(&path);
        let file =
            gix::index::File::at_or_default(path, repo.objects.hash, true, Default::default());
        Ok(Self::new(file.map_err(from_gix)?, stat))
    }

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
            if is_too_long(root, path.as_ref()) {
                flags.insert(Flags::SKIP_WORKTREE);
            }
            flags.set(Flags::EXTENDED, flags.contains(Flags::SKIP_WORKTREE));
            state.dangerously_push_entry(stat, file.id, flags, mode, path.as_ref());
        }
        state.sort_entries();
        gix::index::File::from_state(state, self.file.path())
    }
}
