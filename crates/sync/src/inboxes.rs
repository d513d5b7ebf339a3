//! Inboxes: how a crowd of machines gets its new notes onto one branch.
//!
//! A branch takes one push at a time. New notes commute, so a machine that has lost a race leaves its
//! own under a ref that nobody else writes, and whoever wins next carries them all. An inbox is only
//! a shortcut: its notes count as unpublished until the branch has them.

use std::collections::HashSet;
use std::time::Duration;

use cairn_error::Result;
use cairn_git::{Commit, INBOXES, Id, RefUpdates, Repository};
use cairn_merge::Side;
use cairn_store::author::{own_commit, writes_between};
use cairn_store::keys::fresh_key;
use cairn_store::{Snapshot, Transaction, new_notes, oversize};
use parking_lot::Mutex;

use crate::outgoing::Searched;

/// An older inbox is neither carried nor kept. It could bring back what a rewrite has purged.
const FRESH_FOR: Duration = Duration::from_secs(600);

const MESSAGE: &str = "Inbox\n";

/// This process's inbox, and the others as the last fetch saw them.
pub(crate) struct Inboxes {
    own: String,
    /// The heads of the old inboxes that it has asked the remote to delete.
    swept: Mutex<HashSet<Id>>,
}

/// An inbox's ref names a commit that only dates it, and that never joins the branch. Its parents are
/// these two.
struct Inbox {
    name: String,
    /// Its owner's head.
    head: Id,
    /// The tip of the branch that this head had taken in.
    base: Id,
    is_fresh: bool,
}

/// What to push so that the inboxes go whose commits `head` has.
pub(crate) fn withdrawing(head: &Snapshot) -> Result<RefUpdates> {
    let mut updates = RefUpdates::new();
    for inbox in all(&head.repo)? {
        if head.repo.history.contains(head.commit, inbox.head)? {
            updates.insert(format!("{INBOXES}{}", inbox.name), None);
        }
    }
    Ok(updates)
}

impl Default for Inboxes {
    fn default() -> Self {
        Self { own: fresh_key(), swept: Mutex::default() }
    }
}

impl Inboxes {
    /// Merges into `offer` each inbox that would add nothing to it but new notes. Returns how many
    /// writes that brought.
    pub(crate) fn carry(&self, offer: &mut Transaction, tip: Id) -> Result<usize> {
        let (repo, start) = (offer.now.repo.clone(), offer.now.commit);
        for inbox in self.waiting(&repo, tip)? {
            let mut trial = offer.clone();
            let mut join = || {
                oversize::check_fetched(&offer.now, Some(inbox.base), inbox.head)?;
                if new_notes::beyond(&repo, tip, inbox.head)?.is_none() {
                    return Ok(None);
                }
                let commits = repo.history.commits_beyond(&[tip], inbox.head)?;
                Searched::default().check(&offer.now, commits)?;
                trial.join(inbox.head, Side::Local)?;
                new_notes::between(&repo, offer.now.tree, trial.now.tree)
            };
            match join() {
                Ok(Some(_)) => *offer = trial,
                Ok(None) => tracing::debug!(inbox.name, "an inbox holds more than new notes"),
                Err(error) => tracing::debug!(inbox.name, %error, "cannot carry an inbox"),
            }
        }
        writes_between(&repo, Some(start), offer.now.commit)
    }

    /// What to push so that the inbox holds `head`. `None` unless the head has new notes beyond `tip`, and
    /// only those. It is nothing while the branch has not moved since the last post: a crowd that posts
    /// faster than it is carried only slows its carrier down.
    pub(crate) fn posting(
        &self,
        repo: &Repository,
        head: Id,
        tip: Id,
    ) -> Result<Option<RefUpdates>> {
        let is_posted =
            |inbox: &Inbox| inbox.name == self.own && inbox.is_fresh && inbox.base == tip;
        if head == tip {
            return Ok(Some(RefUpdates::new()));
        }
        // Mere merges go to the branch. Passed through inboxes, they could beget each other for ever.
        if new_notes::beyond(repo, tip, head)?.is_none_or(|notes| notes.is_empty()) {
            return Ok(None);
        }
        // This is asked last, since an edit made after the post must not wait for a carrier.
        if all(repo)?.iter().any(is_posted) {
            return Ok(Some(RefUpdates::new()));
        }
        let label = own_commit(repo.objects.tree_of(head)?, vec![head, tip], MESSAGE);
        Ok(Some(
            [(format!("{INBOXES}{}", self.own), Some(repo.objects.put_commit(&label)?))].into(),
        ))
    }

    /// What to push so that the inboxes go which nobody has written for a while. It gives each only
    /// once, since a machine that may only read would otherwise ask at every pass.
    pub(crate) fn sweeping(&self, repo: &Repository) -> Result<RefUpdates> {
        let (mut swept, mut old) = (self.swept.lock(), all(repo)?);
        old.retain(|inbox| !inbox.is_fresh);
        let earlier = std::mem::replace(&mut *swept, old.iter().map(|inbox| inbox.head).collect());
        old.retain(|inbox| !earlier.contains(&inbox.head));
        Ok(old.iter().map(|inbox| (format!("{INBOXES}{}", inbox.name), None)).collect())
    }

    /// The others' inboxes that have something for a branch that ends at `tip`.
    fn waiting(&self, repo: &Repository, tip: Id) -> Result<Vec<Inbox>> {
        let mut waiting = Vec::new();
        for inbox in all(repo)?.into_iter().filter(|inbox| inbox.name != self.own && inbox.is_fresh)
        {
            if repo.history.contains(tip, inbox.base)?
                && writes_between(repo, Some(tip), inbox.head)? > 0
            {
                waiting.push(inbox);
            }
        }
        Ok(waiting)
    }
}

fn all(repo: &Repository) -> Result<Vec<Inbox>> {
    let now = chrono::Utc::now().timestamp();
    let read = |(name, label): (String, Id)| {
        let Commit { parents, committer, .. } = repo.objects.commit(label).ok()?;
        let [head, base] = parents[..] else { return None };
        Some(Inbox {
            name,
            head,
            base,
            is_fresh: committer.time.abs_diff(now) < FRESH_FOR.as_secs(),
        })
    };
    Ok(repo.refs.under(INBOXES)?.into_iter().filter_map(read).collect())
}
