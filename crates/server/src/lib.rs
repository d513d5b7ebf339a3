//! The HTTP doors of a notebook.
//!
//! A handler parses, calls a [`cairn_notebook::Handle`] and maps the result. No rule about notes
//! or access lives here.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use cairn_notebook::{Notebook, Options, Role};
//!
//! let notebook = Notebook::open("notes".as_ref(), Options { role: Role::Daemon, ..Options::default() })?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
//! let (tokens, sessions) = (notebook.tokens(None)?, cairn_server::Sessions::default());
//! cairn_server::serve(listener, tokens, sessions, &[], std::future::pending()).await;
//! # Ok(())
//! # }
//! ```

mod admission;
mod audience;
mod auth;
mod connection;
mod extract;
mod failure;
mod host;
pub mod mcp;
mod metrics;
mod review;
mod route;
mod space;
mod v1;
mod web;

use std::sync::Arc;

use cairn_notebook::Tokens;
use tokio::net::TcpListener;

pub use host::HostName;
pub use route::routes;
pub use web::Sessions;

/// A runtime to [`serve`] in, with a thread for every request that is admitted. With tokio's usual
/// number, those that wait for a slow remote could take them all.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let threads = 2 * admission::REQUESTS;
    tokio::runtime::Builder::new_multi_thread().max_blocking_threads(threads).enable_all().build()
}

/// What every handler shares.
#[derive(Clone)]
struct Daemon {
    tokens: Arc<Tokens>,
    audience: audience::Audience,
    mcp: mcp::Endpoint,
    sessions: Arc<Sessions>,
}

/// Serves until `shutdown` completes and the requests under way have been answered.
pub async fn serve(
    listener: TcpListener,
    tokens: Tokens,
    sessions: Sessions,
    hosts: &[HostName],
    shutdown: impl Future<Output = ()> + Send + 'static,
) {
    let notebook = tokens.notebook();
    let audience = audience::Audience::new(notebook.handle(notebook.owner()));
    let mcp = mcp::Endpoint::default();
    let routes = route::router()
        .fallback(failure::no_such_route)
        .method_not_allowed_fallback(failure::wrong_method)
        .layer(axum::middleware::from_fn_with_state(Arc::default(), admission::admit))
        .layer(axum::middleware::from_fn_with_state(Arc::from(hosts), host::check))
        .with_state(Daemon {
            tokens: tokens.into(),
            audience,
            mcp: mcp.clone(),
            sessions: sessions.into(),
        });
    let shutdown = async move {
        shutdown.await;
        mcp.close();
    };
    connection::serve(listener, routes, shutdown).await;
}
