//! Finding the pieces of a fingerprint in a file that has been edited since.

use std::ops::Range;

use crate::fingerprint::{Fingerprint, Piece};
use crate::source::Source;

/// What a neighbour is worth beside a cited line.
const NEIGHBOUR: f32 = 0.4;

/// Two pieces that no longer stand as they did lose the worth of one token, and another for this many
/// by which their distance has changed.
const TOKENS_PER_PENALTY: f32 = 20.0;

/// These two bound the work in a file that repeats itself.
const MOST_PLACES: usize = 256;
const LOOKED_BACK: usize = 256;

/// Where each of [`Fingerprint::pieces`] is now, if anywhere: all in their old order, and close together.
pub(crate) struct Alignment<'a> {
    fingerprint: &'a Fingerprint,
    source: &'a Source,
    pieces: Vec<Piece>,
    /// Wherever each piece stands, in or out of order.
    everywhere: Vec<Vec<usize>>,
    places: Vec<Option<usize>>,
}

impl<'a> Alignment<'a> {
    pub(crate) fn find(fingerprint: &'a Fingerprint, source: &'a Source) -> Self {
        let pieces = Vec::from_iter(fingerprint.pieces().copied());
        let everywhere = everywhere(&pieces, source, fingerprint.cited_range());
        let mut found = Self { fingerprint, source, pieces, everywhere, places: Vec::new() };
        found.places = found.best_chain(NEIGHBOUR);
        // The neighbours of a few lines outweigh them, and stay behind when they are moved.
        if found.share() == 0.0 {
            let with_neighbours = std::mem::take(&mut found.places);
            found.places = found.best_chain(0.0);
            if found.share() < 0.5 {
                found.places = with_neighbours;
            }
        }
        found
    }

    fn best_chain(&self, neighbour: f32) -> Vec<Option<usize>> {
        let (cited, offsets) = (self.fingerprint.cited_range(), self.offsets());
        let each = self.everywhere.iter().enumerate();
        let mut nodes =
            Vec::from_iter(each.flat_map(|(piece, all)| all.iter().map(move |at| (*at, piece))));
        nodes.sort_unstable();
        // For each node, the score of the best chain that ends in it, and the node before it there.
        let mut best: Vec<(f32, Option<usize>)> = Vec::with_capacity(nodes.len());
        for (node, &(at, piece)) in nodes.iter().enumerate() {
            let own =
                self.pieces[piece].weight() * if cited.contains(&piece) { 1.0 } else { neighbour };
            let mut chosen = (own, None);
            for earlier in node.saturating_sub(LOOKED_BACK)..node {
                let (from, other) = nodes[earlier];
                if other < piece && from + self.pieces[other].length <= at {
                    let shift = (at - from).abs_diff(offsets[piece] - offsets[other]) as f32;
                    let score = best[earlier].0 + own - shift.min(1.0) - shift / TOKENS_PER_PENALTY;
                    chosen = if score > chosen.0 { (score, Some(earlier)) } else { chosen };
                }
            }
            best.push(chosen);
        }
        let mut places = vec![None; self.pieces.len()];
        let last = (0..nodes.len()).max_by(|a, b| best[*a].0.total_cmp(&best[*b].0));
        for node in std::iter::successors(last, |node| best[*node].1) {
            places[nodes[node].1] = Some(nodes[node].0);
        }
        places
    }

    /// Where each piece started, counted from the first, and then where the last ended.
    fn offsets(&self) -> Vec<usize> {
        let ends = self.pieces.iter().scan(0, |end, piece| {
            *end += piece.length;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    /// The cited pieces that have no place in the chain, each with wherever else it stands.
    pub(crate) fn missing(&self) -> impl Iterator<Item = (&Piece, &[usize])> {
        let missing = self.fingerprint.cited_range().filter(|piece| self.places[*piece].is_none());
        missing.map(|piece| (&self.pieces[piece], &self.everywhere[piece][..]))
    }

    /// How much of the cited lines is there, from 0 to 1.
    pub(crate) fn share(&self) -> f32 {
        let all: f32 = self.fingerprint.cited.iter().map(Piece::weight).sum();
        1.0 - self.missing().map(|(piece, _)| piece.weight()).sum::<f32>() / all
    }

    pub(crate) fn has_all_neighbours(&self) -> bool {
        let cited = self.fingerprint.cited_range();
        self.places.iter().enumerate().all(|(piece, at)| cited.contains(&piece) || at.is_some())
    }

    /// Where the nearest neighbour before the lines ends, and where the nearest after them starts. For
    /// lines that were first or last in the file, that is its start or its end.
    pub(crate) fn between(&self) -> [Option<usize>; 2] {
        let (cited, end) = (self.fingerprint.cited_range(), self.pieces.len());
        let before = (0..cited.start).rev().find_map(|piece| Some(self.span(piece)?.end));
        let after = (cited.end..end).find_map(|piece| self.places[piece]);
        [
            before.or((cited.start == 0).then_some(0)),
            after.or((cited.end == end).then_some(self.source.len())),
        ]
    }

    /// The tokens that stand where the cited ones did. `None` if nothing shows where that is.
    pub(crate) fn place(&self) -> Option<Range<usize>> {
        let (cited, offsets) = (self.fingerprint.cited_range(), self.offsets());
        let found =
            Vec::from_iter(cited.clone().filter_map(|piece| Some((piece, self.span(piece)?))));
        let (length, [before, after]) = (offsets[cited.end] - offsets[cited.start], self.between());
        // Without a neighbour, what is missing is taken to have kept its length.
        let guess = match (found.first().zip(found.last()), before, after) {
            (Some(((first, start), (last, end))), ..) => {
                let start = start.start.saturating_sub(offsets[*first] - offsets[cited.start]);
                start..end.end + offsets[cited.end] - offsets[last + 1]
            }
            (None, Some(before), _) => before..before + length,
            (None, None, Some(after)) => after.saturating_sub(length)..after,
            (None, None, None) => return None,
        };
        let guess = self.source.whole_lines(guess);
        let start = self.places[cited.start].or(before).unwrap_or(guess.start);
        let end = self.span(cited.end - 1).map(|span| span.end).or(after).unwrap_or(guess.end);
        Some(start..end.max(start))
    }

    /// Where `place` differs from the cited lines: which of the cited pieces are missing there, and the
    /// tokens that it has instead. Either may be empty.
    pub(crate) fn gaps(&self, place: &Range<usize>) -> Vec<[Range<usize>; 2]> {
        let cited = self.fingerprint.cited_range();
        let (mut first, mut start, mut gaps) = (0, place.start, Vec::new());
        let kept =
            cited.clone().enumerate().filter_map(|(at, piece)| Some((at, self.span(piece)?)));
        for (at, span) in kept.chain([(cited.len(), place.end..place.end)]) {
            gaps.extend(
                (first < at || start < span.start)
                    .then_some([first..at, start..span.start.max(start)]),
            );
            (first, start) = (at + 1, span.end);
        }
        gaps
    }

    fn span(&self, piece: usize) -> Option<Range<usize>> {
        self.places[piece].map(|at| at..at + self.pieces[piece].length)
    }
}

/// A piece stands where it has a line's end or its old neighbour on each side. So lines may be joined
/// or split, but `size = 3` is not found in `size = 3 * 60`.
fn everywhere(pieces: &[Piece], source: &Source, cited: Range<usize>) -> Vec<Vec<usize>> {
    let mut all: Vec<Vec<usize>> = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let window = source.window(piece.length);
        let mut places = match all.last() {
            Some(before) => before.iter().map(|at| at + pieces[index - 1].length).collect(),
            // What came before the first neighbour is not known, and may now be on the same line.
            None if index < cited.start => Vec::from_iter(0..source.len()),
            None => Vec::new(),
        };
        places.retain(|at| window(*at) == Some(piece.digest));
        places.truncate(MOST_PLACES);
        places.extend(piece.starts_in(source).take(MOST_PLACES));
        places.sort_unstable();
        places.dedup();
        all.push(places);
    }
    let mut next = Vec::new();
    for (index, places) in all.iter_mut().enumerate().rev() {
        let is_last_neighbour = index + 1 == pieces.len() && index >= cited.end;
        let ends_well = |end| source.is_between_lines(end) || next.binary_search(&end).is_ok();
        places.retain(|at| is_last_neighbour || ends_well(at + pieces[index].length));
        next.clone_from(places);
    }
    all
}
