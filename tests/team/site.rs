//! The scratch folder of one test, and the processes run in it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;
use std::{env, thread};

use cairn_embed::{DEFAULT_MODEL, Hub};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::Answer;

/// A command that takes longer has hung. One writer in a crowd can lose every race for the remote
/// until the others are done, so this is long enough for a whole crowd in a debug build.
pub(super) const CALL_DEADLINE: Duration = Duration::from_secs(420);

pub(super) struct Site(TempDir);

impl Site {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(tempfile::tempdir().unwrap()))
    }

    pub(super) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn folder(&self, path: &str) -> PathBuf {
        let folder = self.root().join(path);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// A command that inherits only `PATH`: no `CAIRN_*`, proxy, agent or git setting gets in.
    pub(super) fn command(&self, program: &str, home: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", home)
            .env("TMPDIR", self.root())
            .env("USER", login_name())
            .env("LOGNAME", login_name())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", self.root())
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("HF_HUB_OFFLINE", "1")
            .env("RUST_BACKTRACE", "1")
            .current_dir(home)
            .stdin(Stdio::null());
        command
    }
}

/// Runs a command to its end and adds it to the test's output.
#[track_caller]
pub(super) fn run(command: &mut Command) -> Answer {
    // Files, unlike pipes, do not make us wait for a grandchild that outlives the command.
    let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
    command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = command.spawn().unwrap();
    let pid = Pid::from_child(&child);
    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait().unwrap()));
    let status = exit.recv_timeout(CALL_DEADLINE).unwrap_or_else(|_| {
        kill_process(pid, Signal::KILL).unwrap();
        exit.recv().unwrap()
    });

    let (call, stderr) = (describe(command), contents(stderr));
    let Some(code) = status.code() else { panic!("{call} hung or crashed ({status})\n{stderr}") };
    Answer::new(call, code, contents(stdout), stderr)
}

fn describe(command: &Command) -> String {
    let folder = command.get_current_dir().and_then(Path::file_name).unwrap_or_default();
    let program = Path::new(command.get_program()).file_name().unwrap();
    let arguments: Vec<_> = command.get_args().collect();
    format!("{}$ {} {arguments:?}", folder.display(), program.display())
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn write_script(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub(super) fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Sends JSON to a server of the test's own, and adds the exchange to the test's output.
pub(super) fn call(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &Value,
) -> Option<Answer> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent: ureq::Agent = config.timeout_global(Some(CALL_DEADLINE)).build().into();
    let mut request = ureq::http::Request::builder().method(method).uri(url);
    for (name, value) in headers.iter().chain(&[("Content-Type", "application/json")]) {
        request = request.header(*name, *value);
    }
    let mut reply = match body {
        Value::Null => agent.run(request.body(()).unwrap()),
        body => agent.run(request.body(body.to_string()).unwrap()),
    }
    .ok()?;
    let (status, output) =
        (reply.status().as_u16().into(), reply.body_mut().read_to_string().ok()?);
    Some(Answer::new(format!("{method} {url} {body}"), status, output, String::new()))
}

pub(crate) fn login_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        String::from_utf8(Command::new("id").arg("-un").output().unwrap().stdout).unwrap()
    });
    NAME.trim()
}

/// Says that a test cannot run here. In CI, which installs everything, that is a failure.
#[track_caller]
pub(crate) fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "{reason}, and CI skips nothing");
    // The harness hides `eprintln!` in a test that passes.
    let line = format!("skipped {}: {reason}\n", thread::current().name().unwrap_or_default());
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Installs one of `tests/clients` into cargo's target folder. Returns its folder,
/// or `None` where its packages cannot be had.
pub(crate) fn install_client(name: &str) -> Option<String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients/install");
    let folder = format!("{}/clients/{name}", env!("CARGO_TARGET_TMPDIR"));
    let output = Command::new(script).args([name, &folder]).output().unwrap();
    if !output.status.success() {
        let why = String::from_utf8_lossy(&output.stderr);
        skip(&format!("tests/clients/{name} cannot be installed: {}", why.trim_end()));
    }
    output.status.success().then_some(folder)
}

/// The hub whose cache has the default embedding model, and that model's folder. Only CI downloads it.
pub(crate) fn embedding_model() -> Option<(Hub, PathBuf)> {
    let hub = Hub::from_env();
    if env::var_os("CI").is_none() && hub.cached(DEFAULT_MODEL).is_none() {
        skip("the embedding model is not cached; set CI=1 to download it");
        return None;
    }
    let folder = hub.fetch(DEFAULT_MODEL, &|_, _| true).unwrap();
    Some((hub, folder))
}
