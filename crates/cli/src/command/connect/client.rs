//! The clients that `cairn setup` knows: where each keeps its settings, and in what shape.

use std::env;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Map, Value, json};

use super::document::Format;
use crate::command::mcp::CODE_FOLDER;
use crate::folders::{self, home, named_by};

/// What git and the forges take for credentials. Empty, each means the same as unset.
const KEYS: [&str; 8] = [
    "SSH_AUTH_SOCK",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "CAIRN_FORGE_TOKEN",
];

/// Where the user's list and models are. These are no secrets.
const FOLDERS: [&str; 6] = [
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
];

/// The rest of what it can take to reach a remote. Some of these do harm when they are empty.
const SETTINGS: &str = "GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_CONFIG_GLOBAL GIT_SSL_CAINFO SSL_CERT_FILE \
    SSL_CERT_DIR DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    http_proxy https_proxy all_proxy no_proxy AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_ENDPOINT_URL \
    AWS_ENDPOINT_URL_S3 AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ROLE_ARN \
    AWS_WEB_IDENTITY_TOKEN_FILE AWS_EC2_METADATA_DISABLED HF_ENDPOINT HF_HUB_OFFLINE";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "gemini-cli")]
    Gemini,
    Opencode,
    #[value(alias = "vs-code")]
    Vscode,
    Windsurf,
}

/// What a server needs of its client's environment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    /// The token for another server.
    Token,
    /// Whatever git may need to push.
    Git,
}

impl Client {
    pub(super) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// The user's own file, not a project's: the entry holds paths on this machine.
    pub(super) fn servers_file(self) -> PathBuf {
        match self {
            Self::ClaudeCode => {
                named_by("CLAUDE_CONFIG_DIR").unwrap_or_else(home).join(".claude.json")
            }
            Self::ClaudeDesktop => {
                let packaged =
                    cfg!(windows).then(|| packaged_claude(&folders::local_app_data())).flatten();
                packaged
                    .unwrap_or_else(|| folders::applications().join("Claude"))
                    .join("claude_desktop_config.json")
            }
            Self::Codex => {
                named_by("CODEX_HOME").unwrap_or_else(|| home().join(".codex")).join("config.toml")
            }
            Self::Cursor => home().join(".cursor/mcp.json"),
            Self::Gemini => {
                named_by("GEMINI_CLI_HOME").unwrap_or_else(home).join(".gemini/settings.json")
            }
            Self::Opencode => {
                let [plain, commented] = ["json", "jsonc"]
                    .map(|end| folders::xdg_config().join("opencode/opencode").with_extension(end));
                if commented.exists() { commented } else { plain }
            }
            Self::Vscode => folders::applications().join("Code/User/mcp.json"),
            Self::Windsurf => home().join(".codeium/windsurf/mcp_config.json"),
        }
    }

    /// The file that has its hooks, and its dialect of them.
    pub(super) fn hooks(self) -> Option<(PathBuf, cairn_hook::Client)> {
        let beside = |name| self.servers_file().with_file_name(name);
        Some(match self {
            Self::ClaudeCode => {
                let folder =
                    named_by("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home().join(".claude"));
                (folder.join("settings.json"), cairn_hook::Client::ClaudeCode)
            }
            Self::Codex => (beside("hooks.json"), cairn_hook::Client::Codex),
            Self::Cursor => (beside("hooks.json"), cairn_hook::Client::Cursor),
            Self::Gemini => (self.servers_file(), cairn_hook::Client::Gemini),
            Self::Opencode => (beside("plugins/cairn.js"), cairn_hook::Client::OpenCode),
            Self::ClaudeDesktop | Self::Vscode | Self::Windsurf => return None,
        })
    }

    /// Whether a server can tell which folder the agent works in.
    pub(super) fn has_a_folder(self) -> bool {
        !matches!(self, Self::ClaudeDesktop | Self::Windsurf)
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::Codex => Format::Toml("mcp_servers"),
            Self::Opencode => Format::Json("mcp"),
            Self::Vscode => Format::Json("servers"),
            _ => Format::Json("mcpServers"),
        }
    }

    pub(super) fn entry(
        self,
        program: &str,
        arguments: &[String],
        needs: Needs,
    ) -> Map<String, Value> {
        let mut fields = match self {
            Self::Opencode => vec![
                ("type", json!("local")),
                ("command", json!([&[program.to_owned()], arguments].concat())),
            ],
            Self::ClaudeCode | Self::Vscode => vec![("type", json!("stdio"))],
            _ => Vec::new(),
        };
        if self != Self::Opencode {
            fields.extend([("command", json!(program)), ("args", json!(arguments))]);
        }
        fields.extend(self.variables(needs));
        fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// Most clients pass a server only the variables that its entry names. No secret's value is stored.
    fn variables(self, needs: Needs) -> Option<(&'static str, Value)> {
        let others = FOLDERS.into_iter().chain(SETTINGS.split_whitespace());
        let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
        let names: Vec<_> = match (needs, self) {
            (Needs::Token, _) => vec!["CAIRN_TOKEN"],
            // These pass on their whole environment.
            (Needs::Git, Self::ClaudeCode | Self::Opencode) => return None,
            // Codex leaves out a variable that is not set, where the others make it empty.
            (Needs::Git, Self::Codex) => KEYS.into_iter().chain(others).collect(),
            (Needs::Git, _) => KEYS.into_iter().chain(others.filter(is_set)).collect(),
        };
        let each = |spell: fn(&str) -> String| {
            Map::from_iter(names.iter().map(|name| (name.to_string(), spell(name).into())))
        };
        let (key, mut variables) = match self {
            Self::Codex => return Some(("env_vars", json!(names))),
            Self::ClaudeCode | Self::Gemini => ("env", each(|name| format!("${{{name}}}"))),
            Self::Cursor | Self::Vscode | Self::Windsurf => {
                ("env", each(|name| format!("${{env:{name}}}")))
            }
            Self::Opencode => ("environment", each(|name| format!("{{env:{name}}}"))),
            // It has no way to name a variable, so it is given the values of those that are no secret.
            Self::ClaudeDesktop => {
                let mut values = each(|name| env::var(name).unwrap_or_default());
                values.retain(|name, _| FOLDERS.contains(&name.as_str()));
                ("env", values)
            }
        };
        if self == Self::Cursor && needs == Needs::Git {
            variables.insert(CODE_FOLDER.into(), "${workspaceFolder}".into());
        }
        (!variables.is_empty()).then(|| (key, variables.into()))
    }
}

/// The build from the Microsoft Store reads a copy of `%APPDATA%` that is inside its package.
fn packaged_claude(local_app_data: &Path) -> Option<PathBuf> {
    let packages = local_app_data.join("Packages").read_dir().ok()?.flatten();
    let mut claudes =
        packages.filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"));
    claudes.find_map(|package| {
        Some(package.path().join("LocalCache/Roaming/Claude")).filter(|folder| folder.is_dir())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stores_build_of_claude_is_found_once_it_has_run() {
        let local = tempfile::tempdir().unwrap();
        let folder = local.path().join("Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude");
        std::fs::create_dir_all(local.path().join("Packages/Other_1/LocalCache/Roaming/Claude"))
            .unwrap();
        assert_eq!(packaged_claude(local.path()), None);

        std::fs::create_dir_all(&folder).unwrap();
        assert_eq!(packaged_claude(local.path()), Some(folder));
    }
}
