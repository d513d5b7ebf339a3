//! What is said of a citation.

use cairn_note::{Citation, Lines};

/// What a checkout says of a citation, or of all that a note has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The lines are there, or have changed only in ways that do not bear on the note.
    Holds,
    /// They were there, and now say something else.
    Changed,
    /// They were there, and nothing is left of them.
    Gone,
    /// They have never been there.
    Unmerged,
    /// This checkout cannot tell.
    Unknown,
}

/// What became of one citation.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// As the note has it.
    pub citation: Citation,
    /// Whether it holds.
    pub evidence: Evidence,
    /// The file that has the lines now; as cited, if none has.
    pub path: String,
    /// Where they, or what has taken their place, are in it. `None` for a whole file too.
    pub lines: Option<Lines>,
}

impl Evidence {
    /// Whether the note may no longer be true.
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::Changed | Self::Gone)
    }

    /// Of several citations together. Those that this checkout cannot judge are passed over.
    pub fn of_all(verdicts: &[Verdict]) -> Self {
        let mut known = Vec::from_iter(verdicts.iter().map(|verdict| verdict.evidence));
        known.retain(|evidence| *evidence != Self::Unknown);
        match known.first() {
            None => Self::Unknown,
            Some(first) if known.iter().all(|other| other == first) => *first,
            Some(_) if known.contains(&Self::Unmerged) => Self::Unmerged,
            Some(_) => Self::Changed,
        }
    }
}

impl Verdict {
    /// Of a citation that nobody has looked for.
    pub fn unknown(citation: &Citation) -> Self {
        let (path, lines) = (citation.path.clone(), citation.lines);
        Self { citation: citation.clone(), evidence: Evidence::Unknown, path, lines }
    }
}
