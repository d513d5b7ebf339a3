//! The system calls of a daemon and of the git that it runs, as strace records them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::Result;

/// Successful calls only, with each descriptor's path, and every string whole and in hex. A `?`
/// is before the calls that some processors lack.
pub(super) const OPTIONS: [&str; 9] = [
    "--follow-forks",
    "--seccomp-bpf",
    "--successful-only",
    "--decode-fds=path",
    "--strings-in-hex=all",
    "--string-limit=16777216",
    "--quiet=all",
    "--signal=none",
    "--trace=openat,chdir,write,writev,pwrite64,sendto,lseek,ftruncate,fsync,fdatasync,mkdirat,\
     unlinkat,linkat,renameat2,?renameat,?open,?mkdir,?rmdir,?unlink,?link,?rename",
];

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Create {
        path: PathBuf,
        truncates: bool,
    },
    MakeFolder(PathBuf),
    /// At the end of the file, unless there is an offset.
    Write {
        path: PathBuf,
        offset: Option<usize>,
        bytes: Vec<u8>,
    },
    Truncate(PathBuf, usize),
    Link {
        from: PathBuf,
        to: PathBuf,
        moves: bool,
    },
    Exchange(PathBuf, PathBuf),
    Remove(PathBuf),
    Sync(PathBuf),
    /// The daemon begins its answer to a request.
    Answer,
}

#[derive(Default)]
struct Reader {
    /// The working folder of each thread.
    folders: HashMap<String, PathBuf>,
    /// Where a thread has moved in a file since it last wrote there.
    offsets: HashMap<(String, PathBuf), usize>,
}

pub(super) fn read(trace: &str) -> Result<Vec<Step>> {
    let mut reader = Reader::default();
    // An injected call was not made, and a deleted file is in nobody's way.
    let made =
        trace.lines().filter(|line| !line.ends_with("(INJECTED)") && !line.contains("(deleted)"));
    let mut step =
        |line| reader.step(line).ok_or_else(|| format!("cannot read {line:.300}").into());
    made.filter_map(|line| step(line).transpose()).collect()
}

/// The strings between `open` and `close`.
fn strings(text: &str, open: char, close: char) -> Vec<Vec<u8>> {
    let (mut rest, mut found) = (text, Vec::new());
    while let Some((inner, after)) =
        rest.split_once(open).and_then(|(_, after)| after.split_once(close))
    {
        found.push(hex::decode(inner.replace("\\x", "")).unwrap_or_default());
        rest = after;
    }
    found
}

fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

impl Reader {
    /// `None` if the line is malformed, and `Some(None)` if it changes nothing.
    fn step(&mut self, line: &str) -> Option<Option<Step>> {
        let (thread, call) = line.split_once(' ')?;
        // A call that its process's exit cut short has no result.
        let Some((call, result)) = call.trim_start().rsplit_once(" = ") else { return Some(None) };
        let (name, arguments) = call.trim_end().strip_suffix(')')?.split_once('(')?;
        let descriptors: Vec<_> = strings(arguments, '<', '>').into_iter().map(path_of).collect();
        let texts = strings(arguments, '"', '"');
        if arguments.starts_with("AT_FDCWD") {
            self.folders.insert(thread.into(), descriptors.first()?.clone());
        }
        let folder = self.folders.get(thread).cloned().unwrap_or_default();
        let named = |n: usize| -> Option<PathBuf> {
            Some(resolve(descriptors.get(n).unwrap_or(&folder), &path_of(texts.get(n)?.clone())))
        };
        let file = || descriptors.first().cloned();
        let last_number = || arguments.rsplit(", ").next()?.parse().ok();

        Some(Some(match name {
            "open" | "openat" if arguments.contains("O_CREAT") || arguments.contains("O_TRUNC") => {
                Step::Create { path: named(0)?, truncates: arguments.contains("O_TRUNC") }
            }
            "write" | "writev" | "sendto"
                if texts.first().is_some_and(|text| text.starts_with(b"HTTP/1.1 ")) =>
            {
                Step::Answer
            }
            "write" | "writev" | "pwrite64" => {
                let moved = self.offsets.remove(&(thread.into(), file()?));
                let offset = if name == "pwrite64" { last_number() } else { moved };
                let bytes = texts.concat().get(..result.parse().ok()?)?.into();
                Step::Write { path: file()?, offset, bytes }
            }
            "ftruncate" => Step::Truncate(file()?, last_number()?),
            "fsync" | "fdatasync" => Step::Sync(file()?),
            "mkdir" | "mkdirat" => Step::MakeFolder(named(0)?),
            "rmdir" | "unlink" | "unlinkat" => Step::Remove(named(0)?),
            "renameat2" if arguments.ends_with("RENAME_EXCHANGE") => {
                Step::Exchange(named(0)?, named(1)?)
            }
            "link" | "linkat" | "rename" | "renameat" | "renameat2" => {
                Step::Link { from: named(0)?, to: named(1)?, moves: name.starts_with("rename") }
            }
            "lseek" if arguments.ends_with("SEEK_SET") => {
                self.offsets.insert((thread.into(), file()?), result.parse().ok()?);
                return Some(None);
            }
            "chdir" => {
                self.folders.insert(thread.into(), named(0)?);
                return Some(None);
            }
            _ => return Some(None),
        }))
    }
}

/// The scratch folder has no symbolic links, so `..` can be taken at its word.
fn resolve(folder: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in folder.join(path).components() {
        match part {
            std::path::Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
    }
    resolved
}
