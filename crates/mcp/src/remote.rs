//! Serving the notebook of another server.
//!
//! That server enforces its token's grant. A narrower one given here can be kept to only by
//! checking paths, and a note tool's reach (an id, a search, the backlinks) is not a path. So a
//! note tool is offered only if its scope is not narrowed at all.

use std::time::Duration;

use cairn_rules::{Grant, Scope};

/// A Cairn daemon or a SilverBullet server, and how much of it to offer.
pub struct Remote {
    /// Where its routes start.
    pub url: String,
    /// Its bearer token, unless it is open.
    pub token: Option<String>,
    /// What to keep to, within what the token allows.
    pub grant: Grant,
    /// The folder that the tools' paths are relative to; empty for the top.
    pub base: String,
    /// What comes before the path in a resource's URI.
    pub uri_start: &'static str,
    /// For each request.
    pub timeout: Duration,
    /// What to call itself.
    pub user_agent: String,
    /// The largest file that `search_files` looks into, if not the usual.
    pub searched_bytes: Option<u64>,
}

impl Remote {
    /// Which tools the grant rules out although it has their scope, and why.
    pub fn limitation(&self) -> Option<&'static str> {
        if self.grant.allows_somewhere(Scope::Read) && !self.keeps_to(Scope::Read) {
            return Some(
                "only the file tools are offered, as only they can be kept to a prefix on \
                another server (a Cairn token with that prefix gives every tool)",
            );
        }
        (self.grant.allows_somewhere(Scope::Write) && !self.keeps_to(Scope::Write)).then_some(
            "only the file tools write, as only they can be kept to this grant on another \
            server (a Cairn token with that grant gives every tool)",
        )
    }

    /// A receipt shows other notes, so writing notes takes reading everywhere too.
    pub(crate) fn keeps_to(&self, scope: Scope) -> bool {
        self.grant.allows_everywhere(scope) && self.grant.allows_everywhere(Scope::Read)
    }
}
