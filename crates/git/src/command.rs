//! Running the user's own `git`.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::loan::Loans;
use crate::pipe::{self, Chunk};

/// Set by git for its hooks. Inherited from one, they would aim our commands at its repository.
const LOCATION_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
];

/// By default git syncs neither loose objects nor refs.
pub(crate) const DURABLY: [&str; 2] = ["-c", "core.fsync=objects,derived-metadata,reference"];

/// How soon a waiting command notices that it is no longer wanted.
const POLL: Duration = Duration::from_millis(50);

/// How long a stopped git gets to remove its lock files before it is killed.
#[cfg(unix)]
const GRACE: Duration = Duration::from_millis(500);

/// How long to wait for a command that talks to another machine.
#[derive(Clone, Debug)]
pub struct Patience {
    /// The longest silence. A large transfer reports progress, so it is never cut short.
    pub silence: Duration,
    /// When to give up even on a command that is making progress.
    pub deadline: Option<Instant>,
    /// A person at a terminal can answer git's prompts, and interrupt it.
    pub interactive: bool,
    /// Whether git and ssh may ask for a password through a program, which often opens a window.
    pub may_ask: bool,
    /// Ends the command when set.
    pub cancelled: Arc<AtomicBool>,
    /// Other processes' environments, in one of which the command runs if there is any.
    pub loans: Loans,
}

impl Patience {
    /// With no deadline, and nothing that cancels it.
    pub fn new(silence: Duration, interactive: bool) -> Self {
        let (cancelled, loans) = Default::default();
        Self { silence, interactive, may_ask: true, deadline: None, cancelled, loans }
    }
}

/// How a command ended.
pub struct Output {
    /// It exited with 0.
    pub success: bool,
    /// Its answer.
    pub stdout: String,
    /// Its complaints, then why it was stopped, if it was.
    pub stderr: String,
}

/// git, set to make what it writes durable.
pub(crate) fn git(folder: &Path) -> Command {
    let mut command = plain_git(folder);
    command.args(DURABLY);
    command
}

/// git with the user's own environment, which it hands on to their hooks.
pub(crate) fn plain_git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    // Cairn reads git's messages. Unlike `LC_ALL`, this changes nothing but their language.
    if is_translated(|name| std::env::var(name).ok()) {
        command.env("LANGUAGE", "en");
    }
    command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Whether the environment may ask for messages in another language than English.
fn is_translated(variable: impl Fn(&str) -> Option<String>) -> bool {
    let mut settings =
        ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(variable);
    let is_english =
        |locale: &str| matches!(locale.split(['_', '.']).next(), Some("" | "C" | "POSIX" | "en"));
    settings.any(|locales| !locales.split(':').all(is_english))
}

fn spawn(command: &mut Command) -> Result<Child> {
    let child = command.spawn();
    let program = command.get_program().display();
    child.map_err(|error| Error::Git(format!("cannot run {program}: {error}")))
}

/// Runs a local command to its end and returns what it printed.
pub(crate) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let mut child = spawn(command.stdin(Stdio::piped()))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit status and message say why.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })
    .map_err(|error| Error::Git(format!("cannot run git: {error}")))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Error::Git(format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim())))
    }
}

/// Runs a command that may hang, on a dead network or on a prompt that nobody will answer.
pub fn run_patiently(command: &mut Command, patience: &Patience) -> Result<Output> {
    patience.loans.apply(command);
    if !patience.may_ask {
        // An empty name also keeps git from `core.askPass` and `SSH_ASKPASS`.
        command
            .env("GIT_ASKPASS", "")
            .env("SSH_ASKPASS_REQUIRE", "never")
            .env("GCM_INTERACTIVE", "never");
    }
    if !patience.interactive {
        command.env("GIT_TERMINAL_PROMPT", "0");
        // In a group of its own, ssh and the credential helpers can be stopped along with git.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
    }
    let mut child = spawn(command)?;
    let (sender, chunks) = mpsc::channel();
    let has_ended = Arc::new(AtomicBool::new(false));
    pipe::forward(child.stdout.take(), 0, sender.clone(), has_ended.clone());
    pipe::forward(child.stderr.take(), 1, sender, has_ended.clone());

    let mut streams = [Vec::new(), Vec::new()];
    let mut heard = Instant::now();
    let gave_up = loop {
        match chunks.recv_timeout(POLL) {
            Ok((stream, bytes)) => {
                streams[stream].extend(bytes);
                heard = Instant::now();
            }
            Err(RecvTimeoutError::Disconnected) => break None,
            Err(RecvTimeoutError::Timeout) => {
                has_ended.store(matches!(child.try_wait(), Ok(Some(_))), Ordering::SeqCst);
            }
        }
        if patience.cancelled.load(Ordering::Relaxed) {
            break Some("stopped because Cairn is shutting down".to_owned());
        }
        let late = patience.deadline.is_some_and(|deadline| Instant::now() > deadline);
        if !patience.interactive && (late || heard.elapsed() > patience.silence) {
            let waited = heard.elapsed().as_secs_f32();
            break Some(format!("timed out: no answer for {waited:.1} s, or a prompt is waiting"));
        }
    };
    if gave_up.is_some() {
        stop(&mut child, &chunks);
    }
    let success = child.wait().is_ok_and(|status| status.success());
    has_ended.store(true, Ordering::SeqCst);
    let [stdout, stderr] = streams.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Output { success, stdout, stderr: format!("{stderr}\n{}", gave_up.unwrap_or_default()) })
}

/// Errors are dropped because each means that the process has already ended.
#[cfg_attr(not(unix), expect(unused_variables))]
fn stop(child: &mut Child, chunks: &mpsc::Receiver<Chunk>) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let group = Pid::from_child(child);
        let _ = kill_process_group(group, Signal::TERM);
        let deadline = Instant::now() + GRACE;
        while chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
        let _ = kill_process_group(group, Signal::KILL);
    }
    let _ = child.kill();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_foreign_locale_has_its_language_changed() {
        let with =
            |name: &str, value: &str| is_translated(|asked| (asked == name).then(|| value.into()));
        assert!(with("LANG", "de_DE.UTF-8") && with("LANGUAGE", "en_GB:fr"));
        assert!(
            !with("LANG", "en_US.UTF-8") && !with("LC_ALL", "C.UTF-8") && !with("LANGUAGE", "")
        );
    }
}
