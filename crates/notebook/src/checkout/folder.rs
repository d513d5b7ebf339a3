//! Reading and replacing the files of a checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use cairn_error::{Error, Result};
use cairn_git::Stat;
use cairn_note::{NotePath, limits};
use cairn_rules::is_litter;

use crate::checkout::refusal::{Reason, Refusal, faulty};
use crate::checkout::stored::{Stored, Versions};

/// Edits are held in memory until they are published.
const EDITED_BYTES: usize = 256 << 20;

/// Where a file waits to take its place. It is hidden, and a later call clears it away.
const STAGING: &str = ".cairn-staging";

/// A checkout as it was read.
#[derive(Default)]
pub(super) struct Folder {
    root: PathBuf,
    pub(super) files: Versions,
    /// The bytes of the files that differ from the baseline.
    pub(super) edited: BTreeMap<NotePath, Vec<u8>>,
    pub(super) ignored: Vec<String>,
    stats: BTreeMap<NotePath, Stat>,
}

/// The one spelling of a folder that may not exist yet.
pub fn locate(folder: &Path) -> Result<PathBuf, Refusal> {
    let refusal = |why: &str| {
        Reason::MalformedInput.because(format!("the folder's path {why}"), "name another folder")
    };
    let absolute = std::path::absolute(folder).map_err(|_| refusal("is empty"))?;
    let mut located = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::ParentDir => _ = located.pop(),
            part => located.push(part),
        }
        located = dunce::canonicalize(&located).unwrap_or(located);
    }
    located.to_str().is_some().then_some(located).ok_or_else(|| refusal("is not UTF-8"))
}

/// Refuses a place that cannot be a checkout.
pub fn check_place(root: &Path) -> Result<(), Refusal> {
    let (what, next) = if root.is_file() {
        ("a file", "name a folder")
    } else if root.join(".git").exists() {
        ("a git worktree", "use `cairn sync` there, or pull into a folder without .git")
    } else {
        return Ok(());
    };
    Err(Reason::MalformedInput.because(format!("{} is {what}", root.display()), next))
}

impl Folder {
    pub(super) fn read(root: &Path, store: &Stored, base: &Versions) -> Result<Self, Refusal> {
        let mut found = Self { root: root.into(), ..Self::default() };
        let (mut invalid, mut edited_bytes) = (Vec::new(), 0);
        let _usually_absent = fs::remove_dir_all(root.join(STAGING));
        let mut folders = Vec::from_iter(root.exists().then(|| root.to_owned()));
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder).map_err(Error::at(&folder))? {
                let full = entry.map_err(Error::at(&folder))?.path();
                let relative = full.strip_prefix(root).unwrap_or(&full);
                let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
                let (shown, name) = (parts.join("/"), parts[parts.len() - 1].as_bytes());
                let Some(stat) = Stat::of(&full) else { continue };
                if name.starts_with(b".") || (is_litter(name) && !stat.is_folder) {
                    found.ignored.push(shown);
                    continue;
                }
                if stat.is_folder {
                    folders.push(full);
                    continue;
                }
                let is_plain = stat.is_file && relative.to_str().is_some();
                // People can commit larger files with git, and those must not stop every call.
                let is_as_pulled = |path: &NotePath| {
                    base.get(path)
                        .is_some_and(|base| store.size(path, *base).ok() == Some(stat.size))
                };
                let fits = |path: &NotePath| {
                    stat.size <= limits::ATTACHMENT_BYTES as u64 || is_as_pulled(path)
                };
                let Some(path) = NotePath::new(&shown).ok().filter(|path| is_plain && fits(path))
                else {
                    invalid.push(faulty(shown, "INVALID_CONTENT", b""));
                    continue;
                };
                let bytes = fs::read(&full).map_err(Error::at(&full))?;
                let version = store.version(&path, &bytes, base.get(&path).copied())?;
                if base.get(&path) != Some(&version) {
                    edited_bytes += bytes.len();
                    found.edited.insert(path.clone(), bytes);
                }
                if edited_bytes > EDITED_BYTES {
                    let message = format!(
                        "the folder's new and edited files are over the limit of {} MiB",
                        EDITED_BYTES >> 20
                    );
                    return Err(Reason::InvalidContent
                        .because(message, "move some out, and commit in parts"));
                }
                found.files.insert(path.clone(), version);
                found.stats.insert(path, stat);
            }
        }
        found.ignored.sort();
        if invalid.is_empty() {
            return Ok(found);
        }
        let message = format!(
            "a checkout holds no links, special files, odd names or files over {} MiB: {{}}",
            limits::ATTACHMENT_BYTES >> 20
        );
        Err(Reason::InvalidContent.blames(invalid, &message, "move those out of the folder"))
    }

    pub(super) fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.root).map_err(Error::at(&self.root))
    }

    /// Empty if it does not exist.
    pub(super) fn identity(&self) -> String {
        let Ok(metadata) = fs::metadata(&self.root) else { return String::new() };
        #[cfg(unix)]
        let number = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let number = 0;
        let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        format!("{number}-{}", born.unwrap_or_default().as_nanos())
    }

    /// Replaces a file in one step, unless it has changed since it was read. Returns whether it did.
    pub(super) fn replace(&self, path: &NotePath, bytes: Option<&[u8]>) -> Result<bool> {
        let full = self.root.join(path.as_str());
        let above = || full.ancestors().skip(1).take_while(|folder| *folder != self.root);
        let is_as_read = || Stat::of(&full) == self.stats.get(path).copied();
        let Some(bytes) = bytes else {
            let is_as_read = is_as_read();
            if is_as_read {
                fs::remove_file(&full).map_err(Error::at(&full))?;
                let _first_full_folder = above().try_for_each(fs::remove_dir);
            }
            return Ok(is_as_read);
        };
        // A link that was made since the folder was read must not lead the write out of it.
        if above().any(|folder| Stat::of(folder).is_some_and(|stat| !stat.is_folder)) {
            return Ok(false);
        }
        let staging = self.root.join(STAGING);
        for folder in above().take(1).chain([&*staging]) {
            fs::create_dir_all(folder).map_err(Error::at(folder))?;
        }
        let mut staged = cairn_git::shared_temporary(&staging, false)?;
        // Synced first, since a file that a power cut left empty would pass for an edit.
        staged.write_all(bytes).map_err(Error::at(&full))?;
        staged.as_file().sync_data().map_err(Error::at(&full))?;
        let _only_an_empty_folder_gives_way = fs::remove_dir(&full);
        let is_as_read = is_as_read();
        if is_as_read {
            staged.persist(&full).map_err(|failure| Error::at(&full)(failure.error))?;
        }
        Ok(is_as_read)
    }

    /// Makes durable what [`Self::replace`] did to these paths.
    pub(super) fn sync<'p>(&self, paths: impl Iterator<Item = &'p NotePath>) -> Result<()> {
        let _absent_if_nothing_was_written = fs::remove_dir(self.root.join(STAGING));
        let folders = paths.flat_map(|path| Path::new(path.as_str()).ancestors().skip(1));
        for folder in BTreeSet::from_iter(folders) {
            cairn_git::sync_folder(&self.root.join(folder))?;
        }
        Ok(())
    }
}
