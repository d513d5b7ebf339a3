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
//! assert_eq!(found.highlighter.snippet(&note.body).highlights[0], 0.."Deploys".len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod english;
mod error;
mod frequency;
mod fusion;
mod index;
mod passage;
mod query;
mod ranking;
mod schema;
mod scoring;
mod searcher;
mod segment;
mod snippet;
mod tally;
mod term;
mod vocabulary;
mod word;

pub use error::Error;
pub use fusion::{FUSION_DEPTH, fuse};
pub use index::{Change, Index};
pub use query::Query;
pub use ranking::{Hit, Ranking};
pub use searcher::Searcher;
pub use snippet::{Highlighter, Snippet};
