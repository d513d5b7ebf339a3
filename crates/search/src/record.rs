//! What a decision record says in its text: what was decided, when, and whether it stands.

use cairn_note::Note;
use cairn_note::plain::{self, Addresses, Block};

use crate::text::blocks;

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

/// A longer paragraph says something, whatever its first word.
const LONGEST_FIELD: usize = 120;

/// A label is a few words. A longer stretch before a colon is the start of a sentence.
const LABEL_WORDS: usize = 3;

/// A note, read as a record. Most notes turn out to have none of its parts.
pub struct Record(Vec<Block>);

impl Record {
    /// Reads any note.
    pub fn of(note: &Note) -> Self {
        Self(blocks(note, Addresses::Dropped))
    }

    /// What was decided.
    pub fn decision(&self) -> Option<String> {
        part(&self.0, &DECISION_HEADINGS)
    }

    /// What its preamble gives under `key`, such as `status`.
    pub fn field(&self, key: &str) -> Option<String> {
        part(self.preamble(), &[key])
    }

    /// Whether it starts with a status, a date or the like.
    pub fn has_preamble(&self) -> bool {
        !self.preamble().is_empty()
    }

    /// Its text after that, on one line.
    pub fn substance(&self) -> String {
        plain::joined(&self.0[self.preamble().len()..])
    }

    fn preamble(&self) -> &[Block] {
        let mut is_in_their_section = false;
        let describes = |block: &&Block| {
            let has_key = label(block).is_some_and(|(key, _)| RECORD_KEYS.contains(&&*key));
            if block.level.is_some() {
                is_in_their_section = has_key;
            }
            is_in_their_section || (has_key && block.text.len() <= LONGEST_FIELD)
        };
        let length = self.0.iter().take_while(describes).count();
        // A note that has nothing else is no record.
        &self.0[..if length < self.0.len() { length } else { 0 }]
    }
}

/// The first section that is headed with one of `labels`, or the paragraphs from such a label on.
fn part(blocks: &[Block], labels: &[&str]) -> Option<String> {
    let (at, said) = blocks.iter().enumerate().find_map(|(at, block)| {
        label(block).filter(|(label, _)| labels.contains(&&**label)).map(|(_, said)| (at, said))
    })?;
    let is_within = |next: &&Block| match (blocks[at].level, next.level) {
        (Some(own), level) => level.is_none_or(|level| level > own),
        (None, _) => label(next).is_none() && next.level.is_none(),
    };
    let rest = plain::joined(blocks[at + 1..].iter().take_while(is_within));
    Some(format!("{said} {rest}").trim().to_owned()).filter(|text| !text.is_empty())
}

/// A heading without its number, or what stands before a colon, in lower case; and what follows.
fn label(block: &Block) -> Option<(String, &str)> {
    let whole = block.level.map(|_| (&*block.text, ""));
    let (label, said) = block.text.split_once(':').or(whole)?;
    let label = label.trim_matches(|c: char| !c.is_alphabetic());
    (label.split(' ').nth(LABEL_WORDS).is_none()).then(|| (label.to_lowercase(), said.trim()))
}
