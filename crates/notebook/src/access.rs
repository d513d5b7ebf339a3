//! What a grant must allow before an operation starts.

use cairn_api::Needs;
use cairn_error::{Error, ErrorCode, Result};
use cairn_rules::{Grant, Scope};

/// Refuses at once a caller whose grant rules an operation out, before anything is fetched for them.
pub(crate) fn require(grant: &Grant, needs: Needs) -> Result<()> {
    let or_propose =
        |scope| grant.allows_somewhere(scope) || grant.for_proposing().allows_somewhere(scope);
    let is_allowed = match needs {
        Needs::Nothing => true,
        Needs::Read => grant.allows_somewhere(Scope::Read),
        Needs::ReadEverything => grant.allows_everywhere(Scope::Read),
        Needs::Propose => grant.allows_somewhere(Scope::Propose),
        Needs::Write => grant.allows_somewhere(Scope::Write),
        Needs::WriteOrPropose => or_propose(Scope::Write),
        Needs::DeleteOrPropose => or_propose(Scope::Delete),
        Needs::Everything => Scope::ALL.into_iter().all(|scope| grant.allows_everywhere(scope)),
    };
    if is_allowed { Ok(()) } else { Err(not_allowed()) }
}

pub(crate) fn not_allowed() -> Error {
    let next = "ask the notebook's owner for a wider grant";
    Error::new(ErrorCode::Forbidden, "your grant does not allow this", next)
}
