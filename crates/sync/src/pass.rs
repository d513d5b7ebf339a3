//! Whole exchanges, as callers ask for them. Each does nothing where there is no remote.

use std::time::Instant;

use cairn_error::Result;
use cairn_git::WithInboxes;
use cairn_store::author::DERIVED_MESSAGE;
use cairn_store::rendering::{self, When};
use cairn_store::{Replica, UNCHECKED_CLONE};

use crate::edit::{Batch, Edit, apply_all};
use crate::exchange::{Exchange, Tally};
use crate::syncer::Syncer;

impl<R: Replica> Syncer<R> {
    /// Fetches, merges and pushes.
    pub fn pass(&self) -> Result<Tally> {
        self.pass_after(|_| Ok(()))
    }

    /// As [`Self::pass`], with `first` run in the same exchange.
    pub fn pass_after(&self, first: impl FnOnce(&mut Exchange<R>) -> Result<()>) -> Result<Tally> {
        self.check_cloned_files()?;
        if !self.has_remote() {
            return Ok(Tally::default());
        }
        let mut exchange = Exchange::begin(self);
        first(&mut exchange)?;
        exchange.run(&mut []).0.map(|()| exchange.tally)
    }

    /// Takes in what the remote has, and offers it nothing.
    pub fn fetch(&self) -> Result<()> {
        if self.has_remote() { Exchange::begin(self).pull().map(drop) } else { Ok(()) }
    }

    /// As [`Self::fetch`], when nobody has asked for it.
    pub(crate) fn fetch_unattended(&self) -> Result<()> {
        if !self.has_remote() {
            return Ok(());
        }
        let mut exchange = Exchange::begin(self);
        exchange.unattended();
        exchange.inboxes = WithInboxes::No;
        exchange.pull().map(drop)
    }

    /// As [`Self::fetch`], for a caller who can do without, and so waits only so long.
    pub fn fetch_if_possible(&self) -> Result<()> {
        self.remote.known_down().map_or(Ok(()), Err)?;
        let _place = self.remote.join_line()?;
        if !self.has_remote() {
            return Ok(());
        }
        let deadline = Instant::now() + self.replica.store().settings().publish_deadline();
        let (mut exchange, start) = (Exchange::begin_before(self, deadline)?, Instant::now());
        let outcome = exchange.pull().map(drop);
        if outcome.is_err() {
            self.remote.record(&outcome, start.elapsed());
        }
        outcome
    }

    /// Makes an edit that stands only if the remote takes it, or at once if there is none. After a
    /// failure it is not in the head, but if it was offered it may yet come back with a fetch.
    pub fn publish_or_drop(&self, edit: &mut dyn Edit<R::Mirror>) -> Result<()> {
        let mut exchange = Exchange::begin(self);
        self.replica.before_edits();
        let outcome = match self.has_remote() {
            true => exchange.run(&mut [edit]).0,
            false => self.commit_here(&mut [edit]),
        };
        self.end_flight();
        self.replica.after_edits();
        outcome
    }

    /// Makes edits on the head, without the remote.
    pub(crate) fn commit_here(&self, edits: &mut Batch<R::Mirror>) -> Result<()> {
        self.replica.store().exclusive(|writer| {
            writer.tip = apply_all(writer, edits);
            Ok(())
        })
    }

    /// Ends the flight of the edits that were offered. It must come before the next exchange.
    pub(crate) fn end_flight(&self) {
        let _nothing_is_committed =
            self.replica.store().exclusive(|writer| Ok(std::mem::take(&mut writer.in_flight)));
    }

    /// The last push before a clone may have left the derived files behind.
    fn check_cloned_files(&self) -> Result<()> {
        let (store, repo) = (self.replica.store(), &self.replica.store().repo);
        let marker = repo.dirs.private_dir().join(UNCHECKED_CLONE);
        if marker.exists() {
            store.exclusive(|writer| {
                if repo.objects.commit(writer.head().commit)?.message != DERIVED_MESSAGE {
                    writer.tip.mark_all_derived_dirty();
                }
                Ok(())
            })?;
            rendering::render(store, When::Now)?;
            let _another_pass_may_have_removed_it = std::fs::remove_file(marker);
        }
        Ok(())
    }
}
