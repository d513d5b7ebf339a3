//! Merging commits into the head: a person's own, and those that come from the remote.

use std::collections::HashSet;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Change, Edits, Id};
use cairn_merge::Side;
use cairn_note::one_line;
use cairn_store::author::cairn;
use cairn_store::stale::{StaleSave, has_a_line_of};
use cairn_store::{Snapshot, refs};

use crate::buffers::{self, base_of_file_left_behind, likelier_base};
use crate::catch_up::Arrival;
use crate::folder::{FolderWriter, is_idle, keep_versions};

/// Takes in the person's commits, if the branch still ends at `tip`, which must be durable.
pub(crate) fn integrate(writer: &mut FolderWriter, tip: Id) -> Result<()> {
    if !is_idle(writer)? || writer.mirror.branch.tip != Some(tip) {
        return Ok(());
    }
    let Some(fork) = writer.mirror.branch.fork else { return Ok(()) };
    let before = writer.tip.now.clone();
    let changes = before.repo.objects.diff(fork.base, writer.mirror.branch.tree)?;
    let own = unpushed_paths(writer, tip, &changes)?;
    match fork.retired {
        None => writer.tip.join_from(tip, &true_bases(writer, &changes, &own)?)?,
        Some(start) => {
            writer.tip.squash(before.commit, Some(start), tip)?;
            writer.make_durable()?;
            writer.tip.now.repo.flush(&[(refs::RETIRED, tip)])?;
        }
    }
    note_commits(writer, &before, tip, changes, &own)
}

/// Takes in a commit from the remote or from the edit queue.
pub(crate) fn absorb(writer: &mut FolderWriter, commit: Id, side: Side) -> Result<()> {
    let before = writer.tip.now.clone();
    writer.tip.join(commit, side)?;
    writer.make_durable_then(|folder| folder.arrival = Arrival::Fetched)?;
    // It may have brought the person's commits, by way of their own push.
    if let (Some(fork), Some(tip)) = (writer.mirror.branch.fork, writer.mirror.branch.tip)
        && writer.tip.now.repo.history.contains(writer.head().commit, tip)?
    {
        let changes = writer.tip.now.repo.objects.diff(fork.base, writer.mirror.branch.tree)?;
        note_commits(writer, &before, tip, changes, &HashSet::new())?;
    }
    Ok(())
}

/// The files that the remote's branch has otherwise than `tip`, as far as the two share history.
/// The person's pull may have brought the other `changes`.
fn unpushed_paths(writer: &FolderWriter, tip: Id, changes: &[Change]) -> Result<HashSet<BString>> {
    let repo = &writer.tip.now.repo;
    let tracked = repo.remote.tracked(&writer.mirror.branch.name)?;
    let shared = tracked.map(|tracked| repo.history.merge_base(tracked, tip)).transpose()?;
    let shared = repo.objects.tree_of(shared.flatten())?;
    let mut paths = HashSet::new();
    for Change { path, new, .. } in changes {
        if repo.objects.file(shared, path.as_ref())? != *new {
            paths.insert(path.clone());
        }
    }
    Ok(paths)
}

/// The versions that the person worked from, where the branch had others: a save of theirs that
/// it had yet to get, or an open file that it went past.
fn true_bases(writer: &FolderWriter, changes: &[Change], own: &HashSet<BString>) -> Result<Edits> {
    let (repo, mut bases) = (&writer.tip.now.repo, Edits::new());
    let Some(disk) = &writer.mirror.disk else { return Ok(bases) };
    for Change { path, old, new } in changes.iter().filter(|change| own.contains(&change.path)) {
        let head = writer.tip.file(path.as_ref())?;
        let on_disk = disk.base(path.as_ref(), head);
        let Some(new) = new.filter(|new| new.is_regular() && on_disk != *old) else { continue };
        let text = repo.objects.read(new.id)?;
        if buffers::has_missed_lines(disk, path.as_ref(), [on_disk, *old], &text)? {
            let base = base_of_file_left_behind(repo, &text, [on_disk, *old, head])?;
            bases.insert(path.clone(), base);
        } else if old.is_none() || likelier_base(repo, &text, *old, on_disk)? != *old {
            bases.insert(path.clone(), on_disk);
        }
    }
    Ok(bases)
}

/// Makes the tip durable, which has just taken in the branch's `changes`.
fn note_commits(
    writer: &mut FolderWriter,
    before: &Snapshot,
    tip: Id,
    changes: Vec<Change>,
    own: &HashSet<BString>,
) -> Result<()> {
    changes.iter().try_for_each(|change| keep_what_is_undone(writer, before, tip, change))?;
    let versions = changes.iter().map(|change| (change.path.clone(), change.new)).collect();
    keep_versions(writer, &versions, |disk| {
        for Change { path, old, .. } in &changes {
            match old.filter(|_| !own.contains(path)) {
                Some(old) => disk.displace(path.as_ref(), old),
                None => disk.displaced.forget(path.as_ref()),
            }
        }
    })
}

/// Files a conflict if the person has committed a stale buffer.
fn keep_what_is_undone(
    writer: &mut FolderWriter,
    before: &Snapshot,
    tip: Id,
    change: &Change,
) -> Result<()> {
    let (repo, path) = (&writer.tip.now.repo, change.path.as_bstr());
    let versions = change.old.zip(change.new).filter(|(_, new)| new.is_regular());
    let (Some(disk), Some((old, new))) = (&writer.mirror.disk, versions) else { return Ok(()) };
    let Some(opened) = buffers::opened_at(disk, path, [old.id, new.id], SystemTime::now())? else {
        return Ok(());
    };
    let author = repo.history.last_change(tip, path)?.author;
    let Some(page) = writer.tip.file(path)? else { return Ok(()) };
    let (opened, page) = (repo.objects.read(opened)?, repo.objects.read(page.id)?);
    // Whoever commits a wholly new text means it.
    if author.email != repo.config.user().1 || !has_a_line_of(&page, &opened) {
        return Ok(());
    }
    let files =
        StaleSave { path, author: &author, opened: &opened, page: &page }.store_both(before)?;
    let message = format!("Keep both versions of {}\n", one_line(&path.to_str_lossy()));
    if files.is_empty() { Ok(()) } else { writer.tip.commit(&files, cairn(), message) }
}
