use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    /// Someone has taken the task.
    Claimed,
    /// The same was proposed before, and rejected.
    Rejected,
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

impl ErrorCode {
    /// Whether the same request may succeed later.
    pub fn is_retryable(self) -> bool {
        matches!(self, Self::Busy | Self::Offline | Self::Unpublished)
    }

    /// The HTTP status that goes with the code.
    pub fn status(self) -> u16 {
        match self {
            Self::InvalidRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden | Self::NeedsReview => 403,
            Self::NotFound => 404,
            Self::Ambiguous | Self::Exists | Self::Immutable | Self::Superseded => 409,
            Self::KeyReused | Self::Unmergeable | Self::Refused | Self::Rewritten => 409,
            Self::Claimed | Self::Rejected => 409,
            Self::PreconditionFailed => 412,
            Self::TooLarge => 413,
            Self::EditFailed | Self::Secret | Self::Unsupported => 422,
            Self::Internal => 500,
            Self::Damaged => 502,
            Self::Busy | Self::Offline | Self::Unpublished => 503,
        }
    }
}
