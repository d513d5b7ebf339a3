//! History for people to read. It sees only what has been flushed.

use bstr::{BString, ByteSlice};

use crate::error::{Result, from_gix};
use crate::{Id, Repository, Touch, command};

/// Which commits to list. Merges are left out: they hold nobody's write.
#[derive(Clone, Copy, Debug)]
pub struct LogQuery<'a> {
    /// The newest commit.
    pub tip: Id,
    /// Only commits that touch this file, through moves that kept its bytes.
    pub path: Option<&'a str>,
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
        let LogQuery { tip, path, skip, limit } = query;
        if let Some(path) = path {
            let touches = self.file_history(tip, path.into())?.skip(skip).take(limit);
            let entry = |touch: Touch| LogEntry { id: touch.id, paths: vec![touch.change.path] };
            return touches.map(|touch| touch.map(entry)).collect();
        }
        // git is not asked for the paths: it would enter a folder as often as a commit names it.
        let mut list = self.git();
        list.args([
            "rev-list",
            "--no-merges",
            &format!("--skip={skip}"),
            &format!("--max-count={limit}"),
        ]);
        let listed = command::run(list.arg(tip.to_string()).arg("--"), b"")?;
        let entry = |line| {
            let id = Id::from_hex(line).map_err(from_gix)?;
            let commit = self.commit(id)?;
            let changes = self.diff_in_history(self.tree_before(&commit)?, commit.tree)?;
            Ok(LogEntry { id, paths: changes.into_iter().map(|change| change.path).collect() })
        };
        listed.lines().map(entry).collect()
    }
}
