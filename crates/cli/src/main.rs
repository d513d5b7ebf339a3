//! The `cairn` binary. It only talks: it parses arguments, calls the notebook and prints.

mod command;
mod context;
mod editor;
mod error;
mod folders;
mod help;
mod input;
mod memory;
mod output;
mod progress;
mod report;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use tracing_subscriber::EnvFilter;

use crate::command::{Arguments, Command};
use crate::context::Context;
use crate::error::invalid;
use crate::output::Output;

const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let Arguments { folder, notebook, json, command } = match parse() {
        Ok(arguments) => arguments,
        Err(error) => return explain_usage(&error),
    };
    if !matches!(command, Command::Hook(_)) {
        start_logging(&command);
    }
    // A daemon has a loop of its own, so that it wakes only once a second.
    if matches!(command, Command::Mcp(_)) {
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(std::time::Duration::from_secs(1));
                memory::give_back();
            }
        });
    }
    let context = Context::new(folder, notebook, Output { json });
    command.run(&context).unwrap_or_else(|error| context.output.fail(&error))
}

fn parse() -> Result<Arguments, clap::Error> {
    Arguments::from_arg_matches_mut(&mut help::grouped(Arguments::command()).try_get_matches()?)
}

fn explain_usage(error: &clap::Error) -> ExitCode {
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    if error.use_stderr() && is_meant_as_a_hook() {
        return command::hook::give_up(message);
    }
    if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
        error.exit();
    }
    Output { json: true }.error(&invalid(message, "see `cairn --help`"));
    ExitCode::from(BAD_USAGE)
}

/// Whether the first argument that names a command is `hook`, whatever is wrong with the others.
fn is_meant_as_a_hook() -> bool {
    let program = Arguments::command();
    let is_command = |word: &std::ffi::OsString| program.find_subcommand(word).is_some();
    let arguments = Vec::from_iter(std::env::args_os());
    let mut words = arguments
        .windows(2)
        .filter(|pair| (pair[0] != "-C" && pair[0] != "--notebook") || pair[1] == "hook")
        .map(|pair| &pair[1]);
    words.find(|word| is_command(word)).is_some_and(|word| word == "hook")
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
