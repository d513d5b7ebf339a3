//! What systemd and launchd each want of a user's service.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Manager {
    Systemd,
    Launchd,
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

impl Manager {
    pub(super) const NATIVE: Option<Self> =
        match (cfg!(target_os = "linux"), cfg!(target_os = "macos")) {
            (true, _) => Some(Self::Systemd),
            (_, true) => Some(Self::Launchd),
            _ => None,
        };

    pub(super) fn file(self, home: &Path, name: &str) -> PathBuf {
        let config = std::env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute());
        match self {
            Self::Systemd => {
                config.unwrap_or(home.join(".config")).join(format!("systemd/user/{name}.service"))
            }
            Self::Launchd => home.join(format!("Library/LaunchAgents/{name}.plist")),
        }
    }

    /// The text of `file`, which runs `command` with this `PATH`.
    pub(super) fn config(self, name: &str, command: &[&str], path: &str, file: &Path) -> String {
        match self {
            Self::Systemd => {
                let quoted = |text: &str| {
                    let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
                    format!("\"{}\"", text.replace('%', "%%"))
                };
                let command: Vec<_> =
                    command.iter().map(|word| quoted(word).replace('$', "$$")).collect();
                let (command, path) = (command.join(" "), quoted(&format!("PATH={path}")));
                format!(
                    include_str!("systemd.service"),
                    name = name,
                    command = command,
                    path = path
                )
            }
            Self::Launchd => {
                let string = |text: &str| {
                    format!(
                        "<string>{}</string>",
                        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
                    )
                };
                let command: Vec<_> = command.iter().map(|word| string(word)).collect();
                let (command, path, log) =
                    (command.join("\n    "), string(path), string(&self.log(name, file)));
                format!(
                    include_str!("launchd.plist"),
                    name = name,
                    command = command,
                    path = path,
                    log = log
                )
            }
        }
    }

    pub(super) fn start(self, name: &str, file: &Path) -> Vec<Vec<String>> {
        match self {
            Self::Systemd => vec![
                words(&["systemctl", "--user", "daemon-reload"]),
                words(&["systemctl", "--user", "enable", "--now", name]),
            ],
            Self::Launchd => vec![words(&["launchctl", "load", "-w", &file.to_string_lossy()])],
        }
    }

    pub(super) fn stop(self, name: &str, file: &Path) -> Vec<String> {
        match self {
            Self::Systemd => words(&["systemctl", "--user", "disable", "--now", name]),
            Self::Launchd => words(&["launchctl", "unload", &file.to_string_lossy()]),
        }
    }

    /// The command that shows the log, or the file that it is in.
    pub(super) fn log(self, name: &str, file: &Path) -> String {
        match self {
            Self::Systemd => format!("journalctl --user -u {name}"),
            Self::Launchd => {
                let library = file.ancestors().nth(2).unwrap_or(file);
                library.join(format!("Logs/{name}.log")).display().to_string()
            }
        }
    }
}
