//! Whether notes are still true: their evidence, its renewal, and the audit.

use serde::{Deserialize, Serialize};

use crate::{Summary, WriteOptions, lenient};

/// What the reader's checkout says of the code that a note cites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Evidence {
    /// It is there, perhaps moved, reformatted, or changed in ways that do not bear on the note.
    Holds,
    /// It says something else now.
    Changed,
    /// Nothing is left of it.
    Gone,
    /// It is only on a branch that this checkout lacks.
    Unmerged,
    /// The code or its history is not at hand, or the citation is broken.
    #[default]
    #[serde(other)]
    Unknown,
}

/// Why notes need a look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FindingType {
    /// The code that the note cites has changed.
    #[default]
    Changed,
    /// It is gone.
    Gone,
    /// The note's review date has passed.
    Overdue,
    /// The notes repeat or contradict each other.
    Alike,
}

wire! {
    /// One place in the code that a note cites.
    pub struct Cited {
        /// The file that has it now, from the top of the code; as cited, if none has.
        pub path: String,
        /// Such as `10-20`. None for a whole file, or for lines that are gone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub lines: Option<String>,
        /// Whether it holds.
        pub evidence: Evidence,
    }

    /// The word that a note still holds.
    #[serde(default, deny_unknown_fields)]
    pub struct Confirmation {
        /// What it rests on from now. The default is what it cites, wherever that is now.
        #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        pub cites: Vec<String>,
        /// When it is next due for a look: a date, or a span such as `90d`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub review_by: Option<String>,
        /// What every write can ask for.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// Which notes to audit.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct AuditQuery {
        /// Only those that the code's changes since it left this branch or commit put in doubt.
        pub base: Option<String>,
        /// Only this folder and those below it.
        pub under: Option<String>,
    }

    /// What needs a look.
    pub struct Audit {
        /// In the order of their types, and then of their notes' paths.
        pub findings: Vec<Finding>,
        /// How many current notes were looked at.
        pub checked: usize,
        /// What could not be checked.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }

    /// One thing that needs a look.
    pub struct Finding {
        /// What is the matter.
        #[serde(rename = "type")]
        pub kind: FindingType,
        /// The ids of the notes: one, or those that are alike.
        pub notes: Vec<String>,
        /// Their titles, in the same order.
        pub titles: Vec<String>,
        /// Which of the user's notebooks they are in, where several can be read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub notebook: Option<String>,
        /// The citations that have changed or are gone.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub cites: Vec<Cited>,
        /// The review date that has passed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub stale_after: Option<String>,
    }
}

impl Evidence {
    /// Whether the note may no longer be true.
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::Changed | Self::Gone)
    }

    /// As in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Changed => "changed",
            Self::Gone => "gone",
            Self::Unmerged => "unmerged",
            Self::Unknown => "unknown",
        }
    }
}

impl Finding {
    /// About these notes.
    pub fn of(kind: FindingType, notes: impl IntoIterator<Item = Summary>) -> Self {
        let (notes, titles) = notes.into_iter().map(|note| (note.id, note.title)).unzip();
        Self { kind, notes, titles, ..Self::default() }
    }
}

impl std::fmt::Display for Cited {
    fn fmt(&self, text: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        text.write_str(&self.path)?;
        self.lines.iter().try_for_each(|lines| write!(text, ":{lines}"))
    }
}

/// What a reader should know of a note besides its status, each in a few words.
pub fn cautions(
    evidence: Option<Evidence>,
    is_overdue: bool,
    claimed_by: Option<&str>,
) -> Vec<String> {
    let evidence =
        evidence.filter(|evidence| !matches!(evidence, Evidence::Holds | Evidence::Unknown));
    let all = [
        claimed_by.map(|holder| format!("claimed by {holder}")),
        evidence.map(|evidence| format!("evidence {}", evidence.as_str())),
        is_overdue.then(|| "review overdue".into()),
    ];
    all.into_iter().flatten().collect()
}
