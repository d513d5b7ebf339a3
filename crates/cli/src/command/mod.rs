//! The commands, one family to a module.

mod audit;
mod catch_up;
mod check;
mod checkout;
mod connect;
mod demo;
mod doctor;
pub(crate) mod hook;
mod import;
mod link;
mod manual;
mod mcp;
mod open;
mod read;
mod review;
mod search;
mod serve;
mod service;
mod setup;
mod sync;
mod token;
mod undo;
mod write;

use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use crate::context::{Context, Outcome};

/// Shared Markdown notes in git, for many agents and people at once.
#[derive(Parser)]
#[command(name = "cairn", version, after_help = EXIT_STATUSES)]
pub(crate) struct Arguments {
    /// Work as if in DIR, which is in a notebook or in a linked repository
    #[arg(
        short = 'C',
        value_name = "DIR",
        env = "CAIRN_DIR",
        global = true,
        help_heading = "Everywhere"
    )]
    pub(crate) folder: Option<PathBuf>,
    /// Work on this one of your notebooks; `cairn notebooks` lists them
    #[arg(long, value_name = "NAME", global = true, help_heading = "Everywhere")]
    pub(crate) notebook: Option<String>,
    /// Print one JSON value, also for an error
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

const EXIT_STATUSES: &str = "A REF is a note's id, its path, its title, the 8 hex digits that end its name, or an ADR's number.\n\
    Exit status: 0 done, 1 refused or problems found, 2 bad usage, 75 try again later.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Link(link::Command),
    /// Give an agent's client the MCP server and the hooks, once for all linked repositories
    #[command(name = "setup")]
    Connect(connect::Arguments),
    #[command(flatten)]
    Setup(setup::Command),
    /// Watch two people's agents share what they learn, in a scratch folder
    Demo(demo::Arguments),
    /// Turn memories, an AGENTS.md, Cursor's rules or a folder of ADRs into atomic notes
    Import(import::Arguments),
    #[command(flatten)]
    Write(write::Command),
    /// Take back a write, an import, or all that an author did, in one new commit
    Undo(undo::Arguments),
    #[command(flatten)]
    Read(read::Command),
    /// Open a note's web page, or the overview, in a browser that is signed in
    Open(open::Arguments),
    #[command(flatten)]
    Search(search::Command),
    #[command(flatten)]
    Sync(sync::Command),
    #[command(flatten)]
    Review(review::Command),
    /// List the notes that need a look: changed evidence, overdue reviews, and those that are alike
    Audit(audit::Arguments),
    /// Look for faults in the notes on disk, as a pull request's CI would
    Check(check::Arguments),
    #[command(flatten)]
    Checkout(checkout::Command),
    /// Run the daemon: the web pages, the HTTP API, the watcher and background sync
    Serve(serve::Arguments),
    /// Serve the notebook to an agent: MCP on standard input and output
    Mcp(mcp::Arguments),
    /// Answer the event of an agent's client that is on standard input; always exits with 0
    Hook(hook::Arguments),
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
    /// Sync and index for a hook, which starts this by itself
    #[command(hide = true)]
    CatchUp(catch_up::Arguments),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Setup(command) => command.run(context),
            Self::Write(command) => command.run(context),
            Self::Read(command) => command.run(context),
            Self::Open(arguments) => arguments.run(context),
            Self::Search(command) => command.run(context),
            Self::Sync(command) => command.run(context),
            Self::Review(command) => command.run(context),
            Self::Audit(arguments) => arguments.run(context),
            Self::Undo(arguments) => arguments.run(context),
            Self::Check(arguments) => arguments.run(context),
            Self::Serve(arguments) => arguments.run(context),
            Self::Mcp(arguments) => arguments.run(context),
            Self::Connect(arguments) => arguments.run(context),
            Self::Token(command) => command.run(context),
            Self::Checkout(command) => command.run(context),
            Self::Demo(arguments) => arguments.run(context),
            Self::Import(arguments) => arguments.run(context),
            Self::Service(command) => command.run(context),
            Self::Link(command) => command.run(context),
            Self::Hook(arguments) => Ok(arguments.run(context.clone())),
            Self::CatchUp(arguments) => arguments.run(context),
            Self::Doctor => Ok(doctor::run(context)),
            Self::Manual(command) => command.run(context, Arguments::command()),
        }
    }

    /// Whether it runs until it is stopped.
    pub(crate) fn stays(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Mcp(_))
    }
}
