//! A scratch folder in which `git` and `cairn` run without the user's configuration.

use std::ffi::OsStr;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::Result;
use crate::corpus::Corpus;

/// Automatic packing is off, so that git's times hold no upkeep and none runs behind Cairn's.
const GIT_CONFIG: &str = "\
[user]\nname = Bench\nemail = bench@example.com\n\
[init]\ndefaultBranch = main\n\
[gc]\nauto = 0\n\
[maintenance]\nauto = false\n\
[receive]\nautoGc = false\n";

/// Far more than the two seconds by which a daemon's background work follows a write.
const SETTLE_DEADLINE: Duration = Duration::from_secs(60);
const SETTLE_POLL: Duration = Duration::from_millis(50);

pub(crate) struct Lab {
    root: TempDir,
    cairn: PathBuf,
}

impl Lab {
    pub(crate) fn new(parent: &Path, cairn: &Path) -> Result<Lab> {
        let named = |path: &Path, error| format!("{}: {error}", path.display());
        let cairn = cairn.canonicalize().map_err(|error| named(cairn, error))?;
        let root = TempDir::new_in(parent).map_err(|error| named(parent, error))?;
        fs::write(root.path().join("gitconfig"), GIT_CONFIG)?;
        Ok(Lab { root, cairn })
    }

    /// The folder of this name. The other methods take folders by name too.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn command(&self, program: impl AsRef<OsStr>, folder: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if ["GIT_", "CAIRN_", "AWS_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command.env("GIT_CONFIG_GLOBAL", self.path("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("XDG_STATE_HOME", self.path("state")).env("AWS_EC2_METADATA_DISABLED", "true");
        command.current_dir(self.path(folder)).arg("-C").arg(self.path(folder));
        command
    }

    pub(crate) fn cairn(&self, folder: &str) -> Command {
        self.command(&self.cairn, folder)
    }

    /// Runs git and returns what it printed.
    pub(crate) fn git(&self, folder: &str, arguments: &[&str]) -> Result<String> {
        output(self.command("git", folder).args(arguments))
    }

    /// Makes a bare repository whose one commit holds `notes` new notes from `corpus`.
    pub(crate) fn import(&self, name: &str, corpus: &mut Corpus, notes: usize) -> Result<()> {
        self.import_in_commits(name, corpus, notes, notes)
    }

    /// As [`Self::import`], with a commit for each `at_once` notes.
    pub(crate) fn import_in_commits(
        &self,
        name: &str,
        corpus: &mut Corpus,
        notes: usize,
        at_once: usize,
    ) -> Result<()> {
        self.git("", &["init", "--bare", name])?;
        let mut import = self.command("git", name);
        let mut import = import.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
        let mut stream = BufWriter::new(import.stdin.take().ok_or("git has no input")?);
        for number in 0..notes {
            let note = corpus.next_note()?;
            if number % at_once == 0 {
                let (author, time) = (&note.draft.author, note.draft.created.timestamp());
                writeln!(stream, "commit refs/heads/main")?;
                writeln!(
                    stream,
                    "committer {author} <bench@example.com> {time} +0000\ndata 7\nImport"
                )?;
            }
            writeln!(stream, "M 100644 inline {}\ndata {}", note.path, note.bytes.len())?;
            stream.write_all(&note.bytes)?;
        }
        drop(stream.into_inner()?);
        if import.wait()?.success() { Ok(()) } else { Err("git fast-import failed".into()) }
    }

    /// Makes a notebook of the clone in `folder`, with every derived file.
    pub(crate) fn adopt(&self, folder: &str) -> Result<()> {
        output(self.cairn(folder).args(["init", "--derived", "all"])).map(drop)
    }

    /// Writes out what loading left in the page cache, which the first fsyncs would else pay for.
    pub(crate) fn flush(&self) -> Result<()> {
        if cfg!(unix) {
            output(&mut Command::new("sync"))?;
        }
        Ok(())
    }

    /// Waits for the end of a daemon's background work, which would slow whatever is timed next:
    /// until the branch has `text` in the file at `path`, and the git index is released.
    pub(crate) fn settle(&self, folder: &str, path: &str, text: &str) -> Result<()> {
        let deadline = Instant::now() + SETTLE_DEADLINE;
        while !self.committed(folder, path).is_ok_and(|file| file.contains(text))
            || self.path(folder).join(".git/index.lock").exists()
        {
            if Instant::now() > deadline {
                return Err(format!("the write to {path} never reached the branch").into());
            }
            thread::sleep(SETTLE_POLL);
        }
        Ok(())
    }

    /// The file at `path` on the branch.
    pub(crate) fn committed(&self, folder: &str, path: &str) -> Result<String> {
        self.git(folder, &["cat-file", "blob", &format!("main:{path}")])
    }
}

/// Builds the release binary and returns its path.
pub(crate) fn build_cairn() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit());
    cargo.args(["build", "--release", "--package", "cairn", "--bin", "cairn"]);
    let messages = output(cargo.arg("--message-format=json-render-diagnostics"))?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(binary.ok_or("cargo built no binary; name one with --cairn")?)
}

/// Runs a command to its end and returns what it printed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_holds_every_note() -> Result<()> {
        let lab = Lab::new(&env::temp_dir(), &env::current_exe()?)?;
        let mut corpus = Corpus::new(20, chrono::Utc::now());
        lab.import("seed.git", &mut corpus, 20)?;
        assert_eq!(lab.git("seed.git", &["ls-tree", "-r", "main"])?.lines().count(), 20);
        let newest = corpus.newest().ok_or("no notes")?;
        assert!(lab.committed("seed.git", newest.as_str())?.starts_with("---\n"));
        Ok(())
    }
}
