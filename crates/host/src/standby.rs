//! A writer that keeps a large notebook loaded from one command to the next.
//!
//! It must be no more than a cache. So it commits no saves, never talks to the remote, and leaves as
//! soon as any other process wants to be the writer.

use std::path::Path;
use std::time::Duration;

use cairn_error::Result;
use cairn_notebook::{Options, Role};
use cairn_store::Settings;

use crate::host::Host;

/// How soon it notices that it is no longer wanted.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Stands by for the notebook in `folder` until it has been idle for long enough, or is dismissed.
pub fn stand_by(folder: &Path, options: Options) -> Result<()> {
    let host = Host::open(folder, Options { role: Role::Standby, sync_every: None, ..options })?;
    let dispatcher = &host.dispatcher;
    drop(dispatcher.reach()?);
    while dispatcher.notebook().is_some()
        && dispatcher.idle_for() < Settings(&dispatcher.repo).standby()
        && dispatcher.check_in_place().is_ok()
    {
        std::thread::sleep(LOOK_EVERY);
    }
    host.close()
}

impl Host {
    /// Whether this process had to load so many notes that the next one should be spared it.
    pub fn wants_standby(&self) -> bool {
        let Some(notebook) = self.dispatcher.notebook() else { return false };
        let (store, settings) = (notebook.store(), notebook.store().settings());
        // A run of edits or syncs would dismiss each standby before it was of use.
        !notebook.syncer.remote.was_used()
            && store.snapshot().catalog.note_count() >= settings.standby_notes()
            && !settings.standby().is_zero()
            && store.repo.dirs.check_in_place().is_ok()
    }
}
