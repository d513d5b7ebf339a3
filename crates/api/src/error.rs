use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Receipt;

/// Why a request was not carried out, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// For programs.
    pub code: ErrorCode,
    /// For people.
    pub message: String,
    /// The same request may succeed later.
    pub retryable: bool,
    /// What to do.
    pub next: String,
    /// With `unpublished`: the write, which is accepted and will not be lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Box<Receipt>>,
    /// With `unpublished`, or `busy` for a write that got no answer: send it with the same request
    /// to try again without writing twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

/// An error as it travels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    /// The error.
    pub error: Error,
}

/// The kinds of error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is malformed.
    InvalidRequest,
    /// The token is missing, unknown, expired or revoked.
    Unauthorized,
    /// The grant does not allow it.
    Forbidden,
    /// It has to be proposed, and this way of writing cannot do that.
    NeedsReview,
    /// No such note, conflict or route, as far as the grant shows.
    NotFound,
    /// The reference fits several notes.
    Ambiguous,
    /// The path is taken.
    Exists,
    /// Facts are superseded, not rewritten.
    Immutable,
    /// The note has been superseded or retracted.
    Superseded,
    /// The idempotency key belongs to another request.
    KeyReused,
    /// The file API cannot merge this text or this file.
    Unmergeable,
    /// The remote refused a push.
    Refused,
    /// The remote's history was rewritten.
    Rewritten,
    /// The note is not the version that `If-Match` named.
    PreconditionFailed,
    /// A limit was passed.
    TooLarge,
    /// The edit does not fit the note's text.
    EditFailed,
    /// The text holds a credential.
    Secret,
    /// The repository or notebook uses something that this Cairn cannot work with.
    Unsupported,
    /// What the remote holds is damaged, or part of it is gone.
    Damaged,
    /// A queue is full, or a lock is held.
    Busy,
    /// The remote, or the daemon, cannot be reached.
    Offline,
    /// The write is accepted, but the remote does not have it yet.
    Unpublished,
    /// The disk or git failed, or the code is one that this version does not know.
    #[serde(other)]
    Internal,
}

impl Error {
    /// Makes an error. Whether it is retryable follows from the code.
    pub fn new(code: ErrorCode, message: impl ToString, next: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
            retryable: matches!(
                code,
                ErrorCode::Busy | ErrorCode::Offline | ErrorCode::Unpublished
            ),
            next: next.to_string(),
            receipt: None,
            idempotency_key: None,
        }
    }
}

impl ErrorCode {
    /// The HTTP status that goes with the code.
    pub fn status(self) -> u16 {
        match self {
            Self::InvalidRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden | Self::NeedsReview => 403,
            Self::NotFound => 404,
            Self::Ambiguous | Self::Exists | Self::Immutable | Self::Superseded => 409,
            Self::KeyReused | Self::Unmergeable | Self::Refused | Self::Rewritten => 409,
            Self::PreconditionFailed => 412,
            Self::TooLarge => 413,
            Self::EditFailed | Self::Secret | Self::Unsupported => 422,
            Self::Internal => 500,
            Self::Damaged => 502,
            Self::Busy | Self::Offline | Self::Unpublished => 503,
        }
    }
}
