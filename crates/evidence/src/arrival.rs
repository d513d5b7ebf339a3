//! Whether a checkout's history has ever had some cited lines.
//!
//! The cited commit cannot tell. A squash or a rebase brings the lines without it, a branch cites lines
//! that it has not touched, and lines are cited before they are committed. So the question is put to
//! each version of the file since the two histories parted.

use std::collections::HashSet;

use cairn_git::{Id, Repository};

use crate::Evidence;
use crate::ancestry::Ancestry;
use crate::comparison::{Comparison, Sought};
use crate::files::compare_stored;

/// How long before its note a branch is taken to have begun, where this clone lacks the branch.
const BRANCH_SECONDS: i64 = 30 * 24 * 3600;

/// A branch that has not arrived after this many commits is not looked for further.
const MOST_COMMITS: usize = 5000;

#[derive(Clone, Copy)]
pub(crate) enum Arrival {
    /// The lines were there once.
    Arrived,
    /// They never were. This is what the file had of them when the histories parted.
    Awaited(Comparison),
}

/// What history says of a citation.
#[derive(Clone, Copy)]
pub(crate) struct Past {
    pub(crate) arrival: Arrival,
    /// The files as they were at the citation, or as near to that as this clone has them.
    pub(crate) tree: Id,
}

impl Past {
    /// `written` is when the note was. `None` if this clone cannot tell.
    pub(crate) fn of(
        sought: &Sought,
        written: i64,
        repo: &Repository,
        ancestry: &mut Ancestry,
    ) -> Option<Self> {
        let citation = sought.citation;
        let id =
            citation.commit.parse().ok().filter(|id: &Id| id.kind() == ancestry.head.kind())?;
        let cited = repo.objects.commit_if_present(id).ok()?;
        let (fork, oldest) = match cited.as_ref().and_then(|_| ancestry.fork(repo, id)) {
            Some(fork) => (fork, fork),
            None if repo.dirs.is_shallow() => return None,
            None => (ancestry.at(repo, written)?, ancestry.at(repo, written - BRANCH_SECONDS)?),
        };
        let commits = ancestry.commits();
        let tree = cited.map_or(commits[fork].tree, |commit| commit.tree);
        if commits[fork].tree == tree && !citation.is_uncommitted && repo.objects.size(id).is_ok() {
            return Some(Self { arrival: Arrival::Arrived, tree });
        }

        let compare = |at: usize| compare_stored(repo, commits[at].tree, sought, &citation.path);
        let (at_fork, mut seen) = (compare(fork)?, HashSet::new());
        let (later, earlier) = ((0..=fork).rev(), fork + 1..=oldest);
        for at in later.take(MOST_COMMITS).chain(earlier.take(MOST_COMMITS)) {
            let file = repo.objects.file(commits[at].tree, citation.path.as_str().into()).ok()?;
            if seen.insert(file.map(|file| file.id)) {
                let version = compare(at)?;
                if version.is_exact || (at < fork && has_most_of_it(&at_fork, &version)) {
                    return Some(Self { arrival: Arrival::Arrived, tree });
                }
            }
        }
        Some(Self { arrival: Arrival::Awaited(at_fork), tree })
    }

    /// Whether the lines are still to come, where the worktree has `now` of them.
    pub(crate) fn is_awaited(&self, sought: &Sought, now: &Comparison) -> bool {
        let Arrival::Awaited(at_fork) = &self.arrival else { return false };
        // Lines that were edited again before their first commit will never arrive as they were cited.
        let was_reworked = sought.citation.is_uncommitted
            && now.evidence != Evidence::Gone
            && !now.may_have_moved
            && now.digest != at_fork.digest;
        !was_reworked && !has_most_of_it(at_fork, now)
    }
}

/// Whether half of what was missing has come, as when a review changed a branch before it was merged.
fn has_most_of_it(at_fork: &Comparison, later: &Comparison) -> bool {
    later.share > at_fork.share && later.share >= (1.0 + at_fork.share) / 2.0
}
