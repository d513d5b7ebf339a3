//! Keeping up with the folder in a process that stays: when to look, to commit and to checkpoint.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_error::{Error, Result};
use cairn_git::Activity;
use cairn_store::rendering::{When, may_render};
use cairn_store::{Job, Next, Signal};

use crate::capture::{Saves, capture};
use crate::checkpoint;
use crate::commits::Commits;
use crate::scanner::REST_FACTOR;
use crate::triage::Taking;
use crate::worktree::Worktree;

/// Short enough for a save to show within a second, long enough for an editor to finish it.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// While something waits that no event will announce, such as a file that is still open.
const WAITING_TICK: Duration = Duration::from_millis(250);

/// For what no watch sees, such as a push into a bare repository.
pub(crate) const IDLE_TICK: Duration = Duration::from_secs(1);

const CHECKPOINT_AFTER: Duration = Duration::from_millis(300);
const CHECKPOINT_AT_LATEST: Duration = Duration::from_secs(2);

/// Enough recent objects to be worth a pack at once.
const CHECKPOINT_BYTES: usize = 16 << 20;

/// Someone who never stops typing is committed after this many quiet periods all the same.
const QUIET_PERIODS: u32 = 10;

/// The upkeep of one worktree.
pub struct Monitor {
    worktree: Arc<Worktree>,
    wake: Arc<Signal>,
    checkpoint_wanted_since: Option<Instant>,
    checkpoint_took: Duration,
    last_error: Option<Error>,
}

impl Monitor {
    /// Starts to watch the folder, and takes a first look.
    pub fn start(worktree: Arc<Worktree>) -> Result<Self> {
        let wake = worktree.store.feed.follower();
        worktree.scanner.watch(wake.clone())?;
        let (checkpoint_wanted_since, checkpoint_took, last_error) = Default::default();
        Ok(Self { worktree, wake, checkpoint_wanted_since, checkpoint_took, last_error })
    }

    /// Turns the monitor into background work.
    pub fn job(mut self) -> Job {
        let wake = self.wake.clone();
        Job { name: "folder", wake, gather: TICK / 2, step: Box::new(move || self.step()) }
    }

    /// Does what is due.
    pub fn step(&mut self) -> Next {
        let looked = self.look();
        let outcome = self.checkpoint_if_due().and(looked);
        let error = outcome.clone().err();
        if let Some(error) = error.as_ref().filter(|_| error != self.last_error) {
            tracing::warn!(%error, "upkeep failed, and will be tried again");
        }
        self.last_error = error;
        match self.checkpoint_wanted_since {
            Some(_) => Next::After(TICK),
            None => Next::WhenWoken(outcome.unwrap_or(WAITING_TICK)),
        }
    }

    /// Returns how long the next look can wait if no event comes.
    fn look(&self) -> Result<Duration> {
        let Worktree { store, scanner, commits, .. } = &*self.worktree;
        let rest = scanner.follow_hints_resting(REST_FACTOR)?.min(IDLE_TICK);
        commits.take(Commits::Quiet)?;
        let quiet = store.settings().quiet();
        let longest = (quiet * QUIET_PERIODS).max(CHECKPOINT_AT_LATEST);
        store.exclusive(|writer| {
            let Some(disk) = &writer.mirror.disk else { return Ok(rest) };
            let saves = disk.saves_seen;
            let is_waiting = saves.is_some()
                || writer.mirror.branch.fork.is_some()
                || !(disk.dirty.is_empty() && disk.pending.is_empty());
            if saves.is_some_and(|(first, last)| {
                store.clock.since(last) >= quiet || store.clock.since(first) >= longest
            }) {
                capture(writer, Saves::All(Taking::Unasked))?;
            }
            let is_git_at_work =
                matches!(Activity::of(&store.repo, &store.branch), Activity::Recent(_));
            let rest = if is_waiting { WAITING_TICK } else { rest };
            Ok(if is_git_at_work { TICK } else { rest })
        })
    }

    fn checkpoint_if_due(&mut self) -> Result<()> {
        let Worktree { store, checkpoints, .. } = &*self.worktree;
        let since = self.checkpoint_wanted_since.take().unwrap_or(store.clock.now());
        let lags = || store.exclusive(|writer| Ok(writer.tip.derived_lag_since().is_some()));
        if checkpoints.is_current()
            && !store.exclusive(checkpoint::has_work)?
            && !(lags()? && may_render(store))
        {
            return Ok(());
        }
        let rest =
            (self.checkpoint_took * REST_FACTOR).clamp(CHECKPOINT_AFTER, CHECKPOINT_AT_LATEST);
        if store.clock.since(since) < rest
            && store.repo.objects.unflushed_bytes() <= CHECKPOINT_BYTES
        {
            self.checkpoint_wanted_since = Some(since);
            return Ok(());
        }
        let start = Instant::now();
        checkpoints.make_with_derived(When::InTurn)?;
        self.checkpoint_took = start.elapsed();
        Ok(())
    }
}
