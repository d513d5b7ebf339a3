//! Running one of git's clean and smudge filters, such as git-crypt's or LFS's.

use std::io::Read;
use std::sync::Arc;

use bstr::{BStr, ByteSlice};
use gix::filter::plumbing::Driver;
use gix::filter::plumbing::driver::{Operation, State, apply};

use crate::Config;
use crate::error::{Error, Result, from_gix};

/// How a file that LFS keeps starts in git. Its pointer is under this many bytes.
const LFS_POINTER: (&str, usize) = ("version https://git-lfs.github.com/spec/", 1024);

/// A filter that the attributes name, with the commands that git's configuration gives it.
#[derive(Clone)]
pub struct Filter {
    /// As in `filter=NAME`.
    pub name: String,
    process: Option<String>,
    clean: Option<String>,
    smudge: Option<String>,
    config: Arc<Config>,
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.process, &self.clean, &self.smudge)
            == (&other.name, &other.process, &other.clean, &other.smudge)
    }
}

impl Filter {
    pub(crate) fn named(config: &Arc<Config>, name: &str) -> Self {
        let [process, clean, smudge] =
            ["process", "clean", "smudge"].map(|key| config.get(&format!("filter.{name}.{key}")));
        Self { name: name.into(), process, clean, smudge, config: config.clone() }
    }

    /// Whether anything is set to clean files. Without that git stores them as they are: in the
    /// clear, if the filter was meant to encrypt.
    pub fn is_set_up(&self) -> bool {
        self.process.is_some() || self.clean.is_some()
    }

    /// What to tell someone who lacks the filter of this name.
    pub fn how_to_set_up(name: &str) -> String {
        match name {
            "lfs" => "install git-lfs, and run `git lfs install`".into(),
            _ if name.starts_with("git-crypt") => {
                "install git-crypt, and run `git-crypt unlock`".into()
            }
            _ => format!("install its program, and set filter.{name}.clean in git's configuration"),
        }
    }

    /// Whether it sends a file as it is by another way, and leaves git a pointer.
    pub fn is_lfs(&self) -> bool {
        self.name == "lfs"
    }

    /// The size of the file that `stored` stands for, if it is a pointer of LFS's.
    pub fn size_in_pointer(stored: &[u8]) -> Option<u64> {
        let (start, longest) = LFS_POINTER;
        if stored.len() >= longest || !stored.starts_with_str(start) {
            return None;
        }
        stored.lines().find_map(|line| line.strip_prefix(b"size ")?.to_str().ok()?.parse().ok())
    }

    pub(crate) fn is_installed(&self) -> bool {
        let is_found = |command: &String| {
            let program = command.split_whitespace().next().unwrap_or_default();
            let mut probe = std::process::Command::new("sh");
            probe.args(["-c", r#"command -v "$0""#, program.trim_matches(['"', '\''])]);
            probe.current_dir(self.config.dirs.location());
            probe.output().is_ok_and(|output| output.status.success())
        };
        self.is_set_up()
            && [&self.process, &self.clean, &self.smudge].into_iter().flatten().all(is_found)
    }

    /// A file as git is to store it. Where git would fall back to the bytes as they are, because the
    /// filter is missing or fails, this is an error.
    pub fn clean(&self, path: &BStr, bytes: &[u8]) -> Result<Vec<u8>> {
        let cleaned = self.run(Operation::Clean, path, bytes)?;
        cleaned.ok_or_else(|| self.failure(path, "it is not set up"))
    }

    /// A stored file as it lies in a folder. Without a command for that, it lies there as stored.
    pub fn smudge(&self, path: &BStr, stored: &[u8]) -> Result<Vec<u8>> {
        Ok(self.run(Operation::Smudge, path, stored)?.unwrap_or_else(|| stored.into()))
    }

    /// `None` if the filter has no command for the operation.
    fn run(&self, operation: Operation, path: &BStr, mut input: &[u8]) -> Result<Option<Vec<u8>>> {
        let [process, clean, smudge] = [&self.process, &self.clean, &self.smudge]
            .map(|command| command.clone().map(Into::into));
        let driver =
            Driver { name: self.name.as_str().into(), process, clean, smudge, required: true };
        // A long-running filter serves one file at a time, so each caller has one to itself.
        let idle = self.config.idle_filters.lock().take();
        let mut processes = match idle {
            Some(processes) => processes,
            None => State::new(self.config.with(|gix| gix.command_context()).map_err(from_gix)?),
        };
        let context = apply::Context { rela_path: path, ref_name: None, treeish: None, blob: None };
        let mut output = None;
        let started = processes.apply(&driver, &mut input, operation, context);
        if let Some(mut reader) = started.map_err(|error| self.failure(path, from_gix(error)))? {
            let read = reader.read_to_end(output.insert(Vec::new()));
            read.map_err(|error| self.failure(path, error))?;
        }
        // After a failure it is in no known state, and is dropped instead.
        *self.config.idle_filters.lock() = Some(processes);
        Ok(output)
    }

    fn failure(&self, path: &BStr, cause: impl std::fmt::Display) -> Error {
        let name = &self.name;
        Error::Unsupported {
            what: format!("the filter \"{name}\" fails on {path}: {cause}"),
            next: format!("check filter.{name} in git's configuration, and that its program runs"),
        }
    }
}
