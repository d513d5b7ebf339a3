//! What readers are shown, and the changes that led up to it.
//!
//! Events are the differences between one shown snapshot and the next, so whichever way a change
//! came it is told once, and never before it can be read. The writer only appends to a persistent
//! list. Hashes and authors are left to the first reader who asks.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use cairn_catalog::{Content, Entry};
use cairn_error::{Error, Result};
use cairn_git::{Id, Repository, Stat};
use cairn_note::{ETag, NotePath};
use imbl::{OrdMap, Vector};
use parking_lot::{Condvar, Mutex, RwLock};

use crate::author::{saver, was_requested};
use crate::filtered::smudged_in;
use crate::job::Signal;
use crate::snapshot::Snapshot;

/// Minutes of a busy notebook, in a few megabytes. A reader further behind starts afresh.
const KEPT: usize = 10_000;

/// Finding an author walks the commits that arrived, once for each file.
const CREDITED_AT_ONCE: usize = 256;

/// Hands readers the latest snapshot, and wakes those who wait for a change.
pub struct Feed {
    shown: Mutex<Arc<Shown>>,
    changed: Condvar,
    /// Raised whenever there is a new commit or event.
    followers: RwLock<Vec<Arc<Signal>>>,
}

/// A snapshot with its past.
#[derive(Clone)]
pub struct Shown {
    /// The head, with the saves that are not committed yet.
    pub snapshot: Arc<Snapshot>,
    /// Oldest first.
    pub changes: Vector<Arc<FileEvent>>,
    /// When this writer started.
    pub started: Tick,
    /// Every change after this one is in `changes`.
    pub floor: Tick,
    /// The modification times of the files that have changed since the start.
    modified: OrdMap<NotePath, u64>,
}

/// Microseconds since 1970, made distinct. Counting instead would tell a reader how much happened
/// outside their grant.
pub type Tick = u64;

/// One file was created, changed or deleted.
pub struct FileEvent {
    /// When it was shown.
    pub tick: Tick,
    /// Which file.
    pub path: NotePath,
    /// `None` if it was created.
    pub before: Option<Glimpse>,
    /// `None` if it was deleted.
    pub after: Option<Glimpse>,
    /// The modification time that readers are told.
    pub modified: u64,
    /// Where to look for its author.
    pub cause: Cause,
    /// Of `after`, or else of `before`.
    etag: OnceLock<ETag>,
    author: OnceLock<Option<Author>>,
}

/// Who made a change.
#[derive(Clone, Default, PartialEq)]
pub struct Author {
    /// As in a commit.
    pub name: String,
    /// They asked Cairn for it, as opposed to saving a file or using git.
    pub was_requested: bool,
    /// What their client called itself.
    pub client_id: Option<String>,
    /// What it said had made the change.
    pub source: Option<String>,
}

impl FileEvent {
    /// The etag of the new version, or else of the one that was deleted.
    pub fn etag(&self, now: &Snapshot) -> Result<ETag> {
        if let Some(etag) = self.etag.get() {
            return Ok(*etag);
        }
        let version = self.after.as_ref().or(self.before.as_ref());
        let version = version.ok_or_else(|| Error::bug("a change has no file"))?;
        let bytes = smudged_in(&now.repo, now.tree, &self.path, version.blob)?;
        Ok(*self.etag.get_or_init(|| ETag::of(&bytes)))
    }

    /// `None` if too many files arrived at once to look for each one's.
    pub fn author(&self, repo: &Repository) -> Option<&Author> {
        let named = |name, was_requested| Some(Author { name, was_requested, ..Author::default() });
        let find = || match &self.cause {
            Cause::Upload(author) => Some(author.clone()),
            Cause::Save => named(saver(repo).name, false),
            Cause::Commit(tip) => {
                let commit = repo.history.last_change(*tip, self.path.as_str().into()).ok()?;
                named(commit.author.name.clone(), was_requested(&commit))
            }
            Cause::Flood => None,
        };
        self.author.get_or_init(find).as_ref()
    }
}

/// What is kept of a file's version. Its whole entry would outlive the file by thousands of changes.
pub struct Glimpse {
    /// Its bytes, as git stores them.
    pub blob: Id,
    /// In bytes, as readers get it.
    pub size: u64,
    /// The other files that it gives away.
    pub names: Names,
}

/// The other files that a version gives away.
pub enum Names {
    /// It mentions no other file.
    Nothing,
    /// A conflict task mentions the file that it is about.
    One(Box<NotePath>),
    /// An index may list any.
    Any,
}

impl Names {
    /// What this file gives away.
    pub fn in_file(entry: &Entry) -> Self {
        match entry.meta().and_then(|meta| meta.conflict.as_ref()) {
            Some(conflict) => Self::One(conflict.path.clone().into()),
            None if entry.content == Content::Derived => Self::Any,
            None => Self::Nothing,
        }
    }
}

/// What brought a change about.
#[derive(PartialEq)]
pub enum Cause {
    /// A write of the whole file, whose client may have named itself.
    Upload(Author),
    /// A person's save in the folder.
    Save,
    /// This commit or one shortly before it.
    Commit(Id),
    /// Too many files arrived at once to tell.
    Flood,
}

impl Feed {
    /// Starts with no past.
    pub fn new(snapshot: Snapshot) -> Self {
        let started = now();
        let shown = Shown {
            snapshot: snapshot.into(),
            changes: Vector::new(),
            started,
            floor: started,
            modified: OrdMap::new(),
        };
        let (changed, followers) = Default::default();
        Self { shown: Mutex::new(shown.into()), changed, followers }
    }

    /// A signal that is raised whenever there is a new commit or event.
    pub fn follower(&self) -> Arc<Signal> {
        self.followers.write().push_mut(Arc::default()).clone()
    }

    /// What readers see now.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.shown.lock().snapshot.clone()
    }

    /// What readers see now, with the changes that led up to it.
    pub fn shown(&self) -> Arc<Shown> {
        self.shown.lock().clone()
    }

    /// Waits until there is a change after `tick`, or until the deadline.
    pub fn shown_after(&self, tick: Tick, deadline: Instant) -> Arc<Shown> {
        let mut shown = self.shown.lock();
        self.changed.wait_while_until(&mut shown, |shown| shown.latest() == tick, deadline);
        shown.clone()
    }

    /// Only the writer calls this. `upload` says who has just written a whole file, and which.
    pub fn show(&self, snapshot: Snapshot, upload: Option<(NotePath, Author)>) {
        let old = self.shown();
        let mut new = Shown { snapshot: snapshot.into(), ..Shown::clone(&old) };
        let paths = new.snapshot.catalog.changes_since(&old.snapshot.catalog);
        let is_flood = paths.len() > CREDITED_AT_ONCE;
        for path in paths {
            let cause = match &upload {
                _ if is_saved(&old.snapshot, &new.snapshot, &path) => Cause::Save,
                Some((uploaded, author)) if *uploaded == path => Cause::Upload(author.clone()),
                _ if is_flood => Cause::Flood,
                _ => Cause::Commit(new.snapshot.commit),
            };
            new.record(&old.snapshot, path, cause);
        }
        let has_news = new.latest() != old.latest() || new.snapshot.commit != old.snapshot.commit;
        *self.shown.lock() = new.into();
        if has_news {
            self.changed.notify_all();
            self.followers.read().iter().for_each(|follower| follower.raise());
        }
    }
}

/// Whether a change is a person's save, or their taking one back.
fn is_saved(old: &Snapshot, new: &Snapshot, path: &NotePath) -> bool {
    let committed = |at: &Snapshot| at.repo.objects.file(at.tree, path.as_str().into()).ok();
    new.uncommitted.contains_key(path)
        || (old.uncommitted.contains_key(path) && committed(old) == committed(new))
}

impl Shown {
    /// When the last change was shown.
    pub fn latest(&self) -> Tick {
        self.changes.back().map_or(self.floor, |change| change.tick)
    }

    /// The changes of the last `period`, newest first.
    pub fn recent(&self, period: Duration) -> impl Iterator<Item = &Arc<FileEvent>> {
        let start = now().saturating_sub(period.as_micros() as u64);
        self.changes.iter().rev().take_while(move |change| change.tick > start)
    }

    /// In milliseconds. Clients compare it to detect a change, so no two versions share one. It is
    /// the file's time on disk wherever that allows, and so outlasts a restart.
    pub fn last_modified(&self, path: &NotePath) -> u64 {
        self.modified.get(path).copied().unwrap_or_else(|| {
            // A later time belongs to bytes that are not shown yet.
            let started = self.started / 1000;
            self.stat(path).map_or(started, |stat| millis(stat.modified()).min(started))
        })
    }

    /// The time that clients were told for a file that has changed since the start.
    pub fn changed_at(&self, path: &str) -> Option<SystemTime> {
        Some(SystemTime::UNIX_EPOCH + Duration::from_millis(*self.modified.get(path)?))
    }

    /// Whether the file in the folder looks like the one that is shown.
    pub fn matches_disk(&self, path: &NotePath) -> bool {
        let shown = self.snapshot.catalog.get(path.as_str());
        self.stat(path).map(|stat| (stat.size, millis(stat.modified())))
            == shown.map(|entry| (entry.size, self.last_modified(path)))
    }

    fn stat(&self, path: &NotePath) -> Option<Stat> {
        Stat::of(&self.snapshot.repo.dirs.root()?.join(path.as_str()))
    }

    fn record(&mut self, old: &Snapshot, path: NotePath, cause: Cause) {
        let [before, after] = [old, &self.snapshot].map(|snapshot| {
            let entry = snapshot.catalog.get(path.as_str())?;
            let (blob, names) = (snapshot.blob_of(&entry), Names::in_file(&entry));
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
        let author = OnceLock::new();
        let change = FileEvent { tick, path, before, after, modified, cause, etag, author };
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
