//! The worktree, which Cairn shares with people.
//!
//! For every path Cairn knows a *base*: the version that it last saw or put on disk. A file that
//! still is its base is Cairn's to replace. Any other is a person's, and stays until it has been
//! committed. Events only say where to look; [`Disk::examine`] decides from the disk itself.

mod buffers;
mod catch_up;
mod examine;
mod exposed;
mod overlay;
mod recovery;
mod rewrites;
mod scan;
mod triage;
mod vanished;

pub(crate) use self::catch_up::{CatchUp, Entries};
pub(crate) use self::recovery::{RECORD_MESSAGE, saved_trailer};
pub(crate) use self::triage::{Passed, Taking};

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Activity, Attributes, Edits, File, Filter, Id, Index};
use cairn_git::{OnDisk, Replacement, Repository, Staged, Stat, Worktree};
use cairn_rules::{CONFIG_PATH, Config, Refusal, note_path};
use imbl::OrdMap;

use self::exposed::{Exposed, is_rule_file};
use self::overlay::Overlay;
use self::recovery::Recovery;
use self::rewrites::Rewrites;
use crate::branch::Branch;

use crate::error::Result;
use crate::snapshot::Snapshot;

pub(crate) struct Disk {
    repo: Arc<Repository>,
    worktree: Worktree,
    pub(crate) index: Arc<Index>,
    /// The head's tree as of the last [`Disk::follow`]: the base of every path not in `behind`.
    tree: Id,
    /// The base of each path whose file the head has left behind.
    behind: BTreeMap<BString, Option<File>>,
    /// The last answer of [`Disk::base_tree`], with the `tree` and `behind` that it was for.
    recorded: (Id, BTreeMap<BString, Option<File>>, Id),
    /// The files that are people's.
    pub(crate) edits: OrdMap<BString, Edit>,
    /// Those among them that were shared, and are deleted or empty.
    gone: BTreeSet<BString>,
    /// Paths to look at as soon as the worktree is idle.
    unexamined: BTreeSet<BString>,
    /// Paths to look at again and again, as no event says when a file is closed or can be written.
    pending: BTreeSet<BString>,
    /// The new files that were written before the index had them.
    early: BTreeSet<BString>,
    /// Files that are as the index has them, though it cannot tell without reading them.
    unvouched: BTreeSet<BString>,
    /// The file that last kept the branch from moving.
    pub(crate) obstacle: Option<BString>,
    /// Files that were written but not synced.
    pub(crate) unsynced: BTreeSet<BString>,
    pub(crate) rewrites: Rewrites,
    recovery: Recovery,
    overlay: Overlay,
    exposed: Exposed,
    /// As of the last look.
    filter_set_up: [Option<Stat>; 2],
    /// When the oldest and the newest save that wait for quiet were seen.
    pub(crate) saves_seen: Option<(Instant, Instant)>,
    /// When files were last put back, and which.
    pub(crate) restored: Option<(Instant, BTreeSet<BString>)>,
    /// A file that could not be read or written, and why.
    pub(crate) trouble: Option<(BString, String)>,
}

/// Where the head's new commits were made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arrival {
    Written,
    /// The remote has them, so a person's `git pull` may bring the same files.
    Fetched,
}

/// What the files are compared to.
pub(crate) struct Peers<'a> {
    pub(crate) head: &'a Snapshot,
    pub(crate) branch: &'a mut Branch,
}

/// A file that differs from what Cairn knows.
#[derive(Clone)]
pub(crate) struct Edit {
    pub(crate) standing: Standing,
    /// What the gate says of the file by itself. Readers are not shown one that it refuses.
    pub(crate) refusal: Option<Refusal>,
    /// `None` for a deletion.
    pub(crate) stat: Option<Stat>,
    /// Of a note or a rule file that has been read. Attachments are not kept in memory.
    pub(crate) content: Option<Content>,
    /// The version that it was made from.
    pub(crate) base: Option<File>,
    /// A program has it open for writing, so it may be half written.
    pub(crate) is_open: bool,
    seen: SystemTime,
}

#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) id: Id,
    /// As git would store it.
    pub(crate) bytes: Arc<[u8]>,
    /// As people read it, which differs under a filter.
    pub(crate) text: Arc<[u8]>,
    filter: Option<Arc<Filter>>,
    /// The filter is not set up or has failed, so `bytes` are the `text`.
    is_unfiltered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// To be committed after the quiet period, if the gate passes it.
    Saved,
    /// In a commit of the person's, which will bring it in.
    Committed,
    /// Saved on top of such a commit, whose text it would publish along with its own.
    OnCommit,
    /// Staged: the person is making a commit of their own.
    Staged,
    /// git was told not to look at it.
    Overlooked,
    /// git ignores it, and a shared file has since taken its name.
    Ignored,
    /// git ignored it, until the rule went by a teammate's commit or a git command.
    OnceIgnored,
    /// A filter encrypted it, until the rule went.
    OnceEncrypted,
}

impl Disk {
    /// `recorded` is the commit that says what was safely on disk.
    pub(crate) fn open(repo: &Arc<Repository>, recorded: Option<Id>) -> Result<Option<Self>> {
        let Some(worktree) = Worktree::open(repo)? else { return Ok(None) };
        let tree = repo.tree_of(recorded)?;
        Ok(Some(Self {
            repo: repo.clone(),
            worktree,
            index: repo.index()?.into(),
            tree,
            recorded: (tree, BTreeMap::new(), tree),
            behind: BTreeMap::new(),
            edits: OrdMap::new(),
            gone: BTreeSet::new(),
            unexamined: BTreeSet::new(),
            pending: BTreeSet::new(),
            early: BTreeSet::new(),
            unvouched: BTreeSet::new(),
            obstacle: None,
            unsynced: BTreeSet::new(),
            rewrites: Rewrites::load(repo),
            recovery: Recovery::after(recorded),
            overlay: Overlay::default(),
            exposed: Exposed::load(repo, tree)?,
            filter_set_up: repo.filter_set_up(),
            saves_seen: None,
            restored: None,
            trouble: None,
        }))
    }

    /// Catches up with what people did in git, and says whether the worktree may be touched.
    pub(crate) fn probe(&mut self, peers: &mut Peers) -> Result<Activity> {
        let activity = self.repo.activity(&peers.branch.name);
        if matches!(activity, Activity::Away(_) | Activity::Locked(_)) {
            return Ok(activity);
        }
        let restaged = !self.index.is_current();
        if restaged {
            self.index = self.repo.index()?.into();
        }
        if self.index.has_unmerged_paths() {
            return Ok(Activity::Away("some paths are unmerged".into()));
        }
        if self.index.is_sparse() {
            return Ok(Activity::Away("git's sparse index is on".into()));
        }
        let old_tree = peers.branch.tree;
        let was_unseen = peers.branch.tip.is_none();
        if peers.branch.refresh(&self.repo, peers.head.commit)? || restaged {
            self.worktree.reload_attributes()?;
            self.doubt_edits();
            let from = if was_unseen { self.tree } else { old_tree };
            self.doubt(self.repo.diff(from, peers.branch.tree)?.into_iter().map(|c| c.path));
        }
        Ok(activity)
    }

    /// Takes note of what the head has changed, and writes the files of its new notes. The others
    /// wait for [`Disk::plan_catch_up`].
    pub(crate) fn follow(&mut self, peers: &mut Peers, arrival: Arrival) -> Result<()> {
        if self.tree == peers.head.tree {
            return Ok(());
        }
        let changes = self.repo.diff(self.tree, peers.head.tree)?;
        self.tree = peers.head.tree;
        for change in &changes {
            let base = self.behind.remove(&change.path).unwrap_or(change.old);
            self.set_base(&change.path, base, change.new);
            self.overlay.doubt(&change.path);
            self.unexamined.insert(change.path.clone());
        }
        if !self.recovery.has_begun() {
            self.recovery.begin(changes.into_iter().map(|change| change.path));
            return Ok(());
        }

        let activity = self.probe(peers)?;
        let may_write = arrival == Arrival::Written
            && !matches!(activity, Activity::Away(_))
            && self.may_write_early(peers);
        let mut others = Vec::new();
        for change in changes {
            // A new file overwrites nothing and is in no command's way, so it need not wait for one.
            let is_new = change.old.is_none() && self.behind.get(&change.path) == Some(&None);
            let created = is_new
                && may_write
                && !self.edits.contains_key(&change.path)
                && !is_rule_file(change.path.as_ref())
                && self.index.staged(change.path.as_ref()).is_none()
                && self.write(change.path.as_ref(), OnDisk::Absent, change.new).unwrap_or(false);
            if created {
                self.unexamined.remove(&change.path);
                self.early.insert(change.path);
            } else {
                others.push(change.path);
            }
        }
        self.examine(peers, others).map(drop)
    }

    /// Marks the point from which files may be written: the head is whole, and the disk unchecked.
    pub(crate) fn start(&mut self, peers: &mut Peers) -> Result<()> {
        self.follow(peers, Arrival::Fetched)?;
        let touched = self.recovery.touched(peers.head)?;
        self.doubt(touched.iter().cloned());
        self.recovery.begin(touched);
        self.recorded = (self.tree, self.behind.clone(), self.recorded.2);
        Ok(())
    }

    /// Has paths looked at when next the worktree is idle.
    pub(crate) fn doubt(&mut self, paths: impl IntoIterator<Item = BString>) {
        self.unexamined.extend(paths);
    }

    pub(crate) fn doubt_edits(&mut self) {
        self.unexamined.extend(self.edits.keys().cloned());
    }

    /// Has the files that were open, or could not be written, looked at again.
    pub(crate) fn doubt_pending(&mut self) {
        self.unexamined.append(&mut self.pending);
    }

    /// Up to `limit` of the paths that wait to be looked at, and how many more there are.
    pub(crate) fn doubted(&self, limit: usize) -> (Vec<BString>, usize) {
        let paths = self.unexamined.iter().take(limit).cloned().collect();
        (paths, self.unexamined.len().saturating_sub(limit))
    }

    /// The version of `path` that whatever is on disk was made from.
    pub(crate) fn base(&self, path: &BStr, head: Option<File>) -> Option<File> {
        self.behind.get(path).copied().unwrap_or(head)
    }

    fn set_base(&mut self, path: &BString, base: Option<File>, head: Option<File>) {
        if base == head {
            self.behind.remove(path);
        } else {
            self.behind.insert(path.clone(), base);
        }
    }

    /// Records that a person's version of `path` is safely in history, so that their file may be
    /// replaced. Call it between making that durable and [`Disk::follow`].
    pub(crate) fn kept(&mut self, path: &BString, version: Option<File>) {
        self.behind.insert(path.clone(), version);
        self.unexamined.insert(path.clone());
    }

    /// The bases of the files that the head has left behind, as of now.
    pub(crate) fn bases(&self) -> Edits {
        self.behind.clone()
    }

    /// `tree` with `bases` laid over it, to record on disk.
    pub(crate) fn base_tree(&mut self, tree: Id, bases: Edits) -> Result<Id> {
        if bases.is_empty() {
            return Ok(tree);
        }
        // Building it stores objects, which an idle notebook should not.
        if (tree, &bases) != (self.recorded.0, &self.recorded.1) {
            let built = self.repo.edit_tree(tree, &bases)?;
            self.recorded = (tree, bases, built);
        }
        Ok(self.recorded.2)
    }

    /// The commit up to which files may still be leftovers of an interrupted run.
    pub(crate) fn unrecovered(&self) -> Option<Id> {
        self.recovery.unfinished()
    }

    /// Replaces a file that is its base.
    fn write(&mut self, path: &BStr, seen: OnDisk, file: Option<File>) -> Result<bool> {
        let staged = self.stage(path, seen, file)?;
        self.put(staged)
    }

    /// Replaces a file whose bytes, with the id `found`, were left by a crash.
    fn write_over_leftover(
        &mut self,
        path: &BStr,
        seen: OnDisk,
        found: Option<Id>,
        file: Option<File>,
    ) -> Result<bool> {
        let mut staged = self.stage(path, seen, file)?;
        staged.replacement.leftover = found;
        self.put(staged)
    }

    fn stage(&mut self, path: &BStr, seen: OnDisk, new: Option<File>) -> Result<Staged> {
        let (filter, old) = (self.filter(path)?, self.base(path, self.repo.file(self.tree, path)?));
        let is_disposable = self.is_derived(path, old);
        let replacement =
            Replacement { path: path.into(), seen, old, new, leftover: None, is_disposable };
        Ok(self.worktree.stage(replacement, filter.as_deref())?)
    }

    fn put(&mut self, staged: Staged) -> Result<bool> {
        let Replacement { path, old, new, .. } = staged.replacement.clone();
        let written = self.worktree.put(staged);
        if !matches!(written, Ok(true)) {
            self.pending.insert(path);
            return Ok(written?);
        }
        if let Some(old) = old.filter(|old| new.is_some_and(|new| new != *old)) {
            self.displace(path.as_ref(), old);
            self.rewrites.caught_up(path.as_ref());
        }
        self.set_base(&path, new, self.repo.file(self.tree, path.as_ref())?);
        self.unsynced.insert(path);
        Ok(true)
    }

    /// Takes note that another writer has moved on from a version that may be open in an editor.
    pub(crate) fn displace(&mut self, path: &BStr, version: File) {
        self.remember(path, version, false);
    }

    /// As [`Self::displace`], for a file that stays at that version.
    fn leave_behind(&mut self, path: &BStr, version: File) {
        self.remember(path, version, true);
    }

    fn remember(&mut self, path: &BStr, version: File, was_left: bool) {
        if note_path(path).is_some_and(|it| it.is_markdown())
            && !self.is_derived(path, Some(version))
        {
            self.rewrites.remember(path, version.id, was_left);
        }
    }

    fn is_derived(&self, path: &BStr, version: Option<File>) -> bool {
        let name = path.to_str_lossy();
        let version = version.filter(|_| cairn_note::has_derived_name(&name));
        version.is_some_and(|it| {
            self.repo.read(it.id).is_ok_and(|it| cairn_note::is_derived(&name, &it))
        })
    }

    fn filter(&self, path: &BStr) -> Result<Option<Arc<Filter>>> {
        Ok(Attributes::new(&self.repo, self.tree).filter(path)?)
    }

    /// Whether filters may have been set up or taken down since this was last asked.
    pub(crate) fn has_new_filter_set_up(&mut self) -> bool {
        std::mem::replace(&mut self.filter_set_up, self.repo.filter_set_up()) != self.filter_set_up
    }

    /// Takes note that these files of the head read differently now, as may any save.
    pub(crate) fn read_anew(&mut self, paths: impl Iterator<Item = BString>) {
        paths.for_each(|path| self.overlay.doubt(&path));
        self.doubt_edits();
    }

    /// What is at `path`, without reading it.
    pub(crate) fn look(&self, path: &BStr) -> Result<OnDisk> {
        Ok(self.worktree.look(path)?)
    }

    /// The rules for this folder. What a person has saved about `capture` and `include` concerns only
    /// their own files, so it holds here at once.
    fn config(&self, head: &Snapshot) -> Arc<Config> {
        let edit = self.edits.get(BStr::new(CONFIG_PATH));
        let Some(saved) = edit.and_then(|edit| Config::read(&edit.content.as_ref()?.text).ok())
        else {
            return head.config.clone();
        };
        let saved =
            if saved.problem.is_some() { saved.no_looser_than(&head.config) } else { saved };
        Config { capture: saved.capture, include: saved.include, ..Config::clone(&head.config) }
            .into()
    }
}
