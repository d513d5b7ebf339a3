//! The catalog as it is saved: sorted rows that are searched where they lie, and never loaded.
//!
//! A layer is two runs of bytes. Its *rows* have a fixed width: a key, and the places of a name and a
//! value. Its *texts* are those names and values, each after its length, and then a [`Footer`].

use std::collections::HashMap;
use std::io::{self, Write};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::name::{Facet, Key};

const PLACE_BYTES: usize = size_of::<u32>();
const ROW_BYTES: usize = Key::BYTES + 2 * PLACE_BYTES;

/// In place of a value: a lower layer has this row, and it no longer holds.
const REMOVED: u32 = u32::MAX;

/// Values up to this long are few and everywhere, so each is written once.
const SHARED_VALUE_BYTES: usize = 2;

/// The changes that one save added to the layers below it. A clone shares its bytes.
#[derive(Clone)]
pub struct Layer {
    name: String,
    texts: Bytes,
    /// The rows of each table.
    tables: Vec<Bytes>,
}

#[derive(Serialize, Deserialize)]
struct Footer {
    /// Another kind of machine may hash the same name to another key.
    sample_key: Key,
    /// How many rows each table has.
    lengths: Vec<usize>,
}

/// One table's part of a layer.
#[derive(Clone)]
pub(crate) struct Section {
    rows: Bytes,
    texts: Bytes,
}

/// A row of a table. One without a value has been removed.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(crate) key: Key,
    pub(crate) name: &'a [u8],
    pub(crate) value: Option<&'a [u8]>,
}

impl Layer {
    /// Takes what [`Catalog::write_layer`](crate::Catalog::write_layer) wrote, which the caller
    /// knows by `name` and has found undamaged. `None` if it is not for this program.
    pub fn new(name: String, mut rows: Bytes, texts: Bytes) -> Option<Self> {
        let footer = text_at(&texts, u32::from_le_bytes(*texts.last_chunk()?))?;
        let Footer { sample_key: key, lengths } = postcard::from_bytes(footer).ok()?;
        if key != sample_key() || lengths.iter().sum::<usize>() * ROW_BYTES != rows.len() {
            return None;
        }
        let tables = lengths.iter().map(|length| rows.split_to(length * ROW_BYTES)).collect();
        Some(Self { name, texts, tables })
    }

    /// What it was given in [`Self::new`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many rows it has.
    pub fn size(&self) -> usize {
        self.tables.iter().map(|rows| rows.len() / ROW_BYTES).sum()
    }

    pub(crate) fn section(&self, table: usize) -> Section {
        Section { rows: self.tables[table].clone(), texts: self.texts.clone() }
    }
}

impl Section {
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.texts.as_ptr() == other.texts.as_ptr()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.as_chunks().0.iter().map(|row| self.read(row))
    }

    /// The rows with `key` whose names are not less than `start`.
    pub(crate) fn rows(&self, key: Key, start: &[u8]) -> impl Iterator<Item = Row<'_>> + use<'_> {
        let rows = self.rows.as_chunks::<ROW_BYTES>().0;
        let first = rows.partition_point(|row| {
            let own = key_of(row);
            own < key || (own == key && !start.is_empty() && self.text(row, 0) < Some(start))
        });
        rows[first..].iter().take_while(move |row| key_of(row) == key).map(|row| self.read(row))
    }

    fn read(&self, row: &[u8; ROW_BYTES]) -> Row<'_> {
        Row {
            key: key_of(row),
            name: self.text(row, 0).unwrap_or_default(),
            value: self.text(row, 1),
        }
    }

    /// The row's name, or with 1 its value.
    fn text(&self, row: &[u8; ROW_BYTES], number: usize) -> Option<&[u8]> {
        text_at(&self.texts, u32::from_le_bytes(row[Key::BYTES..].as_chunks().0[number]))
    }
}

fn key_of(row: &[u8; ROW_BYTES]) -> Key {
    Key::from_bytes(std::array::from_fn(|at| row[at]))
}

fn text_at(texts: &[u8], place: u32) -> Option<&[u8]> {
    let (length, rest) = texts.get(place as usize..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}

fn sample_key() -> Key {
    Key::new(Facet::Path, "sample")
}

/// Writes a layer, table by table.
pub(crate) struct LayerWriter<'a> {
    rows: &'a mut dyn Write,
    texts: &'a mut dyn Write,
    written: usize,
    lengths: Vec<usize>,
    /// Where the texts are that many rows have: above all the files' paths.
    shared: HashMap<&'a [u8], u32>,
}

impl<'a> LayerWriter<'a> {
    pub(crate) fn new(rows: &'a mut dyn Write, texts: &'a mut dyn Write) -> Self {
        Self { rows, texts, written: 0, lengths: Vec::new(), shared: HashMap::new() }
    }

    /// The rows must be in order. The later tables share the names of the first.
    pub(crate) fn table(&mut self, rows: impl Iterator<Item = Row<'a>>) -> io::Result<()> {
        let (mut length, is_first) = (0, self.lengths.is_empty());
        for Row { key, name, value } in rows {
            let name = match self.shared.get(name) {
                Some(place) => *place,
                None if is_first => self.share(name)?,
                None => self.put(name)?,
            };
            let value = match value {
                Some(value) if value.len() > SHARED_VALUE_BYTES => self.put(value)?,
                Some(value) => {
                    self.shared.get(value).copied().map_or_else(|| self.share(value), Ok)?
                }
                None => REMOVED,
            };
            for part in [&key.to_bytes()[..], &name.to_le_bytes(), &value.to_le_bytes()] {
                self.rows.write_all(part)?;
            }
            length += 1;
        }
        self.lengths.push(length);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        let footer =
            Footer { sample_key: sample_key(), lengths: std::mem::take(&mut self.lengths) };
        let place = self.put(&postcard::to_stdvec(&footer).map_err(io::Error::other)?)?;
        self.texts.write_all(&place.to_le_bytes())
    }

    fn share(&mut self, text: &'a [u8]) -> io::Result<u32> {
        let place = self.put(text)?;
        self.shared.insert(text, place);
        Ok(place)
    }

    fn put(&mut self, text: &[u8]) -> io::Result<u32> {
        let place = self.written;
        self.written += PLACE_BYTES + text.len();
        if self.written >= REMOVED as usize {
            return Err(io::Error::other("the catalog is over 4 GiB"));
        }
        self.texts.write_all(&(text.len() as u32).to_le_bytes())?;
        self.texts.write_all(text).map(|()| place as u32)
    }
}
