//! The readers of the event streams.
//!
//! While there are any, one task waits on the notebook for them all, and says when there is news.
//! Each reader then fetches what its own grant shows, from its own cursor. Nothing is queued for a
//! reader, so one that has stalled is simply not polled, and costs nothing.

use std::sync::Arc;
use std::time::Duration;

use cairn_api::ErrorCode;
use cairn_host::Handle;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

/// The rest after readers are woken, so that a run of writes reaches each in one piece. It grows
/// with their number, up to a length that still shows a save within a second.
const SHORTEST_REST: Duration = Duration::from_millis(25);
const REST_PER_READER: Duration = Duration::from_micros(500);
const LONGEST_REST: Duration = Duration::from_millis(400);

/// Below the 45 s after which SilverBullet's client gives up, and the 60 s of common proxies.
pub(crate) const PING_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Audience {
    owner: Handle,
    /// The sender of news, which is there while the task runs.
    announcer: Arc<Mutex<Option<watch::Sender<()>>>>,
    /// Readers fetch one at a time, which leaves the other cores to the writer.
    pub(crate) turn: Arc<Semaphore>,
}

impl Audience {
    pub(crate) fn new(owner: Handle) -> Self {
        Self { owner, announcer: Arc::default(), turn: Semaphore::new(1).into() }
    }

    pub(crate) fn join(&self) -> watch::Receiver<()> {
        let start = || {
            tokio::spawn(self.clone().follow());
            watch::Sender::new(())
        };
        self.announcer.lock().get_or_insert_with(start).subscribe()
    }

    /// Goes on until the last reader leaves, or the notebook is interrupted, which ends every stream.
    async fn follow(self) {
        let mut cursor = None;
        loop {
            let owner = self.owner.clone();
            // A look from now does not wait, so that no change precedes it unannounced.
            let wait = if cursor.is_some() { PING_EVERY } else { Duration::ZERO };
            let news = tokio::task::spawn_blocking(move || owner.events(cursor, wait)).await;
            let is_over = matches!(&news, Ok(Err(error)) if error.code == ErrorCode::Busy);
            let news = news.ok().and_then(Result::ok).filter(|news| !news.more);
            cursor = news.map(|news| news.cursor);
            let Some(readers) = self.announce(is_over) else { return };
            let rest = REST_PER_READER * readers as u32;
            tokio::time::sleep(rest.clamp(SHORTEST_REST, LONGEST_REST)).await;
        }
    }

    /// Returns how many were told, or `None` if the task is to end.
    fn announce(&self, is_over: bool) -> Option<usize> {
        let mut announcer = self.announcer.lock();
        announcer.take_if(|announcer| is_over || announcer.send(()).is_err());
        announcer.as_ref().map(watch::Sender::receiver_count)
    }
}
