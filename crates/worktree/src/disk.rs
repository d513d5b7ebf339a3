//! What Cairn knows of each file in the folder.
//!
//! For every path Cairn knows a *base*: the version that it last saw or put on disk. A file that
//! still is its base is Cairn's to replace. Any other is a person's, and stays until it has been
//! committed. Events only say where to look; [`Disk::examine`] decides from the disk itself.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Instant;

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{
    Activity, Attributes, Edits, File, Files, Filter, Id, Index, OnDisk, Replacement, Repository,
    RulesRead, Staged, Stat,
};
use cairn_rules::{CONFIG_PATH, Config, note_path};
use cairn_store::{Clock, Snapshot};
use imbl::OrdMap;

use crate::branch::Baselines;
use crate::displaced::Displaced;
use crate::edit::Edit;
use crate::exposed::{Exposed, is_rule_file};
use crate::recovery::Recovery;

/// What sync clients put before and after the name of a file that they keep only in the cloud:
/// iCloud Drive, Nextcloud, ownCloud, odrive and Resilio.
const PLACEHOLDERS: [(&str, &str); 6] = [
    (".", ".icloud"),
    ("", ".nextcloud"),
    ("", ".owncloud"),
    ("", ".cloud"),
    ("", ".rsls"),
    ("", ".bts"),
];

pub(crate) struct Disk {
    pub repo: Arc<Repository>,
    pub files: Files,
    pub index: Arc<Index>,
    /// The head's tree as of the last [`Disk::follow`]: the base of every path not in `behind`.
    pub tree: Id,
    /// The base of each path whose file the head has left behind.
    pub behind: Edits,
    /// The last answer of [`Disk::base_tree`], with the `tree` and `behind` that it was for.
    pub recorded: (Id, Edits, Id),
    /// The files that are people's.
    pub edits: OrdMap<BString, Edit>,
    /// Those among them that were shared, and are deleted or empty.
    pub gone: BTreeSet<BString>,
    /// Paths to look at as soon as the worktree is idle.
    pub dirty: BTreeSet<BString>,
    /// Paths to look at again and again, as no event says when a file is closed or can be written.
    pub pending: BTreeSet<BString>,
    /// The new files that were written before the index had them.
    pub early: BTreeSet<BString>,
    /// Files that are as the index has them, though it cannot tell without reading them.
    pub unvouched: BTreeSet<BString>,
    /// The folders that were found to be submodules or nested repositories. Some may be no longer.
    pub repositories: BTreeSet<BString>,
    /// The file that last kept the branch from moving.
    pub obstacle: Option<BString>,
    /// Files that were written but not synced.
    pub unsynced: BTreeSet<BString>,
    pub displaced: Displaced,
    pub recovery: Recovery,
    /// The paths that readers may have to be shown otherwise.
    pub unshown: BTreeSet<BString>,
    pub clock: Clock,
    pub exposed: Exposed,
    /// The files that set filters up, as they were at the last scan.
    pub filter_set_up: [Option<Stat>; 2],
    /// When the oldest and the newest save that wait for quiet were seen.
    pub saves_seen: Option<(Instant, Instant)>,
    /// When files were last put back, and which.
    pub restored: Option<(Instant, BTreeSet<BString>)>,
    /// A file that could not be read or written, and why.
    pub trouble: Option<(BString, String)>,
    /// Only during [`Disk::in_batch`].
    rules_read: RefCell<Option<RulesRead>>,
}

impl Disk {
    /// `recorded` is the commit that says what was safely on disk.
    pub(crate) fn open(
        repo: &Arc<Repository>,
        recorded: Option<Id>,
        clock: &Clock,
    ) -> Result<Option<Self>> {
        let Some(files) = Files::open(repo)? else { return Ok(None) };
        let tree = repo.objects.tree_of(recorded)?;
        Ok(Some(Self {
            repo: repo.clone(),
            files,
            index: Index::read(repo)?.into(),
            tree,
            recorded: (tree, BTreeMap::new(), tree),
            behind: BTreeMap::new(),
            edits: OrdMap::new(),
            gone: BTreeSet::new(),
            dirty: BTreeSet::new(),
            pending: BTreeSet::new(),
            early: BTreeSet::new(),
            unvouched: BTreeSet::new(),
            repositories: BTreeSet::new(),
            obstacle: None,
            unsynced: BTreeSet::new(),
            displaced: Displaced::load(repo),
            recovery: Recovery { recorded, suspect: None },
            unshown: BTreeSet::new(),
            clock: clock.clone(),
            exposed: Exposed::load(repo, tree)?,
            filter_set_up: cairn_git::filter_set_up(repo),
            saves_seen: None,
            restored: None,
            trouble: None,
            rules_read: RefCell::default(),
        }))
    }

    /// Catches up with what people did in git, and says whether the worktree may be touched.
    pub(crate) fn probe(&mut self, baselines: &mut Baselines) -> Result<Activity> {
        let activity = Activity::of(&self.repo, &baselines.branch.name);
        if matches!(activity, Activity::Away(_) | Activity::Locked(_)) {
            return Ok(activity);
        }
        let restaged = !self.index.is_current();
        if restaged {
            self.index = Index::read(&self.repo)?.into();
        }
        if self.index.has_unmerged_paths() {
            return Ok(Activity::Away("some paths are unmerged".into()));
        }
        if self.index.is_sparse() {
            return Ok(Activity::Away("git's sparse index is on".into()));
        }
        let old_tree = baselines.branch.tree;
        let was_unseen = baselines.branch.tip.is_none();
        if baselines.branch.refresh(&self.repo, baselines.head.commit)? || restaged {
            self.files.reload_attributes()?;
            self.mark_edits_dirty();
            let from = if was_unseen { self.tree } else { old_tree };
            let changes = self.repo.objects.diff(from, baselines.branch.tree)?;
            self.dirty.extend(changes.into_iter().map(|change| change.path));
        }
        Ok(activity)
    }

    pub(crate) fn mark_edits_dirty(&mut self) {
        self.dirty.extend(self.edits.keys().cloned());
    }

    /// The version of `path` that whatever is on disk was made from.
    pub(crate) fn base(&self, path: &BStr, head: Option<File>) -> Option<File> {
        self.behind.get(path).copied().unwrap_or(head)
    }

    pub(crate) fn set_base(&mut self, path: &BString, base: Option<File>, head: Option<File>) {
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
        self.dirty.insert(path.clone());
    }

    /// `tree` with `bases` laid over it, to record on disk.
    pub(crate) fn base_tree(&mut self, tree: Id, bases: Edits) -> Result<Id> {
        if bases.is_empty() {
            return Ok(tree);
        }
        // Building it stores objects, which an idle notebook should not.
        if (tree, &bases) != (self.recorded.0, &self.recorded.1) {
            let built = self.repo.objects.edit_tree(tree, &bases)?;
            self.recorded = (tree, bases, built);
        }
        Ok(self.recorded.2)
    }

    /// Replaces a file that is its base, or that holds the `leftover` of a crash.
    pub(crate) fn write(
        &mut self,
        path: &BStr,
        seen: OnDisk,
        leftover: Option<Id>,
        new: Option<File>,
    ) -> Result<bool> {
        let mut staged = self.stage(path, seen, new)?;
        staged.replacement.leftover = leftover;
        self.put(staged)
    }

    pub(crate) fn stage(&mut self, path: &BStr, seen: OnDisk, new: Option<File>) -> Result<Staged> {
        let (filter, old) =
            (self.filter(path)?, self.base(path, self.repo.objects.file(self.tree, path)?));
        let is_disposable = self.is_derived(path, old);
        let replacement =
            Replacement { path: path.into(), seen, old, new, leftover: None, is_disposable };
        Ok(self.files.stage(replacement, filter.as_deref())?)
    }

    pub(crate) fn put(&mut self, staged: Staged) -> Result<bool> {
        let Replacement { path, old, new, .. } = staged.replacement.clone();
        let written = self.files.put(staged);
        self.rules_read.get_mut().take_if(|_| is_rule_file(path.as_ref()));
        if !matches!(written, Ok(true)) {
            self.pending.insert(path);
            return Ok(written?);
        }
        if let Some(old) = old.filter(|old| new.is_some_and(|new| new != *old)) {
            self.displace(path.as_ref(), old);
            self.displaced.caught_up(path.as_ref());
        }
        self.set_base(&path, new, self.repo.objects.file(self.tree, path.as_ref())?);
        self.unsynced.insert(path);
        Ok(true)
    }

    /// Takes note that another writer has moved on from a version that may be open in an editor.
    pub(crate) fn displace(&mut self, path: &BStr, version: File) {
        self.remember(path, version, false);
    }

    /// As [`Self::displace`], for a file that stays at that version.
    pub(crate) fn leave_behind(&mut self, path: &BStr, version: File) {
        self.remember(path, version, true);
    }

    fn remember(&mut self, path: &BStr, version: File, was_left: bool) {
        if note_path(path).is_some_and(|path| path.is_markdown())
            && !self.is_derived(path, Some(version))
        {
            self.displaced.remember(path, version.id, was_left);
        }
    }

    pub(crate) fn is_derived(&self, path: &BStr, version: Option<File>) -> bool {
        let name = path.to_str_lossy();
        let version = version.filter(|_| cairn_note::has_derived_name(&name));
        version.is_some_and(|file| {
            self.repo.objects.read(file.id).is_ok_and(|file| cairn_note::is_derived(&name, &file))
        })
    }

    pub(crate) fn filter(&self, path: &BStr) -> Result<Option<Arc<Filter>>> {
        let mut attributes = Attributes::new(&self.repo, self.tree);
        Ok(match &mut *self.rules_read.borrow_mut() {
            Some(read) => attributes.filter_among(path, read)?,
            None => attributes.filter(path)?,
        })
    }

    /// Has git's attributes read once for all the files of `work`, and not for each.
    pub(crate) fn in_batch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.rules_read.replace(Some(RulesRead::default()));
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self)));
        self.rules_read.take();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// A version as people read it.
    pub(crate) fn text(&self, path: &BStr, version: Id) -> Result<Vec<u8>> {
        let stored = self.repo.objects.read(version)?;
        let smudged = self.filter(path)?.and_then(|filter| filter.smudge(path, &stored).ok());
        Ok(smudged.unwrap_or(stored))
    }

    /// What a sync client has left in place of the file.
    pub(crate) fn placeholder(&self, path: &BStr) -> Option<BString> {
        let (folder, name) = path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        let mut names = PLACEHOLDERS.iter().map(|(before, after)| {
            BString::from([folder, before.as_bytes(), name, after.as_bytes()].concat())
        });
        names.find(|name| matches!(self.files.look(name.as_ref()), Ok(OnDisk::File(_))))
    }

    /// The rules for this folder. What a person has saved about `capture` and `include` concerns only
    /// their own files, so it holds here at once.
    pub(crate) fn config(&self, head: &Snapshot) -> Arc<Config> {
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
