//! What `cairn doctor` says of the clients and their hooks.

use std::path::Path;

use cairn_hook::Log;
use cairn_library::Location;
use cairn_note::count;
use cairn_setup::Examination;
use chrono::{TimeDelta, Utc};
use clap::ValueEnum;

use super::client::Client;
use super::{SERVER_NAME, files, hooks};
use crate::command::catch_up::log;

/// An older failure has been mended, or has happened again since.
const RECENT: TimeDelta = TimeDelta::hours(24);

/// Looks at each client that has been set up.
pub(crate) fn clients(location: &Location) -> Vec<Examination> {
    let (log, is_linked) = (log(), matches!(location, Location::Linked { .. }));
    let mut found: Vec<_> = Client::value_variants()
        .iter()
        .filter_map(|client| one(*client, is_linked, &log))
        .collect();
    if found.is_empty() && is_linked {
        let message = "no client has been set up, unless by Cairn's plugin";
        found.push(Examination::warning(
            "client",
            message,
            "run `cairn setup claude-code --write`, or for yours",
        ));
    }
    let failures = Vec::from_iter(
        log.failures().into_iter().filter(|failure| Utc::now() - failure.time < RECENT),
    );
    found.extend(failures.last().map(|last| {
        let (times, path) = (count(failures.len(), "time"), log.path());
        let message = format!(
            "a hook gave up {times} in the last day, most recently at {}: {}",
            last.time, last.message
        );
        Examination::warning(
            "hooks",
            message,
            format!("{}; the log is {}", last.next, path.display()),
        )
    }));
    found
}

fn one(client: Client, is_linked: bool, log: &Log) -> Option<Examination> {
    let (name, read) = (client.name(), |path: &Path| files::read(path).unwrap_or_default());
    let again = format!("run `cairn setup {name} --write` in a code repository");
    let server = client.format().command_of(&read(&client.servers_file()), SERVER_NAME);
    let dialect = client.hooks();
    let hooked = dialect
        .as_ref()
        .map(|(path, dialect)| hooks::programs(*dialect, &read(path)))
        .unwrap_or_default();
    let mut programs = server.iter().filter_map(|words| words.first()).chain(&hooked).peekable();
    programs.peek()?;

    if let Some(lost) =
        programs.find(|program| Path::new(program).is_absolute() && !Path::new(program).is_file())
    {
        return Some(Examination::problem(
            "client",
            format!("{name} starts {lost}, which is gone"),
            again,
        ));
    }
    let Some(server) = server else {
        return Some(Examination::warning(
            "client",
            format!("{name} has hooks, but no MCP server to write notes with"),
            again,
        ));
    };
    let is_fixed =
        |word: &String| word == "-C" || word.starts_with("--url") || word.starts_with("--remote");
    if is_linked && client.has_a_folder() && server.iter().any(is_fixed) {
        let message =
            format!("{name} serves one notebook everywhere, whatever a repository is linked to");
        return Some(Examination::warning("client", message, again));
    }
    let Some((_, dialect)) = dialect.filter(|_| !hooked.is_empty()) else {
        return Some(Examination::fine(
            "client",
            format!("{name} has the MCP server, and no hooks"),
        ));
    };
    Some(match log.last_called(dialect) {
        Some(time) => Examination::fine(
            "client",
            format!("{name} has the MCP server, and called its hook at {time}"),
        ),
        None => {
            let next = if client == Client::Codex {
                "trust the hooks with /hooks in Codex"
            } else {
                "start a new conversation in it"
            };
            Examination::warning(
                "client",
                format!("{name} has the MCP server and hooks, but has never called one"),
                next,
            )
        }
    })
}
