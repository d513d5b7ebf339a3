//! People's own commits: when Cairn takes them in, and when it holds them back.
//!
//! Unasked, it takes only what a save could have published, and only once the time to amend is
//! over. `cairn sync` takes any commit that holds no credential, and no plain text under a filter.

mod held;
mod joining;
mod leaks;
mod unshared;

use std::sync::Arc;

use cairn_git::Id;
use cairn_rules::Config;

pub(crate) use self::held::Held;
pub(crate) use self::leaks::{check_net_change, first_leak, first_secret};

use self::unshared::Unshared;
use crate::engine::Engine;
use crate::error::Result;
use crate::refs;

/// Which of a person's commits to take in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Commits {
    /// Those that they pulled or pushed, which can no longer be amended.
    Published,
    /// Also those that a save could have published, once they have lain for the quiet period.
    Quiet,
    /// The same without the wait, for a person who adopts their repository or asks for review.
    Eligible,
    /// All that may be pushed: their author has asked for it.
    Synced,
}

/// What becomes of the commits that a person has made on the branch.
#[derive(Clone)]
pub(crate) enum Verdict {
    /// They are taken in after the quiet period.
    Eligible,
    /// They wait for their author's `git push` or `cairn sync`.
    Waiting(Held),
    /// Cairn will not push them as they are.
    Refused(Held),
}

/// The last verdict, with what it was for.
#[derive(Clone)]
pub(crate) struct Judged {
    verdict: Verdict,
    tip: Id,
    config: Arc<Config>,
    published: Option<Id>,
}

impl Engine {
    /// Takes in the commits that a person made on the branch, if `which` covers them.
    pub(crate) fn take_commits(&self, which: Commits) -> Result<()> {
        let found = self.desk.alone(|writer| {
            let is_forked = writer.is_idle()? && writer.branch.fork.is_some();
            Ok(writer.branch.tip.filter(|_| is_forked).map(|tip| (tip, writer.branch.seen)))
        })?;
        let Some((tip, seen)) = found else { return Ok(()) };
        let tracked = self.repo.remote(&self.branch).tracked()?;
        // The head has what Cairn last saw published, and lacks the tip, which spares a walk.
        let moved = tracked.filter(|tracked| Some(*tracked) != self.link.published());
        let is_published = moved.map(|tracked| self.repo.contains(tracked, tip)).transpose()?;
        let quiet = self.settings().quiet();
        let has_lain = seen.elapsed() >= quiet || self.repo.branch_age(&self.branch) >= quiet;
        let is_due = match which {
            // Nobody amends in a bare repository: the commits were pushed there.
            _ if is_published == Some(true) || self.repo.root().is_none() => true,
            Commits::Published => false,
            Commits::Quiet if !has_lain => false,
            Commits::Quiet | Commits::Eligible => {
                matches!(self.verdict_on(tip)?, Verdict::Eligible)
            }
            Commits::Synced => self.unshared(tip)?.why_never_pushed()?.is_none(),
        };
        // They may have reset to a rewritten remote, which is not for Cairn to merge with the old.
        if is_due && !crate::sync::suspects_rewrite(&self.repo, &self.branch)? {
            self.unshared(tip)?.record_links()?;
            self.repo.secure(self.repo.get_ref(refs::HEAD)?, tip)?;
            self.desk.alone(|writer| writer.integrate(tip))?;
        }
        Ok(())
    }

    /// The tip of the commits that wait for their author, if they can be merged.
    pub(crate) fn waiting_commits(&self) -> Result<Option<Id>> {
        let (tip, fork) = self.desk.alone(|writer| Ok((writer.branch.tip, writer.branch.fork)))?;
        let Some(tip) = tip.filter(|_| fork.is_some_and(|fork| fork.retired.is_none())) else {
            return Ok(None);
        };
        Ok(matches!(self.verdict_on(tip)?, Verdict::Waiting(_)).then_some(tip))
    }

    /// Commits can wait for days, and are asked about many times a second, so the answer is kept.
    pub(crate) fn verdict_on(&self, tip: Id) -> Result<Verdict> {
        let (config, published) = (self.desk.snapshot().config.clone(), self.link.published());
        // What needed review may have been accepted since.
        let may_be_over = |it: &Judged| {
            it.published != published
                && matches!(&it.verdict, Verdict::Waiting(held) if held.needs_review())
        };
        if let Some(judged) = self.desk.alone(|writer| Ok(writer.branch.judged.clone()))?
            && judged.tip == tip
            && Arc::ptr_eq(&judged.config, &config)
            && !may_be_over(&judged)
        {
            return Ok(judged.verdict);
        }
        let unshared = self.unshared(tip)?;
        let verdict = match unshared.why_never_pushed()? {
            Some(held) => Verdict::Refused(held),
            None => unshared.why_not_as_saves()?.map_or(Verdict::Eligible, Verdict::Waiting),
        };
        self.desk.alone(|writer| {
            writer.branch.judged =
                Some(Judged { verdict: verdict.clone(), tip, config, published });
            Ok(verdict)
        })
    }

    fn unshared(&self, tip: Id) -> Result<Unshared> {
        let (head, fork) =
            self.desk.alone(|writer| Ok((writer.tip.clone(), writer.branch.fork)))?;
        let tracked = self.repo.remote(&self.branch).tracked()?;
        Unshared::new(head, tip, tracked, fork.and_then(|fork| fork.retired))
    }
}
