//! Having a person write a text in their editor.

use std::path::PathBuf;
use std::process::Command;

use cairn_api::Error;
use tempfile::TempDir;

use crate::error::{failed_at, invalid};
use crate::input::read_text;

/// A text in a file of its own. The file goes with this, unless it is [kept](Self::kept).
pub(crate) struct Draft {
    folder: TempDir,
    file: PathBuf,
}

impl Draft {
    /// Opens `text` in the editor, under a name that tells that what it is, and waits.
    pub(crate) fn edit(name: &str, text: &str) -> Result<(Self, String), Error> {
        let editor = editor()?;
        let folder = tempfile::Builder::new()
            .prefix("cairn-")
            .tempdir()
            .map_err(failed_at(&std::env::temp_dir(), "check TMPDIR"))?;
        let draft = Self { file: folder.path().join(name), folder };
        std::fs::write(&draft.file, text).map_err(failed_at(&draft.file, "check TMPDIR"))?;
        let next = "set VISUAL or EDITOR to a command that waits, such as `nano` or `code --wait`";
        let status = Command::new(&editor[0]).args(&editor[1..]).arg(&draft.file).status();
        let status = status.map_err(|error| {
            invalid(format!("cannot run the editor {}: {error}", editor[0]), next)
        })?;
        match read_text(&draft.file) {
            Ok(edited) if status.success() => Ok((draft, edited)),
            Ok(edited) => {
                let error = invalid(
                    format!("the editor failed ({status}), so nothing was written"),
                    "run the command again",
                );
                Err(if edited == text { error } else { draft.kept(error) })
            }
            Err(error) => Err(draft.kept(error)),
        }
    }

    /// Leaves the file where it is, and says so in the error that kept it from being written.
    pub(crate) fn kept(self, mut error: Error) -> Error {
        _ = self.folder.keep();
        error.next += &format!("; your text is kept in {}", self.file.display());
        error
    }
}

/// The program and its arguments.
fn editor() -> Result<Vec<String>, Error> {
    use std::io::IsTerminal;
    let named = ["VISUAL", "EDITOR"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|command| !command.trim().is_empty());
    let usual =
        std::io::stdin().is_terminal().then(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let command = named.or(usual).ok_or_else(|| {
        invalid(
            "no text is given, and there is no editor to write one in",
            "give it as `--help` shows, or set EDITOR",
        )
    })?;
    let words = if std::path::Path::new(&command).is_file() {
        Some(vec![command.clone()])
    } else {
        shlex::split(&command)
    };
    words
        .filter(|words| !words.is_empty())
        .ok_or_else(|| invalid(format!("the editor {command:?} is no command"), "check its quotes"))
}
