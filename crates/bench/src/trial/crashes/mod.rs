//! Crash points: one piece of work is recorded, and recovered from as if it had stopped at each
//! system call that touches the disk.

mod disk;
mod script;
mod trace;

use std::collections::HashSet;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use fastrand::Rng;

use self::disk::{Crash, Disk, Image};
use self::script::{CLONE, REMOTE, Recording, STAGE};
use self::trace::Step;
use super::checker::check_folder;
use super::record::{Outcome, Write};
use super::request::Request;
use crate::Result;
use crate::lab::{Lab, at_once, output};

/// After so many, a thread gives up.
const FAILURES_EACH: usize = 8;

/// One search for a crash that Cairn does not recover from.
#[derive(Clone, Copy, Debug)]
pub struct Crashes {
    /// Decides what an uneven power cut leaves, and which states a sample has.
    pub seed: u64,
    /// Recover from only so many of the states, besides a power cut just after each answer.
    pub sample: Option<usize>,
    /// A system call, such as `fdatasync`, that is skipped to show that the checker can fail.
    pub skipped: Option<&'static str>,
}

/// What one crash left.
struct State {
    name: String,
    image: Image,
    /// How many requests had been answered.
    answered: usize,
}

impl Crashes {
    /// Runs the program `cairn` in a new folder under `parent`, and says what was tried.
    pub fn run(self, parent: &Path, cairn: &Path) -> Result<String> {
        super::in_lab((parent, cairn), self.seed, |lab| {
            let mut recording = script::record(lab, self.skipped)?;
            let (steps, states) = self.states(lab, &mut recording)?;
            let threads = std::thread::available_parallelism()?.get();
            let failures = at_once(threads, |thread| {
                let failure = |state: &State| {
                    recover(lab, &recording, state)
                        .err()
                        .map(|why| format!("after {}: {why}", state.name))
                };
                let own = states.iter().skip(thread).step_by(threads);
                Ok(Vec::from_iter(own.filter_map(failure).take(FAILURES_EACH)))
            })?;
            if failures.iter().any(|failures| !failures.is_empty()) {
                return Err(failures.concat().join("\n").into());
            }
            Ok(format!("{steps} system calls; recovered from {} distinct states", states.len()))
        })
    }

    /// Returns how many steps touched the disk, and the states to recover from.
    fn states(self, lab: &Lab, recording: &mut Recording) -> Result<(usize, Vec<State>)> {
        let Recording { disk, steps, requests, .. } = recording;
        let (mut rng, hasher, mut seen) =
            (Rng::with_seed(self.seed), RandomState::new(), HashSet::new());
        let (mut number, mut answered, mut always, mut others) = (0, 0, Vec::new(), Vec::new());
        let mut listing = String::new();
        for (at, step) in steps.iter().enumerate() {
            if disk.take(step).is_none() {
                continue;
            }
            number += 1;
            answered += usize::from(*step == Step::Answer);
            listing += &format!("{number} {:.300}\n", format!("{step:?}"));
            let mut crashes = vec![("kill", Crash::Kill), ("power-cut", Crash::PowerCut)];
            // The most is at stake just before a sync.
            if matches!(steps.get(at + 1), Some(Step::Sync(_))) || *step == Step::Answer {
                crashes.push(("uneven-power-cut", Crash::UnevenPowerCut(rng.u64(..))));
            }
            for (name, crash) in crashes {
                // The remote is another machine, where git lives on to tidy up.
                let mut image = disk.image(REMOTE, Crash::Kill);
                image.0.retain(|path, _| !is_lock(path));
                image.0.extend(disk.image(CLONE, crash).0);
                let telling = Vec::from_iter(image.0.iter().filter(|(path, _)| matters(path)));
                if seen.insert(hasher.hash_one((telling, answered))) {
                    let is_vital = *step == Step::Answer && matches!(crash, Crash::PowerCut);
                    let state = State { name: format!("{name}-{number}"), image, answered };
                    if is_vital { always.push(state) } else { others.push(state) }
                }
            }
        }
        fs::write(lab.path("steps.txt"), listing)?;

        let [replayed, real] =
            [&*disk, &Disk::of(&lab.path(STAGE))?].map(|disk| disk.image("", Crash::Kill));
        if let Some(path) = replayed.difference(&real) {
            return Err(format!("the trace does not account for {}", path.display()).into());
        }
        if answered != requests.len() {
            let asked = requests.len();
            return Err(format!("the trace has {answered} answers to {asked} requests").into());
        }
        rng.shuffle(&mut others);
        always.extend(others.into_iter().take(self.sample.unwrap_or(usize::MAX)));
        Ok((number, always))
    }
}

fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lock")
}

/// Whether a change to this file makes a new state. Nothing reads scratch files after a crash.
fn matters(path: &Path) -> bool {
    let text = path.to_string_lossy();
    if path.starts_with(REMOTE) {
        return text.contains("/refs/");
    }
    let scratch = ["/cairn/tmp", "/cairn-socket-", "/tmp_", "/.tmp"];
    !scratch.iter().any(|part| text.contains(part))
}

/// The client repeats its request while the remote is out of reach. One sync must do the rest.
fn recover(lab: &Lab, recording: &Recording, state: &State) -> Result<()> {
    let (root, clone) = (lab.path(&state.name), format!("{}/{CLONE}", state.name));
    state.image.write_to(&root)?;
    let cairn = |arguments: &[&str]| output(lab.cairn(&clone).args(arguments));
    let git = |arguments: &[&str]| lab.git(&clone, arguments);

    let (answered, unanswered) = recording.requests.split_at(state.answered);
    let as_write = |request: &Request| request.as_write(CLONE, Outcome::Acknowledged);
    let mut writes: Vec<Write> =
        recording.earlier.iter().cloned().chain(answered.iter().map(as_write)).collect();
    if let Some(request) = unanswered.first() {
        fs::rename(root.join(REMOTE), root.join("away"))?;
        let repeated =
            output(lab.cairn(&clone).args(request.arguments(&script::key(state.answered))));
        fs::rename(root.join("away"), root.join(REMOTE))?;
        let outcome = repeated.map_or(Outcome::Unknown, |_| Outcome::Acknowledged);
        writes.push(request.as_write(CLONE, outcome));
    }
    cairn(&["sync"])?;

    check_folder(&writes, &lab.path(&clone))?;
    let expect = |what: &str, found: String, expected: &str| match found == expected {
        true => Ok(()),
        false => Err(format!("{what}: {found:?}, not {expected:?}")),
    };
    expect("git status", git(&["status", "--porcelain"])?, "")?;
    let published = lab.git(&format!("{}/{REMOTE}", state.name), &["rev-parse", "main"])?;
    expect("the branch", git(&["rev-parse", "main"])?, &published)?;
    // A file that lagged or was torn must not have been taken for a person's edit.
    let saves = git(&["log", "--author=External", "--format=%s"])?;
    expect("the number of saves", saves.lines().count().to_string(), "2")?;
    let mut files = walkdir::WalkDir::new(lab.path(&clone).join(".git")).into_iter().flatten();
    let is_gits_lock =
        |path: &Path| is_lock(path) && !path.to_string_lossy().contains("/cairn/cache/");
    let lock = files.find(|file| is_gits_lock(file.path()));
    expect("a lock", lock.map(|file| file.path().display().to_string()).unwrap_or_default(), "")?;
    git(&["fsck", "--strict"])?;
    cairn(&["search", "fact"])?;
    cairn(&["index", "--check"])?;
    Ok(fs::remove_dir_all(root)?)
}
