//! A scratch folder in which `git` and `cairn` run without the user's configuration.

use std::ffi::OsStr;
use std::io::{BufWriter, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use chrono::Utc;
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

/// Far more than any background work takes, even a fleet's catching up after faults.
const WAIT_LIMIT: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(50);

/// A process that does not outlive its owner.
pub(crate) struct Process(pub(crate) Child);

pub(crate) struct Lab {
    root: TempDir,
    cairn: PathBuf,
}

impl Lab {
    pub(crate) fn new(parent: &Path, cairn: &Path) -> Result<Lab> {
        let named = |path: &Path, error| format!("{}: {error}", path.display());
        let cairn = cairn.canonicalize().map_err(|error| named(cairn, error))?;
        let parent = &parent.canonicalize().map_err(|error| named(parent, error))?;
        let root = TempDir::new_in(parent).map_err(|error| named(parent, error))?;
        fs::write(root.path().join("gitconfig"), GIT_CONFIG)?;
        Ok(Lab { root, cairn })
    }

    /// The folder of this name. The other methods take folders by name too.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// A program that sees none of the user's settings, credentials or proxies.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        // git looks there for `git-remote-cairn`.
        let path = self.cairn.parent().map(Path::to_owned).into_iter();
        let path = env::join_paths(path.chain(env::split_paths(&inherited)));
        let mut command = Command::new(program);
        command.env_clear().env("PATH", path.unwrap_or(inherited)).env("HOME", self.path(""));
        command.env("GIT_CONFIG_GLOBAL", self.path("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_CEILING_DIRECTORIES", self.root.path());
        command.env("XDG_STATE_HOME", self.path("state")).env("AWS_EC2_METADATA_DISABLED", "true");
        command.current_dir(self.path(""));
        command
    }

    fn command(&self, program: impl AsRef<OsStr>, folder: &str) -> Command {
        let mut command = self.program(program);
        command.current_dir(self.path(folder)).arg("-C").arg(self.path(folder));
        command
    }

    pub(crate) fn cairn_path(&self) -> &Path {
        &self.cairn
    }

    /// Leaves the folder behind, to be looked into after a failure.
    pub(crate) fn keep(self) -> PathBuf {
        self.root.keep()
    }

    /// Makes `folder` a notebook of `notes` new notes, whose remote is `folder.git`.
    pub(crate) fn notebook(&self, folder: &str, notes: usize) -> Result<Corpus> {
        let remote = format!("{folder}.git");
        let corpus = self.import(&remote, notes)?;
        self.git("", &["clone", "--quiet", &remote, folder])?;
        self.adopt(folder).map(|()| corpus)
    }

    /// Makes `folder` a notebook of these pages, each a path and a text.
    pub(crate) fn adopt_pages(&self, folder: &str, pages: &[(String, String)]) -> Result<()> {
        self.git("", &["init", folder])?;
        for (path, text) in pages {
            let file = self.path(folder).join(path);
            file.parent().map(fs::create_dir_all).transpose()?;
            fs::write(file, text)?;
        }
        self.git(folder, &["add", "."])?;
        self.git(folder, &["commit", "--message", "Import"])?;
        self.adopt(folder)
    }

    pub(crate) fn cairn(&self, folder: &str) -> Command {
        self.command(&self.cairn, folder)
    }

    /// Runs git and returns what it printed.
    pub(crate) fn git(&self, folder: &str, arguments: &[&str]) -> Result<String> {
        output(self.command("git", folder).args(arguments))
    }

    /// Makes a bare repository whose one commit holds `notes` new notes, and returns their corpus.
    pub(crate) fn import(&self, name: &str, notes: usize) -> Result<Corpus> {
        self.import_split(name, notes, notes)
    }

    /// As [`Self::import`], with a commit for `each` notes.
    pub(crate) fn import_split(&self, name: &str, notes: usize, each: usize) -> Result<Corpus> {
        let mut corpus = Corpus::new(notes, Utc::now());
        self.git("", &["init", "--bare", name])?;
        let mut import = self.command("git", name);
        let mut import = import.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
        let mut stream = BufWriter::new(import.stdin.take().ok_or("git has no input")?);
        for number in 0..notes {
            let note = corpus.next_note()?;
            if number % each == 0 {
                let (author, time) = (&note.draft.author, note.draft.created.timestamp());
                writeln!(stream, "commit refs/heads/main")?;
                writeln!(stream, "committer {author} <bench@example.com> {time} +0000")?;
                writeln!(stream, "data 7\nImport")?;
            }
            writeln!(stream, "M 100644 inline {}\ndata {}", note.path, note.bytes.len())?;
            stream.write_all(&note.bytes)?;
        }
        drop(stream.into_inner()?);
        if import.wait()?.success() { Ok(corpus) } else { Err("git fast-import failed".into()) }
    }

    /// Clones `seed` into `folder`, and leaves the clone without a remote.
    pub(crate) fn clone_detached(&self, seed: &str, folder: &str) -> Result<()> {
        self.git("", &["clone", "--quiet", seed, folder])?;
        self.git(folder, &["remote", "remove", "origin"]).map(drop)
    }

    /// Makes a notebook of the clone in `folder`, with every derived file.
    pub(crate) fn adopt(&self, folder: &str) -> Result<()> {
        output(self.cairn(folder).args(["init", "--derived", "all"])).map(drop)
    }

    /// Of the files in a folder and below it.
    pub(crate) fn megabytes(&self, folder: &str) -> f64 {
        let files = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten();
        files.filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>() as f64 / 1e6
    }

    /// Writes out what loading left in the page cache, which the first fsyncs would else pay for.
    pub(crate) fn flush(&self) -> Result<()> {
        output(&mut Command::new("sync")).map(drop)
    }

    /// Waits for the end of a daemon's background work, which would slow whatever is timed next:
    /// until the branch has `text` in the file at `path`, and the git index is released.
    pub(crate) fn wait_for_write(&self, folder: &str, path: &str, text: &str) -> Result<()> {
        wait_until(&format!("the write to {path} reaches the branch"), || {
            Ok(self.committed(folder, path).is_ok_and(|file| file.contains(text))
                && !self.path(folder).join(".git/index.lock").exists())
        })
    }

    /// The file at `path` on the branch.
    pub(crate) fn committed(&self, folder: &str, path: &str) -> Result<String> {
        self.git(folder, &["cat-file", "blob", &format!("main:{path}")])
    }
}

impl Process {
    /// Starts a server on a free loopback port, which `command` is told, and waits until it listens.
    pub(crate) fn listening(
        command: impl FnOnce(SocketAddr) -> Command,
    ) -> Result<(Self, SocketAddr)> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = command(address);
        let name = command.get_program().display().to_string();
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut server = Self(server.map_err(|error| format!("{name}: {error}"))?);
        wait_until(&format!("{name} listens"), || match server.0.try_wait()? {
            Some(status) => Err(format!("{name} ended with {status}").into()),
            None => Ok(TcpStream::connect(address).is_ok()),
        })?;
        Ok((server, address))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Killing and waiting fail only if the process is gone already.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds()? {
        if start.elapsed() > WAIT_LIMIT {
            return Err(format!("waited in vain until {what}").into());
        }
        thread::sleep((start.elapsed() / 10).max(POLL));
    }
    Ok(())
}

/// Runs `work(0)` to `work(count - 1)`, each on a thread of its own.
pub(crate) fn at_once<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || work(n))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a thread panicked")?).collect()
    })
}

/// Builds the release binary and returns its path.
pub(crate) fn build_cairn() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit());
    cargo.args(["build", "--release", "--package", "cairn", "--bins"]);
    let messages = output(cargo.arg("--message-format=json-render-diagnostics"))?;
    let binary = (messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()))
        .filter(|message| message["target"]["name"] == "cairn")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(binary.ok_or("cargo built no binary; name one with --cairn")?)
}

/// Runs a command to its end and returns what it printed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        return Err(format!("{:?}: {said}", words.collect::<Vec<_>>()).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_holds_every_note() -> Result<()> {
        let lab = Lab::new(&env::temp_dir(), &env::current_exe()?)?;
        let corpus = lab.import("seed.git", 20)?;
        assert_eq!(lab.git("seed.git", &["ls-tree", "-r", "main"])?.lines().count(), 20);
        let newest = corpus.paths().last().ok_or("no notes")?;
        assert!(lab.committed("seed.git", newest.as_str())?.starts_with("---\n"));
        Ok(())
    }
}
