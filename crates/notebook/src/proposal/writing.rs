//! Putting a write into a proposal.
//!
//! It is planned on a trial copy of the head, like any other write, and that copy is then dropped.

use std::collections::HashSet;
use std::sync::Arc;

use cairn_git::{Commit, Edits, Id, Repository, Signature};
use cairn_merge::Side;
use cairn_note::scope_of;

use super::{Proposal, TRAILER, outbox_ref};
use crate::Caller;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::idempotency::{Key, fresh_key};
use crate::ledger::{Ledger, cairn};
use crate::merging::{Source, merge};
use crate::plan::{Destination, Plan, Written};
use crate::view::View;

/// As many as end a note's name.
const ID_DIGITS: usize = 8;

impl Engine {
    /// Makes the write durable in the proposal that `joined` picks among the open ones, or else in
    /// a new one. The receipt names no proposal if the notebook has the write already.
    pub(crate) fn propose(
        &self,
        caller: &Caller,
        key: &Key,
        joined: impl FnOnce(&[Arc<Proposal>]) -> Result<Option<Arc<Proposal>>>,
        plan: impl Fn(&View) -> Result<Plan>,
    ) -> Result<Written> {
        let _one_at_a_time = self.shelf.outbox.lock();
        let proposer = caller.as_proposer();
        let head = self.desk.alone(|writer| Ok(writer.tip.clone()))?;
        let view = View::new(&head.now, &proposer);
        let mut open = self.open_proposals()?;
        let joined = joined(&open)?;
        joined.iter().try_for_each(|proposal| proposal.check_size())?;
        open.retain(|proposal| proposal.excess.is_none());
        open.retain(|proposal| proposal.is_by(caller) || view.sees_all_of(proposal));
        let is_joining = joined.is_some();
        let mut target = joined.or_else(|| holder_of(&open, key, &view, &plan));

        let write_onto = |target: Option<&Proposal>| -> Result<Written> {
            let mut trial = head.clone();
            target.iter().try_for_each(|proposal| trial.join(proposal.tip, Side::Local))?;
            // Whatever the proposal does to the rules, those of the shared branch judge this write.
            trial.now.config = head.now.config.clone();
            self.write_once(&mut trial, (caller, Destination::Proposal), key, &plan)
        };
        let mut written = write_onto(target.as_deref())?;
        // It only looked like a repeat, and the caller may have no say in that proposal.
        if !is_joining && !written.receipt.duplicate && target.take().is_some() {
            written = write_onto(None)?;
        }
        let path = written.receipt.path.clone();
        written.receipt.proposal = match written.commit.filter(|_| !written.receipt.duplicate) {
            None => target.filter(|it| it.files.iter().any(|it| it.change.path == path)),
            Some(commit) => {
                let commit = self.repo.commit(commit)?;
                let twin = self.twin_of(&commit, &open)?.filter(|_| target.is_none());
                written.receipt.duplicate = twin.is_some();
                Some(twin.map_or_else(|| self.shelve(commit, target.as_deref()), Ok)?)
            }
        }
        .map(|proposal| proposal.id.clone());
        Ok(written)
    }

    /// Proposes `edits` to the published tip, and returns the proposal's id.
    pub(crate) fn propose_edits(
        &self,
        edits: &Edits,
        author: Signature,
        message: String,
    ) -> Result<String> {
        let _one_at_a_time = self.shelf.outbox.lock();
        let base = self.link.published().unwrap_or(self.desk.snapshot().commit);
        let tree = self.repo.edit_tree(self.repo.tree_of(base)?, edits)?;
        let message = crate::message::inert(&message);
        let commit = Commit { tree, parents: vec![base], author, committer: cairn(), message };
        let twin = self.twin_of(&commit, &self.open_proposals()?)?;
        Ok(twin.map_or_else(|| self.shelve(commit, None), Ok)?.id.clone())
    }

    /// The proposal that would leave every file as `commit` does.
    fn twin_of(&self, commit: &Commit, open: &[Arc<Proposal>]) -> Result<Option<Arc<Proposal>>> {
        let changes = self.repo.diff(self.repo.tree_before(commit)?, commit.tree)?;
        let has_all = |proposal: &&Arc<Proposal>| {
            let held = proposal.files.iter().map(|file| (&file.change.path, file.change.new));
            let held: HashSet<_> = held.collect();
            changes.iter().all(|wanted| held.contains(&(&wanted.path, wanted.new)))
        };
        Ok(open.iter().find(has_all).cloned())
    }

    fn shelve(&self, mut commit: Commit, joined: Option<&Proposal>) -> Result<Arc<Proposal>> {
        let repo = &self.repo;
        let id = joined.map_or_else(|| fresh_key()[..ID_DIGITS].to_owned(), |it| it.id.clone());
        let has_trailers = crate::idempotency::trailers(&commit.message).next().is_some();
        commit.message += &format!("{}{TRAILER}{id}\n", if has_trailers { "" } else { "\n" });
        if let Some(joined) = joined {
            let own = repo.diff(repo.tree_before(&commit)?, commit.tree)?;
            commit = replayed(repo, commit, joined.tip)?;
            let made = repo.diff(repo.tree_of(joined.tip)?, commit.tree)?;
            // A merge that fails adds siblings and a task.
            if !made.iter().map(|it| &it.path).eq(own.iter().map(|it| &it.path)) {
                let message = format!("this builds on a change that is newer than proposal {id}");
                let next = "make a proposal of its own";
                return Err(Error::new(cairn_api::ErrorCode::EditFailed, message, next));
            }
        }
        let tip = repo.put_commit(&commit)?;
        let proposal = self.proposal_at(&id, tip)?;
        if let Some(excess) = &proposal.excess {
            let message = format!("with this, the proposal {excess}");
            let next = "spread the changes over several proposals";
            return Err(Error::new(cairn_api::ErrorCode::TooLarge, message, next));
        }
        repo.flush(&[(&outbox_ref(&id), tip)])?;
        Ok(proposal)
    }
}

/// The proposal that has this request already, by its key or by an equal new note.
fn holder_of(
    open: &[Arc<Proposal>],
    key: &Key,
    view: &View,
    plan: impl Fn(&View) -> Result<Plan>,
) -> Option<Arc<Proposal>> {
    let has_key = |proposal: &&Arc<Proposal>| {
        let text = key.text.as_ref().filter(|_| key.is_given());
        text.is_some_and(|text| proposal.commits.iter().any(|it| Key::is_in(text, &it.message)))
    };
    let by_content = || {
        let substance = |entry: &cairn_catalog::Entry| {
            let meta = entry.meta().filter(|_| entry.path.id().shortid().is_some())?;
            Some((scope_of(&entry.path, meta.kind).to_owned(), meta.fingerprint))
        };
        let wanted = substance(&plan(view).ok()?.new_notes(view).next()?)?;
        open.iter().find(|proposal| {
            let mut new = proposal.files.iter().filter_map(|file| file.versions[1].as_deref());
            new.any(|entry| substance(entry).as_ref() == Some(&wanted))
        })
    };
    open.iter().find(has_key).or_else(by_content).cloned()
}

/// The same change, by the same author, made to `onto`.
pub(super) fn replayed(repo: &Repository, commit: Commit, onto: Id) -> Result<Commit> {
    let change = Source::Change(&commit);
    let tree = merge(repo, repo.tree_before(&commit)?, Source::Commit(onto), change)?;
    Ok(Commit { tree, parents: vec![onto], ..commit })
}

impl Ledger {
    /// What the head has that `published` lacks, derived files aside.
    pub(crate) fn edits_since(&self, published: Option<Id>) -> Result<Edits> {
        let repo = &self.now.repo;
        let mut edits = Edits::new();
        for change in repo.diff(repo.tree_of(published)?, self.now.tree)? {
            if !super::standing::is_derived(repo, &change)? {
                edits.insert(change.path, change.new);
            }
        }
        Ok(edits)
    }
}
