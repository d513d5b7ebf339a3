//! The part of an exchange that goes by branches other than the shared one.

use cairn_git::Id;

use super::exchange::Exchange;
use super::link::writes_between;
use crate::error::{Error, Result};
use crate::ledger::Ledger;

impl Exchange<'_> {
    /// Tends the proposals after a push to the shared branch, which may have been refused. A refusal
    /// of nothing but derived files is no failure, since the standing proposal then carries them.
    pub(super) fn go_around(&self, mut outcome: Result<()>, has_edits: bool) -> Result<()> {
        let engine = self.engine;
        let head = engine.desk.snapshot();
        let mut is_protected = head.config.review.protected;
        let mut refused = None;
        if outcome.is_err() && !has_edits && self.lacks_no_note(is_protected)? {
            (is_protected, refused) = (true, Some(head.commit));
        }
        let mut tended = Ok(());
        if is_protected || outcome.is_ok() {
            tended = engine.keep_standing_proposal(is_protected, &self.patience);
        }
        if refused.is_some() && tended.is_ok() {
            *engine.shelf.refused.lock() = refused;
            outcome = engine.link.published().map_or(Ok(()), |tip| self.fall_in_with(tip));
        }
        *engine.shelf.failure.lock() = engine.tend_proposals(&self.patience).and(tended).err();
        outcome
    }

    /// Where the branch is known to be protected, writes count as there once their changes are.
    fn lacks_no_note(&self, is_protected: bool) -> Result<bool> {
        let Some(published) = self.engine.link.published() else { return Ok(false) };
        let head = self.engine.desk.alone(|writer| Ok(writer.tip.clone()))?;
        let has_writes = || {
            Ok::<_, Error>(writes_between(&head.now.repo, Some(published), head.now.commit)? > 0)
        };
        Ok((is_protected || !has_writes()?) && head.edits_since(Some(published))?.is_empty())
    }

    /// Gives up the head's own history, which can never be pushed, once it holds nothing more.
    fn fall_in_with(&self, tip: Id) -> Result<()> {
        let holds_more = |head: &Ledger| {
            let is_exact = head.now.tree == head.now.repo.tree_of(tip)?;
            let is_spent =
                head.now.config.review.protected && head.edits_since(Some(tip))?.is_empty();
            Ok::<_, Error>(!is_exact && !is_spent)
        };
        if self.engine.desk.alone(|writer| holds_more(&writer.tip))? {
            return Ok(());
        }
        // A write may come in between.
        self.retire(|head| if holds_more(head)? { Ok(()) } else { head.move_to(tip) })
    }
}
