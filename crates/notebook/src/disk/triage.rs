//! Putting people's saves to the gate: which of them Cairn commits, and why not the others.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bstr::{BStr, BString};
use cairn_git::Attributes;
use cairn_rules::{ATTRIBUTES_PATH, CONFIG_PATH, Capture, Change, Gate, Offer, Reason, Refusal};
use cairn_rules::{Filtering, note_path};

use super::vanished::Moves;
use super::{Content, Disk, Edit, Standing};
use crate::error::Result;
use crate::moves::Removed;
use crate::snapshot::{Snapshot, version_of};
use crate::surroundings::Around;
use crate::{offered, refusal};

/// People's files, by what will become of them. Ignored files are in no list.
#[derive(Default)]
pub(crate) struct Triage {
    pub(crate) wanted: Vec<BString>,
    /// Deletions that wait for `sync --confirm-deletions`.
    pub(crate) held: Vec<BString>,
    /// In path order, each with the reason.
    pub(crate) left_out: Vec<(BString, String)>,
}

/// How sure it is that the person wants their saves committed now.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Taking {
    /// Nobody has asked, so a file that is still open waits.
    Unasked,
    Asked,
    /// The deletions that look like accidents are meant too.
    Confirmed,
}

/// A save that the gate has passed.
pub(crate) struct Passed {
    pub(crate) path: BString,
    pub(crate) edit: Edit,
    /// What git is to store; `None` for a deletion.
    pub(crate) bytes: Option<Arc<[u8]>>,
    /// Where a deleted file went, with its folder.
    pub(crate) moved_to: Option<BString>,
}

/// Whether a file is read as soon as it is saved, and kept in memory: a note, or a file of rules.
pub(super) fn is_text(path: &BStr) -> bool {
    path == CONFIG_PATH
        || path == ATTRIBUTES_PATH
        || note_path(path).is_some_and(|path| path.is_markdown())
}

impl Edit {
    /// The edit as the gate sees it. Where the file has not been read, only its kind and size are known.
    pub(super) fn change(&self, path: &BString) -> Change {
        let new = self.stat.map(|stat| match &self.content {
            Some(content) => cairn_rules::Content { is_regular: stat.is_file, ..content.offered() },
            None => cairn_rules::Content::unread(stat.is_file, stat.size),
        });
        let filter = self.content.as_ref().and_then(|content| {
            let outcome =
                if content.is_unfiltered { Filtering::Unavailable } else { Filtering::Applied };
            Some(cairn_rules::Filter { name: content.filter.as_ref()?.name.clone(), outcome })
        });
        Change {
            filter,
            ..Change::new(path.clone(), self.base.map(|base| version_of(base.id)), new)
        }
    }

    /// One half of a move may need review by itself, and yet pass with the other.
    pub(super) fn may_pass(&self) -> bool {
        self.refusal.as_ref().is_none_or(|refusal| refusal.reason.needs_review())
    }

    /// Whether the person keeps the file to themselves, so that not even its digest may be told.
    pub(crate) fn is_private(&self) -> bool {
        matches!(self.standing, Standing::Ignored | Standing::OnceIgnored | Standing::OnceEncrypted)
            || self.standing == Standing::Overlooked
            || self
                .refusal
                .as_ref()
                .is_some_and(|refusal| matches!(refusal.reason, Reason::Private | Reason::Ignored))
    }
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

impl Content {
    fn offered(&self) -> cairn_rules::Content {
        let is_lfs = self.filter.as_ref().is_some_and(|filter| filter.is_lfs());
        let published = if is_lfs { &self.text } else { &self.bytes }.clone();
        cairn_rules::Content { published, ..cairn_rules::Content::of(self.text.clone()) }
    }
}

impl Disk {
    /// Sorts the edits, as if all that pass were committed together.
    pub(crate) fn triage(&self, head: &Snapshot, offer: Offer, taking: Taking) -> Triage {
        let (around, config) = (Around::new(head), self.config(head));
        let gate = Gate { config: &config, ..around.gate(offer) };
        let (mut triage, mut changes) = (Triage::default(), Vec::new());
        let moves = self.folder_moves();
        let carried = self.carried(&moves);
        for (path, edit) in &self.edits {
            let reason = match (edit.standing, &edit.refusal) {
                (Standing::Committed | Standing::Ignored, _) => continue,
                (Standing::Staged, _) => "it is staged, so it waits for your own commit".into(),
                (Standing::OnCommit, _) => "it builds on a commit of yours, and waits along with that".into(),
                (Standing::Overlooked, _) => {
                    "git was told not to look at it; see `git update-index --no-skip-worktree --no-assume-unchanged`".into()
                }
                (Standing::OnceIgnored, _) => {
                    "git ignored it until its folder was renamed or a rule went from .gitignore; ignore it again, or commit it to publish it".into()
                }
                (Standing::OnceEncrypted, _) => {
                    "its place was under a filter until a rule went from .gitattributes; put the rule back, or commit it to publish it in the clear".into()
                }
                (Standing::Saved, _) if carried.contains(path) => {
                    changes.push(Change { follows_folder: true, ..edit.change(path) });
                    continue;
                }
                (Standing::Saved, Some(refused)) if !edit.may_pass() => refusal::left_out(refused),
                (Standing::Saved, _) if edit.is_open && taking == Taking::Unasked => {
                    "a program has it open for writing; it is committed once that is closed, or by `cairn sync`".into()
                }
                (Standing::Saved, _)
                    if edit.stat.is_none() && let Some(name) = self.placeholder(path.as_ref()) =>
                {
                    format!("a sync client has left {name} in its place, so it is not deleted; have that keep the folder on this machine")
                }
                (Standing::Saved, _) => {
                    changes.push(edit.change(path));
                    continue;
                }
            };
            triage.left_out.push((path.clone(), reason));
        }

        self.find_moves(head, &mut changes);
        let verdicts = gate.sort(&changes);
        triage.keep_passed(&mut changes, verdicts);
        // Only now are attachments read: those that a link publishes.
        let check_unread = |change: &Change| {
            let Some(edit) = self.edits.get(&change.path).filter(|edit| edit.content.is_none())
            else {
                return Ok(());
            };
            let (read, follows_folder) = (self.describe(&change.path, edit), change.follows_folder);
            read.map_or(Ok(()), |read| gate.check_file(&Change { follows_folder, ..read }))
        };
        let verdicts = changes.iter().map(check_unread).collect();
        triage.keep_passed(&mut changes, verdicts);

        let (is_direct, count) = (matches!(offer, Offer::Save), changes.len());
        if is_direct && taking != Taking::Confirmed {
            self.hold_accidents(head, &moves, &mut changes, &mut triage);
        }
        if changes.len() < count {
            let verdicts = gate.sort(&changes);
            triage.keep_passed(&mut changes, verdicts);
        }
        let passed = changes.into_iter().map(|change| change.path);
        if is_direct && config.capture == Capture::Commits {
            let reason = "this notebook takes only what people commit";
            triage
                .left_out
                .extend(passed.chain(triage.held.drain(..)).map(|path| (path, reason.into())));
        } else {
            triage.wanted = passed.collect();
        }
        triage.left_out.sort();
        triage
    }

    /// Takes the deletions that nobody seems to have meant out of `changes`.
    fn hold_accidents(
        &self,
        head: &Snapshot,
        moves: &Moves,
        changes: &mut Vec<Change>,
        triage: &mut Triage,
    ) {
        let passed: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
        let mut mass = self.mass_deletion(head, moves);
        let halves = match mass.is_empty() {
            true => self.half_moves(moves, |path| !passed.contains(path)),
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
    fn carried(&self, moves: &Moves) -> BTreeSet<BString> {
        let is_carried = |(from, to): &(&BString, &BString)| {
            let (Some(old), Some(new)) = (self.edits.get(*from), self.edits.get(*to)) else {
                return false;
            };
            let is_same = |(base, stat): (cairn_git::File, cairn_git::Stat)| {
                let [filter, new_filter] = [from, to].map(|path| self.filter(path.as_ref()).ok());
                filter == new_filter
                    && self.worktree.read(to.as_ref(), &stat).is_ok_and(|bytes| {
                        self.text(from.as_ref(), base.id).is_ok_and(|old| old == bytes)
                    })
            };
            !is_text(to.as_ref())
                && new.standing == Standing::Saved
                && old.base.zip(new.stat.filter(|stat| stat.is_file)).is_some_and(is_same)
        };
        moves.iter().filter(is_carried).flat_map(|(from, to)| [from.clone(), to.clone()]).collect()
    }

    /// The files that wait for review, with the attachments that only they link to.
    pub(crate) fn for_review(&self, head: &Snapshot) -> Vec<BString> {
        let around = Around::new(head);
        let mut wanted = self.triage(head, Offer::ProposedSave, Taking::Confirmed).wanted;
        let mut changes: Vec<_> =
            wanted.iter().filter_map(|path| Some(self.edits.get(path)?.change(path))).collect();
        self.find_moves(head, &mut changes);
        let config = self.config(head);
        let mut verdicts =
            Gate { config: &config, ..around.gate(Offer::Save) }.sort(&changes).into_iter();
        wanted.retain(|_| verdicts.next().is_some_and(|verdict| verdict.is_err()));
        wanted
    }

    /// Reads these saves as they are now, and returns those that the gate passes together.
    pub(crate) fn pass(
        &mut self,
        head: &Snapshot,
        offer: Offer,
        paths: Vec<BString>,
    ) -> Result<Vec<Passed>> {
        let (around, config) = (Around::new(head), self.config(head));
        let gate = Gate { config: &config, ..around.gate(offer) };
        let (mut changes, mut moves) = (Vec::new(), self.folder_moves());
        let carried = self.carried(&moves);
        for path in paths {
            // A file may have gone since it was seen, and must not stop the rest.
            let change = self.edits.get(&path).and_then(|edit| self.describe(&path, edit).ok());
            let change = change.map(|it| Change { follows_folder: carried.contains(&path), ..it });
            changes.extend(change.filter(|change| gate.check_file(change).is_ok()));
        }
        self.find_moves(head, &mut changes);
        let verdicts = gate.sort(&changes);
        let mut passed = Vec::new();
        for (Change { path, new, .. }, _) in
            changes.into_iter().zip(verdicts).filter(|(_, verdict)| verdict.is_ok())
        {
            let Some(edit) = self.edits.get(&path).cloned() else { continue };
            let bytes = match (&edit.content, new) {
                (Some(content), _) => Some(content.bytes.clone()),
                (None, Some(new)) => {
                    let (filter, known) =
                        (self.filter(path.as_ref())?, edit.base.map(|base| base.id));
                    match self.worktree.clean(
                        path.as_ref(),
                        &new.text,
                        filter.as_deref(),
                        known.as_slice(),
                        &self.index,
                    ) {
                        Ok(cleaned) => Some(cleaned.into()),
                        Err(error) => {
                            self.trouble = Some((path, error.to_string()));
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
    fn find_moves(&self, head: &Snapshot, changes: &mut [Change]) {
        let deleted = changes.iter().filter(|change| change.new.is_none());
        let mut removed = Removed::new(head, deleted.map(|change| change.path.as_ref()));
        for change in changes.iter_mut() {
            let edit = self.edits.get(&change.path).filter(|_| removed.may_be_source_of(change));
            let read = edit.and_then(|edit| self.describe(&change.path, edit).ok());
            change.moved = read.and_then(|read| removed.source_of(&read));
        }
    }

    /// The edit as the gate sees it, with an attachment read for the purpose.
    fn describe(&self, path: &BString, edit: &Edit) -> Result<Change> {
        let change = edit.change(path);
        if edit.content.is_some() {
            return Ok(change);
        }
        let bytes = edit.stat.map(|stat| self.worktree.read(path.as_ref(), &stat)).transpose()?;
        let mut attributes = Attributes::new(&self.repo, self.tree);
        offered::written(
            &self.repo,
            &mut attributes,
            path.as_ref(),
            change.old,
            bytes.map(Into::into),
        )
    }
}
