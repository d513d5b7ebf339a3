//! Choosing between making a write and proposing it.

use std::sync::Arc;

use cairn_api::{ErrorCode, Receipt, WriteOptions};

use super::Session;
use super::review::named;
use crate::Scope;
use crate::error::{Error, Result};
use crate::idempotency::Key;
use crate::plan::Plan;
use crate::proposal::Proposal;
use crate::view::View;

impl Session<'_> {
    /// Refuses at once a caller who can neither make nor propose a write that takes `scope`.
    pub(super) fn require_to_write(&self, scope: Scope) -> Result<()> {
        let grant = &self.caller.grant;
        self.require(grant.allows_somewhere(scope) || grant.for_proposing().allows_somewhere(scope))
    }

    /// Makes a write, unless the caller, their grant or the notebook's policy wants it reviewed.
    pub(super) fn deliver(
        &self,
        scope: Scope,
        options: &WriteOptions,
        directly: impl FnOnce() -> Result<Receipt>,
        by_proposal: impl FnOnce() -> Result<Receipt>,
    ) -> Result<Receipt> {
        if options.propose
            || joined_id(options).is_some()
            || !self.caller.grant.allows_somewhere(scope)
            || self.engine.desk.snapshot().config.review.covers_everything()
        {
            return by_proposal();
        }
        match directly() {
            Err(error) if error.code() == ErrorCode::NeedsReview => by_proposal(),
            outcome => outcome,
        }
    }

    /// Puts a write into a proposal, and pushes that if the remote can be reached in time.
    pub(super) fn propose(
        &self,
        options: &WriteOptions,
        key: &Key,
        plan: impl Fn(&View) -> Result<Plan>,
    ) -> Result<Receipt> {
        let engine = self.engine;
        let find = |open: &[Arc<Proposal>]| {
            let Some(id) = joined_id(options) else { return Ok(None) };
            let snapshot = engine.desk.snapshot();
            let view = View::new(&snapshot, self.caller);
            let proposal = named(open, id, |it| it.is_by(self.caller) || view.sees_all_of(it))?;
            view.require_say_in(&proposal).map(|()| Some(proposal))
        };
        if joined_id(options).is_some() {
            // Another machine may have made or changed the proposal.
            let _it_is_merged_with_what_it_missed = engine.fetch_if_possible();
        }
        let written = engine.propose(self.caller, key, find, plan)?;
        let exchanged = match engine.enqueue(None, options.publish) {
            Ok(answer) => answer.published,
            Err(error) => Err(error),
        };
        let Some(id) = written.receipt.proposal.clone() else {
            return self.conclude(written, key, options.publish.then_some(exchanged));
        };

        let open = engine.open_proposals()?;
        // One that is not open any more has been accepted this very moment.
        let is_sent =
            open.iter().find(|it| it.id == id).map_or(Ok(true), |it| engine.is_sent(it))?;
        let mut receipt = written.receipt.published(is_sent);
        if is_sent && self.caller.grant.allows_everywhere(Scope::Read) {
            receipt.link = engine.link_to(&id);
            receipt.warnings.extend(engine.shelf.requests.problem(Some(&id)));
        }
        let own_failure = engine.shelf.failure.lock().clone();
        let why = own_failure.or(exchanged.err()).unwrap_or_else(|| {
            Error::busy("it builds on changes that the remote does not have yet")
        });
        self.insist(receipt, key, options.publish.then_some(Err(why)))
    }
}

/// Agents fill the arguments that they do not mean with empty text.
fn joined_id(options: &WriteOptions) -> Option<&str> {
    options.proposal.as_deref().map(str::trim).filter(|id| !id.is_empty())
}
