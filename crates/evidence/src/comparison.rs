//! Whether an edit to cited lines is one that bears on the note. docs/evidence.md has the rules in
//! words, and docs/performance.md how often they are right.

use std::ops::Range;

use cairn_note::{Citation, Lines};

use crate::alignment::Alignment;
use crate::fingerprint::{Fingerprint, MOST_TERMS, numbers_in};
use crate::source::Source;
use crate::terms::{self, Term, short_digest};
use crate::verdict::{Evidence, Verdict};

/// Whoever cites this few lines means each of them.
const FEW_LINES: usize = 3;

/// A file of up to this many lines is cited for all that it says, and for what it leaves out.
const SHORT_FILE: usize = 20;

/// Lines that have lost this much of their use of the note's terms no longer do all that it says.
const FADED: f32 = 0.15;

/// Code that was written anew is still the same to a note if it has kept all of at least this many terms.
const TELLING_TERMS: usize = 3;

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
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comparison {
    /// Holds, changed or gone.
    pub(crate) evidence: Evidence,
    /// The lines are there, token for token.
    pub(crate) is_exact: bool,
    /// How much of them is, from 0 to 1.
    pub(crate) share: f32,
    /// Where they, or what has taken their place, are now.
    pub(crate) lines: Option<Lines>,
    /// Where that differs from them. `None` if nothing shows where they stood.
    pub(crate) gaps: Option<Vec<Gap>>,
    /// So little is left here that they may have gone to another file.
    pub(crate) may_have_moved: bool,
}

/// One difference between cited lines and what stands in their place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gap {
    /// Those of the cited pieces that are missing. Empty where lines have only been put in.
    pub(crate) pieces: Range<usize>,
    /// Of the tokens that are there instead.
    digest: Option<[u8; 3]>,
}

impl Comparison {
    /// With a file that is not there.
    pub(crate) const ABSENT: Self = Self {
        evidence: Evidence::Gone,
        is_exact: false,
        share: 0.0,
        lines: None,
        gaps: None,
        may_have_moved: true,
    };

    fn exact(source: &Source, place: &Range<usize>) -> Self {
        let (lines, gaps) = (source.lines_of(place), Some(Vec::new()));
        Self {
            evidence: Evidence::Holds,
            is_exact: true,
            share: 1.0,
            lines,
            gaps,
            may_have_moved: false,
        }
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

    /// For lines that were `found` in the file at `path`.
    pub(crate) fn verdict(&self, path: &str, found: &Comparison) -> Verdict {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let is_misnamed =
            self.fingerprint.names_the_file && name(path) != name(&self.citation.path);
        let evidence = if is_misnamed { Evidence::Changed } else { found.evidence };
        let lines = if self.citation.lines.is_some() && evidence != Evidence::Gone {
            found.lines
        } else {
            None
        };
        Verdict { citation: self.citation.clone(), evidence, path: path.into(), lines }
    }

    fn compare_lines(&self, source: &Source) -> Comparison {
        let (fingerprint, is_whole) = (&self.fingerprint, self.citation.lines.is_none());
        let mut copies = fingerprint.copies_in(source);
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
        let gaps = aligned.gaps(&place);
        let evidence = match () {
            () if has_lost_a_copy && share == 1.0 => Evidence::Changed,
            // Joined with its neighbours on one line.
            () if gaps.is_empty() => return Comparison::exact(source, &place),
            () if share < TRACE && !is_rewritten && !is_replaced => Evidence::Gone,
            () if self.bears_on_the_note(&aligned, source, &place) => Evidence::Changed,
            () => Evidence::Holds,
        };
        let may_have_moved = share < 0.5 && !(is_rewritten && is_replaced);
        let gap = |[pieces, tokens]: [Range<usize>; 2]| Gap {
            pieces,
            digest: source.window(tokens.len())(tokens.start),
        };
        let (lines, gaps) = (
            source.lines_of(&self.narrowed(source, place)),
            Some(gaps.into_iter().map(gap).collect()),
        );
        Comparison { evidence, is_exact: false, share, lines, gaps, may_have_moved }
    }

    /// Where a single line has been rewritten among new ones, the one that has its name.
    fn narrowed(&self, source: &Source, place: Range<usize>) -> Range<usize> {
        let is_name = |token| Some(short_digest(token)) == self.fingerprint.name;
        let is_one_line = self.citation.lines.is_some() && self.fingerprint.cited.len() == 1;
        let named = source.tokens(place.clone()).position(is_name).filter(|_| is_one_line);
        named.map_or(place.clone(), |at| source.whole_lines(place.start + at..place.start + at + 1))
    }

    /// For lines that are not exactly as they were.
    fn bears_on_the_note(
        &self,
        aligned: &Alignment,
        source: &Source,
        place: &Range<usize>,
    ) -> bool {
        let Fingerprint { cited, terms: shared, numbers, .. } = &self.fingerprint;
        let (missing, now) =
            (Vec::from_iter(aligned.missing()), terms::counted(source.tokens(place.clone())));

        let is_all_meant = match self.citation.lines {
            Some(_) => !missing.is_empty() && (cited.len() <= FEW_LINES || shared.is_empty()),
            None => cited.len() <= SHORT_FILE || shared.is_empty(),
        };
        let has_lost_a_term = shared.iter().any(|(term, _)| !now.contains_key(term));
        let worth = |term: &Term| if term.is_exact { 2.0 } else { 1.0 };
        let loss = |(term, count): &(Term, usize)| {
            worth(term) * count.saturating_sub(now.get(term).copied().unwrap_or(0)) as f32
                / *count as f32
        };
        let has_faded = shared.iter().map(loss).sum::<f32>()
            > FADED * shared.iter().map(|(term, _)| worth(term)).sum::<f32>();
        let has_gained_a_term = terms::in_text(self.title).iter().any(|term| {
            shared.len() < MOST_TERMS
                && now.contains_key(term)
                && shared.iter().all(|(known, _)| known != term)
        });
        // A note may give a number in words, or in another unit.
        let has_new_values = |[pieces, tokens]: [Range<usize>; 2]| {
            let pieces = cited[pieces].iter();
            pieces.clone().any(|piece| piece.has_number)
                && pieces.map(|piece| piece.length).sum::<usize>() == tokens.len()
        };
        let has_another_number = aligned.gaps(place).into_iter().any(has_new_values)
            && numbers_in(source, place.clone()) != *numbers;
        let is_reordered = missing.iter().any(|(piece, elsewhere)| {
            piece.is_spoken_of
                && elsewhere.iter().any(|at| place.contains(at))
                && cited.iter().filter(|other| other.digest == piece.digest).count() == 1
        });
        let has_outgrown_it = terms::is_exhaustive(self.title)
            && place.len() > cited.iter().map(|piece| piece.length).sum();
        is_all_meant
            || (aligned.share() < TRACE && shared.len() < TELLING_TERMS)
            || has_lost_a_term
            || has_faded
            || has_gained_a_term
            || has_another_number
            || is_reordered
            || has_outgrown_it
    }
}
