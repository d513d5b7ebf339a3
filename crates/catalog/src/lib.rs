//! The graph of notes, and the files derived from it.
//!
//! A [`Catalog`] holds one [`Entry`] per file and answers what no single note can: where a link
//! leads, what links back, which fact is current, what is in conflict, and what `NOTEBOOK.md`,
//! `INDEX.md` and `BACKLINKS.md` should say. It does no I/O and reads no clock.
//!
//! Every answer is a function of the set of entries, never of their order of arrival. To that end
//! links are not stored as edges: each file is posted under the names it answers to and the names
//! it mentions, and a link is resolved when someone asks. A new file therefore costs a few
//! postings, however many links it redirects.
//!
//! All of it is kept in `Table`s. Those are searched in the saved [`Layer`]s, which the caller maps
//! from disk, and hold only later changes in memory. A clone is a snapshot that costs nothing.
//!
//! Inside, each part knows only those before it. `Files` holds the entries with their postings and
//! folders, and a `Resolver` follows names through them. `Lineage` holds the `Claims`, their
//! `Cycles` and the states that result; `Forks` and `Disputes` find the conflicts. `Graph` keeps
//! these in step, `Renderer` writes the derived files, and `Changes` says which are stale.
//!
//! ```
//! use std::sync::Arc;
//!
//! use cairn_catalog::{Catalog, Derive, Entry, Version};
//! use cairn_note::NotePath;
//!
//! let plan = NotePath::new("work/plan.md")?;
//! let diary = NotePath::new("diary.md")?;
//! let mut catalog = Catalog::default();
//! catalog.insert(Arc::new(Entry::read(plan.clone(), Version([1; 32]), b"# The plan")));
//! catalog.insert(Arc::new(Entry::read(diary.clone(), Version([2; 32]), b"See [[the plan]].")));
//! assert_eq!(catalog.backlinks(&plan), [diary]);
//!
//! let index = NotePath::new("work/INDEX.md")?;
//! assert!(catalog.stale().contains(&index));
//! let text = catalog.render(&index, Derive::All);
//! assert!(text.is_some_and(|text| text.contains("- [The plan](plan.md)")));
//! # Ok::<(), cairn_note::PathError>(())
//! ```

mod agenda;
mod catalog;
mod claim;
mod conflict;
mod cycle;
mod dates;
mod derived;
mod derived_file;
mod dispute;
mod entries;
mod entry;
mod files;
mod find;
mod folder;
mod fork;
mod graph;
mod keys;
mod layer;
mod lineage;
mod name;
mod posting;
mod problem;
mod resolve;
mod table;
mod twin;

pub use catalog::Catalog;
pub use conflict::{Conflict, ConflictKind};
pub use derived_file::Derive;
pub use entry::{Content, Entry, Version};
pub use layer::Layer;
pub use lineage::{State, Walked};
pub use problem::{Flaw, FlawKind};
pub use resolve::Resolution;
