use axum::extract::State;
use axum::http::request::Parts;
use axum::response::{Response, sse};
use cairn_api::{ErrorBody, Event, Events};
use serde::Deserialize;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Daemon;
use crate::audience::{Reader, Turn};
use crate::auth::Access;
use crate::extract::Params;
use crate::failure::Failure;

pub(super) fn routes() -> OpenApiRouter<Daemon> {
    OpenApiRouter::new().routes(routes!(events))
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
    Params(start): Params<Start>,
    request: Parts,
) -> Result<Response, Failure> {
    let resumed = request.headers.get("last-event-id").filter(|id| !id.is_empty());
    let cursor = resumed.map(|id| String::from_utf8_lossy(id.as_bytes()).into()).or(start.after);
    let write = |turn| match turn {
        Turn::Open(page) if page.events.is_empty() && !page.resync => {
            vec![mark("open", &page.cursor)]
        }
        Turn::Open(page) | Turn::News(page) => changes(&page),
        Turn::Ping(cursor) => vec![mark("ping", &cursor)],
    };
    Reader::new(daemon, request, cursor).stream(true, write).await
}

/// Browsers drop an event that has no data.
fn mark(name: &str, cursor: &str) -> sse::Event {
    sse::Event::default().event(name).id(cursor).data("{}")
}

fn changes(page: &Events) -> Vec<sse::Event> {
    let changes = page.events.iter();
    let changes = changes.filter_map(|it| sse::Event::default().id(&it.id).json_data(it).ok());
    page.resync.then(|| mark("resync", &page.cursor)).into_iter().chain(changes).collect()
}
