//! From scores to the few best notes.

use cairn_note::NotePath;

use crate::passage::Candidate;
use crate::scoring::Scoring;
use crate::tally::Tally;
use crate::{Highlighter, Query, Result, Searcher};

/// The fewest notes that get the second pass. Further down, a passage cannot lift one to the top.
const SHORTLIST: usize = 50;

/// A note's title and first sentences say what it is about.
const SIMILAR_TERMS: usize = 24;
const SIMILAR_BYTES: usize = 2000;

/// A similar note shares one in this many terms, and at least two.
const SIMILAR_SHARE: usize = 3;

/// A note that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// Where it is.
    pub path: NotePath,
    /// Higher is better. Scores compare only within one search.
    pub score: f32,
}

/// The answer to a query.
pub struct Ranking {
    /// The best first, and equals in the order of their paths.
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
        let (scores, matches) = Scoring::run(self, query, 1)?;
        let mut shortlist = self.best(scores, limit.max(SHORTLIST), admits);
        if query.clauses.len() + query.required.len() > 1 {
            self.reward_passages(&mut shortlist, &matches)?;
        }
        Ok(Ranking { hits: hits(shortlist, limit), highlighter: Highlighter { matches } })
    }

    /// Up to `limit` notes that `admits` accepts and that share much of their wording with `text`.
    pub fn similar(
        &self,
        text: &str,
        limit: usize,
        admits: impl FnMut(&NotePath) -> bool,
    ) -> Result<Vec<Hit>> {
        let query =
            Query::terms_of(&text[..text.floor_char_boundary(SIMILAR_BYTES)], SIMILAR_TERMS);
        let terms = query.clauses.len();
        let (scores, _) =
            Scoring::run(self, &query, terms.div_ceil(SIMILAR_SHARE).max(2).min(terms))?;
        Ok(hits(self.best(scores, limit, admits), limit))
    }

    fn best(
        &self,
        mut scores: Tally,
        count: usize,
        mut admits: impl FnMut(&NotePath) -> bool,
    ) -> Vec<Candidate> {
        let (mut best, mut batch) = (Vec::new(), count);
        // Most searches end with the first batch, and so never sort the rest.
        while best.len() < count
            && let top = scores.take_highest(batch)
            && !top.is_empty()
        {
            let with_path = |(doc, score)| Some(Candidate { doc, path: self.path(doc)?, score });
            let mut top: Vec<_> = top.into_iter().filter_map(with_path).collect();
            top.sort_unstable_by(by_rank);
            let wanted = count - best.len();
            best.extend(top.into_iter().filter(|found| admits(&found.path)).take(wanted));
            batch = batch.saturating_mul(8);
        }
        best
    }
}

fn by_rank(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.score.total_cmp(&a.score).then_with(|| a.path.cmp(&b.path))
}

fn hits(mut found: Vec<Candidate>, limit: usize) -> Vec<Hit> {
    found.sort_unstable_by(by_rank);
    found.into_iter().take(limit).map(|Candidate { path, score, .. }| Hit { path, score }).collect()
}
