//! Ranked search over notes, by their words.
//!
//! The crate knows nothing of git, grants or which notes are current. Notes come in by path, and
//! the caller says which of them a search may see and show.
//!
//! - An [`Index`] keeps the words on disk, with a marker of how far it has come.
//! - A [`Searcher`] is a fixed set of notes. [`Searcher::with`] lays changes over it in memory, so
//!   a search sees the latest write, or a past day, without touching the disk.
//! - [`Query::parse`] accepts any text.
//! - [`fuse`] joins a ranking by words with one by meaning, which the caller brings.
//! - Each [`Hit`] says whether it is relevant, or only the nearest.
//! - [`similar`] names the notes that a new one might replace or repeat.
//!
//! tantivy stores the postings. The scoring is done here, since tantivy's BM25 has fixed
//! parameters, sums fields instead of blending them, and counts notes that the caller may not see.
//!
//! ```
//! use cairn_note::{Note, NotePath};
//! use cairn_search::{Query, Searcher};
//!
//! let path = NotePath::new("runbook.md")?;
//! let note = Note::parse(&path, b"Deploys need the VPN.");
//! let notes = Searcher::default().with([(path.clone(), Some(note.clone()))])?;
//!
//! let found = notes.search(&Query::parse("How do I deploy?"), 10, |_| true)?;
//! assert_eq!(found.hits[0].path, path);
//! assert_eq!(found.highlighter.snippet(&note.body, 200).highlights[0], 0.."Deploys".len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blob;
mod english;
mod frequency;
mod fusion;
mod hit;
mod index;
mod matches;
mod pairs;
mod passage;
mod query;
mod ranking;
mod record;
mod register;
mod relevance;
mod schema;
mod scoring;
mod searcher;
mod segment;
mod similar;
mod snippet;
mod tally;
mod term;
pub mod text;
mod vocabulary;
mod word;

pub use fusion::{FUSION_DEPTH, Near, fuse};
pub use hit::{Hit, best_first};
pub use index::Index;
pub use pairs::{COMPARED_BODY_BYTES, alike_pairs};
pub use query::Query;
pub use ranking::Ranking;
pub use record::Record;
pub use searcher::{Change, Searcher};
pub use similar::{Alike, nearest, similar};
pub use snippet::{Highlighter, Snippet};

/// A failure of the index. A query never fails.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The index cannot be read or written. Clearing it is the remedy for all but a full disk.
    #[error("the search index failed: {0}")]
    Index(#[from] tantivy::TantivyError),
    /// A cache file cannot be read or written.
    #[error("the search cache failed: {0}")]
    Io(#[from] std::io::Error),
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl From<Error> for cairn_error::Error {
    fn from(error: Error) -> Self {
        let next = "check the disk; `.git/cairn/cache` can be deleted, and is then rebuilt";
        Self::new(cairn_error::ErrorCode::Internal, error, next)
    }
}
