//! How often a phrase occurs in each note, weighted by where it stands and by the note's length.

use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::Field;
use tantivy::schema::IndexRecordOption::{WithFreqs, WithFreqsAndPositions};
use tantivy::{DocId, DocSet, TERMINATED, Term};

use crate::query::Phrase;
use crate::schema::ZONES;
use crate::searcher::Doc;
use crate::segment::Segment;
use crate::tally::Tally;
use crate::{Result, Searcher};

impl Searcher {
    /// Adds each live note's BM25F frequency of `phrase` to `tally`.
    pub(crate) fn count(&self, phrase: &Phrase, tally: &mut Tally) -> Result<()> {
        for (number, zone) in ZONES.iter().enumerate() {
            let (steady, per_word) = (1.0 - zone.dilution, zone.dilution / zone.usual);
            for (first, segment) in &self.segments {
                let (live, lengths) = (&self.live[*first..], &segment.lengths[number]);
                occurrences(segment, zone.field, phrase, |doc, times| {
                    if live[doc as Doc] {
                        let diluted =
                            steady + per_word * (lengths.fieldnorm(doc) as f32).max(zone.shortest);
                        tally.add(first + doc as Doc, zone.weight * times as f32 / diluted);
                    }
                })?;
            }
        }
        Ok(())
    }
}

/// Reports each document that has `phrase` in `field`, and how many times.
fn occurrences(
    segment: &Segment,
    field: Field,
    phrase: &Phrase,
    mut found: impl FnMut(DocId, u32),
) -> Result<()> {
    if let [(_, term)] = &phrase[..] {
        let term = Term::from_field_text(field, term);
        let blocks = segment.field(field).read_block_postings(&term, WithFreqs)?;
        let Some(mut block) = blocks else { return Ok(()) };
        while !block.docs().is_empty() {
            block.docs().iter().zip(block.freqs()).for_each(|(doc, times)| found(*doc, *times));
            block.advance();
        }
    } else if let Some(mut cursor) = Cursor::open(segment, field, phrase)? {
        let mut doc = cursor.seek(0);
        while doc != TERMINATED {
            match cursor.starts().len() {
                0 => {}
                times => found(doc, times as u32),
            }
            doc = cursor.seek(doc + 1);
        }
    }
    Ok(())
}

/// Walks the documents that hold all the terms of a phrase.
pub(crate) struct Cursor {
    terms: Vec<(u32, SegmentPostings)>,
    starts: Vec<u32>,
    positions: Vec<u32>,
}

impl Cursor {
    /// `None` if some term is not in the segment.
    pub(crate) fn open(segment: &Segment, field: Field, phrase: &Phrase) -> Result<Option<Self>> {
        let mut terms = Vec::new();
        for (offset, term) in phrase {
            let term = Term::from_field_text(field, term);
            let postings = segment.field(field).read_postings(&term, WithFreqsAndPositions)?;
            let Some(postings) = postings else { return Ok(None) };
            terms.push((*offset, postings));
        }
        Ok(Some(Self { terms, starts: Vec::new(), positions: Vec::new() }))
    }

    /// Moves to the first such document from `doc` on. It cannot go back.
    pub(crate) fn seek(&mut self, mut doc: DocId) -> DocId {
        loop {
            let wanted = doc;
            for (_, postings) in &mut self.terms {
                doc = if postings.doc() < doc { postings.seek(doc) } else { postings.doc() };
            }
            if doc == wanted || doc == TERMINATED {
                return doc;
            }
        }
    }

    /// Where the phrase begins in the document that the cursor is on.
    pub(crate) fn starts(&mut self) -> &[u32] {
        if let [(_, first), rest @ ..] = &mut self.terms[..] {
            first.positions(&mut self.starts);
            for (offset, postings) in rest {
                postings.positions(&mut self.positions);
                self.starts
                    .retain(|start| self.positions.binary_search(&(start + *offset)).is_ok());
            }
        }
        &self.starts
    }
}
