//! The embeddings of notes, kept by content so that nothing is embedded twice.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::scale::{Scale, Scales};
use crate::{Embedding, Model, Result};

/// Enough to keep the processor busy, and few enough for its cache.
const BATCH: usize = 16;

/// The caller's hash of a note's bytes.
pub type Version = [u8; 32];

/// Models put a stub such as "Thanks!" close to anything, so a passage of these many bytes loses
/// some of its closeness to a query: this much for each factor of e that it is short of the longest.
const STUB_BYTES: std::ops::RangeInclusive<usize> = 60..=250;
const PER_BREVITY: f32 = 0.2;

#[derive(Serialize, Deserialize)]
struct Passage {
    /// Of its text.
    hash: u64,
    embedding: Arc<Embedding>,
    brevity: f32,
}

/// One model's embeddings, in memory and in a file that is only appended to.
pub struct Vectors {
    file: PathBuf,
    scales: Scales,
    known: RwLock<Known>,
}

/// A text that notes are compared with.
pub struct Target {
    embedding: Embedding,
    scale: Scale,
    per_brevity: f32,
}

/// The passage of a note that is closest to a [`Target`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Closest {
    /// About 0 if it is on another subject, and about 1 if it answers or restates the target.
    pub closeness: f32,
    /// Its number.
    pub passage: usize,
    /// How many passages the note has.
    pub passages: usize,
}

#[derive(Default)]
struct Known {
    notes: HashMap<Version, Vec<Passage>>,
    /// An edit leaves most of a page's passages as they were.
    passages: HashMap<u64, Arc<Embedding>>,
}

impl Vectors {
    /// Reads what `folder` holds for `model` and the versions in use. Whatever is damaged is
    /// dropped, and so is what is out of use once that is most of the file. `format` stands for the
    /// caller's way of cutting notes into passages.
    pub fn open(
        folder: &Path,
        model: &Model,
        format: u32,
        in_use: &HashSet<Version>,
    ) -> Result<Self> {
        let file = folder.join(format!("{:08x}-{format}", model.checksum));
        let scales = Scales::of(model, folder)?;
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
        Ok(Self { file, scales, known: RwLock::new(known) })
    }

    /// Whether this version has been embedded.
    pub fn has(&self, version: &Version) -> bool {
        self.known.read().notes.contains_key(version)
    }

    /// Embeds the passages of `notes`, which takes milliseconds for each new one. Searches go on
    /// meanwhile. It gives up, with none of them added, as soon as `goes_on` says no.
    pub fn add(
        &self,
        model: &Model,
        notes: &[(Version, Vec<String>)],
        goes_on: impl Fn() -> bool,
    ) -> Result<()> {
        let texts = notes.iter().flat_map(|(_, passages)| passages).map(String::as_str);
        let mut new: Vec<_> =
            texts.filter(|text| !self.known.read().passages.contains_key(&hash(text))).collect();
        new.sort_unstable();
        new.dedup();
        for batch in new.chunks(BATCH) {
            if !goes_on() {
                return Ok(());
            }
            let embeddings = model.embed_in_background(batch)?.into_iter().map(Arc::new);
            self.known.write().passages.extend(batch.iter().map(|text| hash(text)).zip(embeddings));
        }

        let (mut known, mut records) = (self.known.write(), Vec::new());
        for (version, texts) in notes {
            let passage = |text: &String| {
                let (hash, bytes) =
                    (hash(text), text.len().clamp(*STUB_BYTES.start(), *STUB_BYTES.end()));
                let brevity = (*STUB_BYTES.end() as f32 / bytes as f32).ln();
                Passage { hash, embedding: known.passages[&hash].clone(), brevity }
            };
            let passages: Vec<_> = texts.iter().map(passage).collect();
            write_record(version, &passages, &mut records)?;
            known.insert(*version, passages);
        }
        // The cache may have been deleted. So may the whole notebook, which must not come back.
        let _usually_there = self.file.parent().map(fs::create_dir);
        Ok(File::options().create(true).append(true).open(&self.file)?.write_all(&records)?)
    }

    /// A question or a task, to find the notes that answer it.
    pub fn query(&self, model: &Model, query: &str) -> Result<Target> {
        let embedding = model.embed_query(query)?;
        Ok(Target { embedding, scale: self.scales.answers, per_brevity: PER_BREVITY })
    }

    /// A passage, to find the notes that say the same.
    pub fn statement(&self, model: &Model, passage: &str) -> Result<Target> {
        let embedding = model.embed_passage(passage)?;
        Ok(Target { embedding, scale: self.scales.restatements, per_brevity: 0.0 })
    }

    /// `None` until the note is embedded.
    pub fn closest(&self, version: &Version, target: &Target) -> Option<Closest> {
        let known = self.known.read();
        let closeness = |own: &Passage| {
            target.scale.closeness(own.embedding.cosine(&target.embedding))
                - target.per_brevity * own.brevity
        };
        let all = known.notes.get(version)?.iter().map(closeness);
        let passages = all.len();
        let (passage, closeness) = all.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Closest { closeness, passage, passages })
    }
}

impl Known {
    fn insert(&mut self, version: Version, mut passages: Vec<Passage>) {
        for Passage { hash, embedding, .. } in &mut passages {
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
