//! The command line, and the scenario that it chooses.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use crate::lab::{self, Lab};
use crate::{
    Crashes, Faults, RemoteKind, Result, Tally, appends, audit, bucket, edit, evidence, files,
    fleet, hook, limits, locomo, mcp, million, overload, pages, plain_git, recall, search, soak,
    targets, untracked, write,
};

/// Measures Cairn beside plain git.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p cairn-bench --")]
pub struct Options {
    /// What to measure
    #[arg(value_enum, default_value = "targets")]
    scenario: Scenario,
    /// Notebook sizes, separated by commas [default: the scenario's own]
    #[arg(long, value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    notes: Option<Vec<usize>>,
    /// The binary to measure [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    cairn: Option<PathBuf>,
    /// The basic-memory program, as an absolute path, to measure beside Cairn
    #[arg(long, value_name = "PATH")]
    basic_memory: Option<PathBuf>,
    /// A folder on the disk to measure [default: inside cargo's target folder]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// LoCoMo's JSON file, or the labelled set for `recall` or `evidence`, as an absolute path
    #[arg(long, value_name = "PATH", required_if_eq_any([("scenario", "locomo"), ("scenario", "recall"), ("scenario", "evidence")]))]
    data: Option<PathBuf>,
    /// The pages that the set for `recall` is about, as an absolute path
    #[arg(long, value_name = "FOLDER", required_if_eq("scenario", "recall"))]
    pages: Option<PathBuf>,
    /// A clone of the project that the set for `evidence` is about, as an absolute path
    #[arg(long, value_name = "FOLDER", required_if_eq("scenario", "evidence"))]
    code: Option<PathBuf>,
    /// Measure recall with embeddings too, or hooks with them, by the default model or this one
    #[arg(long, value_name = "MODEL", num_args = 0..=1, default_missing_value = "true")]
    embeddings: Option<String>,
    /// For `faults` and `crashes`
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many acknowledged writes `faults` goes on for
    #[arg(long, default_value_t = 100_000)]
    writes: usize,
    /// For how many of those one fault strikes
    #[arg(long, default_value_t = 100, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    writes_per_fault: usize,
    /// How many clients add notes to each daemon in `faults`; with fewer, more writes are edits
    #[arg(long, default_value_t = 8)]
    adders: usize,
    /// How many clients edit, move, delete and resolve through each daemon in `faults`
    #[arg(long, default_value_t = 1)]
    editors: usize,
    /// After how many writes `faults` starts afresh, with the next seed and the other kind of remote
    #[arg(long, default_value_t = 5_000, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    writes_per_seed: usize,
    /// How many daemons share the remote in `fleet`, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "2,8,16")]
    daemons: Vec<usize>,
    /// How long `soak` runs [default: 60]; or each seed of `faults` at least, which then never kills two of its daemons
    #[arg(long)]
    minutes: Option<u64>,
    /// Passed by `cargo bench`.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    /// The figures that Cairn is meant to reach, in one table
    Targets,
    /// Writes, searches and memory at a million notes; needs 10 GB of disk
    Million,
    /// Appends in a large flat folder beside a small one, and the room that many appends take
    Appends,
    /// A team at work while machines fail; needs `faketime`, `minio` and user namespaces
    Faults,
    /// Recovery from a kill or a power cut at every system call; needs `strace`
    Crashes,
    /// How often a person's git commands succeed beside an agent that keeps writing
    PlainGit,
    /// Floods and slow clients, under a cap on memory
    Overload,
    /// Memory under a long load
    Soak,
    /// Daemons on one remote, and how long a note takes to reach them all
    Fleet,
    /// A durable new note, beside `git add` and `git commit`
    Write,
    /// A conditional PUT beside a new note, and a new note with 500 event readers
    Files,
    /// `remember` over MCP beside the HTTP write, and the time to answer `initialize`
    Mcp,
    /// A hook in a linked repository, beside `cairn --version` and `cairn search`
    Hook,
    /// An audit as the notebook grows, and hooks beside those for notes that cite nothing
    Audit,
    /// How many wrong and true facts of a labelled set are flagged, beside two simpler rules
    Evidence,
    /// A published append, beside `git pull --rebase`, `git commit` and `git push`
    Edit,
    /// The speed of search and of indexing, beside SQLite's FTS5 and `git grep`
    Search,
    /// Each web page in a large notebook, beside the same page in a small one
    Pages,
    /// Awkward inputs at ten times their usual size, beside the usual
    Limits,
    /// `status` beside many files that are no notes, against `git status`
    Untracked,
    /// Search, `context` and `similar` on a labelled set of facts and pages, beside SQLite's FTS5
    Recall,
    /// Recall on LoCoMo, beside SQLite's FTS5
    Locomo,
    /// Commits of many checkouts to one bucket; needs `minio`
    Bucket,
}

impl Options {
    /// Runs the chosen scenario and prints its tables, working under `default_dir` unless
    /// `--dir` was given. That should be a real disk: on a tmpfs, fsync costs nothing.
    pub fn run(self, default_dir: &Path) -> Result<()> {
        let cairn = match &self.cairn {
            Some(path) => path.clone(),
            None => lab::build_cairn()?,
        };
        let parent = self.dir.as_deref().unwrap_or(default_dir);
        let lab = Lab::new(parent, &cairn)?;
        let report = self.report(&lab, parent, &cairn).map_err(|error| match self.scenario {
            // These keep a folder of their own.
            Scenario::Faults | Scenario::Crashes => error,
            _ => format!("{error}\nThe notebooks and logs are in {}", lab.keep().display()).into(),
        })?;
        println!("{report}");
        Ok(())
    }

    fn report(&self, lab: &Lab, parent: &Path, cairn: &Path) -> Result<String> {
        let (sizes, rival) = (self.notes.as_deref(), self.basic_memory.as_deref());
        Ok(match self.scenario {
            Scenario::Targets => targets::run(lab, sizes.unwrap_or(write::SIZES), rival)?,
            Scenario::Million => million::run(lab, sizes.unwrap_or(million::SIZES))?,
            Scenario::Appends => appends::run(lab, sizes.unwrap_or(appends::SIZES))?,
            Scenario::Faults => self.fault_rounds(parent, cairn)?.to_string(),
            Scenario::Crashes => {
                Crashes { seed: self.seed, sample: None, skipped: None }.run(parent, cairn)?
            }
            Scenario::PlainGit => plain_git::run(lab, sizes.unwrap_or(plain_git::SIZES))?,
            Scenario::Overload => overload::run(lab)?,
            Scenario::Soak => soak::run(lab, Duration::from_mins(self.minutes.unwrap_or(60)))?,
            Scenario::Fleet => fleet::run(lab, &self.daemons)?,
            Scenario::Write => write::run(lab, sizes.unwrap_or(write::SIZES))?,
            Scenario::Files => files::run(lab, sizes.unwrap_or(files::SIZES))?,
            Scenario::Mcp => mcp::run(lab, sizes.unwrap_or(mcp::SIZES), rival)?,
            Scenario::Hook => {
                hook::run(lab, sizes.unwrap_or(hook::SIZES), self.embeddings.as_deref())?
            }
            Scenario::Audit => audit::run(lab, sizes.unwrap_or(audit::SIZES))?,
            Scenario::Evidence => {
                let given = self.data.as_deref().zip(self.code.as_deref());
                let (set, code) = given.ok_or("give a set with --data, and --code")?;
                evidence::run(lab, set, code)?
            }
            Scenario::Edit => edit::run(lab, sizes.unwrap_or(edit::SIZES))?,
            Scenario::Search => search::run(lab, sizes.unwrap_or(search::SIZES))?,
            Scenario::Pages => pages::run(lab, sizes.unwrap_or(pages::SIZES))?,
            Scenario::Limits => limits::run(lab, sizes.map_or(limits::USUAL, |sizes| sizes[0]))?,
            Scenario::Untracked => untracked::run(lab, sizes.unwrap_or(untracked::SIZES))?,
            Scenario::Bucket => bucket::run(lab)?,
            Scenario::Recall => {
                let given = self.data.as_deref().zip(self.pages.as_deref());
                let (data, pages) = given.ok_or("give a set with --data, and --pages")?;
                recall::run(lab, data, pages, self.embeddings.as_deref())?
            }
            Scenario::Locomo => {
                let data = self.data.as_deref().ok_or("give LoCoMo's file with --data")?;
                locomo::run(lab, data, self.embeddings.as_deref())?
            }
        })
    }

    /// Odd seeds have a git remote, and even ones a bucket. Every other such pair has inboxes.
    fn fault_rounds(&self, parent: &Path, cairn: &Path) -> Result<Tally> {
        let (mut total, writes) = (Tally::default(), self.writes.min(self.writes_per_seed));
        for seed in (self.seed..).take(self.writes.div_ceil(self.writes_per_seed)) {
            let remote = if seed % 2 == 1 { RemoteKind::Git } else { RemoteKind::Bucket };
            let round = Faults {
                seed,
                remote,
                writes,
                faults: writes / self.writes_per_fault,
                adders: self.adders,
                editors: self.editors,
                inboxes: matches!(seed % 4, 3 | 0),
                lifetime: self.minutes.map(Duration::from_mins),
                sabotage: None,
            };
            let (start, tally) = (Instant::now(), round.run(parent, cairn)?);
            eprintln!("seed {seed}, {remote:?}, {} s: {tally}", start.elapsed().as_secs());
            total.add(tally);
        }
        Ok(total)
    }
}
