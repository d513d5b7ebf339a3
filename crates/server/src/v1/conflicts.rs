use axum::Json;
use axum::http::HeaderMap;
use cairn_api::{Conflicts, ErrorBody, Receipt, Resolution};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Daemon;
use crate::auth::Access;
use crate::extract::{Body, Segment, heed_key_header, if_match};
use crate::failure::Failure;

pub(super) fn routes() -> OpenApiRouter<Daemon> {
    OpenApiRouter::new().routes(routes!(list_conflicts)).routes(routes!(resolve_conflict))
}

/// List the open conflicts.
#[utoipa::path(get, path = "/v1/conflicts", responses(
    (status = 200, body = Conflicts, description = "All of them."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn list_conflicts(access: Access) -> Result<Json<Conflicts>, Failure> {
    access.run(|notebook| notebook.conflicts()).await.map(Json)
}

/// Settle a conflict.
#[utoipa::path(
    post,
    path = "/v1/conflicts/{id}/resolve",
    params(("id" = String, Path), ("If-Match" = Option<String>, Header)),
    request_body = Resolution,
    responses(
        (status = 200, body = Receipt, description = "The resolution is durable."),
        (status = "default", body = ErrorBody, description = "An error."),
    )
)]
async fn resolve_conflict(
    access: Access,
    Segment(id): Segment,
    headers: HeaderMap,
    Body(mut resolution): Body<Resolution>,
) -> Result<Json<Receipt>, Failure> {
    heed_key_header(&headers, &mut resolution.options);
    resolution.if_match = resolution.if_match.or_else(|| if_match(&headers));
    access.run(|notebook| notebook.resolve(id, resolution)).await.map(Json)
}
