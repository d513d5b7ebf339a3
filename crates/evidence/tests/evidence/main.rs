//! Citations against real repositories.

#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

mod bad_input;
mod code;
mod edits;
mod history;
