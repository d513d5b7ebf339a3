//! The `cairn` binary. It only talks: it parses arguments, calls the notebook and prints.

mod command;
mod input;
mod output;
mod progress;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use cairn_api::{Error, ErrorCode};
use cairn_notebook::Options;
use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::command::{Command, Context};
use crate::output::Output;

/// Indexing one note for search takes and frees megabytes. The system's allocator hands them back
/// to the kernel each time, and faulting them in again costs more than the indexing.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Shared Markdown notes in git, for many agents and people at once.
#[derive(Parser)]
#[command(name = "cairn", version, after_help = EXIT_STATUSES)]
struct Arguments {
    /// Work on the notebook that DIR is in, instead of the current folder's
    #[arg(
        short = 'C',
        value_name = "DIR",
        env = "CAIRN_DIR",
        global = true,
        help_heading = "Everywhere"
    )]
    folder: Option<PathBuf>,
    /// Print one JSON value, also for an error
    #[arg(long, global = true, help_heading = "Everywhere")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str = "A REF is a note's id, its path, or the 8 hex digits that end its name.\n\
    Exit status: 0 done, 1 refused or problems found, 2 bad usage, 75 try again later.";

const BAD_USAGE: u8 = 2;

/// EX_TEMPFAIL of sysexits.h.
const TRY_AGAIN: u8 = 75;

fn main() -> ExitCode {
    let Arguments { folder, json, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return explain_usage(&error),
    };
    start_logging(&command);
    if command.stays() || matches!(command, Command::Standby) {
        std::thread::spawn(give_memory_back);
    }
    let is_attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let context = Context {
        folder: folder
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or_else(|| ".".into()),
        options: Options {
            interactive: is_attended,
            progress: progress::bar(),
            ..Options::default()
        },
        output: Output { json },
    };
    command.run(&context).unwrap_or_else(|error| fail(context.output, &error))
}

/// The allocator does so only while it is in use, and would keep an idle process at its peak.
fn give_memory_back() {
    loop {
        std::thread::sleep(std::time::Duration::from_secs(1));
        mimalloc::collect(true);
    }
}

fn fail(output: Output, error: &Error) -> ExitCode {
    output.error(error);
    failure(error.retryable)
}

fn failure(is_retryable: bool) -> ExitCode {
    if is_retryable { ExitCode::from(TRY_AGAIN) } else { ExitCode::FAILURE }
}

fn explain_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
        error.exit();
    }
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Output { json: true }.error(&Error::new(
        ErrorCode::InvalidRequest,
        message,
        "see `cairn --help`",
    ));
    ExitCode::from(BAD_USAGE)
}

/// A daemon keeps a log. A command only passes on warnings, and without the clutter.
fn start_logging(command: &Command) {
    let level = if command.stays() { "warn,cairn=info" } else { "warn" };
    let filter =
        ["CAIRN_LOG", "RUST_LOG"].iter().find_map(|name| EnvFilter::try_from_env(name).ok());
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter.unwrap_or_else(|| EnvFilter::new(level)))
        .with_writer(|| output::Log)
        .log_internal_errors(false)
        .with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
        .with_target(false);
    if command.stays() { log.init() } else { log.without_time().init() }
}
