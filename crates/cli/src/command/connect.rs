//! `cairn setup`: telling a client how to start `cairn mcp` and `cairn hook`.

mod client;
mod document;
mod embeddings;
pub(super) mod examine;
mod files;
mod hooks;

use std::path::{Path, PathBuf};
use std::{env, io};

use cairn_api::Error;
use cairn_library::{Choice, Location, Member};
use cairn_rules::Scope;
use serde::Serialize;

use self::client::{Client, Needs};
use self::files::{Changes, at};
use self::hooks::Call;
use super::mcp;
use crate::context::{Context, Outcome};
use crate::error::invalid;
use crate::output::Page;

/// The entry that the hooks belong with.
const SERVER_NAME: &str = "cairn";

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

/// Which notebook an entry serves.
enum Serves {
    /// That of whichever linked repository the client is started in, or else this one.
    Linked(Option<PathBuf>),
    /// The one of this folder, everywhere.
    Folder(PathBuf),
    /// Another server's, or a remote's.
    Elsewhere,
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
            return context.succeed(&self.take_out()?, |Removal { removed }, page| {
                removed.iter().for_each(|path| {
                    page.line(format!("took {} out of {}", self.name, path.display()))
                });
                page.line(if removed.is_empty() {
                    "there was nothing to take out"
                } else {
                    "restart the client; your notebooks and links are kept"
                });
            });
        }
        let (flags, mut setup) =
            (self.server.flags()?, Setup { written: self.write, ..Setup::default() });
        let has = |(wanted, _): mcp::Names| flags.iter().any(|(flag, _)| *flag == wanted);
        let serves = if has(mcp::URL) || has(mcp::REMOTE) {
            Serves::Elsewhere
        } else {
            self.serves(context, has(mcp::PREFIX) || has(mcp::READ_ONLY), &mut setup.notices)?
        };

        let mut arguments = vec!["mcp".to_owned()];
        match &serves {
            Serves::Linked(None) => arguments.push("--linked".into()),
            Serves::Linked(Some(top)) => {
                arguments.extend(["--linked".into(), "--or-else".into(), as_text(top)?])
            }
            Serves::Folder(folder) => arguments.extend(["-C".into(), as_text(folder)?]),
            Serves::Elsewhere => {}
        }
        arguments.extend(flags.iter().map(|(flag, value)| format!("{flag}={value}")));
        arguments
            .extend((!has(mcp::AGENT)).then(|| format!("{}={}", mcp::AGENT.0, self.client.name())));
        self.put_in(
            &arguments,
            &serves,
            if has(mcp::URL) { Needs::Token } else { Needs::Git },
            &mut setup,
        )?;

        if has(mcp::URL) {
            setup.notices.push(match self.client {
                Client::ClaudeDesktop => "no token is stored: add CAIRN_TOKEN to `env`".into(),
                _ => "no token is stored: start the client with CAIRN_TOKEN set".into(),
            });
        }
        if self.write && !self.no_embeddings && !matches!(serves, Serves::Elsewhere) {
            let another = match &serves {
                Serves::Folder(top) | Serves::Linked(Some(top)) => Some(top.as_path()),
                _ => None,
            };
            match embeddings::turn_on(context, another) {
                Ok(()) => setup.embeddings = true,
                Err(error) => setup
                    .notices
                    .push(format!("search goes by words alone until this is run again: {error}")),
            }
        }
        context.succeed(&setup, |setup, page| self.describe(setup, page))
    }

    /// `names_folders` if the flags name folders, which are one notebook's.
    fn serves(
        &self,
        context: &Context,
        names_folders: bool,
        notices: &mut Vec<String>,
    ) -> Result<Serves, Error> {
        let is_for_one = self.name != SERVER_NAME || !self.client.has_a_folder();
        let top = || context.open().map(|notebook| notebook.location().to_owned());
        let everywhere = |folder: PathBuf| {
            (
                Some(format!("this entry serves {} wherever the client runs", folder.display())),
                Serves::Folder(folder),
            )
        };
        let (notice, serves) = match context.location() {
            _ if context.choice != Choice::Usual => everywhere(top()?),
            Location::Linked { code, .. } if is_for_one => everywhere(code.top),
            Location::Notebook(_) if is_for_one || names_folders => everywhere(top()?),
            // A notebook that no repository is linked to can be reached in no other way.
            Location::Notebook(Member { name: None, .. }) => {
                let notice = "the tools use this notebook wherever no other is linked; its notes arrive unasked only \
                    in code that is linked to it, with `cairn link FOLDER`";
                (Some(notice.into()), Serves::Linked(Some(top()?)))
            }
            Location::Linked { .. } | Location::Notebook(_) => (None, Serves::Linked(None)),
            Location::Unusable(error) | Location::Outside(error)
                if is_for_one || !context.folder.exists() =>
            {
                return Err(error.into());
            }
            Location::Unusable(error) => {
                (Some(format!("{error}; {}", error.next)), Serves::Linked(None))
            }
            Location::Outside(_) => {
                let notice = "this folder is not linked; run `cairn link URL` in each code repository that is to have notes";
                (Some(notice.into()), Serves::Linked(None))
            }
        };
        notices.extend(notice);
        Ok(serves)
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
            matches!(serves, Serves::Linked(_)) && grant.allows_everywhere(Scope::Read);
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
            setup.notices.extend(
                (self.client == Client::Codex)
                    .then(|| "Codex skips the hooks until you trust them, with /hooks".into()),
            );
        }
        if !self.write {
            return Ok(());
        }

        let mut changes = Changes::default();
        changes.edit(&setup.path, |old| {
            let (earlier, new) = (format.command_of(old, &self.name), format.put(old, &self.name, &entry)?);
            if earlier.is_some_and(|earlier| earlier.get(1..) != Some(arguments)) {
                setup.notices.push("it replaces the earlier entry of that name; to keep two, give each its own --name".into());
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

fn as_text(path: &Path) -> Result<String, Error> {
    let refusal = || at(path)(io::Error::other("a client's settings can hold only UTF-8 paths"));
    path.to_str().map(Into::into).ok_or_else(refusal)
}
