//! Streamable HTTP, at `/mcp`.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::Response;
use cairn_api::{Error, ErrorCode};
use cairn_notebook::Tokens;
use futures_util::StreamExt;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::watch;

use super::Workspace;
use super::allowance::Taken;
use super::server::Server;
use super::store::{Source, Store};
use crate::Daemon;
use crate::auth::{Access, bearer};
use crate::extract::BODY_BYTES;

type Service = StreamableHttpService<Server, LocalSessionManager>;

/// Each token has a service of its own, so a session's id is worth nothing with another token.
#[derive(Clone, Default)]
pub(crate) struct Endpoint {
    services: Arc<Mutex<HashMap<String, Service>>>,
    is_closed: watch::Sender<bool>,
    checkouts: Taken,
}

impl Endpoint {
    /// Ends the streams of notifications, which would hold up a shutdown.
    pub(crate) fn close(&self) {
        self.is_closed.send_replace(true);
    }

    fn service(&self, tokens: &Arc<Tokens>, token: &str) -> Service {
        let mut services = self.services.lock();
        if let Some(service) = services.get(token) {
            return service.clone();
        }
        services.retain(|token, _| tokens.authenticate(token).is_some());
        let workspace = Workspace::rationed(self.checkouts.clone()).into();
        services
            .entry(token.into())
            .or_insert(start(tokens.clone(), token.into(), workspace))
            .clone()
    }
}

fn start(tokens: Arc<Tokens>, token: String, workspace: Arc<Workspace>) -> Service {
    let source = Source::new(move || {
        let next = "ask the notebook's owner for a new one";
        let expired = || Error::new(ErrorCode::Unauthorized, "the token is no longer valid", next);
        tokens
            .authenticate(&token)
            .map(|it| Store::local(it, workspace.clone()))
            .ok_or_else(expired)
    });
    // Host and Origin are checked once, in front of every route.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(BODY_BYTES);
    Service::new(move || Ok(Server::new(source.clone())), Arc::default(), config)
}

pub(crate) async fn answer(State(daemon): State<Daemon>, _: Access, request: Request) -> Response {
    let service = daemon.mcp.service(&daemon.tokens, bearer(request.headers()).unwrap_or_default());
    let is_endless = request.method() == Method::GET
        || request.headers().get("mcp-method").is_some_and(|it| it == "subscriptions/listen");
    let response = service.handle(request).await.map(Body::new);
    if !is_endless {
        return response;
    }
    let mut is_closed = daemon.mcp.is_closed.subscribe();
    let closed = async move { _ = is_closed.wait_for(|is_closed| *is_closed).await };
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(closed)))
}
