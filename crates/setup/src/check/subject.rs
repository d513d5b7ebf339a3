use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_catalog::Entry;
use cairn_error::Result;
use cairn_note::NotePath;
use cairn_rules::note_path;
use cairn_store::{Snapshot, Transaction, oversize};

use crate::check::file;
use crate::check::finding::{Finding, Rule};

/// The files, and what they are held against.
pub(super) struct Subject {
    pub(super) now: Transaction,
    /// The base or, if none was asked for, the last commit.
    pub(super) before: Snapshot,
    /// The files that differ between the two.
    pub(super) changed: BTreeSet<NotePath>,
}

impl Subject {
    /// The same file before, though an atomic note may have been moved.
    pub(super) fn earlier(&self, entry: &Entry) -> Option<&Arc<Entry>> {
        let (catalog, id) = (&self.before.catalog, entry.path.id());
        let moved = || id.shortid().and_then(|_| catalog.find(id.as_str()).into_iter().next());
        catalog.get(entry.path.as_str()).or_else(moved)
    }

    pub(super) fn paths_past_the_limits(&self, only_new: bool) -> impl Iterator<Item = Finding> {
        let paths = self.now.now.out_of_reach.iter();
        let paths =
            paths.filter(move |path| !(only_new && self.before.out_of_reach.contains(*path)));
        paths.filter_map(|path| {
            let error = oversize::of_path(path.as_ref())?;
            let message = format!("{error}, so it is not read; {}", error.next());
            Some(Finding { path: path.to_string(), line: 1, rule: Rule::Misnamed, message })
        })
    }

    /// A dotfile is no note, but is where credentials are most often kept.
    pub(super) fn secrets_outside_the_catalog(&self) -> Result<Vec<Finding>> {
        let (now, mut found) = (&self.now.now, Vec::new());
        for change in now.repo.objects.diff(self.before.tree, now.tree)? {
            let new = change.new.filter(|file| file.is_regular());
            if let Some(new) = new.filter(|_| note_path(change.path.as_ref()).is_none()) {
                let path = change.path.to_string();
                let old = change
                    .old
                    .and_then(|old| now.repo.objects.read(old.id).ok())
                    .unwrap_or_default();
                let known = cairn_rules::secret::in_file(&path, &old);
                let mut secrets =
                    now.config.secrets.in_file(&path, &now.repo.objects.read(new.id)?);
                secrets
                    .retain(|secret| known.iter().all(|old| old.fingerprint != secret.fingerprint));
                found.extend(secrets.iter().map(|secret| file::secret(&path, secret)));
            }
        }
        Ok(found)
    }
}
