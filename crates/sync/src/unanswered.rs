//! Offers that were pushed, but of which it is not known whether they landed.
//!
//! A crash or a full disk can come between offering an edit and accepting it, and the push can
//! outlive the process. If the edit is then repeated, making it anew would double it wherever that
//! push has landed. So such an offer is kept, and taken in by the edit's repetition.

use cairn_error::Result;
use cairn_git::Id;
use cairn_merge::Side;
use cairn_store::keys::{KEPT_SECONDS, Key};
use cairn_store::{Replica, Snapshot, keys, refs};

use crate::edit::Batch;
use crate::remote_state::RemoteState;

/// Makes `offer` durable as the last one, ahead of its push.
pub(crate) fn record_offer(head: &Snapshot, remote: &RemoteState, offer: Id) -> Result<()> {
    let repo = &head.repo;
    for (name, kept) in repo.refs.under(refs::UNANSWERED)? {
        if open_requests(head, remote, kept)?.is_empty() {
            repo.refs.delete(&format!("{}{name}", refs::UNANSWERED))?;
        }
    }
    if let Some(last) = repo.refs.get(refs::OUTGOING)?.filter(|last| *last != offer)
        && !open_requests(head, remote, last)?.is_empty()
    {
        repo.refs.set(&format!("{}{last}", refs::UNANSWERED), last)?;
    }
    Ok(repo.flush(&[(refs::OUTGOING, offer)])?)
}

/// Takes in each unanswered offer that holds one of `edits`.
pub(crate) fn recall_offers<R: Replica>(
    replica: &R,
    remote: &RemoteState,
    edits: &Batch<R::Mirror>,
) -> Result<()> {
    let (store, repo) = (replica.store(), &replica.store().repo);
    if edits.iter().all(|edit| edit.unspent_key(&store.snapshot()).is_none()) {
        return Ok(());
    }
    // In this order, since a push under way moves an offer from the first place to the second.
    let last = repo.refs.get(refs::OUTGOING)?;
    for offer in last.into_iter().chain(repo.refs.under(refs::UNANSWERED)?.into_values()) {
        let head = store.snapshot();
        let messages = open_requests(&head, remote, offer)?;
        let mut keys = edits.iter().filter_map(|edit| edit.unspent_key(&head));
        if keys.any(|key| messages.iter().any(|message| Key::is_in(key, message))) {
            replica.absorb(offer, Side::Local)?;
        }
    }
    Ok(())
}

/// The messages of the commits in `offer` that a repeated request could still double.
fn open_requests(head: &Snapshot, remote: &RemoteState, offer: Id) -> Result<Vec<String>> {
    let history = &head.repo.history;
    // A push is never forced, so once the remote was seen to go another way it cannot land.
    let may_land = remote.published().map_or(Ok(true), |tip| history.contains(offer, tip))?;
    if !may_land || history.contains(head.commit, offer)? {
        return Ok(Vec::new());
    }
    let oldest = chrono::Utc::now().timestamp() - KEPT_SECONDS;
    let commits = history.commits_since(Some(head.commit), offer)?.into_iter();
    let messages =
        commits.filter(|commit| commit.committer.time >= oldest).map(|commit| commit.message);
    Ok(messages.filter(|message| keys::trailers(message).next().is_some()).collect())
}
