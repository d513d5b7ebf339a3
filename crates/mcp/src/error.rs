//! Errors, in an agent's words.

use cairn_api::{Error, ErrorCode, Step};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn invalid(message: impl ToString, next: impl ToString) -> Error {
    Error::new(ErrorCode::InvalidRequest, message, next)
}

/// Words the next step with tools, since an agent cannot run Cairn's commands.
pub(crate) fn for_agents(mut error: Error) -> Error {
    let Some(step) = error.step.take() else { return error };
    let supersede = |note| format!("call `remember` with the new fact, and {note} in `supersedes`");
    error.next = match step {
        Step::NameANote => {
            "name it by id, path or shortid; `list_notes` with `all` shows them".into()
        }
        Step::SeeConflicts => "`list_conflicts` lists the open conflicts, with their ids".into(),
        Step::ChooseAgain => {
            "read it again, and give the etag from `list_conflicts` as `if_match`".into()
        }
        Step::DeleteAsItIs => {
            "read it, and to delete it as it is now, give its etag: `if_match`".into()
        }
        Step::Supersede(_) => supersede("this note".to_owned()),
        Step::Reinstate(note) => format!("if it holds again: {}", supersede(note)),
        Step::UseSuccessor(note) => format!("work on the current note: {}", supersede(note)),
    };
    error
}
