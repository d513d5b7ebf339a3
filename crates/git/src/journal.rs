//! The write-ahead journal: a batch of commits becomes durable with one append and one sync.
//!
//! A segment is a run of records, each a little-endian length and CRC-32 followed by a
//! [`Record`] in postcard. A torn record ends its segment, and nothing is ever appended to a
//! segment from an earlier run or after a failure, so no good record can hide behind a torn one.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use gix::objs::Kind;
use serde::{Deserialize, Serialize};

use crate::durable::{remove_if_present, sync_folder};
use crate::error::{At, Error, Result, from_gix};
use crate::objects::Splice;
use crate::pins::Pins;
use crate::{Id, Repository};

/// Starting a segment costs a second sync, so one is reused until it is this long.
const SEGMENT_BYTES: usize = 1 << 20;

/// The extension carries the format's version.
const EXTENSION: &str = "v1";

/// The journal of the one process that writes to a repository.
pub struct Journal {
    folder: PathBuf,
    /// Oldest first.
    segments: Vec<PathBuf>,
    next_number: u64,
    /// The last segment, while it can be appended to.
    open: Option<Segment>,
    pins: Arc<Pins>,
}

struct Segment {
    file: std::fs::File,
    length: usize,
    pins: Arc<Pins>,
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.pins.segment_closed();
    }
}

/// Segments that take no more records, to be discarded after the next flush.
#[must_use]
pub struct Sealed(Vec<PathBuf>, Arc<Pins>);

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    from: Option<&'a [u8]>,
    to: &'a [u8],
    #[serde(borrow)]
    objects: Vec<Stored<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    kind: &'a [u8],
    /// An earlier object, and how many of its first and last bytes surround `data`.
    splice: Option<(&'a [u8], usize, usize)>,
    data: &'a [u8],
}

impl Journal {
    /// Opens the journal and restores the commits that came after `flushed`, the head as its ref
    /// has it. Returns the true head.
    pub fn replay(repo: &Repository, flushed: Option<Id>) -> Result<(Self, Option<Id>)> {
        let folder = repo.dirs.private_folder("state/journal")?;
        let mut numbered = Vec::new();
        for entry in std::fs::read_dir(&folder).at(&folder)? {
            let path = entry.at(&folder)?.path();
            let number = path.file_stem().and_then(|stem| stem.to_str()?.parse::<u64>().ok());
            if number.is_some() && path.extension().is_none_or(|version| version != EXTENSION) {
                return Err(Error::Unsupported {
                    what: format!("{} holds writes of a newer Cairn", path.display()),
                    next: "upgrade Cairn".into(),
                });
            }
            numbered.extend(number.map(|number| (number, path)));
        }
        numbered.sort();

        // A record counts if it starts from any head seen so far, not only from the last: one
        // whose sync failed was never acknowledged, and the next started from the same place.
        let mut heads = HashSet::from([flushed]);
        let mut head = flushed;
        for (_, path) in &numbered {
            let segment = std::fs::read(path).at(path)?;
            let mut rest = &segment[..];
            while let Some(record) = next_record(&mut rest) {
                if heads.contains(&record.from.map(parse_id).transpose()?) {
                    record.objects.iter().try_for_each(|object| object.restore(repo))?;
                    head = Some(parse_id(record.to)?);
                    heads.insert(head);
                }
            }
        }
        let next_number = numbered.last().map_or(0, |(number, _)| number + 1);
        let segments = numbered.into_iter().map(|(_, path)| path).collect();
        Ok((Self { folder, segments, next_number, open: None, pins: repo.dirs.pins.clone() }, head))
    }

    /// Durably records that the head moved, with every object stored since the last record.
    pub fn append(&mut self, repo: &Repository, from: Option<Id>, to: Id) -> Result<()> {
        let mut fresh: Vec<_> = {
            let recent = repo.objects.recent.read();
            let fresh = recent.objects.iter().rev().take_while(|(_, object)| !object.journaled);
            fresh.map(|(id, object)| (*id, object.clone())).collect()
        };
        fresh.reverse();
        let objects = fresh.iter().map(|(_, object)| Stored {
            kind: object.kind.as_bytes(),
            splice: object.splice.as_ref().map(|s| (s.base.as_bytes(), s.head, s.tail)),
            data: object.splice.map_or(&object.data, |splice| splice.middle(&object.data)),
        });
        let from = from.as_ref().map(|id| id.as_bytes());
        let record = Record { from, to: to.as_bytes(), objects: objects.collect() };
        self.write(&frame(&record)?)?;

        let mut recent = repo.objects.recent.write();
        for (id, _) in &fresh {
            if let Some(object) = recent.objects.get_mut(id) {
                object.journaled = true;
            }
        }
        Ok(())
    }

    fn write(&mut self, frame: &[u8]) -> Result<()> {
        self.pins.check()?;
        let mut segment = self.open.take().map_or_else(|| self.start_segment(), Ok)?;
        let Segment { file, length, .. } = &mut segment;
        let synced = file.write_all(frame).and_then(|()| file.sync_data()).at(&self.folder);
        // Writing to a deleted file succeeds, so only this look shows that the record is kept.
        if let Err(error) = self.pins.check().and(synced) {
            // The caller is told that the write failed, so it should not turn up after a restart.
            let _ = file.set_len(*length as u64);
            return Err(error);
        }
        *length += frame.len();
        self.pins.segment_grew(*length as u64);
        self.open = Some(segment);
        Ok(())
    }

    fn start_segment(&mut self) -> Result<Segment> {
        let path = self.folder.join(format!("{:010}.{EXTENSION}", self.next_number));
        self.next_number += 1;
        let file = std::fs::File::create_new(&path).at(&path)?;
        self.segments.push(path.clone());
        sync_folder(&self.folder)?;
        self.pins.segment_opened(&path)?;
        Ok(Segment { file, length: 0, pins: self.pins.clone() })
    }

    /// Ends the open segment however short it is, since no write will follow.
    pub fn close_segment(&mut self) {
        self.open = None;
    }

    /// Hands over the segments that a flush of the present head makes needless. A short segment
    /// stays in use.
    pub fn seal(&mut self) -> Sealed {
        self.open.take_if(|segment| segment.length > SEGMENT_BYTES);
        self.segments.retain(|segment| segment.exists());
        let sealed = self.segments.len().saturating_sub(usize::from(self.open.is_some()));
        Sealed(self.segments[..sealed].to_vec(), self.pins.clone())
    }
}

impl Sealed {
    /// Deletes the segments. Call it only once the head's ref has caught up with them.
    pub fn discard(self) -> Result<()> {
        self.1.check()?;
        self.0.iter().try_for_each(|segment| remove_if_present(segment))
    }
}

impl Stored<'_> {
    fn restore(&self, repo: &Repository) -> Result<()> {
        let kind = Kind::from_bytes(self.kind).map_err(from_gix)?;
        let Some((base, head, tail)) = self.splice else {
            return repo.objects.put(kind, self.data, None).map(drop);
        };
        let base = parse_id(base)?;
        let old = match repo.objects.read(base) {
            // Only a trial that was dropped can rest on an object that `git gc` has pruned.
            Err(Error::Missing(_)) => return Ok(()),
            old => old?,
        };
        let data = [&old[..head], self.data, &old[old.len() - tail..]].concat();
        repo.objects.put(kind, &data, Some(Splice { base, head, tail })).map(drop)
    }
}

fn parse_id(bytes: &[u8]) -> Result<Id> {
    Id::try_from(bytes).map_err(from_gix)
}

fn frame(record: &Record<'_>) -> Result<Vec<u8>> {
    let body = postcard::to_stdvec(record).map_err(from_gix)?;
    let (length, sum) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(&body).to_le_bytes());
    Ok([&length[..], &sum, &body].concat())
}

fn next_record<'a>(rest: &mut &'a [u8]) -> Option<Record<'a>> {
    let (length, after) = rest.split_first_chunk()?;
    let (sum, after) = after.split_first_chunk()?;
    let (body, after) = after.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    *rest = after;
    (crc32fast::hash(body) == u32::from_le_bytes(*sum)).then(|| postcard::from_bytes(body).ok())?
}
