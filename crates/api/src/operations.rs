//! Every operation, defined once. Its route and description, its forwarding to the writer, the check
//! of its caller's scope and its method on the client and on a handle all follow from its line here.

use std::path::PathBuf;
use std::time::Duration;

use crate::define::operations;
use crate::*;

operations! {
    // A line gives the signature, the `Effect`, what the caller's grant `Needs`, and the route. Each
    // argument says where it travels: `path`, `query`, `body`, `optional_body` or `if_match`. `as`
    // gives OpenAPI another name for it, and `options` says where a write has its `WriteOptions`.
    served {
        /// Adds a note, or supersedes others with it.
        fn create_note(body note: NewNote) -> Receipt,
            Adds, needs WriteOrPropose, POST "/notes", options note.options;
        /// Adds several notes in one commit, or none of them.
        fn create_notes(body batch: NewNotes) -> Receipts,
            Adds, needs WriteOrPropose, POST "/batch", options batch.options;
        /// Withdraws a fact with a tombstone note.
        fn retract_note(path reference: String, body retraction: Retraction) -> Receipt,
            Adds, needs WriteOrPropose, POST "/notes/{ref}/retract", options retraction.options;
        /// Edits a note, provided that its `etag` is `if_match`, if that is given.
        fn edit_note(path reference: String, body edit: EditNote, if_match if_match: Option<String>) -> Receipt,
            Changes, needs WriteOrPropose, POST "/notes/{ref}/edits", options edit.options;
        /// Has a note that exists supersede others.
        fn supersede_by(path reference: String, body replacement: Replacement) -> Receipt,
            Changes, needs WriteOrPropose, POST "/notes/{ref}/supersede", options replacement.options;
        /// Says that a note still holds, and renews its evidence.
        fn confirm_note(path reference: String, optional_body confirmation: Confirmation) -> Receipt,
            Changes, needs WriteOrPropose, POST "/notes/{ref}/confirm", options confirmation.options;
        /// Takes a task, unless someone on any machine has; or gives it back.
        fn claim_task(path reference: String, optional_body claim: Claim) -> Receipt,
            Changes, needs Write, POST "/notes/{ref}/claim", options claim.options;
        /// Marks a task as done.
        fn finish_task(path reference: String, optional_body options: WriteOptions) -> Receipt,
            Changes, needs WriteOrPropose, POST "/notes/{ref}/done", options *options;
        /// Takes writes back, in one new commit.
        fn undo(body undo: Undo) -> Undone,
            Changes, needs WriteOrPropose, POST "/undo", options undo.options;
        /// Deletes a note, provided that its `etag` is `if_match`, if that is given.
        fn delete_note(path reference: String, query options: WriteOptions, if_match if_match: Option<String>) -> Receipt,
            Changes, needs DeleteOrPropose, DELETE "/notes/{ref}", options *options;
        /// Reads a note.
        fn read_note(path reference: String) -> Note, Reads, needs Nothing, GET "/notes/{ref}";
        /// Lists one page of notes.
        fn list_notes(query query: ListQuery) -> NoteList, Reads, needs Nothing, GET "/notes";
        /// Lists a note's links and backlinks.
        fn links(path reference: String) -> Links, Reads, needs Nothing, GET "/notes/{ref}/links";
        /// Shows a note's last change, or how a fact differs from the one before or after it.
        fn diff(path reference: String, query query: DiffQuery) -> Diff, Reads, needs Nothing, GET "/notes/{ref}/diff";
        /// Lists the tags in use.
        fn tags(query query: TagQuery) -> Tags, Reads, needs Nothing, GET "/tags";
        /// Finds the notes that best answer a query.
        fn search(query query: SearchQuery) -> Hits, Reads, needs Nothing, GET "/search";
        /// Says what an agent should know now.
        fn context(query query: ContextQuery) -> Context, Reads, needs Nothing, GET "/context";
        /// Lists the notes that need a look.
        fn audit(query query: AuditQuery) -> Audit, Reads, needs Nothing, GET "/audit";
        /// Lists one page of history, newest first.
        fn log(query query: LogQuery) -> Log, Reads, needs Nothing, GET "/log";
        /// Lists the open conflicts.
        fn conflicts() -> Conflicts, Reads, needs Nothing, GET "/conflicts" as list_conflicts;
        /// Resolves a conflict.
        fn resolve(path id: String, body resolution: Resolution) -> Receipt,
            Changes, needs WriteOrPropose, POST "/conflicts/{id}/resolve" as resolve_conflict,
            options resolution.options;
        /// Lists the open proposals, and the latest that were rejected.
        fn proposals() -> Proposals, Maintains, needs Nothing, GET "/proposals" as list_proposals;
        /// Shows what a proposal would change.
        fn proposal(path id: String) -> ProposalDetail,
            Maintains, needs Nothing, GET "/proposals/{id}" as read_proposal;
        /// Makes a proposal part of the notebook, or fails and changes nothing.
        fn accept(path id: String, optional_body review: Review) -> Reviewed,
            Changes, needs Write, POST "/proposals/{id}/accept" as accept_proposal;
        /// Closes a proposal without taking it.
        fn reject(path id: String, optional_body review: Review) -> Reviewed,
            Changes, needs Propose, POST "/proposals/{id}/reject" as reject_proposal;
        /// Commits edits in the folder, fetches, merges and pushes.
        fn sync(optional_body options: SyncOptions) -> SyncReport, Maintains, needs Propose, POST "/sync";
        /// Says how the notebook is doing.
        fn status() -> Status, Reads, needs Nothing, GET "/status";
        /// Compares the derived files with a rebuild.
        fn check_index() -> IndexReport, Maintains, needs Everything, GET "/index";
        /// Rebuilds the derived files.
        fn rebuild_index() -> IndexReport, Maintains, needs Everything, POST "/index";
    }
    // These are for the other doors, and have no route of the JSON API.
    local {
        /// Reads a note with a bounded part of what is around it.
        fn note_page(reference: String) -> NotePage, Reads, needs Nothing;
        /// Lists what is directly in a folder, or in a `family` of dotted names there.
        fn folder_page(path: String, family: String, window: Window) -> Part<FolderRow>, Reads, needs Nothing;
        /// Lists a part of a set of notes.
        fn notes_in(set: NoteSet, window: Window) -> Part<Summary>, Reads, needs Nothing;
        /// Says where each of these links leads from a note. One is `[[…]]` or `(…)`, as it was typed.
        fn follow_links(from: String, links: Vec<String>) -> Vec<Option<Followed>>, Reads, needs Nothing;
        /// Searches, and counts the hits. The query's `limit` gives way to `window`.
        fn hits_page(query: SearchQuery, window: Window) -> HitsPage, Reads, needs Nothing;
        /// Lists what a search can be narrowed to.
        fn facets() -> Facets, Reads, needs Nothing;
        /// Reads an open conflict, with what each choice would give.
        fn conflict_page(id: String) -> ConflictPage, Reads, needs Nothing;
        /// Shows what a proposal would do to some of its files.
        fn proposal_page(id: String, window: Window) -> (Proposal, Part<ProposedChange>), Maintains, needs Nothing;
        /// Searches, and says how the hits compare with another notebook's.
        fn weighed_search(query: SearchQuery) -> WeighedHits, Reads, needs Nothing;
        /// Says what an agent should know now and does not, and which of the notes it knows are outdated.
        fn recall(recall: Recall) -> Recalled, Reads, needs Nothing;
        /// Lists who has written lately, the latest first, with that many writes of `each`.
        fn recent_authors(window: Window, each: usize) -> Part<AuthorsWrites>, Reads, needs Nothing;
        /// Lists the latest writes under exactly this name, newest first.
        fn writes_by(author: String, window: Window) -> Part<RecentWrite>, Reads, needs Nothing;
        /// Counts what waits for a person's choice.
        fn waiting() -> Waiting, Reads, needs Nothing;
        /// Lists [`FILES_AT_ONCE`](crate::FILES_AT_ONCE) files, or those that are left: of all or of one folder, in path order.
        fn list_files(under: Option<String>, after: Option<String>) -> Vec<FileMeta>, Reads, needs Nothing;
        /// Reads a whole file, named by its exact path.
        fn read_file(path: String) -> FileContent, Reads, needs Nothing;
        // The next three check the grant on their path first, and name that path in a refusal.
        /// Makes or replaces a whole file. Like an editor, it may rewrite a fact.
        fn write_file(path: String, bytes: Vec<u8>, how: FileWrite) -> FileWritten,
            Changes, needs Nothing;
        /// Deletes a file, named by its exact path.
        fn delete_file(path: String, how: FileWrite) -> FileWritten, Changes, needs Nothing;
        /// Writes an edited text, merged with whatever happened to the file since it was read.
        fn reconcile(path: String, edit: Reconcile, how: FileWrite) -> Reconciled,
            Changes, needs Nothing;
        /// Lists one page of the notebook's or a file's commits, with line counts.
        fn revisions(query: RevisionQuery) -> Revisions, Reads, needs Nothing;
        /// Lists the files that differ between two moments.
        fn compare(from: Moment, to: Moment) -> Comparison, Reads, needs Nothing;
        /// Reads a file as it was.
        fn read_revision(path: String, at: Moment) -> FileContent, Reads, needs Nothing;
        /// Reads the recent version of a file that has this `etag`.
        fn read_version(path: String, etag: String) -> FileContent, Reads, needs Nothing;
        /// Shows how a file changed, as a unified diff; empty if it did not.
        fn diff_file(path: String, from: Moment, to: Moment) -> String, Reads, needs Nothing;
        /// The changes after a cursor. However long `wait` is, it waits a fraction of a second.
        fn next_events(after: Option<String>, wait: Duration) -> Events, Maintains, needs Read;
        /// Brings a checkout up to the notebook. `folder` is absolute.
        fn pull_folder(folder: PathBuf) -> CheckoutResult, Maintains, needs Read;
        /// Publishes a checkout's edits as one commit.
        fn commit_folder(folder: PathBuf, message: String) -> CheckoutResult, Changes, needs Write;
        /// Makes notes of other tools' files, in one commit.
        fn import(import: Import) -> ImportReport, Adds, needs Everything, options import.options;
        /// A link that signs the owner in to the web pages, once, if the writer serves any.
        fn sign_in_link() -> Option<String>, Reads, needs Everything;
        /// Commits people's saves now, and says whether there were any.
        fn commit_saves() -> bool, Maintains, needs Everything;
        /// Pushes what is unpublished, unless a daemon is the writer and will.
        fn publish() -> (), Maintains, needs Propose;
        /// Fetches, merges and pushes as the background does, unless the writer was told not to.
        fn catch_up() -> (), Maintains, needs Propose;
        /// Fails if a writer that syncs by itself gets no answer from the remote. It takes nothing.
        fn reach_remote() -> (), Reads, needs Everything;
        /// Says how a write that is not published yet will be.
        fn publishing() -> Publishing, Reads, needs Nothing;
        /// The writer's measurements, as OpenMetrics text.
        fn metrics() -> String, Reads, needs ReadEverything;
    }
}

impl Request {
    /// The idempotency key of a write that can have one.
    pub fn key(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::write_file { how, .. } | Self::delete_file { how, .. } => {
                Some(&mut how.idempotency_key)
            }
            other => Some(&mut other.options()?.idempotency_key),
        }
    }
}
