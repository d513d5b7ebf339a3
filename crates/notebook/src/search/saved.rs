//! The index on disk, and bringing it from one tree to another.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cairn_error::{Error, Result};
use cairn_git::{File, Id, Repository};
use cairn_note::{Note, NotePath};
use cairn_rules::note_path;
use cairn_search::{Index, Searcher};
use cairn_store::{Progress, Snapshot};
use parking_lot::Mutex;

use crate::options::{Options, Role};

pub(crate) struct SavedIndex {
    repo: Arc<Repository>,
    folder: PathBuf,
    progress: Progress,
    stopping: Arc<AtomicBool>,
    /// Held for as long as a save takes.
    index: Mutex<Option<Index>>,
    /// The index as last saved, with its tree.
    saved: Mutex<Option<(Id, Searcher)>>,
}

impl SavedIndex {
    pub(crate) fn new(repo: Arc<Repository>, options: &Options, stopping: Arc<AtomicBool>) -> Self {
        // An observer holds no lock, so a writer may be using the usual folder.
        let name =
            if options.role == Role::Observer { "cache/search-read-only" } else { "cache/search" };
        let (folder, progress) = (repo.dirs.private_dir().join(name), options.progress.clone());
        Self { repo, folder, progress, stopping, index: Mutex::default(), saved: Mutex::default() }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// The saved index, and the notes in which the snapshot's tree differs from it.
    pub(crate) fn unsaved(&self, snapshot: &Snapshot) -> Result<(Searcher, BTreeSet<NotePath>)> {
        let (tree, searcher) = self.last_saved();
        let objects = &self.repo.objects;
        let (searcher, changes) = match objects.diff(tree, snapshot.tree) {
            Ok(changes) => (searcher, changes),
            // `git gc` may have dropped the tree, which is one more way of having no index.
            Err(_) => (Searcher::default(), objects.diff(objects.empty_tree(), snapshot.tree)?),
        };
        let paths = changes.iter().filter_map(|change| note_path(change.path.as_ref()));
        Ok((searcher, paths.filter(NotePath::is_markdown).collect()))
    }

    /// Opens the index the first time. A save starts with this, so no caller waits here for one.
    fn last_saved(&self) -> (Id, Searcher) {
        let open = || self.state_of(self.index.lock().insert(Index::open(&self.folder)));
        self.saved.lock().get_or_insert_with(open).clone()
    }

    fn state_of(&self, index: &Index) -> (Id, Searcher) {
        let tree = index.marker().and_then(|marker| marker.parse().ok());
        let saved = tree.map(|tree| (tree, index.searcher()));
        saved.unwrap_or_else(|| (self.repo.objects.empty_tree(), Searcher::default()))
    }

    /// Brings the index on disk to the snapshot's tree.
    pub(crate) fn save(&self, snapshot: &Snapshot) -> Result<()> {
        self.last_saved();
        let mut index = self.index.lock();
        let Some(index) = index.as_mut() else { return Ok(()) };
        let tree = index.marker().and_then(|marker| marker.parse().ok());
        let updated = tree.map(|tree| self.update_index(index, tree, snapshot));
        if !matches!(updated, Some(Ok(()))) && !self.is_stopping() {
            // Somebody may have deleted the cache, as they are free to.
            index.clear();
            self.update_index(index, self.repo.objects.empty_tree(), snapshot)?;
        }
        *self.saved.lock() = Some(self.state_of(index));
        Ok(())
    }

    fn update_index(&self, index: &mut Index, from: Id, snapshot: &Snapshot) -> Result<()> {
        if from == snapshot.tree {
            return Ok(());
        }
        self.repo.dirs.private_folder("cache")?;
        let changes = self.repo.objects.diff(from, snapshot.tree)?;
        let read = |(done, change): (usize, &cairn_git::Change)| {
            (self.progress)("indexing notes", done as u64 + 1, changes.len() as u64);
            let path = note_path(change.path.as_ref()).filter(NotePath::is_markdown)?;
            Some(self.committed_note(&path, change.new).map(|note| (path, note)))
        };
        index.save(changes.iter().enumerate().filter_map(read), &snapshot.tree.to_string())
    }

    fn committed_note(&self, path: &NotePath, file: Option<File>) -> Result<Option<Note>> {
        if self.is_stopping() {
            return Err(Error::busy("Cairn is stopping"));
        }
        let Some(file) = file.filter(|file| file.is_regular()) else { return Ok(None) };
        if self.repo.objects.size(file.id)? > cairn_note::limits::ATTACHMENT_BYTES as u64 {
            return Ok(None);
        }
        let bytes = self.repo.objects.read(file.id)?;
        Ok((!cairn_note::is_derived(path.as_str(), &bytes)).then(|| Note::parse(path, &bytes)))
    }
}
