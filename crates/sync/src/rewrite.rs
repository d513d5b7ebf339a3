//! History that is given up: by someone who rewrote the remote, or here, on request.

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::Id;
use cairn_store::Replica;
use cairn_store::leaks::check_net_change;
use cairn_store::merging::squash_message;

use crate::exchange::Exchange;

/// The decisions about history that a sync never takes by itself.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Repair {
    /// Publish the net change as one commit.
    pub squash: bool,
    /// Put back what a rewrite of the remote removed.
    pub restore: bool,
    /// Follow that rewrite.
    pub accept_rewrite: bool,
}

impl<R: Replica> Exchange<'_, R> {
    /// Carries those decisions out here, and leaves the push to a pass.
    pub fn repair(&self, repair: Repair) -> Result<()> {
        let (tip, remote) = (self.fetch()?, &self.syncer.remote);
        match remote.rewritten(tip)? {
            Some(_) if repair.accept_rewrite && tip.is_none() => {
                let branch = &self.syncer.replica.store().branch;
                let message = format!("the remote has no branch {branch} to follow");
                let next = "publish this notebook again with `cairn sync --restore`";
                Err(Error::new(ErrorCode::Rewritten, message, next))
            }
            Some(_) if repair.accept_rewrite => {
                self.start_again_from(tip).and_then(|()| remote.set_published(tip))
            }
            Some(rewritten) if !repair.restore => Err(rewritten),
            _ if repair.squash => self.take_in(tip).and_then(|()| self.start_again_from(tip)),
            _ => self.take_in(tip),
        }
    }

    /// Replaces the head with `tip` and one commit of all that is unpublished.
    fn start_again_from(&self, tip: Option<Id>) -> Result<()> {
        self.withdraw_inboxes()?;
        self.syncer.replica.replace_history(|head| {
            let old = head.now.commit;
            match tip {
                Some(tip) => head.squash(tip, self.syncer.remote.published(), old)?,
                None => {
                    let (author, message) = squash_message(&head.now.repo, None, old)?;
                    head.record(head.now.tree, Vec::new(), author, message)?;
                }
            }
            check_net_change(&head.now, tip)
        })
    }
}
