//! `status` in a notebook whose folder also holds many files that nobody has ignored or linked.

use std::fmt::Write as _;
use std::fs;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, output};
use crate::samples::Samples;

pub(crate) const SIZES: &[usize] = &[10_000, 100_000];

const NOTES: usize = 1_000;
const FILES_IN_A_FOLDER: usize = 100;
const ROUNDS: usize = 5;

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut table =
        "| Files | `git status -uall` | `cairn status` | With a daemon |\n|--:|--:|--:|--:|\n"
            .to_owned();
    for &size in sizes {
        let folder = format!("untracked-{size}");
        lab.notebook(&folder, NOTES)?;
        for number in 0..size {
            let place = lab.path(&format!("{folder}/build/{}", number / FILES_IN_A_FOLDER));
            fs::create_dir_all(&place)?;
            fs::write(place.join(format!("{number}.o")), "Built\n")?;
        }
        let status = || match output(lab.cairn(&folder).arg("status"))? {
            text if text.contains("build/0/0.o") => Ok(()),
            text => Err(format!("status names no file that is left out: {text}").into()),
        };
        let [mut git, mut alone, mut served]: [Samples; 3] = Default::default();
        for _ in 0..ROUNDS {
            git.time(|| lab.git(&folder, &["status", "--porcelain", "-uall"]))?;
            alone.time(status)?;
        }
        let daemon = Daemon::start(lab, &folder)?;
        (0..ROUNDS).try_for_each(|_| served.time(status))?;
        daemon.stop()?;
        let [git, alone, served] = [git, alone, served].map(|times| times.median());
        writeln!(table, "| {size} | {git:.0} | {alone:.0} | {served:.0} |")?;
    }
    Ok(table)
}
