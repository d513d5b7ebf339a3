//! Checkouts that commit to one bucket on a local MinIO: at a planned load, then flat out.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::Result;
use crate::lab::{Lab, output};
use crate::samples::Samples;

const TABLE_HEAD: &str = "\
| Writers | Pace of each | Commits | Failures | Commits a second | Median (ms) | p99 (ms) |\n\
|--:|---|--:|--:|--:|--:|--:|\n";

const MINUTE: Duration = Duration::from_secs(60);

/// Writers, the time between one's commits, and how long they go on.
const LOADS: [(usize, Duration, Duration); 4] = [
    (100, MINUTE, Duration::from_secs(180)),
    (1, Duration::ZERO, Duration::from_secs(15)),
    (4, Duration::ZERO, Duration::from_secs(15)),
    (16, Duration::ZERO, Duration::from_secs(15)),
];

const KEY: &str = "benchmark";

struct Store<'a> {
    lab: &'a Lab,
    server: Child,
    address: String,
}

pub(crate) fn run(lab: &Lab) -> Result<String> {
    let (store, mut table) = (Store::start(lab)?, TABLE_HEAD.to_owned());
    for (writers, every, length) in LOADS {
        table += &store.measure(writers, every, length)?;
    }
    Ok(table)
}

impl<'a> Store<'a> {
    fn start(lab: &'a Lab) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        fs::create_dir_all(lab.path("minio/notes"))?;
        let mut server = Command::new("minio");
        server.envs([
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
            ("MINIO_CALLHOME_ENABLE", "off"),
        ]);
        server
            .envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", KEY)])
            .env("HOME", lab.path(""));
        server.args(["server", "--quiet", "--address", &address]).arg(lab.path("minio"));
        let server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut store =
            Self { lab, server: server.map_err(|error| format!("minio: {error}"))?, address };
        while TcpStream::connect(&store.address).is_err() {
            if store.server.try_wait()?.is_some() {
                return Err("minio did not start".into());
            }
            thread::sleep(Duration::from_millis(50));
        }
        Ok(store)
    }

    fn cairn(&self, arguments: &[&str]) -> Result<String> {
        let mut cairn = self.lab.cairn("");
        cairn.envs([("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", KEY)]);
        output(cairn.env("AWS_ENDPOINT_URL", format!("http://{}", self.address)).args(arguments))
    }

    fn measure(&self, writers: usize, every: Duration, length: Duration) -> Result<String> {
        let (url, folder) = (format!("s3://notes/{writers}"), |n| format!("{writers}-{n}"));
        (0..writers)
            .try_for_each(|n| self.cairn(&["pull", &folder(n), "--remote", &url]).map(drop))?;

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
                    fs::write(self.lab.path(&folder(n)).join(&path), text)?;
                    self.cairn(&["commit", &folder(n), "-m", "Add a note"])
                };
                match samples.time(commit) {
                    Ok(_) => paths.push(path),
                    Err(_) => failures += 1,
                }
            }
            (samples, failures, paths)
        };
        let results: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..writers).map(|n| scope.spawn(move || write(n))).collect();
            threads.into_iter().map(|thread| thread.join()).collect()
        });
        let seconds = start.elapsed().as_secs_f64();

        self.cairn(&["clone", &url, &folder(writers)])?;
        let (mut all, mut failed) = (Samples::default(), 0);
        for result in results {
            let (samples, failures, paths) = result.map_err(|_| "a writer panicked")?;
            if let Some(lost) =
                paths.iter().find(|it| !self.lab.path(&folder(writers)).join(it).exists())
            {
                return Err(format!("{lost} is not in a fresh clone").into());
            }
            all.extend(samples);
            failed += failures;
        }
        let pace = if every.is_zero() { "flat out" } else { "one a minute" };
        let (count, median, p99) = (all.count(), all.median(), all.percentile(99));
        let rate = count as f64 / seconds;
        Ok(format!(
            "| {writers} | {pace} | {count} | {failed} | {rate:.1} | {median:.0} | {p99:.0} |\n"
        ))
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        // These fail only if the server is gone already.
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
