use axum::Json;
use cairn_api::{Context, ContextQuery, ErrorBody, Hits, SearchQuery};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Daemon;
use crate::auth::Access;
use crate::extract::Params;
use crate::failure::Failure;

pub(super) fn routes() -> OpenApiRouter<Daemon> {
    OpenApiRouter::new().routes(routes!(search)).routes(routes!(context))
}

/// Search the notes.
#[utoipa::path(get, path = "/v1/search", params(SearchQuery), responses(
    (status = 200, body = Hits, description = "The best notes."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn search(access: Access, Params(query): Params<SearchQuery>) -> Result<Json<Hits>, Failure> {
    access.run(|notebook| notebook.search(query)).await.map(Json)
}

/// Say what an agent should know now.
#[utoipa::path(get, path = "/v1/context", params(ContextQuery), responses(
    (status = 200, body = Context, description = "As much as fits the budget."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn context(
    access: Access,
    Params(query): Params<ContextQuery>,
) -> Result<Json<Context>, Failure> {
    access.run(|notebook| notebook.context(query)).await.map(Json)
}
