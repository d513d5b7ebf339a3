//! Showing a repository without writing to it.
//!
//! An observer takes no lock and has no head of its own, so the repository need not be a notebook,
//! and a real writer can work beside it. It shows `HEAD`, with the notes in the folder laid over it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::BString;
use cairn_api::ErrorCode;
use cairn_catalog::Entry;
use cairn_git::{Commit, Id, Ignores, Index, Repository, Stat};
use cairn_note::{NotePath, limits};
use cairn_rules::note_path;

use crate::Progress;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::ledger::{Ledger, cairn};
use crate::snapshot::{Snapshot, version_of};

/// Short enough for a save to show within a second.
const TICK: Duration = Duration::from_millis(100);

/// A look costs more in a large folder, so looking gets at most about a tenth of the time.
const REST_FACTOR: u32 = 10;

/// Network and shared drives send no events.
const LOOK_EVERY: Duration = Duration::from_secs(60);
const LOOK_UNWATCHED_EVERY: Duration = Duration::from_millis(500);

pub(crate) fn find_repository(folder: &Path) -> Result<Repository> {
    match Repository::discover(folder) {
        Err(cairn_git::Error::NoRepository(_)) => {
            let message = format!("{} is not in a git repository", folder.display());
            Err(Error::new(ErrorCode::NotFound, message, "name one with -C DIR"))
        }
        repo => Ok(repo?),
    }
}

/// What `HEAD` holds. Before the first commit that is an empty one, which exists only in memory.
pub(crate) fn load_head(repo: &Arc<Repository>, progress: &Progress) -> Result<Ledger> {
    let head = match head(repo) {
        Some(head) => head,
        None => {
            let (tree, parents, message) = (repo.empty_tree(), Vec::new(), String::new());
            repo.put_commit(&Commit {
                tree,
                parents,
                author: cairn(),
                committer: cairn(),
                message,
            })?
        }
    };
    Ledger::load(repo, head, progress)
}

fn head(repo: &Repository) -> Option<Id> {
    repo.get_ref("HEAD").ok()?
}

/// What `HEAD` holds, and the same with the notes in the folder laid over it.
pub(crate) fn look_once(repo: &Arc<Repository>, progress: &Progress) -> Result<(Ledger, Ledger)> {
    let head = load_head(repo, progress)?;
    let mut shown = head.clone();
    let mut observer = Observer { head, index: repo.index()?, read: HashMap::new() };
    if let Some(root) = repo.root() {
        observer.lay_folder_over(root, &mut shown.now)?;
    }
    Ok((observer.head, shown))
}

pub(crate) struct Observer {
    head: Ledger,
    index: Index,
    /// The notes that were read at the last look.
    read: HashMap<NotePath, Reading>,
}

#[derive(Clone)]
struct Reading {
    stat: Stat,
    entry: Arc<Entry>,
    bytes: Arc<[u8]>,
}

impl Engine {
    /// Takes a first look, and returns the work of a thread that keeps looking.
    pub(crate) fn observe(&self) -> Result<impl FnOnce(&Self) + Send + use<>> {
        let mut watcher = self.watch();
        let committed = self.desk.alone(|writer| Ok(writer.tip.clone()))?;
        let mut observer =
            Observer { head: committed, index: self.repo.index()?, read: HashMap::new() };
        observer.show(self)?;
        Ok(move |engine: &Self| {
            let (mut looked, mut rest) = (Instant::now(), TICK);
            while engine.alarm.sleep(std::mem::replace(&mut rest, TICK)) {
                let repo = &engine.repo;
                let hints = watcher.as_mut().zip(repo.root()).map(|(it, root)| it.take(repo, root));
                let is_watched = watcher.as_ref().is_some_and(|watcher| !watcher.is_partial);
                if hints.is_some_and(|hints| hints.everything || !hints.paths.is_empty())
                    || head(repo).is_some_and(|head| head != observer.head.now.commit)
                    || looked.elapsed() > if is_watched { LOOK_EVERY } else { LOOK_UNWATCHED_EVERY }
                {
                    looked = Instant::now();
                    if let Err(error) = observer.show(engine) {
                        tracing::warn!(%error, "cannot read the repository");
                    }
                    rest = TICK.max(looked.elapsed() * REST_FACTOR);
                }
            }
        })
    }
}

impl Observer {
    fn show(&mut self, engine: &Engine) -> Result<()> {
        if let Some(commit) = head(&engine.repo) {
            self.head.move_to(commit)?;
        }
        let mut shown = self.head.clone();
        if let Some(root) = engine.repo.root() {
            self.lay_folder_over(root, &mut shown.now)?;
        }
        engine.desk.alone(|writer| {
            writer.adopt(shown);
            Ok(())
        })
    }

    fn lay_folder_over(&mut self, root: &Path, shown: &mut Snapshot) -> Result<()> {
        let (repo, committed) = (shown.repo.clone(), &self.head.now.catalog);
        if !self.index.is_current() {
            self.index = repo.index()?;
        }
        let notes = |(name, stat): (BString, _)| Some((note_path(name.as_ref())?, Some(stat)));
        let mut found: HashMap<_, _> =
            repo.walk("".into())?.into_iter().filter_map(notes).collect();
        for entry in committed.entries("", None) {
            // The walk passes over ignored folders, which can hold committed files.
            if Stat::of(&root.join(entry.path.as_str())).is_none() {
                found.insert(entry.path.clone(), None);
            }
        }

        let (mut ignores, earlier) = (Ignores::new(&repo)?, std::mem::take(&mut self.read));
        let mut entries = Vec::new();
        for (path, stat) in found.into_iter().filter(|(path, _)| path.is_markdown()) {
            let (name, committed) = (path.as_str().into(), committed.get(path.as_str()));
            let Some(stat) = stat else {
                entries.push((path.clone(), None));
                shown.uncommitted.insert(path, None);
                continue;
            };
            let is_unchanged = |version| committed.is_some_and(|it| it.version == version);
            if !stat.is_file
                || stat.size > limits::NOTE_BYTES as u64
                || self.index.vouches_for(name, &stat).map(version_of).is_some_and(is_unchanged)
                || (committed.is_none() && ignores.covers(name, false))
            {
                continue;
            }
            let reading = match earlier.get(&path).filter(|reading| reading.stat == stat) {
                Some(reading) => reading.clone(),
                None => {
                    let Ok(bytes) = std::fs::read(root.join(path.as_str())) else { continue };
                    let entry =
                        Entry::read(path.clone(), version_of(repo.blob_id(&bytes)?), &bytes);
                    Reading { stat, entry: entry.into(), bytes: bytes.into() }
                }
            };
            let is_private = committed.is_none() && cairn_rules::is_private(&reading.bytes);
            if !is_unchanged(reading.entry.version) && !is_private {
                entries.push((path.clone(), Some(reading.entry.clone())));
                shown.uncommitted.insert(path.clone(), Some(reading.bytes.clone()));
            }
            // File times are only as fine as the kernel's tick, so a fresh one proves nothing.
            if stat.modified().elapsed().is_ok_and(|age| age > TICK) {
                self.read.insert(path, reading);
            }
        }
        shown.catalog.replace_all(entries);
        Ok(())
    }
}
