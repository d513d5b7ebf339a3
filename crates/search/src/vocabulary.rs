//! The indexed terms that may stand in for a word.

use std::collections::BTreeSet;

use crate::english::is_stop_word;
use crate::schema::ZONES;
use crate::segment::SHORTEST_COMPOUND;
use crate::term::stem;
use crate::{Result, Searcher};

/// Shorter stems begin too many unrelated words.
const SHORTEST_RELATIVE: usize = 4;

/// The longest ending by which relatives differ, as "photo" does from "photograph".
const LONGEST_ENDING: usize = 5;

/// A longer word is more often a compound than a form of its first part.
const LONGEST_CUT: usize = 3;

/// A shorter word is one slip from too many others, and a longer one is not typed by hand.
const CORRECTABLE: std::ops::RangeInclusive<usize> = 5..=24;

/// Bounds the work for a prefix of one letter.
const MOST_COMPLETIONS: usize = 1000;

/// Shorter words are found inside too many others by chance.
const SHORTEST_PART: usize = 4;

/// What German puts between the parts of a compound.
const JOINTS: [&str; 5] = ["", "s", "n", "en", "es"];

/// Bounds the work for a word such as "system", which ends hundreds of compounds.
const MOST_COMPOUNDS: usize = 200;

impl Searcher {
    /// The terms that begin with `start`.
    pub(crate) fn completions(&self, start: &str) -> Result<BTreeSet<String>> {
        let mut terms = BTreeSet::new();
        for (_, segment) in &self.segments {
            for zone in &ZONES {
                let mut stream =
                    segment.field(zone.field).terms().range().ge(start).into_stream()?;
                for _ in 0..MOST_COMPLETIONS {
                    if !stream.advance() || !stream.key().starts_with(start.as_bytes()) {
                        break;
                    }
                    terms.insert(String::from_utf8_lossy(stream.key()).into_owned());
                }
            }
        }
        Ok(terms.into_iter().take(MOST_COMPLETIONS).collect())
    }

    /// Terms that are `term` with or without an ending. This joins what the stemmer leaves apart,
    /// such as "config" and "configur", and gives languages without a stemmer most of one.
    pub(crate) fn relatives(&self, term: &str) -> Result<BTreeSet<String>> {
        // `.env` is also written as the end of `prod.env`.
        if let Some(bare) = term.strip_prefix('.') {
            return Ok([stem(bare)].into());
        }
        let length = term.chars().count();
        if length < SHORTEST_RELATIVE || !is_spelled(term) {
            return Ok(BTreeSet::new());
        }
        let mut terms = self.completions(term)?;
        terms.retain(|other| other != term && other.chars().count() <= length + LONGEST_ENDING);
        terms.extend(beginnings(term, SHORTEST_RELATIVE.max(length - LONGEST_CUT)));
        terms.retain(|term| is_spelled(term) && !is_stop_word(term));
        Ok(terms)
    }

    /// The compounds that `term` is a part of, as "verbindung" is of "datenbankverbindung".
    pub(crate) fn compounds_with(&self, term: &str) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        if term.len() < SHORTEST_PART || !term.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return found;
        }
        // A plural in the query must still find the singular within a compound.
        let root = ["en", "e", "n"].iter().find_map(|ending| term.strip_suffix(ending));
        let root = root.filter(|root| root.len() > SHORTEST_PART + 1).unwrap_or(term);
        let finder = memchr::memmem::Finder::new(root);
        for (_, segment) in &self.segments {
            let all = segment.compounds();
            for at in finder.find_iter(all.as_bytes()) {
                let (head, tail) = (&all.as_bytes()[..at], &all.as_bytes()[at + root.len()..]);
                let before = head.iter().rev().take_while(|byte| **byte != b'\n').count();
                let after = tail.iter().take_while(|byte| **byte != b'\n').count();
                // "Form" is no part of "information": what stands before a part is a word too.
                let is_part = match before {
                    0 => after > LONGEST_ENDING,
                    _ => before >= SHORTEST_PART && (after <= 2 || after >= SHORTEST_PART),
                };
                if is_part {
                    found.insert(all[at - before..at + root.len() + after].to_owned());
                }
            }
        }
        found.into_iter().take(MOST_COMPOUNDS).collect()
    }

    /// The parts of `word`, if it is a compound, and as far as the notes have them as words. The
    /// longest last part is taken first, and a letter or two may join it to the one before.
    pub(crate) fn parts_of(&self, word: &str) -> Result<Vec<String>> {
        let (mut rest, mut parts) = (word, Vec::new());
        if word.len() < SHORTEST_COMPOUND || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Ok(parts);
        }
        'next: while rest.len() >= SHORTEST_PART {
            let joints: &[&str] = if parts.is_empty() { &[""] } else { &JOINTS };
            let longest = if rest == word { SHORTEST_PART } else { 0 };
            for start in [0].into_iter().chain(SHORTEST_PART..=rest.len() - SHORTEST_PART) {
                let ways = joints.iter().filter_map(|joint| rest[start..].strip_suffix(joint));
                for part in ways.filter(|part| start >= longest && part.len() >= SHORTEST_PART) {
                    if !is_stop_word(part) && self.has_word(&stem(part))? {
                        parts.push(part.to_owned());
                        rest = &rest[..start];
                        continue 'next;
                    }
                }
            }
            parts.extend((!parts.is_empty()).then(|| rest.to_owned()));
            break;
        }
        Ok(parts)
    }

    fn has_word(&self, term: &str) -> Result<bool> {
        for zone in &ZONES {
            if !self.holders(zone.field, term)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What a word that no note holds may have been meant as: cut short, or one slip away.
    pub(crate) fn corrections(&self, word: &str) -> Result<BTreeSet<String>> {
        let letters: Vec<_> = word.chars().collect();
        if !CORRECTABLE.contains(&letters.len()) || !is_spelled(word) {
            return Ok(BTreeSet::new());
        }
        // Slips are undone before stemming, since a slip in the ending keeps it from being cut.
        let meant = slips(&letters).into_iter().filter(|word| !is_stop_word(word));
        let mut terms: BTreeSet<_> = meant.map(|word| stem(&word)).collect();
        terms.extend(self.completions(word)?);
        Ok(terms)
    }
}

/// The proper beginnings of `term` that have at least `shortest` characters.
pub(crate) fn beginnings(term: &str, shortest: usize) -> impl Iterator<Item = String> {
    term.char_indices().skip(shortest).map(|(end, _)| term[..end].to_owned())
}

/// With a digit in it, a word is a name or a number, and a near miss is another one.
fn is_spelled(word: &str) -> bool {
    word.chars().all(char::is_alphabetic)
}

/// Every word with one letter dropped, added or changed, or two swapped.
fn slips(letters: &[char]) -> Vec<String> {
    let alphabet = match letters.first() {
        Some('α'..='ω') => 'α'..='ω',
        Some('а'..='я') => 'а'..='я',
        _ => 'a'..='z',
    };
    let mut words = Vec::new();
    for at in 0..=letters.len() {
        let (head, tail) = letters.split_at(at);
        let mut join = |middle: &[char], rest: &[char]| {
            words.push(head.iter().chain(middle).chain(rest).collect());
        };
        alphabet.clone().for_each(|letter| join(&[letter], tail));
        if let [_, rest @ ..] = tail {
            join(&[], rest);
            alphabet.clone().for_each(|letter| join(&[letter], rest));
        }
        if let [first, second, rest @ ..] = tail {
            join(&[*second, *first], rest);
        }
    }
    words
}
