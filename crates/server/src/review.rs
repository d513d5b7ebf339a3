//! Whole files, for the doors whose callers can be told of a proposal. An editor on the file API
//! cannot: it would take the answer for a save, and make a proposal of every keystroke.

use cairn_api::{Error, ErrorCode, FileWrite, FileWritten};

/// Makes a write or, if it needs review, proposes it.
pub(crate) fn or_proposed(
    how: FileWrite,
    write: impl Fn(FileWrite) -> Result<FileWritten, Error>,
) -> Result<FileWritten, Error> {
    match write(how.clone()) {
        Err(error) if error.code == ErrorCode::NeedsReview => write(how.propose(true)),
        outcome => outcome,
    }
}
