//! The fault run: a team at work, on machines that keep failing.

mod agent;
mod ending;
mod link;
mod machine;
mod nemesis;
mod people;
mod savers;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, fs};

use fastrand::Rng;
use parking_lot::Mutex;

use self::agent::Agent;
use self::machine::{Machine, Remote};
use super::record::{Mark, Outcome, Record, Write};
use super::request::{self, Request};
use crate::Result;
use crate::lab::{Lab, at_once, output};

/// Short, so that a second of faults spans whole periods of waiting.
const SETTINGS: [(&str, &str); 3] =
    [("cairn.quietSeconds", "0.3"), ("cairn.publishSeconds", "3"), ("cairn.remoteSeconds", "10")];

/// The ordinary pages that everyone edits.
const PAGES: [&str; 2] = ["plan.md", "log.md"];

/// One fault run. It goes on until it has had both its writes and its faults.
#[derive(Clone, Copy, Debug)]
pub struct Faults {
    /// Decides what each writer and each fault does next, though not how they interleave.
    pub seed: u64,
    /// What the machines share.
    pub remote: RemoteKind,
    /// How many writes must be acknowledged.
    pub writes: usize,
    /// How many faults must strike.
    pub faults: usize,
    /// How many clients do nothing but add notes to each daemon.
    pub adders: usize,
    /// How many clients edit, move, delete and resolve through each daemon.
    pub editors: usize,
    /// A wrong that is done on purpose, and that the checker has to find.
    pub sabotage: Option<Sabotage>,
}

/// The kinds of remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteKind {
    /// `git daemon`.
    Git,
    /// MinIO.
    Bucket,
}

/// The wrongs that show that the checker can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// An append is repeated under another idempotency key.
    DoubledRetry,
    /// A merge keeps one side only.
    DroppedSide,
}

/// How often each kind of write was acknowledged, and each kind of fault struck.
#[derive(Default)]
pub struct Tally {
    writes: BTreeMap<String, usize>,
    faults: BTreeMap<&'static str, usize>,
    conflicts: usize,
}

/// What every thread of a run shares.
struct Run<'a> {
    plan: Faults,
    lab: &'a Lab,
    record: Record,
    /// Three with daemons, then one with only commands.
    clones: Vec<Machine<'a>>,
    worker: Machine<'a>,
    person: Machine<'a>,
    /// The notes that everyone edits.
    contended: Vec<String>,
    /// The ids of the other notes, oldest first.
    notes: Mutex<Vec<String>>,
    has_failed: AtomicBool,
}

type Role<'a> = Box<dyn Fn(Rng) -> Result<()> + Sync + 'a>;

impl Faults {
    /// Runs the program `cairn` in a new folder under `parent`.
    pub fn run(self, parent: &Path, cairn: &Path) -> Result<Tally> {
        super::in_lab((parent, cairn), self.seed, |lab| {
            let remote = Remote::start(lab, self.remote)?;
            let run = Run::set_up(self, lab, &remote)?;
            let verdict = run.work().and_then(|()| run.end());
            fs::write(lab.path("record.txt"), run.record.to_string())?;
            Ok(Tally::of(&run.record, verdict?))
        })
    }
}

impl<'a> Run<'a> {
    fn set_up(plan: Faults, lab: &'a Lab, remote: &Remote) -> Result<Self> {
        for (key, value) in SETTINGS {
            lab.git("", &["config", "--global", key, value])?;
        }
        let machine = |name, has_small_disk| Machine::new(lab, name, remote, has_small_disk);
        let clones = [("ana", false), ("ben", true), ("chi", true), ("dee", true)];
        let clones = clones.map(|(name, has_small_disk)| machine(name, has_small_disk));
        let mut run = Self {
            clones: clones.into_iter().collect::<Result<_>>()?,
            worker: machine("worker", false)?,
            person: machine("person", false)?,
            record: Record::new(),
            contended: PAGES.map(String::from).into(),
            notes: Mutex::default(),
            has_failed: AtomicBool::default(),
            plan,
            lab,
        };

        let (first, record) = (&run.clones[0], &run.record);
        output(first.cairn().args(["init", "--remote", &first.url]))?;
        let form = || format!("Owner: {}\n\nDate: {}\n\n## Log\n\n", record.mark(), record.mark());
        for page in PAGES {
            let text = form();
            fs::write(first.folder.join(page), &text)?;
            record.add(Write::adding("save", &Mark::all_in(&text), Outcome::Acknowledged));
            // Unlike a page, an atomic note is known again after a move.
            let add = Request::Add {
                mark: record.mark(),
                kind: "work-state",
                body: form(),
                supersedes: None,
            };
            run.contended.push(request::text(&first.ask(&add.arguments(page))?["id"]));
            record.add(add.as_write(first.name, Outcome::Acknowledged));
        }
        output(first.cairn().arg("sync"))?;
        for machine in run.clones[1..].iter().chain([&run.person]) {
            machine.git(&["clone", "--quiet", &machine.url, "."])?;
        }
        output(run.worker.cairn().args(["pull", ".", "--remote", &run.worker.url]))?;
        run.daemons().iter().try_for_each(Machine::serve)?;
        Ok(run)
    }

    fn daemons(&self) -> &[Machine<'a>] {
        &self.clones[..3]
    }

    fn machines(&self) -> impl Iterator<Item = &Machine<'a>> {
        self.clones.iter().chain([&self.worker, &self.person])
    }

    fn is_on(&self) -> bool {
        let has_enough = self.record.acknowledged() >= self.plan.writes
            && self.record.faults().len() >= self.plan.faults;
        !has_enough && !self.has_failed.load(Ordering::Relaxed)
    }

    fn work(&self) -> Result<()> {
        let agent = |machine, by_command, rng| Agent { run: self, machine, by_command, rng };
        let mut roles: Vec<Role> = Vec::new();
        for machine in self.daemons() {
            for _ in 0..self.plan.adders {
                roles.push(Box::new(move |rng| agent(machine, false, rng).add_notes()));
            }
            for _ in 0..self.plan.editors {
                roles.push(Box::new(move |rng| agent(machine, false, rng).edit_notes()));
            }
        }
        // One forwards to a daemon, or stands in while that is down. The other is always alone.
        for machine in &self.clones[2..] {
            roles.push(Box::new(move |rng| agent(machine, true, rng).edit_notes()));
        }
        roles.push(Box::new(|rng| self.save_files(rng)));
        for page in 0..PAGES.len() {
            roles.push(Box::new(move |rng| self.save_page(page, rng)));
        }
        roles.push(Box::new(|rng| self.use_plain_git(rng)));
        roles.push(Box::new(|rng| self.use_a_checkout(rng)));
        for machine in self.machines().filter(|_| self.plan.faults > 0) {
            roles.push(Box::new(move |rng| self.trouble_link(machine, rng)));
            roles.push(Box::new(move |rng| self.trouble_machine(machine, rng)));
        }

        let mut seeds = Rng::with_seed(self.plan.seed);
        let seeds: Vec<_> = roles.iter().map(|_| seeds.u64(..)).collect();
        let play = |n: usize| {
            let outcome = roles[n](Rng::with_seed(seeds[n]));
            outcome.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
        };
        at_once(roles.len(), play).map(drop)
    }
}

/// Waits for a random number of milliseconds. It paces the run, and nothing depends on it.
fn pause(rng: &mut Rng, milliseconds: std::ops::Range<u64>) {
    std::thread::sleep(std::time::Duration::from_millis(rng.u64(milliseconds)));
}

impl Tally {
    fn of(record: &Record, conflicts: usize) -> Self {
        let mut tally = Self { conflicts, ..Self::default() };
        for write in record.writes().iter().filter(|it| it.outcome == Outcome::Acknowledged) {
            let verb = write.what.split(' ').next().unwrap_or_default();
            *tally.writes.entry(verb.into()).or_default() += 1;
        }
        record.faults().into_iter().for_each(|kind| *tally.faults.entry(kind).or_default() += 1);
        tally
    }

    /// Adds another run's figures.
    pub fn add(&mut self, other: Self) {
        other.writes.into_iter().for_each(|(kind, n)| *self.writes.entry(kind).or_default() += n);
        other.faults.into_iter().for_each(|(kind, n)| *self.faults.entry(kind).or_default() += n);
        self.conflicts += other.conflicts;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { writes, faults, conflicts } = self;
        let [written, struck] = [writes.values().sum::<usize>(), faults.values().sum()];
        writeln!(formatter, "{written} acknowledged writes: {writes:?}")?;
        writeln!(formatter, "{struck} faults: {faults:?}")?;
        write!(formatter, "{conflicts} conflicts filed; nothing lost or doubled")
    }
}
