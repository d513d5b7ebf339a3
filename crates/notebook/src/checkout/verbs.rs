//! Pulling, committing and discarding a checkout.

use std::path::{Path, PathBuf};

use cairn_api::{Checkout, CheckoutResult};
use cairn_error::Result;
use cairn_git::Repository;
use cairn_rules::{Grant, Scope};

use crate::checkout::commit;
use crate::checkout::folder::locate;
use crate::checkout::refusal::Refusal;
use crate::checkout::update::fetch_and_update;
use crate::checkout::work::Work;
use crate::redact;
use crate::write::route::Writes;

/// Runs on the caller's side: `call` hands the folder's whole path to the writer, which may be another
/// process in another folder.
pub fn at_writer(
    grant: &Grant,
    folder: &Path,
    call: impl FnOnce(PathBuf) -> Result<CheckoutResult, cairn_api::Error>,
) -> CheckoutResult {
    let folder = locate(folder)?;
    let (path, (read_only, writable)) = (folder.display().to_string(), prefixes(grant));
    match call(folder).unwrap_or_else(|error| Err(Refusal::from(error).into())) {
        Ok(done) => Ok(done.code("OK").path(path).read_only(read_only).writable(writable)),
        Err(error) => Err(error.path(path).read_only(read_only).writable(writable).into()),
    }
}

/// Deletes a checkout and its baseline, unless it holds edits. Returns whether it did.
pub fn discard(repo: &Repository, folder: &Path) -> bool {
    let discard = || -> Result<bool, Refusal> {
        let work = Work::open(repo, folder)?;
        if !work.changes().is_empty() || !work.folder.ignored.is_empty() {
            return Ok(false);
        }
        work.baseline.forget();
        Ok(std::fs::remove_dir_all(folder).is_ok())
    };
    discard().unwrap_or(false)
}

pub(crate) fn pull(writes: Writes, folder: &Path) -> CheckoutResult {
    in_line(writes, || {
        let mut work = Work::open(&writes.notebook.store().repo, folder)?;
        // Whoever emptied the folder and pulls wants the files back, not a mass deletion.
        if work.folder.files.is_empty() {
            work.baseline.reset();
        }
        let files = fetch_and_update(writes, &mut work)?;
        Ok(work.report(files))
    })
}

pub(crate) fn commit(writes: Writes, folder: &Path, message: &str) -> CheckoutResult {
    in_line(writes, || commit::commit(writes, folder, message))
}

fn in_line(writes: Writes, verb: impl FnOnce() -> Result<Checkout, Refusal>) -> CheckoutResult {
    let _place = writes.notebook.syncer.remote.join_line().map_err(Refusal::from)?;
    verb().map_err(|refusal| match refusal {
        Refusal::Internal(error) => Refusal::from(redact::internal(writes.caller, error)).into(),
        worded => worded.into(),
    })
}

/// The read-only prefixes, and the writable ones.
fn prefixes(grant: &Grant) -> (Vec<String>, Vec<String>) {
    let (mut read_only, mut writable) = (Vec::new(), Vec::new());
    for (prefix, scopes) in grant.rules() {
        match (prefix, scopes.contains(&Scope::Write)) {
            ("", true) => {}
            (_, true) => writable.push(prefix.into()),
            (_, false) if !scopes.contains(&Scope::Read) => {}
            ("", false) => read_only.push(".".into()),
            (_, false) => read_only.push(prefix.into()),
        }
    }
    (read_only, writable)
}
