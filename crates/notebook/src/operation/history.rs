//! Who changed what, and when.

use std::collections::BTreeSet;

use cairn_api::{ErrorCode, Log, LogEntry, LogQuery};
use cairn_git::{Change, Id};
use cairn_note::NotePath;
use cairn_rules::note_path;

use super::{Session, bad_cursor, page_size};
use crate::error::Result;
use crate::ledger::is_write;
use crate::snapshot::entry_for;
use crate::view::{View, timestamp};

impl Session<'_> {
    pub(crate) fn log(&self, query: LogQuery) -> Result<Log> {
        let limit = page_size(query.limit)?;
        // The tip is part of the cursor, so that new commits do not shift later pages. The place
        // is a commit, because a count would tell how many are hidden.
        let cursor = query.cursor.as_deref().map(|cursor| {
            let (tip, resume) = cursor.split_once('-')?;
            Some((tip.parse::<Id>().ok()?, Some(resume.parse::<Id>().ok()?)))
        });
        let cursor = cursor.map(|cursor| cursor.ok_or_else(bad_cursor)).transpose()?;
        self.read(|view| {
            let repo = &self.engine.repo;
            let (tip, mut resume) = cursor.unwrap_or((view.snapshot.commit, None));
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
                        Ok(path) if error.code() == ErrorCode::NotFound && view.sees(&path) => {
                            (Some(path), Some(error))
                        }
                        _ => return Err(error),
                    },
                };
            let path = path.as_ref().map(NotePath::as_str);

            let mut commits = Vec::new();
            let (mut skip, mut batch) = (0, limit * 2);
            let next = 'paging: loop {
                let found = repo.log(cairn_git::LogQuery { tip, path, skip, limit: batch })?;
                for entry in &found {
                    skip += 1;
                    resume.take_if(|resume| *resume == entry.id);
                    let shown = if resume.is_none() { shown(view, entry)? } else { None };
                    if shown.is_some() && commits.len() == limit {
                        break 'paging Some(format!("{tip}-{}", entry.id));
                    }
                    commits.extend(shown);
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
    if !is_write(&commit) {
        return Ok(None);
    }
    let mut message = crate::message::subject(&commit.message);
    let mut paths: Vec<_> = entry.paths.iter().collect();
    if !view.sees_everything() && !paths.is_empty() {
        let repo = &view.snapshot.repo;
        let before = repo.tree_of(commit.parents.first().copied()).unwrap_or(repo.empty_tree());
        let changes = repo.diff_in_history(before, commit.tree)?;
        let seen: BTreeSet<_> =
            changes.iter().filter(|change| is_seen(view, change)).map(|it| &it.path).collect();
        paths.retain(|path| seen.contains(path));
        // A subject speaks of the whole commit, and may name the part that is hidden.
        if seen.len() < changes.len() {
            message = "Change files".into();
        }
    }
    if paths.is_empty() {
        return Ok(None);
    }
    let paths: Vec<_> = paths.iter().map(ToString::to_string).collect();
    let time = chrono::DateTime::from_timestamp(commit.author.time, 0).unwrap_or_default();
    let shown = LogEntry::default().commit(entry.id.to_string()).author(&commit.author.name);
    Ok(Some(shown.time(timestamp(time)).message(message).paths(paths)))
}

/// A conflict's task is named after its subject, so it stays hidden once it has been deleted.
fn is_seen(view: &View, change: &Change) -> bool {
    let Some(path) = note_path(change.path.as_ref()).filter(|path| view.sees(path)) else {
        return false;
    };
    [change.old, change.new].into_iter().all(|file| {
        let version = entry_for(&view.snapshot.repo, &path, file);
        version.is_ok_and(|version| version.is_none_or(|it| view.may_hold(&it.content)))
    })
}
