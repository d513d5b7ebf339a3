//! Telling from which version a person made their text, when it is not the one that was on disk.

use std::collections::HashSet;
use std::time::SystemTime;

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{File, Id, Repository};
use cairn_merge::undoes;
use cairn_store::stale;

use crate::disk::Disk;

/// The older version that `saved`, written at `time`, was made from instead of `base`.
pub(crate) fn opened_at(
    disk: &Disk,
    path: &BStr,
    [base, saved]: [Id; 2],
    time: SystemTime,
) -> Result<Option<Id>> {
    let (ids, earlier) = earlier_texts(disk, path, time);
    if ids.is_empty() {
        return Ok(None);
    }
    let (now, saved) = (disk.text(path, base)?, disk.text(path, saved)?);
    // Whoever never had a change cannot have meant to take it back.
    let unseen = (0..ids.len()).find(|at| {
        disk.displaced.was_left_at(path, ids[*at]) && undoes(&earlier[*at], &now, &saved)
    });
    Ok(stale::opened_at(&earlier, &now, &saved).or(unseen).map(|at| ids[at]))
}

/// Whether the branch went on while the file stayed at `base`, and `saved` lacks lines that
/// it gained. Nobody can have removed those, however like the branch's version `saved` is: after
/// a crash, `base` can be older than the person's last save.
pub(crate) fn has_missed_lines(
    disk: &Disk,
    path: &BStr,
    [base, branch]: [Option<File>; 2],
    saved: &[u8],
) -> Result<bool> {
    let branch = branch.filter(|branch| Some(*branch) != base && branch.is_regular());
    let (Some(base), Some(branch)) = (base, branch) else { return Ok(false) };
    if !disk.displaced.was_left_at(path, base.id) && !disk.index.never_checked_out(path) {
        return Ok(false);
    }
    let (base, branch) = (disk.repo.objects.read(base.id)?, disk.repo.objects.read(branch.id)?);
    let had: HashSet<_> = base.lines().chain(saved.lines()).collect();
    Ok(branch.lines().any(|line| !had.contains(line)))
}

/// A save that holds the other writers' changes shows that its editor has seen them.
pub(crate) fn note_seen_changes(
    disk: &mut Disk,
    path: &BStr,
    base: Id,
    saved: &[u8],
) -> Result<()> {
    let (_, earlier) = earlier_texts(disk, path, SystemTime::now());
    if !earlier.is_empty() {
        let now = disk.text(path, base)?;
        if !earlier.iter().any(|text| undoes(text, &now, saved)) {
            disk.displaced.forget(path);
        }
    }
    Ok(())
}

/// A version that `git gc` has pruned is passed over.
fn earlier_texts(disk: &Disk, path: &BStr, time: SystemTime) -> (Vec<Id>, Vec<Vec<u8>>) {
    let ids = disk.displaced.earlier(path, time).into_iter();
    ids.filter_map(|id| Some((id, disk.text(path, id).ok()?))).unzip()
}

/// A person's `git pull` or `git reset` may have put the branch's version on disk unseen, just
/// before they edited it. Whichever version the file is nearer to is what they started from.
pub(crate) fn likelier_base(
    repo: &Repository,
    saved: &[u8],
    base: Option<File>,
    branch: Option<File>,
) -> Result<Option<File>> {
    let Some(branch) = branch.filter(|branch| Some(*branch) != base && branch.is_regular()) else {
        return Ok(base);
    };
    let lines = |text: &[u8]| text.lines().map(|line| BStr::new(line).to_owned()).collect();
    let saved: HashSet<BString> = lines(saved);
    let distance = |file: Option<File>| -> Result<usize> {
        let text = file.map(|file| repo.objects.read(file.id)).transpose()?.unwrap_or_default();
        Ok(saved.symmetric_difference(&lines(&text)).count())
    };
    Ok(if distance(Some(branch))? < distance(base)? { Some(branch) } else { base })
}

/// The base for a file that the branch went past. If `saved` is nearer to the branch's version all
/// the same, then `base` lacks an earlier save: a crash forgot it, or a sync cut a later one short.
pub(crate) fn base_of_file_left_behind(
    repo: &Repository,
    saved: &[u8],
    [base, branch, head]: [Option<File>; 3],
) -> Result<Option<File>> {
    let (Some(old), Some(head)) = (base, head.filter(|head| head.is_regular())) else {
        return Ok(base);
    };
    if likelier_base(repo, saved, base, branch)? == base {
        return Ok(base);
    }
    let (before, theirs) = (repo.objects.read(old.id)?, repo.objects.read(head.id)?);
    let text = cairn_merge::with_merged_lines(&before, saved, &theirs);
    Ok(Some(File { mode: old.mode, ..repo.objects.put_file(&text)? }))
}
