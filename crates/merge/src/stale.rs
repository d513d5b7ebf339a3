//! Saves from an editor that had not seen another writer's change.

use std::collections::{BTreeMap, HashMap};

use bstr::{BStr, BString, ByteSlice};

use crate::conflict::Cause;
use crate::line::{self, Line};
use crate::{Origin, hunk, task};

/// Whether `saved` lacks the whole change from `before` to `after`, as a buffer opened at `before`
/// would. Someone who kept or built on part of the change has seen it.
pub fn undoes(before: &[u8], after: &[u8], saved: &[u8]) -> bool {
    let versions = [before, after, saved].map(|text| line::split(line::without_bom(text)));
    let counts = line_counts(&versions);
    let [before, after, saved] = &versions;
    let count = |line: &Line| counts.get(line.text).copied().unwrap_or_default();
    let is_gained = |line: &&Line| matches!(count(line), [before, after, _] if after > before);
    let is_lost = |line: &&Line| matches!(count(line), [before, after, _] if after < before);
    let holds = |line: &Line| matches!(count(line), [b, a, saved] if saved.cmp(&b) == a.cmp(&b));

    let mut lacks_change = false;
    for hunk in hunk::changes(before, after) {
        let (old, new) = (&before[hunk.old], &after[hunk.new]);
        let (gained, lost) = (new.iter().filter(is_gained), old.iter().filter(is_lost));
        // A line that was reworded on both sides could have been so from either version.
        if gained.clone().any(holds) || (new.is_empty() && lost.clone().any(holds)) {
            return false;
        }
        lacks_change |=
            lost.clone().any(|line| !holds(line)) || (lost.count() == 0 && gained.count() > 0);
    }
    let is_new = |line: &Line| !line.is_blank() && count(line)[0] == 0;
    lacks_change
        && !hunk::changes(after, saved).into_iter().any(|hunk| {
            let mut rewritten = after[hunk.old].iter().zip(&saved[hunk.new]);
            rewritten.any(|(old, new)| is_new(old) && is_new(new) && builds_on(new, old))
        })
}

/// Whether all that `saved` does to `now` is to take back changes that were made since `first`.
/// That is meant: nobody saves an old buffer in which they have typed nothing.
pub fn only_takes_back(first: &[u8], now: &[u8], saved: &[u8]) -> bool {
    let [first, now, saved] = [first, now, saved].map(|text| {
        let mut lines = line::split(line::without_bom(text));
        lines.retain(|line| !line.is_blank());
        lines
    });
    let mut gained: HashMap<&[u8], isize> = HashMap::new();
    now.iter().for_each(|line| *gained.entry(line.text).or_default() += 1);
    first.iter().for_each(|line| *gained.entry(line.text).or_default() -= 1);
    let gain = |line: &Line| gained.get(line.text).copied().unwrap_or(0);
    saved == first
        || hunk::changes(&now, &saved).into_iter().all(|hunk| {
            now[hunk.old].iter().all(|line| gain(line) > 0)
                && saved[hunk.new].iter().all(|line| gain(line) < 0)
        })
}

/// `base` with the lines that `saved` adds to it and that `head` has already: the base for a save
/// whose recorded one is too old, from which those lines would be merged a second time. A line that
/// occurs more than once is left out, since two writers may each have added it.
pub fn with_merged_lines(base: &[u8], saved: &[u8], head: &[u8]) -> Vec<u8> {
    let versions = [base, saved, head].map(|text| line::split(line::without_bom(text)));
    let (counts, [base, saved, _]) = (line_counts(&versions), &versions);
    let is_merged = |line: &&Line| counts.get(line.text) == Some(&[0, 1, 1]);
    let (mut lines, mut done) = (Vec::new(), 0);
    for hunk in hunk::changes(base, saved) {
        lines.extend_from_slice(&base[done..hunk.old.end]);
        lines.extend(saved[hunk.new].iter().filter(is_merged));
        done = hunk.old.end;
    }
    lines.extend_from_slice(&base[done..]);
    line::join(&lines)
}

/// How often each line that is not blank occurs in each version.
fn line_counts<'a>(versions: &[Vec<Line<'a>>; 3]) -> HashMap<&'a [u8], [usize; 3]> {
    let mut counts: HashMap<&[u8], [usize; 3]> = HashMap::new();
    for (version, lines) in versions.iter().enumerate() {
        for line in lines.iter().filter(|line| !line.is_blank()) {
            counts.entry(line.text).or_default()[version] += 1;
        }
    }
    counts
}

/// Whether `new` is `old` with words added or its box ticked. A looser likeness would take two
/// entries of one log for the same line, and one of them would vanish unnoticed.
fn builds_on(new: &Line, old: &Line) -> bool {
    new.likeness(old) == old.text.len() || old.text.replacen("[ ]", "[x]", 1) == new.text
}

/// Whether a task is one that [`keep_both`] wrote.
pub fn is_stale_task(task: &[u8]) -> bool {
    task.contains_str(task::STALE_SAVE)
}

/// One of two versions of a file, with who wrote it.
#[derive(Clone, Debug)]
pub struct Rival<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// Its author and time.
    pub origin: Origin,
}

/// The two siblings and the task to write when a stale save, `kept`, replaces `displaced` at
/// `path`. The file at `path` itself is not among them.
pub fn keep_both(path: &BStr, kept: Rival, displaced: Rival) -> BTreeMap<BString, Vec<u8>> {
    let sides = [kept, displaced].map(|rival| (rival.bytes.to_vec(), rival.origin));
    task::files_for(path, sides, Cause::StaleSave)
}
