//! The `cairn` binary. It only talks: it parses arguments, calls the notebook and prints.

mod command;
mod context;
mod error;
mod input;
mod memory;
mod output;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::command::{Arguments, Command};
use crate::context::Context;
use crate::error::invalid;
use crate::output::Output;

const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let Arguments { folder, json, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return explain_usage(&error),
    };
    start_logging(&command);
    // A daemon has a loop of its own, so that it wakes only once a second.
    if matches!(command, Command::Mcp(_) | Command::Standby) {
        std::thread::spawn(|| {
            loop {
                memory::rest();
            }
        });
    }
    let context = Context::new(folder, Output { json });
    command.run(&context).unwrap_or_else(|error| context.output.fail(&error))
}

fn explain_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
        error.exit();
    }
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Output { json: true }.error(&invalid(message, "see `cairn --help`"));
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
