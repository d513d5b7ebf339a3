//! A writer that keeps a large notebook loaded from one command to the next.
//!
//! It must be no more than a cache. So it commits no saves, never talks to the remote (the asker
//! has the terminal and the credentials), and leaves as soon as anything else wants the seat.

use std::path::Path;
use std::time::{Duration, Instant};

use cairn_api::WriteOptions;

use crate::handle::Request;
use crate::seat::Reached;
use crate::settings::Settings;
use crate::{Caller, Notebook, Options, Role, Scope};
use cairn_rules::Policy;

/// How soon it notices that it is no longer wanted.
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Stands by for the notebook in `folder` until it has been idle for long enough, or is dismissed.
pub fn stand_by(folder: &Path) -> Result<(), cairn_api::Error> {
    let options = Options { role: Role::Standby, sync_every: None, ..Options::default() };
    let notebook = Notebook::open(folder, options)?;
    let seat = &notebook.seat;
    if !seat.try_take()? {
        return Ok(());
    }
    *seat.last_asked.lock() = Instant::now();
    while seat.is_held() && seat.last_asked.lock().elapsed() < Settings(&seat.repo).standby() {
        if seat.check_in_place().is_err() {
            break;
        }
        std::thread::sleep(LOOK_EVERY);
    }
    notebook.close()
}

impl Notebook {
    /// Whether this process had to load so many notes that the next one should be spared it.
    pub fn wants_standby(&self) -> bool {
        let settings = Settings(&self.seat.repo);
        // A run of edits or syncs would dismiss each standby before it was of use.
        self.seat.is_held()
            && matches!(self.seat.reach(), Ok(Reached::Here(engine)) if !engine.link.was_used()
                && engine.desk.snapshot().catalog.note_count() >= settings.standby_notes())
            && !settings.standby().is_zero()
    }
}

impl Request {
    /// Whether a standby may carry it out.
    pub(crate) fn is_local(&self, caller: &Caller, policy: &Policy) -> bool {
        // A proposal is pushed at once.
        let stays_here = |options: &WriteOptions| {
            !(options.publish || options.propose || options.proposal.is_some())
                && caller.grant.allows_somewhere(Scope::Write)
                && policy.is_empty()
        };
        match self {
            Self::create_note { note } => stays_here(&note.options),
            Self::retract_note { retraction, .. } => stays_here(&retraction.options),
            Self::read_note { .. }
            | Self::list_notes { .. }
            | Self::search { .. }
            | Self::context { .. }
            | Self::links { .. }
            | Self::log { .. }
            | Self::conflicts {}
            | Self::status {}
            | Self::publishing {} => true,
            _ => false,
        }
    }
}
