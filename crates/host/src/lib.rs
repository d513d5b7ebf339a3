//! The process that writes a notebook. It never prints.
//!
//! [`Host::open`] makes this process the writer or, if another process is, forwards to that one.
//! Either way all work goes through a [`Handle`], which carries its caller's grant. Closing or
//! dropping the last of them stops every thread and frees the lock.

mod dispatcher;
mod failover;
mod handle;
mod host;
mod keyring;
mod lending;
mod sign_ins;
mod socket;
mod tasks;
mod token;
pub mod writer_lock;

pub use cairn_notebook::{Options, Role};
pub use cairn_store::Progress;
pub use dispatcher::ask_writer;
pub use failover::Failover;
pub use handle::Handle;
pub use host::Host;
pub use keyring::{Keyring, TokenRecord};
pub use sign_ins::{SIGN_IN_LIFE, SignIns};
pub use socket::{NoReply, ping};
pub use token::Tokens;
