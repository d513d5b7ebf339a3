//! Whether a model was made for English alone, and whether a text is English enough for it.
//!
//! A model's files do not say. But a tokenizer for one language has a whole token for most of its
//! words, and cuts those of any other into pieces.

use tokenizers::Tokenizer;

/// Models for one language have 30,000 to 50,000 tokens, and those for many have several times that.
const MOST_TOKENS_OF_ONE_LANGUAGE: usize = 100_000;

/// Words that only a tokenizer for English keeps whole.
const ENGLISH: &str =
    "although neither beneath throughout frightened whispered purchased afterwards";

/// A few keywords may all be jargon.
const FEWEST_WORDS: usize = 4;

/// How much of a text is looked at.
const SAMPLE_BYTES: usize = 600;

pub(crate) fn is_english(tokenizer: &Tokenizer) -> bool {
    tokenizer.get_vocab_size(false) < MOST_TOKENS_OF_ONE_LANGUAGE
        && ENGLISH.split(' ').all(|word| is_whole(tokenizer, word))
}

/// Whether an English tokenizer knows half of the words of `text`. Paths and numbers are no words.
pub(crate) fn fits(tokenizer: &Tokenizer, text: &str) -> bool {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let words =
        sample.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words: Vec<_> =
        words.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).collect();
    let known = words.iter().filter(|word| word.is_ascii() && is_whole(tokenizer, word)).count();
    2 * known >= words.len()
        || (words.len() < FEWEST_WORDS && words.iter().all(|word| word.is_ascii()))
}

fn is_whole(tokenizer: &Tokenizer, word: &str) -> bool {
    let pieces = tokenizer.encode_fast(format!(" {}", word.to_lowercase()), false);
    pieces.is_ok_and(|pieces| pieces.len() == 1)
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;

    /// It cuts any other word into its letters.
    fn knowing(words: impl Iterator<Item = String>) -> tokenizers::Result<Tokenizer> {
        let letters = ('a'..='z').flat_map(|letter| [format!("{letter}"), format!("##{letter}")]);
        let vocab: Map<_, _> =
            letters.chain(words).zip(0..).map(|(word, id)| (word, json!(id))).collect();
        let model = json!({
            "type": "WordPiece", "vocab": vocab, "unk_token": "a",
            "continuing_subword_prefix": "##", "max_input_chars_per_word": 99,
        });
        Tokenizer::from_bytes(
            json!({"pre_tokenizer": {"type": "Whitespace"}, "model": model}).to_string(),
        )
    }

    #[test]
    fn a_model_for_another_language_or_for_many_is_not_english() -> tokenizers::Result<()> {
        let english = || ENGLISH.split(' ').map(String::from);
        let many = (0..MOST_TOKENS_OF_ONE_LANGUAGE).map(|number| format!("w{number}"));

        assert!(is_english(&knowing(english())?));
        assert!(!is_english(&knowing(["obwohl".to_owned()].into_iter())?));
        assert!(!is_english(&knowing(english().chain(many))?));
        Ok(())
    }
}
