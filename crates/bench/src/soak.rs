//! A daemon's memory under a long, steady load, in a notebook that stays the same size.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::Lab;

const NOTES: usize = 10_000;
const EVERY: Duration = Duration::from_millis(500);
const READINGS: u32 = 6;

/// How many of the new notes there are at a time.
const KEPT: usize = 100;

/// Each turn adds a note, finds it, shows its page, and deletes an older one through the remote.
pub(crate) fn run(lab: &Lab, length: Duration) -> Result<String> {
    let mut corpus = lab.notebook("soak", NOTES)?;
    let daemon = Daemon::start(lab, "soak")?;
    let mut table =
        "| Minutes | Writes | Resident (MiB) | Not mapped files (MiB) |\n|--:|--:|--:|--:|\n"
            .to_owned();
    let (start, mut added, mut turns, mut writes) = (Instant::now(), VecDeque::new(), 0, 0);
    for reading in 1..=READINGS {
        let (mut resident, mut own) = (Vec::new(), Vec::new());
        while start.elapsed() < length * reading / READINGS {
            let note = corpus.next_note()?;
            let path = daemon.add(&note.request())?;
            daemon.search(&note.draft.title, 10)?;
            daemon.page(&format!("/notes/{path}"), &[])?;
            added.push_back(path);
            writes += 1;
            if added.len() > KEPT
                && let Some(old) = added.pop_front()
            {
                let route = format!("/v1/notes/{}", old.replace('/', "%2F"));
                match daemon.send("DELETE", &route, &[], b"")? {
                    (200, _) => writes += 1,
                    (_, refusal) => return Err(refusal.into()),
                }
            }
            resident.push(daemon.memory("VmRSS")?);
            own.push(daemon.memory("RssAnon")?);
            turns += 1;
            thread::sleep((EVERY * turns).saturating_sub(start.elapsed()));
        }
        let [resident, own] =
            [resident, own].map(|readings| readings.iter().sum::<f64>() / readings.len() as f64);
        let minutes = start.elapsed().as_secs_f64() / 60.0;
        let row = format!("| {minutes:.0} | {writes} | {resident:.0} | {own:.0} |\n");
        eprint!("{row}");
        table += &row;
    }
    Ok(table)
}
