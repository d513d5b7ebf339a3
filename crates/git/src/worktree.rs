//! The files on disk. Nothing here follows a symbolic link or leaves the worktree.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};

use crate::durable::{is_absent, remove_if_present, shared_temporary, sync_files, sync_folder};
use crate::error::{At, Result, from_gix};
use crate::line_ends::LineEnds;
use crate::{File, Filter, Id, Ignores, Index, Mode, Repository, Stat};

/// What is at a path on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDisk {
    /// No file. There may be a folder.
    Absent,
    /// A regular file or a symbolic link.
    File(Stat),
    /// No file, and something that is not a folder stands above the path.
    Obstructed,
    /// The path is unsafe to check out, or too long for this file system.
    Impossible,
}

/// Reads and writes files the way `git add` and `git checkout` would.
pub struct Worktree {
    repo: Arc<Repository>,
    root: PathBuf,
    /// Where files are written before they are renamed into place, so on the same file system.
    scratch: PathBuf,
    line_ends: LineEnds,
}

impl Worktree {
    /// The repository's worktree; `None` if it is bare.
    pub fn open(repo: &Arc<Repository>) -> Result<Option<Self>> {
        let Some(root) = repo.root().map(Path::to_owned) else { return Ok(None) };
        let private = repo.private_folder("tmp")?;
        let device = |path: &Path| {
            gix::index::fs::Metadata::from_path_no_follow(path).map(|found| found.dev()).ok()
        };
        let scratch = if device(&private) == device(&root) { private } else { root.clone() };
        Ok(Some(Self { repo: repo.clone(), root, scratch, line_ends: LineEnds::new(repo)? }))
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
        if !is_safe(path) {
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
        let is_known = || Ok::<_, crate::Error>(known.contains(&self.repo.blob_id(bytes)?));
        let filtered = match filter {
            Some(_) if is_known()? => return Ok(bytes.into()),
            Some(filter) => Some(filter.clean(&self.repo, path, bytes)?),
            None => None,
        };
        let input = filtered.as_deref().unwrap_or(bytes);
        let cleaned = self.line_ends.for_git(&self.repo, path, input, index.staged(path))?;
        if cleaned != bytes && is_known()? {
            return Ok(bytes.into());
        }
        // A filter that encrypts may give other bytes each time, which would be an endless edit.
        let Some(filter) = filter.filter(|filter| !filter.is_lfs()) else { return Ok(cleaned) };
        if known.contains(&self.repo.blob_id(&cleaned)?) {
            return Ok(cleaned);
        }
        let is_same = |stored: &Vec<u8>| {
            filter.smudge(&self.repo, path, stored).is_ok_and(|text| text == bytes)
        };
        Ok(known.iter().filter_map(|id| self.repo.read(*id).ok()).find(is_same).unwrap_or(cleaned))
    }

    /// Makes `path` hold `file`, atomically, provided that it still is as it was `seen`. Returns
    /// whether it did. Nothing is synced: see [`Repository::sync_worktree`].
    pub fn replace(
        &mut self,
        path: &BStr,
        seen: OnDisk,
        file: Option<File>,
        filter: Option<&Filter>,
    ) -> Result<bool> {
        if !is_safe(path) || matches!(seen, OnDisk::Obstructed | OnDisk::Impossible) {
            return Ok(false);
        }
        let full = self.full(path)?;
        let folder = full.parent().unwrap_or(&self.root).to_owned();
        let is_submodule = file.is_some_and(|file| file.mode == Mode::Submodule);
        let content = match file {
            Some(file) if !is_submodule => Some(self.stage(path, file, filter)?),
            _ => None,
        };
        // As late as can be, because a save from here to the rename would be overwritten.
        if self.look(path)? != seen {
            return Ok(false);
        }
        if is_submodule {
            return std::fs::create_dir_all(&full).at(&full).map(|()| true);
        }
        match (content, seen) {
            (Some(content), OnDisk::File(_)) => {
                content.persist(&full).map_err(|failure| failure.error).at(&full)?;
            }
            (Some(content), _) => {
                std::fs::create_dir_all(&folder).at(&folder)?;
                // An empty folder may stand where the file goes. A full one stops the rename.
                let _ = std::fs::remove_dir(&full);
                match content.persist_noclobber(&full).map_err(|failure| failure.error) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
                    result => result.at(&full)?,
                }
            }
            (None, OnDisk::File(_)) => {
                remove_if_present(&full)?;
                let mut above = folder.ancestors().take_while(|folder| *folder != self.root);
                let _first_full_folder = above.try_for_each(std::fs::remove_dir);
            }
            (None, _) => {}
        }
        if path.ends_with(b".gitattributes") {
            self.reload_attributes()?;
        }
        Ok(true)
    }

    fn stage(
        &mut self,
        path: &BStr,
        file: File,
        filter: Option<&Filter>,
    ) -> Result<tempfile::TempPath> {
        let bytes = self.repo.read(file.id)?;
        #[cfg(unix)]
        if file.mode == Mode::Symlink {
            let target = bytes.to_path_lossy();
            let link = tempfile::Builder::new()
                .make_in(&self.scratch, |link| std::os::unix::fs::symlink(&target, link));
            return Ok(link.at(&self.scratch)?.into_temp_path());
        }
        let mut bytes = self.line_ends.for_disk(&self.repo, path, &bytes)?;
        if let Some(filter) = filter {
            bytes = filter.smudge(&self.repo, path, &bytes)?;
        }
        let mut staged = shared_temporary(&self.scratch, file.mode == Mode::Executable)?;
        staged.write_all(&bytes).at(&self.scratch)?;
        Ok(staged.into_temp_path())
    }

    fn full(&self, path: &BStr) -> Result<PathBuf> {
        Ok(self.root.join(gix::path::from_bstr(path).map_err(from_gix)?))
    }
}

/// A remote can send a tree that names `..` or `.git`, in any spelling that a file system folds.
fn is_safe(path: &BStr) -> bool {
    let options = gix::validate::path::component::Options {
        protect_windows: cfg!(windows),
        protect_hfs: true,
        protect_ntfs: true,
    };
    path.split_str("/").all(|name| {
        !matches!(name, b"." | b"..")
            && gix::validate::path::component(name.as_bstr(), None, options).is_ok()
    })
}

impl Repository {
    /// Every file at or below `under` that is not in a hidden or ignored folder, or in another
    /// repository. One that cannot be looked at is passed over.
    pub fn walk(&self, under: &BStr) -> Result<Vec<(BString, Stat)>> {
        let Some(root) = self.root() else { return Ok(Vec::new()) };
        let mut ignores = Ignores::new(self)?;
        let start = root.join(gix::path::from_bstr(under).map_err(from_gix)?);
        let mut entries =
            walkdir::WalkDir::new(start).follow_root_links(under.is_empty()).into_iter();
        let mut files = Vec::new();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let Some(path) = self.relative(entry.path()).filter(|path| !path.is_empty()) else {
                continue;
            };
            if !entry.file_type().is_dir() {
                files.extend(Stat::of(entry.path()).map(|stat| (path, stat)));
            } else if entry.file_name().as_encoded_bytes().starts_with(b".")
                || entry.path().join(".git").exists()
                || ignores.covers(path.as_ref(), true)
            {
                entries.skip_current_dir();
            }
        }
        Ok(files)
    }

    /// A path on disk as git names it; `None` outside the worktree.
    pub fn relative(&self, path: &Path) -> Option<BString> {
        let relative = gix::path::into_bstr(path.strip_prefix(self.root()?).ok()?).ok()?;
        Some(gix::path::to_unix_separators_on_windows(relative).into_owned())
    }

    /// Makes what [`Worktree::replace`] did to these paths durable.
    pub fn sync_worktree<'a>(&self, paths: impl IntoIterator<Item = &'a BString>) -> Result<()> {
        let Some(root) = self.root() else { return Ok(()) };
        let (mut files, mut folders) = (Vec::new(), BTreeSet::new());
        for path in paths {
            let full = root.join(gix::path::from_bstr(path.as_bstr()).map_err(from_gix)?);
            let above = full.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            folders.extend(above.map(Path::to_owned));
            if Stat::of(&full).is_some_and(|stat| stat.is_file) {
                files.push(full);
            }
        }
        sync_files(&files)?;
        folders.iter().try_for_each(|folder| sync_folder(folder))
    }
}
