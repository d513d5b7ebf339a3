//! Committing people's saves.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Activity, Commit, Edits, File, Signature};
use cairn_note::one_line;
use cairn_rules::{Grant, Offer, note_path};
use cairn_store::author::{cairn, saver};
use cairn_store::merging::{MergeSide, merge};
use cairn_store::stale::StaleSave;
use cairn_store::{Clock, GateContext, Transaction, move_log};

use crate::buffers::{base_of_file_left_behind, likelier_base};
use crate::disk::Disk;
use crate::edit::Edit;
use crate::folder::{FolderWriter, keep_versions, on_disk};
use crate::recovery::saved_trailer;
use crate::triage::{Passed, Taking};
use crate::{buffers, triage, vanished};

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
            [chosen(disk, baselines.head), vanished::moved_with_folders(disk)].concat()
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
    let (saved, author) = gather_all(writer, passed)?;
    if saved.files.is_empty() {
        return Ok(0);
    }
    commit(&mut writer.tip, &saved, author)?;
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
    let passed = triage::pass(
        disk,
        baselines.head,
        Offer::ProposedSave,
        triage::for_review(disk, baselines.head),
    )?;
    let (saved, author) = gather_all(writer, passed)?;
    commit(trial, &saved, author)
}

fn gather_all(writer: &mut FolderWriter, passed: Vec<Passed>) -> Result<(Saved, Signature)> {
    let author = saver(&writer.tip.now.repo);
    let mut saved = Saved::default();
    for save in passed {
        gather(writer, save, &author, &mut saved)?;
    }
    Ok((saved, author))
}

fn gather(
    writer: &mut FolderWriter,
    save: Passed,
    author: &Signature,
    saved: &mut Saved,
) -> Result<()> {
    let Passed { path, edit, bytes, moved_to } = save;
    let (repo, name) = (&writer.tip.now.repo, path.as_bstr());
    let Some(disk) = &writer.mirror.disk else { return Ok(()) };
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
        let stale = base
            .map(|base| if_stale(writer, disk, (name, author), [base, stored], stat.modified()));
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
    Ok(())
}

/// What a save makes of the head if it is from a stale buffer: its note, siblings and a task.
fn if_stale(
    writer: &FolderWriter,
    disk: &Disk,
    (path, author): (&BStr, &Signature),
    [base, saved]: [File; 2],
    time: SystemTime,
) -> Result<Option<Edits>> {
    let (repo, head) = (&writer.tip.now.repo, &writer.tip.now);
    let Some(opened) = buffers::opened_at(disk, path, [base.id, saved.id], time)? else {
        return Ok(None);
    };
    let place = match writer.tip.file(path)? {
        Some(_) => Some(path.to_owned()),
        None => move_log::destinations(repo, head.commit, &[path])?.remove(path),
    };
    let Some(place) = place else { return Ok(None) };
    let Some(theirs) = writer.tip.file(place.as_ref())? else { return Ok(None) };
    let [opened, base, theirs, saved] =
        [opened, base.id, theirs.id, saved.id].map(|id| repo.objects.read(id));
    let saved = saved?;
    // What has come since, and never reached the file, is not in question.
    let page = cairn_merge::merge_file(path, &base?, &theirs?, &saved).unwrap_or(saved);
    let stale = StaleSave { path: place.as_ref(), author, opened: &opened?, page: &page };
    let mut files = stale.store_both(head)?;
    files.insert(path.to_owned(), None);
    files.insert(place.clone(), Some(writer.tip.store(place.as_ref(), &page)?));
    Ok(Some(files))
}

fn commit(transaction: &mut Transaction, saved: &Saved, author: Signature) -> Result<()> {
    let repo = transaction.now.repo.clone();
    let mut message = match saved.files.first_key_value() {
        Some((path, file)) if saved.files.len() == 1 => {
            let verb = if file.is_some() { "Save" } else { "Delete" };
            format!("{verb} {}\n", one_line(&path.to_str_lossy()))
        }
        _ => format!("Save {} files\n", saved.files.len()),
    };
    let merged = saved
        .bases
        .keys()
        .chain(saved.extra.keys())
        .filter_map(|path| Some(saved_trailer(path, saved.files.get(path)?.as_ref()?.id)));
    let trailers = merged.collect::<String>() + &move_log::trailers(&saved.moves);
    if !trailers.is_empty() {
        message += &format!("\n{trailers}");
    }
    let base = repo.objects.edit_tree(transaction.now.tree, &saved.bases)?;
    let mut tree = repo.objects.edit_tree(base, &saved.files)?;
    if !saved.bases.is_empty() {
        let head = MergeSide::Commit(transaction.now.commit);
        let (parents, author, message) =
            (vec![transaction.now.commit], author.clone(), message.clone());
        let save = Commit { tree, parents, author, committer: cairn(), message };
        tree = merge(&repo, base, head, MergeSide::Change(&save))?;
    }
    let tree = repo.objects.edit_tree(tree, &saved.extra)?;
    if tree != transaction.now.tree {
        let before = transaction.now.clone();
        transaction.record(tree, vec![before.commit], author, message)?;
        let paths: Vec<_> =
            saved.files.keys().filter_map(|path| note_path(path.as_ref())).collect();
        GateContext::new(&before).record_links(
            &transaction.now.catalog,
            &paths,
            &Grant::everything(),
        )?;
    }
    Ok(())
}
