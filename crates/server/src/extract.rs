//! Reading the parts of a request, with refusals in Cairn's own error shape.

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_LENGTH, IF_MATCH};
use axum::http::request::Parts;
use cairn_api::{Error, ErrorCode, WriteOptions};
use cairn_notebook::limits::NOTE_BYTES;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;

/// A note at its limit with every character escaped, as `\uXXXX` at worst, and the rest of a request.
pub(crate) const BODY_BYTES: usize = NOTE_BYTES * 6 + (1 << 20);

fn invalid(message: impl ToString) -> Failure {
    let next = "/v1/openapi.json describes each request";
    Error::new(ErrorCode::InvalidRequest, message, next).into()
}

/// A JSON body, whatever its `Content-Type`. An empty one is `{}`.
pub(crate) struct Body<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let too_large = || {
            let message =
                format!("the request is far over the limit of {} MiB a note", NOTE_BYTES >> 20);
            Failure::from(Error::new(ErrorCode::TooLarge, message, "split it over several notes"))
        };
        let length =
            request.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        if length.is_some_and(|length: usize| length > BODY_BYTES) {
            return Err(too_large());
        }
        let bytes =
            axum::body::to_bytes(request.into_body(), BODY_BYTES).await.map_err(|_| too_large())?;
        // Windows tools start a file with a byte order mark.
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let mut value: Value =
            serde_json::from_slice(if json.is_empty() { b"{}" } else { json })
                .map_err(|error| invalid(format!("the body is not JSON in UTF-8: {error}")))?;
        let fields =
            value.as_object_mut().ok_or_else(|| invalid("the body is not a JSON object"))?;
        // The author comes from the token. Clients of other note stores send one out of habit.
        fields.remove("author");
        serde_json::from_value(value).map(Self).map_err(invalid)
    }
}

/// The query string.
pub(crate) struct Params<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(it)| Self(it))
            .map_err(|it| invalid(it.body_text()))
    }
}

/// The route's one variable segment, decoded.
pub(crate) struct Segment(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(segment)| Self(segment)).map_err(|it| invalid(it.body_text()))
    }
}

/// An unreadable value is passed on, to be refused: a precondition must never be dropped.
pub(crate) fn if_match(headers: &HeaderMap) -> Option<String> {
    headers.get(IF_MATCH).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// Takes the key from the usual header, unless the request gives one itself.
pub(crate) fn heed_key_header(headers: &HeaderMap, options: &mut WriteOptions) {
    let header = headers.get("idempotency-key").map(|it| String::from_utf8_lossy(it.as_bytes()));
    options.idempotency_key = options.idempotency_key.take().or(header.map(Into::into));
}
