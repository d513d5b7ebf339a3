//! Reads the files in which teams keep rules, memories and decisions before they have a notebook.
//!
//! The crate is pure: texts come in as arguments, and it knows nothing of the disk or of git.
//!
//! - [`read`] turns [`File`]s into [`Item`]s, the notes to be, and says what it has left out.
//! - [`compare`] tells which of them an earlier import has made, and what each of the rest renews.
//! - [`Sources`] has their links lead to the notes that other files became.
//!
//! ```
//! use cairn_import::{File, read};
//!
//! let text = "# Rules\n\n## Never\n\n### Database\n\n- Drop a table by hand\n";
//! let reading = read(&[File { name: "app/CLAUDE.md", text, is_named: true }], &[]);
//! assert_eq!(reading.items[0].title, "Never: Database: Drop a table by hand");
//! ```

mod blocks;
mod elements;
mod facts;
mod item;
mod links;
mod number;
mod reading;
mod record;
mod renewal;
mod rule;
mod sources;
mod words;

pub use item::{File, Item, Reach, Reading, split_source};
pub use number::record_alias;
pub use reading::read;
pub use renewal::{Comparison, Earlier, Verdict, compare};
pub use sources::Sources;
