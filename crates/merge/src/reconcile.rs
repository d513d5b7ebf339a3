//! The file API's merge: by line, then by word, and with markers where that fails.
//!
//! It is stricter than the notebook's own merge, because its clients expect SilverBullet's results.
//! Changes that touch collide, and so do two insertions at one place.

use std::collections::HashMap;
use std::ops::Range;

use bstr::{BStr, ByteSlice};
use cairn_note::{Document, ETag, markers};

use crate::diff::diff;
use crate::file::is_markdown;

/// Past this, per version, a collision is a rewrite, and weaving its words would make nonsense.
const WORD_MERGE_BYTES: usize = 8192;

/// A merged text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reconciled {
    /// The whole file.
    pub text: String,
    /// How many places in it are marked as conflicts.
    pub hunks: usize,
}

pub(crate) enum Piece<'a> {
    Agreed(&'a str),
    /// The first side, the base and the second side.
    Contested([&'a str; 3]),
}

/// Merges two versions of the file at `path`. Swapping them gives the same bytes.
pub fn reconcile(path: &BStr, base: &str, one: &str, other: &str) -> Reconciled {
    let mut sides = [one, other].map(|text| (ETag::of(text.as_bytes()), text));
    sides.sort_by_key(|(tag, _)| tag.hex());
    let tags = [sides[0].0, ETag::of(base.as_bytes()), sides[1].0];
    let versions = [sides[0].1, base, sides[1].1];

    let mut pieces = by_line_then_word(versions);
    if is_markdown(path) && repeats_a_key(&pieces, versions) {
        let bodies = versions.map(|text| Document::split(text).body);
        let headers = [0, 1, 2].map(|n| &versions[n][..versions[n].len() - bodies[n].len()]);
        pieces = vec![Piece::Contested(headers)];
        pieces.extend(by_line_then_word(bodies));
    }
    let (mut text, mut hunks) = (String::new(), 0);
    for piece in pieces {
        match piece {
            Piece::Agreed(agreed) => text.push_str(agreed),
            Piece::Contested(texts) => {
                markers::write(&mut text, [0, 1, 2].map(|n| (tags[n], texts[n])));
                hunks += 1;
            }
        }
    }
    Reconciled { text, hunks }
}

fn by_line_then_word(versions: [&str; 3]) -> Vec<Piece<'_>> {
    let lines = merge(versions, |text| text.split_inclusive('\n').collect());
    let retry = |piece| match piece {
        Piece::Contested(texts) if texts.iter().all(|text| text.len() <= WORD_MERGE_BYTES) => {
            let words = merge(texts, words);
            let is_clean = words.iter().all(|word| matches!(word, Piece::Agreed(_)));
            if is_clean { words } else { vec![piece] }
        }
        _ => vec![piece],
    };
    lines.into_iter().flat_map(retry).collect()
}

/// Words, and the spaces between them.
fn words(text: &str) -> Vec<&str> {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_whitespace() == b.is_ascii_whitespace());
    runs.filter_map(|run| run.to_str().ok()).collect()
}

/// The classic diff3, over whatever `split` cuts a text into.
pub(crate) fn merge<'a>(versions: [&'a str; 3], split: fn(&str) -> Vec<&str>) -> Vec<Piece<'a>> {
    let items = versions.map(split);
    let offsets = items.each_ref().map(|items| {
        let ends = items.iter().scan(0, |end, item| {
            *end += item.len();
            Some(*end)
        });
        [0].into_iter().chain(ends).collect::<Vec<_>>()
    });
    let text = |n: usize, range: Range<usize>| {
        &versions[n][offsets[n][range.start]..offsets[n][range.end]]
    };
    let mut hunks = [0, 2].map(|side| {
        diff(items[1].iter().copied(), items[side].iter().copied()).into_iter().peekable()
    });

    let mut pieces = Vec::new();
    // For each side, a position in the base and the one that matches it there.
    let mut aligned = [(0, 0); 2];
    let mut done = 0;
    while let Some(start) = hunks.iter_mut().filter_map(|side| Some(side.peek()?.old.start)).min() {
        let at = |(base, side): (usize, usize), position: usize| side + position - base;
        let starts = aligned.map(|pair| at(pair, start));
        let mut end = start;
        while let Some((side, hunk)) =
            (0..2).find_map(|side| Some((side, hunks[side].next_if(|hunk| hunk.old.start <= end)?)))
        {
            end = end.max(hunk.old.end);
            aligned[side] = (hunk.old.end, hunk.new.end);
        }
        let [first, second] = [0, 1].map(|n| text(2 * n, starts[n]..at(aligned[n], end)));
        let base = text(1, start..end);
        pieces.push(Piece::Agreed(text(1, done..start)));
        pieces.push(match crate::line::pick(base, first, second) {
            Some(agreed) => Piece::Agreed(agreed),
            None => Piece::Contested([first, base, second]),
        });
        done = end;
    }
    pieces.push(Piece::Agreed(text(1, done..items[1].len())));
    pieces
}

/// Whether the merge, with either side kept, has some key more often than either side had it.
fn repeats_a_key(pieces: &[Piece], [first, _, second]: [&str; 3]) -> bool {
    let counts = |text: &str| {
        let mut counts = HashMap::<String, usize>::new();
        for entry in Document::split(text).entries().unwrap_or_default() {
            *counts.entry(entry.key).or_default() += 1;
        }
        counts
    };
    let before = [first, second].map(counts);
    [0, 2].into_iter().any(|side| {
        let kept = pieces.iter().map(|piece| match piece {
            Piece::Agreed(text) => *text,
            Piece::Contested(texts) => texts[side],
        });
        counts(&kept.collect::<String>()).iter().any(|(key, count)| {
            *count > 1 && before.iter().all(|earlier| earlier.get(key) < Some(count))
        })
    })
}
