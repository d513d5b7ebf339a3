//! How names compare, and how they are written into Markdown and commands.

use std::borrow::Cow;

use unicase::UniCase;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// The key under which names compare equal: NFC, with letter case folded.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    // Unicode's caseless match decomposes first, since some marks change when folded.
    UniCase::unicode(name.nfd().collect::<String>()).to_folded_case().nfc().collect()
}

/// `text` with its accents composed, as most keyboards type them.
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// `text` trimmed, with each run of blank space or control characters turned into one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether `c` makes the text after it read in another order than it is stored in, so that a name
/// can pose as another. The marks that only say which way their neighbours read are harmless.
pub fn is_direction_override(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line that stays text in a Markdown link, list item or table cell.
pub fn escape_text(text: &str) -> String {
    let line = one_line(&text.replace(is_direction_override, ""));
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let special = match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => true,
            // These open a list, but only at the start of a line.
            '-' | '+' => at == 0,
            '.' | ')' => {
                at == digits && at > 0 && matches!(line.as_bytes().get(at + 1), None | Some(b' '))
            }
            _ => false,
        };
        if special {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `name`, quoted if a shell would take it for more than a name.
pub fn shell_word(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    if name.chars().all(is_plain) {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}

/// A number with its noun, as in "1 note" and "2 notes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `chars` characters of `text`.
pub fn truncate(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// Enough of `text` to recognise it in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const CHARS: usize = 100;
    let start = truncate(text, CHARS);
    one_line(start) + if start.len() < text.len() { "…" } else { "" }
}
