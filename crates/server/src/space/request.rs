//! What this door's routes share: reading a request, and refusing it in plain text.

use axum::extract::{FromRequestParts, Path};
use axum::http::header::{CACHE_CONTROL, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use cairn_api::{Error, ErrorCode, FileMeta};
use cairn_note::{NotePath, PathError};
use cairn_web::http::Failure;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use crate::daemon::{Access, Daemon};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// An error as SilverBullet's clients expect it. What to do about it is in a header.
pub(super) struct Refusal(pub(super) Error);

pub(super) type Answer<T = Response> = Result<T, Refusal>;

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure.0)
    }
}

impl Refusal {
    pub(super) fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self(Error::new(code, message, "see docs/file-api.md"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let mut headers = HeaderMap::new();
        let (mut status, mut body) = (error.code.status(), error.message.as_str());
        match error.code {
            ErrorCode::Unauthorized => {
                body = "Unauthorized";
                headers.insert(WWW_AUTHENTICATE, text("Bearer"));
            }
            ErrorCode::NotFound => body = "404 page not found\n",
            ErrorCode::PreconditionFailed => body = "Precondition Failed",
            // The listing calls such a file read-only.
            ErrorCode::Immutable => status = 403,
            ErrorCode::Internal => tracing::error!(%error, "a request failed"),
            _ if error.retryable => _ = headers.insert(RETRY_AFTER, text("1")),
            _ => {}
        }
        headers.insert(CACHE_CONTROL, text("no-store"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, text("nosniff"));
        headers.insert("x-cairn-next", text(&error.next));
        (StatusCode::from_u16(status).unwrap_or_default(), headers, body.to_owned()).into_response()
    }
}

/// [`Access`], refused in this door's way.
pub(super) struct Visitor(pub(super) Access);

impl FromRequestParts<Daemon> for Visitor {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, daemon: &Daemon) -> Result<Self, Refusal> {
        Ok(Self(Access::from_request_parts(parts, daemon).await?))
    }
}

/// The file that a route names, decoded once.
pub(super) struct FilePath(pub(super) String);

impl<S: Send + Sync> FromRequestParts<S> for FilePath {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let Path(path) = Path::<String>::from_request_parts(parts, state)
            .await
            .map_err(|rejection| Refusal::new(ErrorCode::InvalidRequest, rejection.body_text()))?;
        let Err(error) = NotePath::new(&path) else { return Ok(Self(path)) };
        Err(Refusal(match error {
            PathError::TooLong(_) | PathError::TooDeep(_) => {
                Error::new(ErrorCode::InvalidRequest, &error, error.next())
            }
            _ => Error::new(ErrorCode::Forbidden, "Path not in space", error.next()),
        }))
    }
}

/// Repeated headers make a list. An unreadable one is passed on: a precondition is never dropped.
pub(super) fn header(headers: &HeaderMap, name: &str) -> Option<String> {
    let values =
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    Some(values.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(|all| all.join(", "))
}

/// Any text as a header's value, percent-encoded where it is not plain ASCII.
pub(super) fn text(text: &str) -> HeaderValue {
    let encoded = utf8_percent_encode(text, ESCAPED).to_string();
    HeaderValue::try_from(encoded).unwrap_or(HeaderValue::from_static(""))
}

pub(super) fn permission(meta: &FileMeta) -> &'static str {
    if meta.writable { "rw" } else { "ro" }
}

pub(super) fn meta_headers(meta: &FileMeta) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("content-type", text(&meta.content_type));
    headers.insert("x-created", meta.created.into());
    headers.insert("x-last-modified", meta.last_modified.into());
    headers.insert("x-content-length", meta.size.into());
    headers.insert("x-permission", text(permission(meta)));
    headers
}

/// The etag goes into two headers, because some proxies weaken an `ETag`.
pub(super) fn add_etag(headers: &mut HeaderMap, etag: &str) {
    let quoted = text(&format!("\"{etag}\""));
    headers.insert("x-silverbullet-revision", quoted.clone());
    headers.insert("etag", quoted);
}

pub(super) fn revision(etag: &str, size: u64, last_modified: u64) -> Value {
    let hash = etag.trim_start_matches("sha256:");
    json!({"algorithm": "sha256", "hash": hash, "size": size, "lastModified": last_modified})
}

/// Only a file with an extension is listed: SilverBullet's clients cannot handle any other.
pub(super) fn is_listed(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.contains('.'))
}
