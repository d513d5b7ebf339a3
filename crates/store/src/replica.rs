//! One clone of a notebook, as sync sees it.

use cairn_error::Result;
use cairn_git::Id;
use cairn_merge::Side;

use crate::store::{Mirror, Store};
use crate::transaction::Transaction;

/// A store, and whatever must be done beside it at each stage of an exchange with the remote. The
/// defaults are those of a store that has no folder.
pub trait Replica: Send + Sync + 'static {
    /// What follows its head.
    type Mirror: Mirror;

    /// Its commits.
    fn store(&self) -> &Store<Self::Mirror>;

    /// Takes in a commit from the remote, or one that was offered to it.
    fn absorb(&self, commit: Id, side: Side) -> Result<()> {
        self.store().exclusive(|writer| writer.tip.join(commit, side))
    }

    /// Lets `replace` give the head another history.
    fn replace_history(&self, replace: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<()> {
        self.store().exclusive(|writer| replace(&mut writer.tip))
    }

    /// Runs before queued edits are made.
    fn before_edits(&self) {}

    /// Runs once they are in the head, before their callers are answered.
    fn after_edits(&self) {}

    /// Runs before `offer` is pushed.
    fn before_push(&self, _offer: Id) -> Result<()> {
        Ok(())
    }

    /// Runs before git's own record of the remote's branch moves.
    fn before_tracking(&self) {}
}

impl Replica for Store<()> {
    type Mirror = ();

    fn store(&self) -> &Self {
        self
    }
}
