//! What one side changed, in pieces as small as can be told apart.

use std::ops::Range;

use crate::diff::{Hunk, diff};
use crate::line::Line;

/// The most lines that a hunk may gain or lose and still be searched for the lines it rewrote.
/// The search reads the hunk once for each, so this keeps it linear.
const ALIGNMENT_SLACK: usize = 32;

/// The changes from `old` to `new`, in order. A diff joins neighbouring changes into one hunk;
/// here they come apart again, so that only changes to the very same line overlap.
pub(crate) fn changes(old: &[Line], new: &[Line]) -> Vec<Hunk> {
    let mut pieces = Vec::new();
    for hunk in diff(old.iter().map(|line| line.text), new.iter().map(|line| line.text)) {
        let (was, is) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
        let rewritten = was.len().min(is.len());
        let Some(offset) = alignment(was, is) else {
            pieces.push(hunk);
            continue;
        };
        let (from, to) = if was.len() > is.len() {
            (hunk.old.start + offset, hunk.new.start)
        } else {
            (hunk.old.start, hunk.new.start + offset)
        };
        push_remainder(&mut pieces, old, hunk.old.start..from, hunk.new.start..to);
        pieces.extend(
            (0..rewritten).map(|n| Hunk { old: from + n..from + n + 1, new: to + n..to + n + 1 }),
        );
        let (from, to) = (from + rewritten, to + rewritten);
        push_remainder(&mut pieces, old, from..hunk.old.end, to..hunk.new.end);
    }
    pieces
}

/// Adds a pure insertion or removal. A removed section stays in one piece: a line that the other
/// side put into it would otherwise end up, unnoticed, under some other heading.
fn push_remainder(pieces: &mut Vec<Hunk>, lines: &[Line], old: Range<usize>, new: Range<usize>) {
    let is_structure = |line: &Line| line.is_heading() || line.fence().is_some();
    if !new.is_empty() || lines[old.clone()].iter().any(is_structure) {
        pieces.push(Hunk { old, new });
    } else {
        pieces.extend(old.map(|n| Hunk { old: n..n + 1, new: new.clone() }));
    }
}

/// A hunk that grew, as the lines that it rewrote and the whole blocks that it added above and
/// below them. A line that was rewritten beyond recognition is taken to have stayed first.
pub(crate) fn apart_from_additions(hunk: &Hunk, old: &[Line], new: &[Line]) -> Vec<Hunk> {
    let (was, is) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
    if was.is_empty() || is.len() <= was.len() {
        return vec![hunk.clone()];
    }
    let mut is_fenced = false;
    let mut can_cut = Vec::with_capacity(is.len());
    for line in is {
        can_cut.push(!is_fenced && line.starts_block() && line.indent() <= was[0].indent());
        is_fenced ^= line.fence().is_some();
    }
    let offsets = (0..=(is.len() - was.len()).min(ALIGNMENT_SLACK))
        .filter(|&at| at == 0 || can_cut[at] || (can_cut[at - 1] && is[at - 1].is_blank()));
    let start = offsets.rev().max_by_key(|&at| likeness(was, &is[at..])).unwrap_or_default();
    let end = (start + was.len()..is.len()).find(|&at| can_cut[at]).unwrap_or(is.len());
    let (start, end) = (hunk.new.start + start, hunk.new.start + end);
    let mut pieces = vec![Hunk { old: hunk.old.start..hunk.old.start, new: hunk.new.start..start }];
    if end - start == was.len() {
        let lines = hunk.old.clone().zip(start..end);
        pieces.extend(lines.map(|(old, new)| Hunk { old: old..old + 1, new: new..new + 1 }));
    } else {
        pieces.push(Hunk { old: hunk.old.clone(), new: start..end });
    }
    pieces.push(Hunk { old: hunk.old.end..hunk.old.end, new: end..hunk.new.end });
    pieces.retain(|piece| !piece.new.is_empty());
    pieces
}

fn likeness(a: &[Line], b: &[Line]) -> usize {
    a.iter().zip(b).map(|(a, b)| a.likeness(b)).sum()
}

/// Where the shorter of two runs lies within the longer, if it is recognisably a rewording.
fn alignment(a: &[Line], b: &[Line]) -> Option<usize> {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let slack = long.len() - short.len();
    if short.is_empty() || slack == 0 {
        return Some(0);
    }
    if slack > ALIGNMENT_SLACK {
        return None;
    }
    let likeness_at = |offset: usize| likeness(short, &long[offset..]);
    // Reversed, so that the first of equally good offsets wins.
    let best = (0..=slack).rev().max_by_key(|&offset| likeness_at(offset))?;
    let bytes: usize = short.iter().map(|line| line.text.len()).sum();
    (2 * likeness_at(best) >= bytes).then_some(best)
}
