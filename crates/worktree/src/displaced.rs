//! Remembering the versions that other writers' changes have displaced since a person last saved a
//! note. Their editor may still hold any of them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use bstr::{BStr, ByteSlice};
use cairn_error::{Error, Result};
use cairn_git::{Id, Repository};
use cairn_store::stale::{VERSIONS, WINDOW};
use serde::{Deserialize, Serialize};

/// Bounds the file, which is written whole.
const NOTES: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Displaced {
    /// Oldest first.
    notes: BTreeMap<String, Vec<OldVersion>>,
    #[serde(skip)]
    unsaved: bool,
}

#[derive(Serialize, Deserialize)]
struct OldVersion {
    before: String,
    at: SystemTime,
    /// The branch went on while the file stayed at this version, so its owner never had the change.
    #[serde(default)]
    was_left: bool,
}

fn file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("cache/rewrites.json")
}

impl Displaced {
    /// Losing the record costs only a warning: the undone text is in history either way.
    pub(crate) fn load(repo: &Repository) -> Self {
        let bytes = std::fs::read(file(repo)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(crate) fn save(&mut self, repo: &Repository) -> Result<()> {
        if !std::mem::take(&mut self.unsaved) {
            return Ok(());
        }
        let mut latest: Vec<_> =
            self.notes.values().filter_map(|old| Some(old.last()?.at)).collect();
        latest.sort();
        let oldest = latest.iter().rev().nth(NOTES).copied();
        // Without a daemon, a save made within the window may be looked at much later.
        let is_fresh = |old: &OldVersion| old.at.elapsed().unwrap_or_default() < 2 * WINDOW;
        self.notes.retain(|_, versions| {
            versions.last().is_some_and(|last| is_fresh(last) && Some(last.at) > oldest)
        });
        repo.dirs.private_folder("cache")?;
        let bytes = serde_json::to_vec(self).map_err(Error::internal)?;
        let (file, draft) = (file(repo), file(repo).with_added_extension("new"));
        let written = std::fs::write(&draft, bytes).and_then(|()| std::fs::rename(&draft, &file));
        written.map_err(Error::at(&file))
    }

    pub(crate) fn remember(&mut self, path: &BStr, before: Id, was_left: bool) {
        let versions = self.notes.entry(path.to_string()).or_default();
        let (before, at) = (before.to_string(), SystemTime::now());
        let last = versions.pop_if(|last| last.before == before);
        let was_left = was_left || last.is_some_and(|last| last.was_left);
        versions.push(OldVersion { before, at, was_left });
        if versions.len() > VERSIONS {
            // The first now stands for this one too, and lasts as long.
            versions[0].at = versions.remove(1).at;
        }
        self.unsaved = true;
    }

    /// Takes note that Cairn itself has brought the file up to date.
    pub(crate) fn caught_up(&mut self, path: &BStr) {
        let versions = self.notes.get_mut(&*path.to_str_lossy()).into_iter().flatten();
        versions.for_each(|version| version.was_left = false);
    }

    pub(crate) fn was_left_at(&self, path: &BStr, version: Id) -> bool {
        let mut versions = self.notes.get(&*path.to_str_lossy()).into_iter().flatten();
        versions.any(|old| old.was_left && old.before.parse::<Id>().is_ok_and(|id| id == version))
    }

    pub(crate) fn rename(&mut self, from: &BStr, to: &BStr) {
        if let Some(versions) = self.notes.remove(&*from.to_str_lossy()) {
            self.notes.insert(to.to_string(), versions);
            self.unsaved = true;
        }
    }

    pub(crate) fn forget(&mut self, path: &BStr) {
        self.unsaved |= self.notes.remove(&*path.to_str_lossy()).is_some();
    }

    /// The versions that an editor may have held at `time`, oldest first.
    pub(crate) fn earlier(&self, path: &BStr, time: SystemTime) -> Vec<Id> {
        let versions = self.notes.get(&*path.to_str_lossy()).into_iter().flatten();
        let recent = versions.filter(|version| time < version.at + WINDOW);
        recent.filter_map(|version| version.before.parse().ok()).collect()
    }
}
