//! Saves from an editor that had not seen another writer's change: telling one, and keeping both.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Edits, Signature};
use cairn_merge::{Rival, merge_around_clashes, merge_file, only_takes_back, undoes};
use cairn_note::NotePath;

use crate::merging::origin_of;
use crate::snapshot::Snapshot;

/// How long an editor's buffer is expected to stay open.
pub const WINDOW: Duration = Duration::from_secs(24 * 3600);

/// How many of a note's earlier versions a save is compared with.
pub const VERSIONS: usize = 64;

/// New contents; `None` deletes.
type Files = BTreeMap<BString, Option<Vec<u8>>>;

/// Which of the `earlier` texts, oldest first, `saved` was made from, if it was not made from `now`.
pub fn opened_at(earlier: &[Vec<u8>], now: &[u8], saved: &[u8]) -> Option<usize> {
    let at = earlier.iter().position(|text| undoes(text, now, saved))?;
    let is_meant = [0, at].iter().any(|first| only_takes_back(&earlier[*first], now, saved));
    // The versions that are dropped from a full list are those after the first. Too old a one only
    // makes both sides seem to have made a change; too new a one would lose that change.
    (!is_meant).then_some(if at == 1 && earlier.len() >= VERSIONS { 0 } else { at })
}

/// Whether the two share a line that is not blank.
pub fn has_a_line_of(text: &[u8], other: &[u8]) -> bool {
    let lines: HashSet<_> = other.lines().filter(|line| !line.trim_ascii().is_empty()).collect();
    text.lines().any(|line| lines.contains(line))
}

/// A stale save, with its texts as git stores them.
pub struct StaleSave<'a> {
    /// The note.
    pub path: &'a BStr,
    /// Who saved it.
    pub author: &'a Signature,
    /// The version that the editor had opened.
    pub opened: &'a [u8],
    /// What the note is to hold.
    pub page: &'a [u8],
}

impl StaleSave<'_> {
    /// The siblings and the task that keep what the save takes out of `head`'s version. A conflict
    /// from the same person's last stale save gives way to this one, which then holds both changes.
    pub fn keep_both(&self, head: &Snapshot) -> Result<Files> {
        let Self { path, author, opened, page } = *self;
        let repo = &head.repo;
        let Some(theirs) = repo.objects.file(head.tree, path)? else { return Ok(Files::new()) };
        let theirs = repo.objects.read(theirs.id)?;
        let sides = merge_around_clashes(path, opened, &theirs, page);
        let mut with_theirs = sides.map_or(theirs, |[with_theirs, _]| with_theirs);
        let mut files = Files::new();
        if let Some((gone, [kept, displaced])) = self.last_conflict(head)
            && let Some(both) = merge_file(path, &kept, &displaced, &with_theirs)
        {
            with_theirs = both;
            files.extend(gone.iter().map(|path| (path.as_str().into(), None)));
        }
        if with_theirs == page {
            return Ok(Files::new());
        }
        let origin = origin_of(&repo.history.last_change(head.commit, path)?.author);
        let kept = Rival { bytes: page, origin: origin_of(author) };
        let new = cairn_merge::keep_both(path, kept, Rival { bytes: &with_theirs, origin });
        files.extend(new.into_iter().map(|(path, bytes)| (path, Some(bytes))));
        Ok(files)
    }

    /// As [`Self::keep_both`], with the files stored.
    pub fn store_both(&self, head: &Snapshot) -> Result<Edits> {
        let store = |bytes: Option<Vec<u8>>| {
            bytes.map(|text| head.repo.objects.put_file(&text)).transpose()
        };
        let files = self.keep_both(head)?;
        if !files.is_empty() {
            tracing::warn!(path = %self.path, "a save undid another's change; see `cairn conflicts`");
        }
        files.into_iter().map(|(path, bytes)| Ok((path, store(bytes)?))).collect()
    }

    /// The conflict from this person's last stale save: its files, and the texts of its sides.
    fn last_conflict(&self, head: &Snapshot) -> Option<(Vec<NotePath>, [Vec<u8>; 2])> {
        let read = |path: &NotePath| {
            head.repo.objects.read(head.blob_of(&*head.catalog.get(path.as_str())?)).ok()
        };
        let mut open = head.catalog.conflicts();
        open.retain(|conflict| conflict.path.as_str() == self.path);
        open.iter().find_map(|conflict| {
            let (task, [kept, displaced]) = (conflict.task.as_ref()?, &conflict.sides[..]) else {
                return None;
            };
            let text = String::from_utf8(read(task)?).ok()?;
            let is_own = cairn_merge::is_stale_task(text.as_bytes())
                && cairn_merge::author_in_task(&text, kept.as_str())? == self.author.name;
            let is_shared =
                |side| open.iter().any(|other| other != conflict && other.sides.contains(side));
            let sides = [kept, displaced].into_iter().filter(|side| !is_shared(*side));
            let files = sides.chain([task]).cloned().collect();
            is_own.then_some((files, [read(kept)?, read(displaced)?]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opened(earlier: &[&str], now: &str, saved: &str) -> Option<usize> {
        let lines = |words: &str| words.replace(' ', "\n").into_bytes();
        let earlier = Vec::from_iter(earlier.iter().map(|text| lines(text)));
        opened_at(&earlier, &lines(now), &lines(saved))
    }

    #[test]
    fn a_buffer_is_traced_to_the_version_that_it_was_opened_at() {
        let (earlier, now) = (["top", "top x", "top x y"], "top x y z");
        assert_eq!(opened(&earlier, now, "mine top"), Some(0));
        assert_eq!(opened(&earlier, now, "mine top x"), Some(1));
        assert_eq!(opened(&earlier, now, "mine top x y"), Some(2));
    }

    #[test]
    fn a_removal_is_meant_if_it_is_all_that_a_save_does_or_a_later_change_stays() {
        let (earlier, now) = (["top", "top x", "top x y"], "top x y z");
        for saved in ["top", "top x", "top y", "top x y", "mine top z", "mine top x y z"] {
            assert_eq!(opened(&earlier, now, saved), None, "{saved}");
        }
    }
}
