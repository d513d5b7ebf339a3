//! An uncontended, published append through the daemon, beside the same by hand with git.

use std::fs::OpenOptions;
use std::io::Write;

use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{self, Lab};
use crate::samples::{Samples, TABLE_HEAD};

pub(crate) const SIZES: &[usize] = &[10_000];

/// A round is one edit each way, so that no edit meets the background work of the one before.
const ROUNDS: usize = 15;

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut report = format!("### One published append\n\n{TABLE_HEAD}");
    for (trial, &notes) in sizes.iter().enumerate() {
        let [cairn, git] = measure(lab, trial, notes)?;
        report += &cairn.row(notes, "`POST /v1/notes/{ref}/edits`, published", &cairn);
        report += &git.row(notes, "`git pull --rebase`, edit, `git commit`, `git push`", &cairn);
    }
    Ok(report)
}

/// The times of Cairn and of git. Each has a bare remote of its own, and so nothing to fetch.
fn measure(lab: &Lab, trial: usize, notes: usize) -> Result<[Samples; 2]> {
    eprintln!("edit: loading {notes} notes");
    let [notebook, plain] = ["cairn", "git"].map(|name| format!("{name}-{trial}"));
    let remotes = [&notebook, &plain].map(|folder| format!("{folder}.git"));
    let corpus = lab.import(&remotes[0], notes)?;
    lab.git("", &["clone", "--bare", &remotes[0], &remotes[1]])?;
    lab.git("", &["clone", &remotes[0], &notebook])?;
    lab.git("", &["clone", &remotes[1], &plain])?;
    lab.adopt(&notebook)?;
    lab::output(lab.cairn(&notebook).arg("sync"))?;
    let daemon = Daemon::start(lab, &notebook)?;
    lab.flush()?;

    let note = corpus.paths().last().ok_or("there is no note to edit")?;
    let (path, route) = (note.as_str(), format!("/v1/notes/{}/edits", note.id()));
    let line = |round: usize| format!("- Checked in round {round}.");
    let play = |round: usize, [cairn, git]: &mut [Samples; 2]| -> Result<()> {
        let line = line(round);
        let request = json!({ "op": "append", "text": line, "publish": true });
        let receipt = cairn.time(|| daemon.post(&route, &request, 200))?;
        if receipt["published"] != true || !lab.committed(&remotes[0], path)?.contains(&line) {
            return Err(format!("an edit was answered before the remote had it: {receipt}").into());
        }
        lab.wait_for_write(&notebook, path, &line)?;
        git.time(|| {
            lab.git(&plain, &["pull", "--quiet", "--rebase"])?;
            let mut file = OpenOptions::new().append(true).open(lab.path(&plain).join(path))?;
            writeln!(file, "{line}")?;
            lab.git(&plain, &["commit", "--quiet", "--all", "--message", "Append a line"])?;
            lab.git(&plain, &["push", "--quiet"]).map(drop)
        })
    };
    // Round 0 fills the caches and is not counted.
    play(0, &mut Default::default())?;
    let mut times = Default::default();
    for round in 1..=ROUNDS {
        play(round, &mut times)?;
    }

    for remote in &remotes {
        let text = lab.committed(remote, path)?;
        if let Some(line) = (0..=ROUNDS).map(line).find(|line| text.matches(line).count() != 1) {
            return Err(format!("{remote} does not have \"{line}\" exactly once").into());
        }
    }
    Ok(times)
}
