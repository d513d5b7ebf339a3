//! Publishing a checkout's edits as one commit, or not at all.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cairn_api::{Checkout, CheckoutFile, ErrorCode};
use cairn_git::Id;
use cairn_note::{NotePath, is_derived};
use cairn_rules::secret;

use super::baseline::{Object, Record};
use super::refusal::{Reason, Refusal, faulty};
use super::store::Store;
use super::update::{Merged, merge, version_in};
use super::{Work, tally};
use crate::Scope;
use crate::error::{Error, Result};
use crate::idempotency::Key;
use crate::operation::Session;
use crate::plan::{Destination, Plan};
use crate::sync::QueuedEdit;
use crate::view::View;

const MESSAGE_BYTES: usize = 16_384;

/// The folder's edits, ready to be merged with any head.
struct Edits {
    message: String,
    baseline: Record,
    /// `None` deletes.
    files: BTreeMap<NotePath, Option<(Object, Vec<u8>)>>,
    /// Whether any plan was made, and so perhaps pushed.
    was_planned: AtomicBool,
}

impl Session<'_> {
    pub(super) fn commit(&self, folder: &Path, message: &str) -> Result<Checkout, Refusal> {
        check_message(message)?;
        self.require_somewhere(Scope::Read).and(self.require_somewhere(Scope::Write))?;
        let mut work = Work::open(&self.engine.repo, folder)?;
        work.look()?;
        if work.baseline.commit.is_none() {
            return Err(pull_required());
        }
        let edits = Arc::new(self.edits_in(&work, message)?);
        if edits.files.is_empty() {
            self.engine.fetch().map_err(|error| self.remote_failure(error, false))?;
            self.update(&mut work, "pull")?;
            return Ok(work.report(Vec::new()));
        }

        let key = Key::new(None, true, &message)?;
        let name = key.text.clone().unwrap_or_default();
        let versions =
            edits.files.iter().map(|(path, it)| (path.clone(), it.as_ref().map(|it| it.0)));
        let versions: BTreeMap<_, _> = versions.collect();
        work.baseline.offered.insert(name.clone(), versions.clone());
        work.baseline.save()?;

        let planner = edits.clone();
        let plan = Box::new(move |view: &View| planner.plan(view));
        let edit = QueuedEdit {
            caller: self.caller.clone(),
            key,
            reference: String::new(),
            if_match: None,
            plan,
        };
        let outcome = self.engine.publish_or_drop(&edit);
        let was_offered = edits.was_planned.load(Ordering::SeqCst);
        if !was_offered {
            work.baseline.offered.remove(&name);
            work.baseline.save()?;
        }
        let written = match outcome.map_err(|error| self.remote_failure(error, was_offered))? {
            Ok(written) => written,
            // The same merge meets the same conflict, and leaves its markers in the folder.
            Err(error) if error.code() == ErrorCode::Unmergeable => {
                self.update(&mut work, "pull")?;
                return Err(Error::busy("the notebook changed during the commit").into());
            }
            Err(error) => return Err(self.blame(&edits, error)),
        };
        // Once a push has landed, none made for an earlier tip can.
        if written.commit.is_some() {
            work.baseline.offered.clear();
            versions.iter().for_each(|(path, version)| work.baseline.set(path, *version));
        }
        let files = written.commit.map(|commit| self.tally_of(commit)).transpose()?;
        self.update(&mut work, "commit")?;
        Ok(work.report(files.unwrap_or_default()))
    }

    /// Refuses, before anything is fetched, what no head could make acceptable.
    fn edits_in(&self, work: &Work, message: &str) -> Result<Edits, Refusal> {
        let (mut files, mut marked, mut protected) = (BTreeMap::new(), Vec::new(), Vec::new());
        for path in work.changes() {
            let bytes = work.bytes(path)?;
            let base = work.baseline.files.get(path).and_then(|it| work.repo.read(it.0).ok());
            let is_generated = base.iter().chain(&bytes).any(|it| is_derived(path.as_str(), it));
            let scope = if bytes.is_some() { Scope::Write } else { Scope::Delete };
            let fault = faulty(path, "UNRESOLVED_MARKERS", bytes.as_deref().unwrap_or_default());
            if !fault.ranges.is_empty() || work.baseline.siblings.contains(path) {
                marked.push(fault);
            } else if is_generated && bytes.is_none() {
                // It is written again.
            } else if is_generated || !self.caller.grant.allows(scope, path) {
                protected.push(faulty(path, "READ_ONLY", b""));
            } else {
                files.insert(path.clone(), bytes);
            }
        }
        if !protected.is_empty() {
            let next =
                "copy out what you want to keep, delete those files, and pull to get them back";
            return Err(Reason::ReadOnlyPath.blames(
                protected,
                "read-only or derived files were changed: {}",
                next,
            ));
        }
        if !marked.is_empty() {
            let next =
                "edit out the markers, or delete the -conflict- copy of a binary file, then commit";
            return Err(Reason::UnresolvedMarkers.blames(
                marked,
                "a conflict is not settled in {}",
                next,
            ));
        }
        let versioned = |(path, bytes): (NotePath, Option<Vec<u8>>)| {
            let version = work.folder.files.get(&path).copied();
            (path, version.zip(bytes))
        };
        let files = files.into_iter().map(versioned).collect();
        Ok(Edits {
            message: message.into(),
            baseline: work.baseline.clone(),
            files,
            was_planned: false.into(),
        })
    }

    /// Finds the file that a plan was refused for.
    fn blame(&self, edits: &Edits, error: Error) -> Refusal {
        let (reason, file_reason) = match error.code() {
            ErrorCode::Internal | ErrorCode::Busy => return error.into(),
            ErrorCode::Forbidden | ErrorCode::NeedsReview | ErrorCode::Immutable => {
                (Reason::ReadOnlyPath, "READ_ONLY")
            }
            ErrorCode::Exists => (Reason::InvalidContent, "PATH_CONFLICT"),
            _ => (Reason::InvalidContent, "INVALID_CONTENT"),
        };
        let snapshot = self.engine.desk.snapshot();
        let fails_alone = |(path, file): &(&NotePath, &Option<(Object, Vec<u8>)>)| {
            let plan = Plan::new("", path).put(path, file.as_ref().map(|it| it.1.clone()));
            plan.check(&View::new(&snapshot, self.caller), Destination::Branch)
                .is_err_and(|it| it.code() == error.code())
        };
        let files: Vec<_> = edits
            .files
            .iter()
            .filter(fails_alone)
            .map(|it| faulty(it.0, file_reason, b""))
            .collect();
        let place = if files.is_empty() { "" } else { "{}: " };
        reason.blames(files, &format!("{place}{}", error.0.message), &error.0.next)
    }

    fn tally_of(&self, commit: Id) -> Result<Vec<CheckoutFile>> {
        let repo = &self.engine.repo;
        let commit = repo.commit(commit)?;
        let changes = repo.diff(repo.tree_of(commit.parents.first().copied())?, commit.tree)?;
        let count = |change: cairn_git::Change| {
            let [old, new] =
                [change.old, change.new].map(|it| it.map(|it| repo.read(it.id)).transpose());
            Ok(tally(&change.path.to_string(), old?.as_deref(), new?.as_deref()))
        };
        changes.into_iter().map(count).collect()
    }
}

impl Edits {
    /// Fails as unmergeable on a conflict.
    fn plan(&self, view: &View) -> Result<Plan> {
        let repo = &view.snapshot.repo;
        let conflict = || Error::new(ErrorCode::Unmergeable, "both sides changed a file", "pull");
        let (store, mut baseline) = (Store::new(repo, view.snapshot.tree), self.baseline.clone());
        baseline.reckon_with_history(repo, view.snapshot.commit)?;
        let first = self.files.keys().next().ok_or_else(conflict)?;
        let mut plan = Plan::described(&self.message, first);
        for (path, file) in &self.files {
            let (local, bytes) =
                file.as_ref().map(|(version, bytes)| (*version, &bytes[..])).unzip();
            let (base, remote) = (baseline.files.get(path).copied(), version_in(view, path));
            if !view.sees(path) {
                let message = "your grant does not allow writing there";
                return Err(Error::new(
                    ErrorCode::Forbidden,
                    message,
                    "move the file into your own folder",
                ));
            }

            if local == base || local == remote {
                continue;
            }
            plan = if remote == base {
                plan.put(path, bytes.map(Into::into))
            } else {
                let theirs = remote.map(|version| store.read(path, version)).transpose()?;
                let Merged::Clean(merged) = merge(&store, path, base, bytes, theirs.as_deref())
                else {
                    return Err(conflict());
                };
                // Should the push land unseen, the folder's version is the base of its next merge.
                if let (Some(bytes), None) = (bytes, store.filter(path)?) {
                    plan = plan.keep(bytes.into());
                }
                plan.put(path, Some(merged))
            };
        }
        self.was_planned.store(true, Ordering::SeqCst);
        Ok(plan)
    }
}

pub(super) fn pull_required() -> Refusal {
    Reason::PullRequired.because("this folder has not been pulled", "pull first, then commit")
}

fn check_message(message: &str) -> Result<(), Refusal> {
    let next = "say in a few words what changed";
    let is_odd = |c: char| c.is_control() && !c.is_ascii_whitespace();
    if message.trim().is_empty() {
        Err(Reason::MessageBlank.because("the message is blank", next))
    } else if message.len() > MESSAGE_BYTES {
        Err(Reason::MessageTooLong
            .because(format!("the message is over the limit of {MESSAGE_BYTES} bytes"), next))
    } else if message.contains(is_odd) {
        Err(Reason::MessageInvalid.because("the message holds a control character", next))
    } else if let Some(found) = secret::in_text(message).pop() {
        Err(Reason::MessageInvalid.because(format!("the message holds {found}"), next))
    } else {
        Ok(())
    }
}
