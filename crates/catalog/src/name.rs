//! Names as links and references spell them, and the keys they are indexed under.

use std::hash::Hash;

use cairn_note::{NotePath, fold};
use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};

/// A path, alias or title without what does not tell names apart: case, normalisation and `.md`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name(String);

impl Name {
    pub(crate) fn new(text: &str) -> Self {
        Self(fold(without_md(text)))
    }

    pub(crate) fn of(path: &NotePath) -> Self {
        Self::new(path.as_str())
    }

    pub(crate) fn key(&self, facet: Facet) -> Key {
        Key::new(facet, self.0.as_str())
    }

    /// The key of the last `segments` segments, or of all if there are fewer.
    pub(crate) fn tail_key(&self, facet: Facet, segments: usize) -> Key {
        let slash = self.0.rmatch_indices('/').nth(segments - 1);
        Key::new(facet, slash.map_or(self.0.as_str(), |(at, _)| &self.0[at + 1..]))
    }

    pub(crate) fn segments(&self) -> usize {
        self.0.split('/').count()
    }

    /// Whether `suffix` is this name less one or more leading segments.
    pub(crate) fn ends_with(&self, suffix: &Self) -> bool {
        self.0.strip_suffix(&suffix.0).is_some_and(|rest| rest.ends_with('/'))
    }
}

pub(crate) fn without_md(text: &str) -> &str {
    match text.rsplit_once('.') {
        Some((stem, extension)) if extension.eq_ignore_ascii_case("md") => stem,
        _ => text,
    }
}

/// Why a file is posted under a key.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Facet {
    /// Its whole path.
    Path,
    /// The end of its path, if it is in a folder.
    Suffix,
    Shortid,
    Alias,
    Title,
    /// The whole path of a file that is outside the graph.
    Outside,
    /// The stem of a sibling.
    Sibling,
    /// The scope and fingerprint of an atomic note that is not finished.
    Twin,
    /// The scope and fingerprint of one that is.
    Finished,
    /// A name that it links to.
    Link,
    /// The last segment of a name in its `supersedes`, `superseded_by` or `retracts`.
    Claim,
    /// The name of the contested file, or of a side, in a task whose conflict may be open.
    Dispute,
    /// It is such a task.
    ConflictTask,
    /// It holds conflict markers.
    Marked,
    /// It is pinned.
    Pinned,
    /// A file of the code that it cites, or the folder that holds all that one of its patterns matches.
    Code,
    /// It is a derived file.
    Derived,
    /// It is a person's file with a derived file's name.
    Namesake,
    /// The path of a folder.
    Folder,
    /// The path of a file that has no twins, in the tables about chains.
    Single,
    /// A list of the agenda.
    Agenda,
    /// The whole of an entry.
    Entry,
}

/// Stands for a facet and a value, so that the indexes hold no text.
///
/// At 96 bits, the odds that any two of ten million names share a key are below one in 10^15, so a
/// lookup need not compare the names again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Key(u32, u32, u32);

impl Key {
    pub(crate) const NONE: Self = Self(0, 0, 0);
    pub(crate) const BYTES: usize = 12;

    pub(crate) fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let part = |number: usize| u32::from_le_bytes(bytes.as_chunks().0[number]);
        Self(part(0), part(1), part(2))
    }

    pub(crate) fn to_bytes(self) -> [u8; Self::BYTES] {
        let parts = [self.0, self.1, self.2].map(u32::to_le_bytes);
        std::array::from_fn(|at| parts.as_flattened()[at])
    }

    pub(crate) fn new(facet: Facet, value: impl Hash) -> Self {
        let mut hasher = SipHasher13::new();
        (facet, value).hash(&mut hasher);
        let hash = hasher.finish128().as_u128();
        Self(hash as u32, (hash >> 32) as u32, (hash >> 64) as u32)
    }

    /// The key of a facet that is only a list.
    pub(crate) fn list(facet: Facet) -> Self {
        Self::new(facet, ())
    }
}
