//! The gate that every commit passes before Cairn makes it, or takes it from this machine.
//!
//! Only what was offered may leave the machine, and git never forgets. So one [`Gate`] judges every
//! way in. It is told the notebook as it is, the [`Change`] to each file, and what kind of
//! [`Offer`] that is. It judges the effect: the files, and the state of every note, before and
//! after. How a request was spelled never reaches it.
//!
//! The rules come from the caller's [`Grant`] and the notebook's [`Config`]. The crate does no I/O
//! and takes no lock: what it must know of git and the disk, it asks of [`Surroundings`]. A
//! [`Refusal`] is a value, which each door puts in its own words.

mod allowed;
mod change;
mod commit;
mod config;
mod file;
mod gate;
mod grant;
mod links;
mod markers;
mod precondition;
mod private;
mod refusal;
mod review;
pub mod secret;
mod standing;

pub use allowed::Allowed;
pub use change::{
    Change, Content, Earlier, Filter, Filtering, Move, Offer, Surroundings, note_path,
};
pub use commit::{MASS_DELETION, is_mass_deletion};
pub use config::{CONFIG_PATH, Capture, Config, NewerFormat};
pub use file::{ATTRIBUTES_PATH, is_litter};
pub use gate::Gate;
pub use grant::{Caller, Grant, GrantError, Scope};
pub use links::{FileLink, links_made};
pub use markers::line_of_markers;
pub use precondition::{Found, Precondition};
pub use private::is_private;
pub use refusal::{Reason, Refusal, Where};
pub use review::Policy;
