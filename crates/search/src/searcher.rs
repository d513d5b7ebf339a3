//! A fixed set of notes to search: segments, and which of their documents count.

use std::collections::HashSet;
use std::sync::Arc;

use cairn_note::{Note, NotePath};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::tokenizer::TokenizerManager;
use tantivy::{DocId, DocSet, SegmentReader, TERMINATED, Term};

use crate::Result;
use crate::schema::{self, ANALYZER, BODY, HEADER, PATH};
use crate::segment::Segment;
use crate::term::Analyzer;

/// Sizes a hash table that grows as needed, so a small one keeps a layer of one note cheap.
const LAYER_BYTES: usize = 100_000;

/// The note that is now at a path, if any.
pub type Change = (NotePath, Option<Note>);

/// A document's number among all the segments of one searcher.
pub(crate) type Doc = usize;

/// The notes at one moment. It never changes, and cloning is cheap.
///
/// Every statistic is taken over these notes alone. So two searchers that hold the same notes
/// rank alike however they came by them, and a score tells nothing of a note that was left out.
#[derive(Clone, Default)]
pub struct Searcher {
    /// Each with the number of its first document.
    pub(crate) segments: Vec<(Doc, Arc<Segment>)>,
    pub(crate) live: Arc<[bool]>,
    pub(crate) count: usize,
}

impl Searcher {
    /// The notes of `index`. Segments that are open already keep what they have decoded.
    pub(crate) fn reopened(&self, index: &tantivy::Index) -> Result<Self> {
        let mut searcher = Self::default();
        for segment in index.searchable_segments()? {
            let reader = SegmentReader::open(&segment)?;
            let open = self.segments.iter().find(|(_, open)| open.id == reader.segment_id());
            let segment = match open {
                Some((_, open)) => open.clone(),
                None => Arc::new(Segment::new(&reader)?),
            };
            searcher.push(segment, &reader);
        }
        Ok(searcher)
    }

    /// These notes after `changes`, which name each path once and are indexed in memory.
    pub fn with(&self, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let tokenizers = TokenizerManager::default();
        tokenizers.register(ANALYZER, Analyzer::default());
        let mut layer = tantivy::Index::builder()
            .schema(schema::schema())
            .settings(tantivy::IndexSettings {
                docstore_compress_dedicated_thread: false,
                ..Default::default()
            })
            .tokenizers(tokenizers)
            .single_segment_index_writer(tantivy::directory::RamDirectory::create(), LAYER_BYTES)?;
        let (mut searcher, mut replaced, mut is_empty) = (self.clone(), Vec::new(), true);
        for (path, note) in changes {
            replaced.extend(self.holders(PATH, path.as_str())?);
            if let Some(note) = note {
                layer.add_document(schema::document(&path, &note))?;
                is_empty = false;
            }
        }
        searcher.hide(replaced);
        if !is_empty {
            for segment in layer.finalize()?.searchable_segments()? {
                let reader = SegmentReader::open(&segment)?;
                searcher.push(Arc::new(Segment::new(&reader)?), &reader);
            }
        }
        Ok(searcher)
    }

    /// Only the notes that `keeps` accepts, as if there had never been others.
    pub fn within(&self, keeps: impl Fn(&NotePath) -> bool) -> Self {
        self.within_again(&Self::default(), keeps)
    }

    /// As [`Self::within`], but `keeps` is asked only about new notes. `earlier` is its result on
    /// this searcher, or on one that this was made from by [`Self::with`].
    pub fn within_again(&self, earlier: &Self, keeps: impl Fn(&NotePath) -> bool) -> Self {
        let mut kept = earlier.live.to_vec();
        for (_, segment) in self.segments.iter().filter(|(first, _)| *first >= earlier.live.len()) {
            kept.extend(segment.judge_paths(&keeps));
        }
        let is_out = |doc: &Doc| self.live[*doc] && !kept[*doc];
        let mut searcher = self.clone();
        searcher.hide((0..self.live.len()).filter(is_out).collect());
        searcher
    }

    /// The notes whose header has `key` or, given a `value`, has it there or in a list there.
    /// Letter case does not matter, and `a.b` is the key `b` within `a`.
    pub fn having(&self, key: &str, value: Option<&str>) -> Result<HashSet<NotePath>> {
        let docs = self.holders(HEADER, &schema::header_term(key, value))?;
        Ok(docs.into_iter().filter_map(|doc| self.path(doc)).collect())
    }

    pub(crate) fn locate(&self, doc: Doc) -> (&Segment, DocId) {
        let (first, segment) =
            &self.segments[self.segments.partition_point(|(first, _)| *first <= doc) - 1];
        (segment, (doc - first) as DocId)
    }

    pub(crate) fn path(&self, doc: Doc) -> Option<NotePath> {
        let (segment, doc) = self.locate(doc);
        segment.path(doc)
    }

    /// The live documents that hold `term`.
    pub(crate) fn holders(&self, field: Field, term: &str) -> Result<Vec<Doc>> {
        let (term, mut docs) = (Term::from_field_text(field, term), Vec::new());
        for (first, segment) in &self.segments {
            let postings = segment.field(field).read_postings(&term, IndexRecordOption::Basic)?;
            let Some(mut postings) = postings else { continue };
            while postings.doc() != TERMINATED {
                docs.push(first + postings.doc() as Doc);
                postings.advance();
            }
        }
        docs.retain(|doc| self.live[*doc]);
        Ok(docs)
    }

    /// How many documents have `term` in their bodies, among them those that no longer count. It reads
    /// none of them.
    pub(crate) fn about_how_many_have(&self, term: &str) -> Result<usize> {
        let term = Term::from_field_text(BODY, term);
        let counts = self.segments.iter().map(|(_, segment)| segment.field(BODY).doc_freq(&term));
        counts.map(|count| Ok(count? as usize)).sum()
    }

    fn push(&mut self, segment: Arc<Segment>, reader: &SegmentReader) {
        let first = self.live.len();
        let added = (0..segment.size).map(|doc| !reader.is_deleted(doc));
        self.live = self.live.iter().copied().chain(added).collect();
        self.count += reader.num_docs() as usize;
        self.segments.push((first, segment));
    }

    /// `docs` must be live.
    fn hide(&mut self, docs: Vec<Doc>) {
        for doc in docs {
            Arc::make_mut(&mut self.live)[doc] = false;
            self.count -= 1;
        }
    }
}
