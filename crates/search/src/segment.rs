//! One of tantivy's segments, ready to be read.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use cairn_note::NotePath;
use tantivy::columnar::{Column, StrColumn};
use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::Field;
use tantivy::{DocId, InvertedIndexReader, SegmentReader};

use crate::Result;
use crate::schema::{self, CREATED_NAME, PATH_NAME, ZONES};

/// A path is decoded from the start of its block. After this many, decoding all is cheaper.
const SINGLE_LOOKUPS: u32 = 500;

/// The fewest letters of a term that may be a compound.
pub(crate) const SHORTEST_COMPOUND: usize = 8;

pub(crate) struct Segment {
    pub(crate) id: tantivy::index::SegmentId,
    /// By field id. The fields that are not indexed come last.
    fields: Vec<Arc<InvertedIndexReader>>,
    /// In the order of [`ZONES`].
    pub(crate) lengths: Vec<FieldNormReader>,
    pub(crate) size: u32,
    created: Option<Column<i64>>,
    compounds: OnceLock<String>,
    column: Option<StrColumn>,
    lookups: AtomicU32,
    /// In the order of the column's dictionary.
    paths: OnceLock<Vec<Option<NotePath>>>,
}

impl Segment {
    pub(crate) fn new(reader: &SegmentReader) -> Result<Self> {
        let schema = schema::schema();
        let fields = schema.fields().filter(|(_, entry)| entry.is_indexed());
        let fields = fields.map(|(field, _)| reader.inverted_index(field));
        let lengths = ZONES.iter().map(|zone| reader.get_fieldnorms_reader(zone.field));
        Ok(Self {
            id: reader.segment_id(),
            fields: fields.collect::<Result<_, _>>()?,
            lengths: lengths.collect::<Result<_, _>>()?,
            size: reader.max_doc(),
            created: reader.fast_fields().column_opt(CREATED_NAME)?,
            compounds: OnceLock::new(),
            column: reader.fast_fields().str(PATH_NAME)?,
            lookups: AtomicU32::new(0),
            paths: OnceLock::new(),
        })
    }

    pub(crate) fn field(&self, field: Field) -> &InvertedIndexReader {
        &self.fields[field.field_id() as usize]
    }

    /// About how many words a document's title and body have.
    pub(crate) fn words(&self, doc: DocId) -> u32 {
        let [title, .., body] = &self.lengths[..] else { return 0 };
        title.fieldnorm(doc) + body.fieldnorm(doc)
    }

    pub(crate) fn created(&self, doc: DocId) -> Option<i64> {
        self.created.as_ref()?.first(doc)
    }

    /// The terms that are long enough to be compounds, one to a line. The dictionary
    /// finds a term only by its start, and this text can be searched for any part of one.
    pub(crate) fn compounds(&self) -> &str {
        self.compounds.get_or_init(|| {
            let mut all = BTreeSet::new();
            for zone in &ZONES {
                let Ok(mut terms) = self.field(zone.field).terms().stream() else { continue };
                while terms.advance() {
                    let term = terms.key();
                    if term.len() >= SHORTEST_COMPOUND && term.iter().all(u8::is_ascii_lowercase) {
                        all.insert(String::from_utf8_lossy(term).into_owned());
                    }
                }
            }
            Vec::from_iter(all).join("\n")
        })
    }

    pub(crate) fn path(&self, doc: DocId) -> Option<NotePath> {
        let column = self.column.as_ref()?;
        let ordinal = column.ords().first(doc)?;
        if self.paths.get().is_none()
            && self.lookups.fetch_add(1, Ordering::Relaxed) < SINGLE_LOOKUPS
        {
            let mut path = String::new();
            column.ord_to_str(ordinal, &mut path).ok()?;
            return NotePath::new(&path).ok();
        }
        self.paths.get_or_init(|| all_paths(column)).get(ordinal as usize)?.clone()
    }
}

fn all_paths(column: &StrColumn) -> Vec<Option<NotePath>> {
    let mut paths = Vec::with_capacity(column.num_terms());
    if let Ok(mut stream) = column.dictionary().stream() {
        while stream.advance() {
            paths.push(str::from_utf8(stream.key()).ok().and_then(|path| NotePath::new(path).ok()));
        }
    }
    paths
}
