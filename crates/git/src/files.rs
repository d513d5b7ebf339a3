//! The files on disk. Nothing here follows a symbolic link or leaves the worktree.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bstr::{BStr, BString, ByteSlice};
use tempfile::TempPath;

use crate::durable::{is_absent, shared_temporary};
use crate::error::{At, Result, from_gix};
use crate::line_ends::LineEnds;
use crate::open_files::is_open_for_writing;
use crate::path::{is_safe, is_too_long};
use crate::replaced::Replaced;
use crate::{
    File, Filter, Id, Index, LateSave, Mode, OnDisk, Replacement, Repository, Stat, folders_above,
};

/// A replacement whose new file is written, and lacks only its name.
pub struct Staged {
    /// What it will do.
    pub replacement: Replacement,
    content: Option<TempPath>,
}

impl Staged {
    /// The new file as it will be, but for the time of its renaming.
    pub fn stat(&self) -> Option<Stat> {
        Stat::of(self.content.as_ref()?)
    }

    /// Dates the new file.
    pub fn set_modified(&self, time: SystemTime) -> Result<()> {
        let is_regular = self.replacement.new.is_some_and(File::is_regular);
        let Some(content) = self.content.as_ref().filter(|_| is_regular) else { return Ok(()) };
        std::fs::File::open(content).and_then(|file| file.set_modified(time)).at(content)
    }
}

/// Reads and writes files the way `git add` and `git checkout` would.
pub struct Files {
    repo: Arc<Repository>,
    root: PathBuf,
    /// Its scratch folder is also where files are written before they are swapped into place.
    replaced: Replaced,
    line_ends: LineEnds,
}

impl Files {
    /// The repository's worktree; `None` if it is bare. Only the writer may open it.
    pub fn open(repo: &Arc<Repository>) -> Result<Option<Self>> {
        let Some(root) = repo.dirs.root().map(Path::to_owned) else { return Ok(None) };
        let (replaced, line_ends) = (Replaced::open(repo, &root)?, LineEnds::new(repo)?);
        Ok(Some(Self { repo: repo.clone(), root, replaced, line_ends }))
    }

    /// Reads `.gitattributes` and the configuration again.
    pub fn reload_attributes(&mut self) -> Result<()> {
        self.line_ends = LineEnds::new(&self.repo)?;
        Ok(())
    }

    /// Looks at a path without reading it.
    pub fn look(&self, path: &BStr) -> Result<OnDisk> {
        let mut full = self.root.clone();
        let mut found: Option<Stat> = None;
        if !is_safe(path) || self.is_too_long(path) {
            return Ok(OnDisk::Impossible);
        }
        for name in path.split_str("/") {
            if found.is_some_and(|above| !above.is_folder) {
                return Ok(OnDisk::Obstructed);
            }
            full.push(gix::path::from_bstr(name.as_bstr()).map_err(from_gix)?);
            found = match Stat::try_of(&full) {
                Err(error) if is_absent(&error) => return Ok(OnDisk::Absent),
                Err(error) if error.kind() == ErrorKind::InvalidFilename => {
                    return Ok(OnDisk::Impossible);
                }
                stat => Some(stat.at(&full)?),
            };
        }
        Ok(found.filter(|stat| !stat.is_folder).map_or(OnDisk::Absent, OnDisk::File))
    }

    /// Every file below `folder`, whether or not git ignores it.
    pub fn files_in(&self, folder: &BStr) -> impl Iterator<Item = BString> {
        let entries = self.full(folder).into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files.filter_map(|entry| self.repo.dirs.relative(entry.path()))
    }

    /// Where the index's files at `paths` have been renamed to, if that is in or below a folder above
    /// them that `may_enter` allows. It gives up after a while, as those may hold anything.
    pub fn find_renamed(
        &self,
        index: &Index,
        paths: &[&BString],
        may_enter: impl Fn(&BStr) -> bool,
    ) -> Vec<(BString, Stat)> {
        const ENTRIES: usize = 20_000;
        let inodes: BTreeSet<_> =
            paths.iter().filter_map(|path| index.inode(path.as_ref())).collect();
        let folders: BTreeSet<_> =
            paths.iter().flat_map(|path| folders_above(path.as_ref())).collect();
        let is_allowed = |entry: &walkdir::DirEntry| {
            let path = self.repo.dirs.relative(entry.path()).unwrap_or_default();
            entry.depth() != 1 || !entry.file_type().is_dir() || may_enter(path.as_ref())
        };
        let walks = folders.into_iter().rev().filter_map(|folder| self.full(folder.as_bstr()).ok());
        let entries =
            walks.flat_map(|top| walkdir::WalkDir::new(top).into_iter().filter_entry(is_allowed));
        let files = entries.flatten().take(ENTRIES).filter_map(|entry| {
            let stat =
                Stat::of(entry.path()).filter(|stat| inodes.contains(&stat.of_content().0))?;
            Some((self.repo.dirs.relative(entry.path())?, stat))
        });
        files.collect()
    }

    /// Whether a program is known to have the file open for writing.
    pub fn is_open(&self, path: &BStr) -> bool {
        self.full(path).is_ok_and(|full| is_open_for_writing(&full) == Some(true))
    }

    /// A file's bytes, or a symbolic link's target.
    pub fn read(&self, path: &BStr, stat: &Stat) -> Result<Vec<u8>> {
        let full = self.full(path)?;
        if stat.is_file {
            return std::fs::read(&full).at(&full);
        }
        let target = std::fs::read_link(&full).at(&full)?;
        Ok(gix::path::into_bstr(target).map_err(from_gix)?.to_vec())
    }

    /// A regular file's bytes as git would store them.
    ///
    /// Bytes that hash to one of `known` are taken as they are: a note stored with CRLF must not
    /// look edited merely because git would now normalise it.
    pub fn clean(
        &mut self,
        path: &BStr,
        bytes: &[u8],
        filter: Option<&Filter>,
        known: &[Id],
        index: &Index,
    ) -> Result<Vec<u8>> {
        let is_known = || Ok::<_, crate::Error>(known.contains(&self.repo.objects.blob_id(bytes)?));
        let filtered = match filter {
            Some(_) if is_known()? => return Ok(bytes.into()),
            Some(filter) => Some(filter.clean(path, bytes)?),
            None => None,
        };
        let input = filtered.as_deref().unwrap_or(bytes);
        let cleaned = self.line_ends.for_git(path, input, index.staged(path))?;
        if cleaned != bytes && is_known()? {
            return Ok(bytes.into());
        }
        // A filter that encrypts may give other bytes each time, which would be an endless edit.
        let Some(filter) = filter.filter(|filter| !filter.is_lfs()) else { return Ok(cleaned) };
        if known.contains(&self.repo.objects.blob_id(&cleaned)?) {
            return Ok(cleaned);
        }
        let is_same =
            |stored: &Vec<u8>| filter.smudge(path, stored).is_ok_and(|text| text == bytes);
        let mut versions = known.iter().filter_map(|id| self.repo.objects.read(*id).ok());
        Ok(versions.find(is_same).unwrap_or(cleaned))
    }

    /// Writes the new file of a replacement, out of sight.
    pub fn stage(&mut self, replacement: Replacement, filter: Option<&Filter>) -> Result<Staged> {
        let (path, scratch) = (replacement.path.as_bstr(), &self.replaced.scratch);
        // `put` refuses an unsafe path, for which git has no attributes to look up either.
        let has_content = |file: &File| file.mode != Mode::Submodule && is_safe(path);
        let Some(file) = replacement.new.filter(has_content) else {
            return Ok(Staged { replacement, content: None });
        };
        let bytes = self.repo.objects.read(file.id)?;
        #[cfg(unix)]
        if file.mode == Mode::Symlink {
            let target = bytes.to_path_lossy();
            let content = self.new_name(|link| std::os::unix::fs::symlink(&target, link))?;
            return Ok(Staged { replacement, content: Some(content) });
        }
        let mut bytes = self.line_ends.for_disk(path, &bytes)?;
        if let Some(filter) = filter {
            bytes = filter.smudge(path, &bytes)?;
        }
        let mut content = shared_temporary(scratch, file.mode == Mode::Executable)?;
        content.write_all(&bytes).at(scratch)?;
        // git knows only whether a file can be run. Who else may read it is its owner's choice.
        if replacement.old.is_some_and(|old| old.mode == file.mode)
            && let Ok(old) = self.full(path)?.symlink_metadata()
            && old.is_file()
        {
            content.as_file().set_permissions(old.permissions()).at(scratch)?;
        }
        Ok(Staged { replacement, content: Some(content.into_temp_path()) })
    }

    /// Makes a replacement atomically, unless the file has changed since it was seen or is open for
    /// writing. Returns whether it did. Nothing is synced: see [`sync_files_of`](crate::sync_files_of).
    pub fn put(&mut self, staged: Staged) -> Result<bool> {
        self.repo.dirs.check_in_place()?;
        let Staged { replacement, content } = staged;
        let (path, seen) = (replacement.path.as_bstr(), replacement.seen);
        if matches!(seen, OnDisk::Obstructed | OnDisk::Impossible)
            || self.look(path)? != seen
            || (seen != OnDisk::Absent && self.is_open(path))
        {
            return Ok(false);
        }
        let full = self.full(path)?;
        let folder = full.parent().unwrap_or(&self.root).to_owned();
        if let OnDisk::File(stat) = seen {
            let is_removal = content.is_none();
            let aside = content.map_or_else(|| self.new_name(|_| Ok(())), Ok)?;
            self.replaced.expect(&aside, stat, &replacement)?;
            let swap =
                if is_removal { std::fs::rename(&full, &aside) } else { exchange(&aside, &full) };
            if let Err(error) = swap {
                self.replaced.forget(&aside)?;
                return if is_absent(&error) { Ok(false) } else { Err(error).at(&full) };
            }
            aside.keep().map_err(|failure| failure.error).at(&full)?;
            if is_removal {
                let mut above = folder.ancestors().take_while(|folder| *folder != self.root);
                let _first_full_folder = above.try_for_each(std::fs::remove_dir);
            }
        } else if let Some(content) = content {
            std::fs::create_dir_all(&folder).at(&folder)?;
            // An empty folder may stand where the file goes. A full one stops the rename.
            let _ = std::fs::remove_dir(&full);
            match content.persist_noclobber(&full).map_err(|failure| failure.error) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
                result => result.at(&full)?,
            }
        }
        if replacement.new.is_some_and(|file| file.mode == Mode::Submodule) {
            std::fs::create_dir_all(&full).at(&full)?;
        }
        if path.ends_with(b".gitattributes") {
            self.reload_attributes()?;
        }
        Ok(true)
    }

    /// The replaced files that a save has reached after all, oldest first.
    pub fn late_saves(&mut self) -> Vec<LateSave> {
        self.replaced.late_saves(&self.repo)
    }

    /// Gives a late save its place back, from a file that was `seen` to be the version `old`. It is
    /// the very same file again, so a program that has it open notices nothing.
    pub fn bring_back(&mut self, late: &LateSave, seen: OnDisk, old: Option<File>) -> Result<bool> {
        let content = Some(self.new_name(|link| match std::fs::hard_link(&late.file, link) {
            Err(error) if crate::lock::lacks_links(&error) => {
                std::fs::copy(&late.file, link).map(drop)
            }
            linked => linked,
        })?);
        let (path, new) = (late.path.clone(), late.base);
        let replacement =
            Replacement { path, seen, old, new, leftover: None, is_disposable: false };
        let is_back = self.put(Staged { replacement, content })?;
        if is_back {
            self.replaced.forget(&late.file)?;
        }
        Ok(is_back)
    }

    /// An unused name in the scratch folder, under which `make` has put something or nothing.
    fn new_name(&self, make: impl FnMut(&Path) -> std::io::Result<()>) -> Result<TempPath> {
        let scratch = &self.replaced.scratch;
        let made = tempfile::Builder::new().prefix(".cairn-").make_in(scratch, make);
        Ok(made.at(scratch)?.into_temp_path())
    }

    /// Whether a path is [`OnDisk::Impossible`] only for its length.
    pub fn is_too_long(&self, path: &BStr) -> bool {
        is_too_long(&self.root, path)
    }

    fn full(&self, path: &BStr) -> Result<PathBuf> {
        Ok(self.root.join(gix::path::from_bstr(path).map_err(from_gix)?))
    }
}

/// Swaps the files at `aside` and `place`. `place` is never without one.
fn exchange(aside: &Path, place: &Path) -> std::io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, aside, CWD, place, RenameFlags::EXCHANGE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    // A second name keeps the old file too, though not one that is renamed into its place just now.
    let link = aside.with_added_extension("old");
    let is_linked = std::fs::hard_link(place, &link).is_ok();
    std::fs::rename(aside, place)?;
    if is_linked { std::fs::rename(link, aside) } else { Ok(()) }
}
