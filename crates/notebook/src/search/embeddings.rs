//! Embeddings: loading the model that `cairn.embeddings` names, and embedding the notes with it.
//!
//! A process that stays does both in the background. A command does them when it searches.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cairn_catalog::Entry;
use cairn_embed::{Closest, DEFAULT_MODEL, Model, Target, Vectors};
use cairn_error::{Error, Result};
use cairn_git::Repository;
use cairn_note::{Note, NotePath};
use cairn_search::Near;
use cairn_search::text::{PASSAGES_FORMAT, passages};
use cairn_store::{Feed, Job, Next, Snapshot};
use parking_lot::Mutex;

use crate::options::Options;
use crate::search::index::note_at;
use crate::search::members::Members;

/// The key of git's configuration that names the model.
pub const EMBEDDINGS: &str = "cairn.embeddings";

/// How long a burst of writes gets to share a batch.
const GATHER: Duration = Duration::from_millis(200);

/// Nothing announces a change of the setting.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// A hub that was out of reach may be back, but should not be asked all the time.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// Enough short notes to fill the model's batch.
const NOTES_AT_ONCE: usize = 16;

pub(crate) struct Embeddings {
    repo: Arc<Repository>,
    options: Options,
    stopping: Arc<AtomicBool>,
    /// The last try at loading: of which setting, when, and how it went.
    loaded: Mutex<Option<(String, Instant, Loaded)>>,
    /// As of the last snapshot that embedding began on.
    members: Mutex<Members>,
    /// Some that are all embedded. It is held while embedding.
    embedded: Mutex<Members>,
}

type Loaded = Result<Arc<Embedder>, String>;

struct Embedder {
    model: Arc<Model>,
    vectors: Vectors,
}

/// How close each embedded note is to a query, and how many notes are not embedded yet.
type Closeness = (Vec<Near>, usize);

impl Embeddings {
    pub(crate) fn new(repo: Arc<Repository>, options: Options, stopping: Arc<AtomicBool>) -> Self {
        let (loaded, members, embedded) = Default::default();
        Self { repo, options, stopping, loaded, members, embedded }
    }

    /// For the notes that a caller `sees`. `None` if embeddings are off or do not suit the query's
    /// language; the error is why they are not to be had.
    pub(crate) fn closeness(
        &self,
        snapshot: &Snapshot,
        query: &str,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Option<Result<Closeness, String>> {
        let setting = model_of(&self.repo)?;
        if !self.options.role.stays() {
            self.embed(&setting, snapshot, Some(self.options.embed_for));
        }
        let embedder = self.embedder(&setting).unwrap_or(Err("the model is still loading".into()));
        if embedder.as_ref().is_ok_and(|embedder| !embedder.model.understands(query)) {
            return None;
        }
        Some(embedder.and_then(|embedder| {
            let query = embedder.vectors.query(&embedder.model, query);
            let query = query.map_err(|error| error.to_string())?;
            Ok(embedder.compare(&self.members_of(snapshot), snapshot, &query, sees))
        }))
    }

    /// How close each embedded note that a caller `sees` is to a passage. Empty unless the model is
    /// loaded already, and knows its language.
    pub(crate) fn likeness(
        &self,
        snapshot: &Snapshot,
        passage: &str,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Vec<Near> {
        let embedder = model_of(&self.repo).and_then(|setting| self.embedder(&setting)?.ok());
        let compare = |embedder: Arc<Embedder>| {
            let passage = embedder.vectors.statement(&embedder.model, passage).ok()?;
            Some(embedder.compare(&self.members_of(snapshot), snapshot, &passage, sees).0)
        };
        embedder
            .filter(|embedder| embedder.model.understands(passage))
            .and_then(compare)
            .unwrap_or_default()
    }

    /// The job that embeds new notes.
    pub(crate) fn job(self: Arc<Self>, feed: Arc<Feed>) -> Job {
        let wake = feed.follower();
        let step = move || {
            match model_of(&self.repo) {
                Some(setting) => self.embed(&setting, &feed.snapshot(), None),
                None => *self.loaded.lock() = None,
            }
            Next::WhenWoken(LOOK_EVERY)
        };
        Job { name: "embeddings", wake, gather: GATHER, step: Box::new(step) }
    }

    fn members_of(&self, snapshot: &Snapshot) -> Members {
        let mut members = self.members.lock().clone();
        members.move_to(snapshot);
        members
    }

    fn embedder(&self, setting: &str) -> Option<Loaded> {
        let loaded = self.loaded.lock();
        loaded.as_ref().filter(|(known, ..)| known == setting).map(|(.., loaded)| loaded.clone())
    }

    /// Loads the model if need be, and embeds what the snapshot has that is new.
    fn embed(&self, setting: &str, snapshot: &Snapshot, patience: Option<Duration>) {
        let (mut embedded, members) = (self.embedded.lock(), self.members_of(snapshot));
        *self.members.lock() = members.clone();
        let keep = |loaded: Loaded| {
            if let Err(cause) = &loaded {
                tracing::info!(%cause, "no embeddings");
            }
            *self.loaded.lock() = Some((setting.into(), Instant::now(), loaded));
        };
        let is_due = self.loaded.lock().as_ref().is_none_or(|(known, at, loaded)| {
            known != setting || (loaded.is_err() && at.elapsed() > RETRY_AFTER)
        });
        if is_due {
            *embedded = Members::default();
            keep(self.load(setting, &members).map(Arc::new).map_err(|error| error.to_string()));
        }
        let Some(Ok(embedder)) = self.embedder(setting) else { return };

        let deadline = patience.map(|patience| Instant::now() + patience);
        let goes_on = || {
            !self.stopping.load(Ordering::SeqCst)
                && deadline.is_none_or(|deadline| Instant::now() < deadline)
                && model_of(&self.repo).is_some_and(|now| now == setting)
        };
        let new =
            members.beyond(&embedded).filter(|(_, note)| !embedder.vectors.has(&note.version.0));
        let new = Vec::from_iter(new.map(|(path, _)| path.clone()));
        match self.embed_notes(&embedder, snapshot, &new, &goes_on) {
            Ok(()) if goes_on() => *embedded = members,
            Ok(()) => {}
            Err(error) => keep(Err(error.to_string())),
        }
    }

    fn embed_notes(
        &self,
        embedder: &Embedder,
        snapshot: &Snapshot,
        paths: &[NotePath],
        goes_on: &dyn Fn() -> bool,
    ) -> Result<()> {
        let progress =
            |done| (self.options.progress)("embedding notes", done as u64, paths.len() as u64);
        for (number, batch) in paths.chunks(NOTES_AT_ONCE).enumerate().take_while(|_| goes_on()) {
            progress(number * NOTES_AT_ONCE);
            let notes = batch.iter().filter_map(|path| note_at(&snapshot.catalog, path));
            let notes = notes.filter(|entry| snapshot.filtered.filter_on(&entry.path).is_none());
            let notes = notes.map(|entry| Ok((entry.version.0, texts(&snapshot.note(&entry)?))));
            embedder.vectors.add(&embedder.model, &notes.collect::<Result<Vec<_>>>()?, goes_on)?;
        }
        if !paths.is_empty() {
            progress(paths.len());
        }
        Ok(())
    }

    fn load(&self, setting: &str, members: &Members) -> Result<Embedder> {
        let progress = |done, total| {
            (self.options.progress)("downloading the model", done, total);
            !self.stopping.load(Ordering::SeqCst)
        };
        let no_hub = || Error::invalid("there is no hub to download a model from", "name a folder");
        // Only an absolute path is a folder, or a notebook could bring a model under a hub's name.
        let folder = match self.repo.config.path(EMBEDDINGS).filter(|path| path.is_absolute()) {
            Some(folder) => folder,
            None => self.options.hub.as_ref().ok_or_else(no_hub)?.fetch(setting, &progress)?,
        };
        let model = self.options.models.load(folder)?;
        let in_use = members.iter().map(|(_, note)| note.version.0).collect();
        let cache = self.repo.dirs.private_folder("cache")?.join("embeddings");
        Ok(Embedder { vectors: Vectors::open(&cache, &model, PASSAGES_FORMAT, &in_use)?, model })
    }
}

impl Embedder {
    fn compare(
        &self,
        members: &Members,
        snapshot: &Snapshot,
        target: &Target,
        sees: impl Fn(&NotePath) -> bool,
    ) -> Closeness {
        let (mut near, mut waiting) = (Vec::new(), 0);
        for (path, note) in members
            .iter()
            .filter(|(path, _)| snapshot.filtered.filter_on(path).is_none() && sees(path))
        {
            match self.vectors.closest(&note.version.0, target) {
                Some(Closest { closeness, passage, passages }) => {
                    near.push(Near {
                        path: path.clone(),
                        created: note.created,
                        closeness,
                        passage,
                        passages,
                    });
                }
                None => waiting += 1,
            }
        }
        (near, waiting)
    }
}

/// A hub's name for a notebook's model, or its folder. `None` if it searches by words alone.
pub fn model_of(repo: &Repository) -> Option<String> {
    let setting = repo.config.get(EMBEDDINGS)?;
    match &*setting.to_lowercase() {
        "false" | "no" | "off" | "0" => None,
        "true" | "yes" | "on" | "1" => Some(DEFAULT_MODEL.into()),
        _ => Some(setting),
    }
}

/// What the model is shown of a note.
pub(crate) fn texts(note: &Note) -> Vec<String> {
    passages(note).iter().map(|passage| passage.headed(&note.meta.title)).collect()
}

/// As a hit has it.
pub(crate) fn created(entry: &Entry) -> Option<i64> {
    Some(entry.meta()?.created?.timestamp_millis())
}
