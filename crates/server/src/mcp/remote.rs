//! Serving the notebook of another server.
//!
//! That server enforces its token's grant. A narrower one given here can be kept to only by
//! checking paths, and a note tool's reach (an id, a search, the backlinks) is not a path. So a
//! note tool is offered only if its scope is not narrowed at all.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cairn_api::{
    Client, Conflicts, Context, ContextQuery, Edit, EditNote, Error, ErrorCode, Hits, ListQuery,
    NewNote, Note, NoteList, Receipt, Resolution, Retraction, SearchQuery,
};
use cairn_notebook::{Grant, Scope};

use super::Result;
use super::space::Space;
use super::store::{Notes, SEARCHED_BYTES, Source, Store};

/// A Cairn daemon or a SilverBullet server, and how much of it to offer.
pub struct Remote {
    /// Where its routes start.
    pub url: String,
    /// Its bearer token, unless it is open.
    pub token: Option<String>,
    /// What to keep to, within what the token allows.
    pub grant: Grant,
    /// The folder that the tools' paths are relative to; empty for the top.
    pub base: String,
    /// Of the resources' URIs.
    pub scheme: &'static str,
    /// For each request.
    pub timeout: Duration,
    /// What to call itself.
    pub user_agent: String,
    /// The largest file that `search_files` looks into, if not the usual.
    pub searched_bytes: Option<u64>,
}

impl Remote {
    /// Which tools the grant rules out although it has their scope, and why.
    pub fn limitation(&self) -> Option<&'static str> {
        if self.grant.allows_somewhere(Scope::Read) && !self.keeps_to(Scope::Read) {
            return Some(
                "only the file tools are offered, as only they can be kept to a prefix on \
                another server (a Cairn token with that prefix gives every tool)",
            );
        }
        (self.grant.allows_somewhere(Scope::Write) && !self.keeps_to(Scope::Write)).then_some(
            "only the file tools write, as only they can be kept to this grant on another \
            server (a Cairn token with that grant gives every tool)",
        )
    }

    /// A receipt shows other notes, so writing notes takes reading everywhere too.
    fn keeps_to(&self, scope: Scope) -> bool {
        self.grant.allows_everywhere(scope) && self.grant.allows_everywhere(Scope::Read)
    }

    pub(super) fn connect(self) -> Source {
        let note_scopes: Vec<_> =
            Scope::NAMED.into_iter().filter(|it| self.keeps_to(*it)).collect();
        // The file API makes no proposals.
        let file_scopes: Vec<_> =
            Scope::ALL.into_iter().filter(|it| self.grant.allows_somewhere(*it)).collect();
        let client = Client::new(&self.url, self.token.as_deref().unwrap_or_default());
        let daemon = Arc::new(Daemon {
            client: client.with_terms(self.timeout, &self.user_agent),
            may_delete: self.keeps_to(Scope::Delete),
            must_propose: !self.keeps_to(Scope::Write),
        });
        let (scheme, searched_bytes) = (self.scheme, self.searched_bytes.unwrap_or(SEARCHED_BYTES));
        let space = Arc::new(Space::new(self));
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
                note_scopes: if has_notes { note_scopes.clone() } else { Vec::new() },
                checkouts: None,
                files: space.clone(),
                file_scopes: file_scopes.clone(),
                scheme,
                searched_bytes,
            })
        })
    }
}

struct Daemon {
    client: Client,
    may_delete: bool,
    must_propose: bool,
}

impl Daemon {
    fn check(&self, removes_a_file: bool) -> Result<()> {
        if removes_a_file && !self.may_delete && !self.must_propose {
            let next = "ask the notebook's owner for a wider grant";
            return Err(Error::new(ErrorCode::Forbidden, "this needs the scope delete", next));
        }
        Ok(())
    }
}

impl Notes for Daemon {
    fn create(&self, mut note: NewNote) -> Result<Receipt> {
        note.options.propose |= self.must_propose;
        self.client.create_note(&note)
    }

    fn read(&self, reference: String) -> Result<Note> {
        self.client.read_note(&reference)
    }

    fn list(&self, query: ListQuery) -> Result<NoteList> {
        self.client.list_notes(&query)
    }

    fn search(&self, query: SearchQuery) -> Result<Hits> {
        self.client.search(&query)
    }

    fn context(&self, query: ContextQuery) -> Result<Context> {
        self.client.context(&query)
    }

    fn edit(&self, reference: String, mut edit: EditNote, etag: Option<String>) -> Result<Receipt> {
        edit.options.propose |= self.must_propose;
        self.check(matches!(edit.edit, Edit::Move { .. }))?;
        self.client.edit_note(&reference, &edit, etag.as_deref())
    }

    fn retract(&self, reference: String, mut retraction: Retraction) -> Result<Receipt> {
        retraction.options.propose |= self.must_propose;
        self.client.retract_note(&reference, &retraction)
    }

    fn conflicts(&self) -> Result<Conflicts> {
        self.client.conflicts()
    }

    fn resolve(&self, id: String, mut resolution: Resolution) -> Result<Receipt> {
        resolution.options.propose |= self.must_propose;
        self.check(resolution.delete)?;
        self.client.resolve(&id, &resolution)
    }
}
