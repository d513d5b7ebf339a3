//! Earlier versions of one file, through merges and moves.

use std::collections::{HashSet, VecDeque};

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Commit, Id, Repository};
use cairn_note::{ETag, NotePath};
use cairn_rules::note_path;

use crate::error::Result;
use crate::filtered::smudged_in;
use crate::move_log::sources;
use crate::snapshot::Snapshot;

/// How many versions of a file are read, at most, to find one. Writers wait meanwhile.
const VERSIONS: usize = 200;

/// How many commits are, if few of them changed it.
const COMMITS: usize = 20_000;

/// The recent version of the file at `path` that has this `etag`.
pub(crate) fn version(now: &Snapshot, path: &NotePath, etag: ETag) -> Result<Option<Vec<u8>>> {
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
        let commit = repo.commit(id)?;
        let file = repo.file(commit.tree, path.as_ref())?;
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
pub(crate) fn arrival(
    repo: &Repository,
    tip: Id,
    path: &BStr,
    line: Option<&[u8]>,
) -> cairn_git::Result<(Commit, BString)> {
    let mut found = (repo.last_change(tip, path)?, path.to_owned());
    'older: for _ in 0..VERSIONS {
        for (parent, path) in sources(repo, &found.0, found.1.as_ref())? {
            let file = repo.file(repo.tree_of(parent)?, path.as_ref())?;
            let has_it = match (line, file.filter(|file| file.is_regular())) {
                (Some(line), Some(file)) => repo.read(file.id)?.lines().any(|it| it == line),
                (_, file) => file.is_some(),
            };
            if has_it {
                found = (repo.last_change(parent, path.as_ref())?, path);
                continue 'older;
            }
        }
        break;
    }
    Ok(found)
}
