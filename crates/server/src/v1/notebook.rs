use axum::Json;
use cairn_api::{ErrorBody, IndexReport, Log, LogQuery, Status, SyncOptions, SyncReport};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Daemon;
use crate::auth::Access;
use crate::extract::{Body, Params};
use crate::failure::Failure;

pub(super) fn routes() -> OpenApiRouter<Daemon> {
    OpenApiRouter::new()
        .routes(routes!(status))
        .routes(routes!(sync))
        .routes(routes!(log))
        .routes(routes!(check_index, rebuild_index))
}

/// Say how the notebook is doing.
#[utoipa::path(get, path = "/v1/status", responses(
    (status = 200, body = Status, description = "Counts and warnings."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn status(access: Access) -> Result<Json<Status>, Failure> {
    access.run(|notebook| notebook.status()).await.map(Json)
}

/// Commit edits in the folder, fetch, merge and push.
#[utoipa::path(post, path = "/v1/sync", request_body = Option<SyncOptions>, responses(
    (status = 200, body = SyncReport, description = "The pass is done."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn sync(
    access: Access,
    Body(options): Body<SyncOptions>,
) -> Result<Json<SyncReport>, Failure> {
    access.run(|notebook| notebook.sync(options)).await.map(Json)
}

/// List changes, newest first.
#[utoipa::path(get, path = "/v1/log", params(LogQuery), responses(
    (status = 200, body = Log, description = "One page."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn log(access: Access, Params(query): Params<LogQuery>) -> Result<Json<Log>, Failure> {
    access.run(|notebook| notebook.log(query)).await.map(Json)
}

/// Compare the derived files with a rebuild.
#[utoipa::path(get, path = "/v1/index", responses(
    (status = 200, body = IndexReport, description = "The files that differ."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn check_index(access: Access) -> Result<Json<IndexReport>, Failure> {
    access.run(|notebook| notebook.index(true)).await.map(Json)
}

/// Rebuild the derived files.
#[utoipa::path(post, path = "/v1/index", responses(
    (status = 200, body = IndexReport, description = "The files that differed."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn rebuild_index(access: Access) -> Result<Json<IndexReport>, Failure> {
    access.run(|notebook| notebook.index(false)).await.map(Json)
}
