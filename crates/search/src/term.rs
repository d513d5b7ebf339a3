//! From a word as written to the term under which it is indexed.

use std::collections::HashMap;

use frostem::{Algorithm, Stemmer};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;

use crate::english;
use crate::word::{self, Word};

/// Most text is made of far fewer distinct words, and this many take a few megabytes.
const REMEMBERED_WORDS: usize = 50_000;

/// A word without its letter case, its width or its soft hyphens.
pub(crate) fn lower(word: &str) -> String {
    if word.is_ascii() && !word.contains('&') {
        return word.to_ascii_lowercase();
    }
    let letters = word.split(word::SOFT_HYPHEN_ENTITY).flat_map(str::chars);
    cairn_note::fold(&letters.filter(|c| !word::is_invisible(*c)).nfkc().collect::<String>())
}

/// The term for a [`lower`] word. Its script picks the stemmer, and Latin letters get English.
pub(crate) fn stem(word: &str) -> String {
    let algorithm = match word.chars().next() {
        Some('\u{0370}'..='\u{03FF}') => Algorithm::Greek,
        Some('\u{0400}'..='\u{04FF}') => Algorithm::Russian,
        Some('\u{0600}'..='\u{06FF}') => Algorithm::Arabic,
        _ => {
            let word = unaccented(word);
            if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
                return word;
            }
            return Stemmer::new(Algorithm::English).stem(english::base_form(&word)).into_owned();
        }
    };
    unaccented(&Stemmer::new(algorithm).stem(word))
}

/// Drops the marks that people leave out when they type, and keeps those that make another
/// letter, as in Japanese and Hindi.
pub(crate) fn unaccented(word: &str) -> String {
    if word.is_ascii() {
        return word.into();
    }
    let mut plain = String::with_capacity(word.len());
    for c in word.nfd() {
        match c {
            '\u{0300}'..='\u{036F}' | '\u{0591}'..='\u{05C7}' | '\u{064B}'..='\u{0652}' => {}
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'đ' | 'ð' => plain.push('d'),
            'ı' => plain.push('i'),
            'ł' => plain.push('l'),
            'ø' => plain.push('o'),
            _ => plain.push(c),
        }
    }
    plain.nfc().collect()
}

/// Turns words into terms, remembering them: stemming would else be most of the cost of indexing.
#[derive(Clone, Default)]
pub(crate) struct Analyzer {
    terms: HashMap<Box<str>, Box<str>>,
}

impl Analyzer {
    /// Replaces `term` with the term for `word`.
    pub(crate) fn term(&mut self, word: &str, term: &mut String) {
        term.clear();
        if let Some(known) = self.terms.get(word) {
            return term.push_str(known);
        }
        if self.terms.len() == REMEMBERED_WORDS {
            self.terms.clear();
        }
        term.push_str(&stem(&lower(word)));
        self.terms.insert(word.into(), term.as_str().into());
    }
}

pub(crate) struct Terms<'a> {
    analyzer: &'a mut Analyzer,
    text: &'a str,
    words: std::vec::IntoIter<Word>,
    token: Token,
}

impl Tokenizer for Analyzer {
    type TokenStream<'a> = Terms<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        let mut words = Vec::with_capacity(text.len() / 4);
        word::split(text, &mut words);
        Terms { analyzer: self, text, words: words.into_iter(), token: Token::default() }
    }
}

impl TokenStream for Terms<'_> {
    fn advance(&mut self) -> bool {
        let Some(word) = self.words.next() else { return false };
        self.token.position = word.position as usize;
        self.analyzer.term(&self.text[word.bytes], &mut self.token.text);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
