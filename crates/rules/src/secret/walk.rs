//! The way from a label to its value, through markup, punctuation and the words of a sentence.

use std::ops::Range;

use bstr::ByteSlice;

use super::label::{Label, is_one_of};
use super::value::{self, Accept};

/// How far after its label a value may start. This keeps the cost linear.
pub(super) const REACH: usize = 200;

/// How many words may stand between the two.
const MOST_WORDS: usize = 8;

/// Words that do the work of a colon.
#[rustfmt::skip]
const LINKS: &[&str] = &[
    "is", "was", "are", "be", "to", "as", "now", "value", "becomes", "remains", "reads", "ist",
    "est", "es", "é", "是", "为",
];

/// Words that may stand between the colon and the value.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "basic", "bearer", "token", "bot", "apikey", "api-key", "key", "string", "str", "&str", "const",
    "still", "currently", "just", "set", "changed", "been", "has", "will", "should", "here", "it",
    "this", "follows", "following", "below",
];

/// Words that start to say which credential is meant: `the password for staging`.
#[rustfmt::skip]
pub(super) const PREPOSITIONS: &[&str] = &[
    "for", "of", "on", "at", "in", "from", "with", "that", "which", "we", "i", "you", "they",
    "used",
];

/// Words that make the value a fact about the credential: `token_id`, `the key's fingerprint`.
#[rustfmt::skip]
const FACTS: &[&str] = &[
    "address", "algorithm", "arn", "checksum", "commit", "contract", "count", "digest", "endpoint",
    "etag", "expiry", "file", "fingerprint", "format", "guid", "hash", "hashed", "hint", "id",
    "identifier", "ids", "length", "md5", "name", "path", "policy", "prefix", "ref", "revision",
    "salt", "sha", "sha1", "sha256", "thumbprint", "type", "uri", "url", "user", "username", "uuid",
    "version",
];

/// The HTML tags that lay out a value.
#[rustfmt::skip]
const TAGS: &[&str] = &[
    "b", "br", "code", "dd", "dt", "em", "i", "kbd", "key", "mark", "p", "pre", "span", "string",
    "strong", "td", "th", "tt", "u", "value",
];

/// How what was last read leads on to a value, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lead {
    /// It does not: it was an ordinary word.
    None,
    /// It was part of the credential's description, as in `the token for staging X`.
    Description,
    /// It was the label, as in `--token X`.
    Label,
    /// It was a word such as `is`, or a dash, a cell's edge or a tag.
    Link,
    /// It was `:` or `=`. Whatever follows is the value, credential or not.
    Colon,
}

/// Reads on from a label.
pub(super) struct Walk<'t> {
    text: &'t [u8],
    at: usize,
    label_end: usize,
    accept: Accept,
    lead: Lead,
    words: usize,
    /// Whether the words so far say which credential is meant, as after `for` or a bracket.
    is_qualifying: bool,
    /// Whether the last word was one of [`FACTS`].
    is_after_fact: bool,
    is_on_later_line: bool,
}

impl<'t> Walk<'t> {
    pub(super) fn after(text: &'t [u8], label: &Label) -> Self {
        // `Mailgun key` and `MAPS_KEY` say more than the `key` of a map does.
        let is_named = match text[..label.word.start] {
            [.., last, b' ' | b'_' | b'-'] => last.is_ascii_alphanumeric(),
            _ => false,
        };
        let says_more = is_named || text[label.word.start] == b'K';
        let least = if says_more { Accept::Hex } else { Accept::Unmistakable };
        Self {
            text,
            at: label.word.end,
            label_end: label.word.end,
            accept: label.kind.accepts().max(least),
            lead: Lead::Label,
            words: 0,
            is_qualifying: false,
            is_after_fact: false,
            is_on_later_line: false,
        }
    }

    /// The label's value, if it starts before `limit`.
    pub(super) fn value(mut self, limit: usize) -> Option<Range<usize>> {
        self.read_rest_of_name()?;
        while self.at < limit && self.words <= MOST_WORDS {
            if self.read_markup()? {
                continue;
            }
            if let Some(value) = self.value_here() {
                return Some(self.with_leading_marks(value.start)..value.end);
            }
            self.read_word()?;
        }
        None
    }

    /// `None` if the name is that of something else, as `tokenId` is.
    fn read_rest_of_name(&mut self) -> Option<()> {
        let name = rest_of_name(&self.text[self.at..]);
        if matches!(name, [b'_' | b'-', ..]) && name.len() > 20 {
            // A file's name has no colon to put before the value: `api-key-X`.
            if value::at(self.text, self.at + 1, Accept::Unmistakable).is_some() {
                (self.at, self.accept) = (self.at + 1, Accept::Unmistakable);
                return Some(());
            }
        }
        if name.iter().any(u8::is_ascii_alphabetic) {
            let last_hump = name.iter().rposition(u8::is_ascii_uppercase).unwrap_or(0);
            if names_a_fact(name) || names_a_fact(&name[last_hump..]) {
                return None;
            }
            // `token-refresh` is more often a topic than a variable.
            if name.starts_with(b"-") {
                self.accept = Accept::Unmistakable;
            }
            (self.accept, self.lead) = (self.accept.min(Accept::Key), Lead::None);
        }
        self.at += name.len();
        Some(())
    }

    /// Whether there was markup or punctuation to read. `None` where the label's reach ends.
    fn read_markup(&mut self) -> Option<bool> {
        let rest = &self.text[self.at..self.text.len().min(self.at + REACH)];
        let is_spaced = |at: usize| rest.get(at).is_none_or(u8::is_ascii_whitespace);
        let mut lead = self.lead;
        self.at += match rest {
            [b'\n', ..] => {
                self.is_on_later_line = true;
                lead = lead.max(Lead::Link);
                1
            }
            [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] if self.is_on_later_line => {
                rest.find_byte(b'\n').filter(|end| *end < 20).unwrap_or(3)
            }
            [b'0'..=b'9', b'.', b' ', ..] | [b'-', b'-', b'-', ..] if self.is_on_later_line => {
                rest.iter().take_while(|byte| **byte == b'-').count().max(3)
            }
            [b'\'', b's', b' ', ..] | [b'=', b'=', ..] => 2,
            [b':' | b'=', ..] => {
                lead = Lead::Colon;
                1
            }
            [b'-', b'>', ..] | [b'-', b'-', b' ', ..] | [b'-', b' ', ..] | [b'|', ..] => {
                lead = lead.max(Lead::Link);
                if rest[0] == b'|' { 1 } else { 2 }
            }
            [b'<', ..] if let Some(length) = tag(rest) => {
                lead = lead.max(Lead::Link);
                length
            }
            [b'>', ..] if lead == Lead::Label => {
                lead = Lead::Colon;
                1
            }
            [b'(', next, ..] if lead != Lead::Colon => {
                self.is_qualifying = true;
                // What a call such as `token(a)` takes is a credential only in quotes.
                let is_call = self.is_touching_word() && !b"\"'".contains(next);
                if is_call || lead == Lead::Description {
                    lead = Lead::None;
                }
                1
            }
            [b')', ..] if lead == Lead::Label && !self.is_qualifying => {
                lead = Lead::None;
                1
            }
            // `set("api-key", "X")` reads like any list.
            [b',', ..] if lead != Lead::Colon => {
                self.accept = Accept::Unmistakable;
                1
            }
            [b'.', ..] if is_spaced(1) && lead != Lead::Colon => {
                if !matches!(rest, [_, b'\r' | b'\n', ..]) {
                    return None;
                }
                self.accept = self.accept.min(Accept::Key);
                1
            }
            [b',' | b';' | b'?' | b'!' | b'.', ..] if is_spaced(1) => return None,
            [b'/' | b'.' | b'?' | b'#' | b'&' | b';', ..] if self.at == self.label_end => {
                return None;
            }
            // A shell's line goes on, or a YAML block starts.
            [b'\\' | b'-', b'\r' | b'\n', ..] => 1,
            [b' ' | b'\t' | b'\r' | b'*' | b'_' | b'`' | b'"' | b'\'' | b')' | b']' | b'>', ..] => {
                1
            }
            _ => return Some(false),
        };
        self.lead = lead;
        Some(true)
    }

    fn is_touching_word(&self) -> bool {
        self.text[self.at - 1].is_ascii_alphanumeric()
    }

    fn value_here(&self) -> Option<Range<usize>> {
        let is_quoted = self.text[..self.at].last().is_some_and(|byte| b"`\"'".contains(byte));
        let accept = match self.lead {
            _ if self.is_after_fact || self.is_touching_word() => return None,
            Lead::None if is_quoted => Accept::Unmistakable,
            Lead::None => return None,
            Lead::Description => Accept::Unmistakable,
            Lead::Label | Lead::Link | Lead::Colon => self.accept,
        };
        // Brackets around a value are markup, but a password may start with one.
        let value = match self.text[self.at] {
            b'<' | b'[' | b'(' => value::at(self.text, self.at + 1, accept.min(Accept::Key)),
            _ => None,
        };
        let value = value.or_else(|| value::at(self.text, self.at, accept))?;
        let is_link_text = self.text[value.end..].starts_with(b"](");
        // In an environment file, an empty `PASSWORD=` is followed by the next `NAME=value`.
        let is_setting = self.text[value.clone()].trim_end_with(|end| end == '=').contains(&b'=');
        if self.is_on_later_line && is_setting {
            return None;
        }
        let is_labelled = !self.is_on_later_line
            || is_alone(self.text, &value)
            || (self.lead == Lead::Colon
                && value::at(self.text, value.start, Accept::Unmistakable).is_some());
        (is_labelled && !is_link_text).then_some(value)
    }

    /// `None` if the word shows that no credential follows.
    fn read_word(&mut self) -> Option<()> {
        let word = word(&self.text[self.at..self.text.len().min(self.at + REACH)]);
        self.at += word.len();
        self.words += 1;
        if self.is_on_later_line {
            // Kubernetes and others put `value:` under `name: API_KEY`.
            if word != b"value" {
                return None;
            }
            self.is_on_later_line = false;
        } else if is_one_of(word, LINKS) && self.lead != Lead::Colon {
            self.is_qualifying |= word == b"to";
            self.lead = Lead::Link;
        } else if is_one_of(word, FILLERS) {
            self.is_after_fact &= self.lead >= Lead::Label;
        } else if self.lead == Lead::Colon {
            // A login may stand before the value: `admin:X`, `admin / X`.
            let rest = &self.text[self.at..];
            let separator =
                [":", "|", " / "].into_iter().find(|sign| rest.starts_with_str(sign))?;
            if is_one_of(word, FACTS) {
                return None;
            }
            (self.at, self.accept) = (self.at + separator.len(), Accept::Unmistakable);
        } else {
            self.is_qualifying |= is_one_of(word, PREPOSITIONS);
            self.is_after_fact = is_one_of(word, FACTS) && !is_one_of(word, &["user", "username"]);
            let is_number = word.len() <= 3 && word.last().is_some_and(u8::is_ascii_digit);
            if !self.is_qualifying && !is_number {
                if is_one_of(word, FACTS) {
                    return None;
                }
                self.accept = Accept::Unmistakable;
            }
            let is_description = self.accept >= Accept::Key && !is_one_of(word, PREPOSITIONS);
            self.lead = if is_description { Lead::Description } else { Lead::None };
        }
        Some(())
    }

    /// Marks that touch the value in `token: _X` may well be its first characters.
    fn with_leading_marks(&self, start: usize) -> usize {
        let between = &self.text[self.label_end..start];
        let marks = between.iter().rev().take_while(|byte| value::is_of_token(byte)).count();
        let (before, marks) = between.split_at(between.len() - marks);
        let is_sign = marks.starts_with(b"=") && before.find_byteset(b":=").is_none();
        let marks = &marks[usize::from(is_sign)..];
        let is_marks = !between.is_empty() && marks.find_not_byteset(b"_=").is_none();
        if is_marks && (is_sign || !before.is_empty()) { start - marks.len() } else { start }
    }
}

/// The word that `text` starts with, which may be a host's name or an address.
fn word(text: &[u8]) -> &[u8] {
    if let Some(link) = ["是", "为"].iter().find(|link| text.starts_with_str(link)) {
        return link.as_bytes();
    }
    let is_end = |at: &usize| match &text[*at..] {
        [b'.', next, ..] => !next.is_ascii_alphanumeric(),
        [byte, ..] => b" \t\r\n:=|,;.*`\"()<>]?!".contains(byte),
        [] => true,
    };
    let end = (1..text.len()).find(is_end).unwrap_or(text.len());
    if text[end..].starts_with(b"://") || text[end..].starts_with(b"?") {
        let address = text.split(u8::is_ascii_whitespace).next().unwrap_or(text);
        if address.len() > end + 1 {
            return address.strip_suffix(b":").unwrap_or(address);
        }
    }
    &text[..end]
}

/// The length of the HTML tag that `text` starts with, if it is one of [`TAGS`].
fn tag(text: &[u8]) -> Option<usize> {
    let inside = &text[1..text.find_byte(b'>')?];
    let name =
        inside.trim_start_with(|start| start == '/').split(|byte| b" /".contains(byte)).next()?;
    is_one_of(name, TAGS).then_some(inside.len() + 2)
}

/// Whether nothing but markup follows `value` on its line.
fn is_alone(text: &[u8], value: &Range<usize>) -> bool {
    let rest = &text[value.end..text.len().min(value.end + REACH)];
    let rest = &rest[value::run(rest).len()..];
    let next = rest.iter().find(|byte| !b" \t*_`\"'.,;".contains(byte));
    next.is_none_or(|byte| b"\r\n<".contains(byte))
}

/// Whether `text` has a word such as `id`, which makes a label name a fact and no credential.
pub(super) fn names_a_fact(text: &[u8]) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric()).any(|word| is_one_of(word, FACTS))
}

/// `_PROD` of `API_KEY_PROD`, given the text after the label.
pub(super) fn rest_of_name(text: &[u8]) -> &[u8] {
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    &text[..text.iter().take(24).take_while(is_of_name).count()]
}
