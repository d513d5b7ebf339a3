//! One client of an event stream.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Response};
use cairn_api::Events;
use cairn_web::http::Failure;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::audience::PING_EVERY;
use crate::daemon::{Access, Daemon};

const EVENTS_PER_CHUNK: usize = 256;

/// Sends the events that are ready as one chunk, since each chunk costs a system call or so.
fn in_batches(body: Body) -> Body {
    let batches = body.into_data_stream().try_ready_chunks(EVENTS_PER_CHUNK);
    Body::from_stream(batches.map_ok(|events| events.concat()).map_err(|error| error.1))
}

/// What a reader gets who is more than a page of events behind.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Backlog {
    EveryEvent,
    Resync,
}

pub(crate) struct Reader {
    daemon: Daemon,
    /// The request's token is checked at every fetch, so that revoking it ends the stream.
    request: Parts,
    news: watch::Receiver<()>,
    cursor: Option<String>,
    backlog: Backlog,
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
    pub(crate) fn new(
        daemon: Daemon,
        request: Parts,
        cursor: Option<String>,
        backlog: Backlog,
    ) -> Self {
        let (news, next_ping) = (daemon.audience.join(), Instant::now() + PING_EVERY);
        Self { daemon, request, news, cursor, backlog, is_behind: false, next_ping }
    }

    /// Answers with a stream.
    pub(crate) async fn stream(
        mut self,
        mut write: impl FnMut(Turn) -> Vec<sse::Event> + Send + 'static,
    ) -> Result<Response, Failure> {
        let first = Turn::Open(self.fetch().await?);
        let rest =
            stream::unfold(self, |mut reader| async move { Some((reader.next().await?, reader)) });
        let turns = stream::iter([first]).chain(rest);
        let events = turns.flat_map(move |turn| stream::iter(write(turn))).map(Ok::<_, Infallible>);
        // Otherwise nginx holds events back until its buffer is full.
        let response = ([("x-accel-buffering", "no")], Sse::new(events)).into_response();
        Ok(response.map(in_batches))
    }

    async fn next(&mut self) -> Option<Turn> {
        loop {
            if !self.is_behind {
                let news = tokio::time::timeout_at(self.next_ping, self.news.changed()).await;
                news.unwrap_or(Ok(())).ok()?;
            }
            let page = self.fetch().await.ok()?;
            if page.resync || !page.events.is_empty() {
                return Some(Turn::News(page));
            }
            if Instant::now() >= self.next_ping {
                self.next_ping = Instant::now() + PING_EVERY;
                return Some(Turn::Ping(page.cursor));
            }
        }
    }

    async fn fetch(&mut self) -> Result<Events, Failure> {
        let _turn = self.daemon.audience.turn.acquire().await;
        self.news.mark_unchanged();
        let access = Access::from_request_parts(&mut self.request, &self.daemon).await?;
        let (cursor, backlog) = (self.cursor.take(), self.backlog);
        let page = access
            .run(move |notebook| match notebook.events(cursor, Duration::ZERO)? {
                page if page.more && backlog == Backlog::Resync => {
                    Ok(notebook.events(None, Duration::ZERO)?.events([]).more(false).resync(true))
                }
                page => Ok(page),
            })
            .await?;
        (self.cursor, self.is_behind) = (Some(page.cursor.clone()), page.more);
        Ok(page)
    }
}
