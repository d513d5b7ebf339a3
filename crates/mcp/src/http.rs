//! Streamable HTTP.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use cairn_api::{Error, ErrorCode};
use cairn_host::Tokens;
use futures_util::StreamExt;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::watch;

use crate::allowance::Taken;
use crate::server::Server;
use crate::stdio::REQUEST_BYTES;
use crate::store::{Source, Store};
use crate::workspace::Workspace;

/// The open sessions of one token. Past this the oldest ends, and its client starts another.
const SESSIONS_EACH: usize = 1024;
const SESSION_HEADER: &str = "mcp-session-id";

/// MCP over HTTP. The server that mounts it checks each request's host, origin and token.
#[derive(Default)]
pub struct Endpoint {
    /// Each token has a service of its own, so a session's id is worth nothing with another token.
    services: Mutex<HashMap<String, Arc<Service>>>,
    is_closed: watch::Sender<bool>,
    checkouts: Taken,
}

struct Service {
    http: StreamableHttpService<Server, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    oldest_first: Mutex<VecDeque<SessionId>>,
}

impl Endpoint {
    /// Answers a request that came with `token`, which is one of `tokens`.
    pub async fn answer(&self, tokens: &Arc<Tokens>, token: &str, request: Request) -> Response {
        let (service, headers) = (self.service(tokens, token), request.headers());
        let has_session = headers.contains_key(SESSION_HEADER);
        let is_endless = request.method() == Method::GET
            || headers.get("mcp-method").is_some_and(|method| method == "subscriptions/listen");
        let response = service.http.handle(request).await.map(Body::new);
        let session = response.headers().get(SESSION_HEADER).and_then(|id| id.to_str().ok());
        if !has_session && let Some(session) = session.map(SessionId::from) {
            service.make_room_for(session).await;
        }
        if !is_endless {
            return response;
        }
        let mut is_closed = self.is_closed.subscribe();
        let closed = async move { _ = is_closed.wait_for(|is_closed| *is_closed).await };
        response.map(|body| Body::from_stream(body.into_data_stream().take_until(closed)))
    }

    /// Ends the streams of notifications, which would hold up a shutdown.
    pub fn close(&self) {
        self.is_closed.send_replace(true);
    }

    fn service(&self, tokens: &Arc<Tokens>, token: &str) -> Arc<Service> {
        let mut services = self.services.lock();
        if let Some(service) = services.get(token) {
            return service.clone();
        }
        services.retain(|token, _| tokens.authenticate(token).is_some());
        let workspace = Workspace::rationed(self.checkouts.clone()).into();
        let service = Arc::new(Service::new(tokens.clone(), token.into(), workspace));
        services.insert(token.into(), service.clone());
        service
    }
}

impl Service {
    fn new(tokens: Arc<Tokens>, token: String, workspace: Arc<Workspace>) -> Self {
        let source = Source::new(move || {
            let next = "ask the notebook's owner for a new one";
            let expired =
                || Error::new(ErrorCode::Unauthorized, "the token is no longer valid", next);
            Ok(Store::of_one(tokens.authenticate(&token).ok_or_else(expired)?, workspace.clone()))
        });
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
        let config = config.with_max_request_body_bytes(REQUEST_BYTES);
        let manager = Arc::<LocalSessionManager>::default();
        let start = move || Ok(Server::new(source.clone()));
        let http = StreamableHttpService::new(start, manager.clone(), config);
        Self { http, manager, oldest_first: Mutex::default() }
    }

    async fn make_room_for(&self, session: SessionId) {
        let oldest = {
            let open = self.manager.sessions.read().await;
            let mut sessions = self.oldest_first.lock();
            sessions.retain(|session| open.contains_key(session));
            sessions.push_back(session);
            if sessions.len() > SESSIONS_EACH { sessions.pop_front() } else { None }
        };
        if let Some(oldest) = oldest {
            let _it_may_have_ended = self.manager.close_session(&oldest).await;
        }
    }
}
