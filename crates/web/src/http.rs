//! What the pages have in common with the routes of the server that mounts them.

use axum::extract::{FromRequestParts, Path};
use axum::http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use axum::{Extension, Json};
use cairn_api::{Error, ErrorBody, ErrorCode};

/// Routes as data, so that a test can ask what there is to try. A `GET` answers `HEAD` too.
pub type Table<State> = Vec<(Method, &'static str, MethodRouter<State>)>;

/// The token in a request's `Authorization` header.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The error for a request that cannot be read.
pub fn malformed(message: impl ToString) -> Error {
    Error::new(ErrorCode::InvalidRequest, message, "/v1/openapi.json describes each request")
}

/// An error that is answered as JSON.
pub struct Failure(pub Error);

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
        let for_a_page = Extension(error.clone());
        (status, header.map(|header| [header]), for_a_page, Json(ErrorBody { error }))
            .into_response()
    }
}

/// The route's one variable segment, decoded; empty if the route has none.
pub struct Segment(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = Option::<Path<String>>::from_request_parts(parts, state).await;
        let path = path.map_err(|rejection| malformed(rejection.body_text()))?;
        Ok(Self(path.map(|Path(segment)| segment).unwrap_or_default()))
    }
}
