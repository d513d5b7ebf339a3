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
use crate::table::Table;
use crate::table::Target::{AtLeast, AtMost};
use crate::write::{self, Trial};
use crate::{Result, mcp};

const DISK_RUNS: usize = 5;
const WRITERS: usize = 32;
const CROWD_FOR: Duration = Duration::from_secs(30);

/// Of things that take a process or two each.
const SAMPLES: usize = 15;

pub(crate) fn run(lab: &Lab, sizes: &[usize], basic_memory: Option<&Path>) -> Result<String> {
    let mut table = Table::default();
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
    for (trial, limit) in [(&middle, 30.0), (&large, 300.0)] {
        write::memory(&mut table, &trial.daemon, trial.notes, limit)?;
    }
    for run in 1..=DISK_RUNS {
        beside_the_disk(&mut table, &mut large, run)?;
    }
    for trial in [&mut middle, &mut large] {
        with_similar(&mut table, trial)?;
    }
    for trial in [&small, &middle, &large] {
        idle_sync(lab, &mut table, trial)?;
    }
    crowd(lab, &mut table, &mut middle)?;
    drop(middle);
    one_shot(lab, &mut table, &mut large)?;
    first_index(lab, &mut table, large)?;
    packed_size(lab, &mut table, most)?;
    if let Some(program) = basic_memory {
        remember(lab, &mut table, &mut small, program)?;
    }
    Ok(table.to_string())
}

fn beside_the_disk(table: &mut Table, trial: &mut Trial, run: usize) -> Result<()> {
    trial.times = trial.times.of_git_alone();
    (0..2).try_for_each(|_| trial.round(write::WRITES_PER_ROUND, 0))?;
    let measure = format!("A write ÷ writing, syncing and renaming one file, run {run}");
    table.times(&measure, &trial.times.cairn, &trial.times.disk, AtMost(2.0));
    Ok(())
}

fn with_similar(table: &mut Table, trial: &mut Trial) -> Result<()> {
    let mut times = <[Samples; 2]>::default();
    for round in 0..8 {
        let is_wanted = round % 2 == 0;
        for note in trial.corpus.next_notes(write::WRITES_PER_ROUND)? {
            let mut request = note.request();
            request["similar"] = is_wanted.into();
            times[round % 2].time(|| trial.daemon.add(&request))?;
        }
        trial.daemon.post("/v1/sync", &json!({}), 200)?;
    }
    let measure = format!("A write with `similar` ÷ one without, at {}", trial.notes);
    table.times(&measure, &times[0], &times[1], AtMost(2.0));
    Ok(())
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
    let each = took.as_secs_f64() * 1000.0 / count as f64;
    let measure = format!("Each note of {WRITERS} writers, from {} ÷ that file", trial.notes);
    table.ratio(&measure, (each, trial.times.disk.median()), "ms", AtMost(1.0));
    let measure = format!("Serial git ÷ each note of those {WRITERS} writers");
    table.ratio(&measure, (trial.times.git.median(), each), "ms", AtLeast(50.0));
    Ok(())
}

/// Commands with no other process. git runs in a clone of its own, whose index only git has written.
fn one_shot(lab: &Lab, table: &mut Table, trial: &mut Trial) -> Result<()> {
    trial.daemon.shut_down()?;
    let [mut add, mut commit, mut status] = <[Samples; 3]>::default();
    let mut reads = ["search", "show", "context"].map(|verb| (verb, Samples::default()));
    for note in trial.corpus.next_notes(SAMPLES)? {
        let cairn = |arguments: &[&str]| output(lab.cairn(&trial.notebook).args(arguments));
        let title = &note.draft.title;
        add.time(|| cairn(&["add", title, "--body", &note.draft.body]))?;
        write::commit(lab, &trial.plain, &note, &mut commit)?;
        // git reads the files of its index's last second again, once.
        lab.git(&trial.plain, &["status", "--porcelain"])?;
        status.time(|| lab.git(&trial.plain, &["status", "--porcelain"]))?;
        for (verb, samples) in &mut reads {
            let answer = samples.time(|| cairn(&[verb, title]))?;
            // Among so many notes, a title of the commonest words need not be a hit.
            if *verb == "show" && !answer.contains(title) {
                return Err(format!("`cairn {verb}` did not find {title}").into());
            }
        }
    }
    let measure = format!("`cairn add` ÷ `git add` and `git commit`, at {}", trial.notes);
    table.times(&measure, &add, &commit, AtMost(1.0));
    for (verb, samples) in &reads {
        let measure = format!("`cairn {verb}` ÷ `git status`, at {}", trial.notes);
        table.times(&measure, samples, &status, AtMost(1.5));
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
        let measure = format!("The repository after {writes} writes ÷ the notes, {how}");
        table.ratio(
            &measure,
            (lab.megabytes("grown/.git/objects"), bytes as f64 / 1e6),
            "MB",
            AtMost(3.0),
        );
    }
    Ok(())
}
