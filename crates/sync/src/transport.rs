//! The way to the remote.

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Fault, Id, Patience, Remote, RemoteError};

/// What carries commits to the remote and back. A test wraps [`Git`] to lose a race or an answer.
pub trait Transport: Send + Sync {
    /// As [`Remote::fetch`].
    fn fetch(
        &self,
        remote: &Remote,
        branch: &str,
        patience: &Patience,
    ) -> Result<Option<Id>, RemoteError> {
        remote.fetch(branch, patience)
    }

    /// As [`Remote::push`].
    fn push(
        &self,
        remote: &Remote,
        branch: &str,
        commit: Id,
        patience: &Patience,
    ) -> Result<(), RemoteError> {
        remote.push(branch, commit, patience)
    }
}

/// The user's own git.
pub struct Git;

impl Transport for Git {}

/// A remote's failure, with the way on.
pub fn explain(error: RemoteError) -> Error {
    if let Some((fault, message)) = Fault::quoted_in(&error.to_string()) {
        let code = match fault {
            Fault::Unavailable | Fault::PublicationUnproven => ErrorCode::Offline,
            Fault::AccessDenied | Fault::StorageFull => ErrorCode::Refused,
            Fault::BadSetting => ErrorCode::InvalidRequest,
            Fault::IncompatibleStore | Fault::UpgradeRequired => ErrorCode::Unsupported,
            Fault::ManifestInvalid | Fault::PackInvalid => ErrorCode::Damaged,
        };
        return Error::new(code, message, fault.next());
    }
    match error {
        RemoteError::Local(error) => error.into(),
        RemoteError::Outrun(words) => Error::busy(words),
        RemoteError::Unreachable(words) if words.contains("'remote-s3'") => Error::invalid(
            "git knows a bucket only by an address that starts with cairn::s3://",
            "git remote set-url origin cairn::s3://BUCKET/PREFIX",
        ),
        RemoteError::Unreachable(words) => Error::new(
            ErrorCode::Offline,
            format!("cannot reach the remote: {words}"),
            "writes are kept here meanwhile; check `git fetch origin`, then run `cairn sync`",
        ),
        RemoteError::Refused(words) => Error::new(
            ErrorCode::Refused,
            format!("the remote refused the push: {words}"),
            "if it objects to a file, mend or delete that and run `cairn sync --squash`; if the \
             branch is protected, `cairn sync --propose` offers the changes for review",
        ),
    }
}
