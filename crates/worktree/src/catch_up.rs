//! Bringing the folder up to the head, so that git never takes Cairn's writes for a person's.
//!
//! A tracked file changes only together with the index and the branch. A new note's file is written
//! *early*, and the index follows. git refuses to pull over an untracked file, so an early file that
//! the index cannot follow is withdrawn before the remote has it.

use std::collections::BTreeSet;

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Activity, Change, Id, Index, IndexUpdates, OnDisk, Staged, folders_above};

use crate::branch::Baselines;
use crate::disk::Disk;
use crate::edit::EditStatus;
use crate::exposed::is_rule_file;

/// Where the head's new commits were made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arrival {
    Written,
    /// The remote has them, so a person's `git pull` may bring the same files.
    Fetched,
}

impl Disk {
    /// Takes note of what the head has changed, and writes the files of its new notes. The others
    /// wait for [`Disk::plan_catch_up`].
    pub(crate) fn follow(&mut self, baselines: &mut Baselines, arrival: Arrival) -> Result<()> {
        if self.tree == baselines.head.tree {
            return Ok(());
        }
        let changes = self.repo.objects.diff(self.tree, baselines.head.tree)?;
        self.tree = baselines.head.tree;
        for change in &changes {
            let base = self.behind.remove(&change.path).unwrap_or(change.old);
            self.set_base(&change.path, base, change.new);
            self.unshown.insert(change.path.clone());
            self.dirty.insert(change.path.clone());
        }
        if self.recovery.suspect.is_none() {
            self.recovery.begin(changes.into_iter().map(|change| change.path));
            return Ok(());
        }

        let activity = self.probe(baselines)?;
        let may_write = arrival == Arrival::Written
            && !matches!(activity, Activity::Away(_))
            && self.may_write_early(baselines);
        let mut others = Vec::new();
        for change in changes {
            // A new file overwrites nothing and is in no command's way, so it need not wait for one.
            let is_new = change.old.is_none() && self.behind.get(&change.path) == Some(&None);
            let name = change.path.as_bstr();
            let created = is_new
                && may_write
                && !self.edits.contains_key(name)
                && !is_rule_file(name)
                && self.index.staged(name).is_none()
                && self.write(name, OnDisk::Absent, None, change.new).unwrap_or(false);
            if created {
                self.dirty.remove(&change.path);
                self.early.insert(change.path);
            } else {
                others.push(change.path);
            }
        }
        self.examine(baselines, others).map(drop)
    }

    /// Marks the point from which files may be written: the head is whole, and the disk unchecked.
    pub(crate) fn start(&mut self, baselines: &mut Baselines) -> Result<()> {
        self.follow(baselines, Arrival::Fetched)?;
        let touched = self.recovery.touched(baselines.head)?;
        self.dirty.extend(touched.iter().cloned());
        self.recovery.begin(touched);
        // The record on disk already says which files are behind.
        self.recorded = (self.tree, self.behind.clone(), self.recorded.2);
        Ok(())
    }

    /// Prepares the files and the index entries for a move of the branch to the head.
    /// There are none while git is at work, or if the branch cannot get past [`Disk::obstacle`].
    pub(crate) fn plan_catch_up(
        &mut self,
        baselines: &mut Baselines,
    ) -> Result<Option<(IndexUpdates, Vec<Staged>)>> {
        let from = baselines.branch.tip;
        let mut changes = self.repo.objects.diff(baselines.branch.tree, baselines.head.tree)?;
        let is_persons = |change: &&Change| self.edits.contains_key(&change.path);
        let mut edited = changes.iter().filter(is_persons);
        if let Some(change) = edited.find(|change| self.stands_against(change)) {
            return self.block(change.path.clone(), baselines);
        }
        for path in std::mem::take(&mut self.unvouched) {
            let file = baselines.branch.file(&self.repo, path.as_ref())?;
            if file.is_some_and(|file| self.index.staged(path.as_ref()) == Some(file.id))
                && file == self.repo.objects.file(baselines.head.tree, path.as_ref())?
                && !self.edits.contains_key(&path)
            {
                changes.push(Change { path, old: file, new: file });
            }
        }
        let looks = changes.iter().map(|change| self.files.look(change.path.as_ref()));
        let looks = looks.collect::<Result<Vec<_>, _>>()?;
        // Once the branch has moved, a file that `git clean` took would look deleted on purpose.
        if !self.examine(baselines, changes.iter().map(|change| change.path.clone()).collect())?
            || baselines.branch.tip != from
        {
            return Ok(None);
        }
        let is_going = |change: &&Change| change.new.is_none() && self.is_due(&change.path);
        let going: BTreeSet<_> =
            changes.iter().filter(is_going).map(|change| change.path.clone()).collect();
        for (change, seen) in
            changes.iter().zip(&looks).filter(|(change, _)| change.old != change.new)
        {
            if self.stands_against(change) || !self.has_room_for(change, *seen, &going) {
                return self.block(change.path.clone(), baselines);
            }
        }

        // The rules say how the other files are written, so they cannot wait for them.
        let (rules, others): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .zip(looks)
            .partition(|(change, _)| is_rule_file(change.path.as_ref()));
        let (mut entries, mut files) = (IndexUpdates::new(), Vec::new());
        for (Change { path, new, .. }, seen) in rules.into_iter().chain(others) {
            let mut stat = if let OnDisk::File(stat) = seen { Some(stat) } else { None };
            if self.is_due(&path) {
                let seen = if seen == OnDisk::Obstructed { OnDisk::Absent } else { seen };
                let staged = match self.stage(path.as_ref(), seen, new) {
                    Ok(staged) => staged,
                    Err(error) => {
                        self.trouble = Some((path.clone(), error.to_string()));
                        return self.block(path, baselines);
                    }
                };
                stat = staged.stat();
                if is_rule_file(path.as_ref()) && !self.is_below_any(&path, &going) {
                    self.put_files(vec![staged]);
                    self.note_rules(baselines, path.as_ref())?;
                } else {
                    files.push(staged);
                }
            }
            if seen != OnDisk::Impossible || self.files.is_too_long(path.as_ref()) {
                let stat = stat.filter(|_| !self.edits.contains_key(&path));
                entries.insert(path, new.map(|file| (file, stat)));
            }
        }
        // A file may be about to take a folder's place, or the other way round.
        files.sort_by_key(|file| file.replacement.new.is_some());
        self.obstacle = None;
        Ok(Some((entries, files)))
    }

    /// Gives up a plan. The index cannot follow the early files then, so they are withdrawn.
    fn block<T>(&mut self, obstacle: BString, baselines: &Baselines) -> Result<Option<T>> {
        self.obstacle = Some(obstacle);
        self.withdraw(baselines.head.tree).map(|()| None)
    }

    /// The obstacle, if it is a file of Cairn's that cannot be written or has no room.
    pub(crate) fn unwritable(&self) -> Option<&BString> {
        self.obstacle.as_ref().filter(|path| self.is_due(path))
    }

    /// Whether the file is Cairn's, and not the head's version yet.
    pub(crate) fn is_due(&self, path: &BString) -> bool {
        self.behind.contains_key(path) && !self.edits.contains_key(path)
    }

    /// Whether a person's work on a file keeps the branch from making `change` to it: their next
    /// commit would silently undo the change. `git pull` stops at the same files.
    pub(crate) fn stands_against(&self, change: &Change) -> bool {
        let staged = self.index.staged(change.path.as_ref());
        if [change.old, change.new].iter().all(|file| file.map(|file| file.id) != staged) {
            return true;
        }
        let is_behind = self.behind.contains_key(&change.path);
        let Some(edit) = self.edits.get(&change.path) else {
            return is_behind
                && self.trouble.as_ref().is_some_and(|(path, _)| *path == change.path);
        };
        // These may last for days, or are nobody's work, so they hold back only themselves.
        let may_be_passed = || {
            (edit.is_open && change.old.is_some())
                || self.is_derived(change.path.as_ref(), edit.base)
                || (edit.stat.is_none() && self.placeholder(change.path.as_ref()).is_some())
        };
        is_behind && !(edit.status == EditStatus::Saved && !edit.is_private() && may_be_passed())
    }

    /// Whether all that stands in the way of a new file is `going`.
    fn has_room_for(&self, change: &Change, seen: OnDisk, going: &BTreeSet<BString>) -> bool {
        let path = &change.path;
        match seen {
            _ if change.new.is_none() || !self.is_due(path) => true,
            OnDisk::Obstructed => self.is_below_any(path, going),
            OnDisk::Absent => self.files.files_in(path.as_ref()).all(|file| going.contains(&file)),
            OnDisk::File(_) | OnDisk::Impossible => true,
        }
    }

    fn is_below_any(&self, path: &BString, files: &BTreeSet<BString>) -> bool {
        let mut folders = folders_above(path.as_ref());
        folders.any(|folder| files.contains(folder.trim_end_with(|c| c == '/').as_bstr()))
    }

    /// Whether a plan's files are still as they were when it was made.
    pub(crate) fn is_as_planned(&self, files: &[Staged]) -> bool {
        files.iter().map(|file| &file.replacement).all(|file| {
            let is_same =
                |now| now == file.seen || (now == OnDisk::Obstructed && file.old.is_none());
            self.behind.get(&file.path) == Some(&file.old)
                && self.files.look(file.path.as_ref()).is_ok_and(is_same)
        })
    }

    /// Swaps the files in. One that cannot be is left behind, to be tried again. Returns the others.
    pub(crate) fn put_files(&mut self, files: Vec<Staged>) -> Vec<BString> {
        let mut written = Vec::new();
        for file in files {
            let path = file.replacement.path.clone();
            match self.put(file) {
                Ok(is_written) => written.extend(is_written.then(|| path.clone())),
                Err(error) => self.trouble = Some((path.clone(), error.to_string())),
            }
            // Renaming has changed the file's stat.
            self.unvouched.insert(path);
        }
        written
    }

    /// Takes note that the branch and the index have moved.
    pub(crate) fn caught_up(
        &mut self,
        baselines: &Baselines,
        entries: &IndexUpdates,
    ) -> Result<()> {
        for (path, entry) in entries {
            self.early.remove(path);
            if let Some(base) = self.behind.get(path).copied().flatten()
                && entry.is_none_or(|(file, _)| file != base)
            {
                self.leave_behind(path.as_ref(), base);
            }
        }
        entries.keys().try_for_each(|path| self.note_rules(baselines, path.as_ref()))
    }

    /// Notes a rule file's new text at once, or a person's later change would seem to be to the old.
    pub(crate) fn note_rules(&mut self, baselines: &Baselines, path: &BStr) -> Result<()> {
        if is_rule_file(path) { self.exposed.follow_rules(baselines, path) } else { Ok(()) }
    }

    /// Whether a new note's file may be written before git knows of it.
    fn may_write_early(&self, baselines: &Baselines) -> bool {
        let is_blocked = self.obstacle.as_ref().is_some_and(|path| self.behind.contains_key(path));
        (baselines.branch.fork.is_none() && !is_blocked) || self.repo.remote.url().is_none()
    }

    /// Removes the early files that `tree` has, and that are still untracked and untouched. They
    /// come back with the branch, or with the person's own pull.
    pub(crate) fn withdraw(&mut self, tree: Id) -> Result<()> {
        if self.early.is_empty() || self.repo.remote.url().is_none() {
            return Ok(());
        }
        let fresh = (!self.index.is_current()).then(|| Index::read(&self.repo)).transpose()?;
        let index = fresh.map_or_else(|| self.index.clone(), Into::into);
        for path in self.early.clone() {
            let name: &BStr = path.as_ref();
            if self.repo.objects.file(tree, name)?.is_none() {
                continue;
            }
            self.early.remove(&path);
            let seen = self.files.look(name)?;
            let head = self.repo.objects.file(self.tree, name)?;
            if index.staged(name).is_none() && self.is_untouched(name, head)? {
                self.write(name, seen, None, None)?;
            }
        }
        Ok(())
    }

    /// Gives each save that reached a replaced file its place back, to be merged like any other. If
    /// the place holds a save too, it waits until that is committed.
    pub(crate) fn bring_back_late_saves(&mut self, baselines: &mut Baselines) -> Result<()> {
        for late in self.files.late_saves() {
            let (path, name) = (&late.path, late.path.as_bstr());
            let (seen, head) = (self.files.look(name)?, self.repo.objects.file(self.tree, name)?);
            if self.examine(baselines, vec![path.clone()])?
                && !self.edits.contains_key(path)
                && self.files.bring_back(&late, seen, self.base(name, head))?
            {
                self.set_base(path, late.base, head);
                self.early.remove(path);
                late.base.into_iter().for_each(|base| self.leave_behind(name, base));
                self.examine(baselines, vec![path.clone()])?;
            }
        }
        Ok(())
    }
}
