//! What a client asks before it starts.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use cairn_rules::Scope;
use serde_json::json;

use super::request::{Answer, Visitor, text};
use crate::daemon::Daemon;

/// The version that has conditional writes and reconcile.
const SYNC_PROTOCOL: u32 = 2;

/// Only the folder's name: a ping needs no token, and the rest would say where it lies.
fn space_name(daemon: &Daemon) -> String {
    let name = daemon.tokens.host().location().file_name();
    name.unwrap_or_default().to_string_lossy().into()
}

pub(super) fn space_headers(daemon: &Daemon) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("x-space-path", text(&space_name(daemon)));
    headers.insert("cache-control", text("no-cache"));
    headers
}

/// Whether this server makes the commits.
pub(super) fn revision_mode(daemon: &Daemon) -> &'static str {
    if daemon.tokens.host().is_read_only() { "unmanaged" } else { "managed" }
}

pub(super) async fn ping(State(daemon): State<Daemon>) -> impl IntoResponse {
    let version = concat!("cairn ", env!("CARGO_PKG_VERSION"));
    (space_headers(&daemon), [("x-server-version", version)], "OK")
}

pub(super) async fn config(Visitor(access): Visitor, State(daemon): State<Daemon>) -> Answer {
    let grant = access.run(|notebook| Ok(notebook.caller().grant.clone())).await?;
    let name = space_name(&daemon);
    let config = json!({
        "spaceFolderPath": text(&name).to_str().unwrap_or_default(),
        "spaceName": name,
        "indexPage": "NOTEBOOK",
        "shellBackend": "noop",
        "readOnly": !grant.allows_somewhere(Scope::Write),
        "logPush": false,
        "enableClientEncryption": false,
        "accountManaged": false,
        "disableServiceWorker": false,
        "ephemeralStorage": false,
        "syncProtocolVersion": SYNC_PROTOCOL,
        "revisions": revision_mode(&daemon),
    });
    Ok((space_headers(&daemon), Json(config)).into_response())
}

/// Who else has a token is the owner's to know, so callers are shown only themselves.
pub(super) async fn accounts(Visitor(access): Visitor) -> Answer<impl IntoResponse> {
    let name = access.run(|notebook| Ok(notebook.caller().name.clone())).await?;
    Ok(Json(json!([{"username": name, "fullName": name, "me": true}])))
}
