//! The user's folders, as the platform and `XDG_*` have them.

use std::env;
use std::path::PathBuf;

/// An account without a home has the one that Debian gives such accounts, where nothing is.
pub(crate) fn home() -> PathBuf {
    env::home_dir().filter(|home| home.is_absolute()).unwrap_or_else(|| "/nonexistent".into())
}

/// The folder in a variable. A relative one would lie in whatever repository an agent works in.
pub(crate) fn named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Where programs keep their settings.
pub(crate) fn applications() -> PathBuf {
    match env::consts::OS {
        "macos" => home().join("Library/Application Support"),
        "windows" => named_by("APPDATA").unwrap_or_else(|| home().join("AppData/Roaming")),
        _ => xdg_config(),
    }
}

pub(crate) fn xdg_config() -> PathBuf {
    named_by("XDG_CONFIG_HOME").unwrap_or_else(|| home().join(".config"))
}

/// Windows' folder for what stays on one machine.
pub(crate) fn local_app_data() -> PathBuf {
    named_by("LOCALAPPDATA").unwrap_or_else(|| home().join("AppData/Local"))
}

/// For the list of notebooks.
pub(crate) fn config() -> PathBuf {
    named_by("XDG_CONFIG_HOME").unwrap_or_else(applications).join("cairn")
}

/// For the notebooks that Cairn has cloned or made.
pub(crate) fn data() -> PathBuf {
    let usual = || match env::consts::OS {
        "macos" => applications(),
        "windows" => local_app_data(),
        _ => home().join(".local/share"),
    };
    named_by("XDG_DATA_HOME").unwrap_or_else(usual).join("cairn")
}

/// For what can be thrown away: checkouts' clones, and what the hooks remember.
pub(crate) fn state() -> PathBuf {
    let named = named_by("XDG_STATE_HOME").or_else(|| named_by("LOCALAPPDATA"));
    named.unwrap_or_else(|| home().join(".local/state")).join("cairn")
}
