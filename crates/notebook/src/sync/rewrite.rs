//! History that is given up: by someone who rewrote the remote, or here, on request.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use cairn_api::{ErrorCode, SyncOptions};
use cairn_git::{Commit, Id, Repository, Signature};

use super::exchange::Exchange;
use crate::commits::check_net_change;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::idempotency::trailers;
use crate::ledger::{Ledger, cairn, is_write};
use crate::merging::{Source, merge};
use crate::{move_log, refs};

pub(super) fn rewritten(branch: &str) -> Error {
    Error::new(
        ErrorCode::Rewritten,
        format!("{branch} on the remote has lost commits that it had, so nothing is pushed"),
        "if that was an accident, `cairn sync --restore` puts them back; if it was meant, \
         `cairn sync --accept-rewrite` follows it and keeps only what was never published",
    )
}

impl Engine {
    /// Whether a remote whose tip is `tip` has lost what it had.
    pub(super) fn is_rewritten(&self, tip: Option<Id>) -> Result<bool> {
        match (self.link.published(), tip) {
            (Some(published), Some(tip)) => Ok(!self.repo.contains(tip, published)?),
            (published, _) => Ok(published.is_some()),
        }
    }
}

/// Whether a person's own fetch showed a rewrite that nobody has ruled on.
pub(crate) fn suspects_rewrite(repo: &Repository, branch: &str) -> Result<bool> {
    let tips = repo.get_ref(refs::PUBLISHED)?.zip(repo.remote(branch).tracked()?);
    let Some((published, tracked)) = tips else { return Ok(false) };
    Ok(!repo.contains(tracked, published)? && !repo.contains(published, tracked)?)
}

impl Exchange<'_> {
    /// Carries out `--restore`, `--accept-rewrite` and `--squash`, leaving the push to the pass.
    pub(super) fn repair(&self, options: &SyncOptions) -> Result<()> {
        let engine = self.engine;
        let tip = self.fetch()?;
        if engine.is_rewritten(tip)? && !options.restore {
            if !options.accept_rewrite {
                return Err(rewritten(&engine.branch));
            }
            let Some(tip) = tip else {
                let message = format!("the remote has no branch {} to follow", engine.branch);
                let next = "publish this notebook again with `cairn sync --restore`";
                return Err(Error::new(ErrorCode::Rewritten, message, next));
            };
            self.start_again_from(Some(tip))?;
            return engine.link.set_published(&engine.repo, &engine.branch, Some(tip));
        }
        self.take_in(tip)?;
        if options.squash { self.start_again_from(tip) } else { Ok(()) }
    }

    /// Replaces the head with `tip` and one commit of all that is unpublished.
    fn start_again_from(&self, tip: Option<Id>) -> Result<()> {
        self.retire(|head| {
            let old = head.now.commit;
            match tip {
                Some(tip) => squash(head, tip, self.engine.link.published(), old)?,
                None => {
                    let (author, message) = credit(head, None, old)?;
                    head.record(head.now.tree, Vec::new(), author, message)?;
                }
            }
            check_net_change(&head.now, tip)
        })
    }

    /// Lets `replace` give the head another history, which the branch then follows.
    pub(super) fn retire(&self, replace: impl FnOnce(&mut Ledger) -> Result<()>) -> Result<()> {
        let Engine { repo, desk, .. } = self.engine;
        // Whatever was retired before is off the branch by now, unless a person is in the way.
        self.engine.settle(false)?;
        desk.alone(|writer| {
            let old = writer.head();
            let earlier = repo.get_ref(refs::RETIRED)?;
            let mut retired = repo.commit(old)?;
            retired.parents = [old].into_iter().chain(earlier).collect();
            repo.flush(&[(refs::RETIRED, repo.put_commit(&retired)?)])?;
            replace(&mut writer.tip)?;
            writer.accept()?;
            writer.branch.judge(repo, writer.head())
        })
    }
}

/// Makes the ledger's tip `onto`, plus one commit of what `to` changed since `from`.
pub(crate) fn squash(ledger: &mut Ledger, onto: Id, from: Option<Id>, to: Id) -> Result<()> {
    let repo = ledger.now.repo.clone();
    let tree = merge(&repo, repo.tree_of(from)?, Source::Commit(onto), Source::Commit(to))?;
    if tree == repo.tree_of(onto)? {
        return ledger.move_to(onto);
    }
    let (author, message) = credit(ledger, from, to)?;
    ledger.record(tree, vec![onto], author, message)
}

/// Keeps the squashed commits' authors, idempotency keys and moves, but not their subjects: those
/// may quote the very thing that the squash is to leave behind.
fn credit(ledger: &Ledger, from: Option<Id>, to: Id) -> Result<(Signature, String)> {
    let mut writes = ledger.now.repo.commits_since(from, to)?;
    writes.retain(is_write);
    let authors: BTreeSet<_> =
        writes.iter().map(|it| (&it.author.name, &it.author.email)).collect();
    let mut message = format!("Publish {} changes as one\n\n", writes.len());
    for (name, email) in &authors {
        message += &format!("Co-authored-by: {name} <{email}>\n");
    }
    for trailer in writes.iter().flat_map(|commit| trailers(&commit.message)) {
        message += &format!("{trailer}\n");
    }
    message += &move_log::trailers(&net_moves(&ledger.now.repo, &writes, from, to)?);
    let sole = writes.first().filter(|_| authors.len() == 1);
    Ok((sole.map_or_else(cairn, |commit| commit.author.clone()), message))
}

/// Where `writes` took the files of `from`, without the names that those had on the way to `to`.
fn net_moves(
    repo: &Repository,
    writes: &[Commit],
    from: Option<Id>,
    to: Id,
) -> Result<Vec<(BString, BString)>> {
    let tree = repo.tree_of(to)?;
    let changes = repo.diff(repo.tree_of(from)?, tree)?;
    let old = changes.iter().filter(|change| change.old.is_some());
    let paths: Vec<_> = old.map(|change| change.path.as_bstr()).collect();
    Ok(move_log::moved_by(repo, writes, tree, &paths)?.into_iter().collect())
}
