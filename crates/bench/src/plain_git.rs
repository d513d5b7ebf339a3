//! A person's git commands in a daemon's folder, beside an agent that keeps writing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;
use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{self, Lab};

pub(crate) const SIZES: &[usize] = &[1_000];

const TRIES: usize = 100;
const BETWEEN_WRITES: Duration = Duration::from_millis(200);
const WRITES_PER_APPEND: usize = 10;

const LOG: &str = "agents-log.md";
const OWN: &str = "own-page.md";

struct Habit {
    changes_a_file: bool,
    commands: &'static [&'static [&'static str]],
    /// The longest pause before each try, in milliseconds.
    pause: u64,
}

const PULL: &[&str] = &["pull", "--rebase"];

const HABITS: [Habit; 5] = [
    Habit { changes_a_file: false, commands: &[PULL], pause: 600 },
    Habit { changes_a_file: false, commands: &[PULL], pause: 0 },
    Habit { changes_a_file: true, commands: &[&["commit", "-am", "Mine"], PULL], pause: 600 },
    Habit { changes_a_file: true, commands: &[&["stash"], &["stash", "pop"]], pause: 600 },
    Habit { changes_a_file: true, commands: &[&["stash"], &["stash", "pop"]], pause: 0 },
];

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut report = format!(
        "### Plain git beside an agent\n\n\
         | Notes | The person runs | Pause (ms) | Succeed at once, of {TRIES} | Agent's writes |\n|--:|---|--:|--:|--:|\n"
    );
    let trials = sizes.iter().flat_map(|notes| HABITS.iter().map(move |habit| (notes, habit)));
    for (trial, (notes, habit)) in trials.enumerate() {
        let (successes, writes) = measure(lab, &format!("cairn-{trial}"), *notes, habit)?;
        let commands: Vec<_> =
            habit.commands.iter().map(|words| format!("`git {}`", words.join(" "))).collect();
        let (commands, pause) = (commands.join(", "), habit.pause);
        report += &format!("| {notes} | {commands} | up to {pause} | {successes} | {writes} |\n");
    }
    Ok(report)
}

/// How many of the person's tries succeeded, and how many writes the agent made meanwhile.
fn measure(lab: &Lab, folder: &str, notes: usize, habit: &Habit) -> Result<(usize, usize)> {
    lab.notebook(folder, notes)?;
    // As by default. It makes a push linger, and so likelier to meet the person's fetch.
    lab.git(&format!("{folder}.git"), &["config", "receive.autoGc", "true"])?;
    [LOG, OWN].iter().try_for_each(|page| fs::write(lab.path(folder).join(page), "# Page\n"))?;
    lab::output(lab.cairn(folder).arg("sync"))?;
    let (daemon, is_done) = (Daemon::start(lab, folder)?, AtomicBool::new(false));
    let counts = lab::at_once(2, |role| match role {
        0 => {
            let successes = use_git(lab, folder, habit);
            is_done.store(true, Ordering::Relaxed);
            successes
        }
        _ => keep_writing(&daemon, &is_done),
    })?;

    let status = daemon.post("/v1/sync", &json!({}), 200)?;
    let remote = format!("{folder}.git");
    let (log, files) =
        (lab.committed(&remote, LOG)?, lab.git(&remote, &["ls-tree", "-r", "main"])?);
    let is_once = |n: usize| match n % WRITES_PER_APPEND {
        0 => log.matches(&format!("- Line {n}.")).count() == 1,
        _ => files.matches(&format!("-agents-fact-{n}-")).count() == 1,
    };
    let has_own_text = !habit.changes_a_file || lab.committed(&remote, OWN)? == own_text(TRIES);
    if status["conflicts"] != 0 || !has_own_text || !(0..counts[1]).all(is_once) {
        return Err(format!("{remote} does not have every write exactly once: {status}").into());
    }
    Ok((counts[0], counts[1]))
}

fn own_text(round: usize) -> String {
    format!("# Page\n\nDraft {round}\n")
}

fn use_git(lab: &Lab, folder: &str, habit: &Habit) -> Result<usize> {
    let (mut rng, mut successes) = (Rng::with_seed(1), 0);
    for round in 1..=TRIES {
        thread::sleep(Duration::from_millis(rng.u64(..=habit.pause)));
        if habit.changes_a_file {
            fs::write(lab.path(folder).join(OWN), own_text(round))?;
        }
        match habit.commands.iter().try_for_each(|command| lab.git(folder, command).map(drop)) {
            Ok(()) => successes += 1,
            Err(error) => {
                eprintln!("try {round}: {error}");
                let _there_may_be_none = lab.git(folder, &["rebase", "--abort"]);
            }
        }
    }
    Ok(successes)
}

/// Each write has a thread of its own, so that a slow answer does not slow the agent down.
fn keep_writing(daemon: &Daemon, is_done: &AtomicBool) -> Result<usize> {
    let write = |n: usize| match n % WRITES_PER_APPEND {
        0 => {
            let append = json!({"op": "append", "text": format!("- Line {n}.")});
            daemon.post(&format!("/v1/notes/{LOG}/edits"), &append, 200).map(drop)
        }
        _ => daemon.add(&json!({"title": format!("Agents fact {n}")})).map(drop),
    };
    thread::scope(|scope| {
        let (mut writes, mut due) = (Vec::new(), Instant::now());
        while !is_done.load(Ordering::Relaxed) {
            let n = writes.len();
            writes.push(scope.spawn(move || write(n)));
            due += BETWEEN_WRITES;
            thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        let count = writes.len();
        writes
            .into_iter()
            .try_for_each(|write| write.join().map_err(|_| "a thread panicked")?)?;
        Ok(count)
    })
}
