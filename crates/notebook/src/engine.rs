//! Everything that the process which is the writer holds, and how it starts and stops.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cairn_git::{Id, Journal, Repository};
use parking_lot::Mutex;

use crate::branch::Branch;
use crate::commits::Commits;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::idempotency::Keys;
use crate::keeper::Signal;
use crate::ledger::Ledger;
use crate::metrics::Metrics;
use crate::place::Place;
use crate::proposal::Shelf;
use crate::search::Search;
use crate::settings::Settings;
use crate::settle::Settled;
use crate::sync::{Link, Queue};
use crate::watcher::Watcher;
use crate::writer::Desk;
use crate::{Options, Role, config, refs, shared_branch};

/// Locks are taken in the order of the fields: the link's lane, `settled`, then the desk.
pub(crate) struct Engine {
    pub(crate) repo: Arc<Repository>,
    pub(crate) branch: String,
    pub(crate) options: Options,
    pub(crate) link: Link,
    pub(crate) settled: Mutex<Settled>,
    pub(crate) desk: Desk,
    pub(crate) queue: Queue,
    pub(crate) shelf: Shelf,
    pub(crate) keys: Mutex<Keys>,
    pub(crate) metrics: Metrics,
    pub(crate) search: Search,
    /// Held until the files that it pointed to have been looked at, and before any other lock.
    pub(crate) watcher: Mutex<Option<Watcher>>,
    /// When the whole folder was last scanned.
    pub(crate) scanned: Mutex<Option<Instant>>,
    pub(crate) stopping: Arc<AtomicBool>,
    /// Wakes the threads that wait for a timer.
    pub(crate) alarm: Signal,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

/// Present while the derived files came with a clone and have not been checked since.
pub(crate) const UNCHECKED_CLONE: &str = "state/unchecked-clone";

const HISTORY_EVERY: Duration = Duration::from_secs(60);

impl Engine {
    /// Recovers from whatever the last run left. The caller must hold the notebook's lock.
    pub(crate) fn start(place: Place, options: Options) -> Result<Arc<Self>> {
        let Place { repo, branch, first_head } = place;
        let repo = Arc::new(repo);
        repo.clean_up_after_crash(&branch)?;
        let published = repo.get_ref(refs::PUBLISHED)?;
        let offered = repo.get_ref(refs::OUTGOING)?.filter(|offered| Some(*offered) != published);
        repo.remote(&branch).clean_up_after_crash(offered)?;
        shared_branch::record(&repo, &branch)?;
        let flushed = match repo.get_ref(refs::HEAD)? {
            Some(head) => head,
            None => adopt_clone(&repo, &branch, first_head)?,
        };
        let (journal, head) = Journal::replay(&repo, Some(flushed))?;
        repo.pin("state/journal")?;
        // Derived files are exact at every flush, so replaying the rest shows which are stale.
        let mut ledger = Ledger::load(&repo, flushed, &options.progress)?;
        ledger.move_to(head.unwrap_or(flushed))?;

        let disk = Disk::open(&repo, repo.get_ref(refs::DISK)?)?;
        let mut unseen = Branch::unseen(&repo, &branch);
        let disk = disk
            .map(|mut disk| {
                let mut peers = crate::disk::Peers { head: &ledger.now, branch: &mut unseen };
                disk.start(&mut peers).map(|()| disk)
            })
            .transpose()?;
        let desk = Desk::new(ledger, journal, unseen, disk);
        let engine = Self::assemble(repo, branch, options, desk, flushed)?;
        engine.wait_for_git();
        engine.examine_doubted()?;
        engine.take_commits(Commits::Published)?;
        if let Err(error) = engine.start_threads() {
            engine.stop_threads();
            return Err(error);
        }
        Ok(engine)
    }

    /// Starts with no journal, no worktree of its own, and none of the writer's threads.
    pub(crate) fn start_observing(folder: &std::path::Path, options: Options) -> Result<Arc<Self>> {
        let repo = Arc::new(crate::observer::find_repository(folder)?);
        let branch = repo.current_branch().unwrap_or_else(|| "HEAD".into());
        let ledger = crate::observer::load_head(&repo, &options.progress)?;
        let head = ledger.now.commit;
        // No record starts from the null id, so nothing of a writer's is taken over.
        let (journal, _) = Journal::replay(&repo, Some(Id::null(head.kind())))?;
        let desk = Desk::new(ledger, journal, Branch::unseen(&repo, &branch), None);
        let engine = Self::assemble(repo, branch, options, desk, head)?;
        engine.spawn("observer", engine.observe()?)?;
        engine.spawn("search", Self::index_in_background)?;
        Ok(engine)
    }

    fn assemble(
        repo: Arc<Repository>,
        branch: String,
        options: Options,
        desk: Desk,
        flushed: Id,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            link: Link::load(&repo)?,
            settled: Mutex::new(Settled::at(flushed)),
            desk,
            queue: Queue::default(),
            shelf: Shelf::load(&repo)?,
            keys: Mutex::default(),
            metrics: Metrics::default(),
            search: Search::default(),
            watcher: Mutex::default(),
            scanned: Mutex::default(),
            stopping: Arc::default(),
            alarm: Signal::default(),
            threads: Mutex::default(),
            repo,
            branch,
            options,
        }))
    }

    fn start_threads(self: &Arc<Self>) -> Result<()> {
        self.spawn("edit queue", Self::serve_queue)?;
        if self.stays() {
            *self.watcher.lock() = self.watch();
            self.scan_folder()?;
            self.spawn("keeper", Self::keep)?;
            self.spawn("sync", Self::sync_in_background)?;
            self.spawn("search", Self::index_in_background)?;
            self.spawn("embeddings", Self::embed_in_background)?;
        }
        if self.options.role == Role::Daemon {
            self.spawn("history", Self::read_history_in_background)?;
        }
        Ok(())
    }

    /// So that a page of history seldom has to wait while commits are read.
    fn read_history_in_background(&self) {
        while self.alarm.sleep(HISTORY_EVERY) {
            let head = self.desk.snapshot().commit;
            let _a_reader_would_be_told =
                self.repo.read_history_ahead(head, || !self.is_stopping());
        }
    }

    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Self) + Send + 'static,
    ) -> Result<()> {
        let engine = self.clone();
        let thread = std::thread::Builder::new().name(name.into()).spawn(move || work(&engine));
        self.threads.lock().push(thread.map_err(Error::internal)?);
        Ok(())
    }

    /// Whether this process watches and syncs by itself.
    pub(crate) fn stays(&self) -> bool {
        self.options.role != Role::Command
    }

    pub(crate) fn settings(&self) -> Settings<'_> {
        Settings(&self.repo)
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// Cuts short whatever waits for the remote. Edits under way are accepted unpublished.
    pub(crate) fn interrupt(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.alarm.ring();
    }

    fn stop_threads(&self) {
        self.interrupt();
        self.queue.close();
        for thread in self.threads.lock().drain(..) {
            if thread.join().is_err() {
                tracing::error!("a background thread had failed");
            }
        }
    }

    /// Leaves the repository as plain git expects it. No request may be under way.
    pub(crate) fn stop(&self) -> Result<()> {
        self.stop_threads();
        self.repo.check_in_place()?;
        if self.options.role == Role::Observer {
            return Ok(());
        }
        self.finish(true)
    }

    /// As a command does before it exits, for a process that goes on.
    pub(crate) fn catch_git_up(&self) -> Result<()> {
        self.finish(false)
    }

    fn finish(&self, last: bool) -> Result<()> {
        if !self.is_settled() {
            self.wait_for_git();
            self.examine_doubted()?;
            self.take_commits(Commits::Quiet)?;
        }
        self.settle(last)
    }
}

/// A plain `git clone` has none of Cairn's refs. They start from what git knows.
fn adopt_clone(repo: &Repository, branch: &str, first_head: Option<Id>) -> Result<Id> {
    let tip = first_head.ok_or_else(|| Error::internal(format!("{} is missing", refs::HEAD)))?;
    let tracked = repo.remote(branch).tracked()?;
    let shared = shared_part(repo, tip, tracked)?;
    let head = if config::in_tree(repo, repo.tree_of(shared)?)?.is_some() { shared } else { tip };
    repo.secure(tracked, head)?;
    if let Some(tracked) = tracked.filter(|tracked| repo.contains(head, *tracked).unwrap_or(false))
    {
        repo.set_ref(refs::PUBLISHED, tracked)?;
    }
    if repo.branch_tip(branch)?.is_some() {
        repo.set_ref(refs::DISK, head)?;
    }
    repo.private_folder("state")?;
    cairn_git::write_durably(&repo.private_dir().join(UNCHECKED_CLONE), b"")?;
    repo.set_ref(refs::HEAD, head)?;
    Ok(head)
}

/// Where the head starts on a branch that ends at `tip`. Commits that the remote's branch lacks were
/// never offered, so they are left to be judged like any that a person makes later.
pub(crate) fn shared_part(repo: &Repository, tip: Id, tracked: Option<Id>) -> Result<Id> {
    let bases = tracked.map(|tracked| repo.merge_bases(tracked, tip)).transpose()?;
    Ok(bases.and_then(|bases| bases.first().copied()).unwrap_or(tip))
}
