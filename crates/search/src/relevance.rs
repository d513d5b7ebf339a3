//! Whether a note is about a query, or only the nearest to it.
//!
//! A score cannot say: it grows with the query and with the notebook. So the words that a passage
//! shares with the query are weighed against the chance that some passage would share as many by
//! accident. All amounts are natural logarithms of odds.

use crate::matches::Asked;
use crate::passage::Answer;
use crate::query::{Clause, Query};
use crate::register::Register;

/// A small notebook says little of how common a word is. So each is imagined to hold this many
/// notes more, among which a word occurs half a time.
const IMAGINED_NOTES: f32 = 100.0;

/// However large the notebook, one shared word may be an accident.
const MOST_SURPRISE: f32 = 6.0;

/// An everyday word is taken to be in a fifth of all texts, if this notebook shows no more.
const EVERYDAY_SURPRISE: f32 = 1.5;

/// Each note is a chance to match by accident. Up to about this many, that is less of a risk than a
/// note on a neighbouring subject.
const FEW_NOTES: f32 = 1000.0;

/// A longer note has several passages, and the best of them was chosen.
const FACT_WORDS: f32 = 60.0;

// Fitted to labelled prompts, and to texts that no note helps with: see docs/performance.md.
const BAR: f32 = 4.2;
const PER_TITLE: f32 = 0.3;
const PER_MISSED: f32 = 2.0;
const PER_CHANCE: f32 = 1.15;
const PER_LENGTH: f32 = 0.9;

/// How unlikely a note is to answer `clause` by accident, where `holders` of the `notes` do.
pub(crate) fn surprise(clause: &Clause, holders: usize, notes: usize) -> f32 {
    let most = match clause.register {
        Register::Specific => MOST_SURPRISE,
        Register::Everyday => EVERYDAY_SURPRISE,
        Register::Chatter => 0.0,
    };
    clause.share * ((notes as f32 + IMAGINED_NOTES) / (holders as f32 + 0.5)).ln().clamp(0.0, most)
}

impl Answer<'_> {
    /// The surprise of all that it answers.
    pub(crate) fn shared(&self) -> f32 {
        self.matches.iter().map(|matched| matched.surprise).sum()
    }

    /// The surprise of all that it leaves unanswered.
    pub(crate) fn missed(&self, asked: &[Asked]) -> f32 {
        let is_missed = |number: &usize| self.matches.iter().all(|found| found.clause != *number);
        (0..asked.len()).filter(is_missed).map(|number| asked[number].missed).sum()
    }

    /// By how much its words clear the bar for being relevant. Negative if they fall short.
    pub(crate) fn evidence(&self, asked: &[Asked], notes: usize) -> f32 {
        let (chances, length) =
            (notes as f32 / FEW_NOTES, (self.words as f32 / FACT_WORDS).max(1.0));
        let in_title: f32 = self.in_title.iter().map(|matched| matched.surprise).sum();
        self.shared() + PER_TITLE * in_title
            - BAR
            - PER_MISSED * (self.missed(asked) / 3.0).ln_1p()
            - PER_CHANCE * chances.ln_1p()
            - PER_LENGTH * length.ln()
    }

    /// Whoever asks for "deploy" wants the notes on it, however many there are. That does not hold
    /// of "commit that" unless a title is about it, nor of "try again".
    pub(crate) fn is_asked_for(&self, query: &Query, asked: &[Asked]) -> bool {
        let most_specific = self.matches.iter().map(|found| asked[found.clause].register).min();
        let is_in_title = self.in_title.len() == self.matches.len();
        match most_specific {
            _ if !query.required.is_empty() && !query.is_mixed => true,
            _ if self.missed(asked) > 0.0 => false,
            Some(Register::Specific) => !query.is_spoken || is_in_title,
            Some(Register::Everyday) => !query.is_spoken && is_in_title,
            _ => false,
        }
    }
}
