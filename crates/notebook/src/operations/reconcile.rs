//! Taking an edited text whose file may have changed since it was read.
//!
//! The merge runs outside the writer, and its result is an ordinary conditional write.

use cairn_api::{FileContent, FileWrite, FileWritten, Reconcile, Reconciled, Reconciliation};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{ETag, NotePath, markers};
use cairn_rules::Scope;

use crate::arguments::file_path;
use crate::operations::files::{self, content_type};
use crate::operations::upload::upload;
use crate::write::route::Writes;

// The limits and the messages are SilverBullet's, whose clients go by them.
const TEXT_BYTES: usize = 1 << 20;
const HUNKS: usize = 100;
const ATTEMPTS: usize = 3;

pub(crate) fn reconcile(
    writes: Writes,
    path: &str,
    edit: Reconcile,
    how: &FileWrite,
) -> Result<Reconciled> {
    let (Writes { notebook, caller }, name) = (writes, file_path(path)?);
    notebook.read(caller, |view| view.require(Scope::Write, &name))?;
    check(&name, &edit)?;
    let read = || match files::read(notebook, caller, path) {
        Err(error) if error.code == ErrorCode::NotFound => Ok(None),
        result => result.map(Some),
    };
    let answer = |status, file: FileContent| {
        let file = FileWritten::default().meta(file.meta).etag(file.etag);
        Reconciled::default().status(status).file(file)
    };

    let mut current = read()?;
    for _ in 0..ATTEMPTS {
        let (status, text) = match current.clone() {
            Some(file) if file.bytes == edit.proposed_text.as_bytes() => {
                return Ok(answer(Reconciliation::Applied, file).text(edit.proposed_text));
            }
            Some(file) if file.bytes != edit.base_text.as_bytes() => {
                merge(&name, &edit, &file.bytes)?
            }
            _ => (Reconciliation::Applied, edit.proposed_text.clone()),
        };
        let etag = current.as_ref().map(|file| file.etag.clone());
        let how = how.clone().if_none_match(etag.is_none().then(|| "*".into())).if_match(etag);
        match upload(writes, path, Some(text.as_bytes()), &how) {
            Ok(file) => return Ok(Reconciled::default().status(status).file(file).text(text)),
            Err(error) if error.code == ErrorCode::PreconditionFailed => {}
            Err(error) => return Err(error),
        }
        // If readers are shown the same as before, the disk has what they never will be.
        if std::mem::replace(&mut current, read()?) == current {
            let message = format!("{name} in the folder is not Cairn's to replace");
            return Err(Error::new(ErrorCode::Exists, message, "`cairn status` says why"));
        }
    }
    let file = current.ok_or_else(|| unmergeable("File vanished during reconciliation"))?;
    Ok(answer(Reconciliation::Retry, file))
}

fn unmergeable(message: &str) -> Error {
    let next = "read the file, merge by hand, and write it with its etag";
    Error::new(ErrorCode::Unmergeable, message, next)
}

fn check(path: &NotePath, edit: &Reconcile) -> Result<()> {
    let texts = [
        ("base", &edit.base_hash, &edit.base_text),
        ("proposed", &edit.proposed_hash, &edit.proposed_text),
    ];
    for (name, hash, text) in texts {
        if *hash != ETag::of(text.as_bytes()).hex() {
            let message = format!("{name}Hash does not match sha256({name}Text)");
            return Err(Error::invalid(message, "send the bare lowercase hex of the UTF-8 bytes"));
        }
    }
    if texts.iter().any(|(.., text)| text.len() > TEXT_BYTES) {
        let message = "Text exceeds the reconciliation size limit";
        return Err(Error::new(ErrorCode::TooLarge, message, "write the file with its etag"));
    }
    let kind = content_type(path);
    let is_settings = [".yaml", ".yml", ".toml"].iter().any(|end| path.as_str().ends_with(end));
    if !kind.starts_with("text/") && kind != "application/json" && !is_settings {
        return Err(unmergeable("Path is not eligible for reconciliation"));
    }
    if texts.iter().any(|(.., text)| markers::are_in(text)) {
        return Err(unmergeable("Input already contains SB conflict markers"));
    }
    Ok(())
}

fn merge(path: &NotePath, edit: &Reconcile, current: &[u8]) -> Result<(Reconciliation, String)> {
    let current =
        str::from_utf8(current).map_err(|_| unmergeable("Current file is not valid UTF-8"))?;
    if current.len() > TEXT_BYTES {
        return Err(unmergeable("Current file exceeds the reconciliation size limit"));
    }
    if markers::are_in(current) {
        return Err(unmergeable("Current file already contains SB conflict markers"));
    }
    let merged =
        cairn_merge::reconcile(path.as_str().into(), &edit.base_text, current, &edit.proposed_text);
    match merged.hunks {
        0 => Ok((Reconciliation::Merged, merged.text)),
        1..=HUNKS => Ok((Reconciliation::Conflicted, merged.text)),
        _ => Err(unmergeable("Too many conflicting hunks")),
    }
}
