//! The errors that several commands report.

use cairn_api::{Error, ErrorCode};
use cairn_rules::GrantError;

pub(crate) fn invalid(message: impl ToString, next: impl ToString) -> Error {
    Error::new(ErrorCode::InvalidRequest, message, next)
}

pub(crate) fn bad_grant(error: GrantError) -> Error {
    invalid(&error, &error.next)
}
