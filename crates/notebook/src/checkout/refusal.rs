//! Why a pull or a commit failed, in the codes of slivingdoc's contract.

use cairn_api::{CheckoutError, Faulty, Lines};
use cairn_error::{Error, ErrorCode};
use cairn_git::Fault;
use cairn_rules::Caller;

use crate::redact;

/// A message names this many files, and the list has them all.
const NAMED: usize = 5;

/// Why a pull or a commit failed.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// It is ready for the caller.
    Worded(Box<CheckoutError>),
    /// It may name any file, so not every caller is told.
    Internal(Error),
}

/// The causes of failure, by their names in that contract.
#[expect(missing_docs, reason = "docs/checkouts.md explains each")]
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    MalformedInput,
    MessageBlank,
    MessageTooLong,
    MessageInvalid,
    DirectoryNotEmpty,
    PullRequired,
    InvalidContent,
    ReadOnlyPath,
    MergeConflict,
    UnresolvedMarkers,
    RetriesExhausted,
    ManifestRead,
    LocalState,
    PublicationUnproven,
    AccessDenied,
    StorageFull,
    UpgradeRequired,
    ManifestInvalid,
    PackInvalid,
    HistoryInvalid,
    LocalMutationFailed,
    IncompatibleStore,
}

impl Reason {
    /// A refusal that blames no file.
    pub fn because(self, message: impl ToString, next: impl ToString) -> Refusal {
        self.blames(Vec::new(), &message.to_string(), next)
    }

    /// `{}` in the message stands for the first few of the files.
    pub(super) fn blames(self, files: Vec<Faulty>, message: &str, next: impl ToString) -> Refusal {
        use Reason::*;
        let (code, action) = match self {
            MalformedInput | MessageBlank | MessageTooLong | MessageInvalid | DirectoryNotEmpty => {
                ("INVALID_REQUEST", "FIX_INPUT")
            }
            PullRequired => ("INVALID_REQUEST", "PULL"),
            InvalidContent | ReadOnlyPath => ("INVALID_REQUEST", "EDIT_FILES"),
            MergeConflict | UnresolvedMarkers => ("CONTENT_CONFLICT", "EDIT_FILES"),
            RetriesExhausted => ("REMOTE_BUSY", "RETRY"),
            ManifestRead | LocalState => ("STORAGE_FAILURE", "RETRY"),
            PublicationUnproven => ("STORAGE_FAILURE", "PULL"),
            AccessDenied | StorageFull | UpgradeRequired => ("STORAGE_FAILURE", "OPERATOR"),
            ManifestInvalid | PackInvalid | HistoryInvalid => ("STORAGE_INTEGRITY", "OPERATOR"),
            LocalMutationFailed => ("RECOVERY_FAILURE", "RETRY"),
            IncompatibleStore => ("INCOMPATIBLE_STORE", "OPERATOR"),
        };
        let mut names: Vec<_> = files.iter().take(NAMED).map(|file| file.path.as_str()).collect();
        names.extend((files.len() > NAMED).then_some("…"));
        let names = names.join(", ");
        let message =
            if files.is_empty() { message.into() } else { message.replacen("{}", &names, 1) };
        let error = CheckoutError::default()
            .code(code)
            .reason(serde_json::json!(self).as_str().unwrap_or_default())
            .action(action)
            .retryable(action == "RETRY" || matches!(self, PublicationUnproven))
            .message(message)
            .next(next.to_string());
        Refusal::Worded(error.files(files).into())
    }

    /// For an error that is neither about a file in the folder nor from a push.
    fn of(error: &Error) -> Self {
        match (Fault::named_in(&error.message), error.code) {
            (Some(Fault::StorageFull), _) => Self::StorageFull,
            (Some(Fault::IncompatibleStore), _) => Self::IncompatibleStore,
            (Some(Fault::PackInvalid), _) => Self::PackInvalid,
            (_, ErrorCode::Damaged) => Self::ManifestInvalid,
            (_, ErrorCode::Rewritten) => Self::HistoryInvalid,
            (_, ErrorCode::Offline) => Self::ManifestRead,
            (_, ErrorCode::Refused | ErrorCode::Unauthorized) => Self::AccessDenied,
            (_, ErrorCode::Unsupported) => Self::UpgradeRequired,
            (_, ErrorCode::Busy) => Self::RetriesExhausted,
            (_, ErrorCode::Forbidden | ErrorCode::NeedsReview) => Self::ReadOnlyPath,
            (_, ErrorCode::Internal) => Self::LocalState,
            _ => Self::MalformedInput,
        }
    }
}

pub(super) fn faulty(path: impl ToString, reason: &str, text: &[u8]) -> Faulty {
    let blocks = cairn_merge::marked_blocks(text).into_iter();
    let ranges = blocks.map(|block| Lines::default().start(*block.start()).end(*block.end()));
    Faulty::default().path(path.to_string()).reason(reason).ranges(ranges.collect::<Vec<_>>())
}

/// For a fetch that failed.
pub(super) fn remote_failure(caller: &Caller, error: Error) -> Refusal {
    let (reason, error) = (Reason::of(&error), redact::remote(caller, error));
    match reason {
        Reason::ManifestRead => reason.because(error.message, "try again; the edits stay in the folder"),
        Reason::HistoryInvalid => reason.because(
            "the remote has lost history that it had: it was wiped, rolled back or rewritten",
            "put it back from a clone with `cairn sync --restore`; if it was meant, pull into a new folder",
        ),
        _ => reason.because(error.message, error.next),
    }
}

/// For an exchange that failed after the push of a commit had begun.
pub(super) fn push_failure(caller: &Caller, error: Error) -> Refusal {
    if !matches!(Reason::of(&error), Reason::ManifestRead) {
        return remote_failure(caller, error);
    }
    Reason::PublicationUnproven.because(
        format!("the commit may or may not have arrived: {}", redact::remote(caller, error)),
        "pull or commit again, which finds out; it will not be published twice",
    )
}

/// For a commit of a folder that has no baseline.
pub fn pull_required() -> Refusal {
    Reason::PullRequired.because("this folder has not been pulled", "pull first, then commit")
}

impl From<Refusal> for Box<CheckoutError> {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Worded(error) => error,
            Refusal::Internal(error) => {
                Reason::of(&error).because(error.message, error.next).into()
            }
        }
    }
}

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::Internal(error.into())
    }
}
