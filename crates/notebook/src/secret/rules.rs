//! What credentials look like.

use std::sync::OnceLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

/// How far past a hint the prefilter looks.
const LOOKAHEAD: usize = 96;

/// Longer than nearly every word, and no longer than any token.
const RUN: usize = 16;

pub(super) struct Rule {
    pub(super) name: &'static str,
    /// Every match holds one of these, followed by something that `is_promising` accepts.
    hints: &'static [&'static str],
    is_promising: fn(&[u8]) -> bool,
    /// Its first group is the secret part.
    pattern: &'static str,
    /// Tells a credential from other text of the same shape.
    pub(super) is_plausible: fn(&[u8]) -> bool,
    compiled: OnceLock<Regex>,
}

/// A token that its issuer marks with a prefix.
const fn token(name: &'static str, hints: &'static [&'static str], pattern: &'static str) -> Rule {
    let compiled = OnceLock::new();
    Rule { name, hints, is_promising: has_run, pattern, is_plausible: |_| true, compiled }
}

/// The most specific first, since the first to claim a place names it.
pub(super) static RULES: [Rule; 16] = [
    token(
        "private-key",
        &["PRIVATE KEY"],
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s>]|\\[nr]|[\w-]+: [^\n]*\n)*([A-Za-z0-9+/]{32}[A-Za-z0-9+/=\s]*)",
    )
    .followed_by(|_| true),
    token("cairn-token", &["cairn_"], r"\bcairn_([0-9a-f]{64})"),
    token("aws-access-key", &["AKIA", "ASIA"], r"\b(?:AKIA|ASIA)([A-Z0-9]{16})\b"),
    token(
        "github-token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?:gh[pousr]_|github_pat_\w{22}_)([A-Za-z0-9]{36,})",
    ),
    token("gitlab-token", &["glpat-"], r"glpat-([\w-]{20,})"),
    token("slack-token", &["xox"], r"xox[abeprs]-(\d[A-Za-z0-9-]{20,})"),
    token("slack-webhook", &["hooks.slack.com/"], r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    token("stripe-key", &["k_live_"], r"\b[sr]k_live_([A-Za-z0-9]{20,})"),
    token("google-api-key", &["AIza"], r"\bAIza([\w-]{35})"),
    token("npm-token", &["npm_"], r"\bnpm_([A-Za-z0-9]{36})\b"),
    token("pypi-token", &["pypi-AgE"], r"pypi-AgE([\w-]{50,})"),
    token("hugging-face-token", &["hf_"], r"\bhf_([A-Za-z]{34})\b"),
    token("model-api-key", &["sk-"], r"\bsk-([\w-]{32,})").only_if(is_random),
    token("json-web-token", &["eyJ"], r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.([\w-]{20,})"),
    token("password-in-url", &["://"], r"://[^\s:/@]*:([^\s/@]{6,})@[\w\[]")
        .followed_by(has_login)
        .only_if(is_password),
    token(
        "assigned-secret",
        &["ecret", "ECRET", "assw", "ASSW", "oken", "OKEN", "key", "Key", "KEY", "earer"],
        r#"(?i:(?:secret|password|passwd|token|(?:api|access|secret)[_-]?key)["']?[ \t]*[:=][ \t]*["'`]?|bearer )([\w+/=-]{20,})"#,
    )
    .only_if(is_random),
];

impl Rule {
    const fn followed_by(mut self, is_promising: fn(&[u8]) -> bool) -> Self {
        self.is_promising = is_promising;
        self
    }

    const fn only_if(mut self, is_plausible: fn(&[u8]) -> bool) -> Self {
        self.is_plausible = is_plausible;
        self
    }

    /// The pattern, if `text` could match it. Compiling one costs more than a write does, and
    /// ordinary prose needs none.
    pub(super) fn pattern_for(&self, text: &[u8]) -> Option<&Regex> {
        let after = |at: usize| &text[at..text.len().min(at + LOOKAHEAD)];
        let is_hinted = self
            .hints
            .iter()
            .any(|hint| text.find_iter(hint).any(|at| (self.is_promising)(after(at + hint.len()))));
        let compile = || Regex::new(&format!("(?-u){}", self.pattern)).expect("a tested constant");
        is_hinted.then(|| self.compiled.get_or_init(compile))
    }
}

fn has_run(text: &[u8]) -> bool {
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_-+/=".contains(byte);
    text.split(is_gap).any(|run| run.len() >= RUN)
}

/// Whether a URL has a user's name before its host, or runs on too far to tell.
fn has_login(text: &[u8]) -> bool {
    text.find_byteset(b"@/ \n").map_or(text.len() == LOOKAHEAD, |at| text[at] == b'@')
}

/// Words and names seldom change between digits, capitals and small letters; random text does at
/// every other step.
fn is_random(value: &[u8]) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = value.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    value.iter().any(u8::is_ascii_digit) && changes * 4 >= value.len()
}

/// Not a variable, and not a plain word such as `password`.
fn is_password(value: &[u8]) -> bool {
    let is_word = value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(byte));
    let is_mixed = value.iter().skip(1).any(u8::is_ascii_uppercase)
        && value.iter().any(u8::is_ascii_lowercase);
    !value.starts_with(b"$") && value.find_byteset(b"<{[").is_none() && (!is_word || is_mixed)
}
