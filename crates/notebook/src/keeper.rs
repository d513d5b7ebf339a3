//! Keeping up with the folder: looking for people's changes, and taking them in when they are due.
//!
//! A process that stays does this on a timer; a one-shot command does what it needs, when it does.

use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};
use cairn_git::{ATTRIBUTES_FILE, Activity, IGNORE_FILE, Stat};
use parking_lot::{Condvar, Mutex};

use crate::Role;
use crate::capture::Saves;
use crate::commits::Commits;
use crate::disk::Taking;
use crate::engine::Engine;
use crate::error::Result;
use crate::watcher::Watcher;

/// Short enough for a save to show within a second, long enough for an editor to finish it.
const TICK: Duration = Duration::from_millis(100);

/// Settling costs more in a large notebook, so it gets at most about a tenth of the time.
const SETTLE_AFTER: Duration = Duration::from_millis(300);
const REST_FACTOR: u32 = 10;
const SETTLE_AT_LATEST: Duration = Duration::from_secs(2);

/// Enough recent objects to be worth a pack at once.
const SETTLE_BYTES: usize = 16 << 20;

/// Network and shared drives send no events, so the folder is scanned now and then anyway.
const SCAN_EVERY: Duration = Duration::from_secs(60);
const SCAN_UNWATCHED_EVERY: Duration = Duration::from_millis(500);

/// Someone who never stops typing is committed after this many quiet periods all the same.
const QUIET_PERIODS: u32 = 10;

/// Paths examined in one turn of the writer's lock, so that writes get in between.
const PATHS_PER_TURN: usize = 128;

/// How long a request waits for a person's git command. A lock any older is a leftover.
const GIT_WAIT: Duration = Duration::from_secs(2);

/// A sleep that shutting down cuts short.
#[derive(Default)]
pub(crate) struct Signal(Mutex<bool>, Condvar);

impl Signal {
    pub(crate) fn ring(&self) {
        *self.0.lock() = true;
        self.1.notify_all();
    }

    /// Returns whether the whole time passed.
    pub(crate) fn sleep(&self, time: Duration) -> bool {
        let mut rung = self.0.lock();
        self.1.wait_while_for(&mut rung, |rung| !*rung, time);
        !*rung
    }
}

impl Engine {
    pub(crate) fn watch(&self) -> Option<Watcher> {
        Watcher::start(&self.repo, self.repo.root()?)
            .inspect_err(
                |error| tracing::warn!(%error, "cannot watch, so edits are found by scanning"),
            )
            .ok()
    }

    pub(crate) fn keep(&self) {
        let mut pace = Pace::default();
        let mut last_error = None;
        while self.alarm.sleep(TICK) {
            let looked = self.look_around(&mut pace);
            let error = self.settle_if_due(&mut pace).and(looked).err().map(|it| it.to_string());
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!(%error, "upkeep failed, and will be tried again");
            }
            last_error = error;
        }
    }

    /// Looks at the files that the watcher points to, or at all of them if that is due.
    fn follow_hints(&self, scan_took: &mut Duration) -> Result<()> {
        let Some(root) = self.repo.root() else { return Ok(()) };
        let mut watcher = self.watcher.lock();
        let hints = watcher.as_mut().map(|it| it.take(&self.repo, root)).unwrap_or_default();
        let is_watched = watcher.as_ref().is_some_and(|watcher| !watcher.is_partial);
        let every = if is_watched { SCAN_EVERY } else { SCAN_UNWATCHED_EVERY };
        let is_due = |at: Instant| at.elapsed() > every.max(*scan_took * REST_FACTOR);
        let changes_rules = hints.paths.iter().any(|path| path.ends_with(IGNORE_FILE));
        if hints.everything || changes_rules || self.scanned.lock().is_none_or(is_due) {
            let start = Instant::now();
            watcher.iter_mut().for_each(|watcher| watcher.watch_unignored(&self.repo));
            self.scan_folder()?;
            *scan_took = start.elapsed();
            return Ok(());
        }
        let paths = hints.paths.iter().filter_map(|path| self.repo.relative(path));
        self.scan(paths.filter(|path| !path.is_empty() && path != ".git").collect())
    }

    fn look_around(&self, pace: &mut Pace) -> Result<()> {
        self.follow_hints(&mut pace.scan_took)?;
        if self.options.role == Role::Standby {
            return self.take_commits(Commits::Published);
        }
        self.take_commits(Commits::Quiet)?;
        let quiet = self.settings().quiet();
        let longest = (quiet * QUIET_PERIODS).max(SETTLE_AT_LATEST);
        self.desk.alone(|writer| match writer.disk.as_ref().and_then(|disk| disk.saves_seen) {
            Some((first, last)) if last.elapsed() >= quiet || first.elapsed() >= longest => {
                writer.capture(Saves::All(Taking::Unasked)).map(drop)
            }
            _ => Ok(()),
        })
    }

    fn settle_if_due(&self, pace: &mut Pace) -> Result<()> {
        let has_work =
            !self.is_settled() || self.desk.alone(|writer| writer.has_unsettled_work())?;
        if !has_work {
            pace.unsettled_since = None;
            return Ok(());
        }
        let waited = pace.unsettled_since.get_or_insert_with(Instant::now).elapsed();
        let rest = (pace.settle_took * REST_FACTOR).clamp(SETTLE_AFTER, SETTLE_AT_LATEST);
        if waited >= rest || self.repo.unflushed_bytes() > SETTLE_BYTES {
            let start = Instant::now();
            pace.unsettled_since = None;
            self.settle(false)?;
            pace.settle_took = start.elapsed();
        }
        Ok(())
    }

    /// Makes the snapshot show the folder as it is, in a process that does not watch it.
    pub(crate) fn refresh(&self) -> Result<()> {
        // Its callers are commands, which show a save however fresh it is.
        if self.options.role == Role::Standby {
            return self.follow_hints(&mut Duration::default());
        }
        let is_fresh = self.scanned.lock().is_some_and(|at| at.elapsed() < SCAN_UNWATCHED_EVERY);
        if self.stays() || is_fresh { Ok(()) } else { self.scan_folder() }
    }

    /// Finds every save made so far, without a look at each file where the watcher can vouch.
    pub(crate) fn find_saves(&self) -> Result<()> {
        let is_vouched = self.repo.root().is_some_and(|root| {
            self.watcher.lock().as_mut().is_some_and(|watcher| watcher.catch_up(root))
        });
        if !is_vouched {
            return self.scan_folder();
        }
        // Why a file was left out may no longer hold.
        self.desk.alone(|writer| {
            writer.disk.iter_mut().for_each(|disk| disk.doubt_edits());
            Ok(())
        })?;
        self.follow_hints(&mut Duration::default())
    }

    pub(crate) fn scan_folder(&self) -> Result<()> {
        self.scan(vec![BString::default()])?;
        *self.scanned.lock() = Some(Instant::now());
        Ok(())
    }

    fn scan(&self, places: Vec<BString>) -> Result<()> {
        let scan = self.desk.alone(|writer| {
            writer.is_idle()?;
            Ok(writer.disk.as_ref().map(|disk| disk.scan()))
        })?;
        let Some(scan) = scan else { return Ok(()) };
        let mut suspects = Vec::new();
        for place in places {
            suspects.extend(scan.suspects(place.as_ref())?);
        }
        let has_new_attributes = suspects.iter().any(|path| path.ends_with_str(ATTRIBUTES_FILE));
        self.desk.alone(|writer| {
            let is_set_up_anew =
                writer.disk.as_mut().is_some_and(|disk| disk.has_new_filter_set_up());
            // A command has only just read them.
            if self.stays() && (has_new_attributes || is_set_up_anew) {
                writer.find_filters()?;
            }
            if let Some((disk, mut peers)) = writer.on_disk() {
                disk.doubt(suspects);
                disk.doubt_pending();
                disk.bring_back_late_saves(&mut peers)?;
            }
            Ok(())
        })?;
        self.examine_doubted()
    }

    /// Looks at every path that is in doubt, unless a person is using git.
    pub(crate) fn examine_doubted(&self) -> Result<()> {
        let mut done = 0;
        loop {
            let (examined, left) = self.desk.alone(|writer| {
                let Some((disk, mut peers)) = writer.on_disk() else { return Ok((0, 0)) };
                if disk.probe(&mut peers)? != Activity::Idle {
                    return Ok((0, 0));
                }
                let (paths, left) = disk.doubted(PATHS_PER_TURN);
                let count = paths.len();
                Ok(if disk.examine(&mut peers, paths)? { (count, left) } else { (0, 0) })
            })?;
            done += examined as u64;
            (self.options.progress)("looking at files", done, done + left as u64);
            if left == 0 {
                return Ok(());
            }
        }
    }

    /// Waits, briefly, until a person's git command is over.
    pub(crate) fn wait_for_git(&self) {
        let deadline = Instant::now() + GIT_WAIT;
        while self.repo.root().is_some() && Instant::now() < deadline {
            let is_young = |lock| {
                Stat::of(lock)
                    .is_none_or(|it| it.modified().elapsed().is_ok_and(|age| age < GIT_WAIT))
            };
            match &self.repo.activity(&self.branch) {
                Activity::Recent(left) => std::thread::sleep(*left),
                Activity::Locked(lock) if is_young(lock) => std::thread::sleep(TICK / 5),
                _ => break,
            }
        }
    }
}

/// How long the keeper's slower jobs took last time.
#[derive(Default)]
struct Pace {
    unsettled_since: Option<Instant>,
    settle_took: Duration,
    scan_took: Duration,
}
