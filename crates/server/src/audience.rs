//! The readers of the event streams.
//!
//! While there are any, one task waits on the notebook for them all, and says when there is news.
//! Each reader then fetches what its own grant shows, from its own cursor. Nothing is queued for a
//! reader, so one that has stalled is simply not polled, and costs nothing.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Response};
use cairn_api::{ErrorCode, Events};
use cairn_notebook::Handle;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

use crate::Daemon;
use crate::auth::Access;
use crate::failure::Failure;

/// The rest after readers are woken, so that a run of writes reaches each in one piece. It grows
/// with their number, up to a length that still shows a save within a second.
const SHORTEST_REST: Duration = Duration::from_millis(25);
const REST_PER_READER: Duration = Duration::from_micros(500);
const LONGEST_REST: Duration = Duration::from_millis(400);

/// Below the 45 s after which SilverBullet's client gives up, and the 60 s of common proxies.
const PING_EVERY: Duration = Duration::from_secs(30);

const EVENTS_PER_CHUNK: usize = 256;

#[derive(Clone)]
pub(crate) struct Audience {
    owner: Handle,
    /// Present while the task runs.
    announcer: Arc<Mutex<Option<watch::Sender<()>>>>,
    /// Readers fetch one at a time, which leaves the other cores to the writer.
    turn: Arc<Semaphore>,
}

impl Audience {
    pub(crate) fn new(owner: Handle) -> Self {
        Self { owner, announcer: Arc::default(), turn: Semaphore::new(1).into() }
    }

    fn join(&self) -> watch::Receiver<()> {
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

/// Sends the events that are ready as one chunk, since each chunk costs a system call or so.
fn in_batches(body: Body) -> Body {
    let batches = body.into_data_stream().try_ready_chunks(EVENTS_PER_CHUNK);
    Body::from_stream(batches.map_ok(|events| events.concat()).map_err(|error| error.1))
}

/// One client of a stream.
pub(crate) struct Reader {
    daemon: Daemon,
    /// Its token is checked at every fetch, so that revoking it ends the stream.
    request: Parts,
    news: watch::Receiver<()>,
    cursor: Option<String>,
    is_behind: bool,
    next_ping: Instant,
}

/// What a reader is to be told.
pub(crate) enum Turn {
    Open(Events),
    News(Events),
    /// Nothing has happened up to this cursor.
    Ping(String),
}

impl Reader {
    pub(crate) fn new(daemon: Daemon, request: Parts, cursor: Option<String>) -> Self {
        let (news, next_ping) = (daemon.audience.join(), Instant::now() + PING_EVERY);
        Self { daemon, request, news, cursor, is_behind: false, next_ping }
    }

    /// Answers with a stream. A page with `more` is followed by the rest only if `catches_up`.
    pub(crate) async fn stream(
        mut self,
        catches_up: bool,
        mut write: impl FnMut(Turn) -> Vec<sse::Event> + Send + 'static,
    ) -> Result<Response, Failure> {
        let first = Turn::Open(self.fetch(catches_up).await?);
        let rest = stream::unfold(self, move |mut reader| async move {
            Some((reader.next(catches_up).await?, reader))
        });
        let turns = stream::iter([first]).chain(rest);
        let events = turns.flat_map(move |turn| stream::iter(write(turn))).map(Ok::<_, Infallible>);
        // Otherwise nginx holds events back until its buffer is full.
        let response = ([("x-accel-buffering", "no")], Sse::new(events)).into_response();
        Ok(response.map(in_batches))
    }

    async fn next(&mut self, catches_up: bool) -> Option<Turn> {
        loop {
            if !self.is_behind {
                let news = tokio::time::timeout_at(self.next_ping, self.news.changed()).await;
                news.unwrap_or(Ok(())).ok()?;
            }
            let page = self.fetch(catches_up).await.ok()?;
            if page.resync || !page.events.is_empty() {
                return Some(Turn::News(page));
            }
            if Instant::now() >= self.next_ping {
                self.next_ping = Instant::now() + PING_EVERY;
                return Some(Turn::Ping(page.cursor));
            }
        }
    }

    async fn fetch(&mut self, catches_up: bool) -> Result<Events, Failure> {
        let _turn = self.daemon.audience.turn.acquire().await;
        self.news.mark_unchanged();
        let access = Access::from_request_parts(&mut self.request, &self.daemon).await?;
        let cursor = self.cursor.take();
        let page = access
            .run(move |notebook| match notebook.events(cursor, Duration::ZERO)? {
                page if page.more && !catches_up => {
                    Ok(notebook.events(None, Duration::ZERO)?.events([]).more(false).resync(true))
                }
                page => Ok(page),
            })
            .await?;
        (self.cursor, self.is_behind) = (Some(page.cursor.clone()), page.more);
        Ok(page)
    }
}
