//! Finding credentials before they reach git, which would keep them for ever. Nothing here does
//! I/O, and no value leaves this module.

mod rules;

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use bstr::ByteSlice;
use cairn_note::ETag;
use globset::{Glob, GlobSet};
use serde::Deserialize;

use self::rules::RULES;

const PLACEHOLDERS: [&str; 10] = [
    "example",
    "xxxx",
    "your",
    "placeholder",
    "redacted",
    "changeme",
    "dummy",
    "sample",
    "password",
    "...",
];

/// Further into a long key, one of the short placeholders would turn up by chance.
const PLACEHOLDER_WITHIN: usize = 100;

/// Fewer different characters than this is filler, such as `0000` or `****`.
const VARIETY: usize = 4;

/// As git does, a file with a NUL this early is taken for binary.
const BINARY_WITHIN: usize = 8000;

/// A credential, without its value.
#[derive(Debug)]
pub(crate) struct Finding {
    rule: &'static str,
    /// Where it starts, in bytes.
    pub(crate) at: usize,
    end: usize,
    fingerprint: String,
}

/// The `[secrets]` table of the shared configuration: what only looks like a credential.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Stored")]
pub(crate) struct Allowed {
    fingerprints: HashSet<String>,
    paths: GlobSet,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    allow: Vec<String>,
    allow_paths: Vec<String>,
}

impl TryFrom<Stored> for Allowed {
    type Error = globset::Error;

    fn try_from(stored: Stored) -> Result<Self, globset::Error> {
        let globs = stored.allow_paths.iter().map(|pattern| Glob::new(pattern));
        Ok(Self {
            fingerprints: stored.allow.iter().map(|it| it.trim().to_lowercase()).collect(),
            paths: GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?,
        })
    }
}

impl Allowed {
    /// The first of [`Self::all_new`].
    pub(crate) fn first_new(
        &self,
        path: &str,
        text: &[u8],
        earlier: impl FnOnce() -> Vec<Vec<u8>>,
    ) -> Option<Finding> {
        self.all_new(path, text, earlier).into_iter().next()
    }

    /// The credentials in `text` that are neither allowed nor in one of the `earlier` texts, which
    /// are asked for only if there is one.
    pub(crate) fn all_new(
        &self,
        path: &str,
        text: &[u8],
        earlier: impl FnOnce() -> Vec<Vec<u8>>,
    ) -> Vec<Finding> {
        let is_binary = !path.to_ascii_lowercase().ends_with(".md")
            && text[..text.len().min(BINARY_WITHIN)].contains(&0);
        if is_binary || self.paths.is_match(path) {
            return Vec::new();
        }
        let mut found: Vec<_> =
            scan(text).filter(|it| !self.fingerprints.contains(&it.fingerprint)).collect();
        if !found.is_empty() {
            let earlier = earlier();
            let known: HashSet<_> =
                earlier.iter().flat_map(|text| scan(text)).map(|it| it.fingerprint).collect();
            found.retain(|it| !known.contains(&it.fingerprint));
        }
        // Two rules can find one credential.
        let mut taken = BTreeMap::new();
        found.retain(|it| {
            let is_apart = taken.range(..it.end).next_back().is_none_or(|(_, end)| *end <= it.at);
            is_apart && taken.insert(it.at, it.end).is_none()
        });
        found
    }
}

/// The credentials in `text`, rule by rule.
pub(crate) fn scan(text: &[u8]) -> impl Iterator<Item = Finding> {
    RULES.iter().flat_map(move |rule| {
        let matches = rule.pattern_for(text).into_iter().flat_map(move |it| it.captures_iter(text));
        matches.filter_map(|found| {
            let value = found.get(1)?.as_bytes();
            ((rule.is_plausible)(value) && !is_placeholder(value)).then(|| Finding {
                rule: rule.name,
                at: found.get_match().start(),
                end: found.get_match().end(),
                fingerprint: fingerprint(value),
            })
        })
    })
}

fn is_placeholder(value: &[u8]) -> bool {
    let start = value[..value.len().min(PLACEHOLDER_WITHIN)].to_ascii_lowercase();
    PLACEHOLDERS.iter().any(|word| start.contains_str(word))
        || start.iter().collect::<HashSet<_>>().len() < VARIETY
}

/// The same however a key's lines end.
fn fingerprint(value: &[u8]) -> String {
    let packed: Vec<_> = value.iter().copied().filter(|it| !it.is_ascii_whitespace()).collect();
    ETag::of(&packed).hex()[..12].to_owned()
}

impl Finding {
    /// Its line in `text`, counting from the one that begins at `start`.
    pub(crate) fn line(&self, text: &[u8], start: usize) -> usize {
        text[start..self.at].find_iter("\n").count() + 1
    }

    pub(crate) fn next(&self) -> String {
        format!(
            "say where it is kept instead; if it is no secret, add \"{}\" to `allow` under \
             [secrets] in .cairn/config.toml",
            self.fingerprint
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a secret (rule {})", self.rule)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIXED: &str = "q7Zk2Rv9Lm4Tb8Wc3Nd6Hf5Jg";

    /// Credentials are put together here, so that the repository holds none.
    fn made(before: &str, alphabet: &str, length: usize) -> String {
        before.chars().chain(alphabet.chars().cycle().take(length)).collect()
    }

    fn rule(text: &str) -> Option<&'static str> {
        scan(text.as_bytes()).next().map(|found| found.rule)
    }

    #[test]
    fn every_rule_finds_its_credential() {
        let samples = [
            made(&format!("-----BEGIN RSA {} KEY-----\r\n", "PRIVATE"), MIXED, 64),
            made("cairn_", "3fa9c2d1", 64),
            made("AKIA", "Q7ZK2RV9", 16),
            made("ghp_", MIXED, 36),
            made("glpat-", MIXED, 20),
            made("xoxb-1234567-", MIXED, 24),
            made("https://hooks.slack.com/services/T01/B02/", MIXED, 24),
            made("sk_live_", MIXED, 24),
            made("AIza", MIXED, 35),
            made("npm_", MIXED, 36),
            made("pypi-AgE", MIXED, 60),
            made("hf_", "qZkRvLm", 34),
            made("sk-ant-api03-", MIXED, 90),
            [made("eyJ", MIXED, 20), made("eyJ", MIXED, 20), made("", MIXED, 43)].join("."),
            made("postgres://app:", MIXED, 10) + "@db.internal/app",
            made("AWS_SECRET_ACCESS_KEY=", MIXED, 40),
        ];
        let found: Vec<_> = samples.iter().map(|it| rule(&format!("Use `{it}`."))).collect();
        assert_eq!(found, RULES.iter().map(|rule| Some(rule.name)).collect::<Vec<_>>());
    }

    #[test]
    fn each_credential_on_a_line_is_reported_once() {
        let line = format!("token = {} or {}", made("ghp_", MIXED, 36), made("npm_", MIXED, 36));
        assert_eq!(scan(line.as_bytes()).count(), 3);
        let found = Allowed::default().all_new("a.md", line.as_bytes(), Vec::new);
        assert_eq!(Vec::from_iter(found.iter().map(|it| &line[it.at..][..4])), ["ghp_", "npm_"]);
    }

    #[test]
    fn placeholders_and_lookalikes_pass() {
        for text in [
            made("ghp_", "x", 36),
            made("AKIA", "0", 16),
            made("AKIA", "Q7ZK2RV9", 9) + "EXAMPLE",
            format!("-----BEGIN {} KEY-----\n...\n", "PRIVATE"),
            "api_key = YOUR_API_KEY_GOES_HERE_123".into(),
            "postgres://app:${DB_PASS}@db/app and https://user:password@host/".into(),
            "token: the-name-of-a-vault-entry-for-2026".into(),
            "sk-learn-pipelines-for-the-impatient-reader".into(),
        ] {
            assert_eq!(rule(&text), None, "{text}");
        }
    }

    #[test]
    fn prose_needs_no_pattern() {
        let prose = b"The task-list token is a key secret: see https://example.org/a, or ask a@b.";
        assert!(RULES.iter().all(|rule| rule.pattern_for(prose).is_none()));
    }
}
