use std::io::{BufRead, BufReader, Read};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::StatusCode;

use crate::{Error, ErrorBody, ErrorCode, Event, Events};

/// A 4 MiB note of control characters, escaped as JSON, with room to spare.
const REPLY_BYTES: u64 = 64 << 20;

const CHECK_THE_ADDRESS: &str = "check the address, and that `cairn serve` is running there";

/// A blocking client for a daemon's `/v1`. Clones share their connections.
///
/// A `reference` is a note's id, its path, or an unambiguous shortid.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    base: String,
    authorization: String,
}

fn agent_config(url: &str) -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    cairn_http::config_for(url).http_status_as_error(false)
}

impl Client {
    /// `url` is what `cairn serve` printed.
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            agent: agent_config(url).build().into(),
            base: format!("{}/v1", url.trim_end_matches('/')),
            authorization: format!("Bearer {token}"),
        }
    }

    /// Gives up on each request after `timeout`, and tells the daemon who is asking. A write that
    /// timed out may still be made, so repeat it with its idempotency key.
    #[must_use]
    pub fn with_terms(self, timeout: std::time::Duration, user_agent: &str) -> Self {
        let config = agent_config(&self.base).timeout_global(Some(timeout)).user_agent(user_agent);
        Self { agent: config.build().into(), ..self }
    }

    /// Follows changes after a cursor, or from now without one, for as long as the daemon runs.
    ///
    /// Each item has at most one event, and the cursor to resume from.
    pub fn events(
        &self,
        after: Option<&str>,
    ) -> Result<impl Iterator<Item = Events> + use<>, Error> {
        let query = serde_json::json!({ "after": after });
        Ok(read_stream(self.outgoing("GET", "/events").query(&query).open()?.into_reader()))
    }

    pub(crate) fn outgoing(&self, method: &str, route: &str) -> Outgoing<'_> {
        let request = ureq::http::Request::builder().method(method);
        let request = request.header("Authorization", &self.authorization);
        Outgoing { client: self, request, url: format!("{}{route}", self.base), body: None }
    }

    fn read<T: DeserializeOwned>(&self, status: StatusCode, body: ureq::Body) -> Result<T, Error> {
        body.into_with_config().limit(REPLY_BYTES).read_json().map_err(|error| {
            let message =
                format!("{} answered {status}, but not as Cairn does: {error}", self.base);
            let code =
                if status.is_server_error() { ErrorCode::Offline } else { ErrorCode::Internal };
            Error::new(code, message, CHECK_THE_ADDRESS)
        })
    }
}

/// A request that is being put together.
pub(crate) struct Outgoing<'a> {
    client: &'a Client,
    request: ureq::http::request::Builder,
    url: String,
    body: Option<String>,
}

impl Outgoing<'_> {
    pub(crate) fn path(self, segment: &str) -> Self {
        let segment = escaped(segment);
        Self { url: self.url.replace("{ref}", &segment).replace("{id}", &segment), ..self }
    }

    pub(crate) fn query(mut self, query: &impl Serialize) -> Self {
        for (at, (name, value)) in pairs(query).iter().enumerate() {
            self.url += &format!("{}{name}={}", if at == 0 { '?' } else { '&' }, escaped(value));
        }
        self
    }

    pub(crate) fn body(self, body: &impl Serialize) -> Self {
        let request = self.request.header("Content-Type", "application/json");
        Self { request, body: Some(serde_json::json!(body).to_string()), ..self }
    }

    pub(crate) fn optional_body(self, body: &impl Serialize) -> Self {
        self.body(body)
    }

    pub(crate) fn if_match(self, etag: Option<&str>) -> Self {
        let Some(etag) = etag else { return self };
        Self { request: self.request.header("If-Match", etag), ..self }
    }

    pub(crate) fn send<T: DeserializeOwned>(self) -> Result<T, Error> {
        self.client.read(StatusCode::OK, self.open()?)
    }

    /// The body of a successful answer.
    fn open(self) -> Result<ureq::Body, Error> {
        let Self { client, request, url, body } = self;
        let run = || match body {
            Some(body) => client.agent.run(request.uri(url).body(body)?),
            None => client.agent.run(request.uri(url).body(())?),
        };
        let response = run().map_err(|error| {
            let message = format!("cannot reach {}: {error}", client.base);
            Error::new(ErrorCode::Offline, message, CHECK_THE_ADDRESS)
        })?;
        let (status, body) = (response.status(), response.into_body());
        if status.is_success() {
            Ok(body)
        } else {
            Err(client.read::<ErrorBody>(status, body)?.error)
        }
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn pairs(query: &impl Serialize) -> Vec<(String, String)> {
    let Ok(Value::Object(fields)) = serde_json::to_value(query) else { return Vec::new() };
    let pair = |(name, value)| match value {
        Value::Null => None,
        Value::String(text) => Some((name, text)),
        other => Some((name, other.to_string())),
    };
    fields.into_iter().filter_map(pair).collect()
}

/// Reads server-sent events as Cairn writes them: each field on one line, and the data last.
fn read_stream(stream: impl Read) -> impl Iterator<Item = Events> {
    let (mut name, mut id) = (String::new(), String::new());
    BufReader::new(stream).lines().map_while(Result::ok).filter_map(move |line| {
        match line.split_once(": ")? {
            ("event", value) => name = value.into(),
            ("id", value) => id = value.into(),
            ("data", data) => {
                let (name, page) = (std::mem::take(&mut name), Events::default().cursor(&id));
                return Some(match serde_json::from_str::<Event>(data) {
                    Ok(event) => page.events([event]),
                    // A change that cannot be read is one that was missed.
                    Err(_) => page.resync(matches!(name.as_str(), "" | "resync")),
                });
            }
            _ => {}
        }
        None
    })
}
