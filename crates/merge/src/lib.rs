//! A three-way merge of notebooks that cannot fail.
//!
//! [`merge`] reads a base, a published and a local tree through [`Trees`] and returns the changes
//! that bring the local work into the published tree. A conflict is part of that [`Outcome`],
//! never an error and never a marker in a file: both sides are written as siblings, and a task
//! links them. The crate has no I/O and no clock, so two machines that meet one conflict write the
//! same bytes.
//!
//! [`merge_file`] is the same merge for one file, and [`merge_around_clashes`] gives the two sides
//! of its conflict. [`undoes`] and [`keep_both`] recognise and
//! preserve what a stale editor buffer would overwrite. Only two merges write markers, because
//! their callers expect them: [`reconcile`] for the file API, and [`marked`] for a private
//! checkout.
//!
//! ```
//! use cairn_merge::merge_file;
//!
//! let merge = |published: &str, local: &str| {
//!     merge_file("plan.md".into(), b"Ship on Monday\n", published.as_bytes(), local.as_bytes())
//! };
//! assert_eq!(
//!     merge("Ship on Friday\n", "Ship on Monday\nTell Ana\n").unwrap(),
//!     b"Ship on Friday\nTell Ana\n",
//! );
//! assert_eq!(merge("Ship on Friday\n", "Ship on Tuesday\n"), None);
//! ```

mod choices;
mod collision;
mod conflict;
mod diff;
mod file;
mod header;
mod hunk;
mod line;
mod list;
mod marked;
mod merge;
mod moves;
mod overlay;
mod patch;
mod reconcile;
mod revived;
mod stale;
mod supersession;
mod task;
mod text;
mod trees;
mod union;

pub use file::{merge_around_clashes, merge_file};
pub use marked::{marked, marked_blocks};
pub use merge::merge;
pub use patch::Patch;
pub use reconcile::{Reconciled, reconcile};
pub use stale::{Rival, is_stale_task, keep_both, only_takes_back, undoes, with_merged_lines};
pub use task::{author_in_task, file_conflict, remover_in_task, task_after_moves};
pub use trees::{Child, Content, Origin, Outcome, Side, Trees, Version};
