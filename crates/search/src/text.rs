//! A note's text as it is shown to a reader or a model: plain, and in pieces.

use cairn_note::plain::{self, Addresses, Block, LINE_END};
use cairn_note::{Note, nfc};

use crate::blob::without_blobs;

/// Raise the number whenever [`passages`] would cut or word a note differently.
pub const PASSAGES_FORMAT: u32 = 2;

/// Sentences are gathered into a passage until it has this many bytes. One vector holds one thought
/// well and several badly.
const SHORTEST_PASSAGE: usize = 500;

/// A section is cut into pieces of at most this, so that a model sees all of each. A note up to this
/// long is one passage.
const LONGEST_PASSAGE: usize = 700;

/// A section shorter than this is joined with the next.
const SHORTEST_SECTION: usize = 100;

/// Keeps one huge page from holding up the rest for minutes. Its words are still all found.
const MOST_PASSAGES: usize = 1000;

/// A stretch of a note that is about one thing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passage {
    /// The heading that it stands under, if any.
    pub heading: String,
    /// Its words, on one line.
    pub text: String,
}

impl Passage {
    /// With what it is about, since a passage often says only "it".
    pub fn headed(&self, title: &str) -> String {
        let colon = if self.heading.is_empty() { "" } else { ": " };
        format!(
            "{title}{colon}{}\n{}",
            self.heading,
            self.text.replace(&format!(" {LINE_END}"), "")
        )
    }
}

/// The body of a note on one line, without Markdown, encoded data or a heading that is its title.
pub fn plain_text(note: &Note, addresses: Addresses) -> String {
    plain::joined(&blocks(note, addresses))
}

/// A note's body in pieces of about a paragraph. There is always one, even if it is empty.
pub fn passages(note: &Note) -> Vec<Passage> {
    let blocks = blocks(note, Addresses::Dropped);
    let whole = plain::joined(&blocks);
    if whole.len() <= LONGEST_PASSAGE {
        return vec![Passage { heading: String::new(), text: whole }];
    }
    let mut passages: Vec<Passage> = Vec::new();
    for section in blocks.chunk_by(|_, next| next.level.is_none()) {
        let (heading, body) = section.split_at(usize::from(section[0].level.is_some()));
        let (heading, text) = (plain::joined(heading), plain::joined(body));
        let heading = &heading[..heading.floor_char_boundary(SHORTEST_SECTION)];
        let mut rest = text.as_str();
        while !rest.is_empty() && passages.len() < MOST_PASSAGES {
            let (piece, after) = rest.split_at(cut(rest));
            match passages.last_mut() {
                Some(last) if rest.len() == text.len() && last.text.len() < SHORTEST_SECTION => {
                    last.text.extend([" ", heading, ": ", piece.trim()]);
                }
                _ => passages.push(Passage { heading: heading.into(), text: piece.trim().into() }),
            }
            rest = after;
        }
    }
    if passages.is_empty() {
        passages.push(Passage { heading: String::new(), text: whole[..cut(&whole)].into() });
    }
    passages
}

pub(crate) fn blocks(note: &Note, addresses: Addresses) -> Vec<Block> {
    let mut blocks = plain::blocks(&nfc(&note.body), addresses);
    let is_title = |block: &Block| {
        block.level.is_some() && block.text == nfc(cairn_note::without_anchor(&note.meta.title))
    };
    if blocks.first().is_some_and(is_title) {
        blocks.remove(0);
    }
    blocks.iter_mut().for_each(|block| block.text = without_blobs(&block.text));
    blocks
}

/// The length of the first passage of `text`: up to the end of a sentence, or else of a word.
fn cut(text: &str) -> usize {
    if text.len() <= LONGEST_PASSAGE {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(LONGEST_PASSAGE)];
    let spaces = || most.match_indices(' ').map(|(at, _)| at).filter(|at| *at >= SHORTEST_SECTION);
    // A shorter word before a full stop is likely part of an abbreviation, such as "e. g.".
    let ends_sentence = |word: &str| word.len() > 2 && word.ends_with(['.', '!', '?', ';']);
    let stops = || spaces().filter(|at| most[..*at].rsplit(' ').next().is_some_and(ends_sentence));
    let stop = stops().find(|at| *at >= SHORTEST_PASSAGE).or_else(|| stops().next_back());
    stop.or_else(|| spaces().next_back()).unwrap_or(most.len())
}
