//! Whether a checkout's history has ever had some cited lines.
//!
//! The cited commit cannot tell. A squash or a rebase brings the lines without it, a branch cites lines
//! that it has not touched, and lines are cited before they are committed. So the question is put to
//! each version of the file since the two histories parted.

use std::collections::HashSet;
use std::time::{Instant, SystemTime};

use cairn_git::{Id, Repository};

use crate::ancestry::Ancestry;
use crate::comparison::{Comparison, Gap, Sought};
use crate::verdict::Evidence;
use crate::versions::Versions;

/// How long a branch is taken to last, where this clone lacks it.
const BRANCH_SECONDS: i64 = 30 * 24 * 3600;

/// A branch that has not arrived after this many commits is not looked for further.
const MOST_COMMITS: usize = 5000;

/// What it weighs that lines which a branch took out are still there: as much as one long line.
const A_REMOVAL: f32 = 12.0;

/// Where a citation's history and the checkout's parted.
#[derive(Clone, Copy)]
pub(crate) struct Fork {
    /// Among the [`Ancestry::commits`].
    at: usize,
    /// The earliest that it may have been, where that is only guessed from the note's date.
    earliest: usize,
    /// The files as they were at the citation, or as near to that as this clone has them.
    pub(crate) tree: Id,
    /// The cited commit has the lines, and is in the checkout's history.
    pub(crate) is_in_history: bool,
    /// This clone has the cited commit, or the note is older than a branch lasts. So if a branch still
    /// had the lines, this clone would probably have that branch.
    would_know_the_branch: bool,
}

#[derive(Clone)]
pub(crate) enum Arrival {
    /// The lines were there once.
    Arrived,
    /// They never were. This is what the file had of them when the histories parted.
    Awaited(Comparison),
}

impl Fork {
    /// `None` if this clone cannot tell.
    pub(crate) fn of(
        sought: &Sought,
        written: i64,
        repo: &Repository,
        ancestry: &mut Ancestry,
    ) -> Option<Self> {
        let id = sought
            .citation
            .commit
            .parse()
            .ok()
            .filter(|id: &Id| id.kind() == ancestry.head.kind())?;
        let cited = repo.objects.commit_if_present(id).ok()?.map(|commit| commit.tree);
        let (at, earliest) = match cited.and_then(|_| ancestry.fork(repo, id)) {
            Some(at) => (at, at),
            None if repo.dirs.is_shallow() => return None,
            None => (ancestry.at(repo, written)?, ancestry.at(repo, written - BRANCH_SECONDS)?),
        };
        let (own, now) =
            (ancestry.commits()[at].tree, SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs() as i64);
        Some(Self {
            at,
            earliest,
            tree: cited.unwrap_or(own),
            is_in_history: cited == Some(own) && !sought.citation.is_uncommitted,
            would_know_the_branch: cited.is_some() || now - written > BRANCH_SECONDS,
        })
    }

    /// Looks through the versions of the files at `paths`. `None` if one cannot be read, or it is past
    /// the `deadline`.
    pub(crate) fn arrival(
        &self,
        sought: &Sought,
        paths: &[&str],
        (ancestry, versions): (&mut Ancestry, &Versions),
        deadline: Option<Instant>,
    ) -> Option<Arrival> {
        let mut at_fork = Comparison::ABSENT;
        for path in paths {
            let found =
                versions.compare(sought, path, ancestry.file(versions.repo, self.at, path)?)?;
            if found.is_exact {
                return Some(Arrival::Arrived);
            }
            at_fork =
                if found.share >= at_fork.share && found.gaps.is_some() { found } else { at_fork };
        }
        let (later, earlier) = (
            (0..self.at).rev().take(MOST_COMMITS),
            (self.at + 1..=self.earliest).take(MOST_COMMITS),
        );
        let (missing, mut seen) =
            (sought.fingerprint.lines_among(&missing(sought, &at_fork)), HashSet::new());
        for (at, path) in
            later.chain(earlier).flat_map(|at| paths.iter().map(move |path| (at, path)))
        {
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return None;
            }
            let file = ancestry.file(versions.repo, at, path)?;
            if seen.insert(file) && versions.may_have(sought, path, file, &missing)? {
                let version = versions.compare(sought, path, file)?;
                if version.is_exact || (at < self.at && has_most_of_it(sought, &at_fork, &version))
                {
                    return Some(Arrival::Arrived);
                }
            }
        }
        Some(Arrival::Awaited(at_fork))
    }

    /// Whether something else has come in the very place where the lines were awaited. They may then
    /// have been edited again before their commit or in a review, and never arrive as they were cited.
    pub(crate) fn may_be_overtaken(&self, at_fork: &Comparison, now: &Comparison) -> bool {
        let is_rewritten = |then: &Gap| {
            now.gaps.iter().flatten().any(|gap| gap.pieces == then.pieces && gap != then)
        };
        self.would_know_the_branch
            && now.evidence != Evidence::Gone
            && !now.may_have_moved
            && at_fork.gaps.as_ref().is_none_or(|gaps| gaps.iter().any(is_rewritten))
    }
}

/// Which of the cited pieces a version lacks.
fn missing(sought: &Sought, version: &Comparison) -> Vec<usize> {
    match &version.gaps {
        Some(gaps) => gaps.iter().flat_map(|gap| gap.pieces.clone()).collect(),
        None => (0..sought.fingerprint.cited.len()).collect(),
    }
}

/// Whether half of what differed at the fork is as it was cited in a `later` version. What else has
/// happened to the lines meanwhile does not count.
pub(crate) fn has_most_of_it(sought: &Sought, at_fork: &Comparison, later: &Comparison) -> bool {
    let Some(gaps) = &later.gaps else { return false };
    let pieces = missing(sought, at_fork).into_iter().map(|piece| {
        (
            sought.fingerprint.cited[piece].weight(),
            gaps.iter().all(|gap| !gap.pieces.contains(&piece)),
        )
    });
    let removals = at_fork.gaps.iter().flatten().filter(|gap| gap.pieces.is_empty()).map(|then| {
        let is_open = |gap: &Gap| (gap.pieces.start..=gap.pieces.end).contains(&then.pieces.start);
        (A_REMOVAL, !gaps.iter().any(is_open))
    });
    let balance: f32 = pieces
        .clone()
        .chain(removals.clone())
        .map(|(weight, has_come)| if has_come { weight } else { -weight })
        .sum();
    balance >= 0.0 && pieces.chain(removals).any(|(_, has_come)| has_come)
}
