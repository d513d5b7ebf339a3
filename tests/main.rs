//! The real `cairn` binary against real git, seen only from outside.
//!
//! Each module holds the promises of one topic, and [`team`] the fixture they share. A failing
//! test prints every command and request it made, then the log of each daemon.
//!
//! ```sh
//! cargo test --workspace --test e2e conflicts::
//! CAIRN_NOTES=~/vault cargo test --workspace --test e2e scenario:: -- --ignored
//! ```

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

mod team;

mod access;
mod api;
mod buckets;
mod capture;
mod check;
mod checkouts;
mod cli;
mod compatibility;
mod conflicts;
mod daemon;
mod deletions;
mod derived;
mod displaced;
mod edits;
mod everyday;
mod faults;
mod files;
mod forwarding;
mod importing;
mod limits;
mod linked;
mod manual;
mod mcp;
mod moving_in;
mod notes;
mod overload;
mod people;
mod publishing;
mod queue;
mod recovery;
mod remotes;
mod repositories;
mod resolving;
mod review;
mod saves;
mod scenario;
mod search;
mod services;
mod shared_branch;
mod space;
mod superseding;
mod sync;
mod tasks;
mod transports;
mod undo;
mod upkeep;
mod vaults;
mod watching;
mod web;
