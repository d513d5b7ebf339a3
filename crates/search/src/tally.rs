//! A number for each document, cheap to fill and to empty whether few have one or all do.
//!
//! A common word is in most notes, and then arithmetic on whole blocks, which the compiler turns
//! into vector instructions, is several times quicker than visiting the notes one by one.

use crate::searcher::Doc;

const LANES: usize = 16;
const WORD: usize = u64::BITS as usize;

type Block = [f32; LANES];

pub(crate) struct Tally {
    blocks: Vec<Block>,
    /// A bit for each block that may hold anything but zeros.
    touched: Vec<u64>,
}

fn ones((number, mut word): (usize, u64)) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = word.trailing_zeros() as usize;
        word &= word.checked_sub(1)?;
        Some(number * WORD + bit)
    })
}

impl Tally {
    pub(crate) fn new(docs: usize) -> Self {
        let blocks = docs.div_ceil(LANES);
        Self { blocks: vec![[0.0; LANES]; blocks], touched: vec![0; blocks.div_ceil(WORD)] }
    }

    fn touched(&self) -> impl Iterator<Item = usize> {
        self.touched.iter().copied().enumerate().flat_map(ones)
    }

    fn touch(&mut self, block: usize) -> &mut Block {
        self.touched[block / WORD] |= 1 << (block % WORD);
        &mut self.blocks[block]
    }

    pub(crate) fn add(&mut self, doc: Doc, amount: f32) {
        self.touch(doc / LANES)[doc % LANES] += amount;
    }

    /// How many documents have at least `least`, which is above zero.
    pub(crate) fn count(&self, least: f32) -> usize {
        let in_block = |block: usize| {
            self.blocks[block].iter().map(|score| u32::from(*score >= least)).sum::<u32>()
        };
        self.touched().map(in_block).sum::<u32>() as usize
    }

    /// Makes each number `join(it, other's)`. That must leave it as it is where the other's is zero.
    pub(crate) fn take_in(&mut self, other: &Self, join: impl Fn(f32, f32) -> f32) {
        other.touched().for_each(|block| {
            let (own, theirs) = (self.touch(block), other.blocks[block]);
            *own = std::array::from_fn(|lane| join(own[lane], theirs[lane]));
        });
    }

    /// Makes each number `change(it, other's)`. That must leave a zero as it is.
    pub(crate) fn adjust(&mut self, other: &Self, change: impl Fn(f32, f32) -> f32) {
        self.touched.iter().copied().enumerate().flat_map(ones).for_each(|block| {
            let (own, theirs) = (&mut self.blocks[block], other.blocks[block]);
            *own = std::array::from_fn(|lane| change(own[lane], theirs[lane]));
        });
    }

    pub(crate) fn clear(&mut self) {
        let touched = self.touched.iter_mut().map(std::mem::take).enumerate().flat_map(ones);
        touched.for_each(|block| self.blocks[block] = [0.0; LANES]);
    }

    /// Removes and returns the highest numbers: `count` or more, or else all, and never only some
    /// of those that tie.
    pub(crate) fn take_highest(&mut self, count: usize) -> Vec<(Doc, f32)> {
        // The bits of numbers that are not negative are in the same order as the numbers.
        let peak = |block: usize| {
            self.blocks[block].iter().fold(0, |peak, score| score.to_bits().max(peak))
        };
        let mut peaks: Vec<_> = self.touched().map(|block| (peak(block), block)).collect();
        let cut = peaks.len().checked_sub(count.max(1));
        let floor =
            cut.map_or(0, |cut| peaks.select_nth_unstable_by_key(cut, |peak| peak.0).1.0).max(1);

        let mut highest = Vec::new();
        for (_, block) in peaks.into_iter().filter(|(peak, _)| *peak >= floor) {
            for (lane, score) in self.blocks[block].iter_mut().enumerate() {
                if score.to_bits() >= floor {
                    highest.push((block * LANES + lane, std::mem::take(score)));
                }
            }
        }
        highest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_come_first_with_their_ties_and_each_comes_once() {
        let (mut tally, number) = (Tally::new(5000), |doc: Doc| (doc * 7919 % 300) as f32);
        (0..5000).step_by(3).for_each(|doc| tally.add(doc, number(doc)));
        let (mut left, mut lowest) = (tally.count(1.0), f32::INFINITY);
        assert_eq!(left, (0..5000).step_by(3).filter(|doc| number(*doc) > 0.0).count());

        while left > 0 {
            let batch = tally.take_highest(10);
            assert!(batch.len() >= left.min(10));
            assert!(batch.iter().all(|(doc, score)| *score == number(*doc) && *score < lowest));
            lowest = batch.iter().map(|(_, score)| *score).fold(lowest, f32::min);
            left -= batch.len();
        }
        assert_eq!(tally.take_highest(10), []);
    }
}
