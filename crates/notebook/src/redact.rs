//! Errors that can name any file, as a caller with a narrow grant is told them. So is one who has
//! no use for git's own words.

use cairn_error::{Error, ErrorCode};
use cairn_rules::{Caller, Scope};

/// For what goes wrong with the disk or with git.
pub(crate) fn internal(caller: &Caller, error: Error) -> Error {
    if error.code != ErrorCode::Internal || is_told_all(caller) {
        return error;
    }
    tracing::error!(%error, caller = caller.name, "a request failed");
    let next = "tell the notebook's owner, who will find the cause in Cairn's log";
    Error::new(ErrorCode::Internal, "the notebook's storage failed", next)
}

/// For a remote's own words.
pub(crate) fn remote(caller: &Caller, mut error: Error) -> Error {
    if !is_told_all(caller) {
        error.message = match error.code {
            ErrorCode::Refused => "the remote refused the push",
            ErrorCode::Rewritten => "the remote's history was rewritten",
            _ => "the remote cannot be synced with just now",
        }
        .into();
    }
    error
}

fn is_told_all(caller: &Caller) -> bool {
    caller.grant.allows_everywhere(Scope::Read) && !caller.wants_plain_words
}
