use cairn_error::{ErrorCode, Step};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Receipt, lenient};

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
    /// What `next` says, for a door that has other words for it.
    #[serde(default, deserialize_with = "lenient::known", skip_serializing_if = "Option::is_none")]
    #[schema(ignore, value_type = Option<Object>)]
    #[doc(hidden)]
    pub step: Option<Step>,
}

/// An error as it travels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    /// The error.
    pub error: Error,
}

impl Error {
    /// Makes an error. Whether it is retryable follows from the code.
    pub fn new(code: ErrorCode, message: impl ToString, next: impl ToString) -> Self {
        cairn_error::Error::new(code, message, next).into()
    }
}

impl From<cairn_error::Error> for Error {
    fn from(cairn_error::Error { code, message, next, step }: cairn_error::Error) -> Self {
        let (next, retryable) = (step.as_ref().map_or(next, as_command), code.is_retryable());
        Self { code, message, retryable, next, step, receipt: None, idempotency_key: None }
    }
}

impl From<Error> for cairn_error::Error {
    fn from(error: Error) -> Self {
        Self { code: error.code, message: error.message, next: error.next, step: error.step }
    }
}

fn as_command(step: &Step) -> String {
    let supersede = |note| format!("cairn supersede {note} \"New title\" --body \"…\"");
    match step {
        Step::NameANote => "name it by id, path or shortid; `cairn list --all` shows them".into(),
        Step::SeeConflicts => "`cairn conflicts` lists the open conflicts, with their ids".into(),
        Step::ChooseAgain => {
            "read it again, and choose with the etag that `cairn conflicts` gives: `--if-match ETAG`".into()
        }
        Step::DeleteAsItIs => {
            "read it, and to delete it as it is now, give its etag: `--if-match ETAG`".into()
        }
        Step::Supersede(note) => supersede(note),
        Step::Reinstate(note) => format!("if it holds again: {}", supersede(note)),
        Step::UseSuccessor(note) => {
            format!("work on the current note: cairn show {note}, or cairn supersede {note} …")
        }
    }
}
