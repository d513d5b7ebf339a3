//! The index on disk: a cache that is thrown away at the first doubt.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tantivy::indexer::IndexWriterOptions;
use tantivy::{TantivyError, Term};

use crate::Result;
use crate::schema::{self, ANALYZER, PATH};
use crate::searcher::{Change, Searcher};
use crate::term::Analyzer;

/// Raise the number whenever a note would be indexed differently: older indexes are then rebuilt.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/3 ");

/// What the writer may fill before it starts another segment: some 30,000 notes.
const WRITER_BYTES: usize = 48 << 20;

/// tantivy queues 10,000 notes whatever their size, so after this much of long ones it is waited for.
const QUEUED_BYTES: usize = 16 << 20;
const LONG_BYTES: usize = 4 << 10;

/// The notes' words, kept in a folder that one process at a time may use.
pub struct Index {
    folder: PathBuf,
    /// `None` until something is saved.
    saved: Option<(tantivy::Index, String)>,
    searcher: Searcher,
}

impl Index {
    /// Opens the index in `folder`. One that is missing, damaged or from another version is empty.
    pub fn open(folder: &Path) -> Self {
        let mut index = Self { folder: folder.into(), saved: None, searcher: Searcher::default() };
        if let Err(error) = index.load() {
            tracing::debug!(%error, "the search index starts empty");
        }
        index
    }

    fn load(&mut self) -> Result<()> {
        let index = tantivy::Index::open_in_dir(&self.folder)?;
        let payload = index.load_metas()?.payload.unwrap_or_default();
        // Files that are not on tantivy's own list would escape its check.
        let listed = index.directory().list_managed_files();
        let is_listed = |id: &tantivy::index::SegmentId| {
            listed.contains(Path::new(&format!("{}.idx", id.uuid_string())))
        };
        let is_whole = index.schema() == schema::schema()
            && index.searchable_segment_ids()?.iter().all(is_listed)
            && index.validate_checksum()?.is_empty();
        let marker = payload.strip_prefix(FORMAT).filter(|_| is_whole);
        let marker =
            marker.ok_or_else(|| TantivyError::InternalError("stale or damaged".into()))?;
        self.searcher = self.searcher.reopened(&index)?;
        self.saved = Some((index, marker.into()));
        Ok(())
    }

    /// What the caller said of the last [`Self::save`]; `None` if the index is empty.
    pub fn marker(&self) -> Option<&str> {
        self.saved.as_ref().map(|(_, marker)| marker.as_str())
    }

    /// The notes as last saved. Later saves do not change it.
    pub fn searcher(&self) -> Searcher {
        self.searcher.clone()
    }

    /// Forgets every note. The files go at the next save.
    pub fn clear(&mut self) {
        (self.saved, self.searcher) = (None, Searcher::default());
    }

    /// Applies all of `changes` and records `marker` with them, or does neither. A save syncs
    /// several files, so batch them, and use [`Searcher::with`] in between.
    pub fn save<E: From<crate::Error>>(
        &mut self,
        changes: impl IntoIterator<Item = Result<Change, E>>,
        marker: &str,
    ) -> Result<(), E> {
        let (index, mut writer) = self.writer()?;
        let mut queued = 0;
        for change in changes {
            let (path, note) = change?;
            if self.saved.is_some() {
                writer.delete_term(Term::from_field_text(PATH, path.as_str()));
            }
            if let Some(note) = note {
                writer.add_document(schema::document(&path, &note)).map_err(crate::Error::from)?;
                queued += note.body.len().saturating_sub(LONG_BYTES);
            }
            if queued > QUEUED_BYTES {
                // This only writes the segment. Nothing counts until the commit.
                writer.prepare_commit().map_err(crate::Error::from)?;
                queued = 0;
            }
        }
        let commit = || -> Result<Searcher> {
            let mut commit = writer.prepare_commit()?;
            commit.set_payload(&format!("{FORMAT}{marker}"));
            commit.commit()?;
            writer.wait_merging_threads()?;
            self.searcher.reopened(&index)
        };
        self.searcher = commit()?;
        self.saved = Some((index, marker.into()));
        Ok(())
    }

    /// A writer lasts for one save, so that an idle index holds neither threads nor buffers.
    fn writer(&self) -> Result<(tantivy::Index, tantivy::IndexWriter)> {
        let index = match &self.saved {
            Some((index, _)) => index.clone(),
            None => {
                match fs::remove_dir_all(&self.folder) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error)?,
                    _ => fs::create_dir_all(&self.folder)?,
                }
                tantivy::Index::create_in_dir(&self.folder, schema::schema())?
            }
        };
        index.tokenizers().register(ANALYZER, Analyzer::default());
        let options = IndexWriterOptions::builder().memory_budget_per_thread(WRITER_BYTES);
        let writer = index.writer_with_options(options.num_merge_threads(1).build())?;
        Ok((index, writer))
    }
}
