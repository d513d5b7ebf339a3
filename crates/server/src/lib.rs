//! A notebook's HTTP server: the JSON API, SilverBullet's file API and the metrics, with MCP and
//! the web pages mounted beside them.
//!
//! A handler parses, calls a [`cairn_host::Handle`] and maps the result. No rule about notes or
//! access lives here.

mod admission;
mod audience;
mod connection;
mod daemon;
mod host;
mod incoming;
mod reader;
mod route;
mod space;
mod v1;

use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state};
use cairn_web::Site;
use tokio::net::TcpListener;

use crate::admission::Admission;
use crate::audience::Audience;
use crate::daemon::Daemon;
pub use crate::host::HostName;
pub use crate::route::routes;

/// A runtime to [`serve`] in, with a thread for every request that is admitted. With tokio's usual
/// number, those that wait for a slow remote could take them all.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let threads = 2 * admission::REQUESTS;
    tokio::runtime::Builder::new_multi_thread().max_blocking_threads(threads).enable_all().build()
}

/// The bounds on a process's requests and connections, which all its notebooks share.
pub struct Limits {
    admission: Arc<Admission>,
    /// Of each listener.
    connections: usize,
}

impl Limits {
    /// For so many notebooks.
    pub fn new(notebooks: usize) -> Self {
        Self { admission: Arc::default(), connections: connection::limit().div_ceil(notebooks) }
    }
}

/// Serves until `shutdown` completes and the requests under way have been answered.
pub async fn serve(
    listener: TcpListener,
    site: Site,
    hosts: &[HostName],
    limits: &Limits,
    shutdown: impl Future<Output = ()> + Send + 'static,
) {
    let tokens = site.tokens.clone();
    let audience = Audience::new(tokens.host().handle(tokens.host().owner()));
    let daemon = Daemon { tokens, audience, mcp: Arc::default() };
    let routes = route::router(daemon.clone(), site)
        .layer(from_fn_with_state(limits.admission.clone(), admission::admit))
        .layer(from_fn_with_state(Arc::from(hosts), host::check))
        .layer(from_fn(cairn_web::failures_as_pages));
    let shutdown = async move {
        shutdown.await;
        daemon.mcp.close();
    };
    connection::serve(listener, routes, limits.connections, shutdown).await;
}
