use axum::Json;
use cairn_api::{ErrorBody, ProposalDetail, Proposals, Review, Reviewed};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Daemon;
use crate::auth::Access;
use crate::extract::{Body, Segment};
use crate::failure::Failure;

pub(super) fn routes() -> OpenApiRouter<Daemon> {
    OpenApiRouter::new()
        .routes(routes!(list_proposals))
        .routes(routes!(read_proposal))
        .routes(routes!(accept_proposal))
        .routes(routes!(reject_proposal))
}

/// List the open proposals.
#[utoipa::path(get, path = "/v1/proposals", responses(
    (status = 200, body = Proposals, description = "All of them."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn list_proposals(access: Access) -> Result<Json<Proposals>, Failure> {
    access.run(|notebook| notebook.proposals()).await.map(Json)
}

/// Show what a proposal would change.
#[utoipa::path(get, path = "/v1/proposals/{id}", params(("id" = String, Path)), responses(
    (status = 200, body = ProposalDetail, description = "The proposal."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn read_proposal(
    access: Access,
    Segment(id): Segment,
) -> Result<Json<ProposalDetail>, Failure> {
    access.run(|notebook| notebook.proposal(id)).await.map(Json)
}

/// Make a proposal part of the notebook.
#[utoipa::path(
    post,
    path = "/v1/proposals/{id}/accept",
    params(("id" = String, Path)),
    request_body = Option<Review>,
    responses(
        (status = 200, body = Reviewed, description = "The shared branch has it."),
        (status = "default", body = ErrorBody, description = "An error."),
    )
)]
async fn accept_proposal(
    access: Access,
    Segment(id): Segment,
    Body(review): Body<Review>,
) -> Result<Json<Reviewed>, Failure> {
    access.run(|notebook| notebook.accept(id, review)).await.map(Json)
}

/// Close a proposal without taking it.
#[utoipa::path(
    post,
    path = "/v1/proposals/{id}/reject",
    params(("id" = String, Path)),
    request_body = Option<Review>,
    responses(
        (status = 200, body = Reviewed, description = "Its branch is gone."),
        (status = "default", body = ErrorBody, description = "An error."),
    )
)]
async fn reject_proposal(
    access: Access,
    Segment(id): Segment,
    Body(review): Body<Review>,
) -> Result<Json<Reviewed>, Failure> {
    access.run(|notebook| notebook.reject(id, review)).await.map(Json)
}
