//! Digests that name one version of a file.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::spelling::excerpt;

const SHORT_DIGITS: usize = 8;

/// The SHA-256 of a file's bytes, written and serialised as `sha256:<hex>`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ETag([u8; 32]);

/// Text that is not an [`ETag`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an ETag, which is \"sha256:\" and 64 hex digits")]
pub struct ETagError(String);

impl ETag {
    /// The tag of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// All 64 hex digits.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    /// The first 8 hex digits, as file names carry them.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..SHORT_DIGITS / 2])
    }
}

/// Whether [`ETag::short`] could have written `text`.
pub(crate) fn is_short(text: &str) -> bool {
    text.len() == SHORT_DIGITS && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

impl fmt::Display for ETag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for ETag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for ETag {
    type Err = ETagError;

    fn from_str(text: &str) -> Result<Self, ETagError> {
        let mut digest = [0; 32];
        let digits = text.trim().trim_matches('"').strip_prefix("sha256:");
        match digits.map(|digits| hex::decode_to_slice(digits, &mut digest)) {
            Some(Ok(())) => Ok(Self(digest)),
            _ => Err(ETagError(excerpt(text))),
        }
    }
}

impl TryFrom<String> for ETag {
    type Error = ETagError;

    fn try_from(text: String) -> Result<Self, ETagError> {
        text.parse()
    }
}

impl From<ETag> for String {
    fn from(etag: ETag) -> Self {
        etag.to_string()
    }
}
