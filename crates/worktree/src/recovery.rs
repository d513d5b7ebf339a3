//! Telling what an interrupted run left on disk from what a person wrote.
//!
//! Files are synced only now and then, so after a crash one may hold any version since the
//! recorded one, or after a power cut the beginning of such a version. Taken for an edit, that
//! would turn Cairn's own lag into a person's deletions.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Id, is_torn};
use cairn_rules::note_path;
use cairn_store::Snapshot;
use cairn_store::filtered::smudged_in;
use cairn_store::message::{as_typed, inert};

use crate::edit::Content;

/// Of the commit that records the files on disk, while some are not the head's.
pub(crate) const RECORD_MESSAGE: &str = "The files on disk\n";

pub(crate) struct Recovery {
    /// The commit that says what was safely on disk.
    pub(crate) recorded: Option<Id>,
    /// The paths that the head changed since, until each has been looked at. `None` until the
    /// head has been followed for the first time.
    pub(crate) suspect: Option<BTreeSet<BString>>,
}

impl Recovery {
    pub(crate) fn begin(&mut self, paths: impl IntoIterator<Item = BString>) {
        self.suspect.get_or_insert_default().extend(paths);
    }

    /// The paths that any commit since the recorded one changed. Comparing the two ends misses a
    /// change that was undone, whose file may have been written and not yet put back.
    pub(crate) fn touched(&self, head: &Snapshot) -> Result<BTreeSet<BString>> {
        let (repo, mut paths) = (&head.repo, BTreeSet::new());
        let Some(recorded) = self.recorded else { return Ok(paths) };
        if repo.history.contains(recorded, head.commit)? {
            return Ok(paths);
        }
        for commit in repo.history.commits_since(Some(recorded), head.commit)? {
            if let [parent] = commit.parents[..] {
                let changes =
                    repo.objects.diff(repo.objects.tree_of(Some(parent))?, commit.tree)?;
                paths.extend(changes.into_iter().map(|change| change.path));
            }
        }
        Ok(paths)
    }

    pub(crate) fn suspects(&self, path: &BString) -> bool {
        self.suspect.as_ref().is_some_and(|paths| paths.contains(path))
    }

    /// The commit up to which files may still be leftovers of an interrupted run.
    pub(crate) fn unfinished(&self) -> Option<Id> {
        self.recorded.filter(|_| self.suspect.as_ref().is_none_or(|paths| !paths.is_empty()))
    }

    /// Answers once for each path: after that, a change is a person's.
    pub(crate) fn is_leftover(
        &mut self,
        head: &Snapshot,
        path: &BString,
        found: Option<&Content>,
    ) -> Result<bool> {
        let was_suspect = self.suspect.as_mut().is_some_and(|paths| paths.remove(path));
        let Some(found) = found.filter(|_| was_suspect) else { return Ok(false) };
        let repo = &head.repo;
        let on_disk = |tree: Id, blob: Id| match note_path(path.as_ref()) {
            Some(path) => smudged_in(repo, tree, &path, blob),
            None => Ok(repo.objects.read(blob)?),
        };
        let matches = |tree: Id| -> Result<bool> {
            let Some(file) = repo.objects.file(tree, path.as_ref())? else { return Ok(false) };
            Ok(file.id == found.id || is_torn(&found.text, &on_disk(tree, file.id)?))
        };
        // The record is a child of the head of its day if files lagged, and they may have caught up.
        let lagged = self.recorded.map(|id| repo.objects.commit(id)).transpose()?;
        let lagged = lagged.filter(|commit| commit.message == RECORD_MESSAGE);
        if matches(head.tree)?
            || lagged.map_or(Ok(false), |commit| matches(repo.objects.tree_before(&commit)?))?
        {
            return Ok(true);
        }
        let trailer = as_typed(&inert(&saved_trailer(path, found.id)));
        for commit in repo.history.commits_since(self.recorded, head.commit)? {
            if matches(commit.tree)? || as_typed(&commit.message).contains(&trailer) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The line by which a commit says that it has merged this save. No tree holds those very bytes,
/// and merging them a second time would repeat their lines, or their conflict.
pub(crate) fn saved_trailer(path: &BString, content: Id) -> String {
    format!("Cairn-Saved: {content} {}\n", cairn_note::one_line(&path.to_str_lossy()))
}
