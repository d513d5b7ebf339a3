//! One ranking out of two: by words, and by meaning.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use cairn_note::NotePath;

use crate::hit::{Hit, best_first};

/// How many hits by words to give to [`fuse`], which adds as many by meaning.
pub const FUSION_DEPTH: usize = 100;

// The rest is fitted to labelled questions and prompts: see docs/performance.md.

/// What the closest note gains at most, where the best match by words has 1.
const MEANING_WEIGHT: f32 = 3.5;

/// How fast that falls as the notes' mean closeness rises. Where all are close, as in one long
/// conversation, the model sees too little between them.
const PER_SAMENESS: f32 = 5.0;
const SAMENESS: RangeInclusive<f32> = 0.0..=0.8;

/// A few notes say little of that mean, so this many unrelated ones are counted in.
const IMAGINED_NOTES: f32 = 10.0;

/// Half the best score by words is much less than half as good a match.
const WORDS_POWER: f32 = 1.5;

/// The closest of many passages is closer by chance. This much is taken off for each factor of e,
/// among a note's passages, and among a notebook's once they are more than a few.
const PER_CHANCE: f32 = 0.08;
const FEW_PASSAGES: f32 = 1500.0;

/// The closeness at which a note is relevant, if its words are just at their own bar.
const BAR: f32 = 0.55;

/// The evidence that a whole unit of closeness is worth.
const EVIDENCE_PER_CLOSENESS: f32 = 12.0;

/// Words can do only so much against the model, and their lack only so much harm.
const WORDS_EVIDENCE: RangeInclusive<f32> = -6.0..=6.0;

/// How close a note is to a text, by its closest passage.
#[derive(Clone, Debug, PartialEq)]
pub struct Near {
    /// Where it is.
    pub path: NotePath,
    /// As in a [`Hit`].
    pub created: Option<i64>,
    /// About 0 for a passage on another subject, and about 1 for one that answers, with any model.
    pub closeness: f32,
    /// The number of that passage.
    pub passage: usize,
    /// How many the note has.
    pub passages: usize,
}

/// Adds the two scores of each note, best first. Adding ranks instead would lose how far ahead a
/// note is, and an exact match on a rare word is often far ahead.
///
/// `by_meaning` holds every embedded note. A note found by meaning alone must pass `admits`, which
/// is asked about the closest first.
pub fn fuse(
    by_words: Vec<Hit>,
    mut by_meaning: Vec<Near>,
    mut admits: impl FnMut(&NotePath) -> bool,
) -> Vec<Hit> {
    for near in &mut by_meaning {
        near.closeness -= PER_CHANCE * (near.passages as f32).ln();
    }
    by_meaning.sort_by(|a, b| b.closeness.total_cmp(&a.closeness));
    let (notes, sum) =
        (by_meaning.len() as f32, by_meaning.iter().map(|near| near.closeness).sum::<f32>());
    let (mean, sameness) = (sum / notes, within(sum / (notes + IMAGINED_NOTES), SAMENESS));
    let lead = by_meaning.first().map_or(0.0, |near| near.closeness - mean);
    let weight = MEANING_WEIGHT * (-PER_SAMENESS * sameness).exp();
    let passages = by_meaning.iter().map(|near| near.passages).sum::<usize>() as f32;
    let bar = BAR + PER_CHANCE * (passages / FEW_PASSAGES).max(1.0).ln();

    let best = by_words.iter().map(|hit| hit.score).fold(f32::MIN_POSITIVE, f32::max);
    let scaled =
        |hit: Hit| (hit.path.clone(), Hit { score: (hit.score / best).powf(WORDS_POWER), ..hit });
    let mut unmatched: HashMap<_, _> = by_words.into_iter().map(scaled).collect();
    let (mut hits, mut room) = (Vec::new(), FUSION_DEPTH);
    for near in by_meaning {
        let meaning = if lead > 0.0 { ((near.closeness - mean) / lead).max(0.0) } else { 1.0 };
        let hit = match unmatched.remove(&near.path) {
            Some(hit) => hit,
            None if meaning > 0.0 && room > 0 && admits(&near.path) => {
                room -= 1;
                Hit::new(near.path, near.created, 0.0)
            }
            None => continue,
        };
        let evidence =
            within(hit.evidence, WORDS_EVIDENCE) + EVIDENCE_PER_CLOSENESS * (near.closeness - bar);
        hits.push(Hit {
            score: hit.score + weight * meaning,
            evidence: if hit.is_asked_for { evidence.max(0.0) } else { evidence },
            passage: (!hit.is_relevant()).then_some(near.passage),
            ..hit
        });
    }
    // Until a note is embedded, its words vouch for its meaning: being new must not count against it.
    let vouched = |hit: Hit| Hit { score: hit.score * (1.0 + weight), ..hit };
    hits.extend(unmatched.into_values().map(vouched));
    best_first(hits)
}

pub(crate) fn within(value: f32, range: RangeInclusive<f32>) -> f32 {
    value.clamp(*range.start(), *range.end())
}
