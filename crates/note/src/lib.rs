//! Parses, names, links and edits one Markdown note.
//!
//! The crate is pure: bytes and times come in as arguments, and it knows nothing of other notes.
//!
//! - [`Note::parse`] never fails. It yields what can be read, and a [`Problem`] for what cannot.
//! - [`Draft`] composes a new note and names it after its content.
//! - [`edit`] changes the bytes it is asked to change and no others.
//! - [`NotePath`] is checked once, where it enters, and can then be trusted.
//!
//! ```
//! use cairn_note::{Draft, Kind, Note, edit};
//!
//! let created = "2026-03-01T09:30:00Z".parse()?;
//! let mut draft = Draft::new(Kind::Task, "Renew the certificate", "Ana", created);
//! draft.body = "See [[runbook]]. #ops\n".into();
//! let composed = draft.compose()?;
//! let path = composed.place("", |_folder| 0)?;
//! assert!(path.as_str().starts_with("tasks/2026-03/2026-03-01-renew-the-certificate-"));
//!
//! let done = edit::set(str::from_utf8(&composed.bytes)?, "status", &"done".into())?;
//! let note = Note::parse(&path, done.as_bytes());
//! assert_eq!(note.meta.status.as_deref(), Some("done"));
//! assert_eq!(note.meta.tags, ["ops"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod canvas;
mod citation;
mod conflict;
mod date;
mod derived;
mod document;
mod draft;
pub mod edit;
mod etag;
pub mod fields;
mod frontmatter;
mod html;
mod id;
mod kind;
pub mod limits;
mod line;
mod link;
mod markdown;
pub mod markers;
mod nesting;
mod note;
mod path;
pub mod plain;
mod problem;
mod property;
mod reach;
pub mod sibling;
mod spelling;
mod status;
mod tag;
mod text;
mod yaml;

pub use citation::{Citation, Grounds, Lines};
pub use conflict::{ConflictChoice, ConflictKind, ConflictRecord};
pub use date::parse as parse_date;
pub use derived::{DERIVED_MARKER, has_derived_name, is_derived};
pub use document::{Document, HeaderEntry};
pub use draft::{Composed, Draft, DraftError};
pub use edit::EditError;
pub use etag::{ETag, ETagError};
pub use html::links as links_in_html;
pub use id::NoteId;
pub use kind::{Kind, KindError, scope_of};
pub use link::Target;
pub use markdown::without_anchor;
pub use nesting::within_nesting_limits;
pub use note::{Fingerprint, Meta, Note};
pub use path::{NotePath, PathError, as_argument, is_backup, is_under};
pub use problem::Problem;
pub use reach::{FilePattern, PatternError, Reach};
pub use spelling::{
    count, escape_text, fold, is_direction_override, nfc, one_line, shell_word, truncate,
};
pub use status::ends_work;
pub use tag::{is_within_tag, split_tags};
pub use text::Text;
