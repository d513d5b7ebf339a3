//! The fault run: a team at work, on machines that keep failing.

mod agent;
mod ending;
mod link;
mod machine;
mod nemesis;
mod people;
mod run;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::{fmt, fs};

use fastrand::Rng;

use self::agent::Agent;
use self::machine::Remote;
pub use self::machine::RemoteKind;
pub use self::run::{Faults, Sabotage};
use self::run::{PAGES, Run};
use super::record::{Outcome, Record};
use crate::Result;
use crate::lab::at_once;

/// How often each kind of write was acknowledged, and each kind of fault struck.
#[derive(Default)]
pub struct Tally {
    writes: BTreeMap<String, usize>,
    faults: BTreeMap<&'static str, usize>,
    conflicts: usize,
}

type Role<'a> = Box<dyn Fn(Rng) -> Result<()> + Sync + 'a>;

impl Faults {
    /// Runs the program `cairn` in a new folder under `parent`.
    pub fn run(self, parent: &Path, cairn: &Path) -> Result<Tally> {
        super::in_lab((parent, cairn), self.seed, |lab| {
            let remote = Remote::start(lab, self.remote)?;
            let run = Run::set_up(self, lab, &remote)?;
            let verdict = work(&run).and_then(|()| run.end());
            fs::write(lab.path("record.txt"), run.record.to_string())?;
            Ok(Tally::of(&run.record, verdict?))
        })
    }
}

/// Plays every role on a thread of its own, until the run is over.
fn work(run: &Run) -> Result<()> {
    let agent = |machine, by_command, rng| Agent { run, machine, by_command, rng };
    let mut roles: Vec<Role> = Vec::new();
    for machine in run.daemons() {
        for _ in 0..run.plan.adders {
            roles.push(Box::new(move |rng| agent(machine, false, rng).add_notes()));
        }
        for _ in 0..run.plan.editors {
            roles.push(Box::new(move |rng| agent(machine, false, rng).edit_notes()));
        }
    }
    // One forwards to a daemon, or stands in while that is down. The other is always alone.
    for machine in &run.clones[2..] {
        roles.push(Box::new(move |rng| agent(machine, true, rng).edit_notes()));
    }
    roles.push(Box::new(|rng| run.save_files(rng)));
    for page in 0..PAGES.len() {
        roles.push(Box::new(move |rng| run.save_page(page, rng)));
    }
    roles.push(Box::new(|rng| run.use_plain_git(rng)));
    roles.push(Box::new(|rng| run.use_a_checkout(rng)));
    if run.plan.faults > 0 {
        for machine in run.machines() {
            roles.push(Box::new(move |rng| run.inject_into_link(machine, rng)));
            roles.push(Box::new(move |rng| run.inject_into_machine(machine, rng)));
        }
    }

    let mut seeds = Rng::with_seed(run.plan.seed);
    let seeds: Vec<_> = roles.iter().map(|_| seeds.u64(..)).collect();
    let play = |n: usize| {
        let outcome = roles[n](Rng::with_seed(seeds[n]));
        outcome.inspect_err(|_| run.has_failed.store(true, Ordering::Relaxed))
    };
    at_once(roles.len(), play).map(drop)
}

impl Tally {
    fn of(record: &Record, conflicts: usize) -> Self {
        let mut tally = Self { conflicts, ..Self::default() };
        for write in record.writes().iter().filter(|write| write.outcome == Outcome::Acknowledged) {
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
