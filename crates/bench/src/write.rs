//! A durable new note through the daemon, beside git and beside the disk's own floor.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::corpus::{Corpus, SampleNote};
use crate::daemon::Daemon;
use crate::lab::Lab;
use crate::samples::{Samples, TABLE_HEAD};
use crate::table::{Table, Target};

pub(crate) const SIZES: &[usize] = &[1_000, 10_000, 100_000];

const ROUNDS: usize = 6;
pub(crate) const WRITES_PER_ROUND: usize = 50;
/// Fewer, since one takes most of a second at 100,000 notes.
const COMMITS_PER_ROUND: usize = 4;

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let trials = measure(lab, sizes)?;
    let mut report = format!("### One new note\n\n{TABLE_HEAD}");
    for trial in &trials {
        let Times { cairn, git, disk } = &trial.times;
        report += &cairn.row(trial.notes, "`POST /v1/notes`", cairn);
        report += &git.row(trial.notes, "`git add`, `git commit`", cairn);
        report += &disk.row(trial.notes, "write, fsync, rename", cairn);
    }
    if let [smallest, .., largest] = &trials[..] {
        let (small, large) = (&smallest.times, &largest.times);
        report += &format!(
            "\n| Median at {} notes ÷ median at {} | Ratio |\n|---|--:|\n\
             | Cairn | {:.2} |\n| git | {:.2} |\n",
            largest.notes,
            smallest.notes,
            large.cairn.median() / small.cairn.median(),
            large.git.median() / small.git.median(),
        );
    }
    Ok(report)
}

/// Smallest first, with their daemons still running.
pub(crate) fn measure<'a>(lab: &'a Lab, sizes: &[usize]) -> Result<Vec<Trial<'a>>> {
    let sizes = BTreeSet::from_iter(sizes);
    let trials = sizes.into_iter().map(|&notes| Trial::load(lab, notes));
    let mut trials = trials.collect::<Result<Vec<_>>>()?;
    lab.flush()?;
    for trial in &mut trials {
        // One of each to fill the caches, and to let git refresh its index after the checkout.
        trial.round(1, 1)?;
        trial.times = Times::default();
    }
    for round in 1..=ROUNDS {
        eprintln!("write: round {round} of {ROUNDS}");
        for trial in &mut trials {
            trial.round(WRITES_PER_ROUND, COMMITS_PER_ROUND)?;
        }
    }
    trials.iter().try_for_each(Trial::verify).map(|()| trials)
}

#[derive(Default)]
pub(crate) struct Times {
    pub(crate) cairn: Samples,
    pub(crate) git: Samples,
    pub(crate) disk: Samples,
}

impl Times {
    /// Starts the others afresh.
    pub(crate) fn of_git_alone(&mut self) -> Self {
        Self { git: std::mem::take(&mut self.git), ..Self::default() }
    }
}

/// The contenders at one size.
pub(crate) struct Trial<'a> {
    lab: &'a Lab,
    pub(crate) notes: usize,
    pub(crate) corpus: Corpus,
    pub(crate) daemon: Daemon,
    /// The folders: the notebook, a clone for plain git, and the repository that both came from.
    pub(crate) notebook: String,
    pub(crate) plain: String,
    pub(crate) seed: String,
    /// The repository, path and body of every note written.
    written: Vec<(String, String, String)>,
    pub(crate) times: Times,
}

impl<'a> Trial<'a> {
    fn load(lab: &'a Lab, notes: usize) -> Result<Self> {
        eprintln!("write: loading {notes} notes");
        let [seed, notebook, plain] =
            ["seed", "cairn", "git"].map(|name| format!("{name}-{notes}"));
        let corpus = lab.import(&seed, notes)?;
        for folder in [&notebook, &plain] {
            lab.clone_detached(&seed, folder)?;
        }
        lab.adopt(&notebook)?;
        let daemon = Daemon::start(lab, &notebook)?;
        // A search waits for the index, whose first build would slow whatever ran beside it.
        daemon.search("deploy", 1)?;
        let (written, times) = Default::default();
        Ok(Trial { lab, notes, corpus, daemon, notebook, plain, seed, written, times })
    }

    pub(crate) fn round(&mut self, writes: usize, commits: usize) -> Result<()> {
        let notes = self.corpus.next_notes(writes)?;
        for note in &notes {
            let request = note.request();
            let path = self.times.cairn.time(|| self.daemon.add(&request))?;
            self.written.push((self.notebook.clone(), path, note.draft.body.clone()));
        }
        if let Some((notebook, path, body)) = self.written.last() {
            self.lab.wait_for_write(notebook, path, body)?;
        }

        let files = self.lab.path(&format!("files-{}", self.notes));
        fs::create_dir_all(&files)?;
        for note in &notes {
            self.times.disk.time(|| save_durably(&files, note))?;
        }

        for note in notes.into_iter().take(commits) {
            commit(self.lab, &self.plain, &note, &mut self.times.git)?;
            self.written.push((self.plain.clone(), note.path.to_string(), note.draft.body));
        }
        Ok(())
    }

    /// Checks that every note is on its branch and in its worktree.
    fn verify(&self) -> Result<()> {
        for (folder, path, body) in &self.written {
            let committed = self.lab.committed(folder, path)?;
            let on_disk = fs::read_to_string(self.lab.path(folder).join(path))?;
            if !committed.ends_with(body) || on_disk != committed {
                return Err(format!("{folder}/{path} is not what was written").into());
            }
        }
        Ok(())
    }
}

/// Saves a note in a plain clone, and times what git takes to commit it.
pub(crate) fn commit(
    lab: &Lab,
    folder: &str,
    note: &SampleNote,
    times: &mut Samples,
) -> Result<()> {
    fs::create_dir_all(lab.path(folder).join(note.path.folder()))?;
    fs::write(lab.path(folder).join(note.path.as_str()), &note.bytes)?;
    times.time(|| {
        lab.git(folder, &["add", note.path.as_str()])?;
        lab.git(folder, &["commit", "--quiet", "--message", &note.draft.title]).map(drop)
    })
}

/// Adds a row for the daemon's memory, after a search.
pub(crate) fn memory(table: &mut Table, daemon: &Daemon, notes: usize, most: f64) -> Result<()> {
    daemon.search("deploy", 10)?;
    let from = format!("{:.0} MiB with them", daemon.memory("VmRSS")?);
    let measure = format!("A daemon's MiB that are not mapped files, at {notes}");
    table.row(&measure, &from, daemon.memory("RssAnon")?, Target::AtMost(most));
    Ok(())
}

/// About the least that any store of files can do for a write.
fn save_durably(folder: &Path, note: &SampleNote) -> Result<()> {
    let temporary = folder.join("new");
    let mut file = File::create(&temporary)?;
    file.write_all(&note.bytes)?;
    file.sync_all()?;
    Ok(fs::rename(temporary, folder.join(note.path.name()))?)
}
