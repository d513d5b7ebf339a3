//! What a checkout's files were made from, kept privately beside the notebook.
//!
//! Before a step that a crash could leave half done, the baseline records enough to tell afterwards
//! how far it came.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::ErrorKind;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Repository};
use cairn_note::{ETag, NotePath};
use cairn_store::author::{DERIVED_MESSAGE, START_MESSAGE};
use cairn_store::keys::Key;
use serde::{Deserialize, Serialize};

use crate::checkout::folder::Folder;
use crate::checkout::stored::{Object, Versions};

/// The version of a baseline's file that this Cairn reads and writes.
const FORMAT: u32 = 1;

const BASELINES: &str = "state/checkouts";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    /// The head that the folder was last brought up to; `None` before the first pull.
    pub(super) commit: Option<Object>,
    pub(super) generation: u64,
    /// Tells the folder from a new one in its place.
    identity: String,
    /// The version that each file was made from.
    pub(super) files: Versions,
    /// Files that are about to be replaced: what each will hold, and its base once it does.
    pub(super) replacing: BTreeMap<NotePath, [Option<Object>; 2]>,
    /// Commits that may have landed unseen: by key, the version of each file that it took.
    pub(super) offered: BTreeMap<String, BTreeMap<NotePath, Option<Object>>>,
    /// The other sides of binary conflicts. Nothing is committed while one is in the folder.
    pub(super) siblings: BTreeSet<NotePath>,
}

/// A checkout's record, locked against other calls on the same folder.
pub(super) struct Baseline {
    record: Record,
    saved: Record,
    file: PathBuf,
    _lock: File,
}

/// A name for a folder's private files.
pub fn name_for(folder: &Path) -> String {
    ETag::of(folder.as_os_str().as_encoded_bytes()).hex()[..32].into()
}

/// Whether `folder` was pulled from the bare notebook at `clone`.
pub fn has_baseline(clone: &Path, folder: &Path) -> bool {
    clone.join("cairn").join(BASELINES).join(name_for(folder)).exists()
}

impl Baseline {
    pub(super) fn load(repo: &Repository, folder: &Path) -> Result<Self> {
        let file = repo.dirs.private_folder(BASELINES)?.join(name_for(folder));
        let lock = file.with_extension("lock");
        let lock = File::create(&lock)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(Error::at(&lock))?;
        let record = match std::fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Record::default(),
            bytes => {
                let record =
                    serde_json::from_slice::<Record>(&bytes.map_err(Error::at(&file))?).ok();
                record.filter(|record| record.format == FORMAT).ok_or_else(|| {
                    let message = format!("this folder's baseline is not of format {FORMAT}");
                    let next = "upgrade Cairn, or pull into a new folder";
                    Error::new(ErrorCode::Unsupported, message, next)
                })?
            }
        };
        Ok(Self { saved: record.clone(), record, file, _lock: lock })
    }

    pub(super) fn save(&mut self) -> Result<()> {
        self.record.format = FORMAT;
        if self.record != self.saved {
            let json = serde_json::to_vec(&self.record).map_err(Error::internal)?;
            cairn_git::write_durably(&self.file, &json)?;
            self.saved = self.record.clone();
        }
        Ok(())
    }

    pub(super) fn forget(self) {
        let _either_may_be_absent =
            [&self.file, &self.file.with_extension("lock")].map(std::fs::remove_file);
    }
}

impl Record {
    pub(super) fn reset(&mut self) {
        *self = Self::default();
    }

    pub(super) fn set(&mut self, path: &NotePath, base: Option<Object>) {
        match base {
            Some(base) => self.files.insert(path.clone(), base),
            None => self.files.remove(path),
        };
    }

    /// Fits the record to the folder as it was found.
    pub(super) fn fit_to(&mut self, folder: &Folder) {
        // A folder that was copied or restored is new too, but still has its files.
        let present = self.files.keys().filter(|path| folder.files.contains_key(*path)).count();
        if folder.identity() != self.identity && 2 * present <= self.files.len() {
            self.reset();
        }
        // A file that holds anything else keeps its old base, from which it merges again.
        for (path, [content, base]) in std::mem::take(&mut self.replacing) {
            if folder.files.get(&path).copied() == content {
                self.set(&path, base);
            }
        }
        self.siblings.retain(|path| folder.files.contains_key(path));
    }

    /// Takes the commits that did land for the base of their files, so that none is made twice.
    pub(super) fn catch_up_with_history(&mut self, repo: &Repository, head: Id) -> Result<()> {
        if self.offered.is_empty() {
            return Ok(());
        }
        let commits = repo.history.commits_since(self.commit.map(|id| id.0), head)?;
        let has_landed =
            |key: &String, _: &mut _| commits.iter().any(|commit| Key::is_in(key, &commit.message));
        let landed: Vec<_> = self.offered.extract_if(.., has_landed).collect();
        for (path, version) in landed.into_iter().flat_map(|(_, files)| files) {
            self.set(&path, version);
        }
        Ok(())
    }

    /// Records that the folder is at `head`. The generation counts the changes on the published
    /// side of history, so every checkout of one commit has the same.
    pub(super) fn arrive(&mut self, repo: &Repository, head: Id, folder: &Folder) -> Result<()> {
        let (mut next, mut count) = (Some(head), 0);
        while let Some(id) = next {
            if Some(Object(id)) == self.commit {
                count += self.generation;
                break;
            }
            let Some(commit) = repo.objects.commit_if_present(id)? else { break };
            count += u64::from(![DERIVED_MESSAGE, START_MESSAGE].contains(&&*commit.message));
            next = commit.parents.first().copied();
        }
        // A person's `git pull` can put the longer side second.
        self.generation = self.generation.max(count);
        (self.commit, self.identity) = (Some(Object(head)), folder.identity());
        Ok(())
    }
}

impl Deref for Baseline {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

impl DerefMut for Baseline {
    fn deref_mut(&mut self) -> &mut Record {
        &mut self.record
    }
}
