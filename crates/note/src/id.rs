//! What identifies a note.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{date, etag};

/// An atomic note's stem, which stays the same when it moves, or any other page's path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NoteId(Arc<str>);

impl NoteId {
    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The hex digits that end an atomic note's id.
    pub fn shortid(&self) -> Option<&str> {
        shortid(&self.0)
    }
}

pub(crate) fn shortid(stem: &str) -> Option<&str> {
    let (_, rest) = date::strip_day(stem)?;
    let (slug, digits) = rest.strip_prefix('-')?.rsplit_once('-')?;
    (!slug.is_empty() && !slug.contains('/') && etag::is_short(digits)).then_some(digits)
}

impl From<&str> for NoteId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for NoteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
