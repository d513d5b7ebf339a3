//! The errors that several commands report.

use std::io;
use std::path::Path;

use cairn_api::{Error, ErrorCode};
use cairn_rules::GrantError;

pub(crate) fn invalid(message: impl ToString, next: impl ToString) -> Error {
    Error::new(ErrorCode::InvalidRequest, message, next)
}

pub(crate) fn bad_grant(error: GrantError) -> Error {
    invalid(&error, &error.next)
}

pub(crate) fn failed_at(path: &Path, next: &str) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::new(ErrorCode::Internal, format!("{}: {error}", path.display()), next)
}
