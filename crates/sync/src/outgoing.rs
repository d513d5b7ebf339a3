//! The last look at commits before they leave this machine.

use std::collections::HashSet;

use cairn_error::Result;
use cairn_git::{Commit, Id};
use cairn_store::Snapshot;
use cairn_store::author::is_by_cairn;
use cairn_store::leaks::first_leak;

/// The unpublished commits of people's in which no leak was found.
#[derive(Default)]
pub(crate) struct Searched(HashSet<Id>);

impl Searched {
    /// Refuses to push a commit that holds a leak. Cairn's own have passed the gate, but the
    /// head may also have history that came with `init`, or from before there was a remote.
    pub(crate) fn check(&mut self, head: &Snapshot, mut outgoing: Vec<(Id, Commit)>) -> Result<()> {
        outgoing.retain(|(_, commit)| !is_by_cairn(commit));
        let earlier = std::mem::take(&mut self.0);
        self.0.extend(outgoing.iter().map(|(id, _)| *id).filter(|id| earlier.contains(id)));
        for commit in outgoing.iter().filter(|(id, _)| !earlier.contains(id)) {
            if let Some(held) = first_leak(head, commit)? {
                return Err(held.stops_the_push());
            }
            self.0.insert(commit.0);
        }
        Ok(())
    }
}
