//! Finding the stretch of a note where most of the query comes together.

use cairn_note::NotePath;

use crate::frequency::Cursor;
use crate::schema::BODY;
use crate::scoring::Match;
use crate::searcher::Doc;
use crate::{Result, Searcher};

/// About a paragraph.
const PASSAGE_WORDS: u32 = 50;

/// What the best passage is worth beside the whole note.
const PASSAGE_WEIGHT: f32 = 0.5;

/// A match, at a position in a note's body.
pub(crate) type Sighting<'a> = (u32, &'a Match);

/// A note that matches.
pub(crate) struct Candidate {
    pub(crate) doc: Doc,
    pub(crate) path: NotePath,
    pub(crate) score: f32,
}

impl Searcher {
    /// The second pass: rewards each note for its best passage, so that one paragraph about the
    /// question lifts a long page above another that has the same words scattered.
    pub(crate) fn reward_passages(&self, found: &mut [Candidate], matches: &[Match]) -> Result<()> {
        found.sort_by_key(|candidate| candidate.doc);
        let segment_of = |candidate: &Candidate| self.locate(candidate.doc).0;
        for group in found.chunk_by_mut(|a, b| segment_of(a).id == segment_of(b).id) {
            let segment = segment_of(&group[0]);
            let mut cursors = Vec::new();
            for matched in matches {
                let cursor = Cursor::open(segment, BODY, &matched.phrase)?;
                cursors.extend(cursor.map(|cursor| (cursor, matched)));
            }
            for candidate in group {
                let (_, doc) = self.locate(candidate.doc);
                let mut sightings = Vec::new();
                for (cursor, matched) in &mut cursors {
                    if cursor.seek(doc) == doc {
                        sightings.extend(cursor.starts().iter().map(|start| (*start, *matched)));
                    }
                }
                sightings.sort_by_key(|(position, _)| *position);
                candidate.score += PASSAGE_WEIGHT * densest(&sightings, PASSAGE_WORDS).together;
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Passage {
    /// The index of its first sighting.
    pub(crate) first: usize,
    /// The weight of the clauses that it answers.
    weight: f32,
    /// The same, or zero if it answers only one: a lone word is not close to anything.
    together: f32,
}

/// The first of the best stretches of `width` words. `sightings` are in the order of the text.
pub(crate) fn densest(sightings: &[Sighting], width: u32) -> Passage {
    let mut best = Passage::default();
    let mut clauses: Vec<(usize, f32)> = Vec::new();
    for (first, (start, _)) in sightings.iter().enumerate() {
        clauses.clear();
        for (_, seen) in sightings[first..].iter().take_while(|(at, _)| at - start < width) {
            match clauses.iter_mut().find(|(clause, _)| *clause == seen.clause) {
                Some((_, weight)) => *weight = weight.max(seen.weight),
                None => clauses.push((seen.clause, seen.weight)),
            }
        }
        // Summed in one order, so that equal passages weigh exactly the same.
        clauses.sort_by_key(|(clause, _)| *clause);
        let weight = clauses.iter().map(|(_, weight)| weight).sum();
        if weight > best.weight {
            best =
                Passage { first, weight, together: if clauses.len() > 1 { weight } else { 0.0 } };
        }
    }
    best
}
