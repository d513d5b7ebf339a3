//! What every command starts from, and the ways from there to the notebook.

use std::env;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, Mutex};

use cairn_api::{Error, ErrorCode};
use cairn_host::{Handle, Host, Options, Progress};
use cairn_setup::Origins;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::output::{Output, Page};

/// Fewer steps are over before a bar could be read.
const WORTH_A_BAR: u64 = 2000;

pub(crate) type Outcome = Result<ExitCode, Error>;

pub(crate) struct Context {
    pub(crate) folder: PathBuf,
    /// Every command derives its own from these, which hold what the environment says.
    pub(crate) options: Options,
    pub(crate) output: Output,
}

impl Context {
    pub(crate) fn new(folder: Option<PathBuf>, output: Output) -> Self {
        let forge_token = env::var("CAIRN_FORGE_TOKEN").ok().map(|token| token.trim().to_owned());
        let options = Options {
            interactive: std::io::stdin().is_terminal() && std::io::stderr().is_terminal(),
            progress: progress_bar(),
            forge_token: forge_token.filter(|token| !token.is_empty()),
            hub: Some(cairn_embed::Hub::from_env()),
            ..Options::default()
        };
        let folder = folder.filter(|folder| !folder.as_os_str().is_empty());
        Self { folder: folder.unwrap_or_else(|| ".".into()), options, output }
    }

    pub(crate) fn open(&self) -> Result<Host, Error> {
        Ok(Host::open(&self.folder, self.options.clone())?)
    }

    /// Prints what `work` comes to for the notebook's owner.
    pub(crate) fn show<T: Serialize>(
        &self,
        work: impl FnOnce(&Handle) -> Result<T, Error>,
        describe: impl FnOnce(&T, &mut Page),
    ) -> Outcome {
        self.succeed(&self.as_owner(work)?, describe)
    }

    /// Ends a command by printing its result.
    pub(crate) fn succeed<T: Serialize>(
        &self,
        result: &T,
        describe: impl FnOnce(&T, &mut Page),
    ) -> Outcome {
        self.output.print(result, describe);
        Ok(ExitCode::SUCCESS)
    }

    /// Works on the notebook as its owner, and closes it before anything is printed: a slow reader
    /// of the output must not keep the lock.
    pub(crate) fn as_owner<T>(
        &self,
        work: impl FnOnce(&Handle) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let host = self.open()?;
        let result = work(&host.handle(host.owner()));
        let wants_standby = host.wants_standby();
        close(&host);
        if wants_standby && let Err(error) = start_standby(host.location()) {
            tracing::debug!(%error, "the next command will load the notebook again");
        }
        result
    }
}

/// The notebooks of checkouts and addresses, which are kept in the user's state folder.
pub(crate) fn origins(options: Options) -> Result<Origins, Error> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = || Some(env::home_dir()?.join(".local/state"));
    let state = variable("XDG_STATE_HOME").or_else(|| variable("LOCALAPPDATA")).or_else(usual);
    let homeless =
        || Error::new(ErrorCode::NotFound, "there is no home folder", "set XDG_STATE_HOME");
    Ok(Origins::new(state.ok_or_else(homeless)?.join("cairn"), options))
}

pub(crate) fn close(host: &Host) {
    if let Err(error) = host.close() {
        tracing::warn!("nothing is lost, but git will catch up only later: {error}");
    }
}

/// The standby shares no stream and no signal with this command, so nobody waits for it.
fn start_standby(folder: &Path) -> std::io::Result<()> {
    let mut standby = std::process::Command::new(env::current_exe()?);
    standby.arg("standby").arg("-C").arg(folder).current_dir(env::temp_dir());
    standby.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut standby, 0);
    standby.spawn().map(drop)
}

/// Draws nothing unless stderr is a terminal.
fn progress_bar() -> Progress {
    let shown = Mutex::new(None::<ProgressBar>);
    Arc::new(move |what, done, total| {
        let Ok(mut shown) = shown.lock() else { return };
        if done >= total {
            shown.take().inspect(ProgressBar::finish_and_clear);
        } else if total >= WORTH_A_BAR {
            let bar = shown.get_or_insert_with(|| {
                let style =
                    ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}");
                let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
                ProgressBar::new(total).with_style(style).with_message(what.to_owned())
            });
            bar.set_length(total);
            bar.set_position(done);
        }
    })
}
