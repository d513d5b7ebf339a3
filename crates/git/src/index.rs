//! git's index: what a person has staged, and a cache of what each file on disk holds.
//!
//! It is searched in git's own bytes, and a new one is mostly a copy of them. Decoded, it would be the
//! largest thing in a daemon's memory, and most of the time that a command takes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use bytes::Bytes;
use gix::index::entry::Flags;
use itertools::{EitherOrBoth, Itertools};

use crate::durable::is_absent;
use crate::error::{At, Error, Result, from_gix};
use crate::index_entry::IndexEntry;
use crate::mapped::map;
use crate::path::is_too_long;
use crate::stat::EXACT;
use crate::{File, Id, Repository, Stat};

/// gix cannot read an index that has a longer one.
const LONGEST_PATH: usize = 4094;

const OVERLOOKED: Flags = Flags::SKIP_WORKTREE.union(Flags::ASSUME_VALID);

const SIGNATURE: [u8; 4] = *b"DIRC";

/// The signature, the version and the number of entries.
const HEADER_BYTES: usize = 12;

/// The extension of an index that keeps most of its entries in another file.
const SPLIT: [u8; 4] = *b"link";

/// Each file that an index is to get or to lose, with its stat if the disk holds it.
pub type IndexUpdates = BTreeMap<BString, Option<(File, Option<Stat>)>>;

/// The index as it was at one moment.
pub struct Index {
    path: PathBuf,
    stat: Option<Stat>,
    hash: gix::hash::Kind,
    bytes: Bytes,
    /// Where each entry starts.
    starts: Vec<usize>,
    unmerged: bool,
    sparse: bool,
}

impl Index {
    /// Reads the index; an absent one is empty.
    pub fn read(repo: &Repository) -> Result<Self> {
        let (path, hash) = (repo.dirs.index_path(), repo.objects.hash);
        let stat = Stat::of(&path);
        let bytes = match std::fs::File::open(&path) {
            Err(error) if is_absent(&error) => Bytes::new(),
            file => file.and_then(|file| map(&file)).at(&path)?,
        };
        if let Some(index) = Self::of(&path, stat, hash, bytes) {
            return Ok(index);
        }
        // gix knows the rarer forms, and says what is wrong with a damaged one.
        let decoded = gix::index::File::at_or_default(&path, hash, true, Default::default());
        let (state, _) = decoded.map_err(from_gix)?.into_parts();
        let mut plain = Vec::new();
        gix::index::File::from_state(state, &path)
            .write_to(&mut plain, Default::default())
            .map_err(from_gix)?;
        Self::of(&path, stat, hash, plain.into()).ok_or_else(unreadable)
    }

    /// `None` unless `bytes` are a whole index of version 2 or 3.
    fn of(path: &Path, stat: Option<Stat>, hash: gix::hash::Kind, bytes: Bytes) -> Option<Self> {
        let [signature, version, count] = *bytes.as_chunks().0.first_chunk()?;
        if signature != SIGNATURE || !matches!(u32::from_be_bytes(version), 2 | 3) {
            return None;
        }
        let body = bytes.get(..bytes.len().checked_sub(hash.len_in_bytes())?)?;
        let (mut starts, mut end, mut unmerged, mut sparse) =
            (Vec::new(), HEADER_BYTES, false, false);
        for _ in 0..u32::from_be_bytes(count) {
            let entry = IndexEntry::read(body.get(end..)?, hash.len_in_bytes())?;
            starts.push(end);
            end += entry.bytes.len();
            unmerged |= !entry.is_merged();
            sparse |= entry.is_folder();
        }
        while end != body.len() {
            let [name, length] = *body.get(end..)?.as_chunks().0.first_chunk()?;
            if name == SPLIT {
                return None;
            }
            end += 8 + u32::from_be_bytes(length) as usize;
        }
        Some(Self { path: path.into(), stat, hash, bytes, starts, unmerged, sparse })
    }

    /// Whether nobody has written the index since this was read.
    pub fn is_current(&self) -> bool {
        match (&self.stat, Stat::of(&self.path)) {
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
        self.sparse
    }

    /// Whether git was told not to look at the file: by a sparse checkout, `--skip-worktree` or
    /// `--assume-unchanged`.
    pub fn overlooks(&self, path: &BStr) -> bool {
        self.entry(path).is_some_and(|entry| entry.flags.intersects(OVERLOOKED))
    }

    /// Whether `path` has an entry whose version has never been in the folder.
    pub fn never_checked_out(&self, path: &BStr) -> bool {
        self.entry(path).is_some_and(|entry| entry.stat().mtime.secs == 0)
    }

    pub(crate) fn inode(&self, path: &BStr) -> Option<u32> {
        self.entry(path).map(|entry| entry.stat().ino)
    }

    /// In the order of their paths.
    pub(crate) fn entries(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        self.starts.iter().filter_map(|start| self.entry_at(*start))
    }

    fn entry_at(&self, start: usize) -> Option<IndexEntry<'_>> {
        IndexEntry::read(&self.bytes[start..], self.hash.len_in_bytes())
    }

    fn entry(&self, path: &BStr) -> Option<IndexEntry<'_>> {
        let is_before =
            |start: &usize| self.entry_at(*start).is_some_and(|entry| entry.path < path);
        let entry = self.entry_at(*self.starts.get(self.starts.partition_point(is_before))?)?;
        (entry.path == path && entry.is_merged()).then_some(entry)
    }

    /// The content that a commit made now would give `path`.
    pub fn staged(&self, path: &BStr) -> Option<Id> {
        self.entry(path).map(|entry| entry.id())
    }

    /// The content of a file, if `stat` shows it untouched since it was last hashed.
    pub fn vouches_for(&self, path: &BStr, stat: &Stat) -> Option<Id> {
        self.entry(path).filter(|entry| self.is_untouched(entry, stat)).map(|entry| entry.id())
    }

    /// A file written in the same tick as the index may have changed again unseen.
    fn is_untouched(&self, entry: &IndexEntry, now: &Stat) -> bool {
        let then = entry.stat();
        then.matches(&now.inner, EXACT)
            && self.stat.is_some_and(|index| then.mtime < index.inner.mtime)
    }

    /// Writes this index with `updates` made into an empty `file`, durably, and returns the result.
    pub(crate) fn write_updated(
        &self,
        root: &Path,
        updates: &IndexUpdates,
        file: &tempfile::NamedTempFile,
    ) -> Result<Self> {
        let new = |(path, update): (&BString, &Option<(File, Option<Stat>)>)| {
            let (file, stat) = update.filter(|_| path.len() <= LONGEST_PATH)?;
            let mut flags =
                self.entry(path.as_ref()).map_or(Flags::empty(), |old| old.flags & OVERLOOKED);
            // git would take a file that the disk cannot hold for one that a person deleted.
            if is_too_long(root, path.as_ref()) {
                flags.insert(Flags::SKIP_WORKTREE);
            }
            Some(IndexEntry::encode(
                path.as_ref(),
                file,
                stat.map(|stat| stat.inner).unwrap_or_default(),
                flags,
            ))
        };
        let updates =
            Vec::from_iter(updates.iter().map(|update| (update.0.as_bstr(), new(update))));
        let merged = || self.entries().merge_join_by(&updates, |old, (path, _)| old.path.cmp(path));
        let (mut count, mut is_extended) = (0, false);
        for entry in merged() {
            let entry = match entry {
                EitherOrBoth::Left(old) => Some(old),
                EitherOrBoth::Right((_, new)) | EitherOrBoth::Both(_, (_, new)) => {
                    new.as_ref().and_then(|new| IndexEntry::read(new, self.hash.len_in_bytes()))
                }
            };
            count += u32::from(entry.is_some());
            is_extended |= entry.is_some_and(|entry| entry.flags.contains(Flags::EXTENDED));
        }

        let write = || {
            let hashed = gix::hash::io::Write::new(file.as_file(), self.hash);
            let mut out = BufWriter::with_capacity(1 << 18, hashed);
            let version: u32 = if is_extended { 3 } else { 2 };
            out.write_all(&[SIGNATURE, version.to_be_bytes(), count.to_be_bytes()].concat())?;
            for entry in merged() {
                match entry {
                    EitherOrBoth::Left(old) => out.write_all(&self.carried_over(root, old))?,
                    EitherOrBoth::Right((_, new)) | EitherOrBoth::Both(_, (_, new)) => {
                        out.write_all(new.as_deref().unwrap_or_default())?;
                    }
                }
            }
            let checksum = out.into_inner()?.hash.try_finalize().map_err(io::Error::other)?;
            file.as_file().write_all(checksum.as_bytes())?;
            file.as_file().sync_all().and_then(|()| map(file.as_file()))
        };
        let bytes = write().at(file.path())?;
        Self::of(&self.path, Stat::of(file.path()), self.hash, bytes).ok_or_else(unreadable)
    }

    /// A newer index would make git trust entries that it now knows to doubt. git itself compares
    /// whole seconds, so everything from this index's last second is checked.
    fn carried_over<'a>(&self, root: &Path, entry: IndexEntry<'a>) -> Cow<'a, [u8]> {
        let is_old =
            self.stat.is_some_and(|index| entry.stat().mtime.secs < index.inner.mtime.secs);
        let now = || Stat::of(&root.join(entry.path.to_path_lossy()));
        if is_old || now().is_some_and(|now| self.is_untouched(&entry, &now)) {
            entry.bytes.into()
        } else {
            entry.without_stat().into()
        }
    }
}

/// Each path that `bytes` would stage, were they an index of version 2 or 3. It is for fuzzing.
pub fn staged_in_index(bytes: &[u8]) -> Option<Vec<(BString, Id)>> {
    let index = Index::of(Path::new(""), None, gix::hash::Kind::Sha1, bytes.to_vec().into())?;
    let staged = |entry: IndexEntry| Some((entry.path.into(), index.staged(entry.path)?));
    Some(
        index
            .entries()
            .filter(|entry| !index.never_checked_out(entry.path))
            .filter_map(staged)
            .collect(),
    )
}

fn unreadable() -> Error {
    Error::Git("git's index is in a form that Cairn cannot read".into())
}
