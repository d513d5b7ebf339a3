//! Small edits that change only the bytes they mean to.
//!
//! Each takes a note's whole text and returns the new text, so it can be applied again to a
//! newer version. Added text takes the file's line ends.

mod field;
mod outline;
mod passage;
mod retarget;
mod seam;
mod section;

use std::fmt;

pub use field::{set, set_all, typed};
pub use passage::replace;
pub(crate) use retarget::retarget_markdown;
pub use retarget::{Retarget, rename_claims, retarget};
pub use section::{append, insert};

use crate::Problem;
use crate::limits::{FRONTMATTER_BYTES, NOTE_BYTES};

/// Enough to choose from, and few enough for an agent's context.
const CANDIDATES: usize = 20;

/// Why an edit is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    /// The named argument has nothing in it.
    #[error("the {0} is empty")]
    Empty(&'static str),
    /// No heading matches; the candidates are all the headings.
    #[error("there is no section {0:?}{headings}", headings = .1.after("; the sections are"))]
    NoSection(String, Candidates),
    /// Several headings match.
    #[error("more than one section is {0:?}: {1}")]
    AmbiguousSection(String, Candidates),
    /// The text does not occur; the candidates are lines that come close.
    #[error("the note does not contain {0:?}{near}", near = .1.after("; it comes close at"))]
    NoText(String, Candidates),
    /// The text occurs more than once.
    #[error("the note contains {0:?} more than once: {1}")]
    AmbiguousText(String, Candidates),
    /// The added text would be swallowed, or would swallow what follows it.
    #[error("an HTML element such as <pre> or <script> is left open where the text would go")]
    LeftOpen,
    /// The header has to be repaired before a field can be set.
    #[error("no field can be set while the header has a problem at {0}")]
    BrokenHeader(Problem),
    /// The edit would damage a header that is sound.
    #[error("the edit would leave a problem at {0}")]
    BreaksHeader(Problem),
    /// The header is written so that this key cannot change alone.
    #[error("{0:?} cannot be set without changing the rest of the frontmatter")]
    Entangled(String),
    /// The header would pass its limit.
    #[error("the frontmatter would be over the limit of {} KiB", FRONTMATTER_BYTES >> 10)]
    FrontmatterTooLarge,
    /// The note would pass its limit.
    #[error("the note would be over the limit of {} MiB", NOTE_BYTES >> 20)]
    NoteTooLarge,
}

impl EditError {
    /// What to do about it.
    pub fn next(&self) -> String {
        match self {
            Self::Empty(argument) => return format!("give the {argument}"),
            Self::NoSection(..) => {
                "name a section that exists, or append a new heading to the note"
            }
            Self::AmbiguousSection(..) => {
                "name it as \"Parent > Child\", or replace some text that only it contains"
            }
            Self::NoText(..) => "read the note again and copy the text exactly",
            Self::AmbiguousText(..) => "include more of the text around it, so that it occurs once",
            Self::LeftOpen => "close that element, in the note or in the text",
            Self::BrokenHeader(_) => "repair that line in an editor, or by replacing its text",
            Self::BreaksHeader(_) => "set the field instead, with a simple value or list",
            Self::Entangled(_) => "change it in an editor, or by replacing its text",
            Self::FrontmatterTooLarge => "put long text in the body",
            Self::NoteTooLarge => "put the text in a new note and link to it",
        }
        .into()
    }
}

/// The places that an edit might have meant, shown with their line numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidates {
    shown: Vec<(usize, String)>,
    has_more: bool,
}

impl Candidates {
    /// Takes the first few `(line, text)` pairs, and works out no more of them than it needs.
    fn new(mut places: impl Iterator<Item = (usize, String)>) -> Self {
        let shown = places.by_ref().take(CANDIDATES).collect();
        Self { shown, has_more: places.next().is_some() }
    }

    fn after(&self, lead: &str) -> String {
        if self.shown.is_empty() { String::new() } else { format!("{lead} {self}") }
    }
}

impl fmt::Display for Candidates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places: Vec<_> =
            self.shown.iter().map(|(line, text)| format!("{text:?} (line {line})")).collect();
        write!(f, "{}{}", places.join(", "), if self.has_more { ", and more" } else { "" })
    }
}

/// A note that is over the limit already may still shrink.
fn within_limit(before: &str, after: String) -> Result<String, EditError> {
    if after.len() > NOTE_BYTES.max(before.len()) {
        Err(EditError::NoteTooLarge)
    } else {
        Ok(after)
    }
}

impl From<EditError> for cairn_error::Error {
    fn from(error: EditError) -> Self {
        use cairn_error::ErrorCode::{EditFailed, TooLarge};
        let is_large = matches!(error, EditError::FrontmatterTooLarge | EditError::NoteTooLarge);
        Self::new(if is_large { TooLarge } else { EditFailed }, &error, error.next())
    }
}
