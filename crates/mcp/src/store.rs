//! What the tools work on: a notebook here, or one behind another server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_api::{FileContent, FileMeta, FileWrite, FileWritten, Operations};
use cairn_host::Handle;
use cairn_rules::{Grant, Scope};

use crate::error::Result;
use crate::workspace::Workspace;

/// With no host, since some clients would take a path's first name for one, and change its case.
pub const URI_START: &str = "cairn:///";

/// The largest file that `search_files` looks into, unless a setting says otherwise.
pub(crate) const SEARCHED_BYTES: u64 = 1_000_000;

pub(crate) type Listing = Box<dyn Iterator<Item = Result<FileMeta>>>;

pub(crate) trait Files {
    /// The files whose paths come after `cursor`, in that order.
    fn list(&self, under: Option<String>, cursor: Option<String>) -> Result<Listing>;
    fn read(&self, path: String) -> Result<FileContent>;
    fn write(&self, path: String, bytes: Vec<u8>, how: FileWrite) -> Result<FileWritten>;
    fn delete(&self, path: String, how: FileWrite) -> Result<FileWritten>;
    /// The changes after `position`, which moves past them. It does not wait for any.
    fn changes(&self, position: &mut Position) -> Result<Changes>;
}

/// How far a subscriber has followed the changes.
#[derive(Clone, Default)]
pub(crate) enum Position {
    #[default]
    Now,
    Cursor(String),
    /// The time and size of each file, and when to compare them again.
    Listing(Arc<HashMap<String, (u64, u64)>>, Instant),
}

pub(crate) enum Changes {
    Paths(Vec<String>),
    /// Too many to name.
    Everything,
}

/// Opens the notebook that a call names.
pub(crate) type ByName = Box<dyn Fn(&str) -> Result<Arc<dyn Operations>> + Send + Sync>;

/// What one caller can reach just now.
pub(crate) struct Store {
    pub(crate) notes: Arc<dyn Operations>,
    /// The way to the user's other notebooks, where the agent runs on their machine.
    pub(crate) others: Option<ByName>,
    pub(crate) note_scopes: Vec<Scope>,
    pub(crate) files: Arc<dyn Files>,
    pub(crate) file_scopes: Vec<Scope>,
    /// Only where the notebook is on this machine.
    pub(crate) checkouts: Option<(Result<Arc<Handle>>, Arc<Workspace>)>,
    /// The server has not been reached yet, and may turn out to have more tools.
    pub(crate) is_provisional: bool,
    /// What comes before the path in a resource's URI.
    pub(crate) uri_start: &'static str,
    pub(crate) searched_bytes: u64,
}

impl Store {
    pub(crate) fn of_one(handle: Handle, workspace: Arc<Workspace>) -> Self {
        let (scopes, handle) = (scopes_in(&handle.caller().grant), Arc::new(handle));
        Self {
            notes: handle.clone(),
            others: None,
            checkouts: Some((Ok(handle.clone()), workspace)),
            note_scopes: scopes.clone(),
            files: handle,
            file_scopes: scopes,
            is_provisional: false,
            uri_start: URI_START,
            searched_bytes: SEARCHED_BYTES,
        }
    }
}

pub(crate) fn scopes_in(grant: &Grant) -> Vec<Scope> {
    Scope::NAMED.into_iter().filter(|scope| grant.allows_somewhere(*scope)).collect()
}

/// Opens the store anew for each piece of work, so that a revoked token stops even a subscription.
#[derive(Clone)]
pub(crate) struct Source(Arc<dyn Fn() -> Result<Store> + Send + Sync>);

impl Source {
    pub(crate) fn new(open: impl Fn() -> Result<Store> + Send + Sync + 'static) -> Self {
        Self(Arc::new(open))
    }

    /// Runs blocking work. It goes on to its end even if the client cancels.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let open = self.0.clone();
        tokio::task::spawn_blocking(move || work(&open()?))
            .await
            .map_err(cairn_error::Error::bug)?
    }
}

impl Files for Handle {
    fn list(&self, under: Option<String>, cursor: Option<String>) -> Result<Listing> {
        Ok(Box::new(self.files(under, cursor)))
    }

    fn read(&self, path: String) -> Result<FileContent> {
        self.read_file(path)
    }

    fn write(&self, path: String, bytes: Vec<u8>, how: FileWrite) -> Result<FileWritten> {
        how.or_proposed(|how| self.write_file(path.clone(), bytes.clone(), how))
    }

    fn delete(&self, path: String, how: FileWrite) -> Result<FileWritten> {
        how.or_proposed(|how| self.delete_file(path.clone(), how))
    }

    fn changes(&self, position: &mut Position) -> Result<Changes> {
        let after = if let Position::Cursor(cursor) = position { Some(&*cursor) } else { None };
        let mut batch = self.events(after.cloned(), Duration::ZERO)?;
        if batch.more {
            batch = self.events(None, Duration::ZERO)?.resync(true);
        }
        *position = Position::Cursor(batch.cursor);
        let paths = batch.events.into_iter().map(|event| event.path).collect();
        Ok(if batch.resync { Changes::Everything } else { Changes::Paths(paths) })
    }
}
