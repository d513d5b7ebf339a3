//! The first pass: BM25F over every note that matches any clause.

use crate::matches::{Asked, Match};
use crate::query::{Clause, Phrase, Query, Wanted};
use crate::register::Register;
use crate::relevance::surprise;
use crate::tally::Tally;
use crate::term::{stem, unaccented};
use crate::vocabulary::beginnings;
use crate::{Result, Searcher};

/// BM25's `k1`: how soon repeating a word stops helping.
const SATURATION: f32 = 1.0;

/// What a relative, a compound or a correction is worth beside the word itself.
const STAND_IN: f32 = 0.5;

/// The shortest stem that a prefix may have outgrown, as `runn*` has "run".
const SHORTEST_STEM: usize = 3;

/// Bounds the work for a query whose identifiers and compounds all fall into their parts.
const MOST_ASKED: usize = 128;

/// Correcting a word takes a thousand look-ups, so only this many of a query's first words get that.
const MOST_CORRECTED: usize = 16;

/// What the first pass found.
pub(crate) struct Scored {
    pub(crate) totals: Tally,
    pub(crate) matches: Vec<Match>,
    /// By their numbers.
    pub(crate) asked: Vec<Asked>,
}

impl Scored {
    /// Adds a clause of one `phrase` that `holders` notes have, for the second pass alone.
    pub(crate) fn add_unscored(
        &mut self,
        searcher: &Searcher,
        clause: &Clause,
        phrase: Phrase,
        holders: usize,
    ) {
        self.add_match(searcher, clause, phrase, (holders, None));
        self.asked.push(Asked {
            register: clause.register,
            missed: surprise(clause, holders, searcher.count),
        });
    }

    /// Records one way of answering the next clause, and returns its weight. See [`Scoring::offer`].
    fn add_match(
        &mut self,
        searcher: &Searcher,
        clause: &Clause,
        phrase: Phrase,
        (holders, word_holders): (usize, Option<usize>),
    ) -> f32 {
        let (notes, counted) = (searcher.count, holders.max(word_holders.unwrap_or(0)));
        let rarity = (((notes - counted) as f32 + 0.5) / (counted as f32 + 0.5)).ln_1p();
        let worth = if word_holders.is_some() { STAND_IN } else { 1.0 };
        let weight = worth * clause.share * clause.register.weight() * rarity;
        // The note that is being judged is no witness of how common its own word is.
        let surprise = worth * surprise(clause, counted - 1, notes);
        self.matches.push(Match { phrase, clause: self.asked.len(), weight, surprise });
        weight
    }
}

pub(crate) struct Scoring<'a> {
    searcher: &'a Searcher,
    /// Of the phrase in hand.
    frequencies: Tally,
    /// Of the clause in hand: each note's score for its best way of answering it.
    best: Tally,
    scored: Scored,
}

impl<'a> Scoring<'a> {
    pub(crate) fn run(searcher: &'a Searcher, query: &Query) -> Result<Scored> {
        let [frequencies, best, totals] = [(); 3].map(|()| Tally::new(searcher.live.len()));
        let scored = Scored { totals, matches: Vec::new(), asked: Vec::new() };
        let mut scoring = Self { searcher, frequencies, best, scored };
        query.clauses.iter().try_for_each(|clause| scoring.clause(clause))?;
        if !query.required.is_empty() {
            scoring.quotations(query)?;
        }
        Ok(scoring.scored)
    }

    /// Scores each quoted phrase, and drops the notes that lack one.
    fn quotations(&mut self, query: &Query) -> Result<()> {
        let (mut held, all) = (Tally::new(self.searcher.live.len()), query.required.len() as f32);
        for phrase in &query.required {
            let clause = Clause::new(Wanted::Together(phrase.clone()), 1.0);
            let holders = self.offer(&clause, phrase.clone(), None)?;
            held.take_in(&self.best, |held, score| held + if score > 0.0 { 1.0 } else { 0.0 });
            self.close(&clause, holders);
        }
        // A question that misquotes something is still a question.
        if !query.is_mixed || held.count(all) > 0 {
            self.scored.totals.adjust(&held, |score, held| if held == all { score } else { 0.0 });
        }
        Ok(())
    }

    fn is_unanswered(&self) -> bool {
        self.scored.matches.last().is_none_or(|last| last.clause != self.scored.asked.len())
    }

    fn clause(&mut self, clause: &Clause) -> Result<()> {
        if self.scored.asked.len() >= MOST_ASKED {
            return Ok(());
        }
        let mut holders = 0;
        match &clause.wanted {
            Wanted::Exact(phrase) | Wanted::Together(phrase) => {
                holders = self.offer(clause, phrase.clone(), None)?;
            }
            Wanted::Identifier(whole, parts) => {
                holders = self.offer(clause, whole.clone(), None)?;
                if holders == 0 {
                    return parts.iter().try_for_each(|part| self.clause(part));
                }
            }
            Wanted::Word(word) => return self.word(clause, word),
            Wanted::Prefix(start) => {
                for term in self.searcher.completions(start)?.into_iter().chain([stem(start)]) {
                    holders += self.offer(clause, vec![(0, term)], None)?;
                }
                if holders == 0 {
                    self.stand_ins(clause, beginnings(start, SHORTEST_STEM), 0)?;
                }
            }
        }
        self.close(clause, holders);
        Ok(())
    }

    fn word(&mut self, clause: &Clause, word: &str) -> Result<()> {
        let term = stem(word);
        let holders = self.offer(clause, vec![(0, term.clone())], None)?;
        let mut others = self.searcher.relatives(&term)?;
        if clause.register == Register::Specific {
            others.extend(self.searcher.compounds_with(&term));
        }
        if holders == 0
            && clause.register == Register::Specific
            && self.scored.asked.len() < MOST_CORRECTED
        {
            others.extend(self.searcher.corrections(word)?);
        }
        self.stand_ins(clause, others, holders)?;
        if self.is_unanswered()
            && clause.register == Register::Specific
            && let parts = self.searcher.parts_of(&unaccented(word))?
            && !parts.is_empty()
        {
            let part = |part| Clause::new(Wanted::Word(part), clause.share * STAND_IN.sqrt());
            return parts.into_iter().try_for_each(|word| self.clause(&part(word)));
        }
        self.close(clause, holders);
        Ok(())
    }

    /// Offers each of `terms` in place of a word that `holders` notes have.
    fn stand_ins(
        &mut self,
        clause: &Clause,
        terms: impl IntoIterator<Item = String>,
        holders: usize,
    ) -> Result<()> {
        let mut phrases = terms.into_iter().map(|term| vec![(0, term)]);
        phrases.try_for_each(|phrase| self.offer(clause, phrase, Some(holders)).map(drop))
    }

    /// Scores one way of answering the clause in hand, and returns how many notes have it. If it
    /// only stands in for a word, it counts as no rarer than that, which `word_holders` notes have.
    fn offer(
        &mut self,
        clause: &Clause,
        phrase: Phrase,
        word_holders: Option<usize>,
    ) -> Result<usize> {
        self.searcher.count(&phrase, &mut self.frequencies)?;
        let holders = self.frequencies.count(f32::MIN_POSITIVE);
        if holders == 0 {
            return Ok(0);
        }
        let weight = self.scored.add_match(self.searcher, clause, phrase, (holders, word_holders));
        self.best.take_in(&self.frequencies, |best, frequency| {
            let score = weight * frequency * (SATURATION + 1.0) / (frequency + SATURATION);
            if score > best { score } else { best }
        });
        self.frequencies.clear();
        Ok(holders)
    }

    fn close(&mut self, clause: &Clause, holders: usize) {
        self.scored.totals.take_in(&self.best, |total, score| total + score);
        self.best.clear();
        // Its words are missed one by one.
        let missed = match clause.wanted {
            Wanted::Together(_) => 0.0,
            _ => surprise(clause, holders, self.searcher.count),
        };
        self.scored.asked.push(Asked { register: clause.register, missed });
    }
}
