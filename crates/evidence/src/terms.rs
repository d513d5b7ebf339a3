//! The words by which a note and its code are compared.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::{digest, is_in_word};

const FILLERS: &str = "a all also an and any are as at be but by can do does each for from get has \
    have if in into is it its must no not of on only or per self set so than that the their them \
    then there they this to use used using via was what when which will with";

const EXHAUSTIVE: &str =
    "always both exactly just never only single two three four five six seven eight nine ten";

/// A word's stem, a number or a whole name such as `max_retries`, as a digest too short to read it from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub(crate) struct Term {
    digest: [u8; 2],
    /// A number or a whole name, which a note does not share with its code by chance.
    pub(crate) is_exact: bool,
}

pub(crate) fn in_text(text: &str) -> BTreeSet<Term> {
    counted(cairn_note::nfc(text).split(|c| !is_in_word(c))).into_keys().collect()
}

/// Each term, and how many of the tokens have it.
pub(crate) fn counted<'a>(tokens: impl Iterator<Item = &'a str>) -> BTreeMap<Term, usize> {
    let (mut uses, mut terms) = (BTreeMap::<&str, usize>::new(), BTreeMap::new());
    tokens.for_each(|token| *uses.entry(token).or_default() += 1);
    for (token, count) in uses {
        in_token(token).into_iter().for_each(|term| *terms.entry(term).or_default() += count);
    }
    terms
}

fn in_token(token: &str) -> BTreeSet<Term> {
    let (term, parts) =
        (|text: &str, is_exact| Term { digest: short_digest(text), is_exact }, parts(token));
    let of_part = |part: &String| match is_number(part) {
        true => Some(term(part, true)),
        false => (part.len() > 1 && !is_one_of(FILLERS, part)).then(|| term(stem(part), false)),
    };
    let whole = (parts.len() > 1).then(|| term(&format!("={}", parts.concat()), true));
    parts.iter().filter_map(of_part).chain(whole).collect()
}

/// Whether a sentence says how many there are, or that there is nothing else.
pub(crate) fn is_exhaustive(sentence: &str) -> bool {
    sentence.split(|c| !is_in_word(c)).any(|word| is_one_of(EXHAUSTIVE, word))
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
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
