//! Offers that were pushed, but of which it is not known whether they landed.
//!
//! A crash or a full disk can come between offering an edit and accepting it, and the push can
//! outlive the process. If the edit is then repeated, making it anew would double it wherever that
//! push has landed. So such an offer is kept, and taken in by the edit's repetition.

use cairn_git::Id;
use cairn_merge::Side;

use super::QueuedEdit;
use crate::engine::Engine;
use crate::error::Result;
use crate::idempotency::{KEPT_SECONDS, Key, trailers};
use crate::refs;
use crate::view::View;

impl Engine {
    /// Makes `offer` durable as the last one, ahead of its push. The caller holds the lane.
    pub(crate) fn record_offer(&self, offer: Id) -> Result<()> {
        let repo = &self.repo;
        for (name, kept) in repo.refs_under(refs::UNANSWERED)? {
            if self.open_requests(kept)?.is_empty() {
                repo.delete_ref(&format!("{}{name}", refs::UNANSWERED))?;
            }
        }
        if let Some(last) = repo.get_ref(refs::OUTGOING)?.filter(|last| *last != offer)
            && !self.open_requests(last)?.is_empty()
        {
            repo.set_ref(&format!("{}{last}", refs::UNANSWERED), last)?;
        }
        Ok(repo.flush(&[(refs::OUTGOING, offer)])?)
    }

    /// Takes in each unanswered offer that holds one of `edits`.
    pub(super) fn recall_offer(&self, edits: &[&QueuedEdit]) -> Result<()> {
        if !edits.iter().any(|edit| edit.key.is_given()) {
            return Ok(());
        }
        // In this order, since a push under way moves an offer from the first place to the second.
        let last = self.repo.get_ref(refs::OUTGOING)?;
        for offer in last.into_iter().chain(self.repo.refs_under(refs::UNANSWERED)?.into_values()) {
            let (messages, head) = (self.open_requests(offer)?, self.desk.snapshot());
            let repeats = |QueuedEdit { caller, key, .. }: &QueuedEdit| {
                let is_in = |text: &String| messages.iter().any(|it| Key::is_in(text, it));
                key.text.as_ref().is_some_and(is_in)
                    && matches!(self.keys.lock().find(&View::new(&head, caller), key), Ok(None))
            };
            if edits.iter().copied().any(repeats) {
                self.desk.alone(|writer| writer.absorb(offer, Side::Local))?;
            }
        }
        Ok(())
    }

    /// The messages of the commits in `offer` that a repeated request could still double.
    fn open_requests(&self, offer: Id) -> Result<Vec<String>> {
        // A push is never forced, so once the remote was seen to go another way it cannot land.
        let published = self.link.published();
        let may_land = published.map(|tip| self.repo.contains(offer, tip)).transpose()?;
        let head = self.desk.snapshot().commit;
        if may_land == Some(false) || self.repo.contains(head, offer)? {
            return Ok(Vec::new());
        }
        let oldest = chrono::Utc::now().timestamp() - KEPT_SECONDS;
        let mut commits = self.repo.commits_since(Some(head), offer)?;
        commits.retain(|it| it.committer.time >= oldest && trailers(&it.message).next().is_some());
        Ok(commits.into_iter().map(|commit| commit.message).collect())
    }
}
