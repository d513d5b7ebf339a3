//! Keeping a conflict's task pointed at its files when those are moved.

use bstr::{BStr, ByteSlice};
use cairn_catalog::Catalog;
use cairn_git::{Edits, Id};
use cairn_note::{NotePath, sibling};
use cairn_rules::note_path;

use crate::error::Result;
use crate::ledger::{Ledger, cairn};
use crate::move_log;

const MESSAGE: &str = "Point conflicts' tasks at their moved files\n";

impl Ledger {
    /// Commits the tasks anew whose files have been moved by the commits beyond `known`. The tip has
    /// just come from where the catalog was `before`.
    pub(crate) fn follow_contested_files(
        &mut self,
        before: &Catalog,
        known: impl FnOnce() -> cairn_git::Result<Vec<Id>>,
    ) -> Result<()> {
        let (now, repo) = (&self.now, &self.now.repo);
        // The commit could never be pushed from here.
        if now.config.review.protected {
            return Ok(());
        }
        let (mut tasks, mut missing) = (Vec::new(), Vec::new());
        for (task, record) in now.catalog.conflict_tasks() {
            let is_new = before.get(task.path.as_str()) != Some(task);
            let paths = record.paths().map(NotePath::as_str);
            let gone = paths.filter(|it| now.catalog.get(it).is_none());
            let count = missing.len();
            missing.extend(gone.filter(|it| is_new || before.get(it).is_some()).map(BStr::new));
            if missing.len() > count {
                tasks.push((task, record));
            }
        }
        if tasks.is_empty() {
            return Ok(());
        }
        let history = repo.commits_beyond(&known()?, now.commit)?.into_iter().map(|it| Ok(it.1));
        let moves = move_log::destinations_in(repo, history, now.tree, &missing)?;
        // A file in some editor's trash is gone, and a sibling under a name of its own is a page.
        let place = |old: &NotePath| {
            let is_sibling = |path: &NotePath| sibling::original(path).is_some();
            let new = moves.get(BStr::new(old.as_str())).and_then(|it| note_path(it.as_ref()));
            new.filter(|new| {
                new.is_hidden() == old.is_hidden() && is_sibling(new) == is_sibling(old)
            })
            .unwrap_or_else(|| old.clone())
        };
        let mut edits = Edits::new();
        for (task, record) in tasks {
            let old = repo.read(now.blob_of(task))?;
            // What a filter has stored is no text, and stays as it is.
            let is_plain = now.filtered.filter_on(&task.path).is_none();
            let text = old.to_str().ok().filter(|_| is_plain);
            let new = text.and_then(|it| cairn_merge::task_after_moves(it, record, place).ok());
            if let Some(new) = new.filter(|new| new.as_bytes() != old) {
                let path = task.path.as_str();
                edits.insert(path.into(), Some(self.store(path.into(), new.as_bytes())?));
            }
        }
        if edits.is_empty() { Ok(()) } else { self.commit(&edits, cairn(), MESSAGE.into()) }
    }
}
