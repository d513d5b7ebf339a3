//! Who changed what, and when.

use cairn_api::{ErrorCode, Log, LogEntry, LogQuery};
use cairn_git::Id;
use cairn_note::NotePath;

use super::{Session, bad_cursor, page_size};
use crate::error::Result;
use crate::ledger::is_write;
use crate::snapshot::note_path;
use crate::view::{View, timestamp};

impl Session<'_> {
    pub(crate) fn log(&self, query: LogQuery) -> Result<Log> {
        let limit = page_size(query.limit)?;
        // The tip is part of the cursor, so that new commits do not shift later pages.
        let cursor = query.cursor.as_deref().map(|cursor| {
            let (tip, skip) = cursor.split_once('-')?;
            Some((tip.parse::<Id>().ok()?, skip.parse::<u32>().ok()? as usize))
        });
        let cursor = cursor.map(|cursor| cursor.ok_or_else(bad_cursor)).transpose()?;
        self.read(|view| {
            let repo = &self.engine.repo;
            let (tip, mut skip) = cursor.unwrap_or((view.snapshot.commit, 0));
            if !repo.contains(view.snapshot.commit, tip).unwrap_or(false) {
                return Err(bad_cursor());
            }
            repo.flush(&[])?;
            let (path, missing) =
                match query.reference.as_deref().map(|it| (it, view.find_file(it))) {
                    None => (None, None),
                    Some((_, Ok(entry))) => (Some(entry.path.clone()), None),
                    // A deleted note has only its path to go by.
                    Some((reference, Err(error))) => match NotePath::new(reference) {
                        Ok(path) if error.code() == ErrorCode::NotFound => {
                            (Some(path), Some(error))
                        }
                        _ => return Err(error),
                    },
                };
            let paths: Vec<_> = path.iter().map(NotePath::as_str).collect();
            let follow = path.is_some();

            let mut commits = Vec::new();
            let mut batch = limit * 2;
            let next = 'paging: loop {
                let found = repo.log(cairn_git::LogQuery {
                    tip,
                    paths: &paths,
                    follow,
                    skip,
                    limit: batch,
                })?;
                for entry in &found {
                    let shown = shown(view, entry)?;
                    if shown.is_some() && commits.len() == limit {
                        break 'paging Some(format!("{tip}-{skip}"));
                    }
                    commits.extend(shown);
                    skip += 1;
                }
                if found.len() < batch {
                    break None;
                }
                batch *= 4;
            };
            match missing {
                Some(error) if commits.is_empty() => Err(error),
                _ => Ok(Log::default().commits(commits).next(next)),
            }
        })
    }
}

/// A commit as far as the caller may see it.
fn shown(view: &View, entry: &cairn_git::LogEntry) -> Result<Option<LogEntry>> {
    let commit = view.snapshot.repo.commit(entry.id)?;
    let paths: Vec<_> = match view.sees_everything() {
        true => entry.paths.iter().map(ToString::to_string).collect(),
        false => view.visible(entry.paths.iter().filter_map(|path| note_path(path.as_ref()))),
    };
    if paths.is_empty() || !is_write(&commit) {
        return Ok(None);
    }
    let mut message = commit.message.lines().next().unwrap_or_default();
    // A subject speaks of the whole commit, and may name the part that is hidden.
    if !view.sees_everything() {
        let repo = &view.snapshot.repo;
        let before = repo.tree_of(commit.parents.first().copied()).unwrap_or(repo.empty_tree());
        let is_seen =
            |path: &bstr::BString| note_path(path.as_ref()).is_some_and(|path| view.sees(&path));
        if !repo.diff(before, commit.tree)?.iter().all(|change| is_seen(&change.path)) {
            message = "Change files";
        }
    }
    let time = chrono::DateTime::from_timestamp(commit.author.time, 0).unwrap_or_default();
    let shown = LogEntry::default().commit(entry.id.to_string()).author(&commit.author.name);
    Ok(Some(shown.time(timestamp(time)).message(message).paths(paths)))
}
