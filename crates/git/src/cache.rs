//! Files that only save time. They are neither atomic nor synced: a checksum turns a torn one into
//! none.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{At, Result, from_gix};

/// What [`write_cache`] left at `path`, if it is whole and has this shape.
pub fn read_cache<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = std::fs::read(path).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*sum)).then(|| postcard::from_bytes(body).ok())?
}

/// Keeps `value` at `path`.
pub fn write_cache(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut bytes = postcard::to_stdvec(value).map_err(from_gix)?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    std::fs::write(path, bytes).at(path)
}
