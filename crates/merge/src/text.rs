//! The three-way merge of lines.

use std::ops::Range;

use crate::diff::Hunk;
use crate::line::{self, Line};
use crate::union::union;
use crate::{Side, hunk};

/// When two different changes to one place are both kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Union {
    /// In code and data, two additions that are each right may be wrong together.
    Never,
    OfInsertions,
    Always,
}

/// Merges base, published and local. Every line of the result is ended. Lines that clash are the
/// `favoured` side's; without one they make the result `None`.
pub(crate) fn merge(versions: [&[u8]; 3], rule: Union, favoured: Option<Side>) -> Option<Vec<u8>> {
    let [base, published, local] = versions.map(line::split);
    let sides = [&published[..], &local[..]];
    let mut changes = sides.map(|side| hunk::changes(&base, side));
    if favoured.is_some() && rule == Union::OfInsertions {
        changes = narrowed(&base, sides, &changes);
    }
    let mut pending = [&changes[0][..], &changes[1][..]];
    let mut merged = Vec::new();
    let mut done = 0;
    while let Some((range, hunks)) = next_overlap(&mut pending) {
        merged.extend_from_slice(&base[done..range.start]);
        let texts = [0, 1].map(|side| apply(&base, range.clone(), hunks[side], sides[side]));
        if !push_agreed(&mut merged, range.len(), hunks, &texts, rule) {
            merged.extend(&texts[favoured?.index()]);
        }
        done = range.end;
    }
    merged.extend_from_slice(&base[done..]);
    Some(line::join(&merged))
}

/// Adds what `replaced` lines of the base become, given each side's hunks and text for them.
/// Returns false, and adds nothing, if the sides clash.
fn push_agreed<'a>(
    merged: &mut Vec<Line<'a>>,
    replaced: usize,
    [by_published, by_local]: [&[Hunk]; 2],
    [first, second]: &[Vec<Line<'a>>; 2],
    rule: Union,
) -> bool {
    if by_local.is_empty() || first == second {
        merged.extend(first);
    } else if by_published.is_empty() {
        merged.extend(second);
    } else if by_published.iter().chain(by_local).any(|hunk| !hunk.new.is_empty()) {
        // Both may have made one and the same change, and then inserted below it.
        let agreed = first
            .get(..replaced)
            .filter(|start| second.starts_with(start) && !start.last().is_some_and(Line::is_blank));
        let agreed = match (rule, agreed) {
            (Union::Never, _) | (Union::OfInsertions, None) => return false,
            (_, agreed) => agreed.unwrap_or_default(),
        };
        merged.extend_from_slice(agreed);
        merged.extend(union(merged, &first[agreed.len()..], &second[agreed.len()..]));
    }
    true
}

/// The changes, with what was only added beside a clash taken out of it.
fn narrowed(base: &[Line], sides: [&[Line]; 2], changes: &[Vec<Hunk>; 2]) -> [Vec<Hunk>; 2] {
    let mut pending = [&changes[0][..], &changes[1][..]];
    let mut narrowed = [Vec::new(), Vec::new()];
    while let Some((range, hunks)) = next_overlap(&mut pending) {
        let texts = [0, 1].map(|side| apply(base, range.clone(), hunks[side], sides[side]));
        let agree = push_agreed(&mut Vec::new(), range.len(), hunks, &texts, Union::OfInsertions);
        for side in 0..2 {
            for hunk in hunks[side] {
                if agree {
                    narrowed[side].push(hunk.clone());
                } else {
                    narrowed[side].extend(hunk::apart_from_additions(hunk, base, sides[side]));
                }
            }
        }
    }
    narrowed
}

/// Takes the next hunk and all that overlap it, with the base lines they cover together. Hunks
/// that merely touch do not overlap, except for two insertions at one place.
fn next_overlap<'a>(pending: &mut [&'a [Hunk]; 2]) -> Option<(Range<usize>, [&'a [Hunk]; 2])> {
    let firsts = pending.iter().filter_map(|hunks| hunks.first());
    let mut range = firsts.min_by_key(|hunk| (hunk.old.start, hunk.old.end))?.old.clone();
    let mut taken = [0, 0];
    while let Some((side, hunk)) = (0..2).find_map(|side| {
        let hunk = pending[side].get(taken[side])?;
        (hunk.old.start < range.end || hunk.old == range).then_some((side, hunk))
    }) {
        range.end = range.end.max(hunk.old.end);
        taken[side] += 1;
    }
    let overlapping = [0, 1].map(|side| &pending[side][..taken[side]]);
    *pending = [0, 1].map(|side| &pending[side][taken[side]..]);
    Some((range, overlapping))
}

/// What one side made of the base lines in `range`.
fn apply<'a>(
    base: &[Line<'a>],
    range: Range<usize>,
    hunks: &[Hunk],
    side: &[Line<'a>],
) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    let mut done = range.start;
    for hunk in hunks {
        lines.extend_from_slice(&base[done..hunk.old.start]);
        lines.extend_from_slice(&side[hunk.new.clone()]);
        done = hunk.old.end;
    }
    lines.extend_from_slice(&base[done..range.end]);
    lines
}
