//! One of tantivy's segments, ready to be read.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use cairn_note::NotePath;
use tantivy::columnar::{Column, StrColumn};
use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::Field;
use tantivy::{DocId, InvertedIndexReader, SegmentReader};

use crate::Result;
use crate::schema::{self, CREATED_NAME, PATH_NAME, ZONES};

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
                let Ok(mut terms) =
                    self.field(zone.field).terms().range().ge("a").lt("{").into_stream()
                else {
                    continue;
                };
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
        let mut path = String::new();
        column.ord_to_str(column.ords().first(doc)?, &mut path).ok()?;
        NotePath::new(&path).ok()
    }

    /// What `judge` says of each document's path. Going through them all is far quicker than asking
    /// for each, since a path is decoded from the start of its block.
    pub(crate) fn judge_paths(&self, judge: impl Fn(&NotePath) -> bool) -> Vec<bool> {
        let Some(column) = &self.column else { return vec![false; self.size as usize] };
        let mut verdicts = Vec::with_capacity(column.num_terms());
        if let Ok(mut stream) = column.dictionary().stream() {
            while stream.advance() {
                let path =
                    str::from_utf8(stream.key()).ok().and_then(|path| NotePath::new(path).ok());
                verdicts.push(path.is_some_and(|path| judge(&path)));
            }
        }
        let of = |doc| verdicts.get(column.ords().first(doc)? as usize).copied();
        (0..self.size).map(|doc| of(doc).unwrap_or(false)).collect()
    }
}
