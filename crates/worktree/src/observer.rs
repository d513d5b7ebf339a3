//! Showing a repository without writing to it.
//!
//! An observer takes no lock and has no head of its own, so the repository need not be a notebook,
//! and a real writer can work beside it. It shows `HEAD`, with the notes in the folder laid over it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use cairn_catalog::Entry;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Ignores, Index, Repository, Stat};
use cairn_note::{NotePath, limits};
use cairn_rules::note_path;
use cairn_store::author::own_commit;
use cairn_store::{Job, Next, Progress, Signal, Snapshot, Store, Transaction, version_of};

use crate::folder::Folder;
use crate::monitor::{IDLE_TICK, TICK};
use crate::scanner::{REST_FACTOR, scan_interval};
use crate::watcher::Watcher;

/// The repository that `folder` is in.
pub fn find_repository(folder: &Path) -> Result<Repository> {
    match Repository::discover(folder) {
        Err(cairn_git::Error::NoRepository(_)) => {
            let message = format!("{} is not in a git repository", folder.display());
            Err(Error::new(ErrorCode::NotFound, message, "name one with -C DIR"))
        }
        repo => Ok(repo?),
    }
}

/// What `HEAD` holds. Before the first commit that is an empty one, which exists only in memory.
pub fn load_head(repo: &Arc<Repository>, progress: &Progress) -> Result<Transaction> {
    let empty = || repo.objects.put_commit(&own_commit(repo.objects.empty_tree(), Vec::new(), ""));
    let head = head(repo).map_or_else(empty, Ok)?;
    Transaction::load(repo, head, progress)
}

fn head(repo: &Repository) -> Option<Id> {
    repo.refs.get("HEAD").ok()?
}

/// What `HEAD` holds, and the same with the notes in the folder laid over it.
pub fn look_once(
    repo: &Arc<Repository>,
    progress: &Progress,
) -> Result<(Transaction, Transaction)> {
    let mut observer = Observer::new(load_head(repo, progress)?)?;
    let shown = observer.look()?;
    Ok((observer.head, shown))
}

/// Takes a first look, and returns the work of looking again whenever something changes.
pub fn observe(store: Arc<Store<Folder>>) -> Result<Job> {
    let wake = Arc::<Signal>::default();
    let mut watcher = Watcher::start(&store.repo, wake.clone());
    let mut observer = Observer::new(store.trial()?)?;
    observer.show(&store)?;
    let mut looked = Instant::now();
    let step = move || {
        let (repo, every) = (&store.repo, scan_interval(watcher.as_ref()));
        let hints =
            watcher.as_mut().zip(repo.dirs.root()).map(|(watcher, root)| watcher.take(repo, root));
        if hints.is_none_or(|hints| !hints.everything && hints.paths.is_empty())
            && head(repo).is_none_or(|head| head == observer.head.now.commit)
            && looked.elapsed() < every
        {
            return Next::WhenWoken(every.min(IDLE_TICK));
        }
        looked = Instant::now();
        if let Err(error) = observer.show(&store) {
            tracing::warn!(%error, "cannot read the repository");
        }
        Next::After(TICK.max(looked.elapsed() * REST_FACTOR))
    };
    Ok(Job { name: "observer", wake, gather: TICK / 2, step: Box::new(step) })
}

struct Observer {
    head: Transaction,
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

impl Observer {
    fn new(head: Transaction) -> Result<Self> {
        Ok(Self { index: Index::read(&head.now.repo)?, head, read: HashMap::new() })
    }

    fn show(&mut self, store: &Store<Folder>) -> Result<()> {
        if let Some(commit) = head(&store.repo) {
            self.head.move_to(commit)?;
        }
        let shown = self.look()?;
        store.exclusive(|writer| {
            writer.adopt(shown);
            Ok(())
        })
    }

    /// The head, with the notes in the folder laid over it.
    fn look(&mut self) -> Result<Transaction> {
        let (Snapshot { repo, catalog: committed, .. }, mut seen) =
            (&self.head.now, self.head.clone());
        let Some(root) = repo.dirs.root() else { return Ok(seen) };
        let shown = &mut seen.now;
        if !self.index.is_current() {
            self.index = Index::read(repo)?;
        }
        let found = cairn_git::survey(repo, shown.tree, &self.index, "".into())?.files.into_iter();
        let found = found.filter_map(|(name, stat)| Some((note_path(name.as_ref())?, stat)));

        let (mut ignores, earlier) = (Ignores::new(repo)?, std::mem::take(&mut self.read));
        let mut entries = Vec::new();
        for (path, stat) in found.filter(|(path, _)| path.is_markdown()) {
            let (name, committed) = (path.as_str().into(), committed.get(path.as_str()));
            let Some(stat) = stat else {
                entries.push((path.clone(), None));
                shown.uncommitted.insert(path, None);
                continue;
            };
            let is_unchanged =
                |version| committed.as_ref().is_some_and(|entry| entry.version == version);
            if !stat.is_file
                || stat.size > limits::NOTE_BYTES as u64
                || (committed.is_none() && ignores.covers(name, false))
            {
                continue;
            }
            let reading = match earlier.get(&path).filter(|reading| reading.stat == stat) {
                Some(reading) => reading.clone(),
                None => {
                    let Ok(bytes) = std::fs::read(root.join(path.as_str())) else { continue };
                    let version = version_of(repo.objects.blob_id(&bytes)?);
                    let entry = Entry::read(path.clone(), version, &bytes);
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
        Ok(seen)
    }
}
