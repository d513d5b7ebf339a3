//! From scores to the few best notes.

use cairn_note::NotePath;

use crate::hit::{Hit, best_first, by_rank};
use crate::passage::{Answer, weight};
use crate::scoring::{Scored, Scoring};
use crate::searcher::Doc;
use crate::{Highlighter, Query, Result, Searcher};

/// The fewest notes that get the second pass. Further down, a passage seldom lifts one to the top.
const SHORTLIST: usize = 25;

/// What the best passage is worth beside the whole note.
const PASSAGE_WEIGHT: f32 = 1.0;

/// What a word gains by standing next to its neighbour in the query, as in "service worker".
const ORDER_WEIGHT: f32 = 0.5;

/// A long page, such as a changelog, has some good passage for almost any prompt. So past this
/// length a score is divided by this power of the length.
const SHORT_NOTE_WORDS: f32 = 80.0;
const PER_LENGTH: f32 = 0.04;

/// The answer to a query.
pub struct Ranking {
    /// As [`best_first`] orders them.
    pub hits: Vec<Hit>,
    /// Shows why a note was found.
    pub highlighter: Highlighter,
}

impl Searcher {
    /// The best `limit` notes that `admits` accepts. It is asked about the likeliest first, and
    /// only until there are enough.
    pub fn search(
        &self,
        query: &Query,
        limit: usize,
        admits: impl FnMut(&NotePath) -> bool,
    ) -> Result<Ranking> {
        let mut scored = Scoring::run(self, query)?;
        let (docs, found) = self.shortlist(&mut scored, limit.max(SHORTLIST), admits);
        let judged = |(hit, answer): (Hit, Answer)| {
            // One paragraph about the question lifts a page above another that has the same words
            // scattered. A lone word is not close to anything.
            let together = if answer.matches.len() > 1 { weight(&answer.matches) } else { 0.0 };
            let (evidence, is_asked_for) = (
                answer.evidence(&scored.asked, self.count),
                answer.is_asked_for(query, &scored.asked),
            );
            let score = hit.score + PASSAGE_WEIGHT * together + ORDER_WEIGHT * answer.in_order;
            Hit {
                score: score / (answer.words as f32 / SHORT_NOTE_WORDS).max(1.0).powf(PER_LENGTH),
                evidence: if is_asked_for { evidence.max(0.0) } else { evidence },
                is_asked_for,
                answers: answer.matches.iter().fold(0, |all, found| all | 1 << (found.clause % 64)),
                ..hit
            }
        };
        let answers = Answer::of_each(self, &docs, &scored.matches)?;
        let mut hits = best_first(found.into_iter().zip(answers).map(judged).collect());
        hits.truncate(limit);
        Ok(Ranking { hits, highlighter: Highlighter { matches: scored.matches } })
    }

    /// Takes the `count` highest scores that `admits` accepts, in the order of their documents.
    pub(crate) fn shortlist(
        &self,
        scored: &mut Scored,
        count: usize,
        mut admits: impl FnMut(&NotePath) -> bool,
    ) -> (Vec<Doc>, Vec<Hit>) {
        let (mut best, mut batch) = (Vec::new(), count);
        // Most searches end with the first batch, and so never sort the rest.
        while best.len() < count
            && let top = scored.totals.take_highest(batch)
            && !top.is_empty()
        {
            let as_hit = |(doc, score)| {
                let (segment, within) = self.locate(doc);
                Some((doc, Hit::new(segment.path(within)?, segment.created(within), score)))
            };
            let mut top: Vec<_> = top.into_iter().filter_map(as_hit).collect();
            top.sort_unstable_by(|(_, a), (_, b)| by_rank(a, b));
            let wanted = count - best.len();
            best.extend(top.into_iter().filter(|(_, hit)| admits(&hit.path)).take(wanted));
            batch = batch.saturating_mul(8);
        }
        best.sort_unstable_by_key(|(doc, _)| *doc);
        best.into_iter().unzip()
    }
}
