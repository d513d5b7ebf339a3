//! The commands, one family to a module.

mod check;
mod checkout;
mod connect;
mod demo;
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
mod write;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::context::{Context, Outcome};

/// Shared Markdown notes in git, for many agents and people at once.
#[derive(Parser)]
#[command(name = "cairn", version, after_help = EXIT_STATUSES)]
pub(crate) struct Arguments {
    /// Work on the notebook that DIR is in, instead of the current folder's
    #[arg(
        short = 'C',
        value_name = "DIR",
        env = "CAIRN_DIR",
        global = true,
        help_heading = "Everywhere"
    )]
    pub(crate) folder: Option<PathBuf>,
    /// Print one JSON value, also for an error
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

const EXIT_STATUSES: &str = "A REF is a note's id, its path, or the 8 hex digits that end its name.\n\
    Exit status: 0 done, 1 refused or problems found, 2 bad usage, 75 try again later.";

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
            Self::Doctor => Ok(check::doctor(context)),
            Self::Manual(command) => command.run(context, Arguments::command()),
            Self::Standby => {
                cairn_host::stand_by(&context.folder, context.options.clone())?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }

    /// Whether it runs until it is stopped.
    pub(crate) fn stays(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Mcp(_))
    }
}
