//! When a process that stays talks to the remote by itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_error::ErrorCode;
use cairn_store::{Job, Next, Replica};

use crate::exchange::{Exchange, Purpose, Tally};
use crate::rest::Rest;
use crate::syncer::Syncer;

/// The least time between two passes, so that a burst of writes shares a push.
const SOON: Duration = Duration::from_millis(500);

/// Nothing announces a new remote, or that another caller's exchange has ended a failure.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// The longest pause after failures. A refusal is unlikely to mend itself soon.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// How long to leave the packs alone after failing to merge them.
const REPACK_PAUSE: Duration = Duration::from_secs(60);

/// A syncer's own passes, and the upkeep of the packs.
pub struct Background<R> {
    syncer: Arc<Syncer<R>>,
    /// How often to look at the remote; `None` for never.
    every: Option<Duration>,
    next_pass: Instant,
    next_push: Instant,
    next_repack: Instant,
    failures: u32,
    rest: Rest,
}

impl<R: Replica> Background<R> {
    /// Its first step makes a pass.
    pub fn new(syncer: Arc<Syncer<R>>, every: Option<Duration>) -> Self {
        let (now, rest) = (syncer.replica.store().clock.now(), Rest::default());
        Self { syncer, every, next_pass: now, next_push: now, next_repack: now, failures: 0, rest }
    }

    /// Wraps [`Self::step`] as a job, which each new commit wakes.
    pub fn job(mut self) -> Job {
        let (wake, gather) =
            (self.syncer.replica.store().feed.follower(), self.every.unwrap_or(SOON).min(SOON) / 2);
        Job { name: "sync", wake, gather, step: Box::new(move || self.step()) }
    }

    /// Does what is due.
    pub fn step(&mut self) -> Next {
        let (Syncer { remote, proposals, .. }, store) =
            (&*self.syncer, self.syncer.replica.store());
        if store.clock.now() >= self.next_repack
            && let Err(error) = store.repo.objects.keep_packed()
        {
            tracing::warn!(%error, "cannot merge packs");
            self.next_repack = store.clock.now() + REPACK_PAUSE;
        }
        let Some(every) = self.every else { return Next::WhenWoken(LOOK_EVERY) };
        if remote.failure().is_none() {
            self.failures = 0;
        }
        let head = store.snapshot().commit;
        let has_news = remote.published() != Some(head) && !proposals.was_refused(head);
        let mut due = self.next_pass;
        if has_news && self.failures == 0 && self.syncer.has_remote() {
            due = due.min(self.next_push);
        }
        match due.checked_duration_since(store.clock.now()).filter(|left| !left.is_zero()) {
            Some(left) => Next::WhenWoken(left.min(LOOK_EVERY)),
            None => {
                self.pass(every);
                Next::After(every.min(SOON))
            }
        }
    }

    fn pass(&mut self, every: Duration) {
        let store = self.syncer.replica.store();
        let (clock, start) = (&store.clock, store.clock.now());
        let routine = |exchange: &mut Exchange<R>| {
            exchange.purpose = Purpose::Routine;
            exchange.unattended();
            Ok(())
        };
        let outcome = match clock.now() < self.next_push {
            true => self.syncer.fetch_unattended().map(|()| Tally::default()),
            false => self.syncer.pass_after(routine),
        };
        let rest = match outcome {
            Ok(Tally { win: Some(win), .. }) => Some(self.rest.after(win)),
            // The slower the remote is, the more of its time is left to the carrier.
            Ok(Tally { awaits_carrier: true, .. }) => Some(clock.since(start)),
            _ => None,
        };
        if let Some(rest) = rest {
            self.next_push = clock.now() + rest.max(store.settings().between_pushes());
        }
        let mut pause = every;
        match outcome {
            Ok(Tally { pulled: 0, pushed: 0, .. }) => {}
            Ok(Tally { pulled, pushed, .. }) => tracing::info!(pulled, pushed, "synced"),
            Err(_) if self.syncer.is_stopping() => {}
            Err(error) => {
                if self.failures == 0 {
                    tracing::warn!(%error, "cannot sync; writes are kept here meanwhile");
                }
                self.failures += 1;
                if error.code == ErrorCode::Refused {
                    pause = (every * 2u32.pow(self.failures.min(5))).min(LONGEST_PAUSE.max(every));
                }
            }
        }
        self.next_pass = clock.now() + pause;
    }
}
