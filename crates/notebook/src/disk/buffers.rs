//! Telling from which version a person made their text, when it is not the one that was on disk.

use std::collections::HashSet;
use std::time::SystemTime;

use bstr::{BStr, ByteSlice};
use cairn_git::{File, Id};
use cairn_merge::undoes;

use super::Disk;
use crate::error::Result;
use crate::stale;

impl Disk {
    /// The older version that `saved`, written at `time`, was made from instead of `base`.
    pub(crate) fn opened_at(
        &self,
        path: &BStr,
        [base, saved]: [Id; 2],
        time: SystemTime,
    ) -> Result<Option<Id>> {
        let (ids, earlier) = self.earlier_texts(path, time);
        if ids.is_empty() {
            return Ok(None);
        }
        let (now, saved) = (self.text(path, base)?, self.text(path, saved)?);
        // Whoever never had a change cannot have meant to take it back.
        let unseen = (0..ids.len()).find(|at| {
            self.rewrites.was_left_at(path, ids[*at]) && undoes(&earlier[*at], &now, &saved)
        });
        Ok(stale::opened_at(&earlier, &now, &saved).or(unseen).map(|at| ids[at]))
    }

    /// Whether the branch went on while the file stayed at `base`, and `saved` lacks lines that
    /// it gained. Nobody can have removed those, however like the branch's version `saved` is: after
    /// a crash, `base` can be older than the person's last save.
    pub(crate) fn has_missed_lines(
        &self,
        path: &BStr,
        [base, branch]: [Option<File>; 2],
        saved: &[u8],
    ) -> Result<bool> {
        let branch = branch.filter(|branch| Some(*branch) != base && branch.is_regular());
        let (Some(base), Some(branch)) = (base, branch) else { return Ok(false) };
        if !self.rewrites.was_left_at(path, base.id) && !self.index.never_checked_out(path) {
            return Ok(false);
        }
        let (base, branch) = (self.repo.read(base.id)?, self.repo.read(branch.id)?);
        let had: HashSet<_> = base.lines().chain(saved.lines()).collect();
        Ok(branch.lines().any(|line| !had.contains(line)))
    }

    /// A save that holds the other writers' changes shows that its editor has seen them.
    pub(super) fn heed_save(&mut self, path: &BStr, base: Id, saved: &[u8]) -> Result<()> {
        let (_, earlier) = self.earlier_texts(path, SystemTime::now());
        if !earlier.is_empty() {
            let now = self.text(path, base)?;
            if !earlier.iter().any(|text| undoes(text, &now, saved)) {
                self.rewrites.forget(path);
            }
        }
        Ok(())
    }

    /// A version that `git gc` has pruned is passed over.
    fn earlier_texts(&self, path: &BStr, time: SystemTime) -> (Vec<Id>, Vec<Vec<u8>>) {
        let ids = self.rewrites.earlier(path, time).into_iter();
        ids.filter_map(|id| Some((id, self.text(path, id).ok()?))).unzip()
    }

    /// A version as people read it.
    pub(super) fn text(&self, path: &BStr, version: Id) -> Result<Vec<u8>> {
        let stored = self.repo.read(version)?;
        let smudged = self.filter(path)?.and_then(|it| it.smudge(&self.repo, path, &stored).ok());
        Ok(smudged.unwrap_or(stored))
    }
}
