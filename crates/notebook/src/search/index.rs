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
const LAYER: Amount = Amount { notes: 100, bytes: 256 << 10 };

/// What a receipt can wait for. A search that holds the layers for longer is building the index.
const CATCH_UP: Amount = Amount { notes: 1000, bytes: 1 << 20 };
const CATCH_UP_TIME: Duration = Duration::from_millis(200);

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

/// An amount of indexing.
#[derive(Clone, Copy)]
struct Amount {
    notes: usize,
    bytes: u64,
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
        let layers = match Layers::extended(latest.take(), now)? {
            Some(layers) => layers,
            None => self.new_layers(self.saved.unsaved(now)?, now)?,
        };
        Ok(latest.insert(layers).narrowed(grant, sees))
    }

    /// As [`Self::searcher`], unless that would mean waiting for the index to be built.
    pub(crate) fn searcher_at_hand(
        &self,
        now: &Snapshot,
        grant: &Grant,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Result<Option<Searcher>> {
        let Some(mut latest) = self.latest.try_lock_for(CATCH_UP_TIME) else { return Ok(None) };
        let layers = match Layers::extended(latest.take(), now)? {
            Some(layers) => layers,
            None => {
                let unsaved = self.saved.unsaved(now)?;
                if !fits(&now.catalog, unsaved.1.iter().chain(never_saved(now)), CATCH_UP) {
                    return Ok(None);
                }
                self.new_layers(unsaved, now)?
            }
        };
        Ok(Some(latest.insert(layers).narrowed(grant, sees)))
    }

    /// What is indexed and still holds, and as many of the newest other notes as fit a layer.
    pub(crate) fn partial_searcher(
        &self,
        now: &Snapshot,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Result<Searcher> {
        let (saved, mut changed) = self.saved.unsaved(now)?;
        changed.extend(never_saved(now).cloned());
        let is_short = |entry: &Arc<Entry>| entry.size <= LAYER.bytes / LAYER.notes as u64;
        let notes =
            changed.iter().filter(|path| sees(path)).filter_map(|path| note_at(&now.catalog, path));
        let mut newest: Vec<_> = notes.filter(is_short).collect();
        newest.sort_by_key(|entry| Reverse(entry.meta().and_then(|meta| meta.created)));
        let newest = newest.into_iter().take(LAYER.notes).map(|entry| entry.path.clone());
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

    /// One layer over the index, which is saved first if it lacks too much.
    fn new_layers(
        &self,
        mut unsaved: (Searcher, BTreeSet<NotePath>),
        now: &Snapshot,
    ) -> Result<Layers> {
        if !fits(&now.catalog, &unsaved.1, LAYER) {
            match self.saved.save(now) {
                Err(error) if self.saved.is_stopping() => return Err(error),
                Err(error) => tracing::warn!(%error, "searching without a saved index"),
                Ok(()) => {}
            }
            unsaved = self.saved.unsaved(now)?;
        }
        let (saved, mut changed) = unsaved;
        changed.extend(never_saved(now).cloned());
        let searcher = layer(&saved, now, changed)?;
        Ok(Layers { catalog: now.catalog.clone(), searcher, count: 1, narrowed: Vec::new() })
    }
}

impl Layers {
    /// `latest` brought up to `now`, if one more layer is enough for that.
    fn extended(latest: Option<Self>, now: &Snapshot) -> Result<Option<Self>> {
        let (Some(latest), catalog) = (latest, now.catalog.clone()) else { return Ok(None) };
        let mut changed = catalog.changes_since(&latest.catalog);
        changed.retain(|path| note_at(&catalog, path).or(note_at(&latest.catalog, path)).is_some());
        if changed.is_empty() {
            return Ok(Some(Self { catalog, ..latest }));
        }
        if !fits(&catalog, &changed, LAYER) || latest.count >= MOST_LAYERS {
            return Ok(None);
        }
        let searcher = layer(&latest.searcher, now, changed)?;
        Ok(Some(Self { catalog, searcher, count: latest.count + 1, ..latest }))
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

pub(crate) fn note_at(catalog: &Catalog, path: &NotePath) -> Option<Arc<Entry>> {
    catalog.get(path.as_str()).filter(|entry| entry.meta().is_some())
}

fn never_saved(now: &Snapshot) -> impl Iterator<Item = &NotePath> {
    now.uncommitted.keys().chain(now.filtered.notes())
}

fn fits<'a>(
    catalog: &Catalog,
    paths: impl IntoIterator<Item = &'a NotePath>,
    most: Amount,
) -> bool {
    let size = |path| note_at(catalog, path).map_or(0, |entry| entry.size);
    let sizes: Vec<_> = paths.into_iter().take(most.notes + 1).map(size).collect();
    sizes.len() <= most.notes && sizes.iter().sum::<u64>() <= most.bytes
}

/// `searcher`, with what the snapshot has at `paths`.
pub(crate) fn layer(
    searcher: &Searcher,
    snapshot: &Snapshot,
    paths: impl IntoIterator<Item = NotePath>,
) -> Result<Searcher> {
    let read = |path: NotePath| -> Result<Change> {
        let note = note_at(&snapshot.catalog, &path).map(|entry| snapshot.note(&entry));
        Ok((path, note.transpose()?))
    };
    Ok(searcher.with(paths.into_iter().map(read).collect::<Result<Vec<_>>>()?)?)
}
