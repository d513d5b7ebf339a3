//! Earlier versions: of one file, through merges and moves, or of the whole notebook.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::Entry;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Id, Repository};
use cairn_note::{ETag, Kind, NotePath};
use cairn_rules::note_path;
use chrono::{DateTime, Utc};

use crate::filtered::smudged_in;
use crate::move_log::sources;
use crate::snapshot::Snapshot;

/// How many versions of a file are read, at most, to find one. Writers wait meanwhile.
const VERSIONS: usize = 200;

/// How many commits are, if few of them changed it.
const COMMITS: usize = 20_000;

/// The past is worked out in memory, from the files that differ. This many take about 300 MB.
const MOST_CHANGED: usize = 200_000;

/// The recent version of the file at `path` that has this `etag`.
pub fn version(now: &Snapshot, path: &NotePath, etag: ETag) -> Result<Option<Vec<u8>>> {
    let repo = &now.repo;
    let mut next = VecDeque::from([(now.commit, BString::from(path.as_str()))]);
    let (mut commits, mut versions) = (HashSet::new(), HashSet::new());
    while let Some((id, path)) = next.pop_front()
        && commits.len() < COMMITS
        && versions.len() < VERSIONS
    {
        if !commits.insert(id) {
            continue;
        }
        let commit = repo.objects.commit(id)?;
        let file = repo.objects.file(commit.tree, path.as_ref())?;
        if let Some(file) = file.filter(|file| file.is_regular() && versions.insert(file.id))
            && let Some(path) = note_path(path.as_ref())
        {
            let bytes = smudged_in(repo, commit.tree, &path, file.id)?;
            if ETag::of(&bytes) == etag {
                return Ok(Some(bytes));
            }
        }
        next.extend(sources(repo, &commit, path.as_ref())?);
    }
    Ok(None)
}

/// The commit that brought `line` into the file at `path`, or without one the file itself, and the
/// file's path there.
pub fn arrival(
    repo: &Repository,
    tip: Id,
    path: &BStr,
    line: Option<&[u8]>,
) -> cairn_git::Result<(Commit, BString)> {
    let mut found = (repo.history.last_change(tip, path)?, path.to_owned());
    'older: for _ in 0..VERSIONS {
        for (parent, path) in sources(repo, &found.0, found.1.as_ref())? {
            let file = repo.objects.file(repo.objects.tree_of(parent)?, path.as_ref())?;
            let has_it = match (line, file.filter(|file| file.is_regular())) {
                (Some(line), Some(file)) => {
                    repo.objects.read(file.id)?.lines().any(|own| own == line)
                }
                (_, file) => file.is_some(),
            };
            if has_it {
                found = (repo.history.last_change(parent, path.as_ref())?, path);
                continue 'older;
            }
        }
        break;
    }
    Ok(found)
}

/// The files of the last commit up to `time`, and the atomic notes created up to then. Those
/// go by their own dates, since one may have been written offline, or imported, long before it
/// was merged. Only the catalog and the bytes of the result are of the past.
pub fn as_of(now: &Snapshot, time: DateTime<Utc>) -> Result<Snapshot> {
    if time >= Utc::now() {
        return Ok(now.clone());
    }
    let (mut tree, mut next) = (now.repo.objects.empty_tree(), Some(now.commit));
    while let Some(id) = next
        && let Some(commit) = now.repo.objects.commit_if_present(id)?
    {
        if commit.committer.time <= time.timestamp() {
            tree = commit.tree;
            break;
        }
        // The published side, which is what everybody had.
        next = commit.parents.first().copied();
    }

    let mut past = now.clone();
    let changes = now.repo.objects.diff_in_history_up_to(now.tree, tree, MOST_CHANGED + 1)?;
    if changes.len() > MOST_CHANGED {
        return Err(too_long_ago());
    }
    let changed = changes.iter().filter_map(|change| note_path(change.path.as_ref()));
    // Before history begins, a page's own date is all there is to go by.
    let is_prehistory = tree == now.repo.objects.empty_tree();
    let created = |entry: &Entry| {
        entry.meta().filter(|meta| meta.kind != Kind::Page || is_prehistory)?.created
    };
    let mut changed: BTreeSet<_> = changed.chain(now.uncommitted.keys().cloned()).collect();
    let mut files = Vec::new();
    for path in changed.clone() {
        let is_dated_earlier = || {
            let now = now.catalog.get(path.as_str());
            now.and_then(|entry| created(&entry)).is_some_and(|at| at <= time)
        };
        let file = now.repo.objects.file(tree, path.as_str().into())?;
        if file.is_none() && is_dated_earlier() {
            changed.remove(&path);
        } else {
            past.uncommitted.remove(&path);
            files.push((path, file));
        }
    }
    past.put_stored(&files, None)?;
    past.apply_filters(changed.into_iter())?;
    // A commit's time is in whole seconds, and a note's is finer.
    let is_later = |entry: &Arc<Entry>| {
        entry
            .meta()
            .and_then(|meta| meta.created)
            .is_some_and(|at| at.timestamp_millis() >= time.timestamp_millis())
    };
    let later = now.catalog.newest(None).take_while(is_later).filter(|entry| {
        entry.path.id().shortid().is_some() && created(entry).is_some_and(|at| at > time)
    });
    let later = Vec::from_iter(later.take(MOST_CHANGED + 1));
    if later.len() > MOST_CHANGED {
        return Err(too_long_ago());
    }
    past.catalog.replace_all(later.iter().map(|entry| (entry.path.clone(), None)));
    Ok(past)
}

fn too_long_ago() -> Error {
    let message = format!("over {MOST_CHANGED} files have changed since then");
    let next = "give a later time, or check that commit out in a clone and use `cairn serve --read-only` there";
    Error::new(ErrorCode::TooLarge, message, next)
}
