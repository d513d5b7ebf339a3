//! Merging commits into the head: a person's own, and those that come from the remote.

use std::collections::HashSet;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use cairn_git::{Change, Edits, Id};
use cairn_merge::Side;
use cairn_note::one_line;

use crate::capture::{base_of_file_left_behind, likelier_base};
use crate::disk::Arrival;
use crate::error::Result;
use crate::ledger::cairn;
use crate::refs;
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use crate::stale::{StaleSave, has_a_line_of};
use crate::sync::squash;
use crate::writer::Writer;

impl Writer {
    /// Takes in the person's commits, if the branch still ends at `tip`, which must be durable.
    pub(crate) fn integrate(&mut self, tip: Id) -> Result<()> {
        if !self.is_idle()? || self.branch.tip != Some(tip) {
            return Ok(());
        }
        let Some(fork) = self.branch.fork else { return Ok(()) };
        let (changes, before) =
            (self.repo.diff(fork.base, self.branch.tree)?, self.tip.now.clone());
        let own = self.unpushed_paths(tip, &changes)?;
        match fork.retired {
            None => self.tip.join_from(tip, &self.true_bases(&changes, &own)?)?,
            Some(start) => {
                squash(&mut self.tip, before.commit, Some(start), tip)?;
                self.accept()?;
                self.repo.flush(&[(refs::RETIRED, tip)])?;
            }
        }
        self.note_commits(&before, tip, changes, &own)
    }

    /// Takes in a commit from the remote or from the edit queue.
    pub(crate) fn absorb(&mut self, commit: Id, side: Side) -> Result<()> {
        let before = self.tip.now.clone();
        self.tip.join(commit, side)?;
        self.accept_with(|writer| writer.arrival = Arrival::Fetched)?;
        // It may have brought the person's commits, by way of their own push.
        if let (Some(fork), Some(tip)) = (self.branch.fork, self.branch.tip)
            && self.repo.contains(self.head(), tip)?
        {
            let changes = self.repo.diff(fork.base, self.branch.tree)?;
            self.note_commits(&before, tip, changes, &HashSet::new())?;
        }
        Ok(())
    }

    /// The files that the remote's branch has otherwise than `tip`, as far as the two share history.
    /// The person's pull may have brought the other `changes`.
    fn unpushed_paths(&self, tip: Id, changes: &[Change]) -> Result<HashSet<BString>> {
        let tracked = self.repo.remote(&self.branch.name).tracked()?;
        let shared = tracked.map(|it| self.repo.merge_bases(it, tip)).transpose()?;
        let shared = self.repo.tree_of(shared.and_then(|bases| bases.first().copied()))?;
        let mut paths = HashSet::new();
        for Change { path, new, .. } in changes {
            if self.repo.file(shared, path.as_ref())? != *new {
                paths.insert(path.clone());
            }
        }
        Ok(paths)
    }

    /// The versions that the person worked from, where the branch had others: a save of theirs that
    /// it had yet to get, or an open file that it went past.
    fn true_bases(&self, changes: &[Change], own: &HashSet<BString>) -> Result<Edits> {
        let mut bases = Edits::new();
        let Some(disk) = &self.disk else { return Ok(bases) };
        for Change { path, old, new } in changes.iter().filter(|it| own.contains(&it.path)) {
            let head = self.tip.file(path.as_ref())?;
            let on_disk = disk.base(path.as_ref(), head);
            let Some(new) = new.filter(|new| new.is_regular() && on_disk != *old) else { continue };
            let text = self.repo.read(new.id)?;
            if disk.has_missed_lines(path.as_ref(), [on_disk, *old], &text)? {
                bases.insert(
                    path.clone(),
                    base_of_file_left_behind(&self.repo, &text, [on_disk, *old, head])?,
                );
            } else if old.is_none() || likelier_base(&self.repo, &text, *old, on_disk)? != *old {
                bases.insert(path.clone(), on_disk);
            }
        }
        Ok(bases)
    }

    /// Accepts the tip, which has just taken in the branch's `changes`.
    fn note_commits(
        &mut self,
        before: &Snapshot,
        tip: Id,
        changes: Vec<Change>,
        own: &HashSet<BString>,
    ) -> Result<()> {
        changes.iter().try_for_each(|change| self.keep_what_is_undone(before, tip, change))?;
        let versions = changes.iter().map(|change| (change.path.clone(), change.new)).collect();
        self.note_kept(&versions, |disk| {
            for Change { path, old, .. } in &changes {
                match old.filter(|_| !own.contains(path)) {
                    Some(old) => disk.displace(path.as_ref(), old),
                    None => disk.rewrites.forget(path.as_ref()),
                }
            }
        })
    }

    /// Files a conflict if the person has committed a stale buffer.
    fn keep_what_is_undone(&mut self, before: &Snapshot, tip: Id, change: &Change) -> Result<()> {
        let (repo, path) = (&self.repo, change.path.as_bstr());
        let versions = change.old.zip(change.new).filter(|(_, new)| new.is_regular());
        let (Some(disk), Some((old, new))) = (&self.disk, versions) else { return Ok(()) };
        let Some(opened) = disk.opened_at(path, [old.id, new.id], SystemTime::now())? else {
            return Ok(());
        };
        let (author, Some(page)) = (repo.last_change(tip, path)?.author, self.tip.file(path)?)
        else {
            return Ok(());
        };
        let (opened, page) = (repo.read(opened)?, repo.read(page.id)?);
        // Whoever commits a wholly new text means it.
        if author.email != Settings(repo).identity().1 || !has_a_line_of(&page, &opened) {
            return Ok(());
        }
        let files =
            StaleSave { path, author: &author, opened: &opened, page: &page }.store_both(before)?;
        let message = format!("Keep both versions of {}\n", one_line(&path.to_str_lossy()));
        if files.is_empty() { Ok(()) } else { self.tip.commit(&files, cairn(), message) }
    }
}
