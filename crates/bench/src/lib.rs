//! Benchmarks and fault runs that drive the `cairn` binary as a black box.
//!
//! ```text
//! cargo bench -p cairn-bench -- targets --basic-memory /path/to/bin/basic-memory
//! cargo bench -p cairn-bench -- write --notes 1000,10000,100000
//! cargo bench -p cairn-bench -- faults --seed 7
//! cargo bench -p cairn-bench -- --help
//! ```
//!
//! Each scenario prints Markdown tables. Its contenders take turns in rounds within one run, so
//! the ratios hold on a noisy machine even where the times do not. A scenario fails unless every
//! write that it timed can be found afterwards.
//!
//! ```
//! use cairn_bench::Options;
//! use clap::Parser;
//!
//! assert!(Options::try_parse_from(["bench", "write", "--notes", "1000,10000"]).is_ok());
//! assert!(Options::try_parse_from(["bench", "write", "--notes", "0"]).is_err());
//! ```

#![cfg(unix)]

mod agent;
mod appends;
mod audit;
mod bucket;
mod corpus;
mod daemon;
mod edit;
mod evidence;
mod files;
mod fleet;
mod fts;
mod hook;
mod lab;
mod limits;
mod linked;
mod locomo;
mod mcp;
mod million;
mod minio;
mod options;
mod overload;
mod pages;
mod plain_git;
mod recall;
mod samples;
mod search;
mod soak;
mod table;
mod targets;
mod trial;
mod untracked;
mod write;

pub use crate::options::Options;
pub use crate::trial::{Crashes, Faults, RemoteKind, Sabotage, Tally};

/// Any failure ends the run, so errors are only ever printed.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
