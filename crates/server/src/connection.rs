//! Accepting connections, and keeping their number bounded so that idle ones shut nobody out.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio_io_timeout::TimeoutWriter;

const CONNECTIONS: usize = 2048;

/// Longer than proxies keep an idle connection, so that it is they who close it.
const IDLE: Duration = Duration::from_secs(120);

/// A client that reads nothing for this long is dropped, and its answer freed.
const STALL: Duration = Duration::from_secs(30);

/// For a request's head, and what has been read ahead of its body.
const BUFFER_BYTES: usize = 64 << 10;

/// How long requests under way get to finish. A client that stalls must not hold up a shutdown.
const DRAIN: Duration = Duration::from_secs(5);

/// When a connection cannot be accepted, the next would fail at once too.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Since when a connection has waited for its client; `None` while its request is being worked on.
#[derive(Clone)]
pub(crate) struct Waiting(Arc<Mutex<Option<Instant>>>);

impl Waiting {
    pub(crate) fn begin(&self) {
        self.0.lock().get_or_insert_with(Instant::now);
    }

    pub(crate) fn end(&self) {
        *self.0.lock() = None;
    }
}

pub(crate) async fn serve(
    listener: TcpListener,
    routes: Router,
    limit: usize,
    shutdown: impl Future<Output = ()>,
) {
    let mut shutdown = pin!(shutdown);
    let (stopping, _) = watch::channel(());
    let (mut tasks, mut open) = (JoinSet::new(), HashMap::<_, (AbortHandle, Waiting)>::new());
    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut shutdown => break,
            Some(ended) = tasks.join_next_with_id() => {
                open.remove(&ended.map_or_else(|aborted| aborted.id(), |(id, ())| id));
                continue;
            }
            // Past the limit, a connection has to end first.
            accepted = listener.accept(), if open.len() <= limit => accepted,
        };
        let Ok((stream, _)) = accepted else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        if open.len() == limit {
            let waiting =
                open.values().filter_map(|(task, since)| Some(((*since.0.lock())?, task)));
            waiting.min_by_key(|(since, _)| *since).inspect(|(_, longest)| longest.abort());
        }
        let waiting = Waiting(Arc::new(Mutex::new(Some(Instant::now()))));
        let task =
            tasks.spawn(converse(stream, routes.clone(), waiting.clone(), stopping.subscribe()));
        open.insert(task.id(), (task, waiting));
    }
    drop(listener);
    stopping.send_replace(());
    let drained = async { while tasks.join_next().await.is_some() {} };
    let _the_rest_are_dropped = tokio::time::timeout(DRAIN, drained).await;
}

/// Half of the files that the process may open, at most: the writer and git need the others.
pub(crate) fn limit() -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let (files, wanted) = (getrlimit(Resource::Nofile), 2 * CONNECTIONS as u64);
        if files.current.is_some_and(|current| current < wanted) {
            let current = Some(files.maximum.map_or(wanted, |most| most.min(wanted)));
            let _the_limit_is_read_again = setrlimit(Resource::Nofile, Rlimit { current, ..files });
            return getrlimit(Resource::Nofile)
                .current
                .map_or(CONNECTIONS, |files| files as usize / 2);
        }
    }
    CONNECTIONS
}

async fn converse(
    stream: TcpStream,
    routes: Router,
    waiting: Waiting,
    mut stopping: watch::Receiver<()>,
) {
    _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(STALL));
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request| {
        request.extensions_mut().insert(waiting.clone());
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(Box::pin(stream)), service));
    tokio::select! {
        _ = &mut connection => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _the_client_may_be_gone = connection.await;
}
