//! Daemons that share one remote, each under steady writes: how long until all have a note.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, at_once, output};
use crate::samples::Samples;

/// How many daemons, how many seconds the remote takes over each push, and whether they use inboxes.
const LOADS: [(usize, f64, bool); 5] =
    [(2, 0.5, false), (16, 0.5, false), (2, 0.5, true), (8, 0.5, true), (16, 0.5, true)];

const NOTES: usize = 1_000;
const EVERY: Duration = Duration::from_millis(500);
const WRITES_EACH: u32 = 60;
const LOOK_EVERY: Duration = Duration::from_millis(25);
const STARVED: Duration = Duration::from_secs(180);

pub(crate) fn run(lab: &Lab) -> Result<String> {
    let mut table =
        "| Daemons | The remote's delay (s) | Inboxes | Notes a second | Pushes taken a second | \
        Pushes that lost | Until all have a note (s) | Its p99 | The slowest daemon's median |\n\
        |--:|--:|---|--:|--:|--:|--:|--:|--:|\n"
            .to_owned();
    for (daemons, delay, inboxes) in LOADS {
        let row = measure(lab, daemons, delay, inboxes)?;
        eprint!("{row}");
        table += &row;
    }
    Ok(table)
}

fn measure(lab: &Lab, count: usize, delay: f64, inboxes: bool) -> Result<String> {
    let first = format!("fleet-{count}-{delay}-{inboxes}");
    let (remote, folder) = (format!("{first}.git"), |n: usize| format!("{first}-{n}"));
    lab.notebook(&first, NOTES)?;
    if inboxes {
        let config = lab.path(&first).join(".cairn/config.toml");
        fs::write(&config, fs::read_to_string(&config)? + "[sync]\ninboxes = true\n")?;
    }
    output(lab.cairn(&first).arg("sync"))?;
    let mut daemons = Vec::new();
    for n in 0..count {
        lab.git("", &["clone", "--quiet", &remote, &folder(n)])?;
        let log = lab.path(&format!("{}.log", folder(n)));
        daemons.push(Daemon::launch(lab.cairn(&folder(n)), &["--sync-every", "1"], &log)?);
    }
    // Each hook adds a byte to a file of its name, for a push to the branch.
    for (hook, rest) in [("pre-receive", format!("sleep {delay}")), ("post-receive", String::new())]
    {
        let script = lab.path(&remote).join("hooks").join(hook);
        fs::write(
            &script,
            format!(
                "#!/bin/sh\nread old new name\n[ $name != refs/heads/main ] || echo >>{hook}\n{rest}\n"
            ),
        )?;
        fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
    }

    let start = Instant::now();
    let delays = at_once(count, |n| {
        let (mut delays, mut written, mut on_their_way) = (Samples::default(), 0, Vec::new());
        while written < WRITES_EACH || !on_their_way.is_empty() {
            if written < WRITES_EACH && start.elapsed() > EVERY * written {
                written += 1;
                let note =
                    json!({"title": format!("Fact {written} of {n}"), "body": "Worth knowing."});
                on_their_way.push((daemons[n].add(&note)?, Instant::now()));
            }
            let is_everywhere =
                |path: &str| (0..count).all(|n| lab.path(&folder(n)).join(path).exists());
            let arrived = on_their_way.extract_if(.., |(path, _)| is_everywhere(path));
            arrived.for_each(|(_, sent)| delays.push(sent.elapsed()));
            if on_their_way.first().is_some_and(|(_, sent)| sent.elapsed() > STARVED) {
                return Err(format!("daemon {n} of {count} is starved").into());
            }
            thread::sleep(LOOK_EVERY);
        }
        Ok(delays)
    })?;

    let calls = |hook: &str| fs::read(lab.path(&remote).join(hook)).map(|bytes| bytes.len() as f64);
    let (offered, taken) = (calls("pre-receive")?, calls("post-receive")?);
    let slowest = delays.iter().map(Samples::median).fold(0.0, f64::max) / 1000.0;
    let all = Samples::from_iter(delays);
    Ok(format!(
        "| {count} | {delay} | {} | {:.0} | {:.1} | {:.0}% | {:.1} | {:.1} | {slowest:.1} |\n",
        if inboxes { "on" } else { "off" },
        count as f64 / EVERY.as_secs_f64(),
        taken / start.elapsed().as_secs_f64(),
        100.0 * (1.0 - taken / offered),
        all.median() / 1000.0,
        all.percentile(99) / 1000.0,
    ))
}
