//! Checkouts that commit to one bucket on a local MinIO: at a planned load, then flat out.

use std::net::SocketAddr;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::lab::{Lab, at_once, output};
use crate::samples::Samples;
use crate::{Result, minio};

const TABLE_HEAD: &str = "\
| Writers | Pace of each | Commits | Failures | Commits a second | Median (ms) | p99 (ms) |\n\
|--:|---|--:|--:|--:|--:|--:|\n";

const MINUTE: Duration = Duration::from_secs(60);

/// Writers, the time between one's commits, and how long they go on.
type Load = (usize, Duration, Duration);

const LOADS: [Load; 4] = [
    (100, MINUTE, Duration::from_secs(180)),
    (1, Duration::ZERO, Duration::from_secs(15)),
    (4, Duration::ZERO, Duration::from_secs(15)),
    (16, Duration::ZERO, Duration::from_secs(15)),
];

pub(crate) fn run(lab: &Lab) -> Result<String> {
    let (_server, address) = minio::start(lab)?;
    let rows = LOADS.into_iter().map(|load| measure(lab, address, load));
    Ok(TABLE_HEAD.to_owned() + &rows.collect::<Result<String>>()?)
}

fn measure(lab: &Lab, address: SocketAddr, (writers, every, length): Load) -> Result<String> {
    let cairn = |words: &[&str]| output(lab.cairn("").envs(minio::settings(address)).args(words));
    let (url, folder) = (format!("s3://notes/{writers}"), |n| format!("{writers}-{n}"));
    (0..writers).try_for_each(|n| cairn(&["pull", &folder(n), "--remote", &url]).map(drop))?;

    let start = Instant::now();
    let write = |n: usize| {
        let (mut samples, mut failures, mut paths) = (Samples::default(), 0, Vec::new());
        let mut due = every.mul_f64(fastrand::Rng::with_seed(n as u64).f64());
        while due.max(start.elapsed()) < length {
            thread::sleep(due.saturating_sub(start.elapsed()));
            due += every;
            let path = format!("{n}-{}.md", paths.len() + failures);
            let text: String = (0..1000).map(|_| fastrand::lowercase()).collect();
            let commit = || {
                fs::write(lab.path(&folder(n)).join(&path), text)?;
                cairn(&["commit", &folder(n), "-m", "Add a note"])
            };
            match samples.time(commit) {
                Ok(_) => paths.push(path),
                Err(_) => failures += 1,
            }
        }
        Ok((samples, failures, paths))
    };
    let results = at_once(writers, write)?;
    let seconds = start.elapsed().as_secs_f64();

    cairn(&["clone", &url, &folder(writers)])?;
    let (fresh, mut paths) =
        (lab.path(&folder(writers)), results.iter().flat_map(|(_, _, paths)| paths));
    if let Some(lost) = paths.find(|path| !fresh.join(path).exists()) {
        return Err(format!("{lost} is not in a fresh clone").into());
    }
    let failed: usize = results.iter().map(|(_, failures, _)| failures).sum();
    let all: Samples = results.into_iter().map(|(samples, ..)| samples).collect();
    let pace = if every.is_zero() { "flat out" } else { "one a minute" };
    let (count, median, p99) = (all.count(), all.median(), all.percentile(99));
    let rate = count as f64 / seconds;
    Ok(format!(
        "| {writers} | {pace} | {count} | {failed} | {rate:.1} | {median:.0} | {p99:.0} |\n"
    ))
}
