//! Where a write goes, and what its caller is told.

use std::sync::Arc;
use std::time::Instant;

use bstr::BString;
use cairn_api::{Receipt, WriteOptions};
use cairn_error::{Error, ErrorCode, Result};
use cairn_rules::{Caller, Scope};
use cairn_store::Snapshot;
use cairn_store::keys::Key;
use cairn_sync::Urgency;
use cairn_worktree::{Saves, capture, require_committed, wait_for_git};

use crate::notebook::Notebook;
use crate::redact;
use crate::view::View;
use crate::write::commit::{Write, Written};
use crate::write::plan::{Destination, Plan};
use crate::write::prepared::Prepared;
use crate::write::proposal;
use crate::write::queued::QueuedEdit;

/// One caller's way to make writes.
#[derive(Clone, Copy)]
pub(crate) struct Writes<'a> {
    pub(crate) notebook: &'a Notebook,
    pub(crate) caller: &'a Caller,
}

/// A write that is safe, with why the remote lacks it if the caller asked for `publish`.
struct Delivered {
    written: Written,
    failure: Option<Error>,
}

impl Writes<'_> {
    /// A write that names no note and has no precondition.
    pub(crate) fn new_write<'p>(
        self,
        key: Key,
        planner: impl Fn(&View, &Snapshot) -> Result<Plan> + Send + Sync + 'p,
    ) -> Result<Write<'p>> {
        let (keys, store) = (self.notebook.keys.clone(), self.notebook.store());
        if key.given().is_some() {
            // The first look reads a month of history, which must not happen under the commit lock.
            keys.catch_up(&store.repo, store.snapshot().commit)?;
        }
        let (reference, precondition) = Default::default();
        let (caller, planner) = (self.caller.clone(), Arc::new(planner));
        Ok(Write {
            caller,
            key,
            keys,
            reference,
            precondition,
            batch: None,
            planner,
            is_usual: false,
        })
    }

    /// Adds a new note, which `replaces` these. It needs no queue: nobody else writes the same file.
    pub(crate) fn add(
        self,
        write: &Write,
        replaces: &[String],
        options: &WriteOptions,
    ) -> Result<Written, cairn_api::Error> {
        let Notebook { worktree, syncer, queue, .. } = self.notebook;
        let write = &write.in_batch_of(options);
        self.deliver("note", Scope::Write, write, options, || {
            self.commit_saves_of(replaces, write)?;
            worktree.checkpoints.make_room();
            let prepared =
                write.is_usual.then(|| Prepared::of(write, &worktree.store.snapshot())).flatten();
            let written = worktree.store.write(|head| {
                match prepared.map_or(Ok(None), |prepared| prepared.commit(head))? {
                    Some(written) => Ok(written),
                    None => write.commit(head, Destination::Branch),
                }
            })?;
            if !options.publish && !written.receipt.duplicate {
                return Ok(Delivered { written, failure: None });
            }
            let publish = || queue.submit(syncer, None, Urgency::MustPublish)?.published;
            self.delivered(written, options.publish.then(publish).and_then(Result::err))
        })
    }

    /// Makes an edit through the queue. `scope` is what it takes to make it directly.
    pub(crate) fn edit(
        self,
        scope: Scope,
        write: &Write<'static>,
        options: &WriteOptions,
    ) -> Result<Receipt, cairn_api::Error> {
        let Notebook { syncer, queue, .. } = self.notebook;
        self.notebook.look()?;
        let write = &write.in_batch_of(options);
        let written = self.deliver("edit", scope, write, options, || {
            let answer =
                queue.submit(syncer, Some(QueuedEdit::new(write.clone())), urgency(options))?;
            let outcome =
                answer.edit.and_then(|edit| outcome_of(edit.and_then(|edit| edit.outcome)));
            let written = outcome.map_err(|error| self.beside_a_person(error, &write.reference))?;
            self.delivered(written, answer.published.err())
        })?;
        Ok(written.receipt)
    }

    /// Makes a write that stands only if the remote takes it. The outer error is the remote's.
    pub(crate) fn publish_or_drop(self, write: Write<'static>) -> Result<Result<Written>> {
        let mut edit = QueuedEdit::new(write);
        match (self.notebook.syncer.publish_or_drop(&mut edit), edit.outcome) {
            (_, Some(Err(refusal))) => Ok(Err(refusal)),
            (published, outcome) => published.map(|()| outcome_of(outcome)),
        }
    }

    /// Proposes a write, whatever the caller could do directly.
    pub(crate) fn propose(self, write: &Write) -> Result<Receipt> {
        Ok(self.by_proposal(write, &WriteOptions::default())?.written.receipt)
    }

    /// Makes a write `directly`, unless the caller, their grant or the notebook wants it reviewed.
    fn deliver(
        self,
        kind: &'static str,
        scope: Scope,
        write: &Write,
        options: &WriteOptions,
        directly: impl FnOnce() -> Result<Delivered>,
    ) -> Result<Written, cairn_api::Error> {
        let start = Instant::now();
        let must_propose = options.propose
            || joined_id(options).is_some()
            || !self.caller.grant.allows_somewhere(scope)
            || self.notebook.store().snapshot().config.review.covers_everything();
        let Delivered { written, failure } = match (!must_propose).then(directly) {
            None | Some(Err(Error { code: ErrorCode::NeedsReview, .. })) => {
                self.by_proposal(write, options)?
            }
            Some(outcome) => outcome?,
        };
        if let Some(why) = failure.filter(|_| options.publish && !written.receipt.published) {
            return Err(unpublished(written.receipt, &write.key, redact::remote(self.caller, why)));
        }
        self.notebook.metrics.acknowledged(kind, start);
        Ok(written)
    }

    /// Puts a write into a proposal, and pushes that if the remote can be reached in time.
    fn by_proposal(self, write: &Write, options: &WriteOptions) -> Result<Delivered> {
        let Notebook { syncer, queue, pull_requests, .. } = self.notebook;
        // Another machine may have changed the note or the proposal that is joined, or rejected the same.
        let _it_is_merged_with_what_it_missed = syncer.fetch_if_possible();
        let written = proposal::propose(self.notebook, write, joined_id(options))?;
        let exchanged =
            queue.submit(syncer, None, urgency(options)).and_then(|answer| answer.published);
        let Some(id) = written.receipt.proposal.clone() else {
            return self.delivered(written, exchanged.err());
        };

        // One that is not open any more has been accepted this very moment.
        let open = syncer.proposals.open()?.into_iter().find(|proposal| proposal.id == id);
        let is_sent = open.map_or(Ok(true), |proposal| syncer.proposals.is_sent(&proposal))?;
        let mut receipt = written.receipt.published(is_sent);
        if is_sent && self.caller.grant.allows_everywhere(Scope::Read) {
            receipt.link = pull_requests.link_to(&id);
            receipt.warnings.extend(pull_requests.problem(Some(&id)));
        }
        let waits = || Error::busy("it builds on changes that the remote does not have yet");
        let why = syncer.proposals.failure().or(exchanged.err()).unwrap_or_else(waits);
        Ok(Delivered { written: Written { receipt, ..written }, failure: Some(why) })
    }

    fn delivered(self, written: Written, failure: Option<Error>) -> Result<Delivered> {
        let (store, repo) = (self.notebook.store(), &self.notebook.store().repo);
        let file = |tree| repo.objects.file(tree, written.receipt.path.as_str().into());
        let is_published = match (self.notebook.syncer.remote.published(), written.commit) {
            (None, _) => false,
            (Some(published), Some(commit)) => repo.history.contains(published, commit)?,
            (Some(published), None) => {
                file(repo.objects.tree_of(published)?)? == file(store.snapshot().tree)?
            }
        };
        let receipt = written.receipt.published(is_published);
        Ok(Delivered { written: Written { receipt, ..written }, failure })
    }

    /// What is superseded should be in history as the caller read it, unless a person is still at it.
    fn commit_saves_of(self, references: &[String], write: &Write) -> Result<()> {
        if references.is_empty() {
            return Ok(());
        }
        let (store, shown) = (self.notebook.store(), self.notebook.look()?);
        let view = View::new(&shown.snapshot, self.caller);
        let found = references.iter().filter_map(|reference| view.find_file(reference).ok());
        let saved = found.filter(|entry| view.is_saved(&entry.path));
        let saved: Vec<BString> = saved.map(|entry| entry.path.as_str().into()).collect();
        if saved.is_empty() {
            return Ok(());
        }
        write.dry_run(&shown.snapshot)?;
        wait_for_git(store);
        store.exclusive(|writer| {
            capture(writer, Saves::At(&saved, store.settings().quiet()))?;
            saved.iter().try_for_each(|path| require_committed(writer, path))
        })
    }

    /// Readers see a person's unfinished text, but an edit is made without it. If it fails for that,
    /// reading the note again would not help.
    fn beside_a_person(self, mut error: Error, reference: &str) -> Error {
        let shown = self.notebook.store().snapshot();
        let view = View::new(&shown, self.caller);
        if matches!(error.code, ErrorCode::EditFailed | ErrorCode::PreconditionFailed)
            && view.find_file(reference).is_ok_and(|entry| view.is_saved(&entry.path))
        {
            error.next =
                "what you read includes a person's change that is not taken in yet; try again \
                once it is: `cairn sync` takes it in, or says what it waits for"
                    .into();
        }
        error
    }
}

/// The error for a caller who asked for a push that did not happen.
fn unpublished(receipt: Receipt, key: &Key, why: Error) -> cairn_api::Error {
    let message = format!("{} is accepted, but not published: {}", receipt.path, why.message);
    let retry = key.text.as_deref().unwrap_or_default();
    let next = format!("{}; to ask again, repeat the call with idempotency key {retry}", why.next);
    let mut error = cairn_api::Error::new(ErrorCode::Unpublished, message, next);
    (error.receipt, error.idempotency_key) = (Some(receipt.into()), key.text.clone());
    error
}

fn outcome_of(outcome: Option<Result<Written>>) -> Result<Written> {
    outcome.unwrap_or_else(|| Err(Error::bug("an edit was not made")))
}

fn urgency(options: &WriteOptions) -> Urgency {
    if options.publish { Urgency::MustPublish } else { Urgency::Usual }
}

/// Agents fill the arguments that they do not mean with empty text.
fn joined_id(options: &WriteOptions) -> Option<&str> {
    options.proposal.as_deref().map(str::trim).filter(|id| !id.is_empty())
}
