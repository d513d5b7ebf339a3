//! Finding people's saves. A scan runs outside the commit lock, and only suggests where to look.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{ATTRIBUTES_FILE, Activity, IGNORE_FILE};
use cairn_store::{Progress, Signal, Store};
use parking_lot::Mutex;

use crate::disk::Disk;
use crate::folder::{Folder, is_idle, on_disk};
use crate::watcher::Watcher;

/// Network and shared drives send no events, so the folder is scanned now and then anyway.
const SCAN_EVERY: Duration = Duration::from_secs(60);
const SCAN_UNWATCHED_EVERY: Duration = Duration::from_millis(500);

/// Upkeep costs more in a large notebook, so each kind gets at most about a tenth of the time.
pub(crate) const REST_FACTOR: u32 = 10;

/// Paths examined in one turn of the commit lock, so that writes get in between.
const PATHS_PER_TURN: usize = 128;

/// Keeps what Cairn knows of the files up with the disk.
pub struct Scanner {
    store: Arc<Store<Folder>>,
    progress: Progress,
    /// Held until the files that it pointed to have been looked at.
    watcher: Mutex<Option<Watcher>>,
    /// Whether this process stays, and so outlasts what it read when it started.
    stays: AtomicBool,
    /// When the last scan of the whole folder ended, and how long it took.
    last_scan: Mutex<Option<(Instant, Duration)>>,
}

impl Scanner {
    pub(crate) fn new(store: Arc<Store<Folder>>, progress: Progress) -> Self {
        let (watcher, stays, last_scan) = Default::default();
        Self { store, progress, watcher, stays, last_scan }
    }

    /// Starts to watch the folder, and raises `wake` at each event there.
    pub(crate) fn watch(&self, wake: Arc<Signal>) -> Result<()> {
        self.stays.store(true, Ordering::Relaxed);
        *self.watcher.lock() = Watcher::start(&self.store.repo, wake);
        self.scan_folder()
    }

    /// Looks at the files that the watcher points to, or at all of them if that is due. Returns how
    /// long the next look can wait if no event comes.
    pub fn follow_hints(&self) -> Result<Duration> {
        // The caller waits to see a save, however long a scan takes.
        self.follow_hints_resting(0)
    }

    /// As [`Self::follow_hints`], but after a scan it rests `factor` times as long as that took.
    pub(crate) fn follow_hints_resting(&self, factor: u32) -> Result<Duration> {
        let repo = &self.store.repo;
        let Some(root) = repo.dirs.root() else { return Ok(SCAN_EVERY) };
        let mut watcher = self.watcher.lock();
        let hints = watcher.as_mut().map(|watcher| watcher.take(repo, root)).unwrap_or_default();
        let every = scan_interval(watcher.as_ref());
        let is_due = |(at, took)| self.store.clock.since(at) > every.max(took * factor);
        let changes_rules = hints.paths.iter().any(|path| path.ends_with(IGNORE_FILE));
        if hints.everything || changes_rules || self.last_scan.lock().is_none_or(is_due) {
            watcher.iter_mut().for_each(|watcher| watcher.watch_unignored(repo));
            return self.scan_folder().map(|()| every);
        }
        // A folder that gains a `.git` has become a repository of its own.
        let places = hints
            .paths
            .iter()
            .map(|path| path.parent().filter(|_| path.ends_with(".git")).unwrap_or(path));
        let paths = places.filter_map(|path| repo.dirs.relative(path));
        self.scan(paths.filter(|path| !path.is_empty()).collect()).map(|()| every)
    }

    /// Scans, unless that was done a moment ago. It is for a process that does not watch.
    pub fn scan_if_stale(&self) -> Result<()> {
        let is_fresh = |(at, _)| self.store.clock.since(at) < SCAN_UNWATCHED_EVERY;
        if self.last_scan.lock().is_some_and(is_fresh) { Ok(()) } else { self.scan_folder() }
    }

    /// Finds every save made so far, without a look at each file where the watcher can vouch.
    pub fn find_saves(&self) -> Result<()> {
        let is_vouched = self.store.repo.dirs.root().is_some_and(|root| {
            self.watcher.lock().as_mut().is_some_and(|watcher| watcher.catch_up(root))
        });
        if !is_vouched {
            return self.scan_folder();
        }
        // Why a file was left out may have changed.
        self.store
            .exclusive(|writer| Ok(writer.mirror.disk.as_mut().map(Disk::mark_edits_dirty)))?;
        self.follow_hints().map(drop)
    }

    /// Looks at every file.
    pub fn scan_folder(&self) -> Result<()> {
        let start = Instant::now();
        self.scan(vec![BString::default()])?;
        *self.last_scan.lock() = Some((self.store.clock.now(), start.elapsed()));
        Ok(())
    }

    fn scan(&self, places: Vec<BString>) -> Result<()> {
        let known = self.store.exclusive(|writer| {
            is_idle(writer)?;
            let disk = writer.mirror.disk.as_ref();
            Ok(disk.map(|disk| (disk.tree, disk.index.clone(), disk.edits.clone())))
        })?;
        let Some((tree, index, edits)) = known else { return Ok(()) };
        let (mut found, mut repositories) = (Vec::new(), Vec::new());
        for place in places {
            let suspects = cairn_git::survey(&self.store.repo, tree, &index, place.as_ref())?;
            found.extend(suspects.files.into_iter().map(|(path, _)| path));
            repositories.extend(suspects.repositories);
            let edited = edits.range(place.clone()..).map(|(path, _)| path);
            found.extend(edited.take_while(|path| path.starts_with(&place)).cloned());
        }
        let has_new_attributes = found.iter().any(|path| path.ends_with_str(ATTRIBUTES_FILE));
        self.store.exclusive(|writer| {
            let Some(disk) = &mut writer.mirror.disk else { return Ok(()) };
            let set_up = cairn_git::filter_set_up(&disk.repo);
            let is_set_up_anew = std::mem::replace(&mut disk.filter_set_up, set_up) != set_up;
            // A process that does not stay has only just read the filters.
            if self.stays.load(Ordering::Relaxed) && (has_new_attributes || is_set_up_anew) {
                let changed = writer.tip.find_filters()?;
                // These files of the head read differently now, as may any save.
                disk.unshown.extend(changed.iter().map(|path| path.as_str().into()));
                disk.mark_edits_dirty();
                writer.make_durable()?;
            }
            let Some((disk, mut baselines)) = on_disk(writer) else { return Ok(()) };
            disk.repositories.extend(repositories);
            disk.dirty.extend(found);
            disk.dirty.append(&mut disk.pending);
            disk.bring_back_late_saves(&mut baselines)
        })?;
        self.examine_dirty()
    }

    /// Looks at every path that may have changed, unless a person is using git.
    pub fn examine_dirty(&self) -> Result<()> {
        let mut done = 0;
        loop {
            let (examined, left) = self.store.exclusive(|writer| {
                let Some((disk, mut baselines)) = on_disk(writer) else { return Ok((0, 0)) };
                if disk.probe(&mut baselines)? != Activity::Idle {
                    return Ok((0, 0));
                }
                let paths: Vec<_> = disk.dirty.iter().take(PATHS_PER_TURN).cloned().collect();
                let (count, left) = (paths.len(), disk.dirty.len() - paths.len());
                Ok(if disk.in_batch(|disk| disk.examine(&mut baselines, paths))? {
                    (count, left)
                } else {
                    (0, 0)
                })
            })?;
            done += examined as u64;
            (self.progress)("looking at files", done, done + left as u64);
            if left == 0 {
                return Ok(());
            }
        }
    }
}

pub(crate) fn scan_interval(watcher: Option<&Watcher>) -> Duration {
    let is_watched = watcher.is_some_and(|watcher| !watcher.is_partial);
    if is_watched { SCAN_EVERY } else { SCAN_UNWATCHED_EVERY }
}
