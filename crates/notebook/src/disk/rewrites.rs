//! Remembering which notes Cairn changed under people's editors, to recognise a stale buffer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use cairn_git::{Id, Repository};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// After this long, undoing another writer's change is taken to be meant.
const WINDOW: Duration = Duration::from_secs(120);

/// Without a daemon, a save made within the window may be looked at much later.
const MEMORY: Duration = Duration::from_secs(24 * 3600);

/// Bounds the file, which is written whole.
const PER_NOTE: usize = 8;
const NOTES: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Rewrites {
    notes: BTreeMap<String, Vec<Rewrite>>,
    #[serde(skip)]
    unsaved: bool,
}

#[derive(Serialize, Deserialize)]
struct Rewrite {
    before: String,
    after: String,
    at: SystemTime,
}

fn file(repo: &Repository) -> PathBuf {
    repo.private_dir().join("cache/rewrites.json")
}

impl Rewrites {
    /// Losing the record costs only a warning: the undone text is in history either way.
    pub(super) fn load(repo: &Repository) -> Self {
        let bytes = std::fs::read(file(repo)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(crate) fn save(&mut self, repo: &Repository) -> Result<()> {
        if !std::mem::take(&mut self.unsaved) {
            return Ok(());
        }
        let mut latest: Vec<_> = self.notes.values().filter_map(|it| Some(it.last()?.at)).collect();
        latest.sort();
        let oldest = latest.iter().rev().nth(NOTES).copied();
        self.notes.retain(|_, rewrites| {
            let is_fresh = |it: &Rewrite| it.at.elapsed().unwrap_or_default() < MEMORY;
            rewrites.last().is_some_and(|last| is_fresh(last) && Some(last.at) > oldest)
        });
        repo.private_folder("cache")?;
        let bytes = serde_json::to_vec(self).map_err(Error::internal)?;
        std::fs::write(file(repo), bytes).map_err(Error::at(&file(repo)))
    }

    pub(super) fn remember(&mut self, path: &BString, before: Id, after: Id) {
        let rewrites = self.notes.entry(path.to_str_lossy().into_owned()).or_default();
        let (before, after, at) = (before.to_string(), after.to_string(), SystemTime::now());
        rewrites.push(Rewrite { before, after, at });
        rewrites.drain(..rewrites.len().saturating_sub(PER_NOTE));
        self.unsaved = true;
    }

    pub(super) fn forget(&mut self, path: &BString) {
        self.unsaved |= self.notes.remove(&*path.to_str_lossy()).is_some();
    }

    /// Whether `saved`, written at `time`, undoes a change that had just reached the file.
    pub(crate) fn is_stale(
        &self,
        repo: &Repository,
        path: &BString,
        saved: &[u8],
        time: SystemTime,
    ) -> bool {
        let read = |id: &str| repo.read(id.parse().ok()?).ok();
        let rewrites = self.notes.get(&*path.to_str_lossy()).into_iter().flatten();
        rewrites.filter(|rewrite| time < rewrite.at + WINDOW).any(|rewrite| {
            let texts = read(&rewrite.before).zip(read(&rewrite.after));
            texts.is_some_and(|(before, after)| cairn_merge::undoes(&before, &after, saved))
        })
    }
}
