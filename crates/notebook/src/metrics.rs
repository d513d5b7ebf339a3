//! What the writer measures. A write pays for two looks at the clock; all else is read on request.

use std::time::Instant;

use cairn_git::Id;
use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::Scope;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::operation::Session;

type Label = [(&'static str, &'static str); 1];

pub(crate) struct Metrics {
    acknowledged: Family<Label, Histogram, fn() -> Histogram>,
    /// The time of the oldest commit that a published tip lacks, which holds until that tip moves.
    oldest: Mutex<Option<(Option<Id>, i64)>>,
}

impl Default for Metrics {
    fn default() -> Self {
        // From a write on a fast disk to an edit that waits out its deadline.
        let histogram: fn() -> Histogram =
            || Histogram::new(exponential_buckets(0.000_25, 2.0, 18));
        Self { acknowledged: Family::new_with_constructor(histogram), oldest: Mutex::default() }
    }
}

impl Session<'_> {
    /// Runs a write of some `kind`, and counts how long it took to be acknowledged.
    pub(crate) fn timed<T>(
        &self,
        kind: &'static str,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (start, acknowledged) = (Instant::now(), &self.engine.metrics.acknowledged);
        write().inspect(|_| {
            acknowledged.get_or_create(&[("kind", kind)]).observe(start.elapsed().as_secs_f64());
        })
    }

    /// Takes no turn at the writer, so that it answers when that is stuck.
    pub(crate) fn metrics(&self) -> Result<String> {
        self.require(self.caller.grant.allows_everywhere(Scope::Read))?;
        let Engine { desk, queue, link, repo, metrics, .. } = self.engine;
        let now = desk.snapshot();
        let unpublished = match repo.remote_url() {
            Some(_) => link.unpublished(repo, now.commit)?,
            None => 0,
        };
        let lag = if unpublished == 0 { 0 } else { self.seconds_behind(now.commit)? };

        let mut registry = Registry::with_prefix("cairn");
        let help = "Time from a write's arrival to its acknowledgement";
        registry.register("acknowledge_seconds", help, metrics.acknowledged.clone());
        for (name, help, value) in [
            ("write_queue_depth", "Requests waiting for the writer", desk.waiting()),
            ("edit_queue_depth", "Edits waiting for their turn with the remote", queue.depth()),
            ("unpublished", "Accepted changes that the remote lacks", unpublished),
            ("sync_lag_seconds", "Age of the oldest change that the remote lacks", lag),
            ("sync_failing", "1 if the last exchange failed", link.failure().is_some().into()),
            ("conflicts", "Open conflicts", now.catalog.conflicts().len()),
            ("notes", "Notes and pages", now.catalog.note_count()),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }

    fn seconds_behind(&self, head: Id) -> Result<usize> {
        let Engine { link, repo, metrics, .. } = self.engine;
        let (published, mut oldest) = (link.published(), metrics.oldest.lock());
        if oldest.is_none_or(|(tip, _)| tip != published) {
            let times =
                repo.commits_since(published, head)?.into_iter().map(|it| it.committer.time);
            *oldest = times.min().map(|time| (published, time));
        }
        let age = oldest.map_or(0, |(_, time)| chrono::Utc::now().timestamp().saturating_sub(time));
        Ok(age.try_into().unwrap_or(0))
    }
}
