//! The differences between two sequences, at a cost that follows their length.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, NoSliderHeuristic, Token};

/// The most items, of both sequences together, that one search may cover. The search is worse
/// than linear: on a megabyte of shuffled lines it would hold up the writer for many seconds.
const SEARCH_ITEMS: usize = 4096;

/// The items `old` of the earlier sequence became the items `new` of the later one.
#[derive(Clone, Debug)]
pub(crate) struct Hunk {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

/// The differences, in order. Long sequences are first cut at items that each has exactly once.
/// A stretch that is still too long counts as one change, which at worst costs a conflict.
pub(crate) fn diff<T: Eq + Hash + Default>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let (old, new, tokens) = (&input.before, &input.after, input.interner.num_tokens());

    let is_long = old.len() + new.len() > SEARCH_ITEMS;
    let cuts = if is_long { anchors(old, new, tokens) } else { Vec::new() };
    let mut hunks = Vec::new();
    let mut start = [0, 0];
    for end in cuts.into_iter().chain([[old.len(), new.len()]]) {
        let found = search(&old[start[0]..end[0]], &new[start[1]..end[1]], tokens);
        hunks.extend(found.into_iter().map(|Hunk { old, new }| Hunk {
            old: start[0] + old.start..start[0] + old.end,
            new: start[1] + new.start..start[1] + new.end,
        }));
        start = end.map(|position| position + 1);
    }
    hunks
}

fn search(old: &[Token], new: &[Token], tokens: u32) -> Vec<Hunk> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let whole = Hunk { old: start..old.len() - end, new: start..new.len() - end };
    match whole.old.len() + whole.new.len() {
        0 => Vec::new(),
        1..=SEARCH_ITEMS => {
            let mut diff = Diff::default();
            diff.compute_with(Algorithm::Myers, old, new, tokens);
            // A hunk that could stand in several places takes the same one on both sides.
            diff.postprocess_with(old, new, NoSliderHeuristic);
            let widen = |range: Range<u32>| range.start as usize..range.end as usize;
            let hunks = diff.hunks();
            hunks.map(|hunk| Hunk { old: widen(hunk.before), new: widen(hunk.after) }).collect()
        }
        _ => vec![whole],
    }
}

/// Both positions of items that each sequence has once: as many as keep their order, found by
/// patience sorting.
fn anchors(old: &[Token], new: &[Token], tokens: u32) -> Vec<[usize; 2]> {
    let mut counts = vec![[0_u8; 2]; tokens as usize];
    let mut in_new = vec![0; tokens as usize];
    for (side, items) in [old, new].into_iter().enumerate() {
        for (position, token) in items.iter().enumerate() {
            let count = &mut counts[token.0 as usize][side];
            *count = count.saturating_add(1);
            in_new[token.0 as usize] = position;
        }
    }
    let partner = |position: usize| in_new[old[position].0 as usize];
    let mut pile_tops: Vec<usize> = Vec::new();
    let mut previous = vec![None; old.len()];
    for position in (0..old.len()).filter(|&at| counts[old[at].0 as usize] == [1, 1]) {
        let pile = pile_tops.partition_point(|&top| partner(top) < partner(position));
        previous[position] = pile_tops[..pile].last().copied();
        match pile_tops.get_mut(pile) {
            Some(top) => *top = position,
            None => pile_tops.push(position),
        }
    }
    let chain = std::iter::successors(pile_tops.last().copied(), |&position| previous[position]);
    let mut anchors: Vec<_> = chain.map(|position| [position, partner(position)]).collect();
    anchors.reverse();
    anchors
}
