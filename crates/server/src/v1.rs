//! The JSON API. Its routes and their description follow from the operations in `cairn_api`.

use axum::Json;
use axum::extract::{Request as HttpRequest, State};
use axum::http::header::{CONTENT_TYPE, ETAG};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response, sse};
use axum::routing::{MethodFilter, get, on};
use cairn_api::{Error, ErrorBody, Event, Events, Incoming, Operations, Reply, Request, Route};
use cairn_web::http::{Failure, Segment, Table};
use serde::Deserialize;
use utoipa::OpenApi;
use utoipa::openapi::path::HttpMethod;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use crate::daemon::{Access, Daemon};
use crate::incoming::{Received, query};
use crate::reader::{Backlog, Reader, Turn};

/// The part of the OpenAPI document that no operation gives.
#[derive(OpenApi)]
#[openapi(
    info(title = "Cairn", description = "Notes in a git repository that many write at once."),
    paths(events),
    security(("token" = []))
)]
struct Document;

pub(crate) fn table() -> Table<Daemon> {
    let mut table: Table<Daemon> = vec![
        (Method::GET, "/v1/events", get(events)),
        (Method::GET, "/v1/openapi.json", get(describe)),
    ];
    for route in cairn_api::routes::<Received>() {
        let (method, filter, _) = method_of(&route);
        let (decode, has_body) =
            (route.decode, route.description().operation.request_body.is_some());
        // `Access` is extracted first, so no body is read without a token.
        let handler = move |access: Access, Segment(segment): Segment, request: HttpRequest| async move {
            let received = Received::read(segment, request, has_body).await?;
            let request = with_headers(decode(&received)?, &received)?;
            received.refuse_the_rest()?;
            drop(received);
            access.run(|notebook| respond(notebook.call(request)?)).await
        };
        table.push((method, route.path, on(filter, handler)));
    }
    table
}

fn method_of(route: &Route<Received, Request>) -> (Method, MethodFilter, HttpMethod) {
    match route.method {
        "GET" => (Method::GET, MethodFilter::GET, HttpMethod::Get),
        "POST" => (Method::POST, MethodFilter::POST, HttpMethod::Post),
        "DELETE" => (Method::DELETE, MethodFilter::DELETE, HttpMethod::Delete),
        other => unreachable!("no operation is defined with {other}"),
    }
}

/// Takes the idempotency key and a resolution's etag from the headers, unless the request has them.
fn with_headers(mut request: Request, received: &Received) -> Result<Request, Error> {
    if let Some(key) = request.key() {
        *key = key.take().or(received.header("idempotency-key"));
    }
    if let Request::resolve { resolution, .. } = &mut request {
        resolution.if_match = resolution.if_match.take().or(received.if_match()?);
    }
    Ok(request)
}

fn respond(reply: Reply) -> Result<Response, Error> {
    let (status, etag) = match &reply {
        Reply::create_note(receipt) | Reply::retract_note(receipt) if !receipt.duplicate => {
            (StatusCode::CREATED, None)
        }
        Reply::create_notes(batch) if batch.receipts.iter().any(|receipt| !receipt.duplicate) => {
            (StatusCode::CREATED, None)
        }
        Reply::read_note(note) => (StatusCode::OK, Some([(ETAG, format!("\"{}\"", note.etag))])),
        _ => (StatusCode::OK, None),
    };
    let json = serde_json::to_vec(&reply).map_err(cairn_error::Error::bug)?;
    Ok((status, etag, [(CONTENT_TYPE, "application/json")], json).into_response())
}

async fn describe() -> Json<utoipa::openapi::OpenApi> {
    let mut document = Document::openapi();
    let components = document.components.get_or_insert_default();
    components
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    for route in cairn_api::routes::<Received>() {
        let (mut description, (.., method)) = (route.description(), method_of(&route));
        if route.path.ends_with("/resolve") {
            description.if_match::<Option<String>>();
        }
        components.schemas.extend(description.schemas);
        document.paths.add_path_operation(route.path, vec![method], description.operation);
    }
    Json(document)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Start {
    /// The id of the last event seen. Without it or `Last-Event-ID` the stream starts from now.
    after: Option<String>,
}

/// Follow changes to files, as server-sent events.
///
/// An unnamed event is a change. `open` and `ping` carry only an id to resume from. `resync` says
/// that changes were missed, so whatever the reader holds must be read again.
#[utoipa::path(get, path = "/v1/events", params(
    Start,
    ("Last-Event-ID" = Option<String>, Header, description = "As `after`, which it overrides."),
), responses(
    (status = 200, body = Event, content_type = "text/event-stream", description = "The stream."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn events(
    _: Access,
    State(daemon): State<Daemon>,
    request: Parts,
) -> Result<Response, Failure> {
    let start: Start = query(&request.uri)?;
    let resumed = request.headers.get("last-event-id").filter(|id| !id.is_empty());
    let cursor = resumed.map(|id| String::from_utf8_lossy(id.as_bytes()).into()).or(start.after);
    let write = |turn| match turn {
        Turn::Open(page) if page.events.is_empty() && !page.resync => {
            vec![mark("open", &page.cursor)]
        }
        Turn::Open(page) | Turn::News(page) => changes(&page),
        Turn::Ping(cursor) => vec![mark("ping", &cursor)],
    };
    Reader::new(daemon, request, cursor, Backlog::EveryEvent).stream(write).await
}

/// An event that only carries a cursor. Its data is `{}`, since browsers drop one that has none.
fn mark(name: &str, cursor: &str) -> sse::Event {
    sse::Event::default().event(name).id(cursor).data("{}")
}

fn changes(page: &Events) -> Vec<sse::Event> {
    let change = |event: &Event| sse::Event::default().id(&event.id).json_data(event).ok();
    let changes = page.events.iter().filter_map(change);
    page.resync.then(|| mark("resync", &page.cursor)).into_iter().chain(changes).collect()
}
