//! The parts of a query, with what the first pass has learned of each.

use crate::query::Phrase;
use crate::register::Register;

/// A phrase that some note holds.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) phrase: Phrase,
    /// The number of the clause that it answers.
    pub(crate) clause: usize,
    /// What it adds to a score: its rarity, discounted if it says little or only stands in.
    pub(crate) weight: f32,
    /// What it adds to the evidence that a note is relevant.
    pub(crate) surprise: f32,
}

/// A clause that was looked for.
pub(crate) struct Asked {
    pub(crate) register: Register,
    /// What a note lacks if it does not answer it.
    pub(crate) missed: f32,
}
