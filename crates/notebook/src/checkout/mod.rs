//! Plain folders of a notebook's files: pull, edit, commit.
//!
//! Both verbs merge three things: the baseline, the folder, and the head. A commit is
//! all or nothing, and a conflict is left as markers in the folder, never in the notebook.

mod baseline;
mod commit;
mod folder;
mod refusal;
mod stored;
mod update;
pub(crate) mod verbs;
mod work;

pub use self::baseline::{has_baseline, name_for};
pub use self::folder::{check_place, locate};
pub use self::refusal::{Reason, Refusal, pull_required};
pub use self::verbs::{at_writer, discard};
pub use self::work::Verb;
