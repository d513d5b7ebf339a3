//! Two insertions at one place.
//!
//! They often share lines, because one side holds a rebased copy of the other's commit, and those
//! must appear once. But unrelated insertions share lines too (blank ones, code fences, the fields
//! of a template), and folding those together would shuffle one insertion into the other.

use std::ops::Range;

use crate::diff::diff;
use crate::line::Line;

/// Both insertions, published first. `above` is the unchanged text that they follow.
pub(crate) fn union<'a>(
    above: &[Line<'a>],
    published: &[Line<'a>],
    local: &[Line<'a>],
) -> Vec<Line<'a>> {
    for (whole, part) in [(published, local), (local, published)] {
        if whole.starts_with(part) || whole.ends_with(part) {
            return whole.to_vec();
        }
    }
    // Two machines that have joined the same insertions may each have put its own side first.
    if sorted_blocks(published) == sorted_blocks(local) {
        return published.to_vec();
    }
    // An insertion that ends like the text above it may really begin further up, with that line
    // as its opening. Its blocks cannot be told then, but one after the other is right either way.
    let last_text = |lines: &[Line<'a>]| lines.iter().rfind(|line| !line.is_blank()).copied();
    if last_text(above) == last_text(published) && last_text(above) == last_text(local) {
        return [published, local].concat();
    }

    let mut lines = Vec::new();
    let mut done = [0, 0];
    for [in_published, in_local] in shared_runs(published, local) {
        let own = [&published[done[0]..in_published.start], &local[done[1]..in_local.start]];
        let under_different_headings = own.iter().all(|own| own.iter().any(Line::is_heading))
            && !published[in_published.start].is_heading();
        if !under_different_headings {
            push_both(&mut lines, own);
            lines.extend_from_slice(&published[in_published.clone()]);
            done = [in_published.end, in_local.end];
        }
    }
    push_both(&mut lines, [&published[done[0]..], &local[done[1]..]]);
    lines
}

/// Adds one run after the other without doubling the blank lines between them.
fn push_both<'a>(lines: &mut Vec<Line<'a>>, [first, second]: [&[Line<'a>]; 2]) {
    let leading = second.iter().take_while(|line| line.is_blank()).count();
    let trailing = first.iter().rev().take_while(|line| line.is_blank()).count();
    if trailing == first.len() && leading < second.len() {
        lines.extend_from_slice(second);
    } else if leading == second.len() {
        lines.extend_from_slice(first);
    } else {
        lines.extend_from_slice(first);
        lines.extend_from_slice(&second[leading.min(trailing)..]);
    }
}

/// The lines of each run of blocks that both insertions have, and that begins or ends one of them.
fn shared_runs(published: &[Line], local: &[Line]) -> Vec<[Range<usize>; 2]> {
    let blocks = [published, local].map(blocks);
    let differences = diff(block_texts(published, &blocks[0]), block_texts(local, &blocks[1]));
    let counts = [blocks[0].len(), blocks[1].len()];

    let starts = differences.iter().map(|hunk| [hunk.old.end, hunk.new.end]);
    let ends = differences.iter().map(|hunk| [hunk.old.start, hunk.new.start]);
    let runs = [[0, 0]].into_iter().chain(starts).zip(ends.chain([counts]));
    runs.filter(|(start, end)| start != end)
        .filter(|(start, end)| (0..2).any(|side| start[side] == 0 || end[side] == counts[side]))
        .map(|(start, end)| {
            [0, 1].map(|side| blocks[side][start[side]].start..blocks[side][end[side] - 1].end)
        })
        .collect()
}

fn sorted_blocks<'a>(lines: &[Line<'a>]) -> Vec<Vec<&'a [u8]>> {
    let mut texts: Vec<_> = block_texts(lines, &blocks(lines)).collect();
    texts.sort();
    texts
}

fn block_texts<'a>(
    lines: &[Line<'a>],
    blocks: &[Range<usize>],
) -> impl Iterator<Item = Vec<&'a [u8]>> {
    blocks.iter().map(|block| lines[block.clone()].iter().map(|line| line.text).collect())
}

/// The pieces that are never cut: a code block, or a line with what is indented under it.
fn blocks(lines: &[Line]) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut open_fence = None;
    for (n, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_blank()) {
        match blocks.last_mut() {
            Some(block) if open_fence.is_some() || line.indent() > lines[block.start].indent() => {
                block.end = n + 1;
            }
            _ => blocks.push(n..n + 1),
        }
        open_fence = match (open_fence, line.fence()) {
            (Some(open), Some(fence)) if fence.starts_with(open) => None,
            (open, fence) => open.or(fence),
        };
    }
    blocks
}
