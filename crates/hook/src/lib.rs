//! Answering a coding agent's events with the notes that it needs.
//!
//! Each [`Client`] has its own words for an [`Event`] and for a reply. A [`Hook`] looks up what the
//! conversation has been told, asks the notebooks for what is new or has changed, and gives an
//! [`Answer`]. The [`Log`] keeps for `cairn doctor` what a hook cannot say aloud.
//!
//! Nothing here reads a transcript, calls a model, starts a process or keeps a prompt.

mod client;
mod conversation;
mod event;
mod hook;
mod log;
mod message;
mod tool;

pub use client::Client;
pub use event::{Event, Happening, Start};
pub use hook::{Answer, Hook};
pub use log::{Failure, Log};
pub use tool::{Mention, ToolUse, Work};
