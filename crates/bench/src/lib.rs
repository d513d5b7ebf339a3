//! Benchmarks that drive the `cairn` binary as a black box, beside plain git.
//!
//! ```text
//! cargo bench -p cairn-bench -- mcp --basic-memory /path/to/bin/basic-memory
//! cargo bench -p cairn-bench -- write --notes 1000,10000,100000
//! cargo bench -p cairn-bench -- files
//! cargo bench -p cairn-bench -- edit
//! cargo bench -p cairn-bench -- search
//! cargo bench -p cairn-bench -- pages
//! cargo bench -p cairn-bench -- bucket
//! cargo bench -p cairn-bench -- locomo --data /path/to/locomo10.json --embeddings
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

mod agent;
mod bucket;
mod corpus;
mod daemon;
mod edit;
mod files;
mod fts;
mod lab;
mod locomo;
mod mcp;
mod pages;
mod samples;
mod search;
mod write;

use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use crate::lab::Lab;

/// Any failure ends the run, so errors are only ever printed.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures Cairn beside plain git.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p cairn-bench --")]
pub struct Options {
    /// What to measure [default: every scenario]
    scenario: Option<Scenario>,
    /// Notebook sizes, separated by commas [default: the scenario's own]
    #[arg(long, value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    notes: Option<Vec<usize>>,
    /// The binary to measure [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    cairn: Option<PathBuf>,
    /// The basic-memory program, as an absolute path, to time its start beside Cairn's
    #[arg(long, value_name = "PATH")]
    basic_memory: Option<PathBuf>,
    /// A folder on the disk to measure [default: inside cargo's target folder]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// LoCoMo's JSON file, as an absolute path; without it that scenario is skipped
    #[arg(long, value_name = "PATH", required_if_eq("scenario", "locomo"))]
    data: Option<PathBuf>,
    /// Measure recall with embeddings too, by the default model or this one
    #[arg(long, value_name = "MODEL", num_args = 0..=1, default_missing_value = "true")]
    embeddings: Option<String>,
    /// Passed by `cargo bench`.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    /// A durable new note, beside `git add` and `git commit`
    Write,
    /// A conditional PUT beside a new note, and a new note with 500 event readers
    Files,
    /// `remember` over MCP beside the HTTP write, and the time to answer `initialize`
    Mcp,
    /// A published append, beside `git pull --rebase`, `git commit` and `git push`
    Edit,
    /// The speed of search and of indexing, beside SQLite's FTS5 and `git grep`
    Search,
    /// Each web page in a large notebook, beside the same page in a small one
    Pages,
    /// Recall on LoCoMo, beside SQLite's FTS5
    Locomo,
    /// Commits of many checkouts to one bucket; needs `minio`
    Bucket,
}

impl Options {
    /// Runs the chosen scenarios and prints their tables, working under `default_dir` unless
    /// `--dir` was given. That should be a real disk: on a tmpfs, fsync costs nothing.
    pub fn run(self, default_dir: &Path) -> Result<()> {
        let cairn = match &self.cairn {
            Some(path) => path.clone(),
            None => lab::build_cairn()?,
        };
        let sizes = self.notes.as_deref();
        for scenario in
            self.scenario.as_ref().map_or(Scenario::value_variants(), std::slice::from_ref)
        {
            let lab = Lab::new(self.dir.as_deref().unwrap_or(default_dir), &cairn)?;
            let report = match scenario {
                Scenario::Write => write::run(&lab, sizes.unwrap_or(write::SIZES))?,
                Scenario::Files => files::run(&lab, sizes.unwrap_or(files::SIZES))?,
                Scenario::Mcp => {
                    mcp::run(&lab, sizes.unwrap_or(mcp::SIZES), self.basic_memory.as_deref())?
                }
                Scenario::Edit => edit::run(&lab, sizes.unwrap_or(edit::SIZES))?,
                Scenario::Search => search::run(&lab, sizes.unwrap_or(search::SIZES))?,
                Scenario::Pages => pages::run(&lab, sizes.unwrap_or(pages::SIZES))?,
                Scenario::Bucket => bucket::run(&lab)?,
                Scenario::Locomo => match &self.data {
                    Some(data) => locomo::run(&lab, data, self.embeddings.as_deref())?,
                    None => continue,
                },
            };
            println!("{report}");
        }
        Ok(())
    }
}
