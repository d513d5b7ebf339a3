//! `cairn demo`: two daemons and a remote in a scratch folder, showing the three ways that writes meet.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::{env, fs};

use cairn_api::{Client, Edit, EditNote, Error, ErrorCode, NewNote, SyncOptions, WriteOptions};
use serde::Deserialize;
use serde_json::json;

use super::serve::{failed, stop_signal};
use crate::context::{Context, Outcome};

const PLAN: &str = "Launch plan.md";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Stop after the tour, instead of leaving the web pages open
    #[arg(long)]
    exit: bool,
}

/// Someone with a clone and a daemon.
struct Writer {
    name: &'static str,
    folder: PathBuf,
    daemon: Child,
    client: Client,
    sign_in: String,
}

#[derive(Deserialize)]
struct Ready {
    url: String,
    sign_in: String,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let runtime = cairn_server::runtime().map_err(failed)?;
        // From the start, so that an early Ctrl-C tidies up too.
        let stopped = runtime.block_on(async { stop_signal().map(Box::pin) }).map_err(failed)?;
        let scratch = tempfile::Builder::new().prefix("cairn-demo-").tempdir().map_err(failed)?;
        let mut story = Vec::new();
        let mut tell = |line: &str| {
            if !context.output.json {
                context.output.print(&(), |(), page| page.line(line));
            }
            story.push(line.to_owned());
        };

        let root = scratch.path();
        let init = ["init", "--quiet", "--bare", "--initial-branch=main", "remote.git"];
        run(isolated("git", root).args(init))?;
        let (ana, ben) = (Writer::join(root, "Ana")?, Writer::join(root, "Ben")?);
        tell(&format!("Ana and Ben each have a clone and a daemon, in {}", root.display()));
        union(&ana, &ben, &mut tell)?;
        queued_edits(&ana, &ben, &mut tell)?;
        conflict(&ana, &ben, &mut tell)?;

        let report = json!({"path": root, "story": story, "sign_in": [&ana.sign_in, &ben.sign_in]});
        context.output.print(&report, |_, page| {
            page.line("");
            if self.exit {
                return page.line("To start a notebook of your own: cairn -C notebook serve --init");
            }
            page.line("Look around, and settle the conflict. Ctrl-C ends the demo and removes its folder.");
            [&ana, &ben].iter().for_each(|writer| page.line(format!("   as {}: {}", writer.name, writer.sign_in)));
        });
        if !self.exit {
            runtime.block_on(stopped);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn union(ana: &Writer, ben: &Writer, tell: &mut impl FnMut(&str)) -> Result<(), Error> {
    tell("1. Both add a note. Each fact is a file of its own, so git unions them.");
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
    tell("2. Both append to the plan at once. The queue applies each edit to the newest text.");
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
    tell("3. Both change the same line in their editors. Cairn keeps both, and files a task.");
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

/// None of the user's own settings apply, such as hooks or a signing key.
fn isolated(program: impl AsRef<std::ffi::OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    let is_own = |name: &str| name.starts_with("GIT_") || name.starts_with("CAIRN_");
    for (name, _) in env::vars_os().filter(|(name, _)| is_own(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_GLOBAL", folder.join("no-config"));
    command.current_dir(folder).stdin(Stdio::null());
    command
}

fn run(command: &mut Command) -> Result<(), Error> {
    let next = "`cairn doctor` checks the set-up";
    let refusal = |why: String| {
        Error::new(ErrorCode::Internal, format!("cannot set the demo up: {why}"), next)
    };
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(refusal(String::from_utf8_lossy(&output.stderr).trim().into())),
        Err(error) => Err(refusal(format!("{}: {error}", command.get_program().display()))),
    }
}

impl Writer {
    fn join(root: &Path, name: &'static str) -> Result<Self, Error> {
        let (program, folder) = (env::current_exe().map_err(failed)?, root.join(name));
        let cairn = || {
            let mut cairn = isolated(&program, root);
            cairn
                .env("GIT_AUTHOR_NAME", name)
                .env("GIT_AUTHOR_EMAIL", format!("{name}@example.invalid"));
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
