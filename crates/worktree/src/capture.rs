//! Committing people's saves.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Activity, Commit, Edits, File};
use cairn_note::one_line;
use cairn_rules::{Grant, Offer, note_path};
use cairn_store::author::{own_commit, saver};
use cairn_store::merging::{MergeSide, merge};
use cairn_store::stale::StaleSave;
use cairn_store::{Clock, GateContext, Transaction, move_log};

use crate::buffers::{self, base_of_file_left_behind, likelier_base};
use crate::disk::Disk;
use crate::edit::Edit;
use crate::folder::{FolderWriter, keep_versions, on_disk};
use crate::recovery::saved_trailer;
use crate::triage::{Passed, Taking};
use crate::{triage, vanished};

/// Which saves to commit.
#[derive(Clone, Copy)]
pub enum Saves<'a> {
    /// All that may be taken so.
    All(Taking),
    /// Those among these paths that are closed, and have been left alone for this long.
    At(&'a [BString], Duration),
}

impl Saves<'_> {
    fn covers(self, path: &BString, edit: &Edit, clock: &Clock) -> bool {
        let Self::At(paths, quiet) = self else { return true };
        let age = edit.stat.map(|stat| clock.age(stat.touched()));
        paths.contains(path) && age.unwrap_or_default() >= quiet
    }
}

/// One commit's worth of saves.
#[derive(Default)]
struct Saved {
    files: Edits,
    /// The base of each file that the head has changed meanwhile.
    bases: Edits,
    /// What stale saves make of their notes, with siblings and tasks.
    extra: Edits,
    /// The files that went along with their folders.
    moves: Vec<(BString, BString)>,
}

/// Commits people's saves, merged with whatever the head did to those files meanwhile.
/// Returns how many files that was.
pub fn capture(writer: &mut FolderWriter, which: Saves) -> Result<usize> {
    let Some((disk, mut baselines)) = on_disk(writer) else { return Ok(0) };
    if disk.probe(&mut baselines)? != Activity::Idle {
        return Ok(0);
    }
    let chosen = |disk: &Disk, head| {
        let taking = if let Saves::All(taking) = which { taking } else { Taking::Unasked };
        let mut wanted = triage::triage(disk, head, Offer::Save, taking).wanted;
        wanted.retain(|path| {
            disk.edits.get(path).is_some_and(|edit| which.covers(path, edit, &disk.clock))
        });
        wanted
    };
    // An event is only a hint, and the last one may be on its way still.
    let candidates = match which {
        Saves::At(paths, _) => paths.to_vec(),
        Saves::All(_) => {
            // No scan would find some of the files that went with their folder.
            let moved = vanished::folder_moves(disk).into_values();
            chosen(disk, baselines.head).into_iter().chain(moved).collect()
        }
    };
    if !disk.examine(&mut baselines, candidates.clone())? {
        return Ok(0);
    }
    if !matches!(which, Saves::At(..)) {
        disk.saves_seen = None;
    }
    if !candidates.iter().any(|path| disk.edits.contains_key(path)) {
        return Ok(0);
    }
    let paths = chosen(disk, baselines.head);
    let passed = triage::pass(disk, baselines.head, Offer::Save, paths)?;
    let saved = gather(writer, passed)?;
    if saved.files.is_empty() {
        return Ok(0);
    }
    commit(&mut writer.tip, &saved)?;
    keep_versions(writer, &saved.files, |Disk { displaced, .. }| {
        saved.moves.iter().for_each(|(from, to)| displaced.rename(from.as_ref(), to.as_ref()));
        let moved: HashSet<_> = saved.moves.iter().map(|(_, to)| to).collect();
        let written = saved.files.keys().filter(|path| !moved.contains(path));
        written.for_each(|path| displaced.forget(path.as_ref()));
    })?;
    Ok(saved.files.len())
}

/// Commits the saves that need review to a trial copy of the head.
pub fn commit_saves_for_review(writer: &mut FolderWriter, trial: &mut Transaction) -> Result<()> {
    let Some((disk, baselines)) = on_disk(writer) else { return Ok(()) };
    let paths = triage::for_review(disk, baselines.head);
    let passed = triage::pass(disk, baselines.head, Offer::ProposedSave, paths)?;
    commit(trial, &gather(writer, passed)?)
}

/// Stores the saves, and finds the version that each was made from.
fn gather(writer: &FolderWriter, passed: Vec<Passed>) -> Result<Saved> {
    let (repo, mut saved) = (&writer.tip.now.repo, Saved::default());
    let Some(disk) = &writer.mirror.disk else { return Ok(saved) };
    for Passed { path, edit, bytes, moved_to } in passed {
        let name = path.as_bstr();
        let (head, mut base) = (writer.tip.file(name)?, edit.base);
        let mut file = None;
        if let Some((stat, bytes)) = edit.stat.zip(bytes) {
            let stored = writer.tip.store(name, &bytes)?;
            file = Some(stored);
            let branch = writer.mirror.branch.file(repo, name)?;
            let was_left_behind = buffers::has_missed_lines(disk, name, [base, branch], &bytes)?;
            if was_left_behind {
                base = base_of_file_left_behind(repo, &bytes, [base, branch, head])?;
            }
            let stale =
                base.map(|base| if_stale(&writer.tip, disk, name, [base, stored], stat.modified()));
            if let Some(files) = stale.transpose()?.flatten() {
                saved.extra.extend(files);
                base = head;
            } else if !was_left_behind {
                base = likelier_base(repo, &bytes, base, branch)?;
            }
        }
        if base != head {
            saved.bases.insert(path.clone(), base);
        }
        saved.moves.extend(moved_to.map(|to| (path.clone(), to)));
        saved.files.insert(path, file);
    }
    Ok(saved)
}

/// What a save makes of the head if it is from a stale buffer: its note, siblings and a task.
fn if_stale(
    tip: &Transaction,
    disk: &Disk,
    path: &BStr,
    [base, saved]: [File; 2],
    time: SystemTime,
) -> Result<Option<Edits>> {
    let (repo, head) = (&tip.now.repo, &tip.now);
    let Some(opened) = buffers::opened_at(disk, path, [base.id, saved.id], time)? else {
        return Ok(None);
    };
    let place = match tip.file(path)? {
        Some(_) => Some(path.to_owned()),
        None => move_log::destinations(repo, head.commit, &[path])?.remove(path),
    };
    let Some(place) = place else { return Ok(None) };
    let Some(theirs) = tip.file(place.as_ref())? else { return Ok(None) };
    let [opened, base, theirs, saved] =
        [opened, base.id, theirs.id, saved.id].map(|id| repo.objects.read(id));
    let saved = saved?;
    // What has come since, and never reached the file, is not in question.
    let page = cairn_merge::merge_file(path, &base?, &theirs?, &saved).unwrap_or(saved);
    let stale =
        StaleSave { path: place.as_ref(), author: &saver(repo), opened: &opened?, page: &page };
    let mut files = stale.store_both(head)?;
    files.insert(path.to_owned(), None);
    files.insert(place.clone(), Some(tip.store(place.as_ref(), &page)?));
    Ok(Some(files))
}

fn commit(transaction: &mut Transaction, saved: &Saved) -> Result<()> {
    let (repo, before) = (transaction.now.repo.clone(), transaction.now.clone());
    let author = saver(&repo);
    let mut message = match saved.files.first_key_value() {
        Some((path, file)) if saved.files.len() == 1 => {
            let verb = if file.is_some() { "Save" } else { "Delete" };
            format!("{verb} {}\n", one_line(&path.to_str_lossy()))
        }
        _ => format!("Save {} files\n", saved.files.len()),
    };
    let merged = saved.bases.keys().chain(saved.extra.keys());
    let merged =
        merged.filter_map(|path| Some(saved_trailer(path, saved.files.get(path)?.as_ref()?.id)));
    let trailers = merged.collect::<String>() + &move_log::trailers(&saved.moves);
    if !trailers.is_empty() {
        message += &format!("\n{trailers}");
    }
    let base = repo.objects.edit_tree(before.tree, &saved.bases)?;
    let mut tree = repo.objects.edit_tree(base, &saved.files)?;
    if !saved.bases.is_empty() {
        let save =
            Commit { author: author.clone(), ..own_commit(tree, vec![before.commit], &message) };
        tree = merge(&repo, base, MergeSide::Commit(before.commit), MergeSide::Change(&save))?;
    }
    let tree = repo.objects.edit_tree(tree, &saved.extra)?;
    if tree != before.tree {
        transaction.record(tree, vec![before.commit], author, message)?;
        let paths: Vec<_> =
            saved.files.keys().filter_map(|path| note_path(path.as_ref())).collect();
        let context = GateContext::new(&before);
        context.record_links(&transaction.now.catalog, &paths, &Grant::everything())?;
    }
    Ok(())
}
