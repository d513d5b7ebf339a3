//! Appends to one page: in a large flat folder beside a small one, and the room that many take.

use chrono::Utc;
use serde_json::json;

use crate::Result;
use crate::corpus::Corpus;
use crate::daemon::Daemon;
use crate::lab::{Lab, at_once, output};
use crate::samples::Samples;
use crate::table::Table;
use crate::table::Target::AtMost;

pub(crate) const SIZES: &[usize] = &[2_000, 20_000];

const LOG: &str = "log.md";
const ROUNDS: usize = 25;
const MANY: usize = 10_000;
const WRITERS: usize = 8;

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut table = Table::default();
    let [small, large] = *sizes else { return Err("give two sizes".into()) };
    for (how, has_remote) in [("An append", false), ("A published append", true)] {
        let folders = [small, large].map(|pages| format!("flat-{pages}-{has_remote}"));
        let mut times = <[Samples; 2]>::default();
        let daemons = [
            flat_folder(lab, &folders[0], small, has_remote)?,
            flat_folder(lab, &folders[1], large, has_remote)?,
        ];
        lab.flush()?;
        for round in 0..ROUNDS {
            for ((daemon, folder), times) in daemons.iter().zip(&folders).zip(&mut times) {
                times.time(|| append(daemon, round))?;
                lab.wait_for_write(folder, LOG, &line(round))?;
            }
        }
        let measure = format!("{how}, in a flat folder of {large} ÷ of {small}");
        table.times(&measure, &times[1], &times[0], AtMost(2.0));
    }
    many(lab, &mut table)?;
    Ok(table.to_string())
}

fn flat_folder(lab: &Lab, folder: &str, pages: usize, has_remote: bool) -> Result<Daemon> {
    let notes = Corpus::new(pages, Utc::now()).next_notes(pages)?;
    let mut pages = vec![(LOG.to_owned(), "# Log\n\n".to_owned())];
    for note in notes {
        pages.push((note.path.name().into(), String::from_utf8(note.bytes)?));
    }
    lab.adopt_pages(folder, &pages)?;
    if has_remote {
        lab.git("", &["clone", "--quiet", "--bare", folder, &format!("{folder}.git")])?;
        lab.git(folder, &["remote", "add", "origin", &format!("../{folder}.git")])?;
    }
    output(lab.cairn(folder).arg("sync"))?;
    let daemon = Daemon::start(lab, folder)?;
    daemon.search("deploy", 1).map(|_| daemon)
}

fn many(lab: &Lab, table: &mut Table) -> Result<()> {
    let daemon = flat_folder(lab, "many", 0, false)?;
    at_once(WRITERS, |n| {
        (n..MANY).step_by(WRITERS).try_for_each(|number| append(&daemon, number))
    })?;
    daemon.stop()?;
    let lines = lab.committed("many", LOG)?.matches("- Checked").count();
    if lines != MANY {
        return Err(format!("{MANY} appends left {lines} lines").into());
    }
    let as_left = lab.megabytes("many/.git/objects");
    lab.git("many", &["gc", "--quiet"])?;
    let measure = format!("The objects of {MANY} appends ÷ what `git gc` leaves of them");
    table.ratio(&measure, (as_left, lab.megabytes("many/.git/objects")), "MB", AtMost(3.0));
    Ok(())
}

fn append(daemon: &Daemon, number: usize) -> Result<()> {
    let request = json!({"op": "append", "text": line(number)});
    daemon.post(&format!("/v1/notes/{LOG}/edits"), &request, 200).map(drop)
}

fn line(number: usize) -> String {
    format!("- Checked in round {number}.")
}
