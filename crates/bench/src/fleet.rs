//! Daemons that share one remote, each under steady writes: how long until all have a note.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, at_once, output};
use crate::samples::Samples;

/// How many seconds the remote takes over each push.
const DELAY: f64 = 0.5;

const NOTES: usize = 1_000;
const EVERY: Duration = Duration::from_millis(500);
const WRITES_EACH: u32 = 60;
const LOOK_EVERY: Duration = Duration::from_millis(25);
const STARVED: Duration = Duration::from_secs(180);

pub(crate) fn run(lab: &Lab, counts: &[usize]) -> Result<String> {
    let mut table = "| Daemons | Inboxes | Pushes taken a second | Pushes that lost | \
        Until all have a note (s) | Its p99 | The slowest daemon's median | Processors busy |\n\
        |--:|---|--:|--:|--:|--:|--:|--:|\n"
        .to_owned();
    for inboxes in [true, false] {
        for &daemons in counts {
            let row = measure(lab, daemons, inboxes)?;
            eprint!("{row}");
            table += &row;
        }
    }
    Ok(table)
}

/// The machine's clock ticks so far: those spent working, and all.
fn ticks() -> Result<[f64; 2]> {
    let stat = fs::read_to_string("/proc/stat")?;
    let kinds = stat.split_whitespace().skip(1).take(8).map(str::parse::<f64>);
    let kinds = kinds.collect::<std::result::Result<Vec<_>, _>>()?;
    let (all, waiting) = (kinds.iter().sum::<f64>(), kinds[3] + kinds[4]);
    Ok([all - waiting, all])
}

fn measure(lab: &Lab, count: usize, inboxes: bool) -> Result<String> {
    let first = format!("fleet-{count}-{inboxes}");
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
    for (hook, rest) in [("pre-receive", format!("sleep {DELAY}")), ("post-receive", String::new())]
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

    let (start, ticks_before) = (Instant::now(), ticks()?);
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

    let [busy, ticks] = ticks()?;
    let calls = |hook: &str| fs::read(lab.path(&remote).join(hook)).map(|bytes| bytes.len() as f64);
    let (offered, taken) = (calls("pre-receive")?, calls("post-receive")?);
    let slowest = delays.iter().map(Samples::median).fold(0.0, f64::max) / 1000.0;
    let all = Samples::from_iter(delays);
    Ok(format!(
        "| {count} | {} | {:.1} | {:.0}% | {:.1} | {:.1} | {slowest:.1} | {:.0}% |\n",
        if inboxes { "on" } else { "off" },
        taken / start.elapsed().as_secs_f64(),
        100.0 * (1.0 - taken / offered),
        all.median() / 1000.0,
        all.percentile(99) / 1000.0,
        100.0 * (busy - ticks_before[0]) / (ticks - ticks_before[1]),
    ))
}
