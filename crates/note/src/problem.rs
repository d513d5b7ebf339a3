//! Faults in a note that do not stop it from being read.

use serde::{Deserialize, Serialize};

/// Something wrong in a note. The caller adds the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Problem {
    /// The line of the file, counted from 1.
    pub line: u32,
    /// What is wrong.
    pub message: String,
}

impl Problem {
    pub(crate) fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line: line.try_into().unwrap_or(u32::MAX), message: message.into() }
    }
}
