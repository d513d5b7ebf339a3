//! The commit lock, keys and moves, on a real repository.

#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

mod cache;
#[path = "../../../../tests/crates/head.rs"]
mod head;
mod keys;
mod moves;
#[path = "../../../../tests/crates/scratch.rs"]
mod scratch;
mod writer;
