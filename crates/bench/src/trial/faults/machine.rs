//! A machine of the run: a folder, with a clock, a disk and a link to the remote of its own.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::link::Link;
use crate::daemon::Daemon;
use crate::lab::{Lab, Process, output};
use crate::trial::request::Reply;
use crate::{Result, minio};

const ROOMY: &str = "size=4g";

/// The kinds of remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteKind {
    /// `git daemon`.
    Git,
    /// MinIO.
    Bucket,
}

pub(super) struct Remote {
    kind: RemoteKind,
    address: SocketAddr,
    _server: Process,
}

pub(super) struct Machine<'a> {
    lab: &'a Lab,
    pub(super) name: &'static str,
    pub(super) folder: PathBuf,
    pub(super) url: String,
    pub(super) link: Link,
    pub(super) daemon: Mutex<Option<Daemon>>,
    /// The command that is running, if one is.
    command: Mutex<Option<Pid>>,
    /// libfaketime, which shifts the clock by what a file says.
    clock_library: String,
    /// Keeps up the machine's own mount namespace.
    namespace: Process,
    /// In that namespace the folder is a tmpfs.
    pub(super) has_small_disk: bool,
}

impl Remote {
    pub(super) fn start(lab: &Lab, kind: RemoteKind) -> Result<Self> {
        let (_server, address) = match kind {
            RemoteKind::Bucket => minio::start(lab)?,
            RemoteKind::Git => {
                lab.git("", &["init", "--bare", "remote.git"])?;
                lab.git("remote.git", &["config", "receive.fsckObjects", "true"])?;
                // Killing `git daemon` would leave this, its child, running.
                let program = Path::new(lab.git("", &["--exec-path"])?.trim()).join("git-daemon");
                Process::listening(|address| {
                    let mut server = lab.program(program);
                    server.args(["--listen=127.0.0.1", &format!("--port={}", address.port())]);
                    server.args(["--export-all", "--enable=receive-pack", "--max-connections=0"]);
                    let base = lab.path("");
                    server.arg(format!("--base-path={}", base.components().as_path().display()));
                    server.arg(lab.path("remote.git"));
                    server
                })?
            }
        };
        Ok(Self { kind, address, _server })
    }
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        lab: &'a Lab,
        name: &'static str,
        remote: &Remote,
        has_small_disk: bool,
    ) -> Result<Self> {
        let (folder, link) = (lab.path(name), Link::to(remote.address)?);
        fs::create_dir(&folder)?;
        let (namespace, clock_library) = boot(lab, has_small_disk.then_some(&folder))?;
        let machine = Self {
            url: match remote.kind {
                RemoteKind::Git => format!("git://{}/remote.git", link.address),
                RemoteKind::Bucket => "cairn::s3://notes/team".into(),
            },
            namespace,
            clock_library,
            has_small_disk,
            daemon: Mutex::default(),
            command: Mutex::default(),
            lab,
            name,
            folder,
            link,
        };
        machine.skew_clock("+0").map(|()| machine)
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.folder.with_extension(extension)
    }

    /// `env`, as run on this machine.
    fn env(&self) -> Command {
        let mut command = self.lab.program("nsenter");
        command.args(["--user", "--mount", "--preserve-credentials", "--target"]);
        command.args([&self.namespace.0.id().to_string(), "env"]);
        command.envs(minio::settings(self.link.address)).arg("--chdir").arg(&self.folder);
        command.env("GIT_AUTHOR_NAME", self.name);
        command
    }

    pub(super) fn cairn(&self) -> Command {
        let mut cairn = self.env();
        cairn.env("FAKETIME_TIMESTAMP_FILE", self.file("clock"));
        cairn.env("FAKETIME_CACHE_DURATION", "1");
        cairn.env("FAKETIME_DONT_FAKE_MONOTONIC", "1").env("NO_FAKE_STAT", "1");
        cairn.arg(format!("LD_PRELOAD={}", self.clock_library)).arg(self.lab.cairn_path());
        cairn
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<String> {
        output(self.env().args(["git", "--no-optional-locks"]).args(arguments))
    }

    pub(super) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.file("log")).unwrap_or_default()).into_owned()
    }

    pub(super) fn serve(&self) -> Result<()> {
        let daemon = Daemon::launch(self.cairn(), &["--sync-every", "1"], &self.file("log"))?;
        *self.daemon.lock() = Some(daemon);
        Ok(())
    }

    /// Runs a command, which a fault may kill.
    pub(super) fn ask(&self, arguments: &[String]) -> Reply {
        let log = File::options().create(true).append(true).open(self.file("log"))?;
        let mut command =
            self.cairn().args(arguments).stdout(Stdio::piped()).stderr(log).spawn()?;
        *self.command.lock() = Some(Pid::from_child(&command));
        let mut answer = Vec::new();
        let read = command.stdout.take().map(|mut stdout| stdout.read_to_end(&mut answer));
        // Before it is reaped, after which its number could be another process's.
        *self.command.lock() = None;
        command.wait()?;
        read.transpose()?;
        Ok(serde_json::from_slice(&answer)?)
    }

    /// Signals the daemon and any command. Returns whether there was either.
    pub(super) fn signal(&self, signal: Signal) -> Result<bool> {
        let (daemon, command) = (self.daemon.lock(), self.command.lock());
        let daemon = daemon.as_ref().map(|daemon| Pid::from_child(&daemon.process.0));
        for pid in daemon.into_iter().chain(*command) {
            kill_process(pid, signal)?;
        }
        Ok(daemon.or(*command).is_some())
    }

    pub(super) fn skew_clock(&self, offset: &str) -> Result<()> {
        fs::write(self.file("next"), offset)?;
        Ok(fs::rename(self.file("next"), self.file("clock"))?)
    }

    /// Leaves the disk so many bytes of room, or with `None` plenty.
    pub(super) fn leave_room(&self, bytes: Option<u64>) -> Result<()> {
        let mut size = ROOMY.into();
        if let Some(bytes) = bytes {
            let used = output(self.env().args(["df", "--output=used", "--block-size=1", "."]))?;
            let used: u64 = used.lines().last().unwrap_or("").trim().parse()?;
            size = format!("size={}", used + bytes);
        }
        let mut remount = self.env();
        remount.args(["mount", "--options-source=disable", "-o", &format!("remount,{size}")]);
        output(remount.arg("tmpfs").arg(&self.folder)).map(drop)
    }
}

/// Returns the process that holds a new namespace, and where libfaketime is.
///
/// libfaketime names files in `/dev/shm` after the process, leaves them behind when that is killed,
/// and fails once the number comes round again. Where it cannot make them it does without.
fn boot(lab: &Lab, small_disk: Option<&PathBuf>) -> Result<(Process, String)> {
    let script = format!(
        "set -e
        for disk; do mount -t tmpfs -o {ROOMY} tmpfs \"$disk\"; done
        mount -t tmpfs tmpfs /dev/shm
        library=$(faketime -m -f +0 printenv LD_PRELOAD)
        mount -t tmpfs -o ro tmpfs /dev/shm
        echo \"$library\"
        exec cat"
    );
    let mut holder = lab.program("unshare");
    holder.args(["--user", "--map-root-user", "--mount", "sh", "-c", &script, "sh"]);
    holder.args(small_disk).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut holder = Process(holder.spawn()?);
    let said = holder.0.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next());
    Ok((holder, said.ok_or("cannot set up a machine's namespace")??))
}
