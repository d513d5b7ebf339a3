//! The writer: one lock, under which commits are made, and batches that share a sync.
//!
//! There is no writer thread. A caller takes the lock and commits in memory. If others are waiting
//! it leaves the sync to the last of them, so a lone write pays for no hand-over and a crowd pays
//! for one sync.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bstr::BString;
use cairn_api::Origin;
use cairn_git::{Id, Journal, Repository};
use cairn_note::NotePath;
use parking_lot::Mutex;

use crate::branch::Branch;
use crate::disk::{Arrival, Disk, Peers};
use crate::error::{Error, Result};
use crate::feed::Feed;
use crate::ledger::Ledger;
use crate::snapshot::Snapshot;

/// Past this many waiting writes, a quick refusal serves the caller better than a long wait.
const QUEUE: usize = 1024;

/// A steady crowd must not put the first write's acknowledgement off for ever.
const BATCH: usize = 64;

/// If flushing keeps failing, writes stop before memory runs out.
const UNFLUSHED_BYTES: usize = 256 << 20;

/// What the lock guards.
pub(crate) struct Writer {
    pub(crate) repo: Arc<Repository>,
    /// The head with the open batch's commits.
    pub(crate) tip: Ledger,
    /// The head as far as it is durable.
    accepted: Ledger,
    pub(crate) journal: Journal,
    pub(crate) branch: Branch,
    /// `None` in a bare repository.
    pub(crate) disk: Option<Disk>,
    /// The open batch's outcome, once it has one.
    batch: Arc<OnceLock<Result<()>>>,
    batch_size: usize,
    pub(crate) feed: Arc<Feed>,
    /// The whole file that is about to be shown, and who wrote it.
    pub(crate) upload: Option<(NotePath, Origin)>,
    /// Of the commits that are about to be shown.
    pub(crate) arrival: Arrival,
    /// The files that the edits on their way to the remote change. The head lacks those edits, but
    /// their preconditions have been judged.
    pub(crate) in_flight: BTreeSet<BString>,
}

/// The way to the writer, and to what it last showed.
pub(crate) struct Desk {
    writer: Mutex<Writer>,
    waiting: AtomicUsize,
    pub(crate) feed: Arc<Feed>,
    repo: Arc<Repository>,
}

impl Desk {
    pub(crate) fn new(head: Ledger, journal: Journal, branch: Branch, disk: Option<Disk>) -> Self {
        let (repo, feed) = (head.now.repo.clone(), Arc::new(Feed::new(head.now.clone())));
        let writer = Writer {
            repo: repo.clone(),
            tip: head.clone(),
            accepted: head,
            batch: Arc::default(),
            batch_size: 0,
            feed: feed.clone(),
            upload: None,
            arrival: Arrival::Written,
            in_flight: BTreeSet::new(),
            journal,
            branch,
            disk,
        };
        Self { writer: Mutex::new(writer), waiting: AtomicUsize::new(0), feed, repo }
    }

    /// What readers see: every acknowledged write, and people's uncommitted saves.
    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.feed.shown().snapshot.clone()
    }

    /// How many requests wait for the writer.
    pub(crate) fn waiting(&self) -> usize {
        self.waiting.load(Ordering::SeqCst)
    }

    /// Lets `work` commit, and returns once that is durable and on disk. If it fails, nothing of
    /// it remains.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        if self.waiting.load(Ordering::SeqCst) >= QUEUE {
            return Err(Error::busy("too many writes are waiting"));
        }
        if self.repo.unflushed_bytes() > UNFLUSHED_BYTES {
            return Err(Error::busy("earlier writes are still being stored"));
        }
        self.take_turn(|writer| {
            let mut trial = writer.tip.clone();
            let value = work(&mut trial)?;
            writer.tip = trial;
            Ok(value)
        })
    }

    /// Lets `work` use the whole writer, with no batch open. If it fails, the commits that it has
    /// not had accepted are dropped.
    pub(crate) fn alone<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.take_turn(|writer| {
            writer.accept()?;
            let result = survive(|| work(writer));
            if result.is_err() {
                writer.tip = writer.accepted.clone();
            }
            writer.accept().and(result)
        })
    }

    fn take_turn<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.waiting.fetch_add(1, Ordering::SeqCst);
        let mut writer = self.writer.lock();
        self.waiting.fetch_sub(1, Ordering::SeqCst);

        let is_in_place = self.repo.check_in_place().map_err(Error::from);
        let result = is_in_place.and_then(|()| survive(|| work(&mut writer)));
        if writer.tip.now.commit == writer.accepted.now.commit {
            return result;
        }
        // Even an answer that wrote nothing, such as "duplicate", may rest on the open batch.
        let batch = writer.batch.clone();
        writer.batch_size += 1;
        if self.waiting.load(Ordering::SeqCst) == 0 || writer.batch_size >= BATCH {
            let _reported_through_the_batch = writer.accept();
        }
        drop(writer);
        batch.wait().clone().and(result)
    }
}

/// Others may be waiting for this caller to close their batch, so a bug must not unwind past it.
fn survive<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let next = "report it, with the message in Cairn's log";
        Err(Error::new(cairn_api::ErrorCode::Internal, "Cairn met a bug of its own", next))
    })
}

impl Writer {
    pub(crate) fn head(&self) -> Id {
        self.accepted.now.commit
    }

    /// Makes the tip durable, brings the disk along, shows it to readers, and acknowledges.
    pub(crate) fn accept(&mut self) -> Result<()> {
        self.accept_with(|_| {})
    }

    /// As [`Self::accept`]. `when_durable` runs before any file is written, and only if the commits
    /// cannot be lost any more: the moment to tell the disk that a person's bytes have been kept.
    pub(crate) fn accept_with(&mut self, when_durable: impl FnOnce(&mut Self)) -> Result<()> {
        let (from, to) = (self.head(), self.tip.now.commit);
        let result = match from == to {
            true => Ok(()),
            false => self.journal.append(&self.repo, Some(from), to).map_err(Error::from),
        };
        if result.is_ok() {
            self.accepted = self.tip.clone();
            // The write stands whatever happens to the disk, which catches up later.
            let shown = survive(|| {
                when_durable(self);
                self.show()
            });
            if let Err(error) = shown {
                tracing::warn!(%error, "cannot bring the folder up to date");
                self.feed.show(self.accepted.now.clone(), self.upload.take());
            }
        } else {
            self.tip = self.accepted.clone();
        }
        if self.batch_size > 0 {
            self.batch_size = 0;
            std::mem::take(&mut self.batch).get_or_init(|| result.clone());
        }
        result
    }

    fn show(&mut self) -> Result<()> {
        let arrival = std::mem::replace(&mut self.arrival, Arrival::Written);
        let view = match self.on_disk() {
            Some((disk, mut peers)) => {
                disk.follow(&mut peers, arrival)?;
                disk.view(peers.head)
            }
            None => self.accepted.now.clone(),
        };
        self.feed.show(view, self.upload.take());
        Ok(())
    }

    /// Looks again at which files are under a filter, after the folder's set-up has changed.
    pub(crate) fn find_filters(&mut self) -> Result<()> {
        let changed = self.tip.find_filters()?;
        if let Some(disk) = &mut self.disk {
            disk.read_anew(changed.iter().map(|path| path.as_str().into()));
        }
        self.accept()
    }

    /// Takes a ledger as it is, for an observer, who has nothing to make durable.
    pub(crate) fn adopt(&mut self, ledger: Ledger) {
        (self.tip, self.accepted) = (ledger.clone(), ledger);
    }

    /// What readers would see now.
    pub(crate) fn view(&mut self) -> Snapshot {
        match self.on_disk() {
            Some((disk, peers)) => disk.view(peers.head),
            None => self.accepted.now.clone(),
        }
    }

    /// The worktree, with the two things that it is compared to.
    pub(crate) fn on_disk(&mut self) -> Option<(&mut Disk, Peers<'_>)> {
        let peers = Peers { head: &self.accepted.now, branch: &mut self.branch };
        self.disk.as_mut().map(|disk| (disk, peers))
    }
}
