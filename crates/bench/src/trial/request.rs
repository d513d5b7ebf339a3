//! One request, in both of its spellings: for the daemon, and as a command.

use serde_json::{Value, json};

use super::record::{Mark, Outcome, Write};
use crate::Result;
use crate::daemon::Client;

#[derive(Clone, Debug)]
pub(super) enum Request {
    Add { mark: Mark, kind: &'static str, body: String, supersedes: Option<String> },
    Append { note: String, mark: Mark },
    Replace { note: String, old: Mark, new: Mark },
    Move { note: String, folder: String },
    Delete { note: String, etag: String, seen: Vec<Mark> },
    Resolve { id: String, keep: String, given_up: Vec<Mark> },
    Show(String),
    Conflicts,
    Sync,
}

/// An answer, or why there was none.
pub(super) type Reply = Result<Value>;

pub(super) fn outcome_of(reply: &Reply) -> Outcome {
    match reply.as_ref().map(|answer| &answer["error"]) {
        Ok(Value::Null) => Outcome::Acknowledged,
        Ok(error) if error["retryable"] == false && error["code"] != "internal" => Outcome::Refused,
        _ => Outcome::Unknown,
    }
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// The arguments of a command that is to answer in JSON.
pub(super) fn with_json(words: &[&str]) -> Vec<String> {
    words.iter().chain(&["--json"]).map(|word| word.to_string()).collect()
}

impl Request {
    /// A new memory that holds `mark` and nothing else.
    pub(super) fn fact(mark: Mark, supersedes: Option<String>) -> Self {
        Self::Add { mark, kind: "memory", body: format!("{mark}\n"), supersedes }
    }

    pub(super) fn send(&self, client: &Client, key: &str) -> Reply {
        let at = |note: &str, rest| format!("/v1/notes/{}{rest}", note.replace('/', "%2F"));
        let edit = |note, edit| ("POST", at(note, "/edits"), edit);
        let mut headers = vec![("Idempotency-Key", key)];
        let (method, route, body) = match self {
            Self::Add { mark, kind, body, supersedes } => {
                let (title, supersedes) = (title(*mark), Vec::from_iter(supersedes));
                let note = json!({"title": title, "kind": kind, "body": body, "supersedes": supersedes, "in": folder(*mark)});
                ("POST", "/v1/notes".into(), note)
            }
            Self::Append { note, mark } => edit(note, json!({"op": "append", "text": line(*mark)})),
            Self::Replace { note, old, new } => {
                edit(note, json!({"op": "replace", "old": old.to_string(), "new": new.to_string()}))
            }
            Self::Move { note, folder } => edit(note, json!({"op": "move", "path": folder})),
            Self::Delete { note, etag, .. } => {
                headers.push(("If-Match", etag));
                ("DELETE", at(note, ""), Value::Null)
            }
            Self::Resolve { id, keep, .. } => {
                let route = format!("/v1/conflicts/{}/resolve", id.replace('/', "%2F"));
                ("POST", route, json!({"keep": keep}))
            }
            Self::Show(note) => ("GET", at(note, ""), Value::Null),
            Self::Conflicts => ("GET", "/v1/conflicts".into(), Value::Null),
            Self::Sync => ("POST", "/v1/sync".into(), json!({})),
        };
        let body = if body.is_null() { String::new() } else { body.to_string() };
        Ok(serde_json::from_str(&client.send(method, &route, &headers, body.as_bytes())?.1)?)
    }

    pub(super) fn arguments(&self, key: &str) -> Vec<String> {
        let write = |first: &[&str]| with_json(&[first, &["--idempotency-key", key]].concat());
        match self {
            Self::Add { mark, kind, body, supersedes } => {
                let verb = supersedes.as_ref().map_or(vec!["add"], |old| vec!["supersede", old]);
                let (title, folder) = (title(*mark), folder(*mark));
                let rest = [&title, "--kind", kind, "--body", body, "--in", &folder];
                write(&[&verb[..], &rest].concat())
            }
            Self::Append { note, mark } => write(&["append", note, &line(*mark)]),
            Self::Replace { note, old, new } => {
                write(&["edit", note, "--replace", &old.to_string(), "--with", &new.to_string()])
            }
            Self::Move { note, folder } => write(&["move", note, folder]),
            Self::Delete { note, etag, .. } => write(&["delete", note, "--if-match", etag]),
            Self::Resolve { id, keep, .. } => write(&["resolve", id, "--keep", keep]),
            Self::Show(note) => with_json(&["show", note]),
            Self::Conflicts => with_json(&["conflicts"]),
            Self::Sync => with_json(&["sync"]),
        }
    }

    /// Its line in the record.
    pub(super) fn as_write(&self, writer: &str, outcome: Outcome) -> Write {
        let (what, adds, removes) = match self {
            Self::Add { body, supersedes: None, .. } => ("add".into(), Mark::all_in(body), vec![]),
            Self::Add { body, supersedes: Some(old), .. } => {
                (format!("supersede {old}"), Mark::all_in(body), vec![])
            }
            Self::Append { note, mark } => (format!("append {note}"), vec![*mark], vec![]),
            Self::Replace { note, old, new } => (format!("replace {note}"), vec![*new], vec![*old]),
            Self::Move { note, folder } => (format!("move {note} {folder}"), vec![], vec![]),
            Self::Delete { note, seen, .. } => (format!("delete {note}"), vec![], seen.clone()),
            Self::Resolve { id, keep, given_up, .. } => {
                (format!("resolve {id} {keep}"), vec![], given_up.clone())
            }
            Self::Show(_) | Self::Conflicts | Self::Sync => (format!("{self:?}"), vec![], vec![]),
        };
        let is_deletion = matches!(self, Self::Delete { .. });
        Write { what: format!("{what} by {writer}"), adds, removes, is_deletion, outcome }
    }

    /// The resolution of `conflict` that keeps one of its sides, which `show` reads.
    pub(super) fn resolution(
        conflict: &Value,
        choice: usize,
        mut show: impl FnMut(String) -> Option<Value>,
    ) -> Option<Self> {
        let sides: Vec<_> = conflict["sides"].as_array()?.iter().map(text).collect();
        let mut marks = |side: &String| Some(Mark::all_in(show(side.clone())?["body"].as_str()?));
        let keep = sides.get(choice.checked_rem(sides.len())?)?.clone();
        let kept = marks(&keep)?;
        let mut given_up = sides.iter().map(&mut marks).collect::<Option<Vec<_>>>()?.concat();
        given_up.retain(|mark| !kept.contains(mark));
        Some(Self::Resolve { id: text(&conflict["id"]), keep, given_up })
    }
}

/// Titles are repeated in the derived files, so they hold no mark.
fn title(mark: Mark) -> String {
    format!("Fact {}", mark.number())
}

/// Most notes are spread over projects. The rest fill one folder until it has to be split.
fn folder(mark: Mark) -> String {
    match mark.number() % 31 {
        0..3 => ".".into(),
        project => format!("project-{project}"),
    }
}

pub(super) fn line(mark: Mark) -> String {
    format!("- {mark}\n")
}
