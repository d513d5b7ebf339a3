//! Which branch a clone shares.
//!
//! The shared configuration names it, but anybody can mistype that, and a clone that followed the
//! typo would never fetch its correction. So a clone records its branch, and stays on it until the
//! person there renames that branch too.

use cairn_error::Result;
use cairn_git::{Id, Repository};
use cairn_rules::Config;

use crate::{config, refs};

/// The branch to share, if anything tells. `head` is the commit whose configuration counts.
pub fn choose(repo: &Repository, head: Id) -> Result<Option<String>> {
    let (named, current) = (named_at(repo, head)?, repo.dirs.current_branch());
    let Some(recorded) = config::recorded_branch(repo) else {
        return first_choice(repo, head, named, current);
    };
    if let Some(current) = current.filter(|current| *current != recorded)
        && repo.refs.branch_tip(&recorded)?.is_none()
        && repo.refs.branch_tip(&current)?.is_some()
        && (named.is_none() || names_itself(repo, &current)?)
    {
        return Ok(Some(current));
    }
    Ok(Some(recorded))
}

/// In a clone with no record, a name that may be a typo gives way to the one that it replaced.
fn first_choice(
    repo: &Repository,
    head: Id,
    named: Option<String>,
    current: Option<String>,
) -> Result<Option<String>> {
    let Some(named) = named.filter(|named| Some(named) != current.as_ref()) else {
        return Ok(current);
    };
    let texts = config::earlier_versions(repo, head).collect::<Result<Vec<_>>>()?;
    let earlier = Vec::from_iter(texts.iter().filter_map(|text| Config::read(text).ok()?.branch));
    if current.as_ref().is_some_and(|current| earlier.contains(current)) {
        return Ok(current);
    }
    if names_itself(repo, &named)? {
        return Ok(Some(named));
    }
    for branch in earlier {
        if !tips(repo, &branch)?.is_empty() {
            return Ok(Some(branch));
        }
    }
    // History may be cut short, or the branch was renamed on the remote alone.
    let is_on_remote = |branch: &String| matches!(repo.remote.tracked(branch), Ok(Some(_)));
    Ok(current.filter(is_on_remote).or(Some(named)))
}

/// Records the branch that a writer is about to share.
pub fn record(repo: &Repository, branch: &str) -> Result<()> {
    if config::recorded_branch(repo).as_deref() == Some(branch) {
        return Ok(());
    }
    forget_what_went_astray(repo, branch)?;
    repo.dirs.private_folder("state")?;
    let file = repo.dirs.private_dir().join(config::BRANCH_RECORD);
    Ok(cairn_git::write_durably(&file, branch.as_bytes())?)
}

/// What was pushed to a mistyped branch is still unpublished, and not lost by the right one.
fn forget_what_went_astray(repo: &Repository, branch: &str) -> Result<()> {
    let Some(published) = repo.refs.get(refs::PUBLISHED)? else { return Ok(()) };
    if let Some(astray) = named_at(repo, published)?.filter(|named| named != branch)
        && let Some(there) = repo.remote.tracked(&astray)?
        && let Some(here) = repo.remote.tracked(branch)?
        && repo.history.contains(there, published)?
        && let Some(shared) = repo.history.merge_base(here, published)?
    {
        repo.refs.set(refs::PUBLISHED, shared)?;
    }
    Ok(())
}

/// The branch that the configuration at `commit` names.
pub fn named_at(repo: &Repository, commit: Id) -> Result<Option<String>> {
    Ok(config::in_tree(repo, repo.objects.tree_of(commit)?)?.and_then(|config| config.branch))
}

/// Whether `branch` exists, with a configuration that says that it is the shared one.
fn names_itself(repo: &Repository, branch: &str) -> Result<bool> {
    let names = |tip| named_at(repo, tip).is_ok_and(|named| named.as_deref() == Some(branch));
    Ok(tips(repo, branch)?.into_iter().any(names))
}

/// Where `branch` is here, and on the remote as far as git knows.
fn tips(repo: &Repository, branch: &str) -> Result<Vec<Id>> {
    Ok(repo.refs.branch_tip(branch)?.into_iter().chain(repo.remote.tracked(branch)?).collect())
}
