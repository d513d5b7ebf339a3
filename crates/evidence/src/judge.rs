//! From citations to verdicts, against one checkout as it is.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cairn_git::Id;
use cairn_note::{Citation, Meta};
use parking_lot::Mutex;

use crate::arrival::{Arrival, has_most_of_it};
use crate::checkout::Checkout;
use crate::comparison::{Comparison, Sought};
use crate::files::Stats;
use crate::moved;
use crate::past::{Move, Past};
use crate::verdict::{Evidence, Verdict};

/// More worktrees than one person's agents use at once.
const MOST_CHECKOUTS: usize = 16;

/// What a process has learned of the worktrees that it has been asked about.
#[derive(Default)]
pub struct Checkouts(Mutex<HashMap<PathBuf, Arc<Known>>>);

struct Known {
    checkout: Checkout,
    /// Commits that it has been found to have.
    present: Mutex<HashSet<String>>,
    past: Mutex<Option<Past>>,
}

/// Answers for one request. It opens the repository only once it is asked about a citation.
pub struct Judge<'a> {
    checkouts: &'a Checkouts,
    top: &'a Path,
    deadline: Option<Instant>,
    known: OnceLock<Option<Arc<Known>>>,
    head: OnceLock<Option<Id>>,
    is_shallow: OnceLock<bool>,
    uncommitted: OnceLock<Vec<String>>,
    pub(crate) stats: Stats,
    /// Commits that it has been found to lack. A fetch may bring them before the next request.
    absent: Mutex<HashSet<String>>,
}

impl Checkouts {
    /// For the worktree whose top is `top`.
    pub fn judge<'a>(&'a self, top: &'a Path) -> Judge<'a> {
        let (deadline, known, head, is_shallow, uncommitted, stats, absent) = Default::default();
        Judge {
            checkouts: self,
            top,
            deadline,
            known,
            head,
            is_shallow,
            uncommitted,
            stats,
            absent,
        }
    }

    fn open(&self, top: &Path) -> Option<Arc<Known>> {
        let mut open = self.0.lock();
        if let Some(known) =
            open.get(top).filter(|known| known.checkout.repo.dirs.check_in_place().is_ok())
        {
            return Some(known.clone());
        }
        let known = Arc::new(Known {
            checkout: Checkout::open(top)?,
            present: Mutex::default(),
            past: Mutex::default(),
        });
        if open.len() >= MOST_CHECKOUTS {
            open.clear();
        }
        open.insert(top.into(), known.clone());
        Some(known)
    }
}

impl Judge<'_> {
    /// The same, for a reader who cannot wait. Once `patience` is used up, it starts no further search of
    /// history, and the evidence that needed one is unknown.
    #[must_use]
    pub fn within(self, patience: Option<Duration>) -> Self {
        Self { deadline: patience.map(|patience| Instant::now() + patience), ..self }
    }

    /// A verdict on each of a note's citations. Where a renewal has yet to arrive, they are on the latest
    /// citations that have: confirming a fact on one branch must not hide it on the others.
    pub fn verdicts(&self, meta: &Meta) -> Vec<Verdict> {
        let Some(grounds) = &meta.grounds else { return Vec::new() };
        let written = grounds.verified.or(meta.created).map_or(0, |time| time.timestamp());
        let judge = |set: &Vec<Citation>| {
            Vec::from_iter(set.iter().map(|citation| {
                let verdict = self.verdict(citation, &meta.title, written);
                verdict.unwrap_or_else(|| Verdict::unknown(citation))
            }))
        };
        let has_arrived =
            |verdicts: &Vec<Verdict>| Evidence::of_all(verdicts) != Evidence::Unmerged;
        let latest = judge(&grounds.cites);
        if has_arrived(&latest) {
            return latest;
        }
        grounds.cited_before.iter().map(judge).find(has_arrived).unwrap_or(latest)
    }

    /// Whether the worktree has all that a note cites, exactly. It needs no history.
    pub fn has_the_lines_of(&self, meta: &Meta) -> bool {
        let has = |citation: &Citation| {
            Some(
                self.checkout()?
                    .files
                    .compare(&Sought::new(citation, &meta.title)?, &citation.path)?
                    .is_exact,
            )
        };
        let cites = meta.grounds.as_ref().map_or(&[][..], |grounds| &grounds.cites);
        !cites.is_empty() && cites.iter().all(|citation| has(citation) == Some(true))
    }

    fn known(&self) -> Option<&Known> {
        self.known.get_or_init(|| self.checkouts.open(self.top)).as_deref()
    }

    pub(crate) fn checkout(&self) -> Option<&Checkout> {
        Some(&self.known()?.checkout)
    }

    /// `None` before the first commit.
    pub(crate) fn head(&self) -> Option<Id> {
        let Checkout { code, repo, .. } = self.checkout()?;
        *self.head.get_or_init(|| code.head(repo))
    }

    /// The files that differ from the head's, or that git would add.
    pub(crate) fn uncommitted(&self, checkout: &Checkout) -> &[String] {
        self.uncommitted.get_or_init(|| checkout.code.uncommitted())
    }

    /// Whether a citation is of this repository, and this clone has enough of it to judge.
    fn is_at_hand(&self, Known { checkout, present, .. }: &Known, citation: &Citation) -> bool {
        let has = |commit: &String| {
            if present.lock().contains(commit) {
                return true;
            }
            let is_there = !self.absent.lock().contains(commit) && checkout.repo.has_commit(commit);
            if is_there { present } else { &self.absent }.lock().insert(commit.clone());
            is_there
        };
        let is_shallow = *self.is_shallow.get_or_init(|| checkout.repo.dirs.is_shallow());
        (!is_shallow && has(&citation.repository)) || has(&citation.commit)
    }

    fn verdict(&self, citation: &Citation, title: &str, written: i64) -> Option<Verdict> {
        let sought = &Sought::new(citation, title)?;
        let known = self.known().filter(|known| self.is_at_hand(known, citation))?;
        let (checkout, here) = (&known.checkout, self.compare(&known.checkout, sought)?);
        if here.is_exact {
            return Some(sought.verdict(&citation.path, &here));
        }

        let head = self.head()?;
        let mut past = match self.deadline {
            Some(deadline) => known.past.try_lock_until(deadline)?,
            None => known.past.lock(),
        };
        if past.as_ref().is_none_or(|past| past.head() != head) {
            *past = Past::of(head, checkout);
        }
        let past = past.as_mut()?;
        let fork = past.fork(sought, written, checkout)?;
        let moved = match here.may_have_moved {
            true => self.follow(
                checkout,
                past.moved(sought, fork.tree, (checkout, &self.stats), self.deadline)?,
                sought,
                past,
            ),
            false => None,
        };
        let (other, found) =
            moved.as_ref().map_or((None, &here), |(path, found)| (Some(&**path), found));
        let verdict = sought.verdict(other.unwrap_or(&citation.path), found);
        if found.is_exact || fork.is_in_history {
            return Some(verdict);
        }
        Some(match past.arrival((sought, &fork), other, checkout, self.deadline)? {
            Arrival::Arrived => verdict,
            Arrival::Awaited(at_fork) if has_most_of_it(sought, &at_fork, found) => verdict,
            Arrival::Awaited(at_fork)
                if fork.may_be_overtaken(&at_fork, found)
                    && checkout.versions().is_on_a_branch(sought) == Some(false) =>
            {
                Verdict { evidence: Evidence::Changed, ..verdict }
            }
            Arrival::Awaited(_) => {
                Verdict { evidence: Evidence::Unmerged, ..Verdict::unknown(citation) }
            }
        })
    }

    /// With the cited file. One that a sparse checkout leaves out is as the head has it.
    fn compare(&self, checkout: &Checkout, sought: &Sought) -> Option<Comparison> {
        let path = &sought.citation.path;
        let here = checkout.files.compare(sought, path)?;
        if here != Comparison::ABSENT || self.top.join(path).exists() {
            return Some(here);
        }
        let stored = checkout.versions().compare_in(
            checkout.repo.objects.tree_of(self.head()?).ok()?,
            sought,
            path,
        )?;
        Some(if stored == here || self.uncommitted(checkout).contains(path) {
            here
        } else {
            stored
        })
    }

    /// The other file that has the lines. git is run only if an edit in the worktree may have taken them.
    fn follow(
        &self,
        checkout: &Checkout,
        moved: Move,
        sought: &Sought,
        past: &Past,
    ) -> Option<(String, Comparison)> {
        let committed = moved
            .to
            .and_then(|path| checkout.files.compare(sought, &path).map(|found| (path, found)));
        let is_fresh = sought.citation.is_uncommitted
            && sought.citation.commit.parse().ok() == Some(past.head());
        if committed.as_ref().is_some_and(|(_, found)| !found.may_have_moved)
            || !(moved.may_be_in_head || is_fresh)
        {
            return committed;
        }
        moved::find(sought, self.uncommitted(checkout), (checkout, &self.stats), past.tree)
            .or(committed)
    }
}
