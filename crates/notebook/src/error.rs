//! Every failure leaves this crate as a [`cairn_api::Error`], with its next step.

use std::io::ErrorKind;
use std::path::Path;

use cairn_api::ErrorCode;
use cairn_note::{DraftError, EditError, PathError};
use cairn_rules::{GrantError, NewerFormat};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A wrapper, so that `?` can convert the errors of the crates below.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Error(pub(crate) cairn_api::Error);

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl ToString, next: impl ToString) -> Self {
        Self(cairn_api::Error::new(code, message, next))
    }

    pub(crate) fn invalid(message: impl ToString, next: impl ToString) -> Self {
        Self::new(ErrorCode::InvalidRequest, message, next)
    }

    pub(crate) fn busy(message: impl ToString) -> Self {
        Self::new(ErrorCode::Busy, message, "try again in a moment")
    }

    pub(crate) fn internal(message: impl ToString) -> Self {
        Self::new(ErrorCode::Internal, message, "check the disk and `git fsck`, then try again")
    }

    /// For `map_err`: names the file that an I/O error is about.
    pub(crate) fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |source| cairn_git::Error::Io { path: path.to_owned(), source }.into()
    }

    pub(crate) fn code(&self) -> ErrorCode {
        self.0.code
    }
}

impl From<Error> for cairn_api::Error {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<cairn_api::Error> for Error {
    fn from(error: cairn_api::Error) -> Self {
        Self(error)
    }
}

impl From<cairn_git::Error> for Error {
    fn from(error: cairn_git::Error) -> Self {
        use cairn_git::Error as Git;
        match &error {
            Git::Unsupported { next, .. } => Self::new(ErrorCode::Unsupported, &error, next),
            Git::Displaced => Self::new(
                ErrorCode::Internal,
                error,
                "start Cairn, or the agent's session, again where the notebook is now; \
                 an edit that was under way may have been made",
            ),
            Git::Locked(_) => Self::busy(error),
            Git::Io { source, .. } if source.kind() == ErrorKind::StorageFull => {
                Self::new(ErrorCode::Busy, error, "free some disk space, then try again")
            }
            Git::Io { source, .. } if source.kind() == ErrorKind::PermissionDenied => {
                Self::new(ErrorCode::Internal, error, "run Cairn as the user who owns the folder")
            }
            _ => Self::internal(error),
        }
    }
}

impl From<NewerFormat> for Error {
    fn from(error: NewerFormat) -> Self {
        Self::new(ErrorCode::Unsupported, error, "upgrade Cairn")
    }
}

impl From<GrantError> for Error {
    fn from(error: GrantError) -> Self {
        Self::invalid(&error, &error.next)
    }
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        Self::invalid(&error, error.next())
    }
}

impl From<DraftError> for Error {
    fn from(error: DraftError) -> Self {
        let code =
            if error.is_too_large() { ErrorCode::TooLarge } else { ErrorCode::InvalidRequest };
        Self::new(code, &error, error.next())
    }
}

impl From<EditError> for Error {
    fn from(error: EditError) -> Self {
        let code = if error.is_too_large() { ErrorCode::TooLarge } else { ErrorCode::EditFailed };
        Self::new(code, &error, error.next())
    }
}
