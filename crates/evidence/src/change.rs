//! Which citations one change to the code puts in doubt, as in a pull request.
//!
//! It compares the files before the change with the worktree, and needs no other history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::Duration;

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Patience};
use cairn_note::{Citation, Meta, one_line};

use crate::checkout::Checkout;
use crate::comparison::Sought;
use crate::files::Stats;
use crate::judge::Judge;
use crate::moved;
use crate::source::{Comments, LineSet, Source};
use crate::verdict::{Evidence, Verdict};
use crate::versions::in_tree;

/// How long a fetch of the base may be silent.
const SILENCE: Duration = Duration::from_secs(60);

/// A file before the change, read when it is first needed.
type Earlier = OnceLock<Option<(Source, LineSet)>>;

/// All that a worktree has changed since it left some branch.
pub struct Change<'a> {
    checkout: &'a Checkout,
    stats: &'a Stats,
    base: Id,
    paths: Vec<String>,
    /// Each of those as it was, without its comments and with them.
    before: BTreeMap<String, [Earlier; 2]>,
}

impl<'a> Change<'a> {
    /// `base` is a branch, a tag or a commit. A shallow clone fetches as much as it needs of it.
    pub fn since(judge: &'a Judge, base: &str) -> Result<Self> {
        let shown = format!("{:.200}", one_line(base));
        let missing = |what: &str| {
            let next = "name a branch such as origin/main, and fetch it if this clone lacks it";
            Error::new(ErrorCode::NotFound, format!("the code has {what} {shown:?}"), next)
        };
        let (checkout, head) =
            judge.checkout().zip(judge.head()).ok_or_else(|| missing("no commit"))?;
        let (repo, patience) = (&checkout.repo, Patience::new(SILENCE, false));
        let tip = repo
            .remote
            .find_commit(base, &patience)?
            .ok_or_else(|| missing("no branch or commit"))?;
        let fork = repo.remote.fork_point(head, tip, &patience)?;
        let base =
            repo.objects.tree_of(fork.ok_or_else(|| missing("no history in common with"))?)?;

        let committed = repo.objects.diff_in_history(base, repo.objects.tree_of(head)?)?;
        let mut paths = BTreeSet::from_iter(committed.iter().map(|change| change.path.to_string()));
        paths.extend(judge.uncommitted(checkout).iter().cloned());
        let before = paths.iter().map(|path| (path.clone(), Default::default())).collect();
        Ok(Self { checkout, stats: &judge.stats, base, paths: paths.into_iter().collect(), before })
    }

    /// The verdicts on those of a note's citations that held before the change, and no longer do.
    pub fn doubts(&self, meta: &Meta) -> Vec<Verdict> {
        let Some(grounds) = &meta.grounds else { return Vec::new() };
        // A note that was confirmed for this change is settled, and one that was confirmed on another
        // branch is judged by what it cited before.
        for set in [&grounds.cites].into_iter().chain(&grounds.cited_before) {
            let judged = set.iter().filter_map(|citation| self.verdict(citation, &meta.title));
            let mut verdicts = Vec::from_iter(judged);
            if !verdicts.is_empty() {
                verdicts.retain(|verdict| verdict.evidence.is_in_doubt());
                return verdicts;
            }
        }
        Vec::new()
    }

    /// `None` if it holds neither before nor after.
    fn verdict(&self, citation: &Citation, title: &str) -> Option<Verdict> {
        let (sought, Checkout { repo, files, .. }) =
            (&Sought::new(citation, title)?, self.checkout);
        if !repo.dirs.is_shallow()
            && !repo.has_commit(&citation.repository)
            && !repo.has_commit(&citation.commit)
        {
            return None;
        }
        let here = files.compare(sought, &citation.path)?;
        if here.evidence == Evidence::Holds {
            return Some(sought.verdict(&citation.path, &here));
        }
        let source = |path: &str| self.before(path, sought.fingerprint.comments);
        let held = |path: &&String| {
            source(path)
                .is_some_and(|(old, _)| sought.compare(path, old).evidence == Evidence::Holds)
        };
        let has_traces = |path: &&String| {
            source(path).is_some_and(|(_, lines)| sought.fingerprint.traces_in(lines) > 0)
        };
        // The lines may have moved to another file long before this change.
        let others = self.paths.iter().take(if here.may_have_moved { usize::MAX } else { 0 });
        let path = [&citation.path].into_iter().chain(others.filter(has_traces)).find(held)?;

        let now = files.compare(sought, path)?;
        let moved = now
            .may_have_moved
            .then(|| moved::find(sought, &self.paths, (self.checkout, self.stats), self.base));
        let (path, now) = moved.flatten().unwrap_or((path.clone(), now));
        Some(sought.verdict(&path, &now))
    }

    /// `None` for a file that the change has not touched, or has made.
    fn before(&self, path: &str, comments: Comments) -> Option<&(Source, LineSet)> {
        let read = || {
            let source = self.checkout.versions().read(
                path,
                in_tree(&self.checkout.repo, self.base, path)?,
                comments,
            )??;
            let lines = LineSet::of(&source);
            Some((source, lines))
        };
        self.before.get(path)?[comments as usize].get_or_init(read).as_ref()
    }
}
