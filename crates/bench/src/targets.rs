//! The figures that Cairn is meant to reach, in one table.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use chrono::Utc;
use parking_lot::Mutex;
use serde_json::json;

use crate::corpus::Corpus;
use crate::daemon::Daemon;
use crate::fts::Fts;
use crate::lab::{Lab, at_once, output, wait_until};
use crate::samples::Samples;
use crate::search::notes_and_queries;
use crate::write::{self, Trial};
use crate::{Result, fleet, mcp};

const WRITERS: usize = 32;
const CROWD_FOR: Duration = Duration::from_secs(30);

/// Of things that take a process or two each.
const SAMPLES: usize = 15;

struct Table(String);

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
}

use Target::{AtLeast, AtMost};

impl Table {
    /// The figure is `over` ÷ `under`, both in `unit`.
    fn ratio(&mut self, measure: &str, (over, under): (f64, f64), unit: &str, target: Target) {
        self.row(measure, &format!("{over:.2} ÷ {under:.2} {unit}"), over / under, target);
    }

    fn times(&mut self, measure: &str, over: &Samples, under: &Samples, target: Target) {
        self.ratio(measure, (over.median(), under.median()), "ms", target);
    }

    fn row(&mut self, measure: &str, from: &str, figure: f64, target: Target) {
        let (target, is_reached) = match target {
            AtLeast(least) => (format!("≥ {least}"), figure >= least),
            AtMost(most) => (format!("≤ {most}"), figure <= most),
        };
        let figure = if is_reached { format!("{figure:.2}") } else { format!("**{figure:.2}**") };
        let row = format!("| {measure} | {from} | {figure} | {target} |\n");
        eprint!("{row}");
        self.0 += &row;
    }
}

pub(crate) fn run(lab: &Lab, sizes: &[usize], basic_memory: Option<&Path>) -> Result<String> {
    let mut table = Table("| Measure | From | Figure | Target |\n|---|---|--:|--:|\n".into());
    let Ok([mut small, mut middle, mut large]) =
        <[Trial; 3]>::try_from(write::measure(lab, sizes)?)
    else {
        return Err("give three sizes".into());
    };
    for (trial, least) in [(&middle, 15.0), (&large, 100.0)] {
        let measure = format!("`git add` and `git commit` ÷ a write, at {}", trial.notes);
        table.times(&measure, &trial.times.git, &trial.times.cairn, AtLeast(least));
    }
    let (most, writes) = (large.notes, &large.times.cairn);
    let measure = format!("A write at {most} ÷ at {}", small.notes);
    table.times(&measure, writes, &small.times.cairn, AtMost(1.5));
    let tail = (writes.percentile(99), writes.median());
    table.ratio(&format!("Its p99 ÷ its median, at {most}"), tail, "ms", AtMost(10.0));
    table.times("A write ÷ write, fsync and rename", writes, &large.times.disk, AtMost(5.0));
    for (trial, limit) in [(&middle, 80.0), (&large, 400.0)] {
        let from = format!("{:.0} MiB of it not mapped files", trial.daemon.memory("RssAnon")?);
        let measure = format!("Resident MiB after those writes and a search, at {}", trial.notes);
        trial.daemon.search("deploy", 10)?;
        table.row(&measure, &from, trial.daemon.memory("VmRSS")?, AtMost(limit));
    }
    for trial in [&small, &middle, &large] {
        idle_sync(lab, &mut table, trial)?;
    }
    crowd(lab, &mut table, &mut middle)?;
    drop(middle);
    one_shot(lab, &mut table, &mut large)?;
    first_index(lab, &mut table, large)?;
    packed_size(lab, &mut table, most)?;
    let fleet = fleet::run(lab, &fleet::LOADS[1..2])?;
    if let Some(program) = basic_memory {
        remember(lab, &mut table, &mut small, program)?;
    }
    Ok(format!("{}\n{fleet}", table.0))
}

/// Both began with the same notes, and both are called as an agent would, with their defaults.
fn remember(lab: &Lab, table: &mut Table, trial: &mut Trial, program: &Path) -> Result<()> {
    // The seed has had Cairn's derived files pushed to it, which basic-memory would index too.
    lab.git("", &["clone", "--quiet", &trial.plain, "basic-memory/basic-memory"])?;
    fs::remove_dir_all(lab.path("basic-memory/basic-memory/.git"))?;
    let (mut ours, mut theirs) =
        (mcp::cairn_mcp(lab, &trial.notebook)?, mcp::basic_memory(lab, program)?);
    let (mut cairn, mut rival) = (Samples::default(), Samples::default());
    eprintln!("targets: waiting for basic-memory to index the notes, which takes minutes");
    while !theirs.is_idle()? {}
    for note in trial.corpus.next_notes(SAMPLES)? {
        let (request, draft) = (note.request(), &note.draft);
        cairn.time(|| ours.call("remember", &request))?;
        let request = json!({
            "title": draft.title, "content": draft.body, "tags": draft.tags, "directory": "memory",
        });
        rival.time(|| theirs.call("write_note", &request))?;
        wait_until("basic-memory is idle", || theirs.is_idle())?;
    }
    let measure = format!("basic-memory's `write_note` ÷ `remember`, at {}", trial.notes);
    table.times(&measure, &rival, &cairn, AtLeast(100.0));
    Ok(())
}

fn idle_sync(lab: &Lab, table: &mut Table, trial: &Trial) -> Result<()> {
    let sync = || trial.daemon.post("/v1/sync", &json!({}), 200);
    let remote = lab.path(&trial.seed).display().to_string();
    let [mut cairn, mut git] = <[Samples; 2]>::default();
    for folder in [&trial.notebook, &trial.plain] {
        lab.git(folder, &["remote", "add", "origin", &remote])?;
        sync()?;
    }
    for _ in 0..SAMPLES {
        cairn.time(sync)?;
        git.time(|| lab.git(&trial.plain, &["fetch", "--quiet"]))?;
    }
    let measure = format!("An idle sync ÷ `git fetch`, at {}", trial.notes);
    table.times(&measure, &cairn, &git, AtMost(2.0));
    lab.git(&trial.notebook, &["remote", "remove", "origin"]).map(drop)
}

/// Has many clients write until `goes_on`, told the count so far, says no. Returns that count, the
/// bytes of the notes, and how long it took.
fn write_at_once(
    (lab, folder): (&Lab, &str),
    daemon: &Daemon,
    corpus: &mut Corpus,
    goes_on: impl Fn(usize) -> bool + Sync,
) -> Result<(usize, u64, Duration)> {
    let (source, start) = (Mutex::new((corpus, 0)), Instant::now());
    let paths = at_once(WRITERS, |_| {
        let mut paths = Vec::new();
        loop {
            let mut source = source.lock();
            if !goes_on(source.1) {
                return Ok(paths);
            }
            source.1 += 1;
            let request = source.0.next_note()?.request();
            drop(source);
            paths.push(daemon.add(&request)?);
        }
    })?;
    let (took, paths) = (start.elapsed(), paths.concat());
    daemon.post("/v1/sync", &json!({}), 200)?;
    let sizes = paths.iter().map(|path| Ok(lab.path(folder).join(path).metadata()?.len()));
    Ok((paths.len(), sizes.sum::<Result<_>>()?, took))
}

fn crowd(lab: &Lab, table: &mut Table, trial: &mut Trial) -> Result<()> {
    let start = Instant::now();
    let goes_on = |_| start.elapsed() < CROWD_FOR;
    let (count, _, took) =
        write_at_once((lab, &trial.notebook), &trial.daemon, &mut trial.corpus, goes_on)?;
    let rates = (count as f64 / took.as_secs_f64(), 1000.0 / trial.times.git.median());
    let measure = format!("{WRITERS} writers for {CROWD_FOR:?} ÷ serial git, from {}", trial.notes);
    table.ratio(&measure, rates, "notes a second", AtLeast(50.0));
    Ok(())
}

fn one_shot(lab: &Lab, table: &mut Table, trial: &mut Trial) -> Result<()> {
    trial.daemon.process.0.kill()?;
    trial.daemon.process.0.wait()?;
    for (standby, how) in [("600", "with its standby"), ("0", "with no standby")] {
        lab.git(&trial.notebook, &["config", "cairn.standbySeconds", standby])?;
        let mut samples = Samples::default();
        for (number, note) in trial.corpus.next_notes(3 + SAMPLES)?.iter().enumerate() {
            let mut add = lab.cairn(&trial.notebook);
            add.args(["add", &note.draft.title, "--body", &note.draft.body]);
            // The first ones start the standby, or see it off.
            if number < 3 { output(&mut add) } else { samples.time(|| output(&mut add)) }?;
        }
        let measure = format!("`git add` and `git commit` ÷ `cairn add` {how}, at {}", trial.notes);
        table.times(&measure, &trial.times.git, &samples, AtLeast(1.0));
    }
    Ok(())
}

fn first_index(lab: &Lab, table: &mut Table, trial: Trial) -> Result<()> {
    let (notes, queries) = notes_and_queries(trial.notes)?;
    let [mut cairn, mut sqlite] = <[Samples; 2]>::default();
    for round in 0..3 {
        fs::remove_dir_all(lab.path(&trial.notebook).join(".git/cairn/cache"))?;
        lab.flush()?;
        sqlite.time(|| Fts::load(&lab.path(&format!("{round}.db")), &notes))?;
        cairn.time(|| output(lab.cairn(&trial.notebook).args(["search", &queries[0]])))?;
    }
    let measure = format!("Indexing {} notes with no cache ÷ FTS5", trial.notes);
    table.times(&measure, &cairn, &sqlite, AtMost(2.0));
    Ok(())
}

fn packed_size(lab: &Lab, table: &mut Table, writes: usize) -> Result<()> {
    output(lab.cairn("").args(["init", "grown"]))?;
    let (daemon, mut corpus) = (Daemon::start(lab, "grown")?, Corpus::new(writes, Utc::now()));
    let (_, bytes, _) =
        write_at_once((lab, "grown"), &daemon, &mut corpus, |count| count < writes)?;
    daemon.stop()?;
    for (how, command) in [("as Cairn leaves it", "count-objects"), ("after `git gc`", "gc")] {
        lab.git("grown", &[command])?;
        let files = walkdir::WalkDir::new(lab.path("grown/.git/objects")).into_iter().flatten();
        let packed: u64 =
            files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum();
        let measure = format!("The repository after {writes} writes ÷ the notes, {how}");
        table.ratio(&measure, (packed as f64 / 1e6, bytes as f64 / 1e6), "MB", AtMost(3.0));
    }
    Ok(())
}
