//! What a writer requires of the file that they are about to change.

use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{ETag, NotePath};

/// `If-Match` and `If-None-Match`. The default holds of any file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Precondition {
    must_be_absent: bool,
    must_exist: bool,
    version: Option<ETag>,
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// No file.
    Nothing,
    /// A file whose bytes may not or cannot be compared, such as a private one or a link.
    Unreadable,
    /// A file of this version.
    Version(ETag),
}

impl Found {
    /// A file with these bytes, or none.
    pub fn of(bytes: Option<&[u8]>) -> Self {
        bytes.map_or(Self::Nothing, |bytes| Self::Version(ETag::of(bytes)))
    }
}

impl Precondition {
    /// Whatever is not understood fails, since a precondition must never be dropped.
    pub fn parse(if_match: Option<&str>, if_none_match: Option<&str>) -> Result<Self> {
        let next = "send the `etag` of the file as you read it";
        if if_none_match.is_some_and(|tag| tag.trim() != "*") {
            let message = "If-None-Match can be `*`, and no other tag";
            return Err(Error::new(ErrorCode::PreconditionFailed, message, next));
        }
        let tag = if_match.map(str::trim).filter(|tag| *tag != "*");
        let version = tag.map(str::parse).transpose();
        Ok(Self {
            must_be_absent: if_none_match.is_some(),
            must_exist: if_match.is_some(),
            version: version.map_err(|why| Error::new(ErrorCode::PreconditionFailed, why, next))?,
        })
    }

    /// The version that the writer has read, if they named one.
    pub fn version(self) -> Option<ETag> {
        self.version
    }

    /// Whether it holds for one state of the file alone.
    pub fn is_exact(self) -> bool {
        self.must_be_absent || self.version.is_some()
    }

    /// Refuses unless it holds of what was `found` at `path`.
    pub fn check(self, path: &NotePath, found: Found) -> Result<()> {
        let problem = if found == Found::Nothing && self.must_exist {
            "does not exist"
        } else if found != Found::Nothing && self.must_be_absent {
            "exists already"
        } else if self.version.is_some_and(|version| found != Found::Version(version)) {
            "has changed since it was read"
        } else {
            return Ok(());
        };
        let next = "read it again, and send its new etag";
        Err(Error::new(ErrorCode::PreconditionFailed, format!("{path} {problem}"), next))
    }
}
