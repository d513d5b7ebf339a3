//! The way to the remote.

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Fault, Id, Patience, RefUpdates, Remote, RemoteError, WithInboxes};

/// A lost race moves the remote's tip. If it stands still this often, the push is being refused.
pub(crate) const STANDSTILLS: u32 = 3;

/// Stands for the words of a refusal that is not asked for again.
pub(crate) const AS_BEFORE: &str = "as before";

/// What carries commits to the remote and back. A test wraps [`Git`] to lose a race or an answer.
pub trait Transport: Send + Sync {
    /// As [`Remote::fetch`].
    fn fetch(
        &self,
        remote: &Remote,
        branch: &str,
        inboxes: WithInboxes,
        patience: &Patience,
    ) -> Result<Option<Id>, RemoteError> {
        remote.fetch(branch, inboxes, patience)
    }

    /// As [`Remote::push`].
    fn push(
        &self,
        remote: &Remote,
        branch: &str,
        commit: Id,
        other: &RefUpdates,
        patience: &Patience,
    ) -> Result<(), RemoteError> {
        remote.push(branch, commit, other, patience)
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
        RemoteError::Unreachable(words) | RemoteError::Refused(words)
            if ["mismatched algorithms", "hash algorithm"]
                .iter()
                .any(|phrase| words.contains(phrase)) =>
        {
            Error::new(
                ErrorCode::Unsupported,
                format!(
                    "this repository and the remote name their objects by different hashes: {words}"
                ),
                "run `cairn clone URL` in a new folder and copy the notes there, or make the remote anew with this hash",
            )
        }
        RemoteError::Unreachable(words)
            if words.contains("does not appear to be a git repository") =>
        {
            Error::new(
                ErrorCode::Offline,
                format!("there is no repository at the remote's address: {words}"),
                "writes are kept here meanwhile; connect its drive, or mend the address with `git remote set-url origin URL`",
            )
        }
        RemoteError::Unreachable(words) if words.contains("bad object refs/") => Error::new(
            ErrorCode::Damaged,
            format!("a file among git's refs is no ref, so git fetches nothing: {words}"),
            "`cairn doctor` names it; delete it, then run `cairn sync`",
        ),
        RemoteError::Unreachable(words) if words.contains("terminal prompts disabled") => {
            Error::new(
                ErrorCode::Offline,
                format!("the remote wants a password, and nobody is there to give it: {words}"),
                "writes are kept here meanwhile; set up a credential helper, or run `cairn sync` in a terminal; if GIT_ASKPASS gives it without asking, `git config cairn.askpass true`",
            )
        }
        RemoteError::Refused(words)
            if !words.contains("rejected]") && words.contains("failed to push some refs") =>
        {
            Error::new(
                ErrorCode::Refused,
                format!("this repository's pre-push hook refused the push: {words}"),
                "see to what it says, or change the hook, then run `cairn sync`",
            )
        }
        RemoteError::Refused(words) if let Some(next) = remedy_on_the_remote(&words) => {
            Error::new(ErrorCode::Refused, format!("the remote refused the push: {words}"), next)
        }
        RemoteError::Refused(words) if !words.contains("rejected]") && words != AS_BEFORE => {
            Error::new(
                ErrorCode::Refused,
                format!("the remote refused the push: {words}"),
                "see that the key or the account may write, and that the repository is not archived, then run `cairn sync`",
            )
        }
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

/// For a refusal that is about the remote repository itself, and not about what is pushed.
fn remedy_on_the_remote(words: &str) -> Option<&'static str> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    Some(if says(&["unable to create temporary object directory", "insufficient permission"]) {
        "see that you may write to the remote's folder, and that its disk has room, then run `cairn sync`"
    } else if says(&[".lock': File exists"]) {
        "if no push is under way there, delete the lock file that it names, then run `cairn sync`"
    } else if says(&["branch is currently checked out"]) {
        "use a bare repository as the remote: make one with `git init --bare`, then `git remote set-url origin URL`"
    } else {
        return None;
    })
}
