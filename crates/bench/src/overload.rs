//! Far more than a daemon can take, with a watch on its memory, beside one client who behaves.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, at_once, output};
use crate::samples::Samples;

/// The run fails if the daemon is ever resident with more.
const CAP_MIB: f64 = 1024.0;

const LENGTH: Duration = Duration::from_secs(10);
const ATTACHMENT: usize = 40 << 20;

/// What a crowd got: how long each refusal took, and how many requests were served.
type Answers = (Samples, usize);

pub(crate) fn run(lab: &Lab) -> Result<String> {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    output(lab.cairn("").args(["init", "loaded"]))?;
    let daemon = Daemon::launch(lab.cairn("loaded"), &[], &lab.path("loaded.log"))?;
    let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(ATTACHMENT).collect();
    daemon.send("PUT", "/.fs/large.bin", &[], &noise)?;

    let head = |line: &str, length: usize| {
        let token = &daemon.token;
        format!(
            "{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
        )
    };
    let note = |bytes: usize| {
        let body =
            json!({"title": format!("{}", fastrand::u64(..)), "body": "word ".repeat(bytes / 5)});
        let body = body.to_string();
        head("POST /v1/notes", body.len()) + &body
    };
    let upload = [head("PUT /.fs/large.bin", ATTACHMENT).as_bytes(), &noise].concat();
    let loads: [(&str, &(dyn Fn() -> Result<Answers> + Sync)); 7] = [
        ("None", &|| stall(&daemon, 0, "")),
        ("3,000 that stop in their headers", &|| {
            stall(&daemon, 3000, "POST /v1/notes HTTP/1.1\r\n")
        }),
        ("3,000 that stop in their bodies", &|| stall(&daemon, 3000, &head("POST /v1/notes", 100))),
        ("200 that ask for 40 MiB and read none", &|| {
            stall(&daemon, 200, &head("GET /.fs/large.bin", 0))
        }),
        ("200 that upload 40 MiB, over and over", &|| {
            flood(&daemon, 200, |stream| stream.write_all(&upload))
        }),
        ("2,000 that add notes", &|| {
            flood(&daemon, 2000, |stream| stream.write_all(note(500).as_bytes()))
        }),
        ("200 that add notes of 3 MiB", &|| {
            flood(&daemon, 200, |stream| stream.write_all(note(3 << 20).as_bytes()))
        }),
    ];

    let mut table =
        "| Other clients | Served | Refused | A refusal (ms) | One client's write (ms) | \
        Its refusals | Peak so far (MiB) |\n|---|--:|--:|--:|--:|--:|--:|\n"
            .to_owned();
    for (name, load) in loads {
        let is_over = AtomicBool::new(false);
        let both = at_once(2, |n| match n {
            0 => (load(), is_over.store(true, Ordering::SeqCst)).0,
            _ => behave(&daemon, &is_over),
        })?;
        let [(refusals, served), (writes, refused)] = &both[..] else { continue };
        let log = || std::fs::read_to_string(lab.path("loaded.log")).unwrap_or_default();
        let peak = daemon.memory("VmHWM").map_err(|gone| format!("{gone}: {}", log()))?;
        let count = refusals.count();
        let refusal = if count == 0 { String::new() } else { format!("{:.1}", refusals.median()) };
        let row = format!(
            "| {name} | {served} | {count} | {refusal} | {:.1} | {refused} | {peak:.0} |\n",
            writes.median()
        );
        eprint!("{row}");
        if peak > CAP_MIB {
            return Err(format!("the daemon was resident with {peak:.0} MiB").into());
        }
        table += &row;
    }
    Ok(table)
}

/// Returns how long each write took, and how many were refused.
fn behave(daemon: &Daemon, is_over: &AtomicBool) -> Result<(Samples, usize)> {
    let (mut writes, mut refused) = (Samples::default(), 0);
    while !is_over.load(Ordering::SeqCst) {
        let note = json!({"title": format!("Polite {}", fastrand::u64(..))});
        refused += usize::from(writes.time(|| daemon.add(&note)).is_err());
        thread::sleep(Duration::from_millis(100));
    }
    Ok((writes, refused))
}

fn connect(daemon: &Daemon) -> std::io::Result<TcpStream> {
    TcpStream::connect(daemon.url.trim_start_matches("http://"))
}

fn stall(daemon: &Daemon, clients: usize, start: &str) -> Result<Answers> {
    let begin = |_| {
        connect(daemon).and_then(|mut stream| stream.write_all(start.as_bytes()).map(|()| stream))
    };
    let _open: Vec<_> = (0..clients).map(begin).collect();
    thread::sleep(LENGTH);
    Ok(Answers::default())
}

fn flood(
    daemon: &Daemon,
    clients: usize,
    send: impl Fn(&mut TcpStream) -> std::io::Result<()> + Sync,
) -> Result<Answers> {
    let start = Instant::now();
    let each = at_once(clients, |_| {
        let (mut refusals, mut served) = Answers::default();
        while start.elapsed() < LENGTH {
            let (mut stream, mut status, began) = (connect(daemon)?, [0; 10], Instant::now());
            // A refusal may come, and the connection close, before all has been sent.
            match send(&mut stream).and_then(|()| stream.read_exact(&mut status)) {
                Ok(()) if &status == b"HTTP/1.1 2" => served += 1,
                _ => {
                    refusals.push(began.elapsed());
                    // As `Retry-After` asks.
                    thread::sleep(Duration::from_secs(1));
                }
            }
        }
        Ok((refusals, served))
    })?;
    let served = each.iter().map(|(_, served)| served).sum();
    Ok((each.into_iter().map(|(refusals, _)| refusals).collect(), served))
}
