//! What an exchange with the remote does for proposals: push the new, and delete the accepted.

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Id, PROPOSAL_MIRROR, Patience, RemoteError};
use cairn_store::author::is_by_cairn;
use cairn_store::{Mirror, Store, refs};

use crate::outbox::Outbox;
use crate::proposal::{DERIVED, Proposal, mirror_ref};
use crate::proposals::{Proposals, outbox_ref};
use crate::rejections::Rejections;
use crate::transport::{STANDSTILLS, explain};
use crate::unanswered;

/// Only writers who join one proposal at the same moment race for its branch.
const ATTEMPTS: usize = 8;

/// Whoever is to hear that a proposal waits, as through a pull request. By default nobody does.
pub trait Reviewers: Send + Sync {
    /// git's push options for a proposal's branch.
    fn push_options(&self, _proposal: &Proposal) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// A proposal has been pushed with these options, and the remote said these words.
    fn pushed(&self, _id: &str, _options: &[String], _words: &str) -> Result<()> {
        Ok(())
    }

    /// Runs at the end of each exchange that reached the remote.
    fn follow_up(&self, _proposals: &Proposals, _patience: &Patience) -> Result<()> {
        Ok(())
    }
}

impl Reviewers for () {}

/// Only an exchange makes one, so the remote lock is held.
pub(crate) struct Sender<'a> {
    pub(crate) proposals: &'a Proposals,
    pub(crate) reviewers: &'a dyn Reviewers,
    pub(crate) patience: Patience,
}

impl Sender<'_> {
    /// One proposal's failure holds up no other. `pull` fetches again, after a lost race.
    pub(crate) fn tend(&self, mut pull: impl FnMut() -> Result<()>) -> Result<()> {
        let mut outcome = self.tidy();
        for id in self.proposals.repo.refs.under(refs::PROPOSED)?.into_keys() {
            let sent = self.send(&id, &mut pull);
            let is_hopeless = sent.as_ref().is_err_and(|error| error.code.is_retryable());
            outcome = outcome.and(sent);
            if is_hopeless {
                break;
            }
        }
        if let Err(error) = Rejections(self.proposals).send(&self.patience)? {
            tracing::warn!(%error, "cannot tell the remote of a rejection");
        }
        self.reviewers.follow_up(self.proposals, &self.patience).and(outcome)
    }

    /// Finds the proposals that the shared branch has taken in, and deletes their branches.
    fn tidy(&self) -> Result<()> {
        let Proposals { repo, remote, known, .. } = self.proposals;
        let Some(published) = remote.published() else { return Ok(()) };
        let (sent, unsent) = (repo.refs.under(PROPOSAL_MIRROR)?, repo.refs.under(refs::PROPOSED)?);
        let is_a_tip = |tip: &Id| sent.values().chain(unsent.values()).any(|other| other == tip);
        known.lock().accepted.retain(is_a_tip);
        known.lock().undeletable.retain(is_a_tip);
        let since = known.lock().judged.replace(published);
        if sent.is_empty() && unsent.is_empty() {
            return Ok(());
        }
        // A squash leaves no ancestry, and the note may have been edited or deleted since.
        let (tree, mut foreign) = (repo.objects.tree_of(published)?, Vec::new());
        if since.is_some() {
            foreign = repo.history.commits_since(since, published)?;
            foreign.retain(|commit| !is_by_cairn(commit));
        }
        let has_moved = since != Some(published);
        let is_accepted = |id: &str, tip: Id| -> Result<bool> {
            let proposal = self.proposals.at(id, tip)?;
            let mut is_in = self.proposals.is_accepted(tip) || proposal.is_in(repo, tree)?;
            // A commit from before the proposal may hold just what that means to go back to.
            let base = proposal.base;
            let has_base = |parent: &Id| {
                base.is_some_and(|base| repo.history.contains(*parent, base).unwrap_or(false))
            };
            for Commit { tree, parents, .. } in &foreign {
                is_in = is_in || (proposal.is_in(repo, *tree)? && parents.iter().any(has_base));
            }
            // What undoes an unpublished change only looks as if the remote had it.
            is_in =
                is_in && base.map_or(Ok(false), |base| repo.history.contains(published, base))?;
            is_in = is_in || (has_moved && repo.history.contains(published, tip)?);
            if is_in {
                known.lock().accepted.insert(tip);
            }
            Ok(is_in)
        };

        for (id, tip) in unsent {
            if is_accepted(&id, tip)? {
                Outbox::lock(self.proposals).clear(&id, tip)?;
            }
        }
        for (id, tip) in sent {
            if is_accepted(&id, tip)? && id != DERIVED {
                self.delete_branch(&id, tip);
            }
        }
        Ok(())
    }

    /// A branch that stays behind does no harm, so failing to delete it fails nothing.
    fn delete_branch(&self, id: &str, tip: Id) {
        if self.proposals.known.lock().undeletable.contains(&tip) {
            return;
        }
        match self.proposals.repo.remote.push_proposal(id, (Some(tip), None), &[], &self.patience) {
            Err(RemoteError::Refused(words)) => {
                tracing::warn!("cannot delete the branch of proposal {id}: {words}");
                self.proposals.known.lock().undeletable.insert(tip);
            }
            Err(error) => tracing::debug!(%error, "the next exchange looks at {id} again"),
            Ok(_) => {}
        }
    }

    fn send(&self, id: &str, mut pull: impl FnMut() -> Result<()>) -> Result<()> {
        let mut standstills = 0;
        for _ in 0..ATTEMPTS {
            let seen = self.proposals.repo.refs.get(&mirror_ref(id))?;
            let Some(tip) = Outbox::lock(self.proposals).make_ready(id, seen)? else {
                return Ok(());
            };
            let proposal = self.proposals.at(id, tip)?;
            let pushed = match self.proposals.repo.history.contains(seen, tip)? {
                // The answer to an earlier push was lost.
                true => Ok(self.reviewers.pushed(id, &[], "")?),
                false => self.push(&proposal, seen)?,
            };
            let failure = match pushed {
                Ok(()) => return Outbox::lock(self.proposals).clear(id, tip),
                Err(failure @ (RemoteError::Outrun(_) | RemoteError::Unreachable(_))) => failure,
                Err(failure) => return Err(explain_for(id, failure)),
            };
            // Whatever the push said, only a fetch tells whether anything moved.
            pull()?;
            let has_moved = self.proposals.repo.refs.get(&mirror_ref(id))? != seen;
            standstills = if has_moved { 0 } else { standstills + 1 };
            match failure {
                RemoteError::Outrun(words) if standstills >= STANDSTILLS => {
                    return Err(refused(id, &words));
                }
                RemoteError::Unreachable(_) if standstills > 0 => {
                    return Err(explain_for(id, failure.between_good_fetches()));
                }
                _ => {}
            }
        }
        Err(Error::busy(format!("other machines kept adding to proposal {id} first")))
    }

    /// Closes a proposal here and on the remote.
    pub(crate) fn discard(&self, proposal: &Proposal) -> Result<()> {
        let (repo, id) = (&self.proposals.repo, &proposal.id);
        let seen = repo.refs.get(&mirror_ref(id))?;
        repo.refs.set(&format!("{}{id}", refs::REJECTED), proposal.tip)?;
        if let Some(seen) = seen {
            let deleted = match repo.history.contains(proposal.tip, seen)? {
                true => repo.remote.push_proposal(id, (Some(seen), None), &[], &self.patience),
                false => Err(RemoteError::Outrun(String::new())),
            };
            deleted.map_err(|error| match error {
                RemoteError::Outrun(_) => Error::busy(format!("proposal {id} has just changed")),
                error => explain_for(id, error),
            })?;
        }
        match repo.refs.get(&outbox_ref(id))? {
            Some(own) if repo.history.contains(proposal.tip, own)? => {
                Outbox::lock(self.proposals).clear(id, own)
            }
            _ => Ok(()),
        }
    }

    /// Makes the standing proposal, which carries the derived files to a protected branch, what the
    /// published tip needs. It is one commit on that tip, and the same commit on every machine.
    pub(crate) fn keep_standing_proposal(&self, store: &Store<impl Mirror>) -> Result<()> {
        let Proposals { repo, remote, known, .. } = self.proposals;
        let Some(published) = remote.published() else { return self.drop_standing_proposal() };
        let seen = repo.refs.get(&mirror_ref(DERIVED))?;
        // Leaving it alone is what keeps two versions of Cairn from replacing each other's for ever.
        if let Some(seen) = seen
            && repo.objects.commit(seen)?.parents == [published]
        {
            return Ok(());
        }
        let last = known.lock().rebuilt.take();
        let is_first = last.is_none();
        let mut rebuilt = last.map_or_else(|| store.trial(), Ok)?;
        if is_first {
            rebuilt.mark_all_derived_dirty();
        }
        rebuilt.move_to(published)?;
        rebuilt.mark_derived_dirty();
        rebuilt.commit_derived()?;
        let tip = known.lock().rebuilt.insert(rebuilt).now.commit;
        if tip == published {
            return self.drop_standing_proposal();
        }
        unanswered::record_offer(&store.snapshot(), remote, tip)?;
        match self.push(&*self.proposals.at(DERIVED, tip)?, seen)? {
            Ok(()) | Err(RemoteError::Outrun(_)) => Ok(()),
            Err(error) => Err(explain(error)),
        }
    }

    pub(crate) fn drop_standing_proposal(&self) -> Result<()> {
        if let Some(seen) = self.proposals.repo.refs.get(&mirror_ref(DERIVED))? {
            self.delete_branch(DERIVED, seen);
        }
        Ok(())
    }

    /// Puts a proposal's branch in place of `seen`, and tells the reviewers.
    fn push(&self, proposal: &Proposal, seen: Option<Id>) -> Result<Result<(), RemoteError>> {
        let (id, remote) = (&proposal.id, &self.proposals.repo.remote);
        let push = |options: &[String]| {
            remote.push_proposal(id, (seen, Some(proposal.tip)), options, &self.patience)
        };
        let mut options = self.reviewers.push_options(proposal)?;
        let mut words = push(&options);
        if words.as_ref().is_err_and(|error| error.to_string().contains("not support push options"))
        {
            options.clear();
            words = push(&options);
        }
        match words {
            Ok(words) => self.reviewers.pushed(id, &options, &words).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }
}

fn explain_for(id: &str, error: RemoteError) -> Error {
    match error {
        RemoteError::Refused(words) => refused(id, &words),
        error => explain(error),
    }
}

fn refused(id: &str, words: &str) -> Error {
    let next = match words.contains("exists; cannot create") || words.contains("refname conflict") {
        true => {
            "rename the remote's branch `cairn` or `cairn/proposals`, which is in the way, then run `cairn sync`"
        }
        false => {
            "get the right to push and delete branches under cairn/proposals/, then run `cairn sync`"
        }
    };
    Error::new(
        ErrorCode::Refused,
        format!("the remote refused the push of proposal {id}: {words}"),
        next,
    )
}
