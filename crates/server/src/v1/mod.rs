//! The JSON API. A route and its description are declared together, so they cannot drift apart.

mod conflicts;
mod events;
mod notebook;
mod notes;
mod proposals;
mod search;

use axum::{Json, Router};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, openapi};
use utoipa_axum::router::OpenApiRouter;

use crate::Daemon;

#[derive(OpenApi)]
#[openapi(
    info(title = "Cairn", description = "Notes in a git repository that many write at once."),
    security(("token" = []))
)]
struct Description;

pub(crate) fn routes() -> (Router<Daemon>, openapi::OpenApi) {
    let (routes, mut description) = OpenApiRouter::with_openapi(Description::openapi())
        .merge(notes::routes())
        .merge(search::routes())
        .merge(conflicts::routes())
        .merge(proposals::routes())
        .merge(events::routes())
        .merge(notebook::routes())
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    (routes, description)
}

pub(crate) async fn description() -> Json<openapi::OpenApi> {
    Json(routes().1)
}
