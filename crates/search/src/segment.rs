//! One of tantivy's segments, ready to be read.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use cairn_note::NotePath;
use tantivy::columnar::StrColumn;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::Field;
use tantivy::{DocId, InvertedIndexReader, SegmentReader};

use crate::Result;
use crate::schema::{self, PATH_NAME, ZONES};

/// A path is decoded from the start of its block. After this many, decoding all is cheaper.
const SINGLE_LOOKUPS: u32 = 500;

pub(crate) struct Segment {
    pub(crate) id: tantivy::index::SegmentId,
    /// By field id.
    fields: Vec<Arc<InvertedIndexReader>>,
    /// In the order of [`ZONES`].
    pub(crate) lengths: Vec<FieldNormReader>,
    pub(crate) size: u32,
    column: Option<StrColumn>,
    lookups: AtomicU32,
    /// In the order of the column's dictionary.
    paths: OnceLock<Vec<Option<NotePath>>>,
}

impl Segment {
    pub(crate) fn new(reader: &SegmentReader) -> Result<Self> {
        let schema = schema::schema();
        let fields = schema.fields().map(|(field, _)| reader.inverted_index(field));
        let lengths = ZONES.iter().map(|zone| reader.get_fieldnorms_reader(zone.field));
        Ok(Self {
            id: reader.segment_id(),
            fields: fields.collect::<Result<_, _>>()?,
            lengths: lengths.collect::<Result<_, _>>()?,
            size: reader.max_doc(),
            column: reader.fast_fields().str(PATH_NAME)?,
            lookups: AtomicU32::new(0),
            paths: OnceLock::new(),
        })
    }

    pub(crate) fn field(&self, field: Field) -> &InvertedIndexReader {
        &self.fields[field.field_id() as usize]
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
