//! People's own commits: when Cairn takes them in, and when it holds them back.
//!
//! Unasked, it takes only what a save could have published, and only once the time to amend is
//! over. `cairn sync` takes any commit that holds no credential, and no plain text under a filter.

use std::sync::Arc;

use cairn_error::Result;
use cairn_git::{Id, Repository};
use cairn_rules::Config;
use cairn_store::{Held, Store, refs};
use parking_lot::Mutex;

use crate::branch::{Branch, Fork};
use crate::folder::{Folder, is_idle};
use crate::joining;
use crate::unshared::Unshared;

/// Which of a person's commits to take in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commits {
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
pub enum Verdict {
    /// They are taken in after the quiet period.
    Eligible,
    /// They wait for their author's `git push` or `cairn sync`.
    Waiting(Held),
    /// Cairn will not push them as they are.
    Refused(Held),
}

/// Decides on the commits that a person has made on the branch.
pub struct OwnCommits {
    store: Arc<Store<Folder>>,
    /// Commits can wait for days, and are asked about at every look, so the last verdict is kept.
    judged: Mutex<Option<Judged>>,
}

struct Judged {
    verdict: Verdict,
    tip: Id,
    config: Arc<Config>,
    published: Option<Id>,
}

impl OwnCommits {
    pub(crate) fn new(store: Arc<Store<Folder>>) -> Self {
        Self { store, judged: Mutex::default() }
    }

    /// Takes them in, if `which` covers them.
    pub fn take(&self, which: Commits) -> Result<()> {
        let Store { repo, branch, clock, .. } = &*self.store;
        let found = self.store.exclusive(|writer| {
            let is_forked = is_idle(writer)? && writer.mirror.branch.fork.is_some();
            let Branch { tip, seen, .. } = writer.mirror.branch;
            Ok(tip.zip(is_forked.then_some(seen)))
        })?;
        let Some((tip, seen)) = found else { return Ok(()) };
        let (tracked, published) = (repo.remote.tracked(branch)?, repo.refs.get(refs::PUBLISHED)?);
        // The head has what Cairn last saw published, and lacks the tip, which spares a walk.
        let is_published = tracked != published && repo.history.contains(tracked, tip)?;
        let quiet = self.store.settings().quiet();
        let has_lain = clock.since(seen) >= quiet || repo.refs.branch_age(branch) >= quiet;
        let is_due = match which {
            // Nobody amends in a bare repository: the commits were pushed there.
            _ if is_published || repo.dirs.root().is_none() => true,
            Commits::Published => false,
            Commits::Quiet if !has_lain => false,
            Commits::Quiet | Commits::Eligible => {
                matches!(self.verdict_on(tip)?, Verdict::Eligible)
            }
            Commits::Synced => self.unshared(tip)?.why_never_pushed()?.is_none(),
        };
        // They may have reset to a rewritten remote, which is not for Cairn to merge with the old.
        if is_due && !suspects_rewrite(repo, branch)? {
            self.unshared(tip)?.record_links()?;
            repo.objects.secure(repo.refs.get(refs::HEAD)?, tip)?;
            self.store.exclusive(|writer| joining::integrate(writer, tip))?;
        }
        Ok(())
    }

    /// The tip of those that wait for their author, if they can be merged.
    pub fn waiting(&self) -> Result<Option<Id>> {
        let read = |Branch { tip, fork, .. }: &Branch| (*tip, *fork);
        let (tip, fork) = self.store.exclusive(|writer| Ok(read(&writer.mirror.branch)))?;
        let (Some(tip), Some(Fork { retired: None, .. })) = (tip, fork) else { return Ok(None) };
        Ok(matches!(self.verdict_on(tip)?, Verdict::Waiting(_)).then_some(tip))
    }

    /// What becomes of those that end at `tip`.
    pub fn verdict_on(&self, tip: Id) -> Result<Verdict> {
        let config = self.store.snapshot().config.clone();
        let published = self.store.repo.refs.get(refs::PUBLISHED)?;
        // What needed review may have been accepted since.
        let may_be_over = |judged: &Judged| {
            judged.published != published
                && matches!(&judged.verdict, Verdict::Waiting(held) if held.needs_review())
        };
        if let Some(judged) = &*self.judged.lock()
            && judged.tip == tip
            && Arc::ptr_eq(&judged.config, &config)
            && !may_be_over(judged)
        {
            return Ok(judged.verdict.clone());
        }
        let unshared = self.unshared(tip)?;
        let verdict = match unshared.why_never_pushed()? {
            Some(held) => Verdict::Refused(held),
            None => unshared.why_not_as_saves()?.map_or(Verdict::Eligible, Verdict::Waiting),
        };
        *self.judged.lock() = Some(Judged { verdict: verdict.clone(), tip, config, published });
        Ok(verdict)
    }

    fn unshared(&self, tip: Id) -> Result<Unshared> {
        let (head, fork) =
            self.store.exclusive(|writer| Ok((writer.tip.clone(), writer.mirror.branch.fork)))?;
        let tracked = self.store.repo.remote.tracked(&self.store.branch)?;
        Unshared::new(head, tip, tracked, fork.and_then(|fork| fork.retired))
    }
}

/// Whether a person's own fetch showed a rewrite that nobody has ruled on.
fn suspects_rewrite(repo: &Repository, branch: &str) -> Result<bool> {
    let tips = repo.refs.get(refs::PUBLISHED)?.zip(repo.remote.tracked(branch)?);
    let Some((published, tracked)) = tips else { return Ok(false) };
    Ok(!repo.history.contains(tracked, published)? && !repo.history.contains(published, tracked)?)
}
