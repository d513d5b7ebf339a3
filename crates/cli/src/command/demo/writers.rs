//! The demo's second part: two daemons and a remote, showing the three ways that writes meet.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::{env, fs};

use cairn_api::{Client, Edit, EditNote, Error, NewNote, SyncOptions, WriteOptions};
use serde::Deserialize;

use super::process::{run, run_by};
use crate::command::serve::failed;

const PLAN: &str = "Launch plan.md";

/// Someone with a clone and a daemon.
pub(super) struct Writer {
    pub(super) name: &'static str,
    folder: PathBuf,
    daemon: Child,
    client: Client,
    pub(super) sign_in: String,
}

#[derive(Deserialize)]
struct Ready {
    url: String,
    sign_in: String,
}

/// Leaves both daemons running, with a conflict to settle.
pub(super) fn show(root: &Path, tell: &mut impl FnMut(&str)) -> Result<[Writer; 2], Error> {
    run(run_by("Ana", "git", root).args([
        "init",
        "--quiet",
        "--bare",
        "--initial-branch=main",
        "remote.git",
    ]))?;
    let (ana, ben) = (Writer::join(root, "Ana")?, Writer::join(root, "Ben")?);
    tell(
        "Now many writers at once. Ana and Ben each have a clone of another notebook, and a daemon.",
    );
    union(&ana, &ben, tell)?;
    queued_edits(&ana, &ben, tell)?;
    conflict(&ana, &ben, tell)?;
    Ok([ana, ben])
}

fn union(ana: &Writer, ben: &Writer, tell: &mut impl FnMut(&str)) -> Result<(), Error> {
    tell("5. Both add a note. Each fact is a file of its own, so git unions them.");
    let mut add = |writer: &Writer, kind: &str, title: &str, body: &str| {
        let note = NewNote::default().kind(kind.to_owned()).title(title).body(body);
        let written = writer.client.create_note(&note);
        written.map(|receipt| tell(&format!("   {} wrote {}", writer.name, receipt.path)))
    };
    let body = "Connect first. It matters for the [[Launch plan]].\n";
    add(ana, "memory", "Deploys need the VPN", body)?;
    let body = "It has the constraints that the [[Launch plan]] needs.\n";
    add(ben, "decision", "Use Postgres for billing", body)?;
    ana.save("# Launch plan\n\nShip on Monday\n\n## Log\n\n- Drafted\n")?;
    sync(&[ana, ben, ana])?;
    let [first, second] = [ana.client.status()?.notes, ben.client.status()?.notes];
    tell(&format!("   With Ana's launch plan, she now has {first} notes, and Ben has {second}."));
    Ok(())
}

fn queued_edits(ana: &Writer, ben: &Writer, tell: &mut impl FnMut(&str)) -> Result<(), Error> {
    tell("6. Both append to the plan at once. The queue applies each edit to the newest text.");
    let append = |writer: &Writer, text: &str| {
        let edit = Edit::Append { text: text.into(), section: Some("Log".into()) };
        let edit = EditNote::new(edit, WriteOptions::default().publish(true));
        writer.client.edit_note(PLAN, &edit, None)
    };
    std::thread::scope(|scope| {
        let bens = scope.spawn(|| append(ben, "- Ben booked the review"));
        append(ana, "- Ana froze the schema")?;
        bens.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    sync(&[ana, ben])?;
    let plan = ana.client.read_note(PLAN)?.body;
    plan.lines().filter(|line| line.starts_with("- ")).for_each(|line| tell(&format!("   {line}")));
    Ok(())
}

fn conflict(ana: &Writer, ben: &Writer, tell: &mut impl FnMut(&str)) -> Result<(), Error> {
    tell("7. Both change the same line in their editors. Cairn keeps both, and files a task.");
    for (writer, day) in [(ana, "Tuesday"), (ben, "Friday")] {
        writer.save(&writer.client.read_note(PLAN)?.body.replace("Monday", day))?;
    }
    sync(&[ana, ben, ana])?;
    for conflict in ana.client.conflicts()?.conflicts {
        for side in &conflict.sides {
            let text = ana.client.read_note(side)?.body;
            tell(&format!("   {side}: {}", text.lines().nth(2).unwrap_or_default()));
        }
        conflict.task.iter().for_each(|task| tell(&format!("   the task: {task}")));
    }
    Ok(())
}

fn sync(writers: &[&Writer]) -> Result<(), Error> {
    writers.iter().try_for_each(|writer| writer.client.sync(&SyncOptions::default()).map(drop))
}

impl Writer {
    fn join(root: &Path, name: &'static str) -> Result<Self, Error> {
        let (program, folder) = (env::current_exe().map_err(failed)?, root.join(name));
        let cairn = || {
            let mut cairn = run_by(name, &program, root);
            cairn.arg("-C").arg(&folder);
            cairn
        };
        run(cairn().args(["init", "--remote", "remote.git"]))?;

        let token = uuid::Uuid::new_v4().to_string();
        let mut serve = cairn();
        serve
            .args(["serve", "--listen", "127.0.0.1:0", "--sync-every", "2", "--json"])
            .env("CAIRN_TOKEN", &token);
        let mut daemon =
            serve.env("CAIRN_LOG", "error").stdout(Stdio::piped()).spawn().map_err(failed)?;
        let line =
            daemon.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
        let line = line.unwrap_or_default();
        let Ready { url, sign_in } =
            serde_json::from_str(&line).map_err(|_| failed(std::io::Error::other(line.clone())))?;
        Ok(Self { name, folder, daemon, client: Client::new(&url, &token), sign_in })
    }

    fn save(&self, plan: &str) -> Result<(), Error> {
        fs::write(self.folder.join(PLAN), plan).map_err(failed)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // These fail only if the daemon is gone already.
        _ = self.daemon.kill();
        _ = self.daemon.wait();
    }
}
