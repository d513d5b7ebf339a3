//! What someone typed, as things to look for. There is no syntax to get wrong.

use cairn_note::nfc;

use crate::english::is_stop_word;
use crate::term::{lower, stem, unaccented};
use crate::word::{self, Shape, Word};

/// Each clause costs a pass over its notes, and a pasted page has made its point by then.
const MOST_CLAUSES: usize = 64;

/// The same for the terms of one phrase.
const LONGEST_PHRASE: usize = 32;

/// Up to this many unspaced characters are taken for one word, so they must occur in order.
const UNSPACED_WORD: usize = 3;

const QUOTES: [char; 4] = ['"', '“', '”', '„'];

/// Terms, each with its distance from the first.
pub(crate) type Phrase = Vec<(u32, String)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Clause {
    /// A word in lower case. Its relatives count too, and failing all, its likely corrections.
    Word(String),
    /// The start of a word, from `deplo*`.
    Prefix(String),
    /// Terms in a row, or one term exactly.
    Phrase(Phrase),
    /// Such as `INC-42`. Its parts count only if no note has the whole.
    Identifier(Phrase, Vec<Clause>),
}

/// A query, parsed.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub(crate) clauses: Vec<Clause>,
    /// What stood in quotes, and so must be in every hit.
    pub(crate) required: Vec<Phrase>,
    /// Whether anything of substance stood outside the quotes.
    pub(crate) is_mixed: bool,
}

impl Query {
    /// Reads any text as a query.
    pub fn parse(text: &str) -> Self {
        let text = nfc(text);
        let stretches: Vec<_> = text.split(QUOTES).collect();
        let mut parser = Parser::default();
        let (mut required, mut is_mixed) = (Vec::new(), false);
        for (number, stretch) in stretches.iter().enumerate() {
            let before = parser.strong.len();
            stretch.split_whitespace().for_each(|chunk| parser.chunk(chunk));
            // A quote that is never closed is only punctuation.
            if number % 2 == 1 && number + 1 < stretches.len() {
                let phrase = phrase(stretch, &words(stretch));
                if !phrase.is_empty() && required.len() < MOST_CLAUSES {
                    required.push(phrase);
                }
            } else {
                is_mixed |= parser.strong.len() > before;
            }
        }
        let clauses = if parser.strong.is_empty() { parser.weak } else { parser.strong };
        Self { clauses, required, is_mixed }
    }

    /// Whether a note could answer it without holding its words: it has some, and not only in quotes.
    pub fn is_loose(&self) -> bool {
        !self.clauses.is_empty() && (self.required.is_empty() || self.is_mixed)
    }

    /// The first `most` distinct terms of substance in `text`, each to be matched exactly.
    pub(crate) fn terms_of(text: &str, most: usize) -> Self {
        let text = nfc(text);
        let mut clauses = Vec::new();
        for word in words(&text) {
            let word = lower(&text[word.bytes]);
            if clauses.len() < most && !is_stop_word(&word) {
                add(&mut clauses, Clause::Phrase(vec![(0, stem(&word))]));
            }
        }
        Self { clauses, ..Self::default() }
    }
}

#[derive(Default)]
struct Parser {
    strong: Vec<Clause>,
    /// Stop words, which are searched for only when there is nothing else.
    weak: Vec<Clause>,
}

impl Parser {
    /// Text without spaces: a word, a compound, or a sentence in an unspaced script.
    fn chunk(&mut self, chunk: &str) {
        let words = words(chunk);
        let is_bound = |a: &Word, b: &Word| {
            b.position == a.position + 1
                && (a.shape == Shape::Whole) == (b.shape == Shape::Whole)
                && chunk.get(a.bytes.end..b.bytes.start).is_none_or(|gap| !gap.contains([',', ';']))
        };
        for group in words.chunk_by(is_bound) {
            match group {
                [first, ..] if first.shape != Shape::Whole => self.unspaced(chunk, group),
                [word] if chunk[word.bytes.end..].starts_with('*') && !chunk.starts_with('*') => {
                    let start = unaccented(&lower(&chunk[word.bytes.clone()]));
                    add(&mut self.strong, Clause::Prefix(start));
                }
                _ => self.compound(chunk, group),
            }
        }
    }

    fn unspaced(&mut self, chunk: &str, pairs: &[Word]) {
        let whole = phrase(chunk, pairs);
        let is_korean = chunk[pairs[0].bytes.clone()].starts_with(word::is_hangul);
        if pairs.len() >= UNSPACED_WORD || is_korean {
            for pair in pairs.chunks(1) {
                add(&mut self.strong, Clause::Phrase(phrase(chunk, pair)));
            }
        }
        add(&mut self.strong, Clause::Phrase(whole));
    }

    fn compound(&mut self, chunk: &str, group: &[Word]) {
        let parts = group.iter().map(|word| lower(&chunk[word.bytes.clone()]));
        let parts: Vec<_> = parts.filter(|part| !is_stop_word(part)).map(Clause::Word).collect();
        let whole = phrase(chunk, group);
        let text = &chunk[group[0].bytes.start..group[group.len() - 1].bytes.end];
        let is_single = group.len() == 1 || (group.len() == 2 && text.contains(['\'', '’']));
        // `IT` and `US` are not `it` and `us`, but `AND` is still only a conjunction.
        let is_acronym = text.len() > 1
            && text.bytes().all(|byte| byte.is_ascii_uppercase())
            && !["AND", "OR", "NOT"].contains(&text);
        if parts.is_empty() {
            let is_strong = !is_single || is_acronym;
            add(if is_strong { &mut self.strong } else { &mut self.weak }, Clause::Phrase(whole));
        } else if !is_single && text.contains(|c: char| c == '_' || c.is_ascii_digit()) {
            let parts = parts.into_iter().take(LONGEST_PHRASE).collect();
            add(&mut self.strong, Clause::Identifier(whole, parts));
        } else {
            parts.into_iter().for_each(|part| add(&mut self.strong, part));
            if !is_single {
                add(&mut self.strong, Clause::Phrase(whole));
            }
        }
    }
}

fn add(clauses: &mut Vec<Clause>, clause: Clause) {
    if clauses.len() < MOST_CLAUSES && !clauses.contains(&clause) {
        clauses.push(clause);
    }
}

/// The words to ask for: whole ones, and pairs of characters unless a character stands alone.
fn words(text: &str) -> Vec<Word> {
    let mut all = Vec::new();
    word::split(text, &mut all);
    let is_pair = |at: Option<usize>| {
        at.and_then(|at| all.get(at)).is_some_and(|word| word.shape == Shape::Pair)
    };
    let is_asked = |(at, word): &(usize, &Word)| match word.shape {
        Shape::Whole | Shape::Pair => true,
        Shape::Part => false,
        Shape::Character => !is_pair(Some(at + 1)) && !is_pair(at.checked_sub(1)),
    };
    all.iter().enumerate().filter(is_asked).map(|(_, word)| word.clone()).collect()
}

fn phrase(text: &str, words: &[Word]) -> Phrase {
    let first = words.first().map_or(0, |word| word.position);
    let term = |word: &Word| (word.position - first, stem(&lower(&text[word.bytes.clone()])));
    words.iter().take(LONGEST_PHRASE).map(term).collect()
}
