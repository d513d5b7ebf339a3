//! The embeddings of notes, kept by content so that nothing is embedded twice.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_note::{Note, one_line};
use parking_lot::RwLock;
use sha2::{Digest, Sha256};

use crate::{Embedding, Model, Result};

/// Raise the number whenever a note would be cut differently.
const FORMAT: u32 = 1;

/// Lines are gathered into a passage until it has this much, about a long sentence. One vector
/// holds one thought well and several badly.
const SHORTEST_PASSAGE: usize = 100;

/// A longer line is cut, so that the model sees all of it.
const LONGEST_PASSAGE: usize = 700;

/// Keeps one huge page from holding up the rest for minutes. Its words are still all found.
const MOST_PASSAGES: usize = 1000;

/// Enough to keep the processor busy, and few enough for its cache.
const BATCH: usize = 16;

/// The caller's hash of a note's bytes.
pub type Version = [u8; 32];

/// The hash of a passage's text, and what it means.
type Passage = (u64, Arc<Embedding>);

/// One model's embeddings, in memory and in a file that is only appended to.
pub struct Vectors {
    file: PathBuf,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    notes: HashMap<Version, Vec<Passage>>,
    /// An edit leaves most of a page's passages as they were.
    passages: HashMap<u64, Arc<Embedding>>,
}

impl Vectors {
    /// Reads what `folder` holds for `model` and the versions in use. Whatever is damaged is
    /// dropped, and so is what is out of use once that is most of the file.
    pub fn open(folder: &Path, model: &Model, in_use: &HashSet<Version>) -> Result<Self> {
        let file = folder.join(format!("{:08x}-{FORMAT}", model.checksum));
        let bytes = fs::read(&file).unwrap_or_default();
        let (mut known, mut rest, mut kept) = (Known::default(), &bytes[..], Vec::new());
        while let Some((version, passages, after)) = read_record(rest) {
            if in_use.contains(&version) {
                kept.push(&rest[..rest.len() - after.len()]);
            }
            known.insert(version, passages);
            rest = after;
        }
        if !rest.is_empty() || kept.len() < known.notes.len() / 2 {
            fs::write(&file, kept.concat())?;
        }
        known.notes.retain(|version, _| in_use.contains(version));
        Ok(Self { file, known: RwLock::new(known) })
    }

    /// Whether this version has been embedded.
    pub fn has(&self, version: &Version) -> bool {
        self.known.read().notes.contains_key(version)
    }

    /// Embeds `notes`, which takes milliseconds for each new passage. Searches go on meanwhile.
    /// It gives up, with none of them added, as soon as `goes_on` says no.
    pub fn add(
        &self,
        model: &Model,
        notes: &[(Version, Note)],
        goes_on: impl Fn() -> bool,
    ) -> Result<()> {
        let cut: Vec<_> = notes.iter().map(|(version, note)| (version, passages(note))).collect();
        let texts = cut.iter().flat_map(|(_, passages)| passages).map(String::as_str);
        let mut new: Vec<_> =
            texts.filter(|text| !self.known.read().passages.contains_key(&hash(text))).collect();
        new.sort_unstable();
        new.dedup();
        for batch in new.chunks(BATCH) {
            if !goes_on() {
                return Ok(());
            }
            let embeddings = model.embed_passages(batch)?.into_iter().map(Arc::new);
            self.known.write().passages.extend(batch.iter().map(|text| hash(text)).zip(embeddings));
        }

        let (mut known, mut records) = (self.known.write(), Vec::new());
        for (version, texts) in &cut {
            let hashes = texts.iter().map(|text| hash(text));
            let passages: Vec<_> =
                hashes.map(|hash| (hash, known.passages[&hash].clone())).collect();
            write_record(version, &passages, &mut records)?;
            known.insert(**version, passages);
        }
        // The cache may have been deleted. So may the whole notebook, which must not come back.
        let _usually_there = self.file.parent().map(fs::create_dir);
        Ok(File::options().create(true).append(true).open(&self.file)?.write_all(&records)?)
    }

    /// How close the closest passage of a note is to `query`; `None` until it is embedded.
    pub fn closeness(&self, version: &Version, query: &Embedding) -> Option<f32> {
        let known = self.known.read();
        known.notes.get(version)?.iter().map(|(_, passage)| passage.cosine(query)).reduce(f32::max)
    }
}

impl Known {
    fn insert(&mut self, version: Version, mut passages: Vec<Passage>) {
        for (hash, embedding) in &mut passages {
            *embedding = self.passages.entry(*hash).or_insert_with(|| embedding.clone()).clone();
        }
        self.notes.insert(version, passages);
    }
}

/// A record is its length, its checksum and its bytes, so a torn tail is seen for what it is.
fn write_record(version: &Version, passages: &[Passage], to: &mut Vec<u8>) -> Result<()> {
    let body = postcard::to_stdvec(&(version, passages)).map_err(io::Error::other)?;
    to.extend((body.len() as u32).to_le_bytes());
    to.extend(crc32fast::hash(&body).to_le_bytes());
    to.extend(body);
    Ok(())
}

fn read_record(bytes: &[u8]) -> Option<(Version, Vec<Passage>, &[u8])> {
    let (length, bytes) = bytes.split_first_chunk()?;
    let (sum, bytes) = bytes.split_first_chunk()?;
    let (body, rest) = bytes.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let is_whole = crc32fast::hash(body) == u32::from_le_bytes(*sum);
    let (version, passages) = is_whole.then(|| postcard::from_bytes(body).ok())??;
    Some((version, passages, rest))
}

fn hash(text: &str) -> u64 {
    let digest = Sha256::digest(text);
    u64::from_le_bytes(std::array::from_fn(|at| digest[at]))
}

/// The title and the body, in pieces of a sentence to a paragraph.
fn passages(note: &Note) -> Vec<String> {
    let (mut passages, mut passage) = (Vec::new(), String::new());
    for line in [note.meta.title.as_str()].into_iter().chain(note.body.lines()).map(one_line) {
        let mut rest = line.as_str();
        while !rest.is_empty() && passages.len() < MOST_PASSAGES {
            let most = &rest[..rest.floor_char_boundary(LONGEST_PASSAGE)];
            let pause = most.rfind(". ").or(most.rfind(' ')).filter(|_| most.len() < rest.len());
            let (piece, after) = rest.split_at(pause.map_or(most.len(), |at| at + 1));
            passage.extend([piece, "\n"]);
            if passage.len() >= SHORTEST_PASSAGE {
                passages.push(std::mem::take(&mut passage));
            }
            rest = after;
        }
    }
    passages.extend(Some(passage).filter(|passage| !passage.is_empty()));
    passages
}
