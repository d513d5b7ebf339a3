//! The proposals that are open.
//!
//! A proposal is acknowledged once it is under [`refs::PROPOSED`], and the next exchange with the
//! remote pushes it. Nothing records that one was accepted: it is, once the shared branch has its
//! changes, however they got there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use cairn_error::{Error, Result};
use cairn_git::{Id, PROPOSAL_MIRROR, Repository};
use cairn_store::{Feed, Transaction, refs};
use parking_lot::Mutex;

use crate::proposal::{DERIVED, Proposal, mirror_ref};
use crate::rejection::Rejection;
use crate::remote_state::RemoteState;

/// What this machine knows of proposals.
pub struct Proposals {
    pub(crate) repo: Arc<Repository>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) remote: Arc<RemoteState>,
    /// See [`Outbox`](crate::Outbox).
    pub(crate) outbox_lock: Mutex<()>,
    /// Held only for a moment, and while no other lock is taken.
    pub(crate) known: Mutex<Known>,
}

#[derive(Default)]
pub(crate) struct Known {
    /// By id and tip. Finding where one forked reads every commit since.
    read: HashMap<(String, Id), Arc<Proposal>>,
    /// Tips whose changes were seen on the shared branch, whatever has happened to them since.
    pub(crate) accepted: HashSet<Id>,
    /// The published tip up to which that has been looked for.
    pub(crate) judged: Option<Id>,
    /// Tips whose branches the remote would not delete.
    pub(crate) undeletable: HashSet<Id>,
    /// Records of rejections that the remote would not take.
    pub(crate) turned_down: HashSet<Id>,
    /// By their commits; `None` for one that cannot be read.
    pub(crate) rejections: HashMap<Id, Option<Arc<Rejection>>>,
    /// The last rebuild for the standing proposal, so that the next is incremental.
    pub(crate) rebuilt: Option<Transaction>,
    /// A head that the remote refused, though it lacked only derived files.
    pub(crate) refused: Option<Id>,
    /// Why the last exchange could not push every proposal.
    pub(crate) failure: Option<Error>,
}

impl Proposals {
    pub(crate) fn new(repo: Arc<Repository>, feed: Arc<Feed>, remote: Arc<RemoteState>) -> Self {
        let known = Mutex::new(Known { judged: remote.published(), ..Known::default() });
        Self { repo, feed, remote, outbox_lock: Mutex::default(), known }
    }

    /// Those whose changes the head or the remote lacks, oldest first.
    pub fn open(&self) -> Result<Vec<Arc<Proposal>>> {
        let (tips, head, mut open) = (self.tips()?, self.feed.snapshot().tree, Vec::new());
        self.known.lock().read.retain(|(id, _), proposal| tips.get(id) == Some(&proposal.tip));
        let published = self.remote.published().filter(|_| self.repo.remote.url().is_some());
        let published = published.map_or(Ok(head), |tip| self.repo.objects.tree_of(tip))?;
        for (id, tip) in tips {
            let proposal = self.at(&id, tip)?;
            // It belongs to a notebook on another branch of the same remote.
            if proposal.base.is_none() && !self.repo.dirs.is_shallow() {
                continue;
            }
            // What a protected branch has refused is in the head, and waits for review all the same.
            let lacks = |tree| proposal.is_in(&self.repo, tree).map(|is_in| !is_in);
            if !self.is_accepted(tip) && (lacks(head)? || (id != DERIVED && lacks(published)?)) {
                open.push(proposal);
            }
        }
        open.sort_by_key(|proposal| proposal.commits.first().map(|first| first.author.time));
        Ok(open)
    }

    /// The tip of each that has a branch, here or on the remote.
    pub fn tips(&self) -> Result<BTreeMap<String, Id>> {
        // In this order, so that one which is being pushed just now is in at least one of the two.
        let unsent = self.repo.refs.under(refs::PROPOSED)?;
        let mut tips = self.repo.refs.under(PROPOSAL_MIRROR)?;
        for (id, own) in unsent {
            if !self.repo.history.contains(tips.get(&id).copied(), own)? {
                tips.insert(id, own);
            }
        }
        Ok(tips)
    }

    /// A proposal as the remote has it, unless it has been accepted.
    pub fn as_sent(&self, id: &str) -> Result<Option<Arc<Proposal>>> {
        let tip = self.repo.refs.get(&mirror_ref(id))?.filter(|tip| !self.is_accepted(*tip));
        tip.map(|tip| self.at(id, tip)).transpose()
    }

    /// Whether the remote has all of a proposal.
    pub fn is_sent(&self, proposal: &Proposal) -> Result<bool> {
        let sent = self.repo.refs.get(&mirror_ref(&proposal.id))?;
        Ok(self.repo.history.contains(sent, proposal.tip)?)
    }

    /// Why the last exchange could not push every proposal, if it could not.
    pub fn failure(&self) -> Option<Error> {
        self.known.lock().failure.clone()
    }

    /// Whether the remote refused `head`, which lacked only derived files.
    pub fn was_refused(&self, head: Id) -> bool {
        self.known.lock().refused == Some(head)
    }

    /// Has whatever the remote turned down be tried again.
    pub fn try_again(&self) {
        let mut known = self.known.lock();
        (known.undeletable, known.turned_down, known.refused) = Default::default();
    }

    pub(crate) fn is_accepted(&self, tip: Id) -> bool {
        self.known.lock().accepted.contains(&tip)
    }

    pub(crate) fn at(&self, id: &str, tip: Id) -> Result<Arc<Proposal>> {
        let key = (id.to_owned(), tip);
        if let Some(known) = self.known.lock().read.get(&key) {
            return Ok(known.clone());
        }
        // A fetch brings proposals a moment before the head has taken in what they stand on.
        let (repo, head) = (&self.repo, self.feed.snapshot().commit);
        let shared = [Some(head), repo.remote.last_fetched()?];
        let mut base = None;
        for shared in shared.into_iter().flatten() {
            let found = repo.history.merge_base(shared, tip)?;
            if base.is_none_or(|base| repo.history.contains(found, base).unwrap_or(false)) {
                base = found;
            }
        }
        let proposal = Arc::new(Proposal::read(repo, id, base, tip)?);
        self.known.lock().read.insert(key, proposal.clone());
        Ok(proposal)
    }
}

pub(crate) fn outbox_ref(id: &str) -> String {
    format!("{}{id}", refs::PROPOSED)
}
