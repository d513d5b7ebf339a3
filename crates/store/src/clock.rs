//! The time by which quiet periods and pauses pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// The system's clock, which a test can put forward instead of waiting. Clones share that.
#[derive(Clone, Default)]
pub struct Clock {
    skipped_micros: Arc<AtomicU64>,
}

impl Clock {
    /// Lets `time` pass at once.
    pub fn advance(&self, time: Duration) {
        self.skipped_micros.fetch_add(time.as_micros() as u64, Ordering::SeqCst);
    }

    /// The present.
    pub fn now(&self) -> Instant {
        Instant::now() + self.skipped()
    }

    /// How long ago [`Self::now`] gave `then`.
    pub fn since(&self, then: Instant) -> Duration {
        self.now().saturating_duration_since(then)
    }

    /// How old a file's time is. One in the future is brand new.
    pub fn age(&self, time: SystemTime) -> Duration {
        time.elapsed().unwrap_or_default() + self.skipped()
    }

    fn skipped(&self) -> Duration {
        Duration::from_micros(self.skipped_micros.load(Ordering::SeqCst))
    }
}
