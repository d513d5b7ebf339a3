//! The first pass: BM25F over every note that matches any clause.

use crate::query::{Clause, Phrase, Query};
use crate::tally::Tally;
use crate::term::stem;
use crate::vocabulary::beginnings;
use crate::{Result, Searcher};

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

pub(crate) struct Scoring<'a> {
    searcher: &'a Searcher,
    /// Of the phrase in hand.
    frequencies: Tally,
    /// Of the clause in hand: each note's score for its best way of answering it.
    best: Tally,
    totals: Tally,
    /// How many clauses each note answers.
    answered: Tally,
    clauses: usize,
    matches: Vec<Match>,
}

impl<'a> Scoring<'a> {
    /// The score of each note that answers `fewest` clauses or more.
    pub(crate) fn run(
        searcher: &'a Searcher,
        query: &Query,
        fewest: usize,
    ) -> Result<(Tally, Vec<Match>)> {
        let [frequencies, best, totals, answered] =
            [(); 4].map(|()| Tally::new(searcher.live.len()));
        let mut scoring =
            Self { searcher, frequencies, best, totals, answered, clauses: 0, matches: Vec::new() };
        query.clauses.iter().try_for_each(|clause| scoring.clause(clause))?;
        if !query.required.is_empty() {
            scoring.quotations(query)?;
        }

        let Self { mut totals, answered, clauses, matches, .. } = scoring;
        let (fewest, clauses) = (fewest as f32, clauses as f32);
        // Answering more of the question beats answering one part of it often.
        totals.adjust(
            &answered,
            |score, own| if own >= fewest { score * (own / clauses).sqrt() } else { 0.0 },
        );
        Ok((totals, matches))
    }

    /// Scores each quoted phrase, and drops the notes that lack one.
    fn quotations(&mut self, query: &Query) -> Result<()> {
        let (mut held, all) = (Tally::new(self.searcher.live.len()), query.required.len() as f32);
        for phrase in &query.required {
            self.offer(phrase.clone(), 1.0, f32::INFINITY)?;
            held.take_in(&self.best, one_more_if_any);
            self.close_clause();
        }
        // A question that misquotes something is still a question.
        if !query.is_mixed || held.count(all) > 0 {
            self.totals.adjust(&held, |score, held| if held == all { score } else { 0.0 });
        }
        Ok(())
    }

    fn is_unanswered(&self) -> bool {
        self.matches.last().is_none_or(|last| last.clause != self.clauses)
    }

    fn clause(&mut self, clause: &Clause) -> Result<()> {
        match clause {
            Clause::Phrase(phrase) => _ = self.offer(phrase.clone(), 1.0, f32::INFINITY)?,
            Clause::Identifier(whole, parts) => {
                self.offer(whole.clone(), 1.0, f32::INFINITY)?;
                if self.is_unanswered() {
                    return parts.iter().try_for_each(|part| self.clause(part));
                }
            }
            Clause::Word(word) => {
                let term = stem(word);
                let rarity = self.offer(vec![(0, term.clone())], 1.0, f32::INFINITY)?;
                let is_unknown = self.is_unanswered();
                self.stand_ins(self.searcher.relatives(&term)?, rarity)?;
                if is_unknown {
                    self.stand_ins(self.searcher.corrections(word)?, rarity)?;
                }
            }
            Clause::Prefix(start) => {
                for term in self.searcher.completions(start)?.into_iter().chain([stem(start)]) {
                    self.offer(vec![(0, term)], 1.0, f32::INFINITY)?;
                }
                if self.is_unanswered() {
                    self.stand_ins(beginnings(start, SHORTEST_STEM), f32::INFINITY)?;
                }
            }
        }
        self.close_clause();
        Ok(())
    }

    /// However rare a stand-in is, it tells no more than the word, whose rarity is `ceiling`.
    fn stand_ins(&mut self, terms: impl IntoIterator<Item = String>, ceiling: f32) -> Result<()> {
        let mut phrases = terms.into_iter().map(|term| vec![(0, term)]);
        phrases.try_for_each(|phrase| self.offer(phrase, STAND_IN, ceiling).map(drop))
    }

    /// Scores one way of answering the clause in hand, and returns its rarity.
    fn offer(&mut self, phrase: Phrase, worth: f32, ceiling: f32) -> Result<f32> {
        self.searcher.count(&phrase, &mut self.frequencies)?;
        let (notes, holders) =
            (self.searcher.count as f32, self.frequencies.count(f32::MIN_POSITIVE) as f32);
        let rarity = ((notes - holders + 0.5) / (holders + 0.5)).ln_1p();
        let weight = worth * rarity.min(ceiling);
        if holders > 0.0 {
            self.matches.push(Match { phrase, clause: self.clauses, weight });
            self.best.take_in(&self.frequencies, |best, frequency| {
                let score = weight * frequency * (SATURATION + 1.0) / (frequency + SATURATION);
                if score > best { score } else { best }
            });
            self.frequencies.clear();
        }
        Ok(rarity)
    }

    fn close_clause(&mut self) {
        self.totals.take_in(&self.best, |total, score| total + score);
        self.answered.take_in(&self.best, one_more_if_any);
        self.best.clear();
        self.clauses += 1;
    }
}

fn one_more_if_any(count: f32, score: f32) -> f32 {
    count + if score > 0.0 { 1.0 } else { 0.0 }
}
