//! Embeddings: loading the model that `cairn.embeddings` names, and embedding the notes with it.
//!
//! A process that stays does both in the background. A command does them when it searches.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_catalog::{Catalog, Entry};
use cairn_embed::{DEFAULT_MODEL, Hub, Model, Vectors};
use cairn_search::Hit;
use parking_lot::Mutex;

use super::note_at;
use crate::engine::Engine;
use crate::error::Result;
use crate::snapshot::Snapshot;
use crate::view::View;

const TICK: Duration = Duration::from_millis(200);

/// A hub that was out of reach may be back, but should not be asked all the time.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// How long a command embeds before it answers with what it has. The next one goes on from there.
const COMMAND_PATIENCE: Duration = Duration::from_secs(30);

/// Enough short notes to fill the model's batch.
const NOTES_AT_ONCE: usize = 16;

#[derive(Default)]
pub(super) struct Meaning {
    /// The last try at loading: of which setting, when, and how it went.
    loaded: Mutex<Option<(String, Instant, Loaded)>>,
    /// A catalog whose notes are all embedded. It is held while embedding.
    embedded: Mutex<Catalog>,
}

type Loaded = Result<Arc<Embedder>, String>;

struct Embedder {
    model: Model,
    vectors: Vectors,
}

impl Engine {
    /// How close each embedded note of `view` is to `query`. `None` if embeddings are off or, as
    /// `warnings` then says, not to be had.
    pub(crate) fn by_meaning(
        &self,
        view: &View,
        query: &str,
        warnings: &mut Vec<String>,
    ) -> Option<Vec<Hit>> {
        let setting = self.model_setting()?;
        if !self.stays() {
            self.embed(&setting, view.snapshot, Some(COMMAND_PATIENCE));
        }
        let embedder = self.embedder(&setting).unwrap_or(Err("the model is still loading".into()));
        let ready = embedder
            .and_then(|it| Ok((it.model.embed_query(query).map_err(|it| it.to_string())?, it)));
        let (query, embedder) = ready
            .inspect_err(|cause| {
                // It may name files of this machine.
                let cause = if view.sees_everything() { cause } else { "the model is not ready" };
                warnings.push(format!("searched by words only: {cause}"));
            })
            .ok()?;

        let (mut hits, mut waiting) = (Vec::new(), 0);
        let notes = view.catalog.entries("", None).filter(|it| is_embedded(view.snapshot, it));
        for entry in notes.filter(|it| view.sees(&it.path)) {
            match embedder.vectors.closeness(&entry.version.0, &query) {
                Some(score) => hits.push(Hit { path: entry.path.clone(), score }),
                None => waiting += 1,
            }
        }
        if waiting > 0 {
            let all = waiting + hits.len();
            warnings.push(format!(
                "not embedded yet, and searched by words only: {waiting} of {all} notes"
            ));
        }
        Some(hits)
    }

    pub(crate) fn embed_in_background(&self) {
        while self.alarm.sleep(TICK) {
            match self.model_setting() {
                Some(setting) => self.embed(&setting, &self.desk.snapshot(), None),
                None => *self.search.meaning.loaded.lock() = None,
            }
        }
    }

    /// A hub's name for the model, or its folder.
    fn model_setting(&self) -> Option<String> {
        let setting = self.repo.config("cairn.embeddings")?;
        match &*setting.to_lowercase() {
            "false" | "no" | "off" | "0" => None,
            "true" | "yes" | "on" | "1" => Some(DEFAULT_MODEL.into()),
            _ => Some(setting),
        }
    }

    fn embedder(&self, setting: &str) -> Option<Loaded> {
        let loaded = self.search.meaning.loaded.lock();
        loaded.as_ref().filter(|(known, ..)| known == setting).map(|(.., loaded)| loaded.clone())
    }

    /// Loads the model if need be, and embeds what the snapshot has that is new.
    fn embed(&self, setting: &str, snapshot: &Snapshot, patience: Option<Duration>) {
        let meaning = &self.search.meaning;
        let mut embedded = meaning.embedded.lock();
        let keep = |loaded: Loaded| {
            if let Err(cause) = &loaded {
                tracing::info!(%cause, "no embeddings");
            }
            *meaning.loaded.lock() = Some((setting.into(), Instant::now(), loaded));
        };
        let is_due = meaning.loaded.lock().as_ref().is_none_or(|(known, at, loaded)| {
            known != setting || (loaded.is_err() && at.elapsed() > RETRY_AFTER)
        });
        if is_due {
            *embedded = Catalog::default();
            keep(self.load(setting, snapshot).map(Arc::new).map_err(|error| error.to_string()));
        }
        let Some(Ok(embedder)) = self.embedder(setting) else { return };

        let deadline = patience.map(|patience| Instant::now() + patience);
        let goes_on = || {
            !self.is_stopping()
                && deadline.is_none_or(|deadline| Instant::now() < deadline)
                && self.model_setting().is_some_and(|now| now == setting)
        };
        let changed = snapshot.catalog.changes_since(&embedded);
        let new = changed.iter().filter_map(|path| note_at(&snapshot.catalog, path));
        let new = new.filter(|entry| is_embedded(snapshot, entry));
        let new: Vec<_> = new.filter(|entry| !embedder.vectors.has(&entry.version.0)).collect();
        match self.embed_notes(&embedder, snapshot, &new, &goes_on) {
            Ok(()) if goes_on() => *embedded = snapshot.catalog.clone(),
            Ok(()) => {}
            Err(error) => keep(Err(error.to_string())),
        }
    }

    fn embed_notes(
        &self,
        embedder: &Embedder,
        snapshot: &Snapshot,
        entries: &[&Entry],
        goes_on: &dyn Fn() -> bool,
    ) -> Result<()> {
        let progress =
            |done| (self.options.progress)("embedding notes", done as u64, entries.len() as u64);
        for (number, batch) in entries.chunks(NOTES_AT_ONCE).enumerate().take_while(|_| goes_on()) {
            progress(number * NOTES_AT_ONCE);
            let notes = batch.iter().map(|entry| Ok((entry.version.0, snapshot.note(entry)?)));
            embedder.vectors.add(&embedder.model, &notes.collect::<Result<Vec<_>>>()?, goes_on)?;
        }
        if !entries.is_empty() {
            progress(entries.len());
        }
        Ok(())
    }

    fn load(&self, setting: &str, snapshot: &Snapshot) -> Result<Embedder> {
        let progress = |done, total| {
            (self.options.progress)("downloading the model", done, total);
            !self.is_stopping()
        };
        let folder = match setting.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => PathBuf::from(setting),
        };
        // Only an absolute path is a folder, or a notebook could bring a model under a hub's name.
        let folder = if folder.is_absolute() {
            folder
        } else {
            Hub::from_env().fetch(setting, &progress)?
        };
        let model = Model::load(&folder)?;
        let in_use = snapshot.catalog.entries("", None).map(|entry| entry.version.0).collect();
        let vectors =
            Vectors::open(&self.repo.private_folder("cache")?.join("embeddings"), &model, &in_use)?;
        Ok(Embedder { model, vectors })
    }
}

/// Vectors are cached on disk, where nothing of an encrypted note may be.
fn is_embedded(snapshot: &Snapshot, entry: &Entry) -> bool {
    entry.meta().is_some() && snapshot.filtered.filter_on(&entry.path).is_none()
}
