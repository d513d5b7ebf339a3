//! Cutting text into words, in any script.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::blob::encoded;

/// Room for a SHA-512 in hex. Anything longer is data, such as an embedded image.
const LONGEST_WORD: usize = 128;

/// As HTML spells a soft hyphen.
pub(crate) const SOFT_HYPHEN_ENTITY: &str = "&shy;";

/// A stretch of text that is indexed as one term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Word {
    pub(crate) bytes: Range<usize>,
    /// Words that follow each other have consecutive positions.
    pub(crate) position: u32,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Letters and digits, with the symbols of a name such as `C++` or `.NET`; or one emoji.
    Whole,
    /// A piece of the word before it: `Retries` of `maxRetries`, `NET` of `.NET`.
    Part,
    /// One character of a script that is written without spaces.
    Character,
    /// The character before it and the next one.
    Pair,
}

/// Appends the words of `text`, which must be NFC so that no letter is parted from its accent.
pub(crate) fn split(text: &str, words: &mut Vec<Word>) {
    let (mut at, mut position, mut plain_until) = (0, 0, 0);
    while let Some(first) = text[at..].chars().next() {
        let mut push = |bytes, shape| words.push(Word { bytes, position, shape });
        let start = at;
        at += first.len_utf8();
        if is_unspaced(first) {
            push(start..at, Shape::Character);
            match text[at..].chars().next().filter(|next| is_unspaced(*next)) {
                Some(next) => push(start..at + next.len_utf8(), Shape::Pair),
                // A gap, so that no phrase of pairs runs across punctuation.
                None => position += 1,
            }
        } else if is_emoji(first) {
            push(start..at, Shape::Whole);
        } else if first.is_alphanumeric() {
            if start >= plain_until {
                let (length, is_blob) = encoded(&text[start..]);
                plain_until = start + length;
                if is_blob {
                    // A short one may be an id that someone pastes. Its pieces are no words.
                    at = plain_until;
                    if length <= LONGEST_WORD {
                        push(start..at, Shape::Whole);
                    }
                    position += 1;
                    continue;
                }
            }
            at += rest_of_word(&text[at..]);
            if at - start > LONGEST_WORD {
                continue;
            }
            let dot = usize::from(has_leading_dot(&text[..start]));
            push(start - dot..at + suffix(&text[at..]), Shape::Whole);
            if dot > 0 {
                push(start..at, Shape::Part);
            }
            humps(&text[start..at], |part| push(start + part.start..start + part.end, Shape::Part));
        } else {
            continue;
        }
        position += 1;
    }
}

/// How many bytes of `text` belong to the word that it continues.
fn rest_of_word(text: &str) -> usize {
    let mut rest = text.trim_start_matches(continues_word);
    while let Some(after) = rest.strip_prefix(SOFT_HYPHEN_ENTITY) {
        rest = after.trim_start_matches(continues_word);
    }
    text.len() - rest.len()
}

fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii()
            && (c.is_alphanumeric() || is_combining_mark(c) || is_invisible(c))
            && !is_unspaced(c))
}

/// A soft hyphen, or another mark that only tells how to set a word.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{AD}' | '\u{200C}' | '\u{200D}' | '\u{2060}' | '\u{FEFF}')
}

/// Whether the word after `before` is a name like `.NET` or `.env`.
fn has_leading_dot(before: &str) -> bool {
    let opens = |c: char| c.is_whitespace() || "`\"'([/".contains(c);
    before.strip_suffix('.').is_some_and(|before| before.chars().next_back().is_none_or(opens))
}

/// The length of the `++` or `#` that ends a name. In `page#heading` it is only a separator.
fn suffix(after: &str) -> usize {
    match after.strip_prefix('#') {
        Some(rest) => usize::from(!rest.starts_with(|c: char| c.is_alphanumeric() || c == '#')),
        None if after.starts_with("++") => 2,
        None => 0,
    }
}

/// The parts of a `camelCase` word, if it has several.
fn humps(word: &str, mut found: impl FnMut(Range<usize>)) {
    let mut start = 0;
    for (at, pair) in word.as_bytes().windows(2).enumerate() {
        if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
            found(start..at + 1);
            start = at + 1;
        }
    }
    if start > 0 {
        found(start..word.len());
    }
}

/// Chinese, Japanese, Thai, Lao, Burmese and Khmer; and Korean, whose particles cling to its words.
fn is_unspaced(c: char) -> bool {
    !c.is_ascii()
        && (is_hangul(c)
            || matches!(c,
                '\u{0E01}'..='\u{0EFF}' | '\u{1000}'..='\u{103F}' | '\u{1780}'..='\u{17D3}'
                | '\u{3005}'..='\u{3007}' | '\u{3041}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}'
                | '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}'
                | '\u{FF66}'..='\u{FF9F}' | '\u{20000}'..='\u{323AF}'))
}

pub(crate) fn is_hangul(c: char) -> bool {
    matches!(c, '\u{AC00}'..='\u{D7A3}')
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27BF}' | '\u{1F300}'..='\u{1FAFF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_falls_into_the_words_that_people_search_for() {
        for (text, expected) in [
            ("C++, C# and .NET.", "C++ C# and .NET NET"),
            ("plan#Risks end.Next", "plan Risks end Next"),
            ("max_retries maxRetries", "max retries maxRetries max Retries"),
            ("用Rust写库", "用 Rust 写 写库 库"),
            ("go🚀 हिन्दी", "go 🚀 हिन्दी"),
        ] {
            let mut words = Vec::new();
            split(text, &mut words);
            let words: Vec<_> = words.into_iter().map(|word| &text[word.bytes]).collect();
            assert_eq!(words.join(" "), expected);
        }
    }
}
