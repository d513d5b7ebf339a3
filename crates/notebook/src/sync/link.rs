//! What is known of the remote: how far it has come, and what went wrong last.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use cairn_api::ErrorCode;
use cairn_git::{Commit, Id, Repository};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::commits::first_leak;
use crate::error::{Error, Result};
use crate::ledger::{cairn, is_write};
use crate::refs;
use crate::snapshot::Snapshot;

/// A failure that took longer than this is worth not waiting for again just now.
const SLOW: Duration = Duration::from_secs(1);
const KNOWN_DOWN_FOR: Duration = Duration::from_secs(30);

/// The requests, edits aside, that may wait for the remote at once. Each holds a thread and a place
/// at its door, and must leave enough of both for local work.
const LINE: usize = 128;

pub(crate) struct Link {
    /// Held for the whole of an exchange with the remote.
    pub(crate) lane: Mutex<()>,
    in_line: AtomicUsize,
    published: Mutex<Option<Id>>,
    /// Kept on disk as well, for a `status` that runs in another process.
    failure: Mutex<Option<Failure>>,
    failure_file: PathBuf,
    was_used: AtomicBool,
    /// The head and published tip that were last counted, with the count.
    counted: Mutex<Option<(Id, Option<Id>, usize)>>,
    /// People's unpublished commits in which no leak was found.
    searched: Mutex<HashSet<Id>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Failure {
    error: cairn_api::Error,
    at: SystemTime,
    took: Duration,
}

/// One request's place among those that wait for the remote.
pub(crate) struct PlaceInLine<'a>(&'a AtomicUsize);

impl Drop for PlaceInLine<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Link {
    pub(crate) fn load(repo: &Repository) -> Result<Self> {
        let failure_file = repo.private_folder("state")?.join("remote-failure.json");
        let failure = serde_json::from_slice(&std::fs::read(&failure_file).unwrap_or_default());
        Ok(Self {
            lane: Mutex::default(),
            in_line: AtomicUsize::default(),
            published: Mutex::new(repo.get_ref(refs::PUBLISHED)?),
            failure: Mutex::new(failure.ok()),
            counted: Mutex::default(),
            searched: Mutex::default(),
            was_used: AtomicBool::default(),
            failure_file,
        })
    }

    /// For a request that is about to wait for the lane.
    pub(crate) fn join_line(&self) -> Result<PlaceInLine<'_>> {
        let (ahead, place) =
            (self.in_line.fetch_add(1, Ordering::Relaxed), PlaceInLine(&self.in_line));
        if ahead < LINE {
            Ok(place)
        } else {
            Err(Error::busy("too many requests are waiting for the remote"))
        }
    }

    /// The remote's tip when it was last seen. The head contains it.
    pub(crate) fn published(&self) -> Option<Id> {
        *self.published.lock()
    }

    pub(super) fn set_published(
        &self,
        repo: &Repository,
        branch: &str,
        tip: Option<Id>,
    ) -> Result<()> {
        match tip {
            Some(tip) => repo.set_ref(refs::PUBLISHED, tip)?,
            None => repo.delete_ref(refs::PUBLISHED)?,
        }
        *self.published.lock() = tip;
        if let Some(Err(error)) = tip.map(|tip| repo.remote(branch).track(tip)) {
            tracing::debug!(%error, "cannot update the remote-tracking branch");
        }
        Ok(())
    }

    /// Refuses to push a commit that holds a leak. Cairn's own have passed the gate, but the
    /// head may also have history that came with `init`, or from before there was a remote.
    pub(super) fn check_outgoing(
        &self,
        head: &Snapshot,
        mut outgoing: Vec<(Id, Commit)>,
    ) -> Result<()> {
        let (mut searched, cairn) = (self.searched.lock(), cairn());
        outgoing.retain(|(_, commit)| commit.committer.email != cairn.email);
        let still_outgoing: HashSet<_> = outgoing.iter().map(|(id, _)| *id).collect();
        searched.retain(|id| still_outgoing.contains(id));
        outgoing.retain(|(id, _)| !searched.contains(id));
        for commit in &outgoing {
            if let Some(held) = first_leak(head, commit)? {
                return Err(held.stops_the_push());
            }
            searched.insert(commit.0);
        }
        Ok(())
    }

    /// Whether this writer has talked to the remote.
    pub(crate) fn was_used(&self) -> bool {
        self.was_used.load(Ordering::Relaxed)
    }

    /// Why the last exchange failed, if it did.
    pub(crate) fn failure(&self) -> Option<Error> {
        self.failure.lock().as_ref().map(|failure| failure.error.clone().into())
    }

    /// The failure that asking again would most likely wait for in vain.
    pub(super) fn known_down(&self) -> Option<Error> {
        let failure = self.failure.lock().clone()?;
        let is_recent = failure.at.elapsed().is_ok_and(|age| age < KNOWN_DOWN_FOR);
        let is_down = failure.error.code == ErrorCode::Offline && failure.took > SLOW && is_recent;
        is_down.then_some(failure.error.into())
    }

    /// The file only serves `status`, so failing to write it fails nothing.
    pub(super) fn record(&self, outcome: &Result<()>, took: Duration) {
        self.was_used.store(true, Ordering::Relaxed);
        let mut failure = self.failure.lock();
        match outcome {
            Ok(()) if failure.take().is_some() => _ = std::fs::remove_file(&self.failure_file),
            Ok(()) => {}
            Err(error) => {
                let failure =
                    failure.insert(Failure { error: error.0.clone(), at: SystemTime::now(), took });
                _ = serde_json::to_vec(failure)
                    .map(|json| std::fs::write(&self.failure_file, json));
            }
        }
    }

    /// How many writes the remote lacks. Counts on from the last answer, as there may be very many.
    pub(crate) fn unpublished(&self, repo: &Repository, head: Id) -> Result<usize> {
        let published = self.published();
        let mut counted = self.counted.lock();
        let (known, before) = match *counted {
            Some((old, since, count)) if since == published && repo.contains(head, old)? => {
                (Some(old), count)
            }
            _ => (published, 0),
        };
        let count = before + writes_between(repo, known, head)?;
        *counted = Some((head, published, count));
        // Only derived files may be missing, but zero has to mean that the remote has everything.
        let is_level = published.map(|tip| repo.contains(tip, head)).transpose()? == Some(true);
        Ok(if is_level { 0 } else { count.max(1) })
    }
}

pub(super) fn writes_between(repo: &Repository, known: Option<Id>, tip: Id) -> Result<usize> {
    Ok(repo.commits_since(known, tip)?.iter().filter(|commit| is_write(commit)).count())
}
