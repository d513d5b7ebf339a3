//! The event stream, without ids: a reader who falls behind is told to list the files again.

use axum::extract::State;
use axum::http::request::Parts;
use axum::response::sse;
use cairn_api::{Action, Event, Events, Origin, OriginKind};
use serde_json::{Value, json};

use super::request::{Answer, Visitor, is_listed, revision};
use crate::daemon::Daemon;
use crate::reader::{Backlog, Reader, Turn};

pub(super) async fn follow(_: Visitor, State(daemon): State<Daemon>, request: Parts) -> Answer {
    let write = |turn| match turn {
        Turn::Open(_) => vec![sse::Event::default().comment("open")],
        Turn::News(page) => changes(&page),
        // Browsers drop an event that has no data.
        Turn::Ping(_) => vec![sse::Event::default().event("ping").data("{}")],
    };
    Ok(Reader::new(daemon, request, None, Backlog::Resync).stream(write).await?)
}

fn changes(page: &Events) -> Vec<sse::Event> {
    let resync = page.resync.then(|| json!({"name": "", "action": "resync", "lastModified": 0}));
    let changes = page.events.iter().filter(|event| is_listed(&event.path)).map(change);
    let event = |change: Value| sse::Event::default().data(change.to_string());
    resync.into_iter().chain(changes).map(event).collect()
}

fn change(event: &Event) -> Value {
    let is_deleted = event.action == Action::Delete;
    let modified = if is_deleted { 0 } else { event.last_modified };
    let mut change = json!({"name": event.path, "action": event.action, "lastModified": modified});
    if !is_deleted || event.origin.as_ref().is_some_and(|origin| origin.kind == OriginKind::User) {
        change["revision"] = revision(&event.etag, event.size, event.last_modified);
        if let Some(known) = &event.origin {
            change["origin"] = origin(known);
        }
    }
    change
}

fn origin(known: &Origin) -> Value {
    let mut origin = json!({"kind": known.kind, "displayName": known.name});
    for (field, hint) in [("clientId", &known.client_id), ("source", &known.source)] {
        if let Some(hint) = hint {
            origin[field] = hint.as_str().into();
        }
    }
    origin
}
