//! The words by which a note and its code are compared.

use std::collections::BTreeSet;

use crate::source::{digest, is_in_word};

const FILLERS: &str = "a all also an and any are as at be but by can do does each for from get has \
    have if in into is it its must no not of on only or per self set so than that the their them \
    then there they this to use used using via was what when which will with";

/// A word's stem, a number or a whole name such as `max_retries`, as a digest too short to read it from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Term {
    pub(crate) digest: [u8; 2],
    /// A number or a whole name, which a note does not share with its code by chance.
    pub(crate) is_exact: bool,
}

pub(crate) fn in_text(text: &str) -> BTreeSet<Term> {
    in_tokens(cairn_note::nfc(text).split(|c| !is_in_word(c)))
}

pub(crate) fn in_tokens<'a>(tokens: impl Iterator<Item = &'a str>) -> BTreeSet<Term> {
    let term = |text: &str, is_exact| Term { digest: short_digest(text), is_exact };
    let mut terms = BTreeSet::new();
    for token in BTreeSet::from_iter(tokens) {
        let parts = parts(token);
        terms.extend((parts.len() > 1).then(|| term(&format!("={}", parts.concat()), true)));
        for part in &parts {
            if is_number(part) {
                terms.insert(term(part, true));
            } else if part.len() > 1 && !FILLERS.split(' ').any(|filler| filler == part) {
                terms.insert(term(stem(part), false));
            }
        }
    }
    terms
}

/// The numbers in `text`, and the names of several parts.
pub(crate) fn spelled_out(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| is_number(word) || parts(word).len() > 1)
}

pub(crate) fn short_digest(text: &str) -> [u8; 2] {
    (digest(text) as u16).to_be_bytes()
}

pub(crate) fn is_number(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
}

/// `max`, `http` and `2` of `maxHTTP_2`.
fn parts(token: &str) -> Vec<String> {
    let (mut parts, letters) = (Vec::<String>::new(), Vec::from_iter(token.chars()));
    for (at, c) in letters.iter().enumerate().filter(|(_, c)| c.is_alphanumeric()) {
        let before = at.checked_sub(1).map_or('_', |before| letters[before]);
        let is_hump = c.is_uppercase()
            && (!before.is_uppercase()
                || letters.get(at + 1).is_some_and(|next| next.is_lowercase()));
        match parts.last_mut() {
            Some(part) if before != '_' && !is_hump && before.is_numeric() == c.is_numeric() => {
                part.extend(c.to_lowercase());
            }
            _ => parts.push(c.to_lowercase().collect()),
        }
    }
    parts
}

fn stem(word: &str) -> &str {
    let stems = ["ing", "ed", "es", "s", "e"].into_iter().filter_map(|end| word.strip_suffix(end));
    stems.into_iter().find(|stem| stem.len() >= 3).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_meets_the_words_of_a_sentence_in_any_style() {
        assert_eq!(parts("maxHTTPRetries_2x"), ["max", "http", "retries", "2", "x"]);
        assert_eq!(in_text("MAX_FILE_SIZE"), in_text("maxFileSize"));
        assert!(in_text("MAX_FILE_SIZE").is_superset(&in_text("the sizes of files")));
    }
}
