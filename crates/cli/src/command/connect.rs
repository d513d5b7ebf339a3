//! `cairn setup`: telling a client how to start `cairn mcp` and `cairn hook`.

mod client;
mod document;
mod embeddings;
pub(super) mod examine;
mod files;
mod hooks;
mod serves;

use std::env;
use std::path::PathBuf;

use cairn_api::Error;
use cairn_rules::Scope;
use serde::Serialize;

use self::client::{Client, Needs};
use self::files::{Changes, as_text, at};
use self::hooks::Call;
use self::serves::{Reach, Serves};
use super::mcp;
use crate::context::{Context, Outcome};
use crate::error::invalid;
use crate::output::Page;

/// The entry that the hooks belong with.
const SERVER_NAME: &str = "cairn";

const REPLACED: &str =
    "it replaces the earlier entry of that name; to keep two, give each its own --name";
const UNTRUSTED: &str = "Codex skips the hooks until you trust them, with /hooks";
const BY_WORDS: &str = "search goes by words alone until this is run again";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Whose configuration to make
    client: Client,
    /// Put it into the client's files, keeping all else that is there
    #[arg(long)]
    write: bool,
    /// Take it out of them again
    #[arg(long, conflicts_with = "write")]
    remove: bool,
    /// Only the MCP server: no note arrives unasked
    #[arg(long)]
    no_hooks: bool,
    /// Never remind the agent to write down what it has learned
    #[arg(long)]
    no_capture: bool,
    /// Do not download a model and turn on search by meaning
    #[arg(long)]
    no_embeddings: bool,
    /// The server's name in the client; give another for one that serves a second notebook
    #[arg(long, default_value = SERVER_NAME, value_parser = server_name)]
    name: String,
    #[command(flatten)]
    server: mcp::Settings,
}

#[derive(Default, Serialize)]
struct Setup {
    path: PathBuf,
    /// What a file with only Cairn's settings would hold.
    config: String,
    /// The same for the hooks, if there are any.
    hooks: Option<HooksFile>,
    written: bool,
    /// Search by meaning was turned on.
    embeddings: bool,
    notices: Vec<String>,
}

#[derive(Serialize)]
struct HooksFile {
    path: PathBuf,
    config: String,
}

#[derive(Serialize)]
struct Removal {
    /// The files that had something of Cairn's.
    removed: Vec<PathBuf>,
}

/// Clients put it into tools' names, where models allow no other characters.
fn server_name(text: &str) -> Result<String, &'static str> {
    let is_plain =
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    (is_plain && !text.is_empty()).then(|| text.into()).ok_or("use letters, digits, - and _")
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        if self.remove {
            return context
                .succeed(&self.take_out()?, |removal, page| self.describe_removal(removal, page));
        }
        let flags = self.server.flags()?;
        let has = |(wanted, _): mcp::Names| flags.iter().any(|(flag, _)| *flag == wanted);
        let (serves, notice) = if has(mcp::URL) || has(mcp::REMOTE) {
            (Serves::Elsewhere, None)
        } else if self.name != SERVER_NAME || !self.client.has_a_folder() {
            Serves::from_here(context, Reach::One)?
        } else if has(mcp::PREFIX) || has(mcp::READ_ONLY) {
            Serves::from_here(context, Reach::SomeFolders)?
        } else {
            Serves::from_here(context, Reach::Any)?
        };
        let mut setup =
            Setup { written: self.write, notices: Vec::from_iter(notice), ..Setup::default() };

        let mut arguments = [vec!["mcp".to_owned()], serves.flags()?].concat();
        arguments.extend(flags.iter().map(|(flag, value)| format!("{flag}={value}")));
        if !has(mcp::AGENT) {
            arguments.push(format!("{}={}", mcp::AGENT.0, self.client.name()));
        }
        let needs = if has(mcp::URL) { Needs::Token } else { Needs::Git };
        self.put_in(&arguments, &serves, needs, &mut setup)?;

        if needs == Needs::Token {
            setup.notices.push(match self.client {
                Client::ClaudeDesktop => "no token is stored: add CAIRN_TOKEN to `env`".into(),
                _ => "no token is stored: start the client with CAIRN_TOKEN set".into(),
            });
        }
        if self.write && !self.no_embeddings && !matches!(serves, Serves::Elsewhere) {
            let failure = embeddings::turn_on(context, serves.folder()).err();
            setup.embeddings = failure.is_none();
            setup.notices.extend(failure.map(|error| format!("{BY_WORDS}: {error}")));
        }
        context.succeed(&setup, |setup, page| self.describe(setup, page))
    }

    fn put_in(
        &self,
        arguments: &[String],
        serves: &Serves,
        needs: Needs,
        setup: &mut Setup,
    ) -> Result<(), Error> {
        let program = as_text(&env::current_exe().map_err(at("the cairn program".as_ref()))?)?;
        let (format, entry) = (self.client.format(), self.client.entry(&program, arguments, needs));
        let unprintable = |why| invalid(why, "report it");
        (setup.path, setup.config) =
            (self.client.servers_file(), format.put("", &self.name, &entry).map_err(unprintable)?);

        // A hook reads all of the linked notebook. An agent that may not, or that writes to another, has none.
        let grant = self.server.grant()?;
        let call = Call {
            program: &program,
            captures: !self.no_capture && grant.allows_somewhere(Scope::Propose),
        };
        let may_be_told =
            matches!(serves, Serves::Linked { .. }) && grant.allows_everywhere(Scope::Read);
        let call = Some(&call).filter(|_| may_be_told && !self.no_hooks);
        let hooks = self.own_hooks();
        if let Some((path, dialect)) = hooks.as_ref().filter(|_| call.is_some()) {
            let is_shared = *path == setup.path;
            let config = hooks::put(*dialect, if is_shared { &setup.config } else { "" }, call)
                .map_err(unprintable)?;
            if is_shared {
                setup.config.clone_from(&config);
            }
            setup.hooks = Some(HooksFile { path: path.clone(), config });
            setup.notices.extend((self.client == Client::Codex).then(|| UNTRUSTED.into()));
        }
        if !self.write {
            return Ok(());
        }

        let mut changes = Changes::default();
        changes.edit(&setup.path, |old| {
            let (earlier, new) =
                (format.command_of(old, &self.name), format.put(old, &self.name, &entry)?);
            if earlier.is_some_and(|earlier| earlier.get(1..) != Some(arguments)) {
                setup.notices.push(REPLACED.into());
            }
            Ok(new)
        })?;
        hooks.iter().try_for_each(|(path, dialect)| {
            changes.edit(path, |old| hooks::put(*dialect, old, call))
        })?;
        changes.write().map(drop)
    }

    fn take_out(&self) -> Result<Removal, Error> {
        let mut changes = Changes::default();
        changes.edit(&self.client.servers_file(), |old| {
            self.client.format().remove(old, &self.name)
        })?;
        if let Some((path, dialect)) = self.own_hooks() {
            changes.edit(&path, |old| hooks::put(dialect, old, None))?;
        }
        Ok(Removal { removed: changes.write()? })
    }

    fn own_hooks(&self) -> Option<(PathBuf, cairn_hook::Client)> {
        self.client.hooks().filter(|_| self.name == SERVER_NAME)
    }

    fn describe_removal(&self, Removal { removed }: &Removal, page: &mut Page) {
        for path in removed {
            page.line(format!("took {} out of {}", self.name, path.display()));
        }
        page.line(match removed.is_empty() {
            true => "there was nothing to take out",
            false => "restart the client; your notebooks and links are kept",
        });
    }

    fn describe(&self, setup: &Setup, page: &mut Page) {
        let path = setup.path.display();
        if !setup.written {
            // Standard output is one file's text, which can be piped.
            eprintln!("Add this to {path}, or run this again with --write:");
            page.text(&setup.config);
            for hooks in setup.hooks.iter().filter(|hooks| hooks.path != setup.path) {
                eprintln!(
                    "note: --write also puts hooks into {}; --json shows them",
                    hooks.path.display()
                );
            }
            return setup.notices.iter().for_each(|notice| eprintln!("note: {notice}"));
        }
        page.line(format!("{} is in {path}", self.name));
        setup
            .hooks
            .iter()
            .for_each(|hooks| page.line(format!("its hooks are in {}", hooks.path.display())));
        if setup.embeddings {
            page.line("search by meaning is on");
        }
        setup.notices.iter().for_each(|notice| page.line(format!("note: {notice}")));
        page.line("next: restart the client");
    }
}
