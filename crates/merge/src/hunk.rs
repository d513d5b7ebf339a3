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
    let likeness_at = |offset: usize| -> usize {
        short.iter().zip(&long[offset..]).map(|(a, b)| a.likeness(b)).sum()
    };
    // Reversed, so that the first of equally good offsets wins.
    let best = (0..=slack).rev().max_by_key(|&offset| likeness_at(offset))?;
    let bytes: usize = short.iter().map(|line| line.text.len()).sum();
    (2 * likeness_at(best) >= bytes).then_some(best)
}
