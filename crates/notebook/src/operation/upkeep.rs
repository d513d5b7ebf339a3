//! Operations on the notebook as a whole.

use cairn_api::{IndexReport, SyncOptions, SyncReport};

use super::Session;
use crate::commits::Commits;
use crate::disk::Taking;
use crate::error::{Error, Result};
use crate::{Role, Scope};

/// How accepted writes reach the remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Publishing {
    /// They do not: there is none.
    NoRemote,
    /// With the next sync or edit that someone asks for.
    OnRequest,
    /// Soon, by themselves.
    InBackground,
}

impl Session<'_> {
    pub(crate) fn publishing(&self) -> Result<Publishing> {
        let engine = self.engine;
        Ok(match (engine.repo.remote_url(), engine.options.sync_every) {
            (None, _) => Publishing::NoRemote,
            (_, Some(_)) if engine.stays() => Publishing::InBackground,
            _ => Publishing::OnRequest,
        })
    }

    /// Unlike a sync, this leaves people's quiet period alone.
    pub(crate) fn publish(&self) -> Result<()> {
        self.require_somewhere(Scope::Propose)?;
        let engine = self.engine;
        let is_published = engine.link.published() == Some(engine.desk.snapshot().commit);
        // A daemon outlives its callers, and publishes as it was told to.
        if is_published || engine.options.role == Role::Daemon {
            return Ok(());
        }
        match engine.pass() {
            Err(_) if engine.is_stopping() => Err(Error::busy("the writer is leaving")),
            outcome => outcome.map(drop).map_err(|error| self.discreetly(error)),
        }
    }

    pub(crate) fn sync(&self, options: SyncOptions) -> Result<SyncReport> {
        self.require_somewhere(Scope::Propose)?;
        if options != SyncOptions::default() {
            self.require_owner()?;
        }
        let _place = self.engine.link.join_line()?;
        if self.require_owner().is_err() {
            // People's quiet period is not a guest's to cut short, nor the counts theirs to know.
            self.engine.pass().map_err(|error| self.discreetly(error))?;
            return Ok(SyncReport::default().status(self.status()?));
        }
        let tally = self.engine.sync(&options, self.commits_to_take())?;
        let report = SyncReport::default().committed(tally.committed).pulled(tally.pulled);
        Ok(report.pushed(tally.pushed).proposal(tally.proposal).status(self.status()?))
    }

    /// Only the person at this machine can publish their own commits, or give up the time to amend.
    fn commits_to_take(&self) -> Commits {
        if self.caller.is_guest { Commits::Quiet } else { Commits::Synced }
    }

    /// Rebuilds the derived files, or with `check` only compares the folder's with a rebuild.
    pub(crate) fn index(&self, check: bool) -> Result<IndexReport> {
        self.require_owner()?;
        let engine = self.engine;
        if !check && engine.desk.snapshot().config.review.protected {
            let message = "the shared branch is protected, so derived files go by proposal";
            let next = "run `cairn sync`, and merge the proposal `derived`";
            return Err(Error::new(cairn_api::ErrorCode::NeedsReview, message, next));
        }
        if check {
            engine.wait_for_git();
            engine.scan_folder()?;
        } else {
            engine.take_everything(Commits::Quiet, Taking::Unasked)?;
        }
        let stale = if check {
            let (head, view) = engine.desk.alone(|writer| {
                // A daemon's derived files follow its writes by a moment, which is no fault.
                if engine.stays() {
                    writer.tip.regenerate()?;
                    writer.accept()?;
                }
                Ok((writer.tip.clone(), writer.view()))
            })?;
            let mut paths = head.now.catalog.all_derived();
            paths.extend(view.catalog.all_derived());
            head.outdated(&view, paths)?.into_iter().map(|(path, _)| path).collect()
        } else {
            let changed = engine.desk.alone(|writer| {
                writer.tip.doubt_all_derived();
                writer.tip.regenerate()
            })?;
            engine.settle(false)?;
            changed
        };
        Ok(IndexReport::default().stale(stale.iter().map(ToString::to_string).collect::<Vec<_>>()))
    }
}
