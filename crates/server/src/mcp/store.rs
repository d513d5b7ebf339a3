//! What the tools work on: a notebook here, or one behind another server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_api::{
    Conflicts, Context, ContextQuery, EditNote, FileContent, FileMeta, FileWrite, FileWritten,
    Hits, ListQuery, NewNote, Note, NoteList, Receipt, Resolution, Retraction, SearchQuery,
};
use cairn_notebook::{Handle, Scope};

use super::{Result, Workspace};
use crate::failure::bug;
use crate::review::or_proposed;

/// The largest file that `search_files` looks into, unless a setting says otherwise.
pub(super) const SEARCHED_BYTES: u64 = 1_000_000;

pub(super) trait Notes {
    fn create(&self, note: NewNote) -> Result<Receipt>;
    fn read(&self, reference: String) -> Result<Note>;
    fn list(&self, query: ListQuery) -> Result<NoteList>;
    fn search(&self, query: SearchQuery) -> Result<Hits>;
    fn context(&self, query: ContextQuery) -> Result<Context>;
    fn edit(&self, reference: String, edit: EditNote, etag: Option<String>) -> Result<Receipt>;
    fn retract(&self, reference: String, retraction: Retraction) -> Result<Receipt>;
    fn conflicts(&self) -> Result<Conflicts>;
    fn resolve(&self, id: String, resolution: Resolution) -> Result<Receipt>;
}

pub(super) trait Files {
    fn list(&self, under: Option<String>) -> Result<Vec<FileMeta>>;
    fn read(&self, path: String) -> Result<FileContent>;
    fn write(&self, path: String, bytes: Vec<u8>, how: FileWrite) -> Result<FileWritten>;
    fn delete(&self, path: String, how: FileWrite) -> Result<FileWritten>;
    /// The changes after `position`, which moves past them. It does not wait for any.
    fn changes(&self, position: &mut Position) -> Result<Changes>;
}

/// How far a subscriber has followed the changes.
#[derive(Clone, Default)]
pub(super) enum Position {
    #[default]
    Now,
    Cursor(String),
    /// The time and size of each file, and when to compare them again.
    Listing(Arc<HashMap<String, (u64, u64)>>, Instant),
}

pub(super) enum Changes {
    Paths(Vec<String>),
    /// Too many to name.
    Everything,
}

/// What one caller can reach just now.
pub(super) struct Store {
    pub(super) notes: Arc<dyn Notes>,
    pub(super) note_scopes: Vec<Scope>,
    pub(super) files: Arc<dyn Files>,
    pub(super) file_scopes: Vec<Scope>,
    /// Only where the notebook is on this machine.
    pub(super) checkouts: Option<(Arc<Handle>, Arc<Workspace>)>,
    /// Of the resources' URIs.
    pub(super) scheme: &'static str,
    pub(super) searched_bytes: u64,
}

impl Store {
    pub(super) fn local(handle: Handle, workspace: Arc<Workspace>) -> Self {
        let is_held = |scope: &Scope| handle.caller().grant.allows_somewhere(*scope);
        let scopes: Vec<_> = Scope::NAMED.into_iter().filter(is_held).collect();
        let handle = Arc::new(handle);
        Self {
            notes: handle.clone(),
            checkouts: Some((handle.clone(), workspace)),
            note_scopes: scopes.clone(),
            files: handle,
            file_scopes: scopes,
            scheme: "cairn",
            searched_bytes: SEARCHED_BYTES,
        }
    }

    /// The files whose paths come after `cursor`, in that order.
    pub(super) fn files_after(
        &self,
        under: Option<String>,
        cursor: Option<String>,
    ) -> Result<Vec<FileMeta>> {
        let mut files = self.files.list(under)?;
        files.retain(|file| Some(&file.name) > cursor.as_ref());
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }
}

/// Opens the store anew for each piece of work, so that a revoked token stops even a subscription.
#[derive(Clone)]
pub(super) struct Source(Arc<dyn Fn() -> Result<Store> + Send + Sync>);

impl Source {
    pub(super) fn new(open: impl Fn() -> Result<Store> + Send + Sync + 'static) -> Self {
        Self(Arc::new(open))
    }

    /// Runs blocking work. It goes on to its end even if the client cancels.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let open = self.0.clone();
        tokio::task::spawn_blocking(move || work(&open()?)).await.map_err(bug)?
    }
}

impl Notes for Handle {
    fn create(&self, note: NewNote) -> Result<Receipt> {
        self.create_note(note)
    }

    fn read(&self, reference: String) -> Result<Note> {
        self.read_note(reference)
    }

    fn list(&self, query: ListQuery) -> Result<NoteList> {
        self.list_notes(query)
    }

    fn search(&self, query: SearchQuery) -> Result<Hits> {
        Handle::search(self, query)
    }

    fn context(&self, query: ContextQuery) -> Result<Context> {
        Handle::context(self, query)
    }

    fn edit(&self, reference: String, edit: EditNote, etag: Option<String>) -> Result<Receipt> {
        self.edit_note(reference, edit, etag)
    }

    fn retract(&self, reference: String, retraction: Retraction) -> Result<Receipt> {
        self.retract_note(reference, retraction)
    }

    fn conflicts(&self) -> Result<Conflicts> {
        Handle::conflicts(self)
    }

    fn resolve(&self, id: String, resolution: Resolution) -> Result<Receipt> {
        Handle::resolve(self, id, resolution)
    }
}

impl Files for Handle {
    fn list(&self, under: Option<String>) -> Result<Vec<FileMeta>> {
        self.list_files(under)
    }

    fn read(&self, path: String) -> Result<FileContent> {
        self.read_file(path)
    }

    fn write(&self, path: String, bytes: Vec<u8>, how: FileWrite) -> Result<FileWritten> {
        or_proposed(how, |how| self.write_file(path.clone(), bytes.clone(), how))
    }

    fn delete(&self, path: String, how: FileWrite) -> Result<FileWritten> {
        or_proposed(how, |how| self.delete_file(path.clone(), how))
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
