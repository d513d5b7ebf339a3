//! The notebook as it was.

use std::collections::BTreeSet;

use cairn_git::Id;
use cairn_note::Kind;
use cairn_rules::note_path;
use chrono::{DateTime, Utc};

use crate::error::Result;
use crate::snapshot::Snapshot;

impl Snapshot {
    /// The files of the last commit up to `time`, and the atomic notes created up to then. Those
    /// go by their own dates, since one may have been written offline, or imported, long before it
    /// was merged. Only the catalog and the bytes of the result are of the past.
    pub(crate) fn as_of(&self, time: DateTime<Utc>) -> Result<Self> {
        if time >= Utc::now() {
            return Ok(self.clone());
        }
        self.dated(self.tree_at(time)?.unwrap_or(self.repo.empty_tree()), time)
    }

    fn tree_at(&self, time: DateTime<Utc>) -> Result<Option<Id>> {
        let mut next = Some(self.commit);
        while let Some(commit) =
            next.map(|id| self.repo.commit_if_present(id)).transpose()?.flatten()
        {
            if commit.committer.time <= time.timestamp() {
                return Ok(Some(commit.tree));
            }
            // The published side, which is what everybody had.
            next = commit.parents.first().copied();
        }
        Ok(None)
    }

    fn dated(&self, tree: Id, time: DateTime<Utc>) -> Result<Self> {
        let mut past = self.clone();
        let changes = self.repo.diff_in_history(self.tree, tree)?;
        let changed = changes.iter().filter_map(|change| note_path(change.path.as_ref()));
        // Before history begins, a page's own date is all there is to go by.
        let is_prehistory = tree == self.repo.empty_tree();
        let created = |entry: &cairn_catalog::Entry| {
            entry.meta().filter(|meta| meta.kind != Kind::Page || is_prehistory)?.created
        };
        let mut changed: BTreeSet<_> = changed.chain(self.uncommitted.keys().cloned()).collect();
        let mut files = Vec::new();
        for path in changed.clone() {
            let is_dated_earlier = || {
                let now = self.catalog.get(path.as_str());
                now.and_then(|entry| created(entry)).is_some_and(|at| at <= time)
            };
            let file = self.repo.file(tree, path.as_str().into())?;
            if file.is_none() && is_dated_earlier() {
                changed.remove(&path);
            } else {
                past.uncommitted.remove(&path);
                files.push((path, file));
            }
        }
        past.put_stored(&files)?;
        past.apply_filters(changed.into_iter())?;
        // A commit's time is in whole seconds, and a note's is finer.
        let later = self.catalog.entries("", None).filter(|entry| {
            entry.path.id().shortid().is_some() && created(entry).is_some_and(|at| at > time)
        });
        past.catalog.replace_all(later.map(|entry| (entry.path.clone(), None)));
        Ok(past)
    }
}
