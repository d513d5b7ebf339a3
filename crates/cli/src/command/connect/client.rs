//! Where each MCP client keeps its servers, and in what form.

use std::env;
use std::path::PathBuf;

use cairn_api::{Error, ErrorCode};
use serde_json::{Map, Value, json};

use super::document::Format;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Client {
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
    pub(super) fn file(self) -> Result<PathBuf, Error> {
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

    pub(super) fn format(self) -> Format {
        match self {
            Self::Codex => Format::Toml("mcp_servers"),
            Self::Vscode => Format::Json("servers"),
            _ => Format::Json("mcpServers"),
        }
    }

    /// Most clients pass a server only the variables that its entry names.
    pub(super) fn entry(
        self,
        program: &str,
        arguments: &[String],
        needs_token: bool,
    ) -> Map<String, Value> {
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
