//! The proposals that are made or added to on this machine, until the remote has them.

use std::collections::HashSet;
use std::sync::Arc;

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Edits, Id, Repository, Signature};
use cairn_store::author::cairn;
use cairn_store::keys::{self, fresh_key};
use cairn_store::merging::{MergeSide, base_tree, merge, replayed};
use cairn_store::message::inert;
use parking_lot::MutexGuard;

use crate::proposal::{Proposal, TRAILER};
use crate::proposals::{Proposals, outbox_ref};

/// As many as end a note's name.
const ID_DIGITS: usize = 8;

/// The right to move the refs under [`refs::PROPOSED`]. To have one is to hold their lock.
pub struct Outbox<'a> {
    proposals: &'a Proposals,
    repo: &'a Repository,
    _lock: MutexGuard<'a, ()>,
}

impl<'a> Outbox<'a> {
    /// Waits for whoever has it.
    pub fn lock(proposals: &'a Proposals) -> Self {
        Self { proposals, repo: &proposals.repo, _lock: proposals.outbox_lock.lock() }
    }

    /// Proposes `edits` to the published tip, and returns the proposal's id.
    pub fn add_edits(&self, edits: &Edits, author: Signature, message: &str) -> Result<String> {
        let Proposals { remote, feed, .. } = self.proposals;
        let base = remote.published().unwrap_or(feed.snapshot().commit);
        let tree = self.repo.objects.edit_tree(self.repo.objects.tree_of(base)?, edits)?;
        let message = inert(message);
        let commit = Commit { tree, parents: vec![base], author, committer: cairn(), message };
        let twin = self.twin_of(&commit, &self.proposals.open()?)?;
        Ok(twin.map_or_else(|| self.add(commit, None), Ok)?.id.clone())
    }

    /// The proposal that would leave every file as `commit` does.
    pub fn twin_of(
        &self,
        commit: &Commit,
        open: &[Arc<Proposal>],
    ) -> Result<Option<Arc<Proposal>>> {
        let changes =
            self.repo.objects.diff(self.repo.objects.tree_before(commit)?, commit.tree)?;
        let has_all = |proposal: &&Arc<Proposal>| {
            let held = proposal.files.iter().map(|file| (&file.change.path, file.change.new));
            let held: HashSet<_> = held.collect();
            changes.iter().all(|wanted| held.contains(&(&wanted.path, wanted.new)))
        };
        Ok(open.iter().find(has_all).cloned())
    }

    /// Makes `commit` durable in the proposal that is `joined`, or else in a new one.
    pub fn add(&self, mut commit: Commit, joined: Option<&Proposal>) -> Result<Arc<Proposal>> {
        let repo = self.repo;
        let id = joined.map_or_else(|| fresh_key()[..ID_DIGITS].to_owned(), |open| open.id.clone());
        let has_trailers = keys::trailers(&commit.message).next().is_some();
        commit.message += &format!("{}{TRAILER}{id}\n", if has_trailers { "" } else { "\n" });
        if let Some(joined) = joined {
            let own = repo.objects.diff(repo.objects.tree_before(&commit)?, commit.tree)?;
            commit = replayed(repo, commit, joined.tip)?;
            let made = repo.objects.diff(repo.objects.tree_of(joined.tip)?, commit.tree)?;
            // A merge that fails adds siblings and a task.
            if !made.iter().map(|change| &change.path).eq(own.iter().map(|change| &change.path)) {
                let message = format!("this builds on a change that is newer than proposal {id}");
                let next = "make a proposal of its own";
                return Err(Error::new(ErrorCode::EditFailed, message, next));
            }
        }
        let tip = repo.objects.put_commit(&commit)?;
        let proposal = self.proposals.at(&id, tip)?;
        if let Some(excess) = &proposal.excess {
            let message = format!("with this, the proposal {excess}");
            let next = "spread the changes over several proposals";
            return Err(Error::new(ErrorCode::TooLarge, message, next));
        }
        repo.flush(&[(&outbox_ref(&id), tip)])?;
        Ok(proposal)
    }

    /// Closes one that the head has just merged. With a remote, the exchange has done that already.
    pub fn close_accepted(&self, proposal: &Proposal) -> Result<()> {
        self.proposals.known.lock().accepted.insert(proposal.tip);
        self.clear(&proposal.id, proposal.tip)
    }

    /// Takes a proposal out, unless a write has joined it since `tip`.
    pub(crate) fn clear(&self, id: &str, tip: Id) -> Result<()> {
        if self.repo.refs.get(&outbox_ref(id))? == Some(tip) {
            self.repo.refs.delete(&outbox_ref(id))?;
        }
        Ok(())
    }

    /// Makes the proposal's tip one that builds on `seen` and brings no other history to the remote.
    /// `None` if there is nothing to push yet.
    pub(crate) fn make_ready(&self, id: &str, seen: Option<Id>) -> Result<Option<Id>> {
        let repo = self.repo;
        let own = repo.refs.get(&outbox_ref(id))?;
        let Some((own, published)) = own.zip(self.proposals.remote.published()) else {
            return Ok(None);
        };
        let tip = match seen {
            None => self.rebased(id, own, published)?,
            Some(seen)
                if repo.history.contains(own, seen)? || repo.history.contains(seen, own)? =>
            {
                own
            }
            Some(seen) => {
                let sides = (MergeSide::Commit(seen), MergeSide::Commit(own));
                let tree = merge(repo, base_tree(repo, seen, own)?, sides.0, sides.1)?;
                let (parents, message) = (vec![seen, own], format!("Merge\n\n{TRAILER}{id}\n"));
                let (author, committer) = (cairn(), cairn());
                repo.objects.put_commit(&Commit { tree, parents, author, committer, message })?
            }
        };
        // It undoes something that the remote has yet to get.
        if tip != own && repo.objects.tree_of(tip)? == repo.objects.tree_of(published)? {
            return Ok(None);
        }
        repo.flush(&[(&outbox_ref(id), tip)])?;
        Ok(Some(tip))
    }

    /// A proposal starts on the head, which may hold what the remote refuses, or has purged.
    fn rebased(&self, id: &str, tip: Id, published: Id) -> Result<Id> {
        let (repo, trailer) = (self.repo, format!("{TRAILER}{id}"));
        let (mut own, mut next, mut read) = (Vec::new(), vec![tip], Vec::new());
        let mut stands_on_published = true;
        while let Some(at) = next.pop() {
            if read.contains(&at) || repo.history.contains(published, at)? {
                continue;
            }
            read.push(at);
            let commit = repo.objects.commit(at)?;
            if commit.message.lines().any(|line| line == trailer) {
                next.extend(&commit.parents);
                own.extend((commit.parents.len() == 1).then_some(commit));
            } else {
                stands_on_published = false;
            }
        }
        if stands_on_published {
            return Ok(tip);
        }
        own.reverse();
        own.sort_by_key(|commit| commit.author.time);
        own.into_iter().try_fold(published, |onto, change| {
            Ok(repo.objects.put_commit(&replayed(repo, change, onto)?)?)
        })
    }
}
