//! What is known of the remote: how far it has come, and what went wrong last.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Repository};
use cairn_store::author::writes_between;
use cairn_store::{Clock, refs};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A failure that took longer than this is worth not waiting for again just now.
const SLOW: Duration = Duration::from_secs(1);
const KNOWN_DOWN_FOR: Duration = Duration::from_secs(30);

/// An idle daemon fetches every few seconds, and need not touch the disk each time.
const FETCH_RECORDED_EVERY: Duration = Duration::from_secs(60);

/// The requests, edits aside, that may wait for the remote at once. Each holds a thread and a place
/// at its door, and must leave enough of both for local work.
const LINE: usize = 128;

/// What is known of the remote. It can be asked while an exchange is under way.
pub struct RemoteState {
    repo: Arc<Repository>,
    branch: String,
    clock: Clock,
    in_line: AtomicUsize,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    published: Option<Id>,
    /// Kept on disk as well, for a `status` that runs in another process.
    failure: Option<Failure>,
    was_used: bool,
    /// When this writer last had all that the remote has.
    fetched: Option<SystemTime>,
    /// When the fetch or the push that is under way began.
    asked: Option<Instant>,
    /// The head and published tip that were last counted, with the count.
    counted: Option<(Id, Option<Id>, usize)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Failure {
    error: Error,
    at: SystemTime,
    took: Duration,
}

/// One request's place among those that wait for the remote.
pub struct PlaceInLine<'a>(&'a AtomicUsize);

impl Drop for PlaceInLine<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl RemoteState {
    pub(crate) fn load(repo: Arc<Repository>, branch: &str, clock: Clock) -> Result<Self> {
        let (published, failure) = (repo.refs.get(refs::PUBLISHED)?, read_failure(&repo));
        let known = Mutex::new(Known { published, failure, ..Known::default() });
        Ok(Self { repo, branch: branch.into(), clock, in_line: AtomicUsize::default(), known })
    }

    /// For a request that is about to wait for the remote.
    pub fn join_line(&self) -> Result<PlaceInLine<'_>> {
        let (ahead, place) =
            (self.in_line.fetch_add(1, Ordering::Relaxed), PlaceInLine(&self.in_line));
        if ahead < LINE {
            Ok(place)
        } else {
            Err(Error::busy("too many requests are waiting for the remote"))
        }
    }

    /// The remote's tip when it was last seen. The head contains it.
    pub fn published(&self) -> Option<Id> {
        self.known.lock().published
    }

    pub(crate) fn set_published(&self, tip: Option<Id>) -> Result<()> {
        match tip {
            Some(tip) => self.repo.refs.set(refs::PUBLISHED, tip)?,
            None => self.repo.refs.delete(refs::PUBLISHED)?,
        }
        self.known.lock().published = tip;
        if let Some(Err(error)) = tip.map(|tip| self.repo.remote.track(&self.branch, tip)) {
            tracing::debug!(%error, "cannot update the remote-tracking branch");
        }
        Ok(())
    }

    /// The error for a remote whose tip is `tip`, if it has lost what it had.
    pub(crate) fn rewritten(&self, tip: Option<Id>) -> Result<Option<Error>> {
        let is_whole =
            self.published().map_or(Ok(true), |seen| self.repo.history.contains(tip, seen))?;
        let branch = &self.branch;
        let message =
            format!("{branch} on the remote has lost commits that it had, so nothing is pushed");
        let next = "if that was an accident, `cairn sync --restore` puts them back; if it was meant, \
            `cairn sync --accept-rewrite` follows it and keeps only what was never published";
        Ok((!is_whole).then(|| Error::new(ErrorCode::Rewritten, message, next)))
    }

    /// When this clone last had all that the remote has, if that is known.
    pub fn fetched(&self) -> Option<SystemTime> {
        let recorded = || std::fs::metadata(fetched_file(&self.repo)).ok()?.modified().ok();
        let time = self.known.lock().fetched;
        time.or_else(recorded).filter(|_| self.repo.remote.url().is_some())
    }

    /// The same, if it is `long` ago.
    pub fn fetched_before(&self, long: Duration) -> Option<SystemTime> {
        self.fetched().filter(|time| self.clock.age(*time) > long)
    }

    pub(crate) fn record_fetch(&self) {
        self.known.lock().fetched = Some(SystemTime::now());
        record_fetch(&self.repo);
    }

    /// Runs a fetch or a push, during which [`Self::unanswered_for`] counts.
    pub(crate) fn asking<T>(&self, ask: impl FnOnce() -> T) -> T {
        self.known.lock().asked = Some(self.clock.now());
        let answer = ask();
        self.known.lock().asked = None;
        answer
    }

    /// How long the fetch or the push that is under way has taken so far.
    pub fn unanswered_for(&self) -> Option<Duration> {
        self.known.lock().asked.map(|start| self.clock.since(start))
    }

    /// Whether this writer has talked to the remote.
    pub fn was_used(&self) -> bool {
        self.known.lock().was_used
    }

    /// Why the last exchange failed, if it did.
    pub fn failure(&self) -> Option<Error> {
        self.known.lock().failure.as_ref().map(|failure| failure.error.clone())
    }

    /// The failure that asking again would most likely wait for in vain.
    pub(crate) fn known_down(&self) -> Option<Error> {
        let Failure { error, at, took } = self.known.lock().failure.clone()?;
        let is_recent = at <= SystemTime::now() && self.clock.age(at) < KNOWN_DOWN_FOR;
        (error.code == ErrorCode::Offline && took > SLOW && is_recent).then_some(error)
    }

    /// The file only serves `status`, so failing to write it fails nothing.
    pub(crate) fn record(&self, outcome: &Result<()>, took: Duration) {
        let (mut known, file) = (self.known.lock(), failure_file(&self.repo));
        let failure =
            outcome.clone().err().map(|error| Failure { error, at: SystemTime::now(), took });
        match &failure {
            Some(failure) => _ = serde_json::to_vec(failure).map(|json| std::fs::write(file, json)),
            None if known.failure.is_some() => _ = std::fs::remove_file(file),
            None => {}
        }
        (known.failure, known.was_used) = (failure, true);
    }

    /// How many writes the remote lacks. Counts on from the last answer, as there may be very many.
    pub fn unpublished(&self, head: Id) -> Result<usize> {
        let Known { published, counted, .. } = *self.known.lock();
        let repo = &self.repo;
        let (known, before) = match counted {
            Some((old, since, count))
                if since == published && repo.history.contains(head, old)? =>
            {
                (Some(old), count)
            }
            _ => (published, 0),
        };
        let count = before + writes_between(repo, known, head)?;
        self.known.lock().counted = Some((head, published, count));
        // Only derived files may be missing, but zero has to mean that the remote has everything.
        Ok(if repo.history.contains(published, head)? { 0 } else { count.max(1) })
    }
}

/// Keeps why a person's `sync` failed, or that it did not, for `doctor`. That may be before the remote
/// was asked, or after.
pub fn record_sync(repo: &Repository, failure: Option<&Error>) {
    let _it_only_serves_a_hint = match failure.and_then(|error| serde_json::to_vec(error).ok()) {
        Some(json) => std::fs::write(sync_file(repo), json),
        None => std::fs::remove_file(sync_file(repo)),
    };
}

/// Why the last `sync` failed, if it did.
pub fn last_sync_failure(repo: &Repository) -> Option<Error> {
    serde_json::from_slice(&std::fs::read(sync_file(repo)).ok()?).ok()
}

fn sync_file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("state/sync-failure.json")
}

/// Why the last exchange of any writer failed, if it did.
pub fn last_failure(repo: &Repository) -> Option<Error> {
    Some(read_failure(repo)?.error)
}

/// Notes that this clone has all that the remote has. It only serves a hint, so it never fails.
pub fn record_fetch(repo: &Repository) {
    let file = fetched_file(repo);
    let age = std::fs::metadata(&file).ok().and_then(|file| file.modified().ok()?.elapsed().ok());
    if age.is_none_or(|age| age > FETCH_RECORDED_EVERY) {
        let _ = std::fs::File::create(file).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

/// Empty. Its time is what counts.
fn fetched_file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("state/fetched")
}

fn read_failure(repo: &Repository) -> Option<Failure> {
    serde_json::from_slice(&std::fs::read(failure_file(repo)).ok()?).ok()
}

fn failure_file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("state/remote-failure.json")
}
