//! Reading the parts of a request to the JSON API, with refusals in Cairn's own error shape.

use std::cell::Cell;
use std::collections::BTreeMap;

use axum::body::{Body, Bytes};
use axum::extract::{Query, Request};
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use cairn_api::{Error, ErrorCode, Incoming};
use cairn_mcp::REQUEST_BYTES;
use cairn_note::limits::NOTE_BYTES;
use cairn_web::http::malformed;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Some clients send `{}` with every request.
const EMPTY_BODY_BYTES: usize = 16;

/// The parameters that may be repeated.
const FILTERS: [&str; 7] = ["author", "field", "file", "include", "kind", "tag", "under"];

pub(crate) struct Received {
    segment: String,
    head: Parts,
    body: Bytes,
    used: Used,
}

/// The parts that the route has asked for.
#[derive(Default)]
struct Used {
    query: Cell<bool>,
    body: Cell<bool>,
    if_match: Cell<bool>,
}

impl Received {
    /// For a route that has no body, nothing is read that could be one.
    pub(crate) async fn read(
        segment: String,
        request: Request,
        has_body: bool,
    ) -> Result<Self, Error> {
        let too_large = || {
            if !has_body {
                return unused("body");
            }
            let message =
                format!("the request is far over the limit of {} MiB a note", NOTE_BYTES >> 20);
            Error::new(ErrorCode::TooLarge, message, "split it over several notes")
        };
        let (head, body) = request.into_parts();
        let limit = if has_body { REQUEST_BYTES } else { EMPTY_BODY_BYTES };
        let body = body_within(limit, &head.headers, body).await.ok_or_else(too_large)?;
        Ok(Self { segment, head, body, used: Used::default() })
    }

    /// Once the route has taken its arguments: whoever sent another expects it to count.
    pub(crate) fn refuse_the_rest(&self) -> Result<(), Error> {
        if !self.used.query.get()
            && let Some((name, _)) = query::<Vec<(String, String)>>(&self.head.uri)?.first()
        {
            return Err(unused(&format!("parameter {:?}", format!("{name:.80}"))));
        }
        if !self.used.body.get() && !matches!(self.body.trim_ascii(), b"" | b"{}" | b"null") {
            return Err(unused("body"));
        }
        let is_guarded = !self.head.method.is_safe() && self.header("if-match").is_some();
        if is_guarded && !self.used.if_match.get() { Err(unused("If-Match")) } else { Ok(()) }
    }

    /// An unreadable value is passed on, to be refused: a precondition must never be dropped.
    pub(crate) fn header(&self, name: &str) -> Option<String> {
        self.head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
    }
}

fn unused(what: &str) -> Error {
    let next = "leave it out; /v1/openapi.json says what each route takes, and where";
    Error::new(ErrorCode::InvalidRequest, format!("this route takes no {what}"), next)
}

/// `None` if the body is over the limit, is announced to be, or was cut.
pub(crate) async fn body_within(limit: usize, headers: &HeaderMap, body: Body) -> Option<Bytes> {
    let length = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if length > Some(limit) { None } else { axum::body::to_bytes(body, limit).await.ok() }
}

pub(crate) fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Error> {
    Ok(Query::<T>::try_from_uri(uri).map_err(|rejection| malformed(rejection.body_text()))?.0)
}

/// `uri` with each filter that it repeats given once, as a JSON list.
fn with_lists(uri: &Uri) -> Result<Uri, Error> {
    let mut given = BTreeMap::<String, Vec<String>>::new();
    for (name, value) in query::<Vec<(String, String)>>(uri)? {
        given.entry(name).or_default().push(value);
    }
    for (_, values) in given
        .iter_mut()
        .filter(|(name, values)| values.len() > 1 && FILTERS.contains(&name.as_str()))
    {
        *values = vec![json!(values).to_string()];
    }
    let pairs =
        given.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("/?{text}").parse().map_err(malformed)
}

impl Incoming for Received {
    fn path(&self) -> Result<String, Error> {
        Ok(self.segment.clone())
    }

    fn query<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.used.query.set(true);
        query(&with_lists(&self.head.uri)?)
    }

    /// The body is JSON whatever its `Content-Type`, and an empty one is `{}`.
    fn body<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.used.body.set(true);
        // Windows tools start a file with a byte order mark.
        let json = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body).trim_ascii();
        let mut value: Value =
            serde_json::from_slice(if json.is_empty() { b"{}" } else { json })
                .map_err(|error| malformed(format!("the body is not JSON in UTF-8: {error}")))?;
        let fields =
            value.as_object_mut().ok_or_else(|| malformed("the body is not a JSON object"))?;
        // A write's author comes from the token, but clients of other note stores send one out of habit.
        // So it is dropped, unless the operation has a use for it.
        if fields.contains_key("author")
            && serde_json::from_value::<T>(json!({"author": ""})).is_err()
        {
            fields.remove("author");
        }
        serde_json::from_value(value).map_err(malformed)
    }

    fn if_match(&self) -> Result<Option<String>, Error> {
        self.used.if_match.set(true);
        Ok(self.header("if-match"))
    }
}
