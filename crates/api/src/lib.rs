//! Requests, responses and a client for Cairn's JSON API: the only crate meant for other programs.
//!
//! The same shapes travel over HTTP, come out of `cairn --json` and are the structured results of
//! the MCP tools. Each can gain fields in a later release, so build one from its `default()` and
//! the setter named after each field.
//!
//! ```no_run
//! use cairn_api::{Client, NewNote};
//!
//! let cairn = Client::new("http://127.0.0.1:7171", "TOKEN");
//! let note = NewNote::default().title("Deploys need the VPN").body("Connect first.");
//! let receipt = cairn.create_note(&note)?;
//! assert_eq!(cairn.read_note(&receipt.id)?.body, "Connect first.");
//! # Ok::<(), cairn_api::Error>(())
//! ```

/// Declares a wire type, with what each of them needs in order to grow compatibly.
macro_rules! wire {
    ($($(#[$attribute:meta])* pub struct $name:ident $fields:tt)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[derive(derive_setters::Setters, utoipa::ToSchema)]
        #[setters(into)]
        #[non_exhaustive]
        $(#[$attribute])*
        pub struct $name $fields
    )*};
}

mod browse;
mod checkout;
#[cfg(feature = "client")]
mod client;
mod conflict;
mod context;
mod define;
mod error;
mod event;
mod evidence;
mod file;
mod history;
mod import;
mod lenient;
mod note;
mod operations;
mod proposal;
mod recall;
mod reconcile;
mod revision;
mod route;
mod search;
mod status;
mod undo;
mod write;

pub use browse::{
    AuthorsWrites, ConflictPage, Facets, Fate, FolderRow, Followed, HitsPage, NotePage, NoteSet,
    Part, RecentWrite, Waiting, Window,
};
pub use cairn_error::{ErrorCode, Step};
pub use checkout::{
    Checkout, CheckoutError, CheckoutFile, CheckoutResult, Faulty, Lines, Recovery,
};
#[cfg(feature = "client")]
pub use client::Client;
pub use conflict::{Conflict, ConflictType, Conflicts, Resolution};
pub use context::{Context, ContextItem, ContextQuery};
pub use define::{Effect, Needs};
pub use error::{Error, ErrorBody};
pub use event::{Action, Event, Events, Origin, OriginKind};
pub use evidence::{
    Audit, AuditQuery, Cited, Confirmation, Evidence, Finding, FindingType, cautions,
};
pub use file::{FileContent, FileMeta, FileWrite, FileWritten};
pub use history::{Diff, DiffQuery, Log, LogEntry, LogQuery};
pub use import::{Import, ImportReport, Imported, Remark, SourceFile};
pub use note::{Links, ListQuery, Note, NoteList, State, Summary, Tag, TagQuery, Tags};
pub use operations::{Operations, Reply, Request, routes};
pub use proposal::{
    Proposal, ProposalDetail, Proposals, ProposedAction, ProposedChange, Rejection, ReplacedNote,
    Review, Reviewed,
};
pub use recall::{Correction, Recall, Recalled, Strengths, WeighedHits};
pub use reconcile::{Reconcile, Reconciled, Reconciliation};
pub use revision::{
    Comparison, FileChange, FileStatus, Moment, Revision, RevisionQuery, Revisions,
};
pub use route::{Description, Incoming, Route};
pub use search::{Hit, Hits, SearchQuery};
pub use status::{IndexReport, LeftOut, Publishing, Status, SyncOptions, SyncReport, Warning};
pub use undo::{Undo, Undone};
pub use write::{
    Claim, Edit, EditNote, NewNote, NewNotes, Receipt, Receipts, Replacement, Retraction,
    WriteOptions,
};

/// How many files [`Operations::list_files`] gives at most.
pub const FILES_AT_ONCE: usize = 5000;
