//! Keeping the records of rejections, and sending them to the remote.
//!
//! A record is a commit of its own under a ref that is no branch. So it reaches the proposer even where
//! the shared branch is protected, and leaves nothing in the notebook's history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_error::Result;
use cairn_git::{Change, Id, Patience, REJECTION_MIRROR, RemoteError};
use cairn_store::refs;

use crate::proposals::Proposals;
use crate::rejection::{Rejection, gist};

/// The records of one repository.
pub struct Rejections<'a>(pub &'a Proposals);

impl Rejections<'_> {
    /// Those that still count, newest first.
    pub fn all(&self) -> Result<Vec<Arc<Rejection>>> {
        let (repo, open) = (&self.0.repo, self.0.tips()?);
        let mut records = repo.refs.under(refs::REJECTIONS)?;
        records.extend(repo.refs.under(REJECTION_MIRROR)?);
        let mut all = Vec::from_iter(records.into_values().filter_map(|commit| self.read(commit)));
        // A rejection that was cut short leaves its proposal open.
        all.retain(|rejection| !rejection.has_expired() && !open.contains_key(&rejection.id));
        all.sort_by_key(|rejection| std::cmp::Reverse(rejection.time));
        Ok(all)
    }

    /// Those that had all of these changes. A part of what one had may come back after a day, since
    /// the rest may have been its fault.
    pub fn of(&self, changes: &[Change]) -> Result<Vec<Arc<Rejection>>> {
        let mut all = self.all()?;
        if !all.is_empty() {
            let gists = changes.iter().map(|change| gist(&self.0.repo, change));
            let gists = gists.collect::<Result<BTreeSet<_>>>()?;
            all.retain(|rejection| {
                let rejected = BTreeSet::from_iter(rejection.changes.values().cloned());
                gists == rejected || (gists.is_subset(&rejected) && !rejection.is_older_than(1))
            });
        }
        Ok(all)
    }

    /// Makes a record durable here. The next exchange sends it.
    pub(crate) fn add(&self, rejection: &Rejection) -> Result<()> {
        let commit = rejection.write(&self.0.repo)?;
        Ok(self.0.repo.flush(&[(&format!("{}{}", refs::REJECTIONS, rejection.id), commit)])?)
    }

    /// Pushes the records that the remote lacks, and with them deletes its expired ones.
    pub(crate) fn send(&self, patience: &Patience) -> Result<Result<(), RemoteError>> {
        let (repo, open) = (&self.0.repo, self.0.tips()?);
        let mut own = repo.refs.under(refs::REJECTIONS)?;
        own.retain(|id, commit| {
            let is_due =
                self.read(*commit).is_some_and(|record| record.was_sent && !record.has_expired());
            is_due && !open.contains_key(id) && !self.0.known.lock().turned_down.contains(commit)
        });
        if own.is_empty() {
            return Ok(Ok(()));
        }
        let mut updates = BTreeMap::new();
        for (id, commit) in repo.refs.under(REJECTION_MIRROR)? {
            updates.extend(
                self.read(commit).is_some_and(|record| record.has_expired()).then_some((id, None)),
            );
        }
        updates.extend(own.iter().map(|(id, commit)| (id.clone(), Some(*commit))));
        let updates =
            updates.into_iter().map(|(id, commit)| (format!("{REJECTION_MIRROR}{id}"), commit));
        let pushed = repo.remote.push_refs(&updates.collect(), patience);
        match &pushed {
            Ok(()) => own
                .keys()
                .try_for_each(|id| repo.refs.delete(&format!("{}{id}", refs::REJECTIONS)))?,
            Err(RemoteError::Refused(_)) => self.0.known.lock().turned_down.extend(own.values()),
            Err(_) => {}
        }
        Ok(pushed)
    }

    fn read(&self, commit: Id) -> Option<Arc<Rejection>> {
        if let Some(known) = self.0.known.lock().rejections.get(&commit) {
            return known.clone();
        }
        let read = Rejection::read(&self.0.repo, commit).map(Arc::new);
        self.0.known.lock().rejections.insert(commit, read.clone());
        read
    }
}
