//! The piece of work that is recorded: every kind of write, a sync with a conflict, and a shutdown.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::disk::Disk;
use super::trace;
use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, output};
use crate::trial::record::{Mark, Outcome, Record, Write};
use crate::trial::request::{Request, line, outcome_of, text};

/// The folder that holds the clone and its remote.
pub(super) const STAGE: &str = "stage";
pub(super) const CLONE: &str = "ana";
pub(super) const REMOTE: &str = "remote.git";

pub(super) struct Recording {
    /// As it was before the daemon started.
    pub(super) disk: Disk,
    /// What had been written by then.
    pub(super) earlier: Vec<Write>,
    /// Each was answered before the next was sent.
    pub(super) requests: Vec<Request>,
    pub(super) steps: Vec<trace::Step>,
}

pub(super) fn key(request: usize) -> String {
    format!("key-{request}")
}

/// With `skipped`, that system call returns success without being made.
pub(super) fn record(lab: &Lab, skipped: Option<&str>) -> Result<Recording> {
    let record = Record::new();
    set_up(lab, &record)?;
    let disk = Disk::of(&lab.path(STAGE))?;

    let mut strace = lab.program("strace");
    strace.args(trace::OPTIONS).args(skipped.map(|call| format!("--inject={call}:retval=0")));
    strace.arg("--output").arg(lab.path("trace")).arg(lab.cairn_path());
    strace.arg("-C").arg(lab.path(STAGE).join(CLONE));
    let mut daemon = Daemon::launch(strace, &["--sync-every", "0"], &lab.path("daemon.log"))?;
    let mut requests = Vec::new();
    let played = play(&record, |request| {
        let reply = request.send(&daemon, &key(requests.len()));
        if outcome_of(&reply) != Outcome::Acknowledged {
            return Err(format!("{request:?} gave {reply:?}").into());
        }
        requests.push(request);
        reply
    });

    // The daemon made the first call.
    let trace = || fs::read_to_string(lab.path("trace"));
    let pid = trace()?.split(' ').next().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
    kill_process(pid.ok_or("the trace is empty")?, Signal::TERM)?;
    daemon.process.0.wait()?;
    played?;
    Ok(Recording { disk, earlier: record.writes(), requests, steps: trace::read(&trace()?)? })
}

/// The clone has a save and a commit of its owner's, and the remote has another's changes.
fn set_up(lab: &Lab, record: &Record) -> Result<()> {
    let (ana, remote) = (format!("{STAGE}/{CLONE}"), format!("{STAGE}/{REMOTE}"));
    let save = |folder: &str, path: &str| -> Result<()> {
        let (path, mark) = (lab.path(folder).join(path), record.mark());
        let removes = Mark::all_in(&fs::read_to_string(&path).unwrap_or_default());
        record.add(Write { removes, ..Write::adding("save", &[mark], Outcome::Acknowledged) });
        Ok(fs::write(path, line(mark))?)
    };
    let commit = |folder: &str| {
        lab.git(folder, &["add", "--all"])?;
        lab.git(folder, &["commit", "--message", "By hand"])
    };
    lab.git("", &["init", "--bare", "--template=", &remote])?;
    output(lab.cairn("").args(["init", &ana]))?;
    ["plan.md", "log.md", "old.md"].into_iter().try_for_each(|page| save(&ana, page))?;
    output(lab.cairn(&ana).arg("sync"))?;
    // Each leaves a pack, and with so many the daemon will come to merge them.
    for number in 0..24 {
        output(lab.cairn(&ana).args(["add", &format!("Filler {number}"), "--no-similar"]))?;
    }
    lab.git(&ana, &["remote", "add", "origin", &format!("../{REMOTE}")])?;
    lab.git(&ana, &["push", "origin", "main"])?;

    lab.git("", &["clone", &remote, "ben"])?;
    ["plan.md", "ben.md"].into_iter().try_for_each(|page| save("ben", page))?;
    commit("ben")?;
    lab.git("ben", &["push"])?;
    save(&ana, "committed.md")?;
    commit(&ana)?;
    save(&ana, "plan.md")
}

fn play(record: &Record, mut send: impl FnMut(Request) -> Result<Value>) -> Result<()> {
    let first = text(&send(Request::fact(record.mark(), None))?["id"]);
    let (mark, padding) = (record.mark(), "Several sectors long.\n".repeat(100));
    let long =
        Request::Add { mark, kind: "task", body: format!("{padding}{mark}\n"), supersedes: None };
    let long = text(&send(long)?["id"]);
    send(Request::Append { note: "log.md".into(), mark: record.mark() })?;
    send(Request::fact(record.mark(), Some(first)))?;
    send(Request::Sync)?;

    let open = send(Request::Conflicts)?;
    let resolution =
        Request::resolution(&open["conflicts"][0], 1, |side| send(Request::Show(side)).ok());
    send(resolution.ok_or("the sync filed no conflict")?)?;
    send(Request::Replace { note: long.clone(), old: mark, new: record.mark() })?;
    send(Request::Move { note: long, folder: "done/".into() })?;
    let old = send(Request::Show("old.md".into()))?;
    let (etag, seen) = (text(&old["etag"]), Mark::all_in(&text(&old["body"])));
    send(Request::Delete { note: "old.md".into(), etag, seen })?;
    send(Request::fact(record.mark(), None)).map(drop)
}
