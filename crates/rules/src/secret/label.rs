//! The words by which people name a credential.

use std::ops::Range;

use super::random;
use super::sieve::Sieve;
use super::value::Accept;

/// What a label promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Something that a person may have chosen, so it can be short.
    Password,
    /// A generated credential.
    Secret,
    /// A key of any sort, perhaps only a map's.
    Key,
    /// No credential, as in `public key` or `page_token`.
    Harmless,
}

impl Kind {
    /// What such a label accepts when it is plainly the value's label.
    pub(super) fn accepts(self) -> Accept {
        match self {
            Self::Password => Accept::Password,
            Self::Secret => Accept::Key,
            Self::Key | Self::Harmless => Accept::Unmistakable,
        }
    }
}

pub(super) struct Label {
    pub(super) kind: Kind,
    /// Its last word: `key` in `API key`.
    pub(super) word: Range<usize>,
}

/// A word stands before those that it starts with.
const WORDS: &[(&str, Kind)] = &[
    ("password", Kind::Password),
    ("passwd", Kind::Password),
    ("passphrase", Kind::Password),
    ("pass phrase", Kind::Password),
    ("passcode", Kind::Password),
    ("passwort", Kind::Password),
    ("pass", Kind::Password),
    ("pwd", Kind::Password),
    ("pw", Kind::Password),
    ("psk", Kind::Password),
    ("kennwort", Kind::Password),
    ("mot de passe", Kind::Password),
    ("contraseña", Kind::Password),
    ("senha", Kind::Password),
    ("пароль", Kind::Password),
    ("Пароль", Kind::Password),
    ("密码", Kind::Password),
    ("パスワード", Kind::Password),
    ("비밀번호", Kind::Password),
    ("secret", Kind::Secret),
    ("token", Kind::Secret),
    ("credential", Kind::Secret),
    ("bearer", Kind::Secret),
    ("authorization", Kind::Secret),
    ("токен", Kind::Secret),
    ("Токен", Kind::Secret),
    ("密钥", Kind::Secret),
    ("令牌", Kind::Secret),
    ("トークン", Kind::Secret),
    ("clé api", Kind::Secret),
    ("key", Kind::Key),
    ("schlüssel", Kind::Key),
    ("ключ", Kind::Key),
    ("キー", Kind::Key),
    ("auth", Kind::Key),
    ("pat", Kind::Key),
];

/// These also end other words, such as `bypass` and `monkey`.
const SHORT_WORDS: &[&str] = &["pass", "pw", "psk", "key", "auth", "pat"];

/// What makes a key a credential.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "access", "account", "activation", "admin", "api", "app", "application", "auth", "client",
    "consumer", "decryption", "deploy", "developer", "encryption", "hmac", "jwt", "licence",
    "license", "master", "preshared", "priv", "private", "recovery", "root", "secret", "security",
    "server", "service", "shared", "signing", "storage", "subscription", "unseal", "webhook",
];

#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "block", "bucket", "cache", "citation", "cite", "composite", "dedup", "deduplication",
    "foreign", "gpg", "hash", "host", "idempotency", "index", "issue", "item", "lookup", "map",
    "object", "partition", "pgp", "primary", "project", "pub", "public", "publishable", "range",
    "record", "routing", "row", "s3", "shard", "site", "sort", "surrogate", "translation", "unique",
    "zotero",
];

#[rustfmt::skip]
const HARMLESS_TOKENS: &[&str] = &[
    "cancellation", "continuation", "continue", "cursor", "delta", "idempotency", "next", "page",
    "pagination", "paging", "prev", "previous", "resume", "resumption", "skip", "sync",
];

const ORDINARY_PASSES: &[&str] =
    &["all", "checks", "final", "first", "last", "next", "second", "tests", "third", "to"];

static SIEVE: Sieve = Sieve::of(WORDS);

/// The labels of `text`, in order.
pub(super) fn all(text: &[u8]) -> Vec<Label> {
    let mut labels = Vec::<Label>::new();
    for (at, index) in SIEVE.candidates(text) {
        let (word, kind) = WORDS[index];
        let written = text.get(at..at + word.len());
        if written.is_some_and(|written| written.eq_ignore_ascii_case(word.as_bytes()))
            && labels.last().is_none_or(|last| last.word.end <= at)
        {
            labels.extend(Label::new(text, at..at + word.len(), kind));
        }
    }
    labels
}

/// Whether `word` is in `list`, in any case.
pub(super) fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
}

impl Label {
    fn new(text: &[u8], mut range: Range<usize>, kind: Kind) -> Option<Self> {
        let (before, word) = (&text[..range.start], &text[range.clone()]);
        let is_short = is_one_of(word, SHORT_WORDS);
        if (kind == Kind::Key || !is_short) && matches!(text.get(range.end), Some(b's' | b'S')) {
            range.end += usize::from(is_between_words(text, range.end + 1));
        }
        if !is_between_words(text, range.end) || before.ends_with(b"</") {
            return None;
        }
        let qualifier = last_word(before);
        let is = |name: &[u8], list| word.eq_ignore_ascii_case(name) && is_one_of(qualifier, list);
        let kind = if is(b"key", SECRET_KEYS) {
            Kind::Secret
        } else if is(b"key", HARMLESS_KEYS) || is(b"token", HARMLESS_TOKENS) {
            Kind::Harmless
        } else if (is_short && !is_between_words(text, range.start)) || is_ordinary(text, &range) {
            return None;
        } else {
            kind
        };
        (!is_by_chance(text, &range)).then_some(Self { kind, word: range })
    }
}

/// Whether `pass` or `Pat` is only the English word or the name.
fn is_ordinary(text: &[u8], range: &Range<usize>) -> bool {
    let word = &text[range.clone()];
    if word.eq_ignore_ascii_case(b"pass") {
        let next = text[range.end..].iter().take(5).find(|byte| !b" *_`\"'".contains(byte));
        let is_flag = text[..range.start].ends_with(b"--");
        !(is_flag || next.is_some_and(|byte| b":=|".contains(byte)))
            || is_one_of(last_word(&text[..range.start]), ORDINARY_PASSES)
    } else {
        word == b"pat" || word == b"Pat"
    }
}

/// Whether a word can end at `at`, also in `camelCase` and `APIKey`.
fn is_between_words(text: &[u8], at: usize) -> bool {
    let (Some(left), Some(right)) = (text[..at].last(), text.get(at)) else { return true };
    let is_capitalised = text.get(at + 1).is_some_and(u8::is_ascii_lowercase);
    !left.is_ascii_alphabetic()
        || !right.is_ascii_alphabetic()
        || (right.is_ascii_uppercase() && (left.is_ascii_lowercase() || is_capitalised))
}

/// `API` of `the **API** `, or `access` of `access_`.
fn last_word(text: &[u8]) -> &[u8] {
    let gap = text.iter().rev().take(5).take_while(|byte| b" _-.*`".contains(byte)).count();
    let text = &text[..text.len() - gap];
    let mut start = text.len();
    while start > 0 && text.len() - start < 16 && text[start - 1].is_ascii_alphanumeric() {
        start -= 1;
        if text[start].is_ascii_alphabetic()
            && text[..start].last().is_some_and(u8::is_ascii_alphabetic)
            && is_between_words(text, start)
        {
            break;
        }
    }
    &text[start..]
}

/// Whether the word is only a few letters of some base64.
fn is_by_chance(text: &[u8], word: &Range<usize>) -> bool {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    // After the word, `_` and `-` may join a value to its label.
    let is_url_safe = |byte: &&u8| is_base64(byte) || b"_-".contains(byte);
    let before = text[..word.start].iter().rev().take(24).take_while(is_url_safe).count();
    let after = text[word.end..].iter().take(24).take_while(is_base64).count();
    let around = &text[word.start - before..word.end + after];
    before + after >= 12 && random::has_both_cases(around) && random::oddness(around) >= 80
}
