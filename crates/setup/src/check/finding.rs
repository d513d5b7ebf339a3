use serde::Serialize;

/// One fault.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// The file.
    pub path: String,
    /// The line, counting from 1.
    pub line: usize,
    /// What sort of fault it is.
    pub rule: Rule,
    /// What is wrong, and what to do.
    pub message: String,
}

impl Finding {
    /// A fault of the file as a whole.
    pub(crate) fn of_file(path: impl ToString, rule: Rule, message: impl Into<String>) -> Self {
        Self { path: path.to_string(), line: 1, rule, message: message.into() }
    }
}

/// The sorts of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// A header, or the whole text, cannot be read.
    Frontmatter,
    /// A file's name does not fit its kind, or some system cannot hold it.
    Misnamed,
    /// A link leads nowhere.
    BrokenLink,
    /// A link could lead to several files.
    AmbiguousLink,
    /// A header names a note that is not there, or notes supersede each other.
    DanglingSupersedes,
    /// A memory or a decision says something else than it did.
    RewrittenFact,
    /// A conflict's markers are in the text.
    Markers,
    /// A credential is in a file.
    Secret,
    /// Two names differ only by case.
    Collision,
    /// A derived file is not what a rebuild gives.
    Derived,
    /// The shared configuration cannot be read.
    Config,
}
