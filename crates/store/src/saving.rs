//! Moving the catalog's changes from memory to disk, in a process that stays.

use std::sync::Arc;
use std::time::Duration;

use cairn_error::Result;

use crate::cache::{self, Contents};
use crate::job::{Job, Next};
use crate::store::{Mirror, Store};

/// About a thousand new notes, which take a few megabytes of memory.
const WORTH_A_LAYER: usize = 10_000;

const GATHER: Duration = Duration::from_secs(1);

/// Every commit wakes the job, so it need hardly look by itself.
const IDLE: Duration = Duration::from_secs(3600);

/// The job that calls [`save_catalog`] whenever that is worth it.
pub fn saving_job<M: Mirror>(store: Arc<Store<M>>) -> Job {
    // What is known of notes under a filter stays in memory, as does all that cannot be saved.
    let (wake, mut left) = (store.feed.follower(), 0);
    let step = move || {
        let unsaved = || store.trial().map_or(0, |head| head.now.catalog.unsaved_size());
        if unsaved() >= left + WORTH_A_LAYER {
            let saved = save_catalog(&store);
            saved
                .as_ref()
                .err()
                .inspect(|error| tracing::warn!(%error, "cannot save the catalog's cache"));
            left =
                if saved.is_ok() && store.snapshot().filtered.is_empty() { 0 } else { unsaved() };
        }
        Next::WhenWoken(IDLE)
    };
    Job { name: "catalog", wake, gather: GATHER, step: Box::new(step) }
}

/// Saves the head's catalog, and has the head read it from there. Writes go on meanwhile.
pub fn save_catalog<M: Mirror>(store: &Store<M>) -> Result<()> {
    let head = store.trial()?.now.into_stored()?;
    // Another process can use the cache only if git has its tree.
    store.repo.flush(&[])?;
    let contents = Contents { catalog: head.catalog, out_of_reach: head.out_of_reach };
    let saved = cache::save(&store.repo, head.tree, &contents)?;
    store.exclusive(|writer| {
        writer.tip.rebase(&contents.catalog, &saved);
        Ok(())
    })
}
