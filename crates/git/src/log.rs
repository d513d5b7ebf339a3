//! History for people to read, from `git log`. It sees only what has been flushed.

use bstr::{BString, ByteSlice};

use crate::error::Result;
use crate::{Id, Repository, command};

/// Which commits to list. Merges are left out: they hold nobody's write.
#[derive(Clone, Copy, Debug)]
pub struct LogQuery<'a> {
    /// The newest commit.
    pub tip: Id,
    /// Only commits that touch one of these files or folders; all if empty.
    pub paths: &'a [&'a str],
    /// Follows the single file in `paths` through moves that kept its bytes.
    pub follow: bool,
    /// How many of the newest to pass over.
    pub skip: usize,
    /// How many to return at most.
    pub limit: usize,
}

/// One commit of a log.
#[derive(Clone, Debug)]
pub struct LogEntry {
    /// The commit.
    pub id: Id,
    /// The files it changed, among those asked for.
    pub paths: Vec<BString>,
}

impl Repository {
    /// Lists commits, newest first.
    pub fn log(&self, query: LogQuery<'_>) -> Result<Vec<LogEntry>> {
        let mut log = self.git();
        log.args(["-c", "log.follow=false", "log", "-z", "--name-only", "--no-merges", "--root"]);
        // No path starts with a slash, so it marks where each commit begins.
        log.args(["--no-show-signature", "--no-color", "--format=/%H"]);
        log.args(if query.follow { &["--follow", "-M100%"][..] } else { &["--no-renames"] });
        // `--skip` counts the wrong commits under `--follow`, so skipping is done here.
        log.arg(format!("--max-count={}", query.skip + query.limit));
        log.arg(query.tip.to_string()).arg("--").args(query.paths);

        let mut entries = Vec::<LogEntry>::new();
        for field in command::run(&mut log, b"")?.split_str("\0") {
            let field = field.strip_prefix(b"\n").unwrap_or(field);
            if let Some(Ok(id)) = field.strip_prefix(b"/").map(Id::from_hex) {
                entries.push(LogEntry { id, paths: Vec::new() });
            } else if let Some(entry) = entries.last_mut().filter(|_| !field.is_empty()) {
                entry.paths.push(field.into());
            }
        }
        Ok(entries.into_iter().skip(query.skip).collect())
    }
}
