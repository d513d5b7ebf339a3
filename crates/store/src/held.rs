//! Why a commit is held back, and the way on, in words.

use std::fmt;

use cairn_error::{Error, ErrorCode};
use cairn_git::{Filter, Id};
use cairn_rules::{Reason, Refusal, secret};

use crate::refusal;

/// Why a commit is kept back.
#[derive(Clone)]
pub struct Held {
    /// `None` for the net change of several.
    pub commit: Option<Id>,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong in a commit.
#[derive(Clone)]
pub enum Fault {
    /// The gate refuses one of its files.
    File(Refusal),
    /// Its message holds a credential.
    Message(secret::Finding),
}

/// Puts the tracked files through their filters again.
const REFILTER: &str = "`git add --renormalize .`";

impl Held {
    /// The way on from a commit that waits for its author.
    pub fn how_to_publish(&self) -> String {
        let publish = "publish them with `cairn sync`";
        match self.reason() {
            Some(Reason::Private | Reason::Ignored | Reason::LeavesFilter(_)) => {
                format!(
                    "to keep that file to yourself, {} and unstage it; or {publish}",
                    self.undo()
                )
            }
            _ if self.needs_review() => {
                format!("ask for that with `cairn sync --propose`, or {publish}")
            }
            _ => format!("{publish} or your own `git push`"),
        }
    }

    /// The way on from a commit that Cairn will not push, while it is only on the person's branch.
    pub fn remedy(&self) -> String {
        let undo = self.undo();
        match self.reason() {
            Some(Reason::BrokenFilter(name)) => {
                format!("{undo}, then {}, and commit the file again", Filter::how_to_set_up(name))
            }
            Some(Reason::SkippedFilter(_)) => format!("{undo} and {REFILTER}, then commit again"),
            _ => format!("{undo}, take it out, and commit again{}", self.how_to_allow()),
        }
    }

    /// The error for a leak that the head's own history holds.
    pub fn stops_the_push(&self) -> Error {
        let mend = match self.reason() {
            Some(Reason::SkippedFilter(_)) => format!("run {REFILTER} and commit"),
            _ => "take it out of the file".into(),
        };
        let next = format!(
            "{mend}, then run `cairn sync --squash`, which publishes only the net change{}",
            self.how_to_allow()
        );
        Error::new(ErrorCode::Secret, format!("nothing is pushed, because of {self}"), next)
    }

    /// Whether it could land as a proposal.
    pub fn needs_review(&self) -> bool {
        self.reason().is_some_and(Reason::needs_review)
    }

    fn reason(&self) -> Option<&Reason> {
        match &self.fault {
            Fault::File(refused) => Some(&refused.reason),
            Fault::Message(_) => None,
        }
    }

    /// It keeps the files as they are.
    fn undo(&self) -> String {
        match self.commit {
            Some(id) => format!("run `git reset --soft {}~`", id.to_hex_with_len(7)),
            None => "undo the commits with `git reset --soft`".into(),
        }
    }

    fn how_to_allow(&self) -> String {
        match &self.fault {
            Fault::Message(found)
            | Fault::File(Refusal { reason: Reason::Secret(found, _), .. }) => {
                format!("; {}", refusal::how_to_allow(found))
            }
            Fault::File(_) => String::new(),
        }
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |preposition| {
            let name = |id: Id| format!(" {preposition} commit {}", id.to_hex_with_len(7));
            self.commit.map(name).unwrap_or_default()
        };
        match &self.fault {
            Fault::File(refused) => {
                write!(f, "{}{} ({})", refused.path, place("in"), refusal::cause(refused))
            }
            Fault::Message(found) => write!(f, "{found} in the message{}", place("of")),
        }
    }
}
