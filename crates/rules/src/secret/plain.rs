//! Undoing what editors, exporters and keyboards do to a text, so that the rules need to know only
//! one spelling. Lines stay where they are.

use std::borrow::Cow;
use std::ops::Range;

use super::sieve::Sieve;

const SPELLINGS: [(&str, &str); 34] = [
    ("\\_", "_"),
    ("\\-", "-"),
    ("\\*", "*"),
    ("\\.", "."),
    ("\\=", "="),
    ("\\+", "+"),
    ("\\/", "/"),
    ("\\&", "&"),
    ("\\#", "#"),
    ("\\~", "~"),
    ("\\\"", "\""),
    ("\\u0026", "&"),
    ("&amp;", "&"),
    ("&#38;", "&"),
    ("&#038;", "&"),
    ("&quot;", "\""),
    ("&nbsp;", " "),
    ("\u{a0}", " "),
    ("\u{2009}", " "),
    ("\u{202f}", " "),
    ("\u{3000}", " "),
    ("\u{200b}", ""),
    ("“", "\""),
    ("”", "\""),
    ("„", "\""),
    ("«", "\""),
    ("»", "\""),
    ("‘", "'"),
    ("’", "'"),
    ("：", ":"),
    ("＝", "="),
    ("–", " - "),
    ("—", " - "),
    ("→", " - "),
];

static SIEVE: Sieve = Sieve::of(&SPELLINGS);

/// A text in its plain spelling, and the way back to how it was written.
pub(super) struct Plain<'t> {
    written: &'t [u8],
    text: Cow<'t, [u8]>,
    /// Where each change ends, in `text` and in `written`.
    changes: Vec<(usize, usize)>,
}

impl<'t> Plain<'t> {
    pub(super) fn of(written: &'t [u8]) -> Self {
        let (mut text, mut changes, mut copied) = (Vec::new(), Vec::new(), 0);
        for (at, index) in SIEVE.candidates(written) {
            let (fancy, plain) = SPELLINGS[index];
            if at >= copied && written[at..].starts_with(fancy.as_bytes()) {
                text.extend_from_slice(&written[copied..at]);
                text.extend_from_slice(plain.as_bytes());
                copied = at + fancy.len();
                changes.push((text.len(), copied));
            }
        }
        if changes.is_empty() {
            return Self { written, text: written.into(), changes };
        }
        text.extend_from_slice(&written[copied..]);
        Self { written, text: text.into(), changes }
    }

    pub(super) fn text(&self) -> &[u8] {
        &self.text
    }

    pub(super) fn as_written(&self, range: &Range<usize>) -> &[u8] {
        let offset = |at: usize| {
            let before = &self.changes[..self.changes.partition_point(|(end, _)| *end <= at)];
            before.last().map_or(at, |(plain, written)| written + (at - plain))
        };
        &self.written[offset(range.start)..offset(range.end)]
    }
}
