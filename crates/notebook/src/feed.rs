//! What readers are shown, and the changes that led up to it.
//!
//! Events are the differences between one shown snapshot and the next, so whichever way a change
//! came it is told once, and never before it can be read. The writer only appends to a persistent
//! list. Hashes and authors are left to the first reader who asks.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use cairn_api::Origin;
use cairn_catalog::{Content, Entry};
use cairn_git::{Id, Stat};
use cairn_note::{ETag, NotePath};
use imbl::{OrdMap, Vector};
use parking_lot::{Condvar, Mutex};

use crate::snapshot::Snapshot;

/// Minutes of a busy notebook, in a few megabytes. A reader further behind starts afresh.
const KEPT: usize = 10_000;

/// Finding an author walks the commits that arrived, once for each file.
const CREDITED_AT_ONCE: usize = 256;

pub(crate) struct Feed {
    shown: Mutex<Arc<Shown>>,
    changed: Condvar,
}

/// A snapshot with its past.
#[derive(Clone)]
pub(crate) struct Shown {
    pub(crate) snapshot: Arc<Snapshot>,
    /// Oldest first.
    pub(crate) changes: Vector<Arc<Change>>,
    /// When this writer started.
    pub(crate) started: Tick,
    /// Every change after this one is in `changes`.
    pub(crate) floor: Tick,
    /// The modification times of the files that have changed since the start.
    modified: OrdMap<NotePath, u64>,
}

/// Microseconds since 1970, made distinct. Counting instead would tell a reader how much happened
/// outside their grant.
pub(crate) type Tick = u64;

pub(crate) struct Change {
    pub(crate) tick: Tick,
    pub(crate) path: NotePath,
    pub(crate) before: Option<Glimpse>,
    pub(crate) after: Option<Glimpse>,
    pub(crate) modified: u64,
    pub(crate) cause: Cause,
    /// Of `after`, or else of `before`.
    pub(crate) etag: OnceLock<ETag>,
    pub(crate) origin: OnceLock<Option<Origin>>,
}

/// What is kept of a file's version. Its whole entry would outlive the file by thousands of changes.
pub(crate) struct Glimpse {
    pub(crate) blob: Id,
    pub(crate) size: u64,
    pub(crate) names: Names,
}

/// The other files that a version gives away.
pub(crate) enum Names {
    Nothing,
    One(Box<NotePath>),
    Any,
}

impl Names {
    pub(crate) fn in_file(entry: &Entry) -> Self {
        match entry.meta().and_then(|meta| meta.conflict.as_ref()) {
            Some(conflict) => Self::One(conflict.path.clone().into()),
            None if entry.content == Content::Derived => Self::Any,
            None => Self::Nothing,
        }
    }
}

#[derive(PartialEq)]
pub(crate) enum Cause {
    /// A write of the whole file, whose client may have named itself.
    Upload(Origin),
    /// A person's save in the folder.
    Save,
    /// This commit or one shortly before it.
    Commit(Id),
    Flood,
}

impl Feed {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        let started = now();
        let shown = Shown {
            snapshot: snapshot.into(),
            changes: Vector::new(),
            started,
            floor: started,
            modified: OrdMap::new(),
        };
        Self { shown: Mutex::new(shown.into()), changed: Condvar::new() }
    }

    pub(crate) fn shown(&self) -> Arc<Shown> {
        self.shown.lock().clone()
    }

    /// Waits until there is a change after `tick`, or until the deadline.
    pub(crate) fn shown_after(&self, tick: Tick, deadline: Instant) -> Arc<Shown> {
        let mut shown = self.shown.lock();
        self.changed.wait_while_until(&mut shown, |shown| shown.latest() == tick, deadline);
        shown.clone()
    }

    /// Only the writer calls this. `upload` says who has just written a whole file, and which.
    pub(crate) fn show(&self, snapshot: Snapshot, upload: Option<(NotePath, Origin)>) {
        let old = self.shown();
        let mut new = Shown { snapshot: snapshot.into(), ..Shown::clone(&old) };
        let paths = new.snapshot.catalog.changes_since(&old.snapshot.catalog);
        let is_flood = paths.len() > CREDITED_AT_ONCE;
        for path in paths {
            let cause = match &upload {
                _ if is_saved(&old.snapshot, &new.snapshot, &path) => Cause::Save,
                Some((uploaded, origin)) if *uploaded == path => Cause::Upload(origin.clone()),
                _ if is_flood => Cause::Flood,
                _ => Cause::Commit(new.snapshot.commit),
            };
            new.record(&old.snapshot, path, cause);
        }
        let has_news = new.latest() != old.latest();
        *self.shown.lock() = new.into();
        if has_news {
            self.changed.notify_all();
        }
    }
}

/// Whether a change is a person's save, or their taking one back.
fn is_saved(old: &Snapshot, new: &Snapshot, path: &NotePath) -> bool {
    let committed = |it: &Snapshot| it.repo.file(it.tree, path.as_str().into()).ok();
    new.uncommitted.contains_key(path)
        || (old.uncommitted.contains_key(path) && committed(old) == committed(new))
}

impl Shown {
    pub(crate) fn latest(&self) -> Tick {
        self.changes.back().map_or(self.floor, |change| change.tick)
    }

    /// The changes of the last `period`, newest first.
    pub(crate) fn recent(&self, period: Duration) -> impl Iterator<Item = &Arc<Change>> {
        let start = now().saturating_sub(period.as_micros() as u64);
        self.changes.iter().rev().take_while(move |change| change.tick > start)
    }

    /// In milliseconds. Clients compare it to detect a change, so no two versions share one. It is
    /// the file's time on disk wherever that allows, and so outlasts a restart.
    pub(crate) fn last_modified(&self, path: &NotePath) -> u64 {
        self.modified.get(path).copied().unwrap_or_else(|| {
            // A later time belongs to bytes that are not shown yet.
            let started = self.started / 1000;
            self.stat(path).map_or(started, |stat| millis(stat.modified()).min(started))
        })
    }

    /// The time that clients were told for a file that has changed since the start.
    pub(crate) fn changed_at(&self, path: &str) -> Option<SystemTime> {
        Some(SystemTime::UNIX_EPOCH + Duration::from_millis(*self.modified.get(path)?))
    }

    /// Whether the file in the folder looks like the one that is shown.
    pub(crate) fn matches_disk(&self, path: &NotePath) -> bool {
        let shown = self.snapshot.catalog.get(path.as_str());
        self.stat(path).map(|stat| (stat.size, millis(stat.modified())))
            == shown.map(|entry| (entry.size, self.last_modified(path)))
    }

    fn stat(&self, path: &NotePath) -> Option<Stat> {
        Stat::of(&self.snapshot.repo.root()?.join(path.as_str()))
    }

    fn record(&mut self, old: &Snapshot, path: NotePath, cause: Cause) {
        let [before, after] = [old, &self.snapshot].map(|snapshot| {
            let entry = snapshot.catalog.get(path.as_str())?;
            let (blob, names) = (snapshot.blob_of(entry), Names::in_file(entry));
            Some(Glimpse { blob, size: entry.size, names })
        });
        let tick = now().max(self.latest() + 1);
        let earlier = self.modified.get(&path).copied().unwrap_or(self.started / 1000);
        let on_disk = self.stat(&path).map(|stat| millis(stat.modified()));
        let modified =
            on_disk.filter(|time| *time > earlier).unwrap_or((tick / 1000).max(earlier + 1));
        self.modified.insert(path.clone(), modified);

        // A save is not in git, where a reader could find its bytes later.
        let holder = if after.is_some() { &self.snapshot } else { old };
        let etag = match holder.uncommitted.get(&path) {
            Some(Some(bytes)) => ETag::of(bytes).into(),
            _ => OnceLock::new(),
        };
        let origin = OnceLock::new();
        let change = Change { tick, path, before, after, modified, cause, etag, origin };
        self.changes.push_back(change.into());
        if self.changes.len() > KEPT
            && let Some(dropped) = self.changes.pop_front()
        {
            self.floor = dropped.tick;
            // Or every name that a note ever had would stay in memory.
            if dropped.after.is_none()
                && self.modified.get(&dropped.path) == Some(&dropped.modified)
            {
                self.modified.remove(&dropped.path);
            }
        }
    }
}

fn now() -> Tick {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

fn millis(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
