//! Looking for many words in one pass. The tables are built at compile time, because building an
//! automaton would cost a short-lived command more than the search does.

use std::iter;

/// Knows up to 128 numbered words or groups of words by their first two bytes, in either case.
pub(super) struct Sieve {
    /// For each byte, a bit for every number whose word has it in first place.
    first: [u128; 256],
    second: [u128; 256],
}

impl Sieve {
    pub(super) const EMPTY: Self = Self { first: [0; 256], second: [0; 256] };

    /// Numbers the words that start the rows of `table` by their places in it.
    pub(super) const fn of<T>(table: &[(&str, T)]) -> Self {
        let (mut sieve, mut index) = (Self::EMPTY, 0);
        while index < table.len() {
            sieve.add(index, table[index].0);
            index += 1;
        }
        sieve
    }

    pub(super) const fn add(&mut self, number: usize, word: &str) {
        let (bit, word) = (1 << number, word.as_bytes());
        self.first[word[0].to_ascii_lowercase() as usize] |= bit;
        self.first[word[0].to_ascii_uppercase() as usize] |= bit;
        self.second[word[1].to_ascii_lowercase() as usize] |= bit;
        self.second[word[1].to_ascii_uppercase() as usize] |= bit;
    }

    /// Each place where a word may start, with the word's number. The caller compares the rest.
    pub(super) fn candidates(&self, text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
        let mut pairs = text.windows(2).enumerate();
        let (mut at, mut numbers) = (0, 0_u128);
        iter::from_fn(move || {
            if numbers == 0 {
                (at, numbers) = pairs.find_map(|(at, pair)| {
                    let numbers = self.first[pair[0] as usize] & self.second[pair[1] as usize];
                    (numbers != 0).then_some((at, numbers))
                })?;
            }
            let number = numbers.trailing_zeros() as usize;
            numbers &= numbers - 1;
            Some((at, number))
        })
    }
}
