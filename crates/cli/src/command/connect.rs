//! `cairn setup`: telling an MCP client how to start `cairn mcp`.

mod document;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use cairn_api::{Error, ErrorCode};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::document::Format;
use super::mcp;
use crate::context::{Context, Outcome};
use crate::error::failed_at;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Whose configuration to make
    client: Client,
    /// Put it into the client's file, keeping all else that is there
    #[arg(long)]
    write: bool,
    /// The server's name in the client; give another for a second notebook
    #[arg(long, default_value = "cairn", value_parser = server_name)]
    name: String,
    #[command(flatten)]
    server: mcp::Arguments,
}

#[derive(Serialize)]
struct Setup {
    path: PathBuf,
    /// What a file with only this server would hold.
    config: String,
    written: bool,
}

/// Clients put it into tools' names, where models allow no other characters.
fn server_name(text: &str) -> Result<String, &'static str> {
    let is_plain =
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    (is_plain && !text.is_empty()).then(|| text.into()).ok_or("use letters, digits, - and _")
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let mut flags = self.server.flags()?;
        let [is_named, is_remote, has_own_clone] = [mcp::AGENT, mcp::URL, mcp::REMOTE]
            .map(|(wanted, _)| flags.iter().any(|(flag, _)| *flag == wanted));
        let client = self.client.to_possible_value().filter(|_| !is_named);
        flags.extend(client.map(|client| (mcp::AGENT.0, client.get_name().to_owned())));
        let program = env::current_exe().map_err(at("the cairn program".as_ref()))?;
        let mut arguments = vec!["mcp".to_owned()];
        if !is_remote && !has_own_clone {
            let notebook = context.open()?;
            let folder = std::path::absolute(notebook.location());
            arguments.extend(["-C".into(), as_text(&folder.map_err(at(notebook.location()))?)?]);
        }
        arguments.extend(flags.iter().map(|(flag, value)| format!("{flag}={value}")));

        let (path, format) = (self.client.file()?, self.client.format());
        let entry = self.client.entry(&as_text(&program)?, &arguments, is_remote);
        let with_server = |text: &str| {
            format.put(text, &self.name, &entry).map_err(|why| {
                let next = "mend it, or run this without --write and add the server by hand";
                let message = format!("{} is left as it is: {why}", path.display());
                Error::new(ErrorCode::EditFailed, message, next)
            })
        };
        let mut is_replaced = false;
        if self.write {
            let old = match fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                old => old.map_err(at(&path))?,
            };
            let new = with_server(&old)?;
            if new != old {
                // Putting nothing into an entry changes the file only if that has to be made.
                is_replaced = format
                    .put(&old, &self.name, &Default::default())
                    .is_ok_and(|probed| probed == old);
                replace(&path, &new).map_err(at(&path))?;
            }
        }
        let setup = Setup { config: with_server("")?, path, written: self.write };
        context.succeed(&setup, |setup, page| {
            let path = setup.path.display();
            if setup.written {
                page.line(format!("{} is in {path}; restart the client", self.name));
                if is_replaced {
                    page.line("note: it replaces the earlier entry of that name; to keep two notebooks, give each its own --name");
                }
            } else {
                eprintln!("Add this to {path}, or run this again with --write:");
                page.text(&setup.config);
            }
            match self.client {
                _ if !is_remote => {}
                Client::ClaudeDesktop => eprintln!("No token is stored: add CAIRN_TOKEN to `env`."),
                _ => eprintln!("No token is stored: start the client with CAIRN_TOKEN set."),
            }
        })
    }
}

fn as_text(path: &Path) -> Result<String, Error> {
    let refusal = || at(path)(io::Error::other("a client's settings can hold only UTF-8 paths"));
    path.to_str().map(Into::into).ok_or_else(refusal)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    failed_at(path, "check that, or add the server to the client's settings by hand")
}

/// The client may be reading the file, so it changes in one step. It keeps its permissions, since
/// it may hold other servers' secrets, and a link to it stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "gemini-cli")]
    Gemini,
    #[value(alias = "vs-code")]
    Vscode,
    Windsurf,
}

impl Client {
    /// The user's own file, not a project's: the entry holds paths on this machine.
    fn file(self) -> Result<PathBuf, Error> {
        let home = env::home_dir().ok_or_else(|| {
            Error::new(ErrorCode::NotFound, "there is no home folder", "set HOME, and try again")
        })?;
        let folder = |variable, usual: PathBuf| {
            env::var_os(variable).filter(|value| !value.is_empty()).map_or(usual, PathBuf::from)
        };
        let applications = match env::consts::OS {
            "macos" => home.join("Library/Application Support"),
            "windows" => folder("APPDATA", home.join("AppData/Roaming")),
            _ => folder("XDG_CONFIG_HOME", home.join(".config")),
        };
        Ok(match self {
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", home).join(".claude.json"),
            Self::ClaudeDesktop => applications.join("Claude/claude_desktop_config.json"),
            Self::Codex => folder("CODEX_HOME", home.join(".codex")).join("config.toml"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Gemini => home.join(".gemini/settings.json"),
            Self::Vscode => applications.join("Code/User/mcp.json"),
            Self::Windsurf => home.join(".codeium/windsurf/mcp_config.json"),
        })
    }

    fn format(self) -> Format {
        match self {
            Self::Codex => Format::Toml("mcp_servers"),
            Self::Vscode => Format::Json("servers"),
            _ => Format::Json("mcpServers"),
        }
    }

    /// Most clients pass a server only the variables that its entry names.
    fn entry(self, program: &str, arguments: &[String], needs_token: bool) -> Map<String, Value> {
        let kind =
            matches!(self, Self::ClaudeCode | Self::Vscode).then(|| ("type", json!("stdio")));
        let token = match self {
            // It has no way to name a variable.
            Self::ClaudeDesktop => None,
            Self::Codex => Some(("env_vars", json!(["CAIRN_TOKEN"]))),
            Self::ClaudeCode | Self::Gemini => {
                Some(("env", json!({"CAIRN_TOKEN": "${CAIRN_TOKEN}"})))
            }
            Self::Cursor | Self::Vscode | Self::Windsurf => {
                Some(("env", json!({"CAIRN_TOKEN": "${env:CAIRN_TOKEN}"})))
            }
        };
        let command = [("command", json!(program)), ("args", json!(arguments))];
        let fields = kind.into_iter().chain(command).chain(token.filter(|_| needs_token));
        fields.map(|(key, value)| (key.to_owned(), value)).collect()
    }
}
