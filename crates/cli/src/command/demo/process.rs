//! Running the demo's programs, apart from all that the user has.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use cairn_api::{Error, ErrorCode};

/// A program as `person` would run it. None of the user's own settings apply, such as hooks, a
/// signing key or their list of notebooks.
pub(super) fn run_by(person: &str, program: impl AsRef<OsStr>, root: &Path) -> Command {
    let mut command = Command::new(program);
    let is_own = |name: &str| name.starts_with("GIT_") || name.starts_with("CAIRN_");
    for (name, _) in env::vars_os().filter(|(name, _)| is_own(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    for folder in ["CONFIG", "DATA", "STATE"] {
        command.env(format!("XDG_{folder}_HOME"), root.join("homes").join(person));
    }
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), person)
            .env(format!("GIT_{role}_EMAIL"), format!("{person}@example.invalid"));
    }
    command.env("GIT_CONFIG_GLOBAL", root.join("no-config"));
    command.current_dir(root).stdin(Stdio::null());
    command
}

/// Returns what it printed.
pub(super) fn run(command: &mut Command) -> Result<String, Error> {
    let next = "`cairn doctor` checks the set-up";
    let refusal = |why: String| {
        Error::new(ErrorCode::Internal, format!("cannot set the demo up: {why}"), next)
    };
    match command.output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => Err(refusal(String::from_utf8_lossy(&output.stderr).trim().into())),
        Err(error) => Err(refusal(format!("{}: {error}", command.get_program().display()))),
    }
}
