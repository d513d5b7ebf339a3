//! The way in: a notebook, and handles on it that each carry one caller's grant.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cairn_api::{Comparison, Moment, Reconcile, Reconciled, RevisionQuery, Revisions};
use cairn_api::{
    Conflicts, Context, ContextQuery, EditNote, Hits, IndexReport, Links, ListQuery, Log, LogQuery,
    NewNote, Note, NoteList, Receipt, Resolution, Retraction, SearchQuery, Status, SyncOptions,
    SyncReport, WriteOptions,
};
use cairn_api::{Events, FileContent, FileMeta, FileWrite, FileWritten};
use cairn_api::{ProposalDetail, Proposals, Review, Reviewed};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checkout::CheckoutResult;
use crate::error::{Error, Result};
use crate::idempotency::fresh_key;
use crate::operation::Session;
use crate::place::Place;
use crate::seat::{Reached, Seat};
use crate::settings::Settings;
use crate::{Activity, Dossier, Folder, Waiting};
use crate::{Caller, Grant, Options, Publishing, Tokens};

/// An open notebook. Clones share it.
#[derive(Clone)]
pub struct Notebook {
    pub(crate) seat: Arc<Seat>,
}

/// One caller's access to a notebook. Its methods block until the work is done.
#[derive(Clone)]
pub struct Handle {
    pub(crate) seat: Arc<Seat>,
    caller: Caller,
}

impl Notebook {
    /// Opens the notebook that `folder` is in. A daemon becomes the writer at once; any other
    /// process does when it first needs one and finds none.
    pub fn open(folder: &Path, options: Options) -> Result<Self, cairn_api::Error> {
        Ok(Self { seat: Seat::new(folder, options)? })
    }

    /// The top of the notebook.
    pub fn location(&self) -> &Path {
        self.seat.repo.location()
    }

    /// The person at this machine, who could as well change the files by hand.
    pub fn owner(&self) -> Caller {
        let (name, email) = Settings(&self.seat.repo).identity();
        Caller { name, email, grant: Grant::everything(), is_guest: false }
    }

    /// Whether it was opened by an observer, whose every handle can only read.
    pub fn is_read_only(&self) -> bool {
        self.seat.options.role == crate::Role::Observer
    }

    /// Access on behalf of `caller`.
    pub fn handle(&self, mut caller: Caller) -> Handle {
        if self.is_read_only() {
            caller.grant = caller.grant.within(&Grant::reading());
        }
        Handle { seat: self.seat.clone(), caller }
    }

    /// The tokens that open this notebook over HTTP. `owners` is a token for [`Self::owner`];
    /// without it one is kept in a private file.
    pub fn tokens(&self, owners: Option<String>) -> Result<Tokens, cairn_api::Error> {
        Ok(Tokens::load(self.clone(), owners)?)
    }

    /// Fails once the notebook was deleted, moved or replaced, as every call does from then on.
    /// A process that stays asks often, since this is also what frees a moved notebook's lock.
    pub fn check_in_place(&self) -> Result<(), cairn_api::Error> {
        Ok(self.seat.check_in_place()?)
    }

    /// Stops waiting for the remote, so that the requests under way finish soon.
    pub fn interrupt(&self) {
        self.seat.interrupt();
    }

    /// Lets plain git catch up, and gives up the lock. Without this nothing is lost, but git sees
    /// the last writes only after the next start.
    pub fn close(&self) -> Result<(), cairn_api::Error> {
        self.seat.leaving.store(true, Ordering::SeqCst);
        Ok(self.seat.close()?)
    }
}

/// Declares each operation once: its method on [`Handle`], how it travels to another process's
/// writer, and how that one runs it. After `=>` come the write options among its arguments.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty $(=> $options:expr)?;)*) => {
        #[derive(Serialize, Deserialize)]
        #[expect(non_camel_case_types, reason = "each variant is named after its method")]
        #[allow(clippy::large_enum_variant, reason = "a request is made once and moved rarely")]
        pub(crate) enum Request {
            $($name { $($argument: $type),* },)*
        }

        impl Request {
            pub(crate) fn run(self, session: &Session) -> Result<Value> {
                match self {
                    $(Self::$name { $($argument),* } => {
                        let output = session.$name($($argument),*).map_err(|it| session.censor(it))?;
                        serde_json::to_value(output).map_err(Error::internal)
                    })*
                }
            }

            /// A forwarded write is sent again if the writer dies, so it needs a key.
            #[allow(unused_variables, unreachable_code)]
            pub(crate) fn ensure_key(&mut self) -> Option<String> {
                match self {
                    $(Self::$name { $($argument),* } => {
                        $(return Some($options.idempotency_key.get_or_insert_with(fresh_key).clone());)?
                        None
                    })*
                }
            }
        }

        impl Handle {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $type),*) -> Result<$output, cairn_api::Error> {
                if let Reached::Here(engine) = self.seat.reach()? {
                    let session = Session { engine: &engine, caller: &self.caller };
                    let output = session.$name($($argument),*);
                    return Ok(output.map_err(|it| self.seat.explain(session.censor(it)))?);
                }
                let request = Request::$name { $($argument),* };
                let value = self.seat.forward(&self.caller, request)?;
                Ok(serde_json::from_value(value).map_err(Error::internal)?)
            }
        )*}
    };
}

operations! {
    /// Adds a note, or supersedes others with it.
    fn create_note(note: NewNote) -> Receipt;
    /// Withdraws a fact with a tombstone note.
    fn retract_note(reference: String, retraction: Retraction) -> Receipt;
    /// Edits a note through the queue.
    fn edit_note(reference: String, edit: EditNote, if_match: Option<String>) -> Receipt => edit.options;
    /// Deletes a file through the queue.
    fn delete_note(reference: String, options: WriteOptions, if_match: Option<String>) -> Receipt => options;
    /// Reads a note.
    fn read_note(reference: String) -> Note;
    /// Lists one page of notes.
    fn list_notes(query: ListQuery) -> NoteList;
    /// Finds the notes that best answer a query.
    fn search(query: SearchQuery) -> Hits;
    /// Says what an agent should know now.
    fn context(query: ContextQuery) -> Context;
    /// Lists a note's links and backlinks.
    fn links(reference: String) -> Links;
    /// Reads a note with a bounded part of what is around it.
    fn dossier(reference: String) -> Dossier;
    /// Lists one page of what is directly in a folder.
    fn folder(path: String, after: Option<String>) -> Folder;
    /// Lists the latest writes, newest first.
    fn activity() -> Vec<Activity>;
    /// Counts what waits for a person's choice.
    fn waiting() -> Waiting;
    /// Lists one page of history.
    fn log(query: LogQuery) -> Log;
    /// Lists every file, or those in one folder, in path order.
    fn list_files(under: Option<String>) -> Vec<FileMeta>;
    /// Reads a whole file, named by its exact path.
    fn read_file(path: String) -> FileContent;
    /// Makes or replaces a whole file. Like an editor, it may rewrite a fact.
    fn write_file(path: String, bytes: Vec<u8>, how: FileWrite) -> FileWritten => how;
    /// Deletes a file, named by its exact path.
    fn delete_file(path: String, how: FileWrite) -> FileWritten => how;
    /// Writes an edited text, merged with whatever happened to the file since it was read.
    fn reconcile(path: String, edit: Reconcile, how: FileWrite) -> Reconciled;
    /// Lists one page of the notebook's or a file's commits, with line counts.
    fn revisions(query: RevisionQuery) -> Revisions;
    /// Lists the files that differ between two moments.
    fn compare(from: Moment, to: Moment) -> Comparison;
    /// Reads a file as it was.
    fn read_revision(path: String, at: Moment) -> FileContent;
    /// Shows how a file changed, as a unified diff; empty if it did not.
    fn diff_file(path: String, from: Moment, to: Moment) -> String;
    /// Commits people's saves now, and says whether there were any.
    fn commit_saves() -> bool;
    /// One turn of [`Self::events`], which waits a fraction of a second at most.
    fn next_events(after: Option<String>, wait: Duration) -> Events;
    /// [`Self::pull`], with the failures to reach the writer kept apart.
    fn pull_at_writer(folder: PathBuf) -> CheckoutResult;
    /// The same for [`Self::commit`].
    fn commit_at_writer(folder: PathBuf, message: String) -> CheckoutResult;
    /// Lists the open proposals, fetching them first if nothing does so in the background.
    fn proposals() -> Proposals;
    /// Shows what a proposal would change.
    fn proposal(id: String) -> ProposalDetail;
    /// Merges a proposal into the shared branch, or fails and changes nothing.
    fn accept(id: String, review: Review) -> Reviewed;
    /// Closes a proposal without taking it.
    fn reject(id: String, review: Review) -> Reviewed;
    /// Lists the open conflicts.
    fn conflicts() -> Conflicts;
    /// Settles a conflict through the queue.
    fn resolve(id: String, resolution: Resolution) -> Receipt => resolution.options;
    /// Commits people's changes, fetches, merges and pushes.
    fn sync(options: SyncOptions) -> SyncReport;
    /// Pushes what is unpublished, unless a daemon is the writer and will.
    fn publish() -> ();
    /// Says how a write that is not published yet will be.
    fn publishing() -> Publishing;
    /// Says how the notebook is doing.
    fn status() -> Status;
    /// The writer's measurements, as OpenMetrics text.
    fn metrics() -> String;
    /// Rebuilds the derived files, or with `check` only compares them with a rebuild.
    fn index(check: bool) -> IndexReport;
}

impl Request {
    /// Whether it changes notes.
    pub(crate) fn is_write(&self) -> bool {
        matches!(
            self,
            Self::create_note { .. }
                | Self::retract_note { .. }
                | Self::edit_note { .. }
                | Self::delete_note { .. }
                | Self::write_file { .. }
                | Self::delete_file { .. }
                | Self::reconcile { .. }
                | Self::commit_at_writer { .. }
                | Self::accept { .. }
                | Self::reject { .. }
                | Self::resolve { .. }
        )
    }
}

impl Handle {
    pub(crate) fn is_leaving(&self) -> bool {
        self.seat.leaving.load(Ordering::SeqCst)
    }

    /// The branch that is checked out here, if that is not the shared one. `HEAD` if none is.
    pub fn other_branch(&self) -> Option<String> {
        let Place { repo, branch, .. } = Place::find(self.seat.repo.location()).ok()?;
        let current = repo.root().map(|_| repo.current_branch().unwrap_or_else(|| "HEAD".into()));
        current.filter(|current| *current != branch)
    }

    /// Who this handle acts for.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }
}
