//! Keeping a conflict's task pointed at its files when those are moved.

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::Catalog;
use cairn_error::Result;
use cairn_git::Id;
use cairn_note::{NotePath, sibling};
use cairn_rules::note_path;

use crate::move_log;
use crate::snapshot::Snapshot;

/// The new text of each task whose files have been moved by the commits beyond `known`.
pub(crate) fn after_moves(
    now: &Snapshot,
    before: &Catalog,
    known: impl FnOnce() -> cairn_git::Result<Vec<Id>>,
) -> Result<Vec<(BString, String)>> {
    let repo = &now.repo;
    // The commit could never be pushed from here.
    if now.config.review.protected {
        return Ok(Vec::new());
    }
    let (mut tasks, mut missing) = (Vec::new(), Vec::new());
    let open = Vec::from_iter(now.catalog.conflict_tasks());
    for (task, record) in
        open.iter().filter_map(|task| Some((task, task.meta()?.conflict.as_ref()?)))
    {
        let is_new = before.get(task.path.as_str()).as_ref() != Some(task);
        let paths = record.paths().map(NotePath::as_str);
        let gone = paths.filter(|path| now.catalog.get(path).is_none());
        let count = missing.len();
        missing.extend(gone.filter(|path| is_new || before.get(path).is_some()).map(BStr::new));
        if missing.len() > count {
            tasks.push((task, record));
        }
    }
    if tasks.is_empty() {
        return Ok(Vec::new());
    }
    let history =
        repo.history.commits_beyond(&known()?, now.commit)?.into_iter().map(|commit| Ok(commit.1));
    let moves = move_log::destinations_in(repo, history, now.tree, &missing)?;
    // A file in some editor's trash is gone, and a sibling under a name of its own is a page.
    let place = |old: &NotePath| {
        let is_sibling = |path: &NotePath| sibling::original(path).is_some();
        let new = moves.get(BStr::new(old.as_str())).and_then(|to| note_path(to.as_ref()));
        new.filter(|new| new.is_hidden() == old.is_hidden() && is_sibling(new) == is_sibling(old))
            .unwrap_or_else(|| old.clone())
    };
    let mut rewritten = Vec::new();
    for (task, record) in tasks {
        let old = repo.objects.read(now.blob_of(task))?;
        // What a filter has stored is no text, and stays as it is.
        let is_plain = now.filtered.filter_on(&task.path).is_none();
        let text = old.to_str().ok().filter(|_| is_plain);
        let new = text.and_then(|text| cairn_merge::task_after_moves(text, record, place).ok());
        if let Some(new) = new.filter(|new| new.as_bytes() != old) {
            rewritten.push((task.path.as_str().into(), new));
        }
    }
    Ok(rewritten)
}
