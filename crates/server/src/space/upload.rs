//! Writing, reconciling and deleting files.

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use cairn_api::{Error, ErrorCode, FileWrite, FileWritten, Operations, Reconcile};
use cairn_host::Handle;
use cairn_note::limits::ATTACHMENT_BYTES;
use serde_json::json;

use super::request::{
    Answer, FilePath, Refusal, Visitor, add_etag, header, meta_headers, revision, text,
};
use crate::daemon::Access;
use crate::incoming::body_within;

/// Two texts at their limit, with room for JSON's escapes.
const RECONCILE_BYTES: usize = 8 << 20;

const CLIENT_ID_CHARS: usize = 64;
const SOURCES: [&str; 4] = ["editor", "sync", "external", "agent"];

pub(super) async fn write(
    Visitor(access): Visitor,
    FilePath(path): FilePath,
    request: HeaderMap,
    body: Body,
) -> Answer {
    let bytes = read_body(&request, body, ATTACHMENT_BYTES).await?;
    let write = |notebook: &Handle, path, how| {
        let written = notebook.write_file(path, bytes.into(), how)?;
        let mut headers = meta_headers(&written.meta);
        add_etag(&mut headers, &written.etag);
        // The body is not the file, but it is labelled as one.
        headers.insert("content-security-policy", text("sandbox"));
        Ok(acknowledge(headers, &written, "OK"))
    };
    conditionally(access, path, terms(&request), write).await
}

pub(super) async fn delete(
    Visitor(access): Visitor,
    FilePath(path): FilePath,
    request: HeaderMap,
) -> Answer {
    let delete = |notebook: &Handle, path, how| {
        Ok(acknowledge(HeaderMap::new(), &notebook.delete_file(path, how)?, "OK"))
    };
    conditionally(access, path, terms(&request).if_none_match(None), delete).await
}

pub(super) async fn reconcile(
    Visitor(access): Visitor,
    FilePath(path): FilePath,
    request: HeaderMap,
    body: Body,
) -> Answer {
    let body = read_body(&request, body, RECONCILE_BYTES).await?;
    let edit: Reconcile = serde_json::from_slice(&body)
        .map_err(|_| Refusal::new(ErrorCode::InvalidRequest, "Malformed JSON body"))?;
    let how = terms(&request).idempotency_key(None);
    let result = access.run(|notebook| notebook.reconcile(path, edit, how)).await?;
    let FileWritten { meta, etag, .. } = &result.file;
    let revision = revision(etag, meta.size, meta.last_modified);
    let mut answer = json!({"status": result.status, "revision": revision});
    if let Some(text) = result.text {
        answer["text"] = text.into();
    }
    let mut headers = HeaderMap::new();
    add_etag(&mut headers, etag);
    Ok(acknowledge(headers, &result.file, Json(answer)))
}

/// A failed precondition tells the client of the current version, if it sent a tag that can match.
async fn conditionally(
    access: Access,
    path: String,
    how: FileWrite,
    write: impl FnOnce(&Handle, String, FileWrite) -> Result<Response, Error> + Send + 'static,
) -> Answer {
    let is_told = match (&how.if_none_match, &how.if_match) {
        (Some(tag), _) => tag == "*",
        (_, tag) => tag.as_ref().is_some_and(|tag| tag.trim_matches('"').starts_with("sha256:")),
    };
    let answer = access.run(move |notebook| match write(notebook, path.clone(), how) {
        Err(error) if error.code == ErrorCode::PreconditionFailed && is_told => {
            let mut headers = HeaderMap::new();
            if let Ok(current) = notebook.read_file(path) {
                headers = meta_headers(&current.meta);
                add_etag(&mut headers, &current.etag);
            }
            Ok((headers, Refusal(error)).into_response())
        }
        answer => answer,
    });
    Ok(answer.await?)
}

fn acknowledge(mut headers: HeaderMap, written: &FileWritten, body: impl IntoResponse) -> Response {
    headers.insert("cache-control", text("no-store"));
    for warning in &written.warnings {
        headers.append("x-cairn-warning", text(warning));
    }
    (headers, body).into_response()
}

/// The two hints are dropped if they make no sense, never refused.
fn terms(request: &HeaderMap) -> FileWrite {
    let is_id = |id: &String| (1..=CLIENT_ID_CHARS).contains(&id.chars().count());
    FileWrite::default()
        .if_match(header(request, "if-match"))
        .if_none_match(header(request, "if-none-match"))
        .client_id(header(request, "x-client-id").filter(is_id))
        .source(header(request, "x-source").filter(|source| SOURCES.contains(&source.as_str())))
        .idempotency_key(header(request, "idempotency-key"))
}

async fn read_body(request: &HeaderMap, body: Body, limit: usize) -> Answer<Bytes> {
    body_within(limit, request, body).await.ok_or_else(|| {
        let message = format!("the request is over the limit of {} MiB, or was cut", limit >> 20);
        Refusal(Error::new(ErrorCode::TooLarge, message, "split it into smaller files"))
    })
}
