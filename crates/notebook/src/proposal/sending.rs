//! What an exchange with the remote does for proposals: push the new, and delete the accepted.

use cairn_git::{Commit, Id, PROPOSAL_MIRROR, Patience, RemoteError};

use super::forge::Forge;
use super::writing::replayed;
use super::{DERIVED, Proposal, TRAILER, mirror_ref, outbox_ref};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::ledger::cairn;
use crate::merging::{Source, base_tree, merge};
use crate::refs;
use crate::sync::explain;

/// Only writers who join one proposal at the same moment race for its branch.
const ATTEMPTS: usize = 8;

impl Engine {
    /// The caller holds the lane, and has just fetched. One proposal's failure holds up no other.
    pub(crate) fn tend_proposals(&self, patience: &Patience) -> Result<()> {
        let mut outcome = self.tidy(patience);
        for id in self.repo.refs_under(refs::PROPOSED)?.into_keys() {
            let sent = self.send(&id, patience);
            let is_hopeless = sent.as_ref().is_err_and(|error| error.0.retryable);
            outcome = outcome.and(sent);
            if is_hopeless {
                break;
            }
        }
        self.open_pull_requests(patience)?;
        outcome
    }

    /// Finds the proposals that the shared branch has taken in, and deletes their branches.
    fn tidy(&self, patience: &Patience) -> Result<()> {
        let (repo, shelf) = (&self.repo, &self.shelf);
        let Some(published) = self.link.published() else { return Ok(()) };
        let (sent, unsent) = (repo.refs_under(PROPOSAL_MIRROR)?, repo.refs_under(refs::PROPOSED)?);
        shelf.requests.retain(|id| sent.contains_key(id) || unsent.contains_key(id))?;
        let since = shelf.judged.lock().replace(published);
        if sent.is_empty() && unsent.is_empty() {
            return Ok(());
        }
        // A squash leaves no ancestry, and the note may have been edited or deleted since.
        let (tree, mut foreign) = (repo.tree_of(published)?, Vec::new());
        if since.is_some() {
            foreign = repo.commits_since(since, published)?;
            foreign.retain(|commit| commit.committer.email != cairn().email);
        }
        let has_moved = since != Some(published);
        let is_accepted = |id: &str, tip: Id| -> Result<bool> {
            let proposal = self.proposal_at(id, tip)?;
            let mut is_in = shelf.accepted.lock().contains(&tip);
            is_in = is_in || proposal.is_in(repo, tree)?;
            // A commit from before the proposal may hold just what that means to go back to.
            let has_base = |parent: &Id| {
                proposal.base.is_some_and(|base| repo.contains(*parent, base).unwrap_or(false))
            };
            for Commit { tree, parents, .. } in &foreign {
                is_in = is_in || (proposal.is_in(repo, *tree)? && parents.iter().any(has_base));
            }
            // What undoes an unpublished change only looks as if the remote had it.
            is_in = is_in && proposal.base.map_or(Ok(false), |it| repo.contains(published, it))?;
            is_in = is_in || (has_moved && repo.contains(published, tip)?);
            if is_in {
                shelf.accepted.lock().insert(tip);
            }
            Ok(is_in)
        };

        for (id, tip) in unsent {
            if is_accepted(&id, tip)? {
                self.clear_outbox(&id, tip)?;
            }
        }
        for (id, tip) in sent {
            if is_accepted(&id, tip)? && id != DERIVED {
                self.delete_branch(&id, tip, patience);
            }
        }
        Ok(())
    }

    /// A branch that stays behind does no harm, so failing to delete it fails nothing.
    pub(super) fn delete_branch(&self, id: &str, tip: Id, patience: &Patience) {
        if self.shelf.undeletable.lock().contains(&tip) {
            return;
        }
        match self.repo.push_proposal(id, (Some(tip), None), &[], patience) {
            Err(RemoteError::Refused(words)) => {
                tracing::warn!("cannot delete the branch of proposal {id}: {words}");
                self.shelf.undeletable.lock().insert(tip);
            }
            Err(error) => tracing::debug!(%error, "the next exchange looks at {id} again"),
            Ok(_) => {}
        }
    }

    /// Unless a write has joined it since.
    fn clear_outbox(&self, id: &str, tip: Id) -> Result<()> {
        let (_one_at_a_time, name) = (self.shelf.outbox.lock(), outbox_ref(id));
        if self.repo.get_ref(&name)? == Some(tip) {
            self.repo.delete_ref(&name)?;
        }
        Ok(())
    }

    fn send(&self, id: &str, patience: &Patience) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let seen = self.repo.get_ref(&mirror_ref(id))?;
            let Some(tip) = self.make_ready(id, seen)? else { return Ok(()) };
            let proposal = self.proposal_at(id, tip)?;
            let pushed = match self.is_within(seen, tip)? {
                // The answer to an earlier push was lost.
                true => Ok(self.shelf.requests.note_push(id, None, "")?),
                false => self.push(&proposal, seen, patience)?,
            };
            match pushed {
                Ok(()) => return self.clear_outbox(id, tip),
                Err(RemoteError::Outrun(_)) => self.pull_in_lane(patience)?,
                Err(RemoteError::Refused(words)) => return Err(refused(id, &words)),
                Err(error) => return Err(explain(error)),
            }
        }
        Err(Error::busy(format!("other machines kept adding to proposal {id} first")))
    }

    /// Puts a proposal's branch in place of `seen`, and has its pull request opened or updated.
    pub(super) fn push(
        &self,
        proposal: &Proposal,
        seen: Option<Id>,
        patience: &Patience,
    ) -> Result<Result<(), RemoteError>> {
        let (id, forge) = (&proposal.id, Forge::of(&self.repo));
        let push = |options: &[String]| {
            self.repo.push_proposal(id, (seen, Some(proposal.tip)), options, patience)
        };
        let options = forge.push_options(&self.branch, || self.describe(proposal))?;
        let (mut words, mut was_described) = (push(&options), !options.is_empty());
        if words.as_ref().is_err_and(|it| it.to_string().contains("not support push options")) {
            (words, was_described) = (push(&[]), false);
        }
        match words {
            Ok(words) => self.shelf.requests.note_push(id, Some(was_described), &words).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    /// Makes the proposal's tip one that builds on `seen` and brings no other history to the remote.
    /// `None` if there is nothing to push yet.
    fn make_ready(&self, id: &str, seen: Option<Id>) -> Result<Option<Id>> {
        let (_one_at_a_time, repo) = (self.shelf.outbox.lock(), &self.repo);
        let own = repo.get_ref(&outbox_ref(id))?;
        let Some((own, published)) = own.zip(self.link.published()) else { return Ok(None) };
        let tip = match seen {
            None => self.rebased(id, own, published)?,
            Some(seen) if repo.contains(own, seen)? || repo.contains(seen, own)? => own,
            Some(seen) => {
                let sides = (Source::Commit(seen), Source::Commit(own));
                let tree = merge(repo, base_tree(repo, seen, own)?, sides.0, sides.1)?;
                let (parents, message) = (vec![seen, own], format!("Merge\n\n{TRAILER}{id}\n"));
                let (author, committer) = (cairn(), cairn());
                repo.put_commit(&Commit { tree, parents, author, committer, message })?
            }
        };
        // It undoes something that the remote has yet to get.
        if tip != own && repo.tree_of(tip)? == repo.tree_of(published)? {
            return Ok(None);
        }
        repo.flush(&[(&outbox_ref(id), tip)])?;
        Ok(Some(tip))
    }

    /// A proposal starts on the head, which may hold what the remote refuses, or has purged.
    fn rebased(&self, id: &str, tip: Id, published: Id) -> Result<Id> {
        let (repo, trailer) = (&self.repo, format!("{TRAILER}{id}"));
        let (mut own, mut next, mut read) = (Vec::new(), vec![tip], Vec::new());
        let mut stands_on_published = true;
        while let Some(at) = next.pop() {
            if read.contains(&at) || repo.contains(published, at)? {
                continue;
            }
            read.push(at);
            let commit = repo.commit(at)?;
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
        own.into_iter()
            .try_fold(published, |onto, it| Ok(repo.put_commit(&replayed(repo, it, onto)?)?))
    }

    /// For one that the head has just merged. With a remote, the exchange has seen to this already.
    pub(crate) fn close_accepted(&self, proposal: &Proposal) -> Result<()> {
        self.shelf.accepted.lock().insert(proposal.tip);
        self.clear_outbox(&proposal.id, proposal.tip)
    }

    /// Closes a proposal here and on the remote. The caller holds the lane.
    pub(crate) fn discard(&self, proposal: &Proposal, patience: &Patience) -> Result<()> {
        let (repo, id) = (&self.repo, &proposal.id);
        let seen = repo.get_ref(&mirror_ref(id))?;
        repo.set_ref(&format!("{}{id}", refs::REJECTED), proposal.tip)?;
        if let Some(seen) = seen {
            let deleted = match repo.contains(proposal.tip, seen)? {
                true => repo.push_proposal(id, (Some(seen), None), &[], patience),
                false => Err(RemoteError::Outrun(String::new())),
            };
            deleted.map_err(|error| match error {
                RemoteError::Outrun(_) => Error::busy(format!("proposal {id} has just changed")),
                RemoteError::Refused(words) => refused(id, &words),
                error => explain(error),
            })?;
        }
        match repo.get_ref(&outbox_ref(id))? {
            Some(own) if repo.contains(proposal.tip, own)? => self.clear_outbox(id, own),
            _ => Ok(()),
        }
    }
}

fn refused(id: &str, words: &str) -> Error {
    Error::new(
        cairn_api::ErrorCode::Refused,
        format!("the remote refused the push of proposal {id}: {words}"),
        "get the right to push and delete branches under cairn/proposals/, then run `cairn sync`",
    )
}
