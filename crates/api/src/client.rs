use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::RequestBuilder;

use crate::{
    Conflicts, Context, ContextQuery, EditNote, Error, ErrorBody, ErrorCode, Hits, Links,
    ListQuery, Log, LogQuery, NewNote, Note, NoteList, Receipt, Resolution, Retraction,
    SearchQuery, Status, SyncOptions, SyncReport, WriteOptions,
};
use crate::{Events, ProposalDetail, Proposals, Review, Reviewed};

/// A 4 MiB note of control characters, escaped as JSON, with room to spare.
const REPLY_BYTES: u64 = 64 << 20;

/// The body of an answer that is known to be an error.
#[derive(serde::Deserialize)]
enum Infallible {}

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

    /// Adds a note, or supersedes others with it.
    pub fn create_note(&self, note: &NewNote) -> Result<Receipt, Error> {
        self.post("/notes", note, None)
    }

    /// Reads a note.
    pub fn read_note(&self, reference: &str) -> Result<Note, Error> {
        self.get(&note_route(reference, ""), &())
    }

    /// Lists one page of notes.
    pub fn list_notes(&self, query: &ListQuery) -> Result<NoteList, Error> {
        self.get("/notes", query)
    }

    /// Finds the notes that best answer a query.
    pub fn search(&self, query: &SearchQuery) -> Result<Hits, Error> {
        self.get("/search", query)
    }

    /// Says what an agent should know now.
    pub fn context(&self, query: &ContextQuery) -> Result<Context, Error> {
        self.get("/context", query)
    }

    /// Lists a note's links and backlinks.
    pub fn links(&self, reference: &str) -> Result<Links, Error> {
        self.get(&note_route(reference, "/links"), &())
    }

    /// Edits a note, provided that its `etag` is `if_match`, if that is given.
    pub fn edit_note(
        &self,
        reference: &str,
        edit: &EditNote,
        if_match: Option<&str>,
    ) -> Result<Receipt, Error> {
        self.post(&note_route(reference, "/edits"), edit, if_match)
    }

    /// Withdraws a fact.
    pub fn retract_note(&self, reference: &str, retraction: &Retraction) -> Result<Receipt, Error> {
        self.post(&note_route(reference, "/retract"), retraction, None)
    }

    /// Deletes a note, provided that its `etag` is `if_match`, if that is given.
    pub fn delete_note(
        &self,
        reference: &str,
        options: &WriteOptions,
        if_match: Option<&str>,
    ) -> Result<Receipt, Error> {
        let request = self.agent.delete(self.url(&note_route(reference, "")));
        self.read(self.headers(request, if_match).query_pairs(pairs(options)).call())
    }

    /// Lists one page of history.
    pub fn log(&self, query: &LogQuery) -> Result<Log, Error> {
        self.get("/log", query)
    }

    /// Follows changes after a cursor, or from now without one, for as long as the daemon runs.
    ///
    /// Each item has at most one event, and the cursor to resume from.
    pub fn events(
        &self,
        after: Option<&str>,
    ) -> Result<impl Iterator<Item = Events> + use<>, Error> {
        let request = self.headers(self.agent.get(self.url("/events")), None);
        match request.query_pairs(after.map(|after| ("after", after))).call() {
            Ok(response) if response.status().is_success() => {
                Ok(crate::event::read_stream(response.into_body().into_reader()))
            }
            failure => self.read::<Infallible>(failure).map(|never| match never {}),
        }
    }

    /// Lists the open conflicts.
    pub fn conflicts(&self) -> Result<Conflicts, Error> {
        self.get("/conflicts", &())
    }

    /// Settles a conflict.
    pub fn resolve(&self, id: &str, resolution: &Resolution) -> Result<Receipt, Error> {
        self.post(&format!("/conflicts/{}/resolve", segment(id)), resolution, None)
    }

    /// Lists the open proposals.
    pub fn proposals(&self) -> Result<Proposals, Error> {
        self.get("/proposals", &())
    }

    /// Shows what a proposal would change.
    pub fn proposal(&self, id: &str) -> Result<ProposalDetail, Error> {
        self.get(&format!("/proposals/{}", segment(id)), &())
    }

    /// Makes a proposal part of the notebook.
    pub fn accept(&self, id: &str, review: &Review) -> Result<Reviewed, Error> {
        self.post(&format!("/proposals/{}/accept", segment(id)), review, None)
    }

    /// Closes a proposal without taking it.
    pub fn reject(&self, id: &str, review: &Review) -> Result<Reviewed, Error> {
        self.post(&format!("/proposals/{}/reject", segment(id)), review, None)
    }

    /// Commits edits in the folder, fetches, merges and pushes.
    pub fn sync(&self, options: &SyncOptions) -> Result<SyncReport, Error> {
        self.post("/sync", options, None)
    }

    /// Says how the notebook is doing.
    pub fn status(&self) -> Result<Status, Error> {
        self.get("/status", &())
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}", self.base)
    }

    fn headers<B>(&self, request: RequestBuilder<B>, if_match: Option<&str>) -> RequestBuilder<B> {
        let request = request.header("Authorization", &self.authorization);
        match if_match {
            Some(etag) => request.header("If-Match", etag),
            None => request,
        }
    }

    fn get<T: DeserializeOwned>(&self, route: &str, query: &impl Serialize) -> Result<T, Error> {
        let request = self.headers(self.agent.get(self.url(route)), None);
        self.read(request.query_pairs(pairs(query)).call())
    }

    fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl Serialize,
        if_match: Option<&str>,
    ) -> Result<T, Error> {
        self.read(self.headers(self.agent.post(self.url(route)), if_match).send_json(body))
    }

    fn read<T: DeserializeOwned>(
        &self,
        response: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> Result<T, Error> {
        let next = "check the address, and that `cairn serve` is running there";
        let mut response = response.map_err(|error| {
            Error::new(ErrorCode::Offline, format!("cannot reach {}: {error}", self.base), next)
        })?;
        let status = response.status();
        let body = response.body_mut().with_config().limit(REPLY_BYTES);
        let answer = if status.is_success() {
            body.read_json().map(Ok)
        } else {
            body.read_json().map(|ErrorBody { error }| Err(error))
        };
        answer.unwrap_or_else(|error| {
            let message =
                format!("{} answered {status}, but not as Cairn does: {error}", self.base);
            let code =
                if status.is_server_error() { ErrorCode::Offline } else { ErrorCode::Internal };
            Err(Error::new(code, message, next))
        })
    }
}

fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn note_route(reference: &str, rest: &str) -> String {
    format!("/notes/{}{rest}", segment(reference))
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
