//! Files that only save time. They are never synced: a checksum turns a torn one into none.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::error::{At, Result, from_gix};
use crate::mapped::map;

const BUFFER_BYTES: usize = 1 << 16;

/// What [`write_cache`] left at `path`, if it is whole and has this shape.
pub fn read_cache<T: DeserializeOwned>(path: &Path) -> Option<T> {
    postcard::from_bytes(&map_cache(path)?).ok()
}

/// Keeps `value` at `path`.
pub fn write_cache(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut file = CacheWriter::new(path)?;
    file.write_all(&postcard::to_stdvec(value).map_err(from_gix)?).at(path)?;
    file.finish()
}

/// What a [`CacheWriter`] left at `path`, if it is whole.
pub fn map_cache(path: &Path) -> Option<Bytes> {
    let bytes = map(&File::open(path).ok()?).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*sum)).then(|| bytes.slice(..body.len()))
}

/// Writes a cache piece by piece. It gets its name only once it is finished.
pub struct CacheWriter {
    path: PathBuf,
    file: BufWriter<Summed>,
}

struct Summed(NamedTempFile, crc32fast::Hasher);

impl CacheWriter {
    /// The folder of `path` must exist.
    pub fn new(path: &Path) -> Result<Self> {
        let file = NamedTempFile::new_in(path.parent().unwrap_or(path)).at(path)?;
        let file = BufWriter::with_capacity(BUFFER_BYTES, Summed(file, crc32fast::Hasher::new()));
        Ok(Self { path: path.into(), file })
    }

    /// Adds the checksum, and replaces whatever has the name.
    pub fn finish(self) -> Result<()> {
        let Summed(mut file, sum) =
            self.file.into_inner().map_err(io::Error::from).at(&self.path)?;
        file.write_all(&sum.finalize().to_le_bytes()).at(&self.path)?;
        file.persist(&self.path).map(drop).map_err(io::Error::from).at(&self.path)
    }
}

impl Write for CacheWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Write for Summed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| self.1.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
