//! A seeded stream of notes with the shape of a team's: a few words and tags are everywhere, most
//! are rare, and a few old notes collect most of the links.

use std::collections::HashMap;

use cairn_note::{Draft, Kind, NotePath};
use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;

use crate::Result;

const SEED: u64 = 1;
const VOCABULARY: usize = 30_000;
const TAGS: usize = 200;
const HISTORY: TimeDelta = TimeDelta::days(3 * 365);
const AUTHORS: [&str; 6] = ["agent-1", "agent-2", "Ana", "agent-3", "Bo", "Chidi"];
const SYLLABLES: [&str; 24] = [
    "ta", "re", "on", "in", "de", "ser", "lo", "con", "mi", "ver", "ba", "pli", "ne", "sto", "cu",
    "al", "fi", "gra", "po", "que", "ti", "ma", "dex", "ro",
];

pub(crate) struct Corpus {
    rng: Rng,
    clock: DateTime<Utc>,
    interval: TimeDelta,
    paths: Vec<NotePath>,
    /// How many files and folders each folder holds.
    entries: HashMap<String, usize>,
}

/// One note, both as a request would give it and as a file.
pub(crate) struct SampleNote {
    pub(crate) draft: Draft,
    pub(crate) path: NotePath,
    pub(crate) bytes: Vec<u8>,
}

impl SampleNote {
    /// The body of `POST /v1/notes`, or the arguments of `remember`.
    pub(crate) fn request(&self) -> serde_json::Value {
        let Draft { kind, title, body, tags, .. } = &self.draft;
        serde_json::json!({"kind": kind.as_str(), "title": title, "body": body, "tags": tags})
    }
}

impl Corpus {
    /// A stream whose first `notes` notes span the three years up to `end`. Ending at the present
    /// makes a daemon write into a folder that is as full as the others.
    pub(crate) fn new(notes: usize, end: DateTime<Utc>) -> Corpus {
        Corpus {
            rng: Rng::with_seed(SEED),
            clock: end - HISTORY,
            interval: HISTORY / i32::try_from(notes.max(1)).unwrap_or(i32::MAX),
            paths: Vec::new(),
            entries: HashMap::new(),
        }
    }

    /// Oldest first.
    pub(crate) fn paths(&self) -> &[NotePath] {
        &self.paths
    }

    pub(crate) fn next_notes(&mut self, count: usize) -> Result<Vec<SampleNote>> {
        (0..count).map(|_| self.next_note()).collect()
    }

    pub(crate) fn next_note(&mut self) -> Result<SampleNote> {
        self.clock += self.interval;
        let kind = match self.rng.u8(..100) {
            0..60 => Kind::Memory,
            60..75 => Kind::Task,
            75..87 => Kind::Decision,
            87..97 => Kind::WorkState,
            _ => Kind::Person,
        };
        let author = AUTHORS[self.zipf(AUTHORS.len())];
        let mut draft = Draft::new(kind, &self.phrase(3, 8), author, self.clock);
        draft.body = self.body();
        draft.tags = (0..self.rng.usize(..4)).map(|_| word(self.zipf(TAGS))).collect();
        draft.tags.sort();
        draft.tags.dedup();
        if matches!(kind, Kind::Task | Kind::WorkState) && self.rng.u8(..100) < 90 {
            draft.status = Some("done".to_owned());
        }

        let note = draft.compose()?;
        let path = note.place("", |folder| self.entries.get(folder).copied().unwrap_or(0))?;
        let mut entry = path.as_str();
        while let Some((folder, _)) = entry.rsplit_once('/') {
            let count = self.entries.entry(folder.to_owned()).or_default();
            *count += 1;
            if *count > 1 {
                break;
            }
            entry = folder;
        }
        self.paths.push(path.clone());
        Ok(SampleNote { draft, path, bytes: note.bytes })
    }

    fn body(&mut self) -> String {
        let mut paragraphs = Vec::new();
        for _ in 0..=self.zipf(6) {
            let sentences = (0..self.rng.usize(1..=4)).map(|_| self.phrase(6, 18) + ".");
            let mut paragraph = sentences.collect::<Vec<_>>().join(" ");
            if !self.paths.is_empty() && self.rng.bool() {
                let rank = self.zipf(self.paths.len());
                let earlier = if self.rng.bool() { rank } else { self.paths.len() - 1 - rank };
                paragraph += &format!(" See [[{}]].", self.paths[earlier].stem());
            }
            paragraphs.push(paragraph);
        }
        paragraphs.join("\n\n") + "\n"
    }

    fn phrase(&mut self, shortest: usize, longest: usize) -> String {
        let words = (0..self.rng.usize(shortest..=longest)).map(|_| word(self.zipf(VOCABULARY)));
        let mut phrase = words.collect::<Vec<_>>().join(" ");
        phrase[..1].make_ascii_uppercase();
        phrase
    }

    /// A rank below `count`, drawn with a chance close to 1/rank, as Zipf's law has it.
    fn zipf(&mut self, count: usize) -> usize {
        (((count + 1) as f64).powf(self.rng.f64()) as usize - 1).min(count - 1)
    }
}

/// The word of this rank. Common words are short.
fn word(mut rank: usize) -> String {
    let mut word = String::new();
    loop {
        word += SYLLABLES[rank % SYLLABLES.len()];
        rank /= SYLLABLES.len();
        if rank == 0 {
            return word;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use cairn_note::{Note, Target};

    use super::*;

    #[test]
    fn notes_are_repeatable_clean_and_link_only_to_earlier_ones() -> Result<()> {
        let end = Utc::now();
        let (mut corpus, mut again) = (Corpus::new(200, end), Corpus::new(200, end));
        let (mut stems, mut kinds, mut links) = (BTreeSet::new(), BTreeSet::new(), 0);
        for _ in 0..200 {
            let note = corpus.next_note()?;
            assert_eq!(note.bytes, again.next_note()?.bytes);
            let meta = Note::parse(&note.path, &note.bytes).meta;
            assert_eq!(meta.problems, []);
            for link in meta.links {
                assert!(matches!(link, Target::Wiki { name, .. } if stems.contains(&name)));
                links += 1;
            }
            kinds.insert(meta.kind);
            stems.insert(note.path.stem().to_owned());
        }
        assert_eq!(kinds, Kind::ATOMIC.into());
        assert!(links > 100, "only {links} links");
        assert_eq!(corpus.clock, end);
        Ok(())
    }
}
