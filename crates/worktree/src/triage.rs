//! Putting people's saves to the gate: which of them Cairn commits, and why not the others.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use cairn_error::Result;
use cairn_git::Attributes;
use cairn_rules::{Capture, Change, Gate, Offer, Refusal};
use cairn_store::{GateContext, Removed, Snapshot, offered, refusal};

use crate::disk::Disk;
use crate::edit::{Edit, EditStatus, is_text};
use crate::vanished::{self, Moves};

/// A file that has lain still for this long is taken to be as its program wants it.
const REWRITE_TIME: Duration = Duration::from_secs(2);

/// People's files, by what will become of them. Ignored files are in no list.
#[derive(Default)]
pub(crate) struct Triage {
    pub wanted: Vec<BString>,
    /// Deletions that wait for `sync --confirm-deletions`.
    pub held: Vec<BString>,
    /// In path order, each with the reason.
    pub left_out: Vec<(BString, String)>,
}

/// How sure it is that the person wants their saves committed now.
#[derive(Clone, Copy, PartialEq)]
pub enum Taking {
    /// Nobody has asked, so a file that is still open waits.
    Unasked,
    /// Somebody has asked for a checkpoint.
    Asked,
    /// The deletions that look like accidents are meant too.
    Confirmed,
}

/// A save that the gate has passed.
pub(crate) struct Passed {
    pub path: BString,
    pub edit: Edit,
    /// What git is to store; `None` for a deletion.
    pub bytes: Option<Arc<[u8]>>,
    /// Where a deleted file went, with its folder.
    pub(crate) moved_to: Option<BString>,
}

impl Triage {
    /// Moves the changes that the gate has refused to the files that are left out.
    fn keep_passed(&mut self, changes: &mut Vec<Change>, verdicts: Vec<Result<(), Refusal>>) {
        let mut verdicts = verdicts.into_iter();
        changes.retain(|_| match verdicts.next() {
            Some(Err(refused)) => {
                self.left_out.push((refused.path.clone(), refusal::left_out(&refused)));
                false
            }
            _ => true,
        });
    }
}

/// Sorts the edits, as if all that pass were committed together.
pub(crate) fn triage(disk: &Disk, head: &Snapshot, offer: Offer, taking: Taking) -> Triage {
    let (context, config) = (GateContext::new(head), disk.config(head));
    let gate = Gate { config: &config, ..context.gate(offer) };
    let (mut triage, mut changes) = (Triage::default(), Vec::new());
    let moves = vanished::folder_moves(disk);
    let carried = carried_files(disk, &moves);
    for (path, edit) in &disk.edits {
        let reason = match (edit.status, &edit.refusal) {
            (EditStatus::Committed | EditStatus::Ignored, _) => continue,
            (EditStatus::Staged, _) => "it is staged, so it waits for your own commit".into(),
            (EditStatus::OnCommit, _) => "it builds on a commit of yours, and waits along with that".into(),
            (EditStatus::Overlooked, _) => {
                "git was told not to look at it; see `git update-index --no-skip-worktree --no-assume-unchanged`".into()
            }
            (EditStatus::OnceIgnored, _) => {
                "git ignored it until its folder was renamed or a rule went from .gitignore; ignore it again, or commit it to publish it".into()
            }
            (EditStatus::OnceEncrypted, _) => {
                "its place was under a filter until a rule went from .gitattributes; put the rule back, or commit it to publish it in the clear".into()
            }
            (EditStatus::Saved, _) if carried.contains(path) => {
                changes.push(Change { follows_folder: true, ..edit.change(path) });
                continue;
            }
            (EditStatus::Saved, Some(refused)) if !edit.may_pass() => refusal::left_out(refused),
            (EditStatus::Saved, _) if edit.is_open && (taking == Taking::Unasked || may_be_half_written(disk, edit)) => {
                "a program has it open for writing; it is committed once that is closed, or by `cairn sync`".into()
            }
            (EditStatus::Saved, _)
                if edit.stat.is_none() && let Some(name) = disk.placeholder(path.as_ref()) =>
            {
                format!("a sync client has left {name} in its place, so it is not deleted; have that keep the folder on this machine")
            }
            (EditStatus::Saved, _) => {
                changes.push(edit.change(path));
                continue;
            }
        };
        triage.left_out.push((path.clone(), reason));
    }

    find_moves(disk, head, &mut changes);
    let verdicts = gate.sort(&changes);
    triage.keep_passed(&mut changes, verdicts);
    // Only now are attachments read: those that a link publishes.
    let check_unread = |change: &Change| {
        let Some(edit) = disk.edits.get(&change.path).filter(|edit| edit.content.is_none()) else {
            return Ok(());
        };
        let (read, follows_folder) = (describe(disk, &change.path, edit), change.follows_folder);
        read.map_or(Ok(()), |read| gate.check_file(&Change { follows_folder, ..read }))
    };
    let verdicts = changes.iter().map(check_unread).collect();
    triage.keep_passed(&mut changes, verdicts);

    let (is_direct, count) = (matches!(offer, Offer::Save), changes.len());
    if is_direct && taking != Taking::Confirmed {
        hold_accidents(disk, head, &moves, &mut changes, &mut triage);
    }
    if changes.len() < count {
        let verdicts = gate.sort(&changes);
        triage.keep_passed(&mut changes, verdicts);
    }
    let passed = changes.into_iter().map(|change| change.path);
    if is_direct && config.capture == Capture::Commits {
        let reason = "this notebook takes only what people commit";
        let paths = passed.chain(triage.held.drain(..));
        triage.left_out.extend(paths.map(|path| (path, reason.into())));
    } else {
        triage.wanted = passed.collect();
    }
    triage.left_out.sort();
    triage
}

/// Whether a program seems to be in the middle of rewriting an open file. Committing that would
/// delete the lines that it has yet to write, and its next save would add them again beside the old.
fn may_be_half_written(disk: &Disk, edit: &Edit) -> bool {
    edit.stat.is_some_and(|stat| disk.clock.age(stat.modified()) < REWRITE_TIME)
        && !edit.is_whole(&disk.repo)
}

/// Takes the deletions that nobody seems to have meant out of `changes`.
fn hold_accidents(
    disk: &Disk,
    head: &Snapshot,
    moves: &Moves,
    changes: &mut Vec<Change>,
    triage: &mut Triage,
) {
    let passed: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
    let mut mass = vanished::mass_deletion(disk, head, moves);
    let halves = match mass.is_empty() {
        true => vanished::half_moves(disk, moves, |path| !passed.contains(path)),
        false => Moves::new(),
    };
    mass.retain(|path| moves.get(path).is_none_or(|to| !passed.contains(to)));
    changes.retain(|Change { path, .. }| {
        if let Some(to) = halves.get(path) {
            let reason = format!(
                "it seems to have become {to}, which is left out; see to that, or delete it for everyone with `cairn sync --confirm-deletions`"
            );
            triage.left_out.push((path.clone(), reason));
        } else if mass.contains(path) {
            triage.held.push(path.clone());
        }
        !halves.contains_key(path) && !mass.contains(path)
    });
}

/// Both paths of each shared file that is no note, and has gone unchanged with its folder.
fn carried_files(disk: &Disk, moves: &Moves) -> BTreeSet<BString> {
    let is_carried = |(from, to): &(&BString, &BString)| {
        let (Some(old), Some(new)) = (disk.edits.get(*from), disk.edits.get(*to)) else {
            return false;
        };
        let is_same = |(base, stat): (cairn_git::File, cairn_git::Stat)| {
            let [filter, new_filter] = [from, to].map(|path| disk.filter(path.as_ref()).ok());
            filter == new_filter
                && disk.files.read(to.as_ref(), &stat).is_ok_and(|bytes| {
                    disk.text(from.as_ref(), base.id).is_ok_and(|old| old == bytes)
                })
        };
        !is_text(to.as_ref())
            && new.status == EditStatus::Saved
            && old.base.zip(new.stat.filter(|stat| stat.is_file)).is_some_and(is_same)
    };
    moves.iter().filter(is_carried).flat_map(|(from, to)| [from.clone(), to.clone()]).collect()
}

/// The files that wait for review, with the attachments that only they link to.
pub(crate) fn for_review(disk: &Disk, head: &Snapshot) -> Vec<BString> {
    let context = GateContext::new(head);
    let mut wanted = triage(disk, head, Offer::ProposedSave, Taking::Confirmed).wanted;
    let mut changes: Vec<_> =
        wanted.iter().filter_map(|path| Some(disk.edits.get(path)?.change(path))).collect();
    find_moves(disk, head, &mut changes);
    let config = disk.config(head);
    let mut verdicts =
        Gate { config: &config, ..context.gate(Offer::Save) }.sort(&changes).into_iter();
    wanted.retain(|_| verdicts.next().is_some_and(|verdict| verdict.is_err()));
    wanted
}

/// Reads these saves as they are now, and returns those that the gate passes together.
pub(crate) fn pass(
    disk: &mut Disk,
    head: &Snapshot,
    offer: Offer,
    paths: Vec<BString>,
) -> Result<Vec<Passed>> {
    let (context, config) = (GateContext::new(head), disk.config(head));
    let gate = Gate { config: &config, ..context.gate(offer) };
    let (mut changes, mut moves) = (Vec::new(), vanished::folder_moves(disk));
    let carried = carried_files(disk, &moves);
    for path in paths {
        // A file may have gone since it was seen, and must not stop the rest.
        let change = disk.edits.get(&path).and_then(|edit| describe(disk, &path, edit).ok());
        let change =
            change.map(|change| Change { follows_folder: carried.contains(&path), ..change });
        changes.extend(change.filter(|change| gate.check_file(change).is_ok()));
    }
    find_moves(disk, head, &mut changes);
    let verdicts = gate.sort(&changes);
    let mut passed = Vec::new();
    for (Change { path, new, .. }, verdict) in changes.into_iter().zip(verdicts) {
        let (Ok(()), Some(edit)) = (verdict, disk.edits.get(&path).cloned()) else { continue };
        let bytes = match (&edit.content, new) {
            (Some(content), _) => Some(content.bytes.clone()),
            (None, Some(new)) => {
                let (filter, known) = (disk.filter(path.as_ref())?, edit.base.map(|base| base.id));
                let (name, index) = (path.as_ref(), &disk.index);
                match disk.files.clean(name, &new.text, filter.as_deref(), known.as_slice(), index)
                {
                    Ok(cleaned) => Some(cleaned.into()),
                    Err(error) => {
                        disk.trouble = Some((path, error.to_string()));
                        continue;
                    }
                }
            }
            (None, None) => None,
        };
        passed.push(Passed { moved_to: moves.remove(&path), path, edit, bytes });
    }
    Ok(passed)
}

/// Marks the new files that are only deleted ones under another name.
fn find_moves(disk: &Disk, head: &Snapshot, changes: &mut [Change]) {
    let deleted = changes.iter().filter(|change| change.new.is_none());
    let mut removed = Removed::new(head, deleted.map(|change| change.path.as_ref()));
    for change in changes.iter_mut() {
        let edit = disk.edits.get(&change.path).filter(|_| removed.may_be_source_of(change));
        let read = edit.and_then(|edit| describe(disk, &change.path, edit).ok());
        change.moved = read.and_then(|read| removed.source_of(&read));
    }
}

/// The edit as the gate sees it, with an attachment read for the purpose.
fn describe(disk: &Disk, path: &BString, edit: &Edit) -> Result<Change> {
    let change = edit.change(path);
    if edit.content.is_some() {
        return Ok(change);
    }
    let bytes = edit.stat.map(|stat| disk.files.read(path.as_ref(), &stat)).transpose()?;
    let mut attributes = Attributes::new(&disk.repo, disk.tree);
    offered::written(&mut attributes, path.as_ref(), change.old, bytes.map(Into::into))
}
