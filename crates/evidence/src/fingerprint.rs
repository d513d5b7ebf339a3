//! What is kept of cited lines in place of their text.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use cairn_note::Lines;
use serde::{Deserialize, Serialize};

use crate::source::{Comments, FILE_BYTES, LineSet, Source, digest};
use crate::terms::{self, Term, is_number, short_digest};

/// A later way of taking fingerprints gets the next number, and this one's evidence is then unknown.
const VERSION: u8 = 1;

/// In a longer citation several lines make one piece.
const MOST_PIECES: usize = 80;

/// Lines on each side, which tell where the cited ones stood.
const NEIGHBOURS: usize = 2;

const LANDMARKS: usize = 8;

pub(crate) const MOST_TERMS: usize = 64;
const MOST_ELSEWHERE: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    version: u8,
    pub(crate) comments: Comments,
    pub(crate) before: Vec<Piece>,
    pub(crate) cited: Vec<Piece>,
    pub(crate) after: Vec<Piece>,
    /// Where a piece is several lines, the longest single ones, by which the rest can be traced.
    landmarks: Vec<Piece>,
    /// How often the file had the cited lines.
    pub(crate) copies: usize,
    /// Those of the note's terms that the lines had, and in how many of their tokens.
    pub(crate) terms: Vec<(Term, usize)>,
    /// The names and numbers that the note spells out and that only the rest of the file had.
    pub(crate) elsewhere: Vec<[u8; 3]>,
    /// The name in the lines that the rest of the file used least.
    pub(crate) name: Option<[u8; 2]>,
    /// Of all the numbers in the lines together.
    pub(crate) numbers: [u8; 2],
    /// The note's words name the file, so they are wrong once it is called otherwise.
    pub(crate) names_the_file: bool,
}

/// A line, or several.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Piece {
    /// In tokens.
    pub(crate) length: usize,
    pub(crate) digest: [u8; 3],
    /// It has one of the note's terms.
    pub(crate) is_spoken_of: bool,
    pub(crate) has_number: bool,
}

impl Fingerprint {
    /// Of some `lines` of the file at `path`, or of all, for a note that says `words`. `None` if they
    /// have no token.
    pub(crate) fn take(
        (path, source): (&str, &Source),
        comments: Comments,
        lines: Option<Lines>,
        words: &str,
    ) -> Option<Self> {
        let (starts, count) = (source.starts(), source.starts().len() - 1);
        let cited = Some(lines.map_or(0..count, |lines| source.among_starts(lines)));
        let cited = cited.filter(|cited| !cited.is_empty())?;
        let spans = |lines: Range<usize>| {
            let step = lines.len().div_ceil(MOST_PIECES).max(1);
            let span = |line: usize| starts[line]..starts[(line + step).min(lines.end)];
            Vec::from_iter(lines.clone().step_by(step).map(span))
        };
        let said = terms::in_text(words);
        let piece = |span: Range<usize>| Piece {
            is_spoken_of: terms::counted(source.tokens(span.clone()))
                .keys()
                .any(|term| said.contains(term)),
            ..Piece::of(source, span)
        };
        let pieces = |lines| spans(lines).into_iter().map(piece).collect();

        let whole = starts[cited.start]..starts[cited.end];
        let mut terms = terms::counted(source.tokens(whole.clone()));
        terms.retain(|term, _| said.contains(term));
        let mut fingerprint = Self {
            version: VERSION,
            comments,
            before: pieces(cited.start.saturating_sub(NEIGHBOURS)..cited.start),
            cited: pieces(cited.clone()),
            after: pieces(cited.end..(cited.end + NEIGHBOURS).min(count)),
            landmarks: landmarks(source, cited.clone()),
            copies: 0,
            terms: terms.into_iter().take(MOST_TERMS).collect(),
            elsewhere: spelled_out_elsewhere(source, whole.clone(), words),
            name: rarest_name(source, whole.clone()),
            numbers: numbers_in(source, whole),
            names_the_file: path.rsplit('/').next().is_some_and(|name| words.contains(name)),
        };
        fingerprint.copies = fingerprint.copies_in(source).len();
        Some(fingerprint)
    }

    /// `None` for anything that [`Self::take`] could not have made.
    pub(crate) fn decode(text: &str) -> Option<Self> {
        let read: Self = postcard::from_bytes(&hex::decode(text).ok()?).ok()?;
        let is_sound = read.version == VERSION
            && (1..=MOST_PIECES).contains(&read.cited.len())
            && read.landmarks.len() <= LANDMARKS
            && read.terms.len() <= MOST_TERMS
            && read.elsewhere.len() <= MOST_ELSEWHERE
            && read.before.len().max(read.after.len()) <= NEIGHBOURS
            && read.pieces().all(|piece| (1..=FILE_BYTES).contains(&piece.length));
        is_sound.then_some(read)
    }

    /// In hex, since a scanner for credentials might take any denser spelling for one.
    pub(crate) fn encode(&self) -> String {
        hex::encode(postcard::to_stdvec(self).unwrap_or_default())
    }

    /// The neighbours and the cited pieces, in the order of the file.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.before.iter().chain(&self.cited).chain(&self.after)
    }

    /// How much of the cited lines a file has, in whatever order. It is far quicker than an alignment.
    pub(crate) fn traces_in(&self, lines: &LineSet) -> usize {
        let single = if self.landmarks.is_empty() { &self.cited } else { &self.landmarks };
        single
            .iter()
            .filter(|piece| lines.has(piece.digest))
            .map(|piece| piece.weight() as usize)
            .sum()
    }

    /// The digests of some cited pieces, unless pieces are not single lines.
    pub(crate) fn lines_among(&self, pieces: &[usize]) -> Vec<[u8; 3]> {
        let single = if self.landmarks.is_empty() { pieces } else { &[] };
        single.iter().map(|piece| self.cited[*piece].digest).collect()
    }

    /// Where all the cited pieces stand in a row, from the start of a line to the end of one.
    pub(crate) fn copies_in(&self, source: &Source) -> Vec<Range<usize>> {
        let windows = Vec::from_iter(self.cited.iter().map(|piece| source.window(piece.length)));
        let copy = |start: usize| {
            let mut pieces = self.cited.iter().zip(&windows);
            let end = pieces.try_fold(start, |at, (piece, window)| {
                (window(at)? == piece.digest).then_some(at + piece.length)
            })?;
            source.is_between_lines(end).then_some(start..end)
        };
        source.starts().iter().copied().filter_map(copy).collect()
    }

    /// Which of [`Self::pieces`] are cited.
    pub(crate) fn cited_range(&self) -> Range<usize> {
        self.before.len()..self.before.len() + self.cited.len()
    }
}

impl Piece {
    fn of(source: &Source, span: Range<usize>) -> Self {
        let digest = source.window(span.len())(span.start).unwrap_or_default();
        let has_number = source.tokens(span.clone()).any(is_number);
        Self { length: span.len(), digest, is_spoken_of: false, has_number }
    }

    /// How much it says that it is found again. Past a point, a longer line says no more.
    pub(crate) fn weight(&self) -> f32 {
        self.length.min(12) as f32
    }

    /// The lines that start with it.
    pub(crate) fn starts_in(&self, source: &Source) -> impl Iterator<Item = usize> {
        let (window, digest) = (source.window(self.length), self.digest);
        source.starts().iter().copied().filter(move |start| window(*start) == Some(digest))
    }
}

fn landmarks(source: &Source, lines: Range<usize>) -> Vec<Piece> {
    if lines.len() <= MOST_PIECES {
        return Vec::new();
    }
    let mut spans =
        Vec::from_iter(lines.map(|line| source.starts()[line]..source.starts()[line + 1]));
    spans.sort_by_key(|span| Reverse(span.len()));
    spans.into_iter().take(LANDMARKS).map(|span| Piece::of(source, span)).collect()
}

fn spelled_out_elsewhere(source: &Source, cited: Range<usize>, words: &str) -> Vec<[u8; 3]> {
    let mut spelled = BTreeSet::from_iter(terms::spelled_out(words));
    source.tokens(cited).for_each(|token| _ = spelled.remove(token));
    let places =
        source.tokens(0..source.len()).enumerate().filter(|(_, token)| spelled.remove(token));
    let window = source.window(1);
    places.filter_map(|(place, _)| window(place)).take(MOST_ELSEWHERE).collect()
}

fn rarest_name(source: &Source, span: Range<usize>) -> Option<[u8; 2]> {
    let mut uses = HashMap::<&str, usize>::new();
    let others = source.tokens(0..span.start).chain(source.tokens(span.end..source.len()));
    others.for_each(|token| *uses.entry(token).or_default() += 1);
    let names = source.tokens(span).filter(|token| token.starts_with(char::is_alphabetic));
    // Of names that are as rare, a long one is less likely to be a keyword.
    names.min_by_key(|name| (uses.get(name), name.len() < 6)).map(short_digest)
}

pub(crate) fn numbers_in(source: &Source, span: Range<usize>) -> [u8; 2] {
    let numbers = source.tokens(span).filter(|token| is_number(token));
    (numbers.map(digest).fold(0, u64::wrapping_add) as u16).to_be_bytes()
}
