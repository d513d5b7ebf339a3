//! What the writer measures. A write pays for two looks at the clock; all else is read on request.

use std::time::Instant;

use cairn_error::{Error, Result};
use cairn_git::{Id, Repository};
use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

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

impl Metrics {
    /// Counts a write of some `kind` that arrived at `start` and is acknowledged now.
    pub(crate) fn acknowledged(&self, kind: &'static str, start: Instant) {
        self.acknowledged.get_or_create(&[("kind", kind)]).observe(start.elapsed().as_secs_f64());
    }

    /// Those times and these gauges, each with its name and its help, as OpenMetrics text.
    pub(crate) fn encode(&self, gauges: &[(&str, &str, usize)]) -> Result<String> {
        let mut registry = Registry::with_prefix("cairn");
        let help = "Time from a write's arrival to its acknowledgement";
        registry.register("acknowledge_seconds", help, self.acknowledged.clone());
        for (name, help, value) in gauges {
            registry.register(*name, *help, ConstGauge::new(*value as i64));
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }

    /// The age of the oldest commit that `published` lacks.
    pub(crate) fn seconds_behind(
        &self,
        repo: &Repository,
        published: Option<Id>,
        head: Id,
    ) -> Result<usize> {
        let mut oldest = self.oldest.lock();
        if oldest.is_none_or(|(tip, _)| tip != published) {
            let commits = repo.history.commits_since(published, head)?;
            let times = commits.iter().map(|commit| commit.committer.time);
            *oldest = times.min().map(|time| (published, time));
        }
        let age = oldest.map_or(0, |(_, time)| chrono::Utc::now().timestamp().saturating_sub(time));
        Ok(age.try_into().unwrap_or(0))
    }
}
