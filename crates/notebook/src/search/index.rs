//! The index on disk describes one git tree, and is brought up to a newer one in batches. A search
//! does not wait for that: it lays what its snapshot has beyond that tree over the index, in
//! memory. People's uncommitted saves, and the text of notes under a filter, only ever get that far.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_catalog::{Catalog, Entry};
use cairn_error::Result;
use cairn_note::NotePath;
use cairn_rules::{Grant, Scope};
use cairn_search::{Change, Searcher};
use cairn_store::{Feed, Job, Next, Snapshot};
use parking_lot::Mutex;

use crate::search::saved::SavedIndex;

/// The index is saved once writes have paused, or have gone on for this long.
const PAUSE: Duration = Duration::from_millis(500);
const SAVE_AT_LATEST: Duration = Duration::from_secs(10);

/// Every commit wakes the job, so it need hardly look by itself.
const IDLE: Duration = Duration::from_secs(3600);

/// Indexing this much in memory takes about as long as a save.
const LAYER_NOTES: usize = 100;
const LAYER_BYTES: u64 = 256 << 10;

/// Another search that takes longer than this to make its layer is building the index.
const LAYER_TIME: Duration = Duration::from_millis(100);

/// Every term is looked up in every layer, so past this many they are replaced by one.
const MOST_LAYERS: usize = 16;

/// How many grants keep their own searcher. Narrowing one looks at every note.
const NARROWED_GRANTS: usize = 16;

/// Opened at the first search, so that a command which makes none pays nothing.
pub(crate) struct SearchIndex {
    saved: SavedIndex,
    latest: Mutex<Option<Layers>>,
}

/// The searcher for the snapshot that was last searched.
struct Layers {
    catalog: Catalog,
    searcher: Searcher,
    count: usize,
    /// The same, or the same with fewer layers, as the last few grants see it.
    narrowed: Vec<(Grant, Searcher)>,
}

/// The index on disk, and the notes that have changed since it was saved.
struct Behind {
    saved: Searcher,
    changed: BTreeSet<NotePath>,
}

impl SearchIndex {
    pub(crate) fn new(saved: SavedIndex) -> Self {
        Self { saved, latest: Mutex::default() }
    }

    /// Exactly the notes of `now` that a caller with `grant` sees. The snapshot must be of the present.
    pub(crate) fn searcher(
        &self,
        now: &Snapshot,
        grant: &Grant,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Result<Searcher> {
        let mut latest = self.latest.lock();
        let layers = match self.layers(latest.take(), now)? {
            Ok(layers) => layers,
            Err(_behind) => self.layers_once_saved(now)?,
        };
        Ok(latest.insert(layers).narrowed(grant, sees))
    }

    /// As [`Self::searcher`] if that takes no wait for the index. Else it has what is indexed and
    /// still holds, and as many of the newest other notes as fit a layer.
    pub(crate) fn searcher_at_hand(
        &self,
        now: &Snapshot,
        grant: &Grant,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Result<Searcher> {
        let Behind { saved, changed } = match self.latest.try_lock_for(LAYER_TIME) {
            Some(mut latest) => match self.layers(latest.take(), now)? {
                Ok(layers) => return Ok(latest.insert(layers).narrowed(grant, sees)),
                Err(behind) => behind,
            },
            None => self.behind(now)?,
        };
        let is_new =
            |entry: &&Entry| sees(&entry.path) && entry.size <= LAYER_BYTES / LAYER_NOTES as u64;
        let newest = changed.iter().filter_map(|path| note_at(&now.catalog, path)).filter(is_new);
        let mut newest: Vec<_> = newest.collect();
        newest.sort_by_key(|entry| Reverse(entry.meta().and_then(|meta| meta.created)));
        let newest = newest.into_iter().take(LAYER_NOTES).map(|entry| entry.path.clone());
        layer(&saved.within(|path| sees(path) && !changed.contains(path)), now, newest)
    }

    /// The job that saves the index.
    pub(crate) fn job(self: Arc<Self>, feed: Arc<Feed>) -> Job {
        let (wake, mut saved, mut seen, mut saved_at) =
            (feed.follower(), None, None, Instant::now());
        let step = move || {
            let snapshot = feed.snapshot();
            let tree = Some(snapshot.tree);
            let has_paused = std::mem::replace(&mut seen, tree) == tree;
            if tree != saved
                && (has_paused || saved.is_none() || saved_at.elapsed() > SAVE_AT_LATEST)
            {
                if let Err(error) = self.saved.save(&snapshot) {
                    tracing::debug!(%error, "cannot save the search index");
                }
                // The layers would keep replaced segments, and an old catalog, in memory.
                self.latest.lock().take();
                (saved, saved_at) = (tree, Instant::now());
            }
            if tree == saved { Next::WhenWoken(IDLE) } else { Next::After(PAUSE) }
        };
        Job { name: "search", wake, gather: PAUSE, step: Box::new(step) }
    }

    /// The searcher for `snapshot`, unless the index on disk would have to be saved for it first.
    fn layers(
        &self,
        latest: Option<Layers>,
        snapshot: &Snapshot,
    ) -> Result<Result<Layers, Behind>> {
        let catalog = snapshot.catalog.clone();
        if let Some(latest) = latest {
            let mut changed = catalog.changes_since(&latest.catalog);
            changed.retain(|path| {
                note_at(&catalog, path).or(note_at(&latest.catalog, path)).is_some()
            });
            if changed.is_empty() {
                return Ok(Ok(Layers { catalog, ..latest }));
            }
            if fits_a_layer(&catalog, changed.iter()) && latest.count < MOST_LAYERS {
                let searcher = layer(&latest.searcher, snapshot, changed)?;
                return Ok(Ok(Layers { catalog, searcher, count: latest.count + 1, ..latest }));
            }
        }
        let behind = self.behind(snapshot)?;
        if fits_a_layer(&catalog, behind.changed.iter()) {
            Layers::over(behind, snapshot).map(Ok)
        } else {
            Ok(Err(behind))
        }
    }

    fn layers_once_saved(&self, snapshot: &Snapshot) -> Result<Layers> {
        match self.saved.save(snapshot) {
            Err(error) if self.saved.is_stopping() => return Err(error),
            Err(error) => tracing::warn!(%error, "searching without a saved index"),
            Ok(()) => {}
        }
        Layers::over(self.behind(snapshot)?, snapshot)
    }

    fn behind(&self, snapshot: &Snapshot) -> Result<Behind> {
        self.saved.unsaved(snapshot).map(|(saved, changed)| Behind { saved, changed })
    }
}

impl Layers {
    fn over(Behind { saved, mut changed }: Behind, snapshot: &Snapshot) -> Result<Self> {
        changed.extend(snapshot.uncommitted.keys().chain(snapshot.filtered.notes()).cloned());
        let searcher = layer(&saved, snapshot, changed)?;
        Ok(Self { catalog: snapshot.catalog.clone(), searcher, count: 1, narrowed: Vec::new() })
    }

    fn narrowed(&mut self, grant: &Grant, sees: impl Fn(&NotePath) -> bool) -> Searcher {
        if grant.allows_everywhere(Scope::Read) {
            return self.searcher.clone();
        }
        let known = self.narrowed.iter().position(|(known, _)| known == grant);
        let searcher = match known.map(|at| self.narrowed.remove(at)) {
            Some((_, earlier)) => self.searcher.within_again(&earlier, sees),
            None => self.searcher.within(sees),
        };
        self.narrowed.truncate(NARROWED_GRANTS - 1);
        self.narrowed.insert(0, (grant.clone(), searcher.clone()));
        searcher
    }
}

pub(crate) fn note_at<'a>(catalog: &'a Catalog, path: &NotePath) -> Option<&'a Entry> {
    catalog.get(path.as_str()).filter(|entry| entry.meta().is_some()).map(|entry| &**entry)
}

fn fits_a_layer<'a>(catalog: &Catalog, paths: impl ExactSizeIterator<Item = &'a NotePath>) -> bool {
    let size = |path| note_at(catalog, path).map_or(0, |entry| entry.size);
    paths.len() <= LAYER_NOTES && paths.map(size).sum::<u64>() <= LAYER_BYTES
}

/// `searcher`, with what the snapshot has at `paths`.
pub(crate) fn layer(
    searcher: &Searcher,
    snapshot: &Snapshot,
    paths: impl IntoIterator<Item = NotePath>,
) -> Result<Searcher> {
    let read = |path: NotePath| -> Result<Change> {
        let note = note_at(&snapshot.catalog, &path).map(|entry| snapshot.note(entry));
        Ok((path, note.transpose()?))
    };
    Ok(searcher.with(paths.into_iter().map(read).collect::<Result<Vec<_>>>()?)?)
}
