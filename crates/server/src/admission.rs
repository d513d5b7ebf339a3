//! Bounds on the requests under way and on the bytes that they hold, with a quick refusal past each.
//!
//! Bytes are counted as they arrive and not as they are announced, so a slow client holds little.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Extension;
use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use cairn_api::{Error, ErrorCode};
use cairn_note::limits::{ATTACHMENT_BYTES, NOTE_BYTES};
use cairn_web::http::Failure;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::connection::Waiting;

/// Requests being worked on. One whose client has hung up still counts. Each has a thread, which takes
/// over half a mebibyte, and those that wait for the remote must leave places for the rest.
pub(crate) const REQUESTS: usize = 512;

/// A read loads its file before the size is known, so reads take turns, and those that may be of
/// an attachment take fewer.
const READS: usize = 8;
const DOWNLOADS: usize = 2;

/// A read of proposals, or of what an undo would do, may fetch first. Those take turns apart from the rest, and only so many wait.
const FETCHING_READS: usize = 8;
const FETCHING_REQUESTS: usize = 128;

/// For the bodies of requests, and again for those of answers. Two attachments fit.
const BUDGET_BYTES: usize = 128 << 20;

/// Ordinary notes and pages stay below this, and so get through when the budget is spent.
const FREE_BYTES: usize = 64 << 10;

/// A note is parsed, and held in several forms until it is stored, so its bytes count this many times.
const WEIGHT_OF_A_NOTE: usize = 8;

/// A body has this long to begin, and must then keep up a rate that any line can.
const GRACE: Duration = Duration::from_secs(30);
const BYTES_A_SECOND: f64 = 16_384.0;

pub(crate) struct Admission {
    requests: Arc<Semaphore>,
    reads: Semaphore,
    downloads: Semaphore,
    fetching_reads: Semaphore,
    fetching_requests: Semaphore,
    incoming: Arc<Semaphore>,
    outgoing: Arc<Semaphore>,
}

/// What one request holds until its work is done.
struct Ticket {
    admission: Arc<Admission>,
    waiting: Waiting,
    /// Given up while the request waits for its own body.
    place: Mutex<Option<OwnedSemaphorePermit>>,
    bytes: Mutex<Vec<OwnedSemaphorePermit>>,
    is_refused: AtomicBool,
}

/// A request's body, on its way in.
struct Upload {
    ticket: Arc<Ticket>,
    chunks: BodyDataStream,
    /// When the next chunk has to be there.
    due: Instant,
    received: usize,
    may_be_a_note: bool,
}

/// An answer, which counts against the budget until its last byte has been sent.
struct Charged {
    bytes: Bytes,
    _charge: OwnedSemaphorePermit,
}

impl Default for Admission {
    fn default() -> Self {
        let [requests, incoming, outgoing] =
            [REQUESTS, BUDGET_BYTES, BUDGET_BYTES].map(|permits| Arc::new(Semaphore::new(permits)));
        let [reads, downloads, fetching_reads, fetching_requests] =
            [READS, DOWNLOADS, FETCHING_READS, FETCHING_REQUESTS].map(Semaphore::new);
        Self { requests, reads, downloads, fetching_reads, fetching_requests, incoming, outgoing }
    }
}

fn is_attachment(route: &str) -> bool {
    let file =
        ["/.fs/", "/files/", "/.revisions/"].iter().find_map(|start| route.strip_prefix(start));
    file.is_some_and(|file| !file.is_empty() && !file.ends_with(".md"))
}

fn may_fetch(route: &str) -> bool {
    route
        .strip_prefix("/v1")
        .unwrap_or(route)
        .split('/')
        .nth(1)
        .is_some_and(|page| page == "proposals" || page == "undo")
}

fn busy() -> Failure {
    let message = "the daemon has too many requests under way, or a body came too slowly";
    Error::new(ErrorCode::Busy, message, "try again in a moment").into()
}

pub(crate) async fn admit(
    State(admission): State<Arc<Admission>>,
    Extension(waiting): Extension<Waiting>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let (place, bytes, is_refused) = Default::default();
    let ticket = Ticket { admission, waiting: waiting.clone(), place, bytes, is_refused };
    ticket.take_place().ok_or_else(busy)?;
    // The request gets its own task: the work goes on if the client hangs up, and so must its ticket.
    let answer = tokio::spawn(Arc::new(ticket).serve(request, next)).await;
    waiting.end();
    waiting.begin();
    answer.map_err(|panic| Error::from(cairn_error::Error::bug(panic)))?
}

impl Ticket {
    fn take_place(&self) -> Option<()> {
        *self.place.lock() = Some(self.admission.requests.clone().try_acquire_owned().ok()?);
        self.waiting.end();
        Some(())
    }

    async fn serve(self: Arc<Self>, request: Request, next: Next) -> Result<Response, Failure> {
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            let may_be_a_note = !is_attachment(request.uri().path());
            let response =
                next.run(request.map(|body| self.clone().metered(body, may_be_a_note))).await;
            let is_refused = self.is_refused.load(Ordering::Relaxed);
            return if is_refused { Err(busy()) } else { Ok(response) };
        }
        let Admission { reads, downloads, fetching_reads, fetching_requests, outgoing, .. } =
            &*self.admission;
        let is_download = is_attachment(request.uri().path());
        let (turns, _place) = match may_fetch(request.uri().path()) {
            true => (fetching_reads, Some(fetching_requests.try_acquire().map_err(|_| busy())?)),
            false => (if is_download { downloads } else { reads }, None),
        };
        let _turn = turns.acquire().await;
        if is_download && outgoing.available_permits() < ATTACHMENT_BYTES {
            return Err(busy());
        }
        let (head, body) = next.run(request.map(|_| Body::empty())).await.into_parts();
        let Some(size) = body.size_hint().exact().filter(|size| *size > FREE_BYTES as u64) else {
            return Ok(Response::from_parts(head, body));
        };
        let share = size.min(BUDGET_BYTES as u64) as u32;
        let charge = outgoing.clone().try_acquire_many_owned(share);
        let _charge = charge.map_err(|_| busy())?;
        let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(|_| busy())?;
        Ok(Response::from_parts(head, Bytes::from_owner(Charged { bytes, _charge }).into()))
    }

    fn metered(self: Arc<Self>, body: Body, may_be_a_note: bool) -> Body {
        let (chunks, due) = (body.into_data_stream(), Instant::now() + GRACE);
        let upload = Upload { ticket: self, chunks, due, received: 0, may_be_a_note };
        Body::from_stream(stream::try_unfold(upload, Upload::next))
    }
}

impl Upload {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, axum::Error> {
        self.ticket.place.lock().take();
        self.ticket.waiting.begin();
        let arrived = timeout_at(self.due, self.chunks.next()).await.ok();
        let Some(chunk) = arrived.filter(|_| self.ticket.take_place().is_some()) else {
            return Err(self.refuse());
        };
        let Some(chunk) = chunk.transpose()? else { return Ok(None) };
        self.received += chunk.len();
        if self.received > FREE_BYTES {
            let budget = self.ticket.admission.incoming.clone();
            let is_copied = self.may_be_a_note && self.received <= NOTE_BYTES;
            let weight = chunk.len() * if is_copied { WEIGHT_OF_A_NOTE } else { 1 };
            let Ok(charge) = budget.try_acquire_many_owned(weight as u32) else {
                return Err(self.refuse());
            };
            self.ticket.bytes.lock().push(charge);
        }
        // What a fast start has earned cannot be spent on a long stall.
        let earned = Duration::from_secs_f64(chunk.len() as f64 / BYTES_A_SECOND);
        self.due = (self.due + earned).min(Instant::now() + GRACE);
        Ok(Some((chunk, self)))
    }

    /// The door sees a broken body, and its answer to that is replaced.
    fn refuse(self) -> axum::Error {
        self.ticket.is_refused.store(true, Ordering::Relaxed);
        // Most clients read no answer until they have sent everything.
        let drained = self.chunks.all(|chunk| std::future::ready(chunk.is_ok()));
        tokio::spawn(timeout_at(self.due, drained));
        axum::Error::new(busy().0)
    }
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
