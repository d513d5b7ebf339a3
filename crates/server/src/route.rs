//! Every route. The router is built from the doors' tables and from nothing else.

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use cairn_api::{Error, ErrorCode, Operations};
use cairn_web::Site;
use cairn_web::http::{Failure, Table, bearer};

use crate::daemon::{Access, Daemon};
use crate::{space, v1};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const ROUTES: &str = "/v1/openapi.json lists the routes; a REF is one percent-encoded segment";

fn table() -> Table<Daemon> {
    let own = vec![
        (Method::GET, "/metrics", get(metrics)),
        (Method::POST, "/mcp", post(mcp)),
        (Method::GET, "/mcp", get(mcp)),
        (Method::DELETE, "/mcp", delete(mcp)),
    ];
    [own, v1::table(), space::table()].concat()
}

pub(crate) fn router(daemon: Daemon, site: Site) -> Router {
    let pages =
        mount(cairn_web::table(), site).layer(DefaultBodyLimit::max(cairn_mcp::REQUEST_BYTES));
    let routes = mount(table(), daemon).merge(pages);
    routes.fallback(no_such_route).method_not_allowed_fallback(wrong_method)
}

fn mount<S: Clone + Send + Sync + 'static>(table: Table<S>, state: S) -> Router {
    let add = |router: Router<S>, (_, path, route)| router.route(path, route);
    table.into_iter().fold(Router::new(), add).with_state(state)
}

/// Every route that [`crate::serve`] answers, such as `GET /v1/notes/{ref}`.
pub fn routes() -> Vec<String> {
    let own = table().into_iter().map(|(method, path, _)| (method, path));
    let pages = cairn_web::table().into_iter().map(|(method, path, _)| (method, path));
    own.chain(pages).map(|(method, path)| format!("{method} {path}")).collect()
}

async fn metrics(access: Access) -> Result<impl IntoResponse, Failure> {
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], access.run(|notebook| notebook.metrics()).await?))
}

async fn mcp(State(daemon): State<Daemon>, _: Access, request: Request) -> Response {
    let token = bearer(request.headers()).unwrap_or_default().to_owned();
    daemon.mcp.answer(&daemon.tokens, &token, request).await
}

async fn no_such_route(uri: Uri) -> Failure {
    Error::new(ErrorCode::NotFound, format!("there is no route {}", uri.path()), ROUTES).into()
}

async fn wrong_method(method: Method, uri: Uri) -> impl IntoResponse {
    let message = format!("{} does not take {method}", uri.path());
    let error = Error::new(ErrorCode::InvalidRequest, message, ROUTES);
    (StatusCode::METHOD_NOT_ALLOWED, Failure(error))
}
