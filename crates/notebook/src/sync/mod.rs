//! Sync: fetch, merge in memory, regenerate, push, and try again if another push got in first.
//!
//! One exchange with the remote runs at a time, in the *lane*. The writer's lock is taken only for
//! the short steps in between, so writes go on while the network is slow.

mod exchange;
mod link;
mod queue;
mod rewrite;

use std::time::{Duration, Instant};

use cairn_api::{ErrorCode, SyncOptions};

pub(crate) use self::exchange::explain;
pub(crate) use self::link::Link;
pub(crate) use self::queue::{Queue, QueuedEdit};
pub(crate) use self::rewrite::{squash, suspects_rewrite};

use self::exchange::Exchange;
use crate::capture::Saves;
use crate::engine::{Engine, UNCHECKED_CLONE};
use crate::error::{Error, Result};
use crate::keeper::Commits;

/// How often the background looks for something to publish, so a burst of writes shares a push.
const SOON: Duration = Duration::from_millis(500);

/// The longest pause after failures. A refusal is unlikely to mend itself soon.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// How long to leave the packs alone after failing to merge them.
const REPACK_PAUSE: Duration = Duration::from_secs(60);

/// How many changes a sync moved.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) committed: usize,
    pub(crate) pulled: usize,
    pub(crate) pushed: usize,
}

impl Engine {
    /// One full pass, which cuts people's quiet period short.
    pub(crate) fn sync(&self, options: &SyncOptions) -> Result<Tally> {
        if options.restore && options.accept_rewrite {
            let message = "a rewrite cannot be both restored and accepted";
            return Err(Error::invalid(message, "choose one of --restore and --accept-rewrite"));
        }
        let committed = self.take_everything(options.confirm_deletions)?;
        let outcome = self.pass(options);
        self.settle(false)?;
        Ok(Tally { committed, ..outcome? })
    }

    /// Takes in people's commits and saves at once. Returns how many files were saved.
    pub(crate) fn take_everything(&self, confirm_deletions: bool) -> Result<usize> {
        self.wait_for_git();
        self.scan_folder()?;
        self.take_commits(Commits::All)?;
        let which = if confirm_deletions { Saves::Confirmed } else { Saves::Wanted };
        self.desk.alone(|writer| writer.capture(which))
    }

    /// One exchange with the remote, if there is one.
    pub(crate) fn pass(&self, options: &SyncOptions) -> Result<Tally> {
        self.check_cloned_files()?;
        if self.repo.remote_url().is_none() {
            return Ok(Tally::default());
        }
        let _lane = self.link.lane.lock();
        let mut exchange = Exchange::new(self, None);
        if options.squash || options.restore || options.accept_rewrite {
            exchange.repair(options)?;
            self.take_commits(Commits::All)?;
        }
        exchange.run(&[]).outcome.map(|()| exchange.tally)
    }

    /// Takes in what the remote has, if there is one, and offers it nothing.
    pub(crate) fn fetch(&self) -> Result<()> {
        if self.repo.remote_url().is_none() {
            return Ok(());
        }
        let _lane = self.link.lane.lock();
        Exchange::new(self, None).pull().map(drop)
    }

    /// The last push before a clone may have been by hand, and left the derived files behind.
    fn check_cloned_files(&self) -> Result<()> {
        let marker = self.repo.private_dir().join(UNCHECKED_CLONE);
        if marker.exists() {
            self.desk.alone(|writer| {
                if writer.repo.commit(writer.head())?.committer.name != crate::ledger::cairn().name
                {
                    writer.tip.doubt_all_derived();
                }
                writer.tip.regenerate()
            })?;
            let _another_pass_may_have_removed_it = std::fs::remove_file(marker);
        }
        Ok(())
    }

    pub(crate) fn sync_in_background(&self) {
        let mut next_pass = Instant::now();
        let mut failures = 0;
        while self.alarm.sleep(self.options.sync_every.map_or(SOON, |every| every.min(SOON))) {
            if let Err(error) = self.repo.keep_packed() {
                tracing::warn!(%error, "cannot merge packs");
                self.alarm.sleep(REPACK_PAUSE);
            }
            let Some(every) = self.options.sync_every else { continue };
            if self.link.failure().is_none() {
                failures = 0;
            }
            let has_news = self.link.published() != Some(self.desk.snapshot().commit);
            if Instant::now() < next_pass && !(has_news && failures == 0) {
                continue;
            }
            let mut pause = every;
            match self.pass(&SyncOptions::default()) {
                Ok(Tally { pulled: 0, pushed: 0, .. }) => {}
                Ok(Tally { pulled, pushed, .. }) => tracing::info!(pulled, pushed, "synced"),
                Err(_) if self.is_stopping() => {}
                Err(error) => {
                    if failures == 0 {
                        tracing::warn!(%error, "cannot sync; writes are kept here meanwhile");
                    }
                    failures += 1;
                    if error.code() == ErrorCode::Refused {
                        pause = (every * 2u32.pow(failures.min(5))).min(LONGEST_PAUSE.max(every));
                    }
                }
            }
            next_pass = Instant::now() + pause;
        }
    }
}
