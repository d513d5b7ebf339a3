//! A note's text as it is shown to a reader or a model: plain, and in pieces.

use cairn_note::plain::{self, Addresses, Block};
use cairn_note::{Note, nfc};

use crate::blob::without_blobs;

/// Raise the number whenever [`passages`] would cut or word a note differently.
pub const PASSAGES_FORMAT: u32 = 2;

/// Sentences are gathered into a passage until it has this many bytes. One vector holds one thought
/// well and several badly.
const SHORTEST_PASSAGE: usize = 500;

/// No passage is longer, so that a model sees all of it. A note up to this long is one passage.
const LONGEST_PASSAGE: usize = 700;

/// A section shorter than this is joined with the next.
const SHORTEST_SECTION: usize = 100;

/// Keeps one huge page from holding up the rest for minutes. Its words are still all found.
const MOST_PASSAGES: usize = 1000;

/// How the templates of decision records head what was decided.
const DECISION_HEADINGS: [&str; 5] =
    ["decision", "the decision", "decision outcome", "what we decided", "entscheidung"];

/// How they head or label what only describes the record.
const RECORD_KEYS: [&str; 10] = [
    "status",
    "date",
    "deciders",
    "decision makers",
    "author",
    "authors",
    "owner",
    "tags",
    "consulted",
    "informed",
];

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
        format!("{title}{colon}{}\n{}", self.heading, self.text)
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

/// What a decision record decided: its section of that name, or its paragraph with that label.
pub fn decision(note: &Note) -> Option<String> {
    let blocks = blocks(note, Addresses::Dropped);
    blocks.iter().enumerate().find_map(|(at, block)| {
        let (_, said) = label(block).filter(|(label, _)| DECISION_HEADINGS.contains(&&**label))?;
        let is_within = |next: &&Block| match (block.level, next.level) {
            (Some(own), Some(level)) => level > own,
            (None, _) => next.level.is_none() && said.is_empty(),
            (Some(_), None) => true,
        };
        let section = plain::joined(blocks[at + 1..].iter().take_while(is_within));
        Some(format!("{said} {section}").trim().to_owned()).filter(|text| !text.is_empty())
    })
}

/// As [`plain_text`], from where the note starts to speak of its subject: past a status, a date
/// and the like.
pub fn opening(note: &Note) -> String {
    let blocks = blocks(note, Addresses::Dropped);
    let describes =
        |block: &Block| label(block).is_some_and(|(key, _)| RECORD_KEYS.contains(&&*key));
    let mut is_in_their_section = false;
    plain::joined(blocks.iter().skip_while(|block| {
        if block.level.is_some() {
            is_in_their_section = describes(block);
        }
        is_in_their_section || describes(block)
    }))
}

/// A heading without its number, or what stands before a colon, in lower case; and what follows.
fn label(block: &Block) -> Option<(String, &str)> {
    let whole = block.level.map(|_| (&*block.text, ""));
    let (label, said) = block.text.split_once(':').or(whole)?;
    Some((label.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase(), said.trim()))
}

fn blocks(note: &Note, addresses: Addresses) -> Vec<Block> {
    let mut blocks = plain::blocks(&nfc(&note.body), addresses);
    let is_title = |block: &Block| block.level.is_some() && block.text == nfc(&note.meta.title);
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
    let stops = || spaces().filter(|at| most[..*at].ends_with(['.', '!', '?', ';']));
    let stop = stops().find(|at| *at >= SHORTEST_PASSAGE).or_else(|| stops().next_back());
    stop.or_else(|| spaces().next_back()).unwrap_or(most.len())
}
