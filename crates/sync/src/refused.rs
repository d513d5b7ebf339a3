//! A head that the shared branch will not take, and that has no note which the branch lacks.

use cairn_error::{Error, Result};
use cairn_git::Id;
use cairn_store::author::writes_between;
use cairn_store::{Replica, Snapshot, Transaction};

/// Whether the remote lacks only derived files. Where the branch is known to be protected, writes
/// count as there once their changes are.
pub(crate) fn lacks_no_note(head: &Transaction, published: Option<Id>) -> Result<bool> {
    let Snapshot { repo, commit, config, .. } = &head.now;
    Ok(published.is_some()
        && (config.review.protected || writes_between(repo, published, *commit)? == 0)
        && head.edits_since(published)?.is_empty())
}

/// Gives up the head's own history, which can never be pushed, once it holds no more than `tip`.
pub(crate) fn fall_in_with(replica: &impl Replica, tip: Id) -> Result<()> {
    let holds_more = |head: &Transaction| {
        let is_exact = head.now.tree == head.now.repo.objects.tree_of(tip)?;
        let is_spent = head.now.config.review.protected && head.edits_since(Some(tip))?.is_empty();
        Ok::<_, Error>(!is_exact && !is_spent)
    };
    if holds_more(&replica.store().trial()?)? {
        return Ok(());
    }
    // A write may come in between.
    replica.replace_history(|head| if holds_more(head)? { Ok(()) } else { head.move_to(tip) })
}
