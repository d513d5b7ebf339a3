//! The way to a [`Remote`] server: its JSON API for notes, and its file API for files.

use std::sync::{Arc, OnceLock};

use cairn_api::{Client, Edit, Error, ErrorCode, Operations, Reply, Request};
use cairn_rules::Scope;

use crate::remote::Remote;
use crate::space::Space;
use crate::store::{SEARCHED_BYTES, Source, Store};

pub(crate) fn connect(remote: Remote) -> Source {
    let note_scopes: Vec<_> =
        Scope::NAMED.into_iter().filter(|scope| remote.keeps_to(*scope)).collect();
    // The file API makes no proposals.
    let file_scopes: Vec<_> =
        Scope::ALL.into_iter().filter(|scope| remote.grant.allows_somewhere(*scope)).collect();
    let client = Client::new(&remote.url, remote.token.as_deref().unwrap_or_default());
    let daemon = Arc::new(Daemon {
        client: client.with_terms(remote.timeout, &remote.user_agent),
        may_delete: remote.keeps_to(Scope::Delete),
        must_propose: !remote.keeps_to(Scope::Write),
    });
    let (uri_start, searched_bytes) =
        (remote.uri_start, remote.searched_bytes.unwrap_or(SEARCHED_BYTES));
    let space = Arc::new(Space::new(remote));
    let known = OnceLock::new();
    Source::new(move || {
        let is_cairn = || match known.get() {
            Some(is_cairn) => *is_cairn,
            // A server that is down now is asked again by the next request.
            None => space.is_cairn().is_some_and(|is_cairn| *known.get_or_init(|| is_cairn)),
        };
        let has_notes = !note_scopes.is_empty() && is_cairn();
        Ok(Store {
            notes: daemon.clone(),
            others: None,
            is_provisional: !note_scopes.is_empty() && known.get().is_none(),
            note_scopes: if has_notes { note_scopes.clone() } else { Vec::new() },
            checkouts: None,
            files: space.clone(),
            file_scopes: file_scopes.clone(),
            uri_start,
            searched_bytes,
        })
    })
}

/// A Cairn daemon, kept to a grant that may be narrower than its token's.
struct Daemon {
    client: Client,
    may_delete: bool,
    must_propose: bool,
}

impl Operations for Daemon {
    fn call(&self, mut request: Request) -> Result<Reply, Error> {
        let removes_a_file = match &request {
            Request::edit_note { edit, .. } => matches!(edit.edit, Edit::Move { .. }),
            Request::resolve { resolution, .. } => resolution.delete,
            // Which files it would remove is not known until it is made.
            Request::undo { undo } => !undo.dry_run,
            other => matches!(other, Request::delete_note { .. }),
        };
        if removes_a_file && !self.may_delete && !self.must_propose {
            let next = "ask the notebook's owner for a wider grant";
            return Err(Error::new(ErrorCode::Forbidden, "this needs the scope delete", next));
        }
        if let Some(options) = request.options() {
            options.propose |= self.must_propose;
        }
        self.client.call(request)
    }
}
