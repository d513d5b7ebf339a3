//! The plan of a fault run, and the state that its threads share.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;

use super::machine::{Machine, Remote, RemoteKind};
use crate::Result;
use crate::lab::{Lab, output};
use crate::trial::record::{Mark, Outcome, Record, Write};
use crate::trial::request::{self, Request};

/// Short, so that a second of faults spans whole periods of waiting.
const SETTINGS: [(&str, &str); 3] =
    [("cairn.quietSeconds", "0.3"), ("cairn.publishSeconds", "3"), ("cairn.remoteSeconds", "10")];

/// The ordinary pages that everyone edits.
pub(super) const PAGES: [&str; 2] = ["plan.md", "log.md"];

/// One fault run. It goes on until it has had its writes, its faults and its time.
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
    /// Whether the notebook has `[sync] inboxes` on.
    pub inboxes: bool,
    /// If given, the run lasts at least so long, and two of the daemons are never killed.
    pub lifetime: Option<Duration>,
    /// A wrong that is done on purpose, and that the checker has to find.
    pub sabotage: Option<Sabotage>,
}

/// The wrongs that show that the checker can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// An append is repeated under another idempotency key.
    DoubledRetry,
    /// A merge keeps one side only.
    DroppedSide,
}

/// What every thread of a run shares.
pub(super) struct Run<'a> {
    pub(super) plan: Faults,
    pub(super) lab: &'a Lab,
    pub(super) record: Record,
    /// Three with daemons, then one with only commands.
    pub(super) clones: Vec<Machine<'a>>,
    pub(super) worker: Machine<'a>,
    pub(super) person: Machine<'a>,
    /// The notes that everyone edits.
    pub(super) contended: Vec<String>,
    /// The ids of the other notes, oldest first.
    pub(super) notes: Mutex<Vec<String>>,
    pub(super) has_failed: AtomicBool,
    /// When the daemons first started.
    served: Instant,
}

impl<'a> Run<'a> {
    pub(super) fn set_up(plan: Faults, lab: &'a Lab, remote: &Remote) -> Result<Self> {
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
            served: Instant::now(),
            plan,
            lab,
        };

        let (first, record) = (&run.clones[0], &run.record);
        output(first.cairn().args(["init", "--remote", &first.url]))?;
        if plan.inboxes {
            let config = first.folder.join(".cairn/config.toml");
            fs::write(&config, fs::read_to_string(&config)? + "\n[sync]\ninboxes = true\n")?;
            first.git(&["commit", "--quiet", "--all", "--message", "Turn inboxes on"])?;
        }
        let form = || format!("Owner: {}\n\nDate: {}\n\n## Log\n\n", record.mark(), record.mark());
        for page in PAGES {
            let text = form();
            fs::write(first.folder.join(page), &text)?;
            record.add(Write::adding("save", &Mark::all_in(&text), Outcome::Acknowledged));
            // Unlike a page, an atomic note is known again after a move.
            let (mark, body) = (record.mark(), form());
            let add = Request::Add { mark, kind: "work-state", body, supersedes: None };
            run.contended.push(request::text(&first.ask(&add.arguments(page))?["id"]));
            record.add(add.as_write(first.name, Outcome::Acknowledged));
        }
        output(first.cairn().arg("sync"))?;
        for machine in run.clones[1..].iter().chain([&run.person]) {
            machine.git(&["clone", "--quiet", &machine.url, "."])?;
        }
        output(run.worker.cairn().args(["pull", ".", "--remote", &run.worker.url]))?;
        run.daemons().iter().try_for_each(Machine::serve)?;
        Ok(Self { served: Instant::now(), ..run })
    }

    pub(super) fn daemons(&self) -> &[Machine<'a>] {
        &self.clones[..3]
    }

    pub(super) fn machines(&self) -> impl Iterator<Item = &Machine<'a>> {
        self.clones.iter().chain([&self.worker, &self.person])
    }

    pub(super) fn is_on(&self) -> bool {
        let has_enough = self.record.acknowledged() >= self.plan.writes
            && self.plan.lifetime.is_none_or(|lifetime| self.served.elapsed() >= lifetime)
            && self.record.faults().len() >= self.plan.faults;
        !has_enough && !self.has_failed.load(Ordering::Relaxed)
    }
}

/// Waits for a random number of milliseconds. It paces the run, and nothing depends on it.
pub(super) fn pause(rng: &mut Rng, milliseconds: std::ops::Range<u64>) {
    std::thread::sleep(Duration::from_millis(rng.u64(milliseconds)));
}
