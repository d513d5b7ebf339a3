//! Proposals: writes that wait on a branch of their own until someone accepts them.
//!
//! A proposal is acknowledged once it is under [`refs::PROPOSED`], and the next exchange with the
//! remote pushes it. Nothing records that one was accepted: it is, once the shared branch has its
//! changes, however they got there.

mod description;
mod detail;
mod forge;
mod gitea;
mod requests;
mod sending;
mod standing;
mod writing;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use cairn_api::{ErrorCode, Warning};
use cairn_catalog::Entry;
use cairn_git::{Change, Commit, File, Id, PROPOSAL_MIRROR, Repository};
use cairn_rules::note_path;
use parking_lot::Mutex;

use self::requests::Requests;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::ledger::{Ledger, signature};
use crate::snapshot::entry_for;
use crate::{Caller, oversize, refs, shell_word};

/// The id of the standing proposal, which carries the derived files to a protected branch.
pub(crate) const DERIVED: &str = "derived";

/// Followed by the proposal's id, in each commit that Cairn makes for one.
const TRAILER: &str = "Cairn-Proposal: ";

/// What the writer keeps in memory about proposals.
pub(crate) struct Shelf {
    /// Held from reading one of [`refs::PROPOSED`] until it has been moved, and before the desk.
    outbox: Mutex<()>,
    /// By id and tip. Finding where one forked reads every commit since.
    read: Mutex<HashMap<(String, Id), Arc<Proposal>>>,
    /// Tips whose changes were seen on the shared branch, whatever has happened to them since.
    accepted: Mutex<HashSet<Id>>,
    /// The published tip up to which that has been looked for.
    judged: Mutex<Option<Id>>,
    /// Tips whose branches the remote would not delete.
    undeletable: Mutex<HashSet<Id>>,
    /// The last rebuild for the standing proposal, so that the next is incremental.
    rebuilt: Mutex<Option<Ledger>>,
    /// A head that the remote refused, though it lacked only derived files.
    pub(crate) refused: Mutex<Option<Id>>,
    /// Why the last exchange could not push every proposal.
    pub(crate) failure: Mutex<Option<Error>>,
    pub(crate) requests: Requests,
}

pub(crate) struct Proposal {
    pub(crate) id: String,
    pub(crate) tip: Id,
    /// Where it left the shared branch.
    base: Option<Id>,
    /// Oldest first, without merges.
    pub(crate) commits: Vec<Commit>,
    pub(crate) files: Vec<ProposedFile>,
    /// The limit that it is past. Its files are then not read, and it can only be rejected.
    pub(crate) excess: Option<String>,
}

pub(crate) struct ProposedFile {
    pub(crate) change: Change,
    /// The old and the new version, where the catalog would know of them.
    pub(crate) versions: [Option<Arc<Entry>>; 2],
}

impl Shelf {
    pub(crate) fn load(repo: &Repository) -> Result<Self> {
        Ok(Self {
            outbox: Mutex::default(),
            read: Mutex::default(),
            accepted: Mutex::default(),
            judged: Mutex::new(repo.get_ref(refs::PUBLISHED)?),
            undeletable: Mutex::default(),
            rebuilt: Mutex::default(),
            refused: Mutex::default(),
            failure: Mutex::default(),
            requests: Requests::load(repo)?,
        })
    }

    /// Has whatever the remote or its forge turned down be tried again.
    pub(crate) fn try_again(&self) {
        self.undeletable.lock().clear();
        self.requests.try_again();
        *self.refused.lock() = None;
    }
}

impl Engine {
    /// The proposals whose changes the head or the remote lacks, oldest first.
    pub(crate) fn open_proposals(&self) -> Result<Vec<Arc<Proposal>>> {
        // In this order, so that one which is being pushed just now is in at least one of the two.
        let unsent = self.repo.refs_under(refs::PROPOSED)?;
        let mut tips = self.repo.refs_under(PROPOSAL_MIRROR)?;
        for (id, own) in unsent {
            if !self.is_within(tips.get(&id).copied(), own)? {
                tips.insert(id, own);
            }
        }
        self.shelf.read.lock().retain(|(id, _), _| tips.contains_key(id));

        let (head, mut open) = (self.desk.snapshot().tree, Vec::new());
        let published = self.link.published().filter(|_| self.repo.remote_url().is_some());
        let published = published.map_or(Ok(head), |tip| self.repo.tree_of(tip))?;
        for (id, tip) in tips {
            let proposal = self.proposal_at(&id, tip)?;
            // It belongs to a notebook on another branch of the same remote.
            if proposal.base.is_none() && !self.repo.is_shallow() {
                continue;
            }
            // What a protected branch has refused is in the head, and waits for review all the same.
            let lacks = |tree| proposal.is_in(&self.repo, tree).map(|is_in| !is_in);
            if !self.shelf.accepted.lock().contains(&tip)
                && (lacks(head)? || (id != DERIVED && lacks(published)?))
            {
                open.push(proposal);
            }
        }
        open.sort_by_key(|proposal| proposal.commits.first().map(|first| first.author.time));
        Ok(open)
    }

    /// Whether the remote has all of a proposal.
    pub(crate) fn is_sent(&self, proposal: &Proposal) -> Result<bool> {
        self.is_within(self.repo.get_ref(&mirror_ref(&proposal.id))?, proposal.tip)
    }

    fn is_within(&self, tip: Option<Id>, commit: Id) -> Result<bool> {
        Ok(tip.map(|tip| self.repo.contains(tip, commit)).transpose()? == Some(true))
    }

    fn proposal_at(&self, id: &str, tip: Id) -> Result<Arc<Proposal>> {
        let key = (id.to_owned(), tip);
        if let Some(known) = self.shelf.read.lock().get(&key) {
            return Ok(known.clone());
        }
        // A fetch brings proposals a moment before the head has taken in what they stand on.
        let (repo, head) = (&self.repo, self.desk.snapshot().commit);
        let shared = [Some(head), repo.remote(&self.branch).last_fetched()?];
        let mut base = None;
        for shared in shared.into_iter().flatten() {
            let found = repo.merge_bases(shared, tip)?.first().copied();
            if base.is_none_or(|base| self.is_within(found, base).unwrap_or(false)) {
                base = found;
            }
        }
        let proposal = Arc::new(Proposal::read(repo, id, base, tip)?);
        self.shelf.read.lock().insert(key, proposal.clone());
        Ok(proposal)
    }
}

impl Proposal {
    fn read(repo: &Repository, id: &str, base: Option<Id>, tip: Id) -> Result<Self> {
        let mut commits = repo.commits_since(base, tip)?;
        let trees = [repo.tree_of(base)?, repo.tree_of(tip)?];
        let excess = match id {
            // It is as large as the notebook's derived files are.
            DERIVED if commits.len() == 1 => oversize::unfolding(repo, &[trees])?,
            _ => oversize::of_proposal(repo, trees, commits.len())?,
        };
        commits.retain(|commit| commit.parents.len() <= 1);
        commits.reverse();
        let file = |change: Change| {
            let path = note_path(change.path.as_ref());
            let [old, new] = [change.old, change.new]
                .map(|file| path.as_ref().map_or(Ok(None), |path| entry_for(repo, path, file)));
            Ok(ProposedFile { versions: [old?, new?], change })
        };
        let changes = if excess.is_none() { repo.diff(trees[0], trees[1])? } else { Vec::new() };
        let files = changes.into_iter().map(file).collect::<Result<_>>()?;
        Ok(Self { id: id.into(), tip, base, commits, files, excess })
    }

    /// Refuses one that is past a limit.
    pub(crate) fn check_size(&self) -> Result<()> {
        let Some(excess) = &self.excess else { return Ok(()) };
        let next =
            format!("`cairn reject {}` closes it; propose less at a time", shell_word(&self.id));
        Err(Error::new(ErrorCode::TooLarge, format!("proposal {} {excess}", self.id), next))
    }

    pub(crate) fn size_warning(&self) -> Option<Warning> {
        let error = self.check_size().err()?.0;
        Some(Warning::default().code("proposal_limit").message(error.message).next(error.next))
    }

    /// Whether merging it into `tree` would change nothing.
    fn is_in(&self, repo: &Repository, tree: Id) -> Result<bool> {
        for Change { path, old, new } in self.files.iter().map(|file| &file.change) {
            let there = repo.file(tree, path.as_ref())?;
            let texts = [*old, there, *new].map(|file| file.filter(|it| it.is_regular()));
            let is_in = match texts {
                _ if there == *new || there == *old => there == *new,
                [Some(old), Some(there), Some(new)] => {
                    let [old, there, new] = [old, there, new].map(|it: File| repo.read(it.id));
                    let there = there?;
                    cairn_merge::merge_file(path.as_ref(), &old?, &there, &new?) == Some(there)
                }
                _ => false,
            };
            if !is_in {
                return Ok(false);
            }
        }
        Ok(self.excess.is_none())
    }

    /// Whether `caller` wrote any of it.
    pub(crate) fn is_by(&self, caller: &Caller) -> bool {
        // A commit does not spell every name as it was given.
        let own = signature(&caller.name, &caller.email);
        let mut authors = self.commits.iter().map(|commit| &commit.author);
        authors.any(|author| author.name == own.name && author.email == own.email)
    }

    pub(crate) fn title(&self) -> String {
        let first = self.commits.first().map(|commit| crate::message::subject(&commit.message));
        let first = cairn_note::one_line(first.as_ref().unwrap_or(&self.id));
        match self.commits.len() {
            0 | 1 => first,
            count => format!("{first} (and {} more)", count - 1),
        }
    }

    fn authors(&self) -> BTreeSet<&str> {
        self.commits.iter().map(|commit| commit.author.name.as_str()).collect()
    }
}

fn mirror_ref(id: &str) -> String {
    format!("{PROPOSAL_MIRROR}{id}")
}

fn outbox_ref(id: &str) -> String {
    format!("{}{id}", refs::PROPOSED)
}
