//! What a caller can ask for. Each operation is written once, and runs in the writer's process.

mod choice;
mod context;
mod create;
mod edit;
mod events;
mod files;
mod history;
mod outlook;
mod propose;
mod read;
mod reconcile;
mod relocate;
mod resolve;
mod review;
mod revisions;
mod search;
mod status;
mod upkeep;
mod upload;

use std::sync::Arc;

use cairn_api::{ErrorCode, Receipt, WriteOptions};
use cairn_note::{ETag, NotePath};
use serde::Serialize;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::idempotency::Key;
use crate::plan::{Plan, Written};
use crate::sync::QueuedEdit;
use crate::view::View;
use crate::{Caller, Scope};

pub use self::outlook::{Activity, Dossier, Folder, Waiting};
pub use self::upkeep::Publishing;

const PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// One caller at the writer.
pub(crate) struct Session<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) caller: &'a Caller,
}

/// A queued write, as its operation describes it.
struct Queued<'a, R> {
    /// What it takes to make it directly.
    scope: Scope,
    reference: String,
    if_match: Option<String>,
    options: WriteOptions,
    /// What tells this request from another with the same key.
    request: &'a R,
}

impl Session<'_> {
    /// Reads the notebook as the caller may see it.
    fn read<T>(&self, read: impl FnOnce(&View) -> Result<T>) -> Result<T> {
        self.engine.refresh()?;
        read(&View::new(&self.engine.desk.snapshot(), self.caller))
    }

    /// Refuses at once a caller who has `scope` nowhere, before anything is fetched for them.
    pub(crate) fn require_somewhere(&self, scope: Scope) -> Result<()> {
        self.require(self.caller.grant.allows_somewhere(scope))
    }

    /// For what acts on the notebook as a whole.
    fn require_owner(&self) -> Result<()> {
        let scopes = [Scope::Read, Scope::Write, Scope::Delete];
        self.require(scopes.into_iter().all(|scope| self.caller.grant.allows_everywhere(scope)))
    }

    pub(crate) fn require(&self, is_allowed: bool) -> Result<()> {
        let next = "ask the notebook's owner for a wider grant";
        let refusal = || Error::new(ErrorCode::Forbidden, "your grant does not allow this", next);
        is_allowed.then_some(()).ok_or_else(refusal)
    }

    fn key(&self, options: &WriteOptions, needed: bool, request: &impl Serialize) -> Result<Key> {
        let key = Key::new(options.idempotency_key.clone(), needed, request)?;
        if key.is_given() {
            // The first look reads a month of history, which must not happen under the writer's lock.
            let head = self.engine.desk.snapshot().commit;
            self.engine.keys.lock().catch_up(&self.engine.repo, head)?;
        }
        Ok(key)
    }

    /// Sends a write through the edit queue.
    fn queue(
        &self,
        queued: Queued<impl Serialize>,
        plan: impl Fn(&View) -> Result<Plan> + Send + Sync + 'static,
    ) -> Result<Receipt> {
        let Queued { scope, reference, if_match, options, request } = queued;
        self.require_to_write(scope)?;
        let key = self.key(&options, true, &(&reference, request))?;
        let (if_match, plan) = (parse_if_match(if_match.as_deref())?, Arc::new(plan));
        self.engine.refresh()?;
        let directly = || {
            let (caller, key, plan) = (self.caller.clone(), key.clone(), plan.clone());
            let plan = Box::new(move |view: &View| plan(view));
            let edit = QueuedEdit {
                caller,
                key: key.clone(),
                reference: reference.clone(),
                if_match,
                plan,
            };
            let answer = self.engine.enqueue(Some(edit), options.publish)?;
            let written =
                answer.written.ok_or_else(|| Error::internal("the edit queue lost an answer"))?;
            let written = written.map_err(|error| self.beside_a_person(error, &reference))?;
            self.conclude(written, &key, options.publish.then_some(answer.published))
        };
        let by_proposal = || {
            let _it_is_merged_with_what_it_missed = self.engine.fetch_if_possible();
            self.propose(&options, &key, |view| {
                view.check_version(&reference, if_match).and_then(|()| plan(view))
            })
        };
        self.timed("edit", || self.deliver(scope, &options, directly, by_proposal))
    }

    /// Readers see a person's unfinished text, but an edit is made without it. If it fails for that,
    /// reading the note again would not help.
    fn beside_a_person(&self, mut error: Error, reference: &str) -> Error {
        let shown = self.engine.desk.snapshot();
        let view = View::new(&shown, self.caller);
        if matches!(error.code(), ErrorCode::EditFailed | ErrorCode::PreconditionFailed)
            && view.find_file(reference).is_ok_and(|it| shown.uncommitted.contains_key(&it.path))
        {
            error.0.next =
                "what you read includes a person's change that is not taken in yet; append \
                instead, or try again once it is: `cairn status` says what it waits for"
                    .into();
        }
        error
    }

    /// Completes a receipt. `publishing` is how the push went, if the caller insisted on one.
    fn conclude(
        &self,
        written: Written,
        key: &Key,
        publishing: Option<Result<()>>,
    ) -> Result<Receipt> {
        let is_published = self.is_published(&written)?;
        self.insist(written.receipt.published(is_published), key, publishing)
    }

    /// Fails, with the receipt, if the caller insisted on a push that did not happen.
    fn insist(
        &self,
        receipt: Receipt,
        key: &Key,
        publishing: Option<Result<()>>,
    ) -> Result<Receipt> {
        let Some(Err(why)) = publishing.filter(|_| !receipt.published) else { return Ok(receipt) };
        let why = self.discreetly(why).0;
        let message = format!("{} is accepted, but not published: {}", receipt.path, why.message);
        let retry = key.text.as_deref().unwrap_or_default();
        let next =
            format!("{}; to ask again, repeat the call with idempotency key {retry}", why.next);
        let mut error = Error::new(ErrorCode::Unpublished, message, next);
        (error.0.receipt, error.0.idempotency_key) = (Some(receipt.into()), key.text.clone());
        Err(error)
    }

    fn is_published(&self, written: &Written) -> Result<bool> {
        let Engine { repo, link, desk, .. } = self.engine;
        let Some(published) = link.published() else { return Ok(false) };
        if let Some(commit) = written.commit {
            return Ok(repo.contains(published, commit)?);
        }
        let file = |tree| repo.file(tree, written.receipt.path.as_str().into());
        Ok(file(repo.tree_of(published)?)? == file(desk.snapshot().tree)?)
    }

    /// What goes wrong with the disk or with git can name any file too.
    pub(crate) fn censor(&self, error: Error) -> Error {
        if error.code() != ErrorCode::Internal || self.caller.grant.allows_everywhere(Scope::Read) {
            return error;
        }
        tracing::error!(%error, caller = self.caller.name, "a request failed");
        let next = "tell the notebook's owner, who will find the cause in Cairn's log";
        Error::new(ErrorCode::Internal, "the notebook's storage failed", next)
    }

    /// A remote's words can name any file, so only a caller who sees everything is told them.
    pub(crate) fn discreetly(&self, mut error: Error) -> Error {
        if !self.caller.grant.allows_everywhere(Scope::Read) {
            error.0.message = match error.code() {
                ErrorCode::Refused => "the remote refused the push",
                ErrorCode::Rewritten => "the remote's history was rewritten",
                _ => "the remote cannot be synced with just now",
            }
            .into();
        }
        error
    }
}

/// `*` asks only that the note exist, which an edit needs anyway. Anything unreadable fails closed.
fn parse_if_match(text: Option<&str>) -> Result<Option<ETag>> {
    let Some(text) = text.map(str::trim).filter(|text| *text != "*") else { return Ok(None) };
    let next = "send the `etag` of the note as you read it";
    text.parse().map(Some).map_err(|error| Error::new(ErrorCode::PreconditionFailed, error, next))
}

fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit {
        Some(0) => {
            Err(Error::invalid("a limit of 0 would list nothing", "give a limit of 1 or more"))
        }
        _ => Ok(limit.unwrap_or(PAGE).min(LARGEST_PAGE)),
    }
}

/// A folder as people type it; empty for the top of the notebook.
pub(crate) fn parse_folder(text: &str) -> Result<String> {
    match text.strip_prefix("./").unwrap_or(text).trim_end_matches('/') {
        "" | "." => Ok(String::new()),
        folder => Ok(NotePath::new(folder)?.to_string()),
    }
}

fn bad_cursor() -> Error {
    Error::invalid("this cursor did not come from Cairn", "pass the `next` of the page before")
}
