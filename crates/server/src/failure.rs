//! The one shape that errors have on the wire.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use cairn_api::{Error, ErrorBody, ErrorCode};

const ROUTES: &str = "/v1/openapi.json lists the routes; a REF is one percent-encoded segment";

pub(crate) struct Failure(pub(crate) Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let status = StatusCode::from_u16(error.code.status()).unwrap_or_default();
        let header = match error.code {
            _ if error.retryable => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
            ErrorCode::Unauthorized => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            ErrorCode::Internal => {
                tracing::error!(%error, "a request failed");
                None
            }
            _ => None,
        };
        (status, header.map(|header| [header]), Json(ErrorBody { error })).into_response()
    }
}

/// For work that panicked.
pub(crate) fn bug(panic: tokio::task::JoinError) -> Error {
    Error::new(ErrorCode::Internal, panic, "report it, with the message in Cairn's log")
}

pub(crate) async fn no_such_route(uri: Uri) -> Failure {
    Error::new(ErrorCode::NotFound, format!("there is no route {}", uri.path()), ROUTES).into()
}

pub(crate) async fn wrong_method(method: Method, uri: Uri) -> impl IntoResponse {
    let message = format!("{} does not take {method}", uri.path());
    (
        StatusCode::METHOD_NOT_ALLOWED,
        Failure(Error::new(ErrorCode::InvalidRequest, message, ROUTES)),
    )
}
