//! The commit lock, and batches of writes that share a sync.
//!
//! There is no writer thread. A caller takes the lock and commits in memory. If others are waiting
//! it leaves the sync to the last of them, so a lone write pays for no hand-over and a crowd pays
//! for one sync.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bstr::BString;
use cairn_error::{Error, Result};
use cairn_git::{Id, Journal, Repository};
use cairn_merge::Side;
use cairn_note::NotePath;
use parking_lot::Mutex;

use crate::clock::Clock;
use crate::feed::{Author, Feed};
use crate::job::Progress;
use crate::place::{Place, adopt_clone};
use crate::rendering::{Pace, recorded_lag};
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use crate::transaction::Transaction;
use crate::{refs, shared_branch};

/// Past this many waiting writes, a quick refusal serves the caller better than a long wait.
const QUEUE: usize = 1024;

/// A steady crowd must not put the first write's acknowledgement off for ever.
const BATCH: usize = 64;

/// If flushing keeps failing, writes stop before memory runs out.
const UNFLUSHED_BYTES: usize = 256 << 20;

/// What is kept in step with the head under the commit lock: the folder.
pub trait Mirror: Send + 'static {
    /// Follows a head that has become durable, and returns what readers are to see.
    fn follow(&mut self, head: &Snapshot) -> Result<Snapshot>;
}

impl Mirror for () {
    fn follow(&mut self, head: &Snapshot) -> Result<Snapshot> {
        Ok(head.clone())
    }
}

/// The way to the [`Writer`], and to what it last showed.
pub struct Store<M> {
    /// The repository.
    pub repo: Arc<Repository>,
    /// The branch that is shared.
    pub branch: String,
    /// What readers see, and the changes that led up to it.
    pub feed: Arc<Feed>,
    /// The time.
    pub clock: Clock,
    pub(crate) pace: Pace,
    writer: Mutex<Writer<M>>,
    waiting: AtomicUsize,
}

/// What the commit lock guards. To have one is to hold that lock.
pub struct Writer<M> {
    /// The head, with the commits that are not durable yet.
    pub tip: Transaction,
    /// What follows the head.
    pub mirror: M,
    /// The whole file that the tip has just gained, and who wrote it.
    pub upload: Option<(NotePath, Author)>,
    /// The files that the edits on their way to the remote change. The head lacks those edits, but
    /// their preconditions have been judged.
    pub in_flight: BTreeSet<BString>,
    /// Holds the durable commits that are in no pack yet.
    pub journal: Journal,
    durable: Transaction,
    /// The open batch's outcome, once it has one.
    batch: Arc<OnceLock<Result<()>>>,
    batch_size: usize,
    feed: Arc<Feed>,
}

impl<M: Mirror> Store<M> {
    /// Recovers from whatever the last run left. Only the process that is the writer may call it.
    pub fn open(
        Place { repo, branch, first_head }: Place,
        clock: Clock,
        progress: &Progress,
        mirror: impl FnOnce(&Snapshot) -> Result<M>,
    ) -> Result<Self> {
        let (published, repo) = (repo.refs.get(refs::PUBLISHED)?, Arc::new(repo));
        let offered = repo.refs.get(refs::OUTGOING)?.filter(|offered| Some(*offered) != published);
        cairn_git::clean_up_after_crash(&repo, &branch, offered)?;
        shared_branch::record(&repo, &branch)?;
        let flushed = match repo.refs.get(refs::HEAD)? {
            Some(head) => head,
            None => adopt_clone(&repo, &branch, first_head)?,
        };
        let (journal, journaled) = Journal::replay(&repo, Some(flushed))?;
        repo.dirs.pin("state/journal")?;
        // Going from where the derived files were exact to the head shows which are stale.
        let lag = recorded_lag(&repo);
        let exact = lag.filter(|commit| repo.objects.commit(*commit).is_ok());
        let mut head = Transaction::load(&repo, exact.unwrap_or(flushed), progress)?;
        head.move_to(journaled.unwrap_or(flushed))?;
        if lag != exact {
            head.mark_all_derived_dirty();
        }
        let mirror = mirror(&head.now)?;
        Ok(Self::new(head, branch, journal, clock, mirror))
    }

    /// A store that only shows `head`, beside whichever process is the writer.
    pub fn observing(head: Transaction, branch: String, clock: Clock, mirror: M) -> Result<Self> {
        // No record starts from the null id, so nothing of a writer's is taken over.
        let (journal, _) = Journal::replay(&head.now.repo, Some(Id::null(head.now.commit.kind())))?;
        Ok(Self::new(head, branch, journal, clock, mirror))
    }

    fn new(head: Transaction, branch: String, journal: Journal, clock: Clock, mirror: M) -> Self {
        let (repo, feed) = (head.now.repo.clone(), Arc::new(Feed::new(head.now.clone())));
        let (upload, in_flight, batch, batch_size) = Default::default();
        let (tip, durable) = (head.clone(), head);
        let writer =
            Writer { tip, mirror, upload, in_flight, journal, durable, batch, batch_size, feed };
        let (feed, writer) = (writer.feed.clone(), Mutex::new(writer));
        Self {
            repo,
            branch,
            feed,
            clock,
            pace: Pace::default(),
            writer,
            waiting: AtomicUsize::new(0),
        }
    }

    /// What readers see: every acknowledged write, and people's uncommitted saves.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.feed.snapshot()
    }

    /// A copy of the head, without those saves, to try things on.
    pub fn trial(&self) -> Result<Transaction> {
        self.exclusive(|writer| Ok(writer.tip.clone()))
    }

    /// This machine's settings.
    pub fn settings(&self) -> Settings<'_> {
        Settings(&self.repo)
    }

    /// How many requests wait for the writer.
    pub fn waiting(&self) -> usize {
        self.waiting.load(Ordering::SeqCst)
    }

    /// Lets `work` commit, and returns once that is durable and on disk. If it fails, nothing of
    /// it remains.
    pub fn write<T>(&self, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        if self.waiting.load(Ordering::SeqCst) >= QUEUE {
            return Err(Error::busy("too many writes are waiting"));
        }
        if self.repo.objects.unflushed_bytes() > UNFLUSHED_BYTES {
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
    /// not made durable are dropped.
    pub fn exclusive<T>(&self, work: impl FnOnce(&mut Writer<M>) -> Result<T>) -> Result<T> {
        self.take_turn(|writer| {
            writer.make_durable()?;
            let result = survive(|| work(writer));
            if result.is_err() {
                writer.tip = writer.durable.clone();
            }
            writer.make_durable().and(result)
        })
    }

    fn take_turn<T>(&self, work: impl FnOnce(&mut Writer<M>) -> Result<T>) -> Result<T> {
        self.waiting.fetch_add(1, Ordering::SeqCst);
        let mut writer = self.writer.lock();
        self.waiting.fetch_sub(1, Ordering::SeqCst);

        let is_in_place = self.repo.dirs.check_in_place().map_err(Error::from);
        let result = is_in_place.and_then(|()| survive(|| work(&mut writer)));
        if writer.tip.now.commit == writer.durable.now.commit {
            return result;
        }
        // Even an answer that wrote nothing, such as "duplicate", may rest on the open batch.
        let batch = writer.batch.clone();
        writer.batch_size += 1;
        if self.waiting.load(Ordering::SeqCst) == 0 || writer.batch_size >= BATCH {
            let _reported_through_the_batch = writer.make_durable();
        }
        drop(writer);
        batch.wait().clone().and(result)
    }
}

/// Turns a panic into an error, for work that others are waiting on.
pub fn survive<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err(Error::bug("Cairn met a bug of its own")))
}

impl<M: Mirror> Writer<M> {
    /// The head as far as it is durable.
    pub fn head(&self) -> &Snapshot {
        &self.durable.now
    }

    /// The mirror, with the head that it follows.
    pub fn mirror_and_head(&mut self) -> (&mut M, &Snapshot) {
        (&mut self.mirror, &self.durable.now)
    }

    /// Makes the tip durable, has the mirror follow, shows it to readers, and acknowledges.
    pub fn make_durable(&mut self) -> Result<()> {
        self.make_durable_then(|_| {})
    }

    /// As [`Self::make_durable`]. `then` runs before the mirror follows, and only if the commits
    /// cannot be lost any more: the moment to tell the folder that a person's bytes have been kept.
    pub fn make_durable_then(&mut self, then: impl FnOnce(&mut M)) -> Result<()> {
        let (from, to, upload) = (self.head().commit, self.tip.now.commit, self.upload.take());
        let result = match from == to {
            true => Ok(()),
            false => self.journal.append(&self.tip.now.repo, Some(from), to).map_err(Error::from),
        };
        if result.is_ok() {
            self.durable = self.tip.clone();
            let followed = survive(|| {
                then(&mut self.mirror);
                self.mirror.follow(&self.durable.now)
            });
            // The write stands whatever happens to the folder, which catches up later.
            let shown = followed.unwrap_or_else(|error| {
                tracing::warn!(%error, "cannot bring the folder up to date");
                self.durable.now.clone()
            });
            self.feed.show(shown, upload);
        } else {
            self.tip = self.durable.clone();
        }
        if std::mem::take(&mut self.batch_size) > 0 {
            std::mem::take(&mut self.batch).get_or_init(|| result.clone());
        }
        result
    }

    /// Takes a head as it is, for an observer, who has nothing to make durable.
    pub fn adopt(&mut self, head: Transaction) {
        (self.tip, self.durable) = (head.clone(), head);
    }
}

/// A store, and whatever must be done beside it at each stage of an exchange with the remote. The
/// defaults are those of a store that has no folder.
pub trait Replica: Send + Sync + 'static {
    /// What follows its head.
    type Mirror: Mirror;

    /// Its commits.
    fn store(&self) -> &Store<Self::Mirror>;

    /// Takes in a commit from the remote, or one that was offered to it.
    fn absorb(&self, commit: Id, side: Side) -> Result<()> {
        self.store().exclusive(|writer| writer.tip.join(commit, side))
    }

    /// Lets `replace` give the head another history.
    fn replace_history(&self, replace: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<()> {
        self.store().exclusive(|writer| replace(&mut writer.tip))
    }

    /// Runs before queued edits are made.
    fn before_edits(&self) {}

    /// Runs once they are in the head, before their callers are answered.
    fn after_edits(&self) {}

    /// Runs before `offer` is pushed.
    fn before_push(&self, _offer: Id) -> Result<()> {
        Ok(())
    }

    /// Runs before git's own record of the remote's branch moves.
    fn before_tracking(&self) {}
}

impl Replica for Store<()> {
    type Mirror = ();

    fn store(&self) -> &Self {
        self
    }
}
