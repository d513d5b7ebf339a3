//! Letting plain git catch up: derived files, a pack, the private refs, the branch, the index and
//! the tracked files.
//!
//! None of this is needed to keep a write, so it happens soon after and for many writes at once.
//! Whatever grows with the notebook, above all writing git's index, runs outside the commit lock.

use std::sync::Arc;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{
    BranchMove, Change, Edits, Id, Index, IndexUpdates, Repository, RunningGit, Staged,
};
use cairn_store::author::{cairn, own_commit};
use cairn_store::rendering::{self, When};
use cairn_store::{Feed, Store, refs};
use parking_lot::{Mutex, MutexGuard};

use crate::disk::Disk;
use crate::folder::{Folder, FolderWriter, is_idle, let_git_finish, on_disk, with_disk};
use crate::recovery::RECORD_MESSAGE;

/// Of objects that are not in a pack yet: about a thousand writes.
const BACKLOG_BYTES: usize = 64 << 20;

/// Fewer files than this are read again more cheaply than the index is written again.
const WORTH_AN_INDEX: usize = 32;

/// Makes checkpoints, one at a time.
pub struct Checkpoints {
    store: Arc<Store<Folder>>,
    /// The head as the refs on disk have it. It is held for the whole of a checkpoint.
    recorded: Mutex<Option<Id>>,
}

/// Whether more writes may follow in this process.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Routine,
    Closing,
}

/// A move of the branch to a checkpoint's head.
struct Move {
    from: Option<Id>,
    /// A bare repository has none.
    index: Option<Arc<Index>>,
    entries: IndexUpdates,
    files: Vec<Staged>,
}

impl Checkpoints {
    pub(crate) fn new(store: Arc<Store<Folder>>) -> Result<Self> {
        Ok(Self { recorded: Mutex::new(store.repo.refs.get(refs::HEAD)?), store })
    }

    /// Whether the head's ref has every acknowledged write.
    pub fn is_current(&self) -> bool {
        *self.recorded.lock() == Some(self.store.snapshot().commit)
    }

    /// Makes one now, with the derived files.
    pub fn make(&self) -> Result<()> {
        self.make_with_derived(When::Now)
    }

    pub(crate) fn make_with_derived(&self, when: When) -> Result<()> {
        rendering::render(&self.store, when)?;
        self.make_with(self.recorded.lock(), Occasion::Routine)
    }

    /// Makes the last one of this process.
    pub fn make_last(&self) -> Result<()> {
        rendering::render(&self.store, When::Now)?;
        self.make_with(self.recorded.lock(), Occasion::Closing)
    }

    /// Holds a write back while checkpoints are far behind, so that a crowd is slowed and not refused.
    pub fn make_room(&self) {
        self.make_if(|| self.store.repo.objects.unflushed_bytes() > BACKLOG_BYTES);
    }

    /// Has the folder show the edits that were just made. They stand even if it cannot.
    pub fn update_folder(&self) {
        let is_behind = |disk: &Disk| !disk.behind.is_empty();
        if self.is_disk(is_behind)
            && let Err(error) = rendering::render(&self.store, When::InTurn)
        {
            tracing::warn!(%error, "the derived files will follow later");
        }
        self.make_if_disk(is_behind);
    }

    /// Sees to it that no file of `offer` is untracked in the folder once the remote has it.
    pub(crate) fn prepare_for_push(&self, offer: Id) -> Result<()> {
        self.make_if_disk(|disk| !disk.early.is_empty());
        let_git_finish(&self.store);
        let _no_move_is_planned = self.recorded.lock();
        let tree = self.store.repo.objects.tree_of(offer)?;
        with_disk(&self.store, |disk| disk.withdraw(tree)).map(drop)
    }

    fn make_if_disk(&self, needs_one: fn(&Disk) -> bool) {
        if self.is_disk(needs_one) {
            let_git_finish(&self.store);
            self.make_if(|| self.is_disk(needs_one));
        }
    }

    fn is_disk(&self, so: fn(&Disk) -> bool) -> bool {
        matches!(with_disk(&self.store, |disk| Ok(so(disk))), Ok(Some(true)))
    }

    fn make_if(&self, is_due: impl Fn() -> bool) {
        // Whoever has the lock is making one already, and may leave nothing to do.
        if let Some(recorded) = is_due().then(|| self.recorded.lock())
            && is_due()
            && let Err(error) = self.make_with(recorded, Occasion::Routine)
        {
            tracing::warn!(%error, "git and the folder will catch up later");
        }
    }

    fn make_with(
        &self,
        mut recorded: MutexGuard<'_, Option<Id>>,
        occasion: Occasion,
    ) -> Result<()> {
        let (head, lag, the_move, mut bases, sealed) = self.store.exclusive(|writer| {
            let the_move = plan_move(writer, &self.store.feed, occasion)?;
            if occasion == Occasion::Closing {
                writer.journal.close_segment();
            }
            let bases = writer.mirror.disk.as_ref().map(|disk| disk.behind.clone());
            let (head, lag) = (writer.head().commit, writer.tip.derived_lag_since());
            Ok((head, lag, the_move, bases.unwrap_or_default(), writer.journal.seal()))
        })?;
        if lag.is_some() {
            rendering::record_lag(&self.store.repo, lag)?;
        }
        let mut moved = Ok(());
        if let Some(the_move) = the_move {
            let store @ Store { repo, branch, .. } = &*self.store;
            repo.flush(&[(refs::HEAD, head)])?;
            let Move { from, index, entries, .. } = &the_move;
            let prepared =
                BranchMove::prepare(repo, branch, (*from, head), index.as_deref(), entries);
            moved = prepared.map_err(Into::into).and_then(|prepared| {
                store.exclusive(|writer| apply_move(writer, prepared, the_move, head, &mut bases))
            });
        }
        self.record_disk(head, bases)?;
        *recorded = Some(head);
        rendering::record_lag(&self.store.repo, lag)?;
        sealed.discard().map_err(Into::into).and(moved)
    }

    /// Makes the files durable, and only then records what they hold, along with the head.
    fn record_disk(&self, head: Id, bases: Edits) -> Result<()> {
        let repo = &self.store.repo;
        let tree = repo.objects.tree_of(head)?;
        let on_disk = with_disk(&self.store, |disk| {
            if let Err(error) = disk.displaced.save(repo) {
                tracing::warn!(%error, "cannot record which notes were rewritten");
            }
            let (tree, parent) = (disk.base_tree(tree, bases)?, disk.recovery.unfinished());
            Ok((tree, parent.unwrap_or(head), std::mem::take(&mut disk.unsynced)))
        })?;
        let mut refs = vec![(refs::HEAD, head)];
        if let Some((tree, parent, mut unsynced)) = on_disk {
            if let Err(error) = cairn_git::sync_files_of(repo, &unsynced) {
                with_disk(&self.store, |disk| {
                    disk.unsynced.append(&mut unsynced);
                    Ok(())
                })?;
                return Err(error.into());
            }
            refs.push((refs::DISK, disk_commit(repo, tree, parent)?));
        }
        // Writes that came during the move can wait for the next pack.
        if refs.iter().all(|(_, id)| *id == head) && repo.refs.get(refs::HEAD)? == Some(head) {
            return Ok(refs.iter().try_for_each(|(name, id)| repo.refs.set(name, *id))?);
        }
        Ok(repo.flush(&refs)?)
    }
}

/// A commit that records `tree` as being on disk: `parent` or the last record, if either will do.
fn disk_commit(repo: &Repository, tree: Id, parent: Id) -> Result<Id> {
    if repo.objects.commit(parent)?.tree == tree {
        return Ok(parent);
    }
    if let Some(old) = repo.refs.get(refs::DISK)?
        && repo.objects.commit(old).is_ok_and(|old| old.tree == tree && old.parents == [parent])
    {
        return Ok(old);
    }
    Ok(repo.objects.put_commit(&own_commit(tree, vec![parent], RECORD_MESSAGE))?)
}

/// Whether a checkpoint would do anything for a head that has not moved.
pub(crate) fn has_work(writer: &mut FolderWriter) -> Result<bool> {
    let may_follow = branch_may_follow(writer)? && persons_obstacle(writer)?.is_none();
    let Folder { branch, disk: Some(disk), .. } = &writer.mirror else { return Ok(may_follow) };
    let is_stranded =
        branch.fork.is_some() && !disk.early.is_empty() && disk.repo.remote.url().is_some();
    Ok(may_follow || is_stranded || !disk.unsynced.is_empty())
}

/// The person's file that keeps the branch from following the head, if one does.
pub(crate) fn persons_obstacle(writer: &mut FolderWriter) -> Result<Option<BString>> {
    let may_follow = branch_may_follow(writer)?;
    let Some((disk, baselines)) = on_disk(writer).filter(|_| may_follow) else { return Ok(None) };
    let is_behind = |path: &&BString| disk.behind.contains_key(*path);
    for path in disk.obstacle.iter().chain(disk.edits.keys().filter(is_behind)) {
        let file = |tree| baselines.head.repo.objects.file(tree, path.as_ref());
        let (old, new) = (file(baselines.branch.tree)?, file(baselines.head.tree)?);
        if old != new && disk.stands_against(&Change { path: path.clone(), old, new }) {
            return Ok(Some(path.clone()));
        }
    }
    Ok(None)
}

/// Whether the branch is behind the head and free to follow it.
fn branch_may_follow(writer: &mut FolderWriter) -> Result<bool> {
    Ok(is_idle(writer)?
        && writer.mirror.branch.fork.is_none()
        && writer.mirror.branch.tip != Some(writer.head().commit))
}

fn plan_move(writer: &mut FolderWriter, feed: &Feed, occasion: Occasion) -> Result<Option<Move>> {
    let wants_index = occasion == Occasion::Closing
        && writer.mirror.disk.as_ref().is_some_and(|disk| disk.unvouched.len() > WORTH_AN_INDEX);
    let is_due =
        is_idle(writer)? && (writer.mirror.branch.tip != Some(writer.head().commit) || wants_index);
    let (from, is_forked) = (writer.mirror.branch.tip, writer.mirror.branch.fork.is_some());
    let Some((disk, mut baselines)) = on_disk(writer) else {
        let (entries, files) = Default::default();
        return Ok((is_due && !is_forked).then_some(Move { from, index: None, entries, files }));
    };
    if is_forked {
        return disk.withdraw(baselines.head.tree).map(|()| None);
    }
    if !is_due || RunningGit::find(&baselines.head.repo).is_some() {
        return Ok(None);
    }
    let Some((mut entries, files)) = disk.in_batch(|disk| disk.plan_catch_up(&mut baselines))?
    else {
        return Ok(None);
    };
    // Clients were told this time already, and would take another after a restart for a change.
    let shown = feed.shown();
    for file in &files {
        let path = &file.replacement.path;
        if let Some(time) = shown.changed_at(&path.to_str_lossy())
            && let Some(Some((_, stat))) = entries.get_mut(path)
        {
            file.set_modified(time.min(SystemTime::now()))?;
            *stat = file.stat();
        }
    }
    Ok(Some(Move { from, index: Some(disk.index.clone()), entries, files }))
}

/// Takes the files that it has brought up to `to` out of `bases`.
fn apply_move(
    writer: &mut FolderWriter,
    prepared: BranchMove,
    Move { mut index, entries, files, .. }: Move,
    to: Id,
    bases: &mut Edits,
) -> Result<()> {
    let repo = writer.head().repo.clone();
    if !is_idle(writer)?
        || writer.mirror.disk.as_ref().is_some_and(|disk| !disk.is_as_planned(&files))
    {
        return Ok(());
    }
    let put_files = || {
        let written = writer.mirror.disk.as_mut().map(|disk| disk.put_files(files));
        written.iter().flatten().for_each(|path| _ = bases.remove(path));
    };
    match prepared.apply(&repo, index.as_mut(), &cairn(), put_files) {
        Ok(true) => {}
        Ok(false) | Err(cairn_git::Error::Locked(_)) => return Ok(()),
        Err(error) => return Err(error.into()),
    }
    (writer.mirror.branch.tip, writer.mirror.branch.tree) = (Some(to), repo.objects.tree_of(to)?);
    if let Some(((disk, mut baselines), index)) = on_disk(writer).zip(index) {
        disk.index = index;
        disk.caught_up(&baselines, &entries)?;
        disk.bring_back_late_saves(&mut baselines)?;
    }
    Ok(repo.refs.delete(refs::RETIRED)?)
}
