//! What someone typed, as things to look for. There is no syntax to get wrong.

use cairn_note::nfc;

use crate::english::is_stop_word;
use crate::register::Register;
use crate::term::{lower, stem, unaccented};
use crate::word::{self, Shape, Word};

/// A longer text is about something.
const SMALL_TALK_BYTES: usize = 200;

/// Each clause costs a pass over its notes, and a pasted page has made its point by then.
const MOST_CLAUSES: usize = 64;

/// The same for the terms of one phrase.
const LONGEST_PHRASE: usize = 32;

/// Up to this many unspaced characters are taken for one word, so they must occur in order.
const UNSPACED_WORD: usize = 3;

/// What a piece counts for that is not a word by itself: a part of a path, or of an unspaced run.
const FRAGMENT: f32 = 0.5;

/// What a name from code counts for, such as `ECONNRESET` or `maxRetries`. Two texts hardly share
/// one by accident.
const NAME: f32 = 1.5;
const SHORTEST_CONSTANT: usize = 6;

/// With more words than this beside them, quotations are not required.
const WORDS_BESIDE_QUOTES: usize = 8;

const QUOTES: [char; 4] = ['"', '“', '”', '„'];

/// Terms, each with its distance from the first.
pub(crate) type Phrase = Vec<(u32, String)>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wanted {
    /// A word in lower case. Its relatives count too, and failing all, its likely corrections.
    Word(String),
    /// The start of a word, from `deplo*`.
    Prefix(String),
    /// Terms in a row, or one term exactly.
    Exact(Phrase),
    /// Words in a row that are also wanted one by one, as those of `read-only` are.
    Together(Phrase),
    /// Such as `INC-42`. Its parts count only if no note has the whole.
    Identifier(Phrase, Vec<Clause>),
}

/// One thing to look for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Clause {
    pub(crate) wanted: Wanted,
    pub(crate) register: Register,
    /// What it counts for beside an ordinary word.
    pub(crate) share: f32,
}

/// A query, parsed.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub(crate) clauses: Vec<Clause>,
    /// What stood in quotes, and so must be in every hit.
    pub(crate) required: Vec<Phrase>,
    /// Whether anything of substance stood outside the quotes.
    pub(crate) is_mixed: bool,
    /// Whether it is a sentence, as opposed to keywords.
    pub(crate) is_spoken: bool,
}

impl Clause {
    pub(crate) fn new(wanted: Wanted, share: f32) -> Self {
        let register = match &wanted {
            Wanted::Word(word) => Register::of(&stem(word)),
            Wanted::Together(phrase) => {
                let each = phrase.iter().map(|(_, term)| Register::of(term));
                each.min().unwrap_or(Register::Specific)
            }
            _ => Register::Specific,
        };
        Self { wanted, register, share }
    }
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
        let Parser { mut strong, weak } = parser;
        // By itself such a word may be a name, as Go and make are.
        if let ([alone], []) = (&mut strong[..], &weak[..]) {
            alone.register = alone.register.min(Register::Everyday);
        }
        let is_spoken =
            !weak.is_empty() || strong.iter().any(|clause| clause.register == Register::Chatter);
        let clauses = chosen(if strong.is_empty() { weak } else { strong });
        // A prompt quotes an error or a label in passing, and what it asks for lies elsewhere.
        let quoted: usize = required.iter().map(Vec::len).sum();
        if clauses.len() > quoted + WORDS_BESIDE_QUOTES {
            let loosely = required.into_iter().filter(|phrase| phrase.len() > 1);
            let loosely = loosely.map(|phrase| Clause::new(Wanted::Together(phrase), 1.0));
            let clauses = chosen(clauses.into_iter().chain(loosely).collect());
            return Self { clauses, required: Vec::new(), is_mixed, is_spoken };
        }
        Self { clauses, required, is_mixed, is_spoken }
    }

    /// Whether `text` names no subject, as "continue" and "keep going" do not. Someone who searches
    /// for such a word wants the notes that have it; someone who says it to an agent does not.
    pub fn is_small_talk(text: &str) -> bool {
        if text.len() > SMALL_TALK_BYTES {
            return false;
        }
        let registers: Vec<_> =
            Self::parse(text).clauses.iter().map(|clause| clause.register).collect();
        let everyday = registers.iter().filter(|register| **register == Register::Everyday);
        !registers.contains(&Register::Specific) && everyday.count() < 2
    }

    /// Whether a note could answer it without holding its words: it has some, and not only in quotes.
    pub fn is_loose(&self) -> bool {
        !self.clauses.is_empty() && (self.required.is_empty() || self.is_mixed)
    }
}

/// Each clause once, and no more than [`MOST_CLAUSES`]. A long prompt says what it wants at its
/// start or its end, so the middle goes first, after the chatter.
fn chosen(all: Vec<Clause>) -> Vec<Clause> {
    let last = all.len().saturating_sub(1);
    let mut by_need: Vec<_> = all.into_iter().enumerate().collect();
    by_need
        .sort_by_key(|(at, clause)| (clause.register == Register::Chatter, (last - at).min(*at)));
    let mut kept: Vec<(usize, Clause)> = Vec::new();
    for (at, clause) in by_need {
        let has_room = kept.len() < MOST_CLAUSES;
        match kept.iter_mut().find(|(_, known)| known.wanted == clause.wanted) {
            Some((_, known)) => known.share = known.share.max(clause.share),
            None if has_room => kept.push((at, clause)),
            None => break,
        }
    }
    kept.sort_by_key(|(at, _)| *at);
    kept.into_iter().map(|(_, clause)| clause).collect()
}

#[derive(Default)]
struct Parser {
    strong: Vec<Clause>,
    /// Stop words, which are searched for only when there is nothing else.
    weak: Vec<Clause>,
}

impl Parser {
    fn want(&mut self, wanted: Wanted, share: f32) {
        self.strong.push(Clause::new(wanted, share));
    }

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
                    self.want(Wanted::Prefix(unaccented(&lower(&chunk[word.bytes.clone()]))), 1.0);
                }
                _ => self.compound(chunk, group),
            }
        }
    }

    fn unspaced(&mut self, chunk: &str, pairs: &[Word]) {
        let is_korean = chunk[pairs[0].bytes.clone()].starts_with(word::is_hangul);
        if pairs.len() >= UNSPACED_WORD || (is_korean && pairs.len() > 1) {
            for pair in pairs.chunks(1) {
                self.want(Wanted::Exact(phrase(chunk, pair)), FRAGMENT);
            }
            self.want(Wanted::Together(phrase(chunk, pairs)), 1.0);
        } else {
            self.want(Wanted::Exact(phrase(chunk, pairs)), 1.0);
        }
    }

    fn compound(&mut self, chunk: &str, group: &[Word]) {
        let (start, end) = (group[0].bytes.start, group[group.len() - 1].bytes.end);
        let (text, whole) = (&chunk[start..end], phrase(chunk, group));
        let file_name = text.rfind(['/', '\\']).map(|slash| start + slash);
        let is_path = file_name.is_some() && (group.len() > 2 || text.contains('.'));
        let share = if is_path { FRAGMENT } else { 1.0 };
        let parts = group.iter().map(|word| lower(&chunk[word.bytes.clone()]));
        let parts = parts.filter(|part| !is_stop_word(part)).take(LONGEST_PHRASE);
        let mut parts: Vec<_> = parts.map(|part| Clause::new(Wanted::Word(part), share)).collect();
        let is_single = group.len() == 1 || (group.len() == 2 && text.contains(['\'', '’']));
        // `IT` and `US` are not `it` and `us`, but `AND` is still only a conjunction.
        let is_acronym = text.len() > 1
            && text.bytes().all(|byte| byte.is_ascii_uppercase())
            && !["AND", "OR", "NOT"].contains(&text);
        if parts.is_empty() && is_single && !is_acronym {
            let exact = Clause::new(Wanted::Exact(whole), 1.0);
            self.weak.push(Clause { register: Register::Chatter, ..exact });
        } else if parts.is_empty() {
            self.want(Wanted::Exact(whole), 1.0);
        } else if is_single {
            if is_acronym {
                parts[0].register = Register::Specific;
            }
            if is_name_from_code(text) {
                parts[0].share = NAME;
            }
            self.strong.extend(parts);
        } else if !is_path && text.contains(|c: char| c == '_' || c.is_ascii_digit()) {
            let share = if text.contains(char::is_alphabetic) { NAME } else { 1.0 };
            self.want(Wanted::Identifier(whole, parts), share);
        } else {
            self.strong.extend(parts);
            self.want(Wanted::Together(whole), 1.0);
            // A note often names a file without its folders.
            let name = &group[group.partition_point(|word| Some(word.bytes.start) <= file_name)..];
            if is_path && name.len() > 1 {
                self.want(Wanted::Together(phrase(chunk, name)), 1.0);
            }
        }
    }
}

/// Such as `ECONNRESET` and `maxRetries`, but not `VPN` or `GitHub`.
fn is_name_from_code(word: &str) -> bool {
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let is_camel_case =
        word.starts_with(char::is_lowercase) && word.as_bytes().windows(2).any(is_hump);
    is_camel_case
        || (word.len() >= SHORTEST_CONSTANT && word.bytes().all(|byte| byte.is_ascii_uppercase()))
}

/// The words to ask for: whole ones, and pairs of characters unless a character stands alone.
pub(crate) fn words(text: &str) -> Vec<Word> {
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
