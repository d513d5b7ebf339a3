//! The `[secrets]` table of the shared configuration: what only looks like a credential.

use std::collections::BTreeSet;

use globset::{Glob, GlobSet};
use serde::Deserialize;

use crate::secret::{self, Finding};

/// The values and the files that the search for credentials passes over.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Allowed {
    fingerprints: BTreeSet<String>,
    patterns: BTreeSet<String>,
    paths: GlobSet,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    allow: Vec<String>,
    allow_paths: BTreeSet<String>,
}

impl TryFrom<Stored> for Allowed {
    type Error = globset::Error;

    fn try_from(stored: Stored) -> Result<Self, globset::Error> {
        let globs = stored.allow_paths.iter().map(|pattern| Glob::new(pattern));
        Ok(Self {
            fingerprints: stored.allow.iter().map(|entry| entry.trim().to_lowercase()).collect(),
            paths: GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?,
            patterns: stored.allow_paths,
        })
    }
}

impl Allowed {
    /// The credentials in a file that are not allowed.
    pub fn in_file(&self, path: &str, bytes: &[u8]) -> Vec<Finding> {
        if self.paths.is_match(path) { Vec::new() } else { self.sift(secret::in_file(path, bytes)) }
    }

    /// The credentials in a file's path that are not allowed.
    pub fn in_name(&self, path: &str) -> Vec<Finding> {
        if self.paths.is_match(path) { Vec::new() } else { self.sift(secret::in_name(path)) }
    }

    /// The credentials in a commit's message that are not allowed.
    pub fn in_text(&self, text: &str) -> Vec<Finding> {
        self.sift(secret::in_text(text))
    }

    fn sift(&self, mut found: Vec<Finding>) -> Vec<Finding> {
        found.retain(|finding| !self.fingerprints.contains(&finding.fingerprint));
        found
    }

    /// What both allow.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let allow = self.fingerprints.intersection(&other.fingerprints).cloned().collect();
        let allow_paths = &self.patterns & &other.patterns;
        Stored { allow, allow_paths }.try_into().unwrap_or_default()
    }

    pub(crate) fn has_more_values_than(&self, other: &Self) -> bool {
        !self.fingerprints.is_subset(&other.fingerprints)
    }

    pub(crate) fn has_more_paths_than(&self, other: &Self) -> bool {
        !self.patterns.is_subset(&other.patterns)
    }
}
