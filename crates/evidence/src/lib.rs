//! Whether the code that a note cites is still there.
//!
//! [`Checkouts`] holds what a process has learned of each worktree of the user's code, and gives a
//! [`Judge`] for one request. That records a citation, and later gives a [`Verdict`] on it.
//!
//! A citation carries a fingerprint: a short digest of each line, marked with how much the note's own
//! words have to do with it. So the worktree alone tells whether the lines stand. History is read only
//! where they do not, to tell code that has changed from code that has yet to arrive.
//!
//! The way in which `source` and `terms` cut and digest text is part of the notebook's format.

mod alignment;
mod ancestry;
mod arrival;
mod change;
mod checkout;
mod cite;
mod comparison;
mod files;
mod fingerprint;
mod judge;
mod moved;
mod past;
mod source;
mod terms;
mod verdict;
mod versions;

pub use change::Change;
pub use cite::{Statement, cite};
pub use judge::{Checkouts, Judge};
pub use verdict::{Evidence, Verdict};
