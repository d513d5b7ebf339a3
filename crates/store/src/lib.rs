//! A notebook's commits, and the one lock under which they are made.
//!
//! A [`Snapshot`] is the notebook at one moment. A [`Transaction`] adds commits to one, in memory. The
//! [`Store`] lets one [`Writer`] at a time make a transaction durable, and its [`Feed`] then shows the
//! result to readers. The folder is known here only as a [`Mirror`], and the remote not at all.

pub mod author;
mod cache;
mod clock;
pub mod code;
pub mod config;
mod conflict_tasks;
mod feed;
pub mod filtered;
mod held;
mod job;
pub mod keys;
pub mod leaks;
pub mod merging;
pub mod message;
pub mod move_log;
pub mod new_notes;
pub mod offered;
pub mod oversize;
pub mod past;
mod place;
pub mod refs;
pub mod refusal;
mod removed;
pub mod rendering;
mod saving;
mod settings;
pub mod shared_branch;
mod snapshot;
pub mod stale;
mod store;
mod surroundings;
mod transaction;

pub use cache::is_cache_damaged;
pub use clock::Clock;
pub use feed::{Author, Cause, Feed, FileEvent, Glimpse, Names, Shown, Tick};
pub use held::{Fault, Held};
pub use job::{Job, Next, Progress, Signal};
pub use place::{Place, UNCHECKED_CLONE, shared_part};
pub use removed::{Removed, phrases};
pub use saving::{save_catalog, saving_job};
pub use settings::Settings;
pub use snapshot::{Snapshot, entry_for, version_of};
pub use store::{Mirror, Replica, Store, Writer, survive};
pub use surroundings::GateContext;
pub use transaction::{Rendered, Transaction};
