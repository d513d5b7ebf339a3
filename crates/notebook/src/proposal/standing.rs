//! The standing proposal, which carries the derived files to a protected branch.
//!
//! It is one commit on the published tip, and the same commit on every machine. Whoever first sees
//! that tip move replaces it.

use cairn_git::{Change, Id, Patience, RemoteError, Repository};

use super::{DERIVED, mirror_ref};
use crate::engine::Engine;
use crate::error::Result;

use crate::sync::explain;

/// Whether a change is of Cairn's own making.
pub(super) fn is_derived(repo: &Repository, change: &Change) -> Result<bool> {
    let (path, file) = (change.path.to_string(), change.new.or(change.old));
    let bytes = file.filter(|file| file.is_regular()).map(|file| repo.read(file.id)).transpose()?;
    Ok(path == cairn_rules::ATTRIBUTES_PATH
        || bytes.is_some_and(|bytes| cairn_note::is_derived(&path, &bytes)))
}

impl Engine {
    /// Makes the standing proposal what the published tip needs or, unless `is_wanted`, removes it.
    pub(crate) fn keep_standing_proposal(
        &self,
        is_wanted: bool,
        patience: &Patience,
    ) -> Result<()> {
        let repo = &self.repo;
        let seen = repo.get_ref(&mirror_ref(DERIVED))?;
        let published = self.link.published().filter(|_| is_wanted);
        // Leaving it alone is what keeps two versions of Cairn from replacing each other's for ever.
        if let Some((seen, published)) = seen.zip(published)
            && repo.commit(seen)?.parents == [published]
        {
            return Ok(());
        }
        let Some(tip) = published.map(|it| self.rebuilt(it)).transpose()?.flatten() else {
            seen.inspect(|seen| self.delete_branch(DERIVED, *seen, patience));
            return Ok(());
        };
        self.record_offer(tip)?;
        match self.push(&*self.proposal_at(DERIVED, tip)?, seen, patience)? {
            Ok(()) | Err(RemoteError::Outrun(_)) => Ok(()),
            Err(error) => Err(explain(error)),
        }
    }

    /// A child of `published` with exact derived files, unless it has them itself.
    fn rebuilt(&self, published: Id) -> Result<Option<Id>> {
        let mut last = self.shelf.rebuilt.lock();
        let mut ledger = match last.take() {
            Some(ledger) => ledger,
            None => {
                let mut ledger = self.desk.alone(|writer| Ok(writer.tip.clone()))?;
                ledger.doubt_all_derived();
                ledger
            }
        };
        ledger.move_to(published)?;
        ledger.doubt_derived();
        ledger.commit_derived()?;
        Ok(Some(last.insert(ledger).now.commit).filter(|tip| *tip != published))
    }
}
