//! From citations to verdicts, against one checkout as it is.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cairn_git::{CodeRepository, Id, Repository};
use cairn_note::{Citation, Lines, Meta};
use parking_lot::Mutex;

use crate::ancestry::Ancestry;
use crate::arrival::Past;
use crate::comparison::{Comparison, Sought};
use crate::files::{Files, compare_stored};
use crate::moved;

/// More worktrees than one person's agents use at once.
const MOST_CHECKOUTS: usize = 16;

/// What a checkout says of a citation, or of all that a note has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The lines are there, or have changed only in ways that do not bear on the note.
    Holds,
    /// They were there, and now say something else.
    Changed,
    /// They were there, and nothing is left of them.
    Gone,
    /// They have never been there.
    Unmerged,
    /// This checkout cannot tell.
    Unknown,
}

/// What became of one citation.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// As the note has it.
    pub citation: Citation,
    /// Whether it holds.
    pub evidence: Evidence,
    /// The file that has the lines now; as cited, if none has.
    pub path: String,
    /// Where they, or what has taken their place, are in it. `None` for a whole file too.
    pub lines: Option<Lines>,
}

/// What a process has learned of the worktrees that it has been asked about.
#[derive(Default)]
pub struct Checkouts(Mutex<HashMap<PathBuf, Arc<Checkout>>>);

pub(crate) struct Checkout {
    pub(crate) code: CodeRepository,
    pub(crate) repo: Repository,
    pub(crate) files: Files,
    /// The commit that its history starts with, once a citation has needed it.
    pub(crate) first_commit: OnceLock<Option<String>>,
    /// Commits that it has been found to have.
    present: Mutex<HashSet<String>>,
    at_head: Mutex<Option<AtHead>>,
}

/// What holds for as long as the same commit is checked out.
struct AtHead {
    ancestry: Ancestry,
    pasts: HashMap<Citation, Past>,
    moves: HashMap<Citation, Move>,
    /// By the tree that they have been written since.
    written: HashMap<Id, Vec<String>>,
}

/// Where the commits have left some cited lines.
#[derive(Clone)]
struct Move {
    to: Option<String>,
    /// The head has them, so only an edit in the worktree can have taken them away.
    is_in_head: bool,
}

/// Answers for one request. It opens the repository only once it is asked about a citation.
pub struct Judge<'a> {
    checkouts: &'a Checkouts,
    top: &'a Path,
    checkout: OnceLock<Option<Arc<Checkout>>>,
    head: OnceLock<Option<Id>>,
    is_shallow: OnceLock<bool>,
    uncommitted: OnceLock<Vec<String>>,
    /// Commits that it has been found to lack. A fetch may bring them before the next request.
    absent: Mutex<HashSet<String>>,
}

impl Checkouts {
    /// For the worktree whose top is `top`.
    pub fn judge<'a>(&'a self, top: &'a Path) -> Judge<'a> {
        let (checkout, head, is_shallow, uncommitted, absent) = Default::default();
        Judge { checkouts: self, top, checkout, head, is_shallow, uncommitted, absent }
    }

    fn open(&self, top: &Path) -> Option<Arc<Checkout>> {
        let mut open = self.0.lock();
        if let Some(known) = open.get(top).filter(|known| known.repo.dirs.check_in_place().is_ok())
        {
            return Some(known.clone());
        }
        let code = CodeRepository::around(top).filter(|code| code.top == top)?;
        let (repo, files) = (code.open().ok()?, Files::of(&code));
        let (first_commit, present, at_head) = Default::default();
        let checkout = Arc::new(Checkout { code, repo, files, first_commit, present, at_head });
        if open.len() >= MOST_CHECKOUTS {
            open.clear();
        }
        open.insert(top.into(), checkout.clone());
        Some(checkout)
    }
}

impl Evidence {
    /// Whether the note may no longer be true.
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::Changed | Self::Gone)
    }

    /// Of several citations together. Those that this checkout cannot judge are passed over.
    pub fn of_all(verdicts: &[Verdict]) -> Self {
        let mut known = Vec::from_iter(verdicts.iter().map(|verdict| verdict.evidence));
        known.retain(|evidence| *evidence != Self::Unknown);
        match known.first() {
            None => Self::Unknown,
            Some(first) if known.iter().all(|other| other == first) => *first,
            Some(_) if known.contains(&Self::Unmerged) => Self::Unmerged,
            Some(_) => Self::Changed,
        }
    }
}

impl Verdict {
    /// Of a citation that nobody has looked for.
    pub fn unknown(citation: &Citation) -> Self {
        let (path, lines) = (citation.path.clone(), citation.lines);
        Self { citation: citation.clone(), evidence: Evidence::Unknown, path, lines }
    }

    pub(crate) fn of(sought: &Sought, path: &str, found: &Comparison) -> Self {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let is_misnamed =
            sought.fingerprint.names_the_file && name(path) != name(&sought.citation.path);
        let evidence = if is_misnamed { Evidence::Changed } else { found.evidence };
        let has_lines = sought.citation.lines.is_some() && evidence != Evidence::Gone;
        let lines = if has_lines { found.lines } else { None };
        Self { citation: sought.citation.clone(), evidence, path: path.into(), lines }
    }
}

impl Judge<'_> {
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

    pub(crate) fn checkout(&self) -> Option<&Checkout> {
        self.checkout.get_or_init(|| self.checkouts.open(self.top)).as_deref()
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
    pub(crate) fn is_at_hand(&self, checkout: &Checkout, citation: &Citation) -> bool {
        let has = |commit: &String| {
            if checkout.present.lock().contains(commit) {
                return true;
            }
            let is_there = !self.absent.lock().contains(commit) && checkout.repo.has_commit(commit);
            if is_there { &checkout.present } else { &self.absent }.lock().insert(commit.clone());
            is_there
        };
        let is_shallow = *self.is_shallow.get_or_init(|| checkout.repo.dirs.is_shallow());
        (!is_shallow && has(&citation.repository)) || has(&citation.commit)
    }

    fn verdict(&self, citation: &Citation, title: &str, written: i64) -> Option<Verdict> {
        let sought = &Sought::new(citation, title)?;
        let checkout = self.checkout().filter(|checkout| self.is_at_hand(checkout, citation))?;
        let here = checkout.files.compare(sought, &citation.path)?;
        if here.is_exact {
            return Some(Verdict::of(sought, &citation.path, &here));
        }

        let (head, mut at_head) = (self.head()?, checkout.at_head.lock());
        at_head.take_if(|known| known.ancestry.head != head);
        let at_head = at_head.get_or_insert_with(|| AtHead::new(head));
        let past = at_head.past(sought, written, &checkout.repo)?;
        let moved = here.may_have_moved.then(|| self.follow(checkout, at_head, sought, past.tree));
        let (path, found) = moved.flatten().unwrap_or((citation.path.clone(), here));
        Some(match !found.is_exact && past.is_awaited(sought, &here) {
            true => Verdict { evidence: Evidence::Unmerged, ..Verdict::unknown(citation) },
            false => Verdict::of(sought, &path, &found),
        })
    }

    /// The other file that has the lines. git is run only if an edit in the worktree has taken them.
    fn follow(
        &self,
        checkout: &Checkout,
        at_head: &mut AtHead,
        sought: &Sought,
        then: Id,
    ) -> Option<(String, Comparison)> {
        let Checkout { repo, files, .. } = checkout;
        let Move { to, is_in_head } = at_head.moved(sought, then, checkout)?;
        let committed = to.and_then(|path| Some((files.compare(sought, &path)?, path)));
        let committed = committed.map(|(found, path)| (path, found));
        let is_fresh = sought.citation.is_uncommitted
            && at_head.ancestry.head.to_string() == sought.citation.commit;
        if committed.as_ref().is_some_and(|(_, found)| !found.may_have_moved)
            || !(is_in_head || is_fresh)
        {
            return committed;
        }
        let head = repo.objects.tree_of(at_head.ancestry.head).ok()?;
        moved::find(sought, self.uncommitted(checkout), files, (repo, head)).or(committed)
    }
}

impl AtHead {
    fn new(head: Id) -> Self {
        let (pasts, moves, written) = Default::default();
        Self { ancestry: Ancestry::of(head), pasts, moves, written }
    }

    fn past(&mut self, sought: &Sought, written: i64, repo: &Repository) -> Option<Past> {
        if let Some(known) = self.pasts.get(sought.citation) {
            return Some(*known);
        }
        let past = Past::of(sought, written, repo, &mut self.ancestry)?;
        self.pasts.insert(sought.citation.clone(), past);
        Some(past)
    }

    fn moved(&mut self, sought: &Sought, then: Id, checkout: &Checkout) -> Option<Move> {
        if let Some(known) = self.moves.get(sought.citation) {
            return Some(known.clone());
        }
        let (repo, path) = (&checkout.repo, &sought.citation.path);
        let head = repo.objects.tree_of(self.ancestry.head).ok()?;
        let mut found = Move { to: None, is_in_head: true };
        if compare_stored(repo, head, sought, path)?.may_have_moved {
            let written = self
                .written
                .entry(then)
                .or_insert_with(|| moved::written_between(repo, then, head));
            let to =
                moved::find(sought, written, &checkout.files, (repo, then)).map(|(path, _)| path);
            // One that is missing from the worktree could not be searched, and may have moved again.
            let is_missing = |path: &String| !checkout.code.top.join(path).exists();
            found = Move { is_in_head: to.is_some() || written.iter().any(is_missing), to };
        }
        self.moves.insert(sought.citation.clone(), found.clone());
        Some(found)
    }
}
