//! The failure that every part of Cairn reports: a code, its cause, and the next step.

mod code;

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use crate::code::ErrorCode;

/// The result of most of Cairn's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was not done, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of failure.
    pub code: ErrorCode,
    /// Its cause.
    pub message: String,
    /// The next step, where it is the same for every caller. Empty if there is a `step`.
    pub next: String,
    /// The next step, where each door has its own words for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
}

/// A next step that is a command to a person and a tool to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", content = "note", rename_all = "snake_case")]
pub enum Step {
    /// Name a note that exists.
    NameANote,
    /// Look at the open conflicts.
    SeeConflicts,
    /// Read the conflict again, and choose with its present etag.
    ChooseAgain,
    /// Read the contested file, and delete it with its etag.
    DeleteAsItIs,
    /// Write a new fact in place of this note.
    Supersede(String),
    /// Do that if the outdated fact holds again.
    Reinstate(String),
    /// Work on this note, which has taken the other's place.
    UseSuccessor(String),
}

impl Error {
    /// An error whose next step is the same for every caller.
    pub fn new(code: ErrorCode, message: impl ToString, next: impl ToString) -> Self {
        Self { code, message: message.to_string(), next: next.to_string(), step: None }
    }

    /// An error whose next step each door words for itself.
    pub fn with_step(code: ErrorCode, message: impl ToString, step: Step) -> Self {
        Self { step: Some(step), ..Self::new(code, message, "") }
    }

    /// The request is malformed.
    pub fn invalid(message: impl ToString, next: impl ToString) -> Self {
        Self::new(ErrorCode::InvalidRequest, message, next)
    }

    /// A queue is full, or a lock is held.
    pub fn busy(message: impl ToString) -> Self {
        Self::new(ErrorCode::Busy, message, "try again in a moment")
    }

    /// The disk or git failed.
    pub fn internal(message: impl ToString) -> Self {
        Self::new(ErrorCode::Internal, message, "check the disk and `git fsck`, then try again")
    }

    /// Cairn itself is at fault.
    pub fn bug(message: impl ToString) -> Self {
        Self::new(ErrorCode::Internal, message, "report it, with the message in Cairn's log")
    }

    /// For `map_err`: names the file that an I/O error is about.
    pub fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| {
            let message = format!("{}: {cause}", path.display());
            match cause.kind() {
                ErrorKind::StorageFull => {
                    Self::new(ErrorCode::Busy, message, "free some disk space, then try again")
                }
                ErrorKind::PermissionDenied => Self::new(
                    ErrorCode::Internal,
                    message,
                    "run Cairn as the user who owns the folder",
                ),
                _ => Self::internal(message),
            }
        }
    }
}
