//! Sync: fetch, merge in memory, regenerate, push, and try again if another push got in first.
//!
//! One exchange with the remote runs at a time, in the *lane*. The writer's lock is taken only for
//! the short steps in between, so writes go on while the network is slow.

mod exchange;
mod link;
mod protection;
mod queue;
mod rest;
mod rewrite;
mod unanswered;

use std::time::{Duration, Instant};

use cairn_api::{ErrorCode, SyncOptions};
use cairn_git::Patience;
use cairn_merge::Side;

pub(crate) use self::exchange::explain;
pub(crate) use self::link::Link;
pub(crate) use self::queue::{Queue, QueuedEdit};
pub(crate) use self::rewrite::{squash, suspects_rewrite};

use self::exchange::{Backoff, Exchange};
use self::rest::{Rest, Win};
use crate::capture::Saves;
use crate::commits::{Commits, check_net_change};
use crate::disk::Taking;
use crate::engine::{Engine, UNCHECKED_CLONE};
use crate::error::{Error, Result};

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
    /// The proposal that `--propose` made.
    pub(crate) proposal: Option<String>,
    pub(crate) win: Option<Win>,
}

impl Engine {
    /// One full pass. The owner's cuts the quiet period short.
    pub(crate) fn sync(&self, options: &SyncOptions, commits: Commits) -> Result<Tally> {
        if options.restore && options.accept_rewrite {
            let message = "a rewrite cannot be both restored and accepted";
            return Err(Error::invalid(message, "choose one of --restore and --accept-rewrite"));
        }
        let taking = if options.confirm_deletions { Taking::Confirmed } else { Taking::Asked };
        // Whoever asks for review does not publish, by asking, a commit that a save could not.
        let proposes_commits = options.propose && commits == Commits::Synced;
        let commits = if proposes_commits { Commits::Eligible } else { commits };
        let committed = match commits {
            // Whoever may not cut short the time to amend may not cut short a save either.
            Commits::Quiet if taking == Taking::Asked => self.take_commits(commits).map(|()| 0)?,
            _ => self.take_everything(commits, taking)?,
        };
        self.shelf.try_again();
        let proposal =
            if options.propose { self.propose_the_rest(proposes_commits)? } else { None };
        let outcome = match self.pass_with(Backoff::Wide, Some((options, commits))) {
            // The shared branch is expected to go on refusing what has just been proposed.
            Err(error) if options.propose && error.code() == ErrorCode::Refused => {
                Ok(Tally::default())
            }
            outcome => outcome,
        };
        // The branch may have taken all of it after all.
        let open = if proposal.is_some() { self.open_proposals()? } else { Vec::new() };
        let proposal = proposal.filter(|id| open.iter().any(|it| it.id == *id));
        self.settle(false)?;
        let tally = Tally { committed, proposal, ..outcome? };
        self.shelf.failure.lock().clone().map_or(Ok(tally), Err)
    }

    /// Proposes the saves that need review, what the remote lacks, and perhaps the commits that wait.
    /// All stay here as they are, so that nothing changes under an editor, and are level once the
    /// proposal is accepted.
    fn propose_the_rest(&self, with_commits: bool) -> Result<Option<String>> {
        self.fetch()?;
        let waiting = if with_commits { self.waiting_commits()? } else { None };
        let edits = self.desk.alone(|writer| {
            let mut head = writer.tip.clone();
            writer.commit_saves_for_review(&mut head)?;
            waiting.map_or(Ok(()), |tip| head.join(tip, Side::Local))?;
            let base = self.link.published().unwrap_or(writer.head());
            check_net_change(&head.now, Some(base))?;
            head.edits_since(Some(base))
        })?;
        let message = match Vec::from_iter(edits.keys())[..] {
            [] => return Ok(None),
            [path] => format!("Change {}\n", cairn_note::one_line(&path.to_string())),
            _ => format!("Change {} files\n", edits.len()),
        };
        let (name, email) = self.settings().identity();
        self.propose_edits(&edits, crate::ledger::signature(&name, &email), message).map(Some)
    }

    /// How long to wait for the remote, when there is no deadline.
    pub(crate) fn patience(&self) -> Patience {
        let patience = Patience::new(self.settings().remote_silence(), self.options.interactive);
        Patience { cancelled: self.stopping.clone(), ..patience }
    }

    /// Takes in people's commits, and their saves at once. Returns how many files were saved.
    pub(crate) fn take_everything(&self, commits: Commits, taking: Taking) -> Result<usize> {
        self.wait_for_git();
        self.find_saves()?;
        self.take_commits(commits)?;
        self.desk.alone(|writer| writer.capture(Saves::All(taking)))
    }

    /// One exchange with the remote, if there is one.
    pub(crate) fn pass(&self) -> Result<Tally> {
        self.pass_with(Backoff::Wide, None)
    }

    /// `sync` is what a sync that the pass is part of was asked to do.
    fn pass_with(&self, backoff: Backoff, sync: Option<(&SyncOptions, Commits)>) -> Result<Tally> {
        self.check_cloned_files()?;
        if self.repo.remote_url().is_none() {
            return Ok(Tally::default());
        }
        let _lane = self.link.lane.lock();
        let mut exchange = Exchange::new(self, None);
        exchange.backoff = backoff;
        if let Some((options, commits)) = sync
            && (options.squash || options.restore || options.accept_rewrite)
        {
            exchange.repair(options)?;
            self.take_commits(commits)?;
        }
        exchange.run(&[]).outcome.map(|()| exchange.tally)
    }

    /// Takes in what the remote has, if there is one, and offers it nothing.
    pub(crate) fn fetch(&self) -> Result<()> {
        if self.repo.remote_url().is_none() {
            return Ok(());
        }
        let _lane = self.link.lane.lock();
        self.pull_in_lane(&self.patience())
    }

    /// As [`Self::fetch`], for a caller who holds the lane.
    pub(crate) fn pull_in_lane(&self, patience: &Patience) -> Result<()> {
        Exchange::new(self, patience.deadline).pull().map(drop)
    }

    /// As [`Self::fetch`], for a caller who can do without, and so waits only so long.
    pub(crate) fn fetch_if_possible(&self) -> Result<()> {
        if let Some(down) = self.link.known_down() {
            return Err(down);
        }
        let _place = self.link.join_line()?;
        let deadline = Instant::now() + self.settings().publish_deadline();
        let _lane = match self.repo.remote_url() {
            Some(_) => self.link.lane.try_lock_until(deadline).ok_or_else(queue::too_slow)?,
            None => return Ok(()),
        };
        let start = Instant::now();
        let outcome = self.pull_in_lane(&Patience { deadline: Some(deadline), ..self.patience() });
        if outcome.is_err() {
            self.link.record(&outcome, start.elapsed());
        }
        outcome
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
        let (mut rest, mut next_push) = (Rest::default(), Instant::now());
        while self.alarm.sleep(self.options.sync_every.map_or(SOON, |every| every.min(SOON))) {
            if let Err(error) = self.repo.keep_packed() {
                tracing::warn!(%error, "cannot merge packs");
                self.alarm.sleep(REPACK_PAUSE);
            }
            let Some(every) = self.options.sync_every else { continue };
            if self.link.failure().is_none() {
                failures = 0;
            }
            let head = Some(self.desk.snapshot().commit);
            let has_news = self.link.published() != head && *self.shelf.refused.lock() != head;
            let is_resting = Instant::now() < next_push;
            if Instant::now() < next_pass && !(has_news && failures == 0 && !is_resting) {
                continue;
            }
            let outcome = match is_resting {
                true => self.fetch().map(|()| Tally::default()),
                false => self.pass_with(Backoff::Narrow, None),
            };
            if let Ok(Tally { win: Some(win), .. }) = outcome {
                next_push = Instant::now() + rest.after(win);
            }
            let mut pause = every;
            match outcome {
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
