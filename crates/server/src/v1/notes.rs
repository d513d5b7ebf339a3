use axum::Json;
use axum::http::header::ETAG;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use cairn_api::{
    EditNote, ErrorBody, Links, ListQuery, NewNote, Note, NoteList, Receipt, Retraction,
    WriteOptions,
};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Daemon;
use crate::auth::Access;
use crate::extract::{Body, Params, Segment, heed_key_header, if_match};
use crate::failure::Failure;

pub(super) fn routes() -> OpenApiRouter<Daemon> {
    OpenApiRouter::new()
        .routes(routes!(create_note, list_notes))
        .routes(routes!(read_note, delete_note))
        .routes(routes!(edit_note))
        .routes(routes!(retract_note))
        .routes(routes!(links))
}

fn created(receipt: Receipt) -> impl IntoResponse {
    (if receipt.duplicate { StatusCode::OK } else { StatusCode::CREATED }, Json(receipt))
}

/// Add a note, or supersede others with it.
#[utoipa::path(post, path = "/v1/notes", request_body = NewNote, responses(
    (status = 201, body = Receipt, description = "The note is durable."),
    (status = 200, body = Receipt, description = "An equal note exists."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn create_note(
    access: Access,
    headers: HeaderMap,
    Body(mut note): Body<NewNote>,
) -> Result<impl IntoResponse, Failure> {
    heed_key_header(&headers, &mut note.options);
    access.run(|notebook| notebook.create_note(note)).await.map(created)
}

/// List notes.
#[utoipa::path(get, path = "/v1/notes", params(ListQuery), responses(
    (status = 200, body = NoteList, description = "One page."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn list_notes(
    access: Access,
    Params(query): Params<ListQuery>,
) -> Result<Json<NoteList>, Failure> {
    access.run(|notebook| notebook.list_notes(query)).await.map(Json)
}

/// Read a note.
#[utoipa::path(get, path = "/v1/notes/{ref}", params(("ref" = String, Path)), responses(
    (status = 200, body = Note, description = "The note, with its `ETag`."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn read_note(
    access: Access,
    Segment(reference): Segment,
) -> Result<impl IntoResponse, Failure> {
    let note = access.run(|notebook| notebook.read_note(reference)).await?;
    Ok(([(ETAG, format!("\"{}\"", note.etag))], Json(note)))
}

/// Delete a note.
#[utoipa::path(
    delete,
    path = "/v1/notes/{ref}",
    params(("ref" = String, Path), ("If-Match" = Option<String>, Header), WriteOptions),
    responses(
        (status = 200, body = Receipt, description = "The deletion is durable."),
        (status = "default", body = ErrorBody, description = "An error."),
    )
)]
async fn delete_note(
    access: Access,
    Segment(reference): Segment,
    Params(mut options): Params<WriteOptions>,
    headers: HeaderMap,
) -> Result<Json<Receipt>, Failure> {
    heed_key_header(&headers, &mut options);
    access
        .run(move |notebook| notebook.delete_note(reference, options, if_match(&headers)))
        .await
        .map(Json)
}

/// Edit a note through the queue.
#[utoipa::path(
    post,
    path = "/v1/notes/{ref}/edits",
    params(("ref" = String, Path), ("If-Match" = Option<String>, Header)),
    request_body = EditNote,
    responses(
        (status = 200, body = Receipt, description = "The edit is durable."),
        (status = "default", body = ErrorBody, description = "An error."),
    )
)]
async fn edit_note(
    access: Access,
    Segment(reference): Segment,
    headers: HeaderMap,
    Body(mut edit): Body<EditNote>,
) -> Result<Json<Receipt>, Failure> {
    heed_key_header(&headers, &mut edit.options);
    access
        .run(move |notebook| notebook.edit_note(reference, edit, if_match(&headers)))
        .await
        .map(Json)
}

/// Withdraw a fact.
#[utoipa::path(
    post,
    path = "/v1/notes/{ref}/retract",
    params(("ref" = String, Path)),
    request_body = Retraction,
    responses(
        (status = 201, body = Receipt, description = "The tombstone is durable."),
        (status = 200, body = Receipt, description = "An equal tombstone exists."),
        (status = "default", body = ErrorBody, description = "An error."),
    )
)]
async fn retract_note(
    access: Access,
    Segment(reference): Segment,
    headers: HeaderMap,
    Body(mut retraction): Body<Retraction>,
) -> Result<impl IntoResponse, Failure> {
    heed_key_header(&headers, &mut retraction.options);
    access.run(|notebook| notebook.retract_note(reference, retraction)).await.map(created)
}

/// List a note's links and backlinks.
#[utoipa::path(get, path = "/v1/notes/{ref}/links", params(("ref" = String, Path)), responses(
    (status = 200, body = Links, description = "Its neighbours."),
    (status = "default", body = ErrorBody, description = "An error."),
))]
async fn links(access: Access, Segment(reference): Segment) -> Result<Json<Links>, Failure> {
    access.run(|notebook| notebook.links(reference)).await.map(Json)
}
