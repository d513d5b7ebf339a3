//! The local branch, which people move too.

use std::time::Instant;

use bstr::BStr;
use cairn_error::Result;
use cairn_git::{File, Id, Repository};
use cairn_store::merging::base_tree;
use cairn_store::{Clock, Snapshot, refs};

pub(crate) struct Branch {
    pub(crate) name: String,
    /// `None` before its first commit.
    pub(crate) tip: Option<Id>,
    pub(crate) tree: Id,
    /// Set while it has commits that the head lacks.
    pub(crate) fork: Option<Fork>,
    /// When this process first saw it at `tip`.
    pub(crate) seen: Instant,
    clock: Clock,
}

/// What the files are compared to.
pub(crate) struct Baselines<'a> {
    pub(crate) head: &'a Snapshot,
    pub(crate) branch: &'a mut Branch,
}

/// A person's commits that Cairn has not taken in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fork {
    /// The tree that they started from.
    pub(crate) base: Id,
    /// The retired commit that they stand on, if they do. Merging would bring that history back.
    pub(crate) retired: Option<Id>,
}

impl Branch {
    pub(crate) fn unseen(repo: &Repository, name: &str, clock: &Clock) -> Self {
        let (name, tree) = (name.to_owned(), repo.objects.empty_tree());
        Self { name, tip: None, tree, fork: None, seen: clock.now(), clock: clock.clone() }
    }

    /// Reads the ref again, and returns whether it moved.
    pub(crate) fn refresh(&mut self, repo: &Repository, head: Id) -> Result<bool> {
        let tip = repo.refs.branch_tip(&self.name)?;
        if tip == self.tip {
            return Ok(false);
        }
        let (tree, fork) = (repo.objects.tree_of(tip)?, fork_of(repo, tip, head)?);
        (self.tip, self.tree, self.fork, self.seen) = (tip, tree, fork, self.clock.now());
        Ok(true)
    }

    pub(crate) fn file(&self, repo: &Repository, path: &BStr) -> Result<Option<File>> {
        Ok(repo.objects.file(self.tree, path)?)
    }

    /// Whether a commit that Cairn has not taken in changed `path`.
    pub(crate) fn has_committed(&self, repo: &Repository, path: &BStr) -> Result<bool> {
        let Some(fork) = self.fork else { return Ok(false) };
        Ok(repo.objects.file(fork.base, path)? != self.file(repo, path)?)
    }
}

/// Where the branch that ends at `tip` left `head`, if it has commits that `head` lacks.
pub(crate) fn fork_of(repo: &Repository, tip: Option<Id>, head: Id) -> Result<Option<Fork>> {
    let Some(tip) = tip else { return Ok(None) };
    if repo.history.contains(head, tip)? {
        return Ok(None);
    }
    if let Some(retired) = repo.refs.get(refs::RETIRED)?
        && let Some(base) = repo.history.merge_base(retired, tip)?
        && !repo.history.contains(head, base)?
    {
        let fork = Fork { base: repo.objects.tree_of(base)?, retired: Some(base) };
        return Ok((base != tip).then_some(fork));
    }
    Ok(Some(Fork { base: base_tree(repo, head, tip)?, retired: None }))
}
