//! Publishing a checkout's edits as one commit, or not at all.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cairn_api::{Checkout, CheckoutFile, Needs};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::Id;
use cairn_note::{NotePath, is_derived};
use cairn_rules::{Scope, secret};
use cairn_store::Snapshot;
use cairn_store::keys::Key;

use crate::access::require;
use crate::checkout::baseline::Record;
use crate::checkout::refusal::{
    Reason, Refusal, faulty, pull_required, push_failure, remote_failure,
};
use crate::checkout::stored::{Object, Stored};
use crate::checkout::update::{Merged, fetch_and_update, merge, update, version_in};
use crate::checkout::work::{Verb, Work, tally};
use crate::view::View;
use crate::write::plan::{Destination, Plan};
use crate::write::route::Writes;

const MESSAGE_BYTES: usize = 16_384;

/// The folder's edits, ready to be merged with any head.
struct FolderEdits {
    message: String,
    baseline: Record,
    /// `None` deletes.
    files: BTreeMap<NotePath, Option<(Object, Vec<u8>)>>,
    /// Whether any plan was made, and so perhaps pushed.
    was_planned: AtomicBool,
}

pub(super) fn commit(writes: Writes, folder: &Path, message: &str) -> Result<Checkout, Refusal> {
    check_message(message)?;
    require(&writes.caller.grant, Needs::Read)?;
    let mut work = Work::open(&writes.notebook.store().repo, folder)?;
    if work.baseline.commit.is_none() {
        return Err(pull_required());
    }
    let edits = Arc::new(edits_in(writes, &work, message)?);
    if edits.files.is_empty() {
        fetch_and_update(writes, &mut work)?;
        return Ok(work.report(Vec::new()));
    }

    let key = Key::for_retries(None, &message)?;
    let name = key.text.clone().unwrap_or_default();
    let versions =
        edits.files.iter().map(|(path, edit)| (path.clone(), edit.as_ref().map(|edit| edit.0)));
    let versions: BTreeMap<_, _> = versions.collect();
    work.baseline.offered.insert(name.clone(), versions.clone());
    work.baseline.save()?;

    let planner = edits.clone();
    let outcome =
        writes.publish_or_drop(writes.new_write(key, move |view, head| planner.plan(view, head))?);
    let was_offered = edits.was_planned.load(Ordering::SeqCst);
    if !was_offered {
        work.baseline.offered.remove(&name);
        work.baseline.save()?;
    }
    let failure = if was_offered { push_failure } else { remote_failure };
    let written = match outcome.map_err(|error| failure(writes.caller, error))? {
        Ok(written) => written,
        // The same merge meets the same conflict, and leaves its markers in the folder.
        Err(error) if error.code == ErrorCode::Unmergeable => {
            update(writes, &mut work, Verb::Pull)?;
            return Err(Error::busy("the notebook changed during the commit").into());
        }
        Err(error) => return Err(blame(writes, &edits, error)),
    };
    // Once a push has landed, none made for an earlier tip can.
    if written.commit.is_some() {
        work.baseline.offered.clear();
        versions.iter().for_each(|(path, version)| work.baseline.set(path, *version));
    }
    let files = written.commit.map(|commit| tally_of(writes, commit)).transpose()?;
    update(writes, &mut work, Verb::Commit)?;
    Ok(work.report(files.unwrap_or_default()))
}

/// Refuses, before anything is fetched, what no head could make acceptable.
fn edits_in(writes: Writes, work: &Work, message: &str) -> Result<FolderEdits, Refusal> {
    let (mut files, mut marked, mut protected) = (BTreeMap::new(), Vec::new(), Vec::new());
    for path in work.changes() {
        let bytes = work.bytes(path)?;
        let base =
            work.baseline.files.get(path).and_then(|blob| work.repo.objects.read(blob.0).ok());
        let is_generated = base.iter().chain(&bytes).any(|text| is_derived(path.as_str(), text));
        let scope = if bytes.is_some() { Scope::Write } else { Scope::Delete };
        let fault = faulty(path, "UNRESOLVED_MARKERS", bytes.as_deref().unwrap_or_default());
        if !fault.ranges.is_empty() || work.baseline.siblings.contains(path) {
            marked.push(fault);
        } else if is_generated && bytes.is_none() {
            // It is written again.
        } else if is_generated || !writes.caller.grant.allows(scope, path) {
            protected.push(faulty(path, "READ_ONLY", b""));
        } else {
            files.insert(path.clone(), work.folder.files.get(path).copied().zip(bytes));
        }
    }
    if !protected.is_empty() {
        let next = "copy out what you want to keep, delete those files, and pull to get them back";
        let message = "read-only or derived files were changed: {}";
        return Err(Reason::ReadOnlyPath.blames(protected, message, next));
    }
    if !marked.is_empty() {
        let next =
            "edit out the markers, or delete the -conflict- copy of a binary file, then commit";
        let message = "a conflict is not settled in {}";
        return Err(Reason::UnresolvedMarkers.blames(marked, message, next));
    }
    let baseline = work.baseline.clone();
    Ok(FolderEdits { message: message.into(), baseline, files, was_planned: false.into() })
}

/// Finds the file that a plan was refused for.
fn blame(writes: Writes, edits: &FolderEdits, error: Error) -> Refusal {
    let (reason, file_reason) = match error.code {
        ErrorCode::Internal | ErrorCode::Busy => return error.into(),
        ErrorCode::Forbidden | ErrorCode::NeedsReview | ErrorCode::Immutable => {
            (Reason::ReadOnlyPath, "READ_ONLY")
        }
        ErrorCode::Exists => (Reason::InvalidContent, "PATH_CONFLICT"),
        _ => (Reason::InvalidContent, "INVALID_CONTENT"),
    };
    let snapshot = writes.notebook.store().snapshot();
    let fails_alone = |(path, file): &(&NotePath, &Option<(Object, Vec<u8>)>)| {
        let plan = Plan::new("", path).put(path, file.as_ref().map(|file| file.1.clone()));
        plan.check(&View::new(&snapshot, writes.caller), &snapshot, Destination::Branch)
            .is_err_and(|alone| alone.code == error.code)
    };
    let blamed = edits.files.iter().filter(fails_alone);
    let files: Vec<_> = blamed.map(|(path, _)| faulty(path, file_reason, b"")).collect();
    let place = if files.is_empty() { "" } else { "{}: " };
    reason.blames(files, &format!("{place}{}", error.message), &error.next)
}

fn tally_of(writes: Writes, commit: Id) -> Result<Vec<CheckoutFile>> {
    let repo = &writes.notebook.store().repo;
    let commit = repo.objects.commit(commit)?;
    let changes =
        repo.objects.diff(repo.objects.tree_of(commit.parents.first().copied())?, commit.tree)?;
    let count = |change: cairn_git::Change| {
        let [old, new] = [change.old, change.new]
            .map(|file| file.map(|file| repo.objects.read(file.id)).transpose());
        Ok(tally(&change.path.to_string(), old?.as_deref(), new?.as_deref()))
    };
    changes.into_iter().map(count).collect()
}

impl FolderEdits {
    /// Fails as unmergeable on a conflict.
    fn plan(&self, view: &View, head: &Snapshot) -> Result<Plan> {
        let repo = &head.repo;
        let conflict = || Error::new(ErrorCode::Unmergeable, "both sides changed a file", "pull");
        let (store, mut baseline) = (Stored::new(repo, head.tree), self.baseline.clone());
        baseline.catch_up_with_history(repo, head.commit)?;
        let first = self.files.keys().next().ok_or_else(conflict)?;
        let mut plan = Plan::described(&self.message, first);
        for (path, file) in &self.files {
            let (local, bytes) =
                file.as_ref().map(|(version, bytes)| (*version, &bytes[..])).unzip();
            let (base, remote) = (baseline.files.get(path).copied(), version_in(head, path));
            if !view.sees(path) {
                let message = "your grant does not allow writing there";
                let next = "move the file into your own folder";
                return Err(Error::new(ErrorCode::Forbidden, message, next));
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
                    plan.drafts.push(bytes.into());
                }
                plan.put(path, Some(merged))
            };
        }
        self.was_planned.store(true, Ordering::SeqCst);
        Ok(plan)
    }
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
