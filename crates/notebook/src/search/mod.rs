//! Keeping search in step with the notebook, off the write path.
//!
//! The index on disk describes one git tree, and is brought up to a newer one in batches. A search
//! does not wait for that: it lays what its snapshot has beyond that tree over the index, in
//! memory. People's uncommitted saves, and the text of notes under a filter, only ever get that far.

mod filter;
mod lineage;
mod meaning;
mod past;
mod saved;

use cairn_catalog::{Catalog, Entry};
use cairn_git::Id;
use cairn_note::{Note, NotePath};
use cairn_search::{Change, Index, Searcher};
use parking_lot::Mutex;

use crate::Grant;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::snapshot::Snapshot;
use crate::view::View;

pub(crate) use self::filter::{Filter, parse_time};
pub(crate) use self::lineage::Successors;

/// Indexing this much in memory takes about as long as a save.
const LAYER_NOTES: usize = 100;
const LAYER_BYTES: u64 = 256 << 10;

/// Every term is looked up in every layer, so past this many they are replaced by one.
const MOST_LAYERS: usize = 16;

/// How many grants keep their own searcher. Narrowing one looks at every note.
const NARROWED_GRANTS: usize = 16;

/// Opened at the first search, so that a command which makes none pays nothing.
#[derive(Default)]
pub(crate) struct Search {
    /// Held for as long as a save takes.
    index: Mutex<Option<Index>>,
    /// The index as last saved, with its tree.
    saved: Mutex<Option<(Id, Searcher)>>,
    latest: Mutex<Option<Layers>>,
    meaning: meaning::Meaning,
}

/// The searcher for the snapshot that was last searched.
struct Layers {
    catalog: Catalog,
    searcher: Searcher,
    count: usize,
    /// The same, or the same with fewer layers, as the last few grants see it.
    narrowed: Vec<(Grant, Searcher)>,
}

impl Engine {
    /// Exactly the notes of `view`. It must be of the present; see [`Self::searcher_of_past`].
    pub(crate) fn searcher(&self, view: &View) -> Result<Searcher> {
        let mut latest = self.search.latest.lock();
        let layers = self.layers(latest.take(), view.snapshot)?;
        let layers = latest.insert(layers);
        if view.sees_everything() {
            return Ok(layers.searcher.clone());
        }
        let grant = &view.caller.grant;
        let known = layers.narrowed.iter().position(|(known, _)| known == grant);
        let searcher = match known.map(|at| layers.narrowed.remove(at)) {
            Some((_, earlier)) => layers.searcher.within_again(&earlier, |path| view.sees(path)),
            None => layers.searcher.within(|path| view.sees(path)),
        };
        layers.narrowed.truncate(NARROWED_GRANTS - 1);
        layers.narrowed.insert(0, (grant.clone(), searcher.clone()));
        Ok(searcher)
    }

    /// Exactly the notes of `past`, which differs from the `present` in any way.
    pub(crate) fn searcher_of_past(&self, past: &View, present: &View) -> Result<Searcher> {
        let changed = past.catalog.changes_since(present.catalog).into_iter();
        let searcher = layer(&self.searcher(present)?, past.snapshot, changed)?;
        Ok(if past.sees_everything() { searcher } else { searcher.within(|path| past.sees(path)) })
    }

    fn layers(&self, latest: Option<Layers>, snapshot: &Snapshot) -> Result<Layers> {
        let catalog = snapshot.catalog.clone();
        if let Some(latest) = latest {
            let mut changed = catalog.changes_since(&latest.catalog);
            changed.retain(|path| {
                note_at(&catalog, path).or(note_at(&latest.catalog, path)).is_some()
            });
            if changed.is_empty() {
                return Ok(Layers { catalog, ..latest });
            }
            if fits_a_layer(&catalog, changed.iter()) && latest.count < MOST_LAYERS {
                let searcher = layer(&latest.searcher, snapshot, changed)?;
                return Ok(Layers { catalog, searcher, count: latest.count + 1, ..latest });
            }
        }
        let (mut saved, mut changed) = self.unsaved(snapshot)?;
        if !fits_a_layer(&catalog, changed.iter()) {
            match self.save_index(snapshot) {
                Err(error) if self.is_stopping() => return Err(error),
                Err(error) => tracing::warn!(%error, "searching without a saved index"),
                Ok(()) => {}
            }
            (saved, changed) = self.unsaved(snapshot)?;
        }
        changed.extend(snapshot.uncommitted.keys().chain(snapshot.filtered.notes()).cloned());
        let searcher = layer(&saved, snapshot, changed)?;
        Ok(Layers { catalog, searcher, count: 1, narrowed: Vec::new() })
    }
}

fn note_at<'a>(catalog: &'a Catalog, path: &NotePath) -> Option<&'a Entry> {
    catalog.get(path.as_str()).filter(|entry| entry.meta().is_some()).map(|entry| &**entry)
}

fn fits_a_layer<'a>(catalog: &Catalog, paths: impl ExactSizeIterator<Item = &'a NotePath>) -> bool {
    let size = |path| note_at(catalog, path).map_or(0, |entry| entry.size);
    paths.len() <= LAYER_NOTES && paths.map(size).sum::<u64>() <= LAYER_BYTES
}

/// `searcher`, with what the snapshot has at `paths`.
fn layer(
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

impl Snapshot {
    pub(crate) fn note(&self, entry: &Entry) -> Result<Note> {
        Ok(Note::parse(&entry.path, &self.bytes(entry)?))
    }
}

impl From<cairn_search::Error> for Error {
    fn from(error: cairn_search::Error) -> Self {
        let next = "check the disk; `.git/cairn/cache` can be deleted, and is then rebuilt";
        Self::new(cairn_api::ErrorCode::Internal, error, next)
    }
}

impl From<cairn_embed::Error> for Error {
    fn from(error: cairn_embed::Error) -> Self {
        let next = "check the disk; `.git/cairn/cache` can be deleted, and is then rebuilt";
        Self::new(cairn_api::ErrorCode::Internal, error, next)
    }
}
