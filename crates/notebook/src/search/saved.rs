//! The index on disk, and bringing it from one tree to another.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use cairn_git::Id;
use cairn_note::{Note, NotePath};
use cairn_rules::note_path;
use cairn_search::{Index, Searcher};

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::snapshot::Snapshot;

/// The index is saved once writes have paused for a tick, or have gone on for this long.
const TICK: Duration = Duration::from_millis(500);
const SAVE_AT_LATEST: Duration = Duration::from_secs(10);

impl Engine {
    /// The saved index, and the notes in which the snapshot's tree differs from it.
    pub(super) fn unsaved(&self, snapshot: &Snapshot) -> Result<(Searcher, BTreeSet<NotePath>)> {
        let saved = self.search.saved.lock().clone();
        let (tree, searcher) = saved.unwrap_or_else(|| self.open_index());
        let (searcher, changes) = match self.repo.diff(tree, snapshot.tree) {
            Ok(changes) => (searcher, changes),
            // `git gc` may have dropped the tree, which is one more way of having no index.
            Err(_) => (Searcher::default(), self.repo.diff(self.repo.empty_tree(), snapshot.tree)?),
        };
        let paths = changes.iter().filter_map(|change| note_path(change.path.as_ref()));
        Ok((searcher, paths.filter(NotePath::is_markdown).collect()))
    }

    fn open_index(&self) -> (Id, Searcher) {
        let mut index = self.search.index.lock();
        // An observer holds no lock, so a writer may be using the usual folder.
        let is_observer = self.options.role == crate::Role::Observer;
        let name = if is_observer { "cache/search-read-only" } else { "cache/search" };
        let folder = self.repo.private_dir().join(name);
        self.publish(index.get_or_insert_with(|| Index::open(&folder)))
    }

    fn publish(&self, index: &Index) -> (Id, Searcher) {
        let tree = index.marker().and_then(|marker| marker.parse().ok());
        let saved = tree.map(|tree| (tree, index.searcher()));
        let saved = saved.unwrap_or_else(|| (self.repo.empty_tree(), Searcher::default()));
        self.search.saved.lock().insert(saved).clone()
    }

    /// Brings the index on disk to the snapshot's tree.
    pub(super) fn save_index(&self, snapshot: &Snapshot) -> Result<()> {
        self.open_index();
        let mut index = self.search.index.lock();
        let Some(index) = index.as_mut() else { return Ok(()) };
        let tree = index.marker().and_then(|marker| marker.parse().ok());
        let updated = tree.map(|tree| self.update_index(index, tree, snapshot));
        if !matches!(updated, Some(Ok(()))) && !self.is_stopping() {
            // Somebody may have deleted the cache, as they are free to.
            index.clear();
            self.update_index(index, self.repo.empty_tree(), snapshot)?;
        }
        self.publish(index);
        Ok(())
    }

    fn update_index(&self, index: &mut Index, from: Id, snapshot: &Snapshot) -> Result<()> {
        if from == snapshot.tree {
            return Ok(());
        }
        self.repo.private_folder("cache")?;
        let changes = self.repo.diff(from, snapshot.tree)?;
        let read = |(done, change): (usize, &cairn_git::Change)| {
            (self.options.progress)("indexing notes", done as u64 + 1, changes.len() as u64);
            let path = note_path(change.path.as_ref()).filter(NotePath::is_markdown)?;
            Some(self.committed_note(&path, change.new).map(|note| (path, note)))
        };
        index.save(changes.iter().enumerate().filter_map(read), &snapshot.tree.to_string())
    }

    fn committed_note(
        &self,
        path: &NotePath,
        file: Option<cairn_git::File>,
    ) -> Result<Option<Note>> {
        if self.is_stopping() {
            return Err(Error::busy("Cairn is stopping"));
        }
        let Some(file) = file.filter(|file| file.is_regular()) else { return Ok(None) };
        if self.repo.size(file.id)? > cairn_note::limits::ATTACHMENT_BYTES as u64 {
            return Ok(None);
        }
        let bytes = self.repo.read(file.id)?;
        Ok((!cairn_note::is_derived(path.as_str(), &bytes)).then(|| Note::parse(path, &bytes)))
    }

    pub(crate) fn index_in_background(&self) {
        let (mut saved, mut seen, mut saved_at) = (None, None, Instant::now());
        while self.alarm.sleep(TICK) {
            let snapshot = self.desk.snapshot();
            let tree = Some(snapshot.tree);
            if tree != saved
                && (tree == seen || saved.is_none() || saved_at.elapsed() > SAVE_AT_LATEST)
            {
                if let Err(error) = self.save_index(&snapshot) {
                    tracing::debug!(%error, "cannot save the search index");
                }
                // The layers would keep replaced segments, and an old catalog, in memory.
                self.search.latest.lock().take();
                (saved, saved_at) = (tree, Instant::now());
            }
            seen = tree;
        }
    }
}
