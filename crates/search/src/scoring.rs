//! The first pass: BM25F over every note that matches any clause.

use crate::Searcher;
use crate::error::Result;
use crate::frequency::Tally;
use crate::query::{Clause, Phrase, Query};
use crate::searcher::Doc;
use crate::term::stem;
use crate::vocabulary::beginnings;

/// BM25's `k1`: how soon repeating a word stops helping.
const SATURATION: f32 = 1.2;

/// What a relative or a correction is worth beside the word itself.
const STAND_IN: f32 = 0.6;

/// The shortest stem that a prefix may have outgrown, as `runn*` has "run".
const SHORTEST_STEM: usize = 3;

/// A phrase that some note holds.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) phrase: Phrase,
    /// The number of the clause that it answers.
    pub(crate) clause: usize,
    /// Its rarity, discounted if it only stands in.
    pub(crate) weight: f32,
}

/// A note that matches.
pub(crate) struct Candidate {
    pub(crate) doc: Doc,
    pub(crate) score: f32,
    /// How many clauses it answers.
    pub(crate) clauses: usize,
}

pub(crate) struct Scoring<'a> {
    searcher: &'a Searcher,
    /// Of the phrase in hand.
    frequencies: Tally,
    /// Of the clause in hand: each note's score for its best way of answering it.
    best: Tally,
    totals: Tally,
    answered: Vec<u16>,
    clauses: usize,
    matches: Vec<Match>,
}

impl<'a> Scoring<'a> {
    pub(crate) fn run(
        searcher: &'a Searcher,
        query: &Query,
    ) -> Result<(Vec<Candidate>, Vec<Match>)> {
        let mut scoring = Self {
            searcher,
            frequencies: Tally::new(searcher),
            best: Tally::new(searcher),
            totals: Tally::new(searcher),
            answered: vec![0; searcher.live.len()],
            clauses: 0,
            matches: Vec::new(),
        };
        query.clauses.iter().try_for_each(|clause| scoring.clause(clause))?;
        let quoted = scoring.quoted(&query.required)?;

        let Self { mut totals, answered, clauses, matches, .. } = scoring;
        let candidates = totals.drain().map(|(doc, score)| {
            // Answering more of the question beats answering one part of it often.
            let share = f32::from(answered[doc]) / clauses as f32;
            Candidate { doc, score: score * share.sqrt(), clauses: answered[doc].into() }
        });
        let mut candidates: Vec<_> = candidates.collect();
        let has_quotes =
            |it: &Candidate| quoted.get(it.doc).is_none_or(|n| *n == query.required.len());
        // A question that misquotes something is still a question.
        if !query.is_mixed || candidates.iter().any(has_quotes) {
            candidates.retain(has_quotes);
        }
        Ok((candidates, matches))
    }

    /// Scores each phrase, and counts how many of them each note has. Empty if there are none.
    fn quoted(&mut self, phrases: &[Phrase]) -> Result<Vec<usize>> {
        let mut counts = vec![0; if phrases.is_empty() { 0 } else { self.answered.len() }];
        for phrase in phrases {
            self.offer(phrase.clone(), 1.0, f32::INFINITY)?;
            self.close_clause(|doc| counts[doc] += 1);
        }
        Ok(counts)
    }

    fn clause(&mut self, clause: &Clause) -> Result<()> {
        match clause {
            Clause::Phrase(phrase) => _ = self.offer(phrase.clone(), 1.0, f32::INFINITY)?,
            Clause::Identifier(whole, parts) => {
                self.offer(whole.clone(), 1.0, f32::INFINITY)?;
                if self.best.len() == 0 {
                    return parts.iter().try_for_each(|part| self.clause(part));
                }
            }
            Clause::Word(word) => {
                let term = stem(word);
                let rarity = self.offer(vec![(0, term.clone())], 1.0, f32::INFINITY)?;
                let is_unknown = self.best.len() == 0;
                self.stand_ins(self.searcher.relatives(&term)?, rarity)?;
                if is_unknown {
                    self.stand_ins(self.searcher.corrections(word)?, rarity)?;
                }
            }
            Clause::Prefix(start) => {
                for term in self.searcher.completions(start)?.into_iter().chain([stem(start)]) {
                    self.offer(vec![(0, term)], 1.0, f32::INFINITY)?;
                }
                if self.best.len() == 0 {
                    self.stand_ins(beginnings(start, SHORTEST_STEM), f32::INFINITY)?;
                }
            }
        }
        self.close_clause(|_| ());
        Ok(())
    }

    /// However rare a stand-in is, it tells no more than the word, whose rarity is `ceiling`.
    fn stand_ins(&mut self, terms: impl IntoIterator<Item = String>, ceiling: f32) -> Result<()> {
        terms
            .into_iter()
            .try_for_each(|term| self.offer(vec![(0, term)], STAND_IN, ceiling).map(drop))
    }

    /// Scores one way of answering the clause in hand, and returns its rarity.
    fn offer(&mut self, phrase: Phrase, worth: f32, ceiling: f32) -> Result<f32> {
        self.searcher.count(&phrase, &mut self.frequencies)?;
        let (notes, holders) = (self.searcher.count as f32, self.frequencies.len() as f32);
        let rarity = ((notes - holders + 0.5) / (holders + 0.5)).ln_1p();
        let weight = worth * rarity.min(ceiling);
        if self.frequencies.len() > 0 {
            self.matches.push(Match { phrase, clause: self.clauses, weight });
        }
        for (doc, frequency) in self.frequencies.drain() {
            let score = weight * frequency * (SATURATION + 1.0) / (frequency + SATURATION);
            self.best.update(doc, |best| best.max(score));
        }
        Ok(rarity)
    }

    fn close_clause(&mut self, mut answered: impl FnMut(Doc)) {
        for (doc, score) in self.best.drain() {
            self.totals.update(doc, |total| total + score);
            self.answered[doc] += 1;
            answered(doc);
        }
        self.clauses += 1;
    }
}
