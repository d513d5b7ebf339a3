//! The commands, one family to a module.

mod check;
mod checkout;
mod connect;
mod demo;
mod doctor;
mod import;
mod manual;
mod mcp;
mod read;
mod review;
mod search;
mod serve;
mod service;
mod setup;
mod sync;
mod token;
mod workflow;
mod write;

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use cairn_api::{Error, ErrorCode};
use cairn_notebook::{GrantError, Handle, Notebook, Options};

use crate::output::Output;

type Outcome = Result<ExitCode, Error>;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    /// Watch two daemons share a notebook, in a scratch folder
    Demo(demo::Arguments),
    /// Turn a MEMORY.md, an AGENTS.md or a folder of ADRs into atomic notes
    Import(import::Arguments),
    #[command(flatten)]
    Write(write::Command),
    #[command(flatten)]
    Read(read::Command),
    #[command(flatten)]
    Search(search::Command),
    #[command(flatten)]
    Sync(sync::Command),
    #[command(flatten)]
    Review(review::Command),
    /// Look for faults in the notes on disk, as a pull request's CI would
    Check(check::Arguments),
    #[command(flatten)]
    Checkout(checkout::Command),
    /// Run the daemon: the web pages, the HTTP API, the watcher and background sync
    Serve(serve::Arguments),
    /// Serve the notebook to an agent: MCP on standard input and output
    Mcp(mcp::Arguments),
    /// Print, or write, an MCP client's configuration for this notebook
    #[command(name = "setup")]
    Connect(connect::Arguments),
    /// Make, list and revoke tokens for the daemon
    #[command(subcommand)]
    Token(token::Command),
    /// Have systemd or launchd keep the daemon running
    #[command(subcommand)]
    Service(service::Command),
    /// Check the set-up, and say how to mend what is wrong
    Doctor,
    #[command(flatten)]
    Manual(manual::Command),
    /// Keep the notebook loaded for the next command; Cairn starts this by itself
    #[command(hide = true)]
    Standby,
}

/// What every command starts from.
pub(crate) struct Context {
    pub(crate) folder: PathBuf,
    pub(crate) options: Options,
    pub(crate) output: Output,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Setup(command) => command.run(context),
            Self::Write(command) => command.run(context),
            Self::Read(command) => command.run(context),
            Self::Search(command) => command.run(context),
            Self::Sync(command) => command.run(context),
            Self::Review(command) => command.run(context),
            Self::Check(arguments) => arguments.run(context),
            Self::Serve(arguments) => arguments.run(context),
            Self::Mcp(arguments) => arguments.run(context),
            Self::Connect(arguments) => arguments.run(context),
            Self::Token(command) => command.run(context),
            Self::Checkout(command) => command.run(context),
            Self::Demo(arguments) => arguments.run(context),
            Self::Import(arguments) => arguments.run(context),
            Self::Service(command) => command.run(context),
            Self::Doctor => Ok(doctor::run(context)),
            Self::Manual(command) => command.run(context),
            Self::Standby => cairn_notebook::stand_by(&context.folder).map(|()| ExitCode::SUCCESS),
        }
    }

    /// Whether it runs until it is stopped.
    pub(crate) fn stays(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Mcp(_))
    }
}

impl Context {
    /// Works on the notebook as its owner, and closes it before anything is printed: a slow reader
    /// of the output must not keep the lock.
    fn as_owner<T>(&self, work: impl FnOnce(&Handle) -> Result<T, Error>) -> Result<T, Error> {
        let notebook = Notebook::open(&self.folder, self.options.clone())?;
        let result = work(&notebook.handle(notebook.owner()));
        let wants_standby = notebook.wants_standby();
        close(&notebook);
        if wants_standby && let Err(error) = start_standby(notebook.location()) {
            tracing::debug!(%error, "the next command will load the notebook again");
        }
        result
    }
}

fn bad_grant(error: GrantError) -> Error {
    Error::new(ErrorCode::InvalidRequest, &error, &error.next)
}

fn close(notebook: &Notebook) {
    if let Err(error) = notebook.close() {
        tracing::warn!("nothing is lost, but git will catch up only later: {error}");
    }
}

/// It shares no stream and no signal with this command, so nobody waits for it.
fn start_standby(folder: &Path) -> std::io::Result<()> {
    let mut standby = std::process::Command::new(std::env::current_exe()?);
    standby.arg("standby").arg("-C").arg(folder).current_dir(std::env::temp_dir());
    standby.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut standby, 0);
    standby.spawn().map(drop)
}
