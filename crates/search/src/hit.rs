//! A note that was found, and the order of several.

use std::cmp::{Ordering, Reverse};

use cairn_note::NotePath;

/// Notes that answer the same words match alike if one has at least this much of the other's score.
const ALIKE: f32 = 0.9;

/// A note that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// Where it is.
    pub path: NotePath,
    /// When it was written, in milliseconds since 1970.
    pub created: Option<i64>,
    /// Higher is better. Scores compare only within one search.
    pub score: f32,
    /// By how much it clears the bar for being relevant. Unlike a score, it compares between searches.
    pub evidence: f32,
    /// Which of its [`crate::text::passages`] to show, if it was found more by meaning than by words.
    pub passage: Option<usize>,
    /// It has all of a few keywords, so it is relevant whatever a model makes of them.
    pub(crate) is_asked_for: bool,
    /// A bit for each clause that its best passage answers.
    pub(crate) answers: u64,
}

impl Hit {
    pub(crate) fn new(path: NotePath, created: Option<i64>, score: f32) -> Self {
        let evidence = f32::NEG_INFINITY;
        Self { path, created, score, evidence, passage: None, is_asked_for: false, answers: 0 }
    }

    /// Whether it is about the query, and not merely nearer than the other notes.
    pub fn is_relevant(&self) -> bool {
        self.evidence >= 0.0
    }
}

/// `hits` by their scores. Dated notes that match alike exchange places and scores, so that the
/// newer comes first.
pub fn best_first(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_unstable_by(by_rank);
    let mut is_placed = vec![false; hits.len()];
    for first in 0..hits.len() {
        let Hit { score, answers, created, .. } = hits[first];
        if is_placed[first] || answers == 0 || created.is_none() {
            continue;
        }
        let near = (first..hits.len()).take_while(|at| hits[*at].score >= ALIKE * score);
        let is_alike = |at: &usize| {
            !is_placed[*at] && hits[*at].answers == answers && hits[*at].created.is_some()
        };
        let places: Vec<_> = near.filter(is_alike).collect();
        let mut alike: Vec<_> = places.iter().map(|at| hits[*at].clone()).collect();
        alike.sort_by_key(|hit| Reverse(hit.created));
        for (at, hit) in places.into_iter().zip(alike) {
            (hits[at], is_placed[at]) = (Hit { score: hits[at].score, ..hit }, true);
        }
    }
    hits
}

pub(crate) fn by_rank(a: &Hit, b: &Hit) -> Ordering {
    b.score.total_cmp(&a.score).then(b.created.cmp(&a.created)).then_with(|| a.path.cmp(&b.path))
}
