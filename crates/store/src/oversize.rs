//! What arrives by git and is past the limits: paths, commits and proposals.

use bstr::{BStr, BString, ByteSlice};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{File, Id, Repository, Scale, Weight};
use cairn_note::limits::{PROPOSAL_BYTES, PROPOSAL_COMMITS, PROPOSAL_PATHS};
use cairn_note::{NotePath, PathError};
use imbl::OrdSet;

use crate::snapshot::Snapshot;

/// A change may come to this much however few git objects it takes, as when a folder is copied.
const COPIED_PATHS: u64 = 20_000;
const COPIED_BYTES: u64 = 256 << 20;

/// Beyond that, it may come to so many times what is stored for it.
const COPIES: u64 = 50;

/// Which limit a path is past, if that is why it is no note's.
pub fn of_path(path: &BStr) -> Option<PathError> {
    let error = NotePath::new(&path.to_str_lossy()).err();
    error.filter(|error| matches!(error, PathError::TooDeep(_) | PathError::TooLong(_)))
}

/// Keeps `paths` the set of the files that are past a limit, given that `path` now holds `file`.
pub(crate) fn keep_track(paths: &mut OrdSet<BString>, path: &BString, file: Option<File>) {
    match file {
        Some(_) if of_path(path.as_ref()).is_some() => paths.insert(path.clone()),
        _ => paths.remove(path),
    };
}

/// Says how going through these pairs of trees unfolds to far more than git stores for it, if it does.
pub fn unfolding(repo: &Repository, steps: &[[Id; 2]]) -> Result<Option<String>> {
    let (mut scale, mut total) = (Scale::new(&repo.objects), Weight::default());
    for [old, new] in steps {
        total.add(scale.weigh(*old, *new)?);
    }
    let stored = scale.stored();
    Ok(if total.paths() > COPIED_PATHS.max(stored.paths().saturating_mul(COPIES)) {
        Some(format!("names {} paths by repeating {}", total.paths(), stored.paths()))
    } else if total.bytes > COPIED_BYTES.max(stored.bytes.saturating_mul(COPIES)) {
        Some(format!("names {} bytes by repeating {}", total.bytes, stored.bytes))
    } else {
        None
    })
}

/// Refuses a fetched `tip` that is small to send and would fill the memory or the disk.
pub fn check_fetched(head: &Snapshot, published: Option<Id>, tip: Id) -> Result<()> {
    let (repo, tree) = (&head.repo, head.repo.objects.tree_of(tip)?);
    let Some(how) = unfolding(repo, &[[repo.objects.tree_of(published)?, tree]])? else {
        return Ok(());
    };
    // A person may have brought it in by hand.
    if unfolding(repo, &[[head.tree, tree]])?.is_none() {
        return Ok(());
    }
    Err(Error::new(
        ErrorCode::TooLarge,
        format!("the remote's commit {tip} {how}, and is not taken in"),
        "writes are kept here meanwhile; have whoever pushed those copies revert them or, if they \
         are meant, run `git pull` and then `cairn sync`",
    ))
}

/// Which limit a proposal of so many `commits` from one tree to another is past, if any.
pub fn of_proposal(
    repo: &Repository,
    [old, new]: [Id; 2],
    commits: usize,
) -> Result<Option<String>> {
    if commits > PROPOSAL_COMMITS {
        return Ok(Some(format!("has {commits} commits, over the limit of {PROPOSAL_COMMITS}")));
    }
    let weight = Scale::new(&repo.objects).weigh(old, new)?;
    let paths = weight.paths().saturating_add(weight.empty_folders);
    Ok(if paths > PROPOSAL_PATHS {
        Some(format!("changes {paths} files and folders, over the limit of {PROPOSAL_PATHS}"))
    } else if weight.bytes > PROPOSAL_BYTES {
        let [size, limit] = [weight.bytes, PROPOSAL_BYTES].map(|bytes| bytes.div_ceil(1 << 20));
        Some(format!("holds {size} MiB, over the limit of {limit}"))
    } else {
        None
    })
}
