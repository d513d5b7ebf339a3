//! Whether an edit to cited lines is one that bears on the note. docs/evidence.md has the rules in
//! words, and docs/performance.md how often they are right.

use std::collections::BTreeSet;
use std::ops::Range;

use cairn_note::{Citation, Lines};

use crate::Evidence;
use crate::alignment::{Alignment, copies};
use crate::fingerprint::{ALL_BEARING, Fingerprint, numbers_in};
use crate::source::Source;
use crate::terms::{self, short_digest};

/// Whoever cites this few lines means each of them.
const FEW_LINES: usize = 5;

/// A file of up to this many lines is cited for all that it says, and for what it leaves out.
const SHORT_FILE: usize = 20;

/// Lines with this much of what the note and the code have in common are what the note is about.
const MOST: f32 = 0.75;

/// Less than this of the lines may be there by chance.
const TRACE: f32 = 0.2;

/// A citation that can be looked for.
pub(crate) struct Sought<'a> {
    pub(crate) citation: &'a Citation,
    pub(crate) fingerprint: Fingerprint,
    /// Its note's.
    pub(crate) title: &'a str,
}

/// What one version of one file has of a citation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Comparison {
    /// Holds, changed or gone.
    pub(crate) evidence: Evidence,
    /// The lines are there, token for token.
    pub(crate) is_exact: bool,
    /// How much of them is, from 0 to 1.
    pub(crate) share: f32,
    /// Where they, or what has taken their place, are now.
    pub(crate) lines: Option<Lines>,
    /// Of what stands there.
    pub(crate) digest: Option<[u8; 3]>,
    /// So little is left here that they may have gone to another file.
    pub(crate) may_have_moved: bool,
}

impl Comparison {
    /// With a file that is not there.
    pub(crate) const ABSENT: Self = Self {
        evidence: Evidence::Gone,
        is_exact: false,
        share: 0.0,
        lines: None,
        digest: None,
        may_have_moved: true,
    };

    fn at(source: &Source, place: &Range<usize>) -> Self {
        let digest = source.window(place.len())(place.start);
        Self { lines: source.lines_of(place), digest, may_have_moved: false, ..Self::ABSENT }
    }

    fn exact(source: &Source, place: &Range<usize>) -> Self {
        Self { evidence: Evidence::Holds, is_exact: true, share: 1.0, ..Self::at(source, place) }
    }
}

impl<'a> Sought<'a> {
    /// `None` if the citation was typed by hand, or is damaged.
    pub(crate) fn new(citation: &'a Citation, title: &'a str) -> Option<Self> {
        Some(Self { citation, fingerprint: Fingerprint::decode(&citation.fingerprint)?, title })
    }

    /// With a version of the file at `path`.
    pub(crate) fn compare(&self, path: &str, source: &Source) -> Comparison {
        let (found, window) = (self.compare_lines(source), source.window(1));
        let is_lost =
            |token: &[u8; 3]| (0..source.len()).all(|place| window(place) != Some(*token));
        // Lines that move leave the rest of their file behind.
        let is_at_home = path == self.citation.path && found.evidence == Evidence::Holds;
        match is_at_home && self.fingerprint.elsewhere.iter().any(is_lost) {
            true => Comparison { evidence: Evidence::Changed, is_exact: false, ..found },
            false => found,
        }
    }

    fn compare_lines(&self, source: &Source) -> Comparison {
        let (fingerprint, is_whole) = (&self.fingerprint, self.citation.lines.is_none());
        let mut copies = copies(fingerprint, source);
        copies.retain(|copy| !is_whole || copy.len() == source.len());
        if let ([only], 1) = (&copies[..], fingerprint.copies) {
            return Comparison::exact(source, only);
        }
        let aligned = Alignment::find(fingerprint, source);
        let place = if is_whole { Some(0..source.len()) } else { aligned.place() };
        // A file can say the same twice. Once it says it less often, the neighbours tell which is left.
        let has_lost_a_copy =
            fingerprint.copies > copies.len().max(1) && !aligned.has_all_neighbours();
        if let Some(first) = copies.first().filter(|_| !has_lost_a_copy)
            && (aligned.share() == 1.0 || copies.len() >= fingerprint.copies)
        {
            let meant = copies.iter().find(|copy| place.as_ref() == Some(copy));
            return Comparison::exact(source, meant.unwrap_or(first));
        }

        let share = aligned.share();
        let has_name = |span: Range<usize>| {
            source.tokens(span).any(|token| Some(short_digest(token)) == fingerprint.name)
        };
        let Some(place) = place else {
            let evidence =
                if has_name(0..source.len()) { Evidence::Changed } else { Evidence::Gone };
            return Comparison { evidence, ..Comparison::ABSENT };
        };
        let is_rewritten = has_name(place.clone());
        let is_replaced = aligned.between().iter().all(Option::is_some) && !place.is_empty();
        let is_intact = !is_whole && share == 1.0 && aligned.new_in(&place).is_empty();
        let evidence = match () {
            () if has_lost_a_copy && share == 1.0 => Evidence::Changed,
            // Joined with its neighbours on one line.
            () if is_intact => return Comparison::exact(source, &place),
            () if share < TRACE && !is_rewritten && !is_replaced => Evidence::Gone,
            () if self.bears_on_the_note(&aligned, source, &place) => Evidence::Changed,
            () => Evidence::Holds,
        };
        let may_have_moved = share < 0.5 && !(is_rewritten && is_replaced);
        Comparison { evidence, share, may_have_moved, ..Comparison::at(source, &place) }
    }

    /// For lines that are not exactly as they were.
    fn bears_on_the_note(
        &self,
        aligned: &Alignment,
        source: &Source,
        place: &Range<usize>,
    ) -> bool {
        let Fingerprint { cited, terms: shared, numbers, .. } = &self.fingerprint;
        let missing = Vec::from_iter(aligned.missing());
        let digests = |terms: BTreeSet<terms::Term>| terms.into_iter().map(|term| term.digest);

        let is_all_meant = match self.citation.lines {
            Some(_) => !missing.is_empty() && (cited.len() <= FEW_LINES || shared.is_empty()),
            None => cited.len() <= SHORT_FILE || shared.is_empty(),
        };
        let bearing: f32 = missing.iter().map(|(piece, _)| f32::from(piece.bearing)).sum();
        let has_lost_a_term = || {
            let now = BTreeSet::from_iter(digests(terms::in_tokens(source.tokens(place.clone()))));
            shared.iter().any(|term| !now.contains(term))
        };
        let has_gained_a_term = || {
            let new = aligned.new_in(place).into_iter().flat_map(|span| source.tokens(span));
            digests(&terms::in_tokens(new) & &terms::in_text(self.title))
                .any(|term| !shared.contains(&term))
        };
        // A note may give a number in words, or in another unit.
        let has_another_number = aligned.rewritten(place).any(|piece| piece.has_number)
            && numbers_in(source, place.clone()) != *numbers;
        let is_reordered = missing.iter().any(|(piece, elsewhere)| {
            piece.bearing > 0
                && elsewhere.iter().any(|at| place.contains(at))
                && cited.iter().filter(|other| other.digest == piece.digest).count() == 1
        });
        is_all_meant
            || aligned.share() < TRACE
            || bearing >= MOST * ALL_BEARING
            || has_another_number
            || is_reordered
            || has_lost_a_term()
            || has_gained_a_term()
    }
}
