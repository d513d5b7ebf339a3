//! A conditional PUT beside a note write, and the same write while many clients follow events.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cairn_note::ETag;
use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::Lab;
use crate::samples::{Samples, TABLE_HEAD};

pub(crate) const SIZES: &[usize] = &[10_000];

const READERS: usize = 500;
/// These connect, and never read again.
const STALLED: usize = 100;

const ROUNDS: usize = 4;

/// A turn lasts at least this long, so that it spans several of the bursts in which events go out.
const TURN: Duration = Duration::from_secs(2);

/// One thread reads for every client, so that the benchmark's own work stays small.
const READ_EVERY: Duration = Duration::from_millis(50);
const READ_DEADLINE: Duration = Duration::from_secs(60);

const PAGE: &str = "pages/plan.md";
const LAST_FILE: &str = "the-last-write.txt";

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut report = format!("### Whole files and event readers\n\n{TABLE_HEAD}");
    for (trial, &notes) in sizes.iter().enumerate() {
        let [write, put, followed] = measure(lab, trial, notes)?;
        let audience = format!("`POST /v1/notes`, {READERS} event readers, {STALLED} stalled");
        report += &write.row(notes, "`POST /v1/notes`", &write);
        report += &put.row(notes, "`PUT /.fs/{path}` with `If-Match`", &write);
        report += &followed.row(notes, &audience, &write);
    }
    Ok(report)
}

/// Two daemons on equal notebooks take turns, and only the second has readers.
fn measure(lab: &Lab, trial: usize, notes: usize) -> Result<[Samples; 3]> {
    eprintln!("files: loading {notes} notes");
    let [seed, alone, followed] =
        ["seed", "alone", "followed"].map(|name| format!("{name}-{trial}"));
    lab.import(&seed, notes)?;
    let start = |folder: &str| {
        lab.clone_detached(&seed, folder)?;
        lab.adopt(folder)?;
        Daemon::start(lab, folder)
    };
    let daemons = [start(&alone)?, start(&followed)?];
    let mut readers = (0..READERS).map(|_| follow(&daemons[1])).collect::<Result<Vec<_>>>()?;
    lab.flush()?;

    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let reading = scope.spawn(|| read_to_last_write(&mut readers[STALLED..], &is_over));
        let times = play(lab, [&alone, &followed], &daemons);
        let deadline = Instant::now() + READ_DEADLINE;
        while times.is_ok() && !reading.is_finished() && Instant::now() < deadline {
            thread::sleep(READ_EVERY);
        }
        is_over.store(true, Ordering::Relaxed);
        let (times, missed) = (times?, reading.join().map_err(|_| "the readers failed")??);
        if missed > 0 {
            return Err(format!("{missed} readers were never told of the last write").into());
        }
        Ok(times)
    })
}

fn play(lab: &Lab, folders: [&str; 2], daemons: &[Daemon; 2]) -> Result<[Samples; 3]> {
    let text = |n: usize| format!("Written as number {n}.\n{}", "A line of a note.\n".repeat(40));
    let mut page = text(0);
    put(&daemons[0], PAGE, &page, ("If-None-Match", "*"))?;
    let (mut times, mut number) = (<[Samples; 3]>::default(), 0);
    for turn in 0..ROUNDS * times.len() {
        let (contender, start) = (turn % times.len(), Instant::now());
        let (folder, daemon) = (folders[contender / 2], &daemons[contender / 2]);
        let mut path = PAGE.to_owned();
        while start.elapsed() < TURN {
            number += 1;
            if contender == 1 {
                let etag = ETag::of(std::mem::replace(&mut page, text(number)).as_bytes());
                let etag = format!("\"{etag}\"");
                times[1].time(|| put(daemon, PAGE, &page, ("If-Match", &etag)))?;
            } else {
                let note = json!({"title": format!("Note {number}"), "body": text(number)});
                path = times[contender].time(|| daemon.add(&note))?;
            }
        }
        lab.wait_for_write(folder, &path, &text(number))?;
    }
    put(&daemons[1], LAST_FILE, "Done", ("If-None-Match", "*"))?;
    Ok(times)
}

fn put(daemon: &Daemon, path: &str, text: &str, condition: (&str, &str)) -> Result<()> {
    match daemon.send("PUT", &format!("/.fs/{path}"), &[condition], text.as_bytes())? {
        (200, _) => Ok(()),
        (status, answer) => Err(format!("PUT {path} answered {status}: {answer}").into()),
    }
}

/// Follows the resumable stream, because it sends every event where `/.events` may send one
/// `resync`.
fn follow(daemon: &Daemon) -> Result<TcpStream> {
    let (host, token) = (daemon.url.trim_start_matches("http://"), &daemon.token);
    let mut stream = TcpStream::connect(host)?;
    let head = format!("GET /v1/events HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}");
    stream.write_all(format!("{head}\r\n\r\n").as_bytes())?;
    let mut status = [0; 12];
    stream.read_exact(&mut status)?;
    if status != *b"HTTP/1.1 200" {
        return Err(format!("the event stream answered {}", status.escape_ascii()).into());
    }
    stream.set_nonblocking(true)?;
    Ok(stream)
}

/// Returns how many had not been told of the last write when it was stopped.
fn read_to_last_write(readers: &mut [TcpStream], stop: &AtomicBool) -> std::io::Result<usize> {
    /// Room for the last event and for those of the derived files after it.
    const TAIL_BYTES: usize = 4096;
    let mut waiting: Vec<_> = readers.iter_mut().map(|stream| (stream, Vec::new())).collect();
    while !waiting.is_empty() && !stop.load(Ordering::Relaxed) {
        for (stream, tail) in &mut waiting {
            match stream.read_to_end(tail) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result.and(Err(ErrorKind::UnexpectedEof.into())),
            }
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        waiting.retain(|(_, tail)| !String::from_utf8_lossy(tail).contains(LAST_FILE));
        thread::sleep(READ_EVERY);
    }
    Ok(waiting.len())
}
