//! A notebook as a library's caller meets it.

#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

mod context;
#[cfg(unix)]
mod displaced;
mod files;
mod lifetime;
mod moves;
#[path = "../../../../tests/crates/scratch.rs"]
mod scratch;
mod search_within_grant;
mod similar;
