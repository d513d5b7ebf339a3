//! What was asked of the notebook, and what it answered.
//!
//! Every write puts a *mark* into the notebook, a word that no other write uses. One that replaces
//! or deletes text names the marks that it saw there. No other mark may ever go.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const MARK_START: &str = "mk";
const MARK_END: char = 'q';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Mark(usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Outcome {
    Acknowledged,
    Refused,
    /// No answer came, so it may have been made or not.
    #[default]
    Unknown,
}

#[derive(Clone, Default)]
pub(super) struct Write {
    pub(super) what: String,
    pub(super) adds: Vec<Mark>,
    pub(super) removes: Vec<Mark>,
    /// What it removes has to stay away, unless a conflict says otherwise.
    pub(super) is_deletion: bool,
    pub(super) outcome: Outcome,
}

pub(super) struct Record {
    start: Instant,
    marks: AtomicUsize,
    acknowledged: AtomicUsize,
    /// In the order in which they ended.
    writes: Mutex<Vec<(Duration, Write)>>,
    /// Each with its machine and its kind.
    faults: Mutex<Vec<(Duration, String, &'static str)>>,
}

impl Mark {
    /// Each mark in `text`, as often as it is there.
    pub(super) fn all_in(text: &str) -> Vec<Self> {
        let number = |rest: &str| rest.split_once(MARK_END)?.0.parse().ok();
        text.split(MARK_START).skip(1).filter_map(number).map(Self).collect()
    }

    pub(super) fn number(self) -> usize {
        self.0
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{MARK_START}{}{MARK_END}", self.0)
    }
}

impl Write {
    pub(super) fn adding(what: impl Into<String>, adds: &[Mark], outcome: Outcome) -> Self {
        Self { what: what.into(), adds: adds.into(), outcome, ..Self::default() }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.outcome, self.what)?;
        self.adds.iter().try_for_each(|mark| write!(formatter, " +{mark}"))?;
        self.removes.iter().try_for_each(|mark| write!(formatter, " -{mark}"))
    }
}

impl Record {
    pub(super) fn new() -> Self {
        let (marks, acknowledged, writes, faults) = Default::default();
        Self { start: Instant::now(), marks, acknowledged, writes, faults }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.marks.fetch_add(1, Ordering::Relaxed))
    }

    pub(super) fn add(&self, write: Write) {
        self.acknowledged
            .fetch_add((write.outcome == Outcome::Acknowledged).into(), Ordering::Relaxed);
        self.writes.lock().push((self.start.elapsed(), write));
    }

    pub(super) fn add_fault(&self, machine: &str, kind: &'static str) {
        self.faults.lock().push((self.start.elapsed(), machine.into(), kind));
    }

    pub(super) fn acknowledged(&self) -> usize {
        self.acknowledged.load(Ordering::Relaxed)
    }

    pub(super) fn writes(&self) -> Vec<Write> {
        self.writes.lock().iter().map(|(_, write)| write.clone()).collect()
    }

    pub(super) fn faults(&self) -> Vec<&'static str> {
        self.faults.lock().iter().map(|(_, _, kind)| *kind).collect()
    }
}

impl fmt::Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<_> =
            self.writes.lock().iter().map(|(at, write)| (*at, write.to_string())).collect();
        for (at, machine, kind) in self.faults.lock().iter() {
            lines.push((*at, format!("Fault: {machine} {kind}")));
        }
        lines.sort();
        lines
            .iter()
            .try_for_each(|(at, line)| writeln!(formatter, "{:9.3} {line}", at.as_secs_f64()))
    }
}
