//! What makes two notes duplicates.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::spelling::nfc;
use crate::{Kind, fold, line};

/// A digest of what a note says, leaving out who wrote it, when and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint([u8; 16]);

/// The parts of a note that its fingerprint covers.
pub(crate) struct Substance<'a> {
    pub(crate) kind: Kind,
    pub(crate) title: &'a str,
    pub(crate) body: &'a str,
    pub(crate) tags: &'a [String],
    pub(crate) sources: &'a [String],
    pub(crate) supersedes: &'a [String],
    pub(crate) retracts: &'a [String],
}

impl Fingerprint {
    pub(crate) fn of(note: &Substance<'_>) -> Self {
        let mut digest = Sha256::new();
        // Lengths go in first, so that text cannot pass from one part to the next unnoticed.
        let mut add = |part: &str| {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        };
        add(note.kind.as_str());
        add(&nfc(note.title));
        add(&nfc(&line::with_ending(note.body.trim(), "\n")));
        let tags: Vec<String> = note.tags.iter().map(|tag| fold(tag)).collect();
        for list in [&tags, note.sources, note.supersedes, note.retracts] {
            let set: BTreeSet<_> = list.iter().map(|item| nfc(item)).collect();
            add(&set.len().to_string());
            set.iter().for_each(|item| add(item));
        }
        Self::shorten(digest)
    }

    /// For a file that could not be read whole: it equals only the same bytes.
    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self::shorten(Sha256::new_with_prefix("bytes").chain_update(bytes))
    }

    fn shorten(digest: Sha256) -> Self {
        let digest = digest.finalize();
        Self(std::array::from_fn(|at| digest[at]))
    }
}
