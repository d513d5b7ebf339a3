//! Changes that only add atomic notes. They commute with all others, so they need no merge.

use bstr::ByteSlice;
use cairn_error::Result;
use cairn_git::{Change, Edits, File, Id, Repository};
use cairn_rules::note_path;

/// The notes that `new` has beyond `old`, unless the trees differ in more than those and derived files.
pub fn between(repo: &Repository, old: Id, new: Id) -> Result<Option<Edits>> {
    let mut notes = Edits::new();
    for Change { path, old, new } in repo.objects.diff(old, new)? {
        let name = path.to_str_lossy();
        let is_atomic =
            || note_path(path.as_ref()).is_some_and(|path| path.id().shortid().is_some());
        let is_derived = |file: File| {
            repo.objects.read(file.id).is_ok_and(|text| cairn_note::is_derived(&name, &text))
        };
        if old.is_none() && new.is_some_and(File::is_regular) && is_atomic() {
            notes.insert(path, new);
        } else if !cairn_note::has_derived_name(&name)
            || !old.into_iter().chain(new).all(is_derived)
        {
            return Ok(None);
        }
    }
    Ok(Some(notes))
}

/// The notes that the commits of `tip` add beyond `known`, unless any of them does more than that.
pub fn beyond(repo: &Repository, known: Id, tip: Id) -> Result<Option<Edits>> {
    let mut notes = Edits::new();
    for (_, commit) in repo.history.commits_beyond(&[known], tip)? {
        // A merge is compared with its published side, and shows again what the other side added.
        let before = repo.objects.tree_of(commit.parents.first().copied())?;
        let Some(added) = between(repo, before, commit.tree)? else { return Ok(None) };
        notes.extend(added.into_iter().filter(|_| commit.parents.len() == 1));
    }
    Ok(Some(notes))
}
