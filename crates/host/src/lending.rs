//! When a process lends its environment to the writer.
//!
//! The writer may have been started by an agent's client or by a service manager, without the SSH
//! agent or the keys that the remote wants. A process that has them sends its environment along with
//! a request. The writer runs git in it while that request lasts, and keeps nothing.

use std::time::Duration;

use cairn_api::{Effect, Error, ErrorCode, Request};
use cairn_git::Environment;

/// A remote refuses credentials at once. After a longer wait the network is at fault, and asking
/// again would only double the wait.
const REFUSED_WITHIN: Duration = Duration::from_secs(5);

pub(crate) fn environment() -> Environment {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    std::env::vars_os().filter_map(text).collect()
}

/// Whether carrying out `request` may need the remote.
pub(crate) fn reaches_remote(request: &mut Request) -> bool {
    if matches!(request, Request::next_events { .. }) {
        return false;
    }
    match (request.effect(), request.options()) {
        (Effect::Adds, Some(options)) => {
            options.publish || options.propose || options.proposal.is_some()
        }
        (effect, _) => effect != Effect::Reads,
    }
}

/// Whether a request that failed after `waited` is worth sending again, with the environment. A
/// write is not: it may have been made, and its error says how to go on.
pub(crate) fn might_help(effect: Effect, error: &Error, waited: Duration) -> bool {
    effect == Effect::Maintains
        && matches!(error.code, ErrorCode::Offline | ErrorCode::Refused)
        && waited < REFUSED_WITHIN
}
