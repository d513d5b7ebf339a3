//! Letting plain git catch up: derived files, a pack, the private refs, the branch, the index and
//! the tracked files.
//!
//! None of this is needed to keep a write, so it happens soon after and for many writes at once.
//! Whatever grows with the notebook, above all writing git's index, runs outside the writer's lock.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bstr::{BString, ByteSlice};
use cairn_git::{Activity, BranchMove, Change, Commit, Edits, Id, Index, Sealed, Staged};
use parking_lot::MutexGuard;

use crate::disk::{CatchUp, Disk, Entries, RECORD_MESSAGE};
use crate::engine::Engine;
use crate::error::Result;
use crate::ledger::cairn;
use crate::refs;
use crate::writer::Writer;

/// Of objects that are not in a pack yet: about a thousand writes.
const BACKLOG_BYTES: usize = 64 << 20;

/// How long an edit or a push waits for a person's `git pull` to end, before it goes on without.
const GIT_WAIT: Duration = Duration::from_millis(250);

/// How far the refs on disk have come.
pub(crate) struct Settled {
    head: Id,
}

impl Settled {
    pub(crate) fn at(head: Id) -> Self {
        Self { head }
    }
}

struct Checkpoint {
    head: Id,
    /// The files that are not the head's version.
    bases: Edits,
    sealed: Sealed,
    branch: Option<Move>,
}

/// A move of the branch to a checkpoint's head.
struct Move {
    from: Option<Id>,
    /// A bare repository has none.
    index: Option<Arc<Index>>,
    entries: Entries,
    files: Vec<Staged>,
}

impl Engine {
    /// Whether the head's ref has every accepted write.
    pub(crate) fn is_settled(&self) -> bool {
        self.settled.lock().head == self.desk.snapshot().commit
    }

    /// Holds a write back while settling is far behind, so that a crowd is slowed and not refused.
    pub(crate) fn make_room(&self) {
        let is_behind = || self.repo.unflushed_bytes() > BACKLOG_BYTES;
        // Whoever has the lock is settling already, and may leave nothing to do.
        if let Some(settled) = is_behind().then(|| self.settled.lock()).filter(|_| is_behind())
            && let Err(error) = self.settle_from(settled, false)
        {
            tracing::warn!(%error, "cannot store earlier writes in a pack");
        }
    }

    /// `last` says that no write will follow in this process.
    pub(crate) fn settle(&self, last: bool) -> Result<()> {
        self.settle_from(self.settled.lock(), last)
    }

    /// Has the folder show the edits that were just made. They stand even if it cannot.
    pub(crate) fn update_folder(&self) {
        self.settle_if(|disk| disk.is_behind());
    }

    /// Sees to it that no file of `offer` is untracked in the folder once the remote has it.
    pub(crate) fn prepare_for_push(&self, offer: Id) -> Result<()> {
        self.settle_if(|disk| disk.has_early_files());
        self.let_git_finish();
        let (_no_move_is_planned, tree) = (self.settled.lock(), self.repo.tree_of(offer)?);
        self.desk.alone(|writer| writer.disk.as_mut().map_or(Ok(()), |disk| disk.withdraw(tree)))
    }

    /// Waits a moment for a person's git command. Their fetch fails if `origin`'s ref moves under it.
    pub(crate) fn let_git_finish(&self) {
        let deadline = Instant::now() + GIT_WAIT;
        let is_at_work = || {
            matches!(self.repo.activity(&self.branch), Activity::Recent(_))
                || self.repo.running_git().is_some()
        };
        while Instant::now() < deadline && is_at_work() {
            std::thread::sleep(GIT_WAIT / 25);
        }
    }

    fn settle_if(&self, is_due: impl Fn(&Disk) -> bool) {
        let is_due = || self.desk.alone(|writer| Ok(writer.disk.as_ref().is_some_and(&is_due)));
        if !is_due().unwrap_or(false) {
            return;
        }
        self.let_git_finish();
        // Whoever has the lock is settling already, and may leave nothing to do.
        let settled = self.settled.lock();
        if is_due().unwrap_or(false)
            && let Err(error) = self.settle_from(settled, false)
        {
            tracing::warn!(%error, "the folder will catch up later");
        }
    }

    fn settle_from(&self, mut settled: MutexGuard<'_, Settled>, last: bool) -> Result<()> {
        let Checkpoint { head, mut bases, sealed, branch } =
            self.desk.alone(|writer| writer.checkpoint(last))?;
        let mut moved = Ok(());
        if let Some(the_move) = branch {
            self.repo.flush(&[(refs::HEAD, head)])?;
            moved = self.move_branch(the_move, head, &mut bases);
        }
        self.record_disk(head, bases)?;
        let is_news = std::mem::replace(&mut settled.head, head) != head;
        sealed.discard().map_err(Into::into).and(moved)?;
        drop(settled);
        // A daemon leaves this to its sync thread, so that no request waits for it.
        if last && is_news && !self.stays() {
            self.repo.keep_packed()?;
        }
        Ok(())
    }

    /// Takes the files that it has brought up to `head` out of `bases`.
    fn move_branch(&self, the_move: Move, head: Id, bases: &mut Edits) -> Result<()> {
        let Move { from, index, entries, .. } = &the_move;
        let prepared = BranchMove::prepare(
            &self.repo,
            &self.branch,
            (*from, head),
            index.as_deref(),
            entries,
        )?;
        self.desk.alone(|writer| writer.move_branch(prepared, the_move, head, bases))
    }

    /// Makes the files durable, and only then records what they hold, along with the head.
    fn record_disk(&self, head: Id, bases: Edits) -> Result<()> {
        let tree = self.repo.tree_of(head)?;
        let on_disk = self.desk.alone(|writer| {
            let Some(disk) = &mut writer.disk else { return Ok(None) };
            if let Err(error) = disk.rewrites.save(&self.repo) {
                tracing::warn!(%error, "cannot record which notes were rewritten");
            }
            let (tree, parent) = (disk.base_tree(tree, bases)?, disk.unrecovered().unwrap_or(head));
            Ok(Some((tree, parent, std::mem::take(&mut disk.unsynced))))
        })?;
        let mut refs = vec![(refs::HEAD, head)];
        if let Some((tree, parent, mut unsynced)) = on_disk {
            if let Err(error) = self.repo.sync_worktree(&unsynced) {
                self.desk.alone(|writer| {
                    writer.disk.iter_mut().for_each(|disk| disk.unsynced.append(&mut unsynced));
                    Ok(())
                })?;
                return Err(error.into());
            }
            refs.push((refs::DISK, self.disk_commit(tree, parent)?));
        }
        // Writes that came during the move can wait for the next pack.
        if refs.iter().all(|(_, id)| *id == head) && self.repo.get_ref(refs::HEAD)? == Some(head) {
            return Ok(refs.iter().try_for_each(|(name, id)| self.repo.set_ref(name, *id))?);
        }
        Ok(self.repo.flush(&refs)?)
    }

    fn disk_commit(&self, tree: Id, parent: Id) -> Result<Id> {
        let before = self.repo.commit(parent)?;
        if before.tree == tree {
            return Ok(parent);
        }
        if let Some(old) = self.repo.get_ref(refs::DISK)?
            && self.repo.commit(old).is_ok_and(|old| old.tree == tree && old.parents == [parent])
        {
            return Ok(old);
        }
        let (author, committer, message) = (cairn(), cairn(), RECORD_MESSAGE.into());
        Ok(self.repo.put_commit(&Commit {
            tree,
            parents: vec![parent],
            author,
            committer,
            message,
        })?)
    }
}

impl Writer {
    fn checkpoint(&mut self, last: bool) -> Result<Checkpoint> {
        self.tip.regenerate()?;
        self.accept()?;
        let head = self.head();
        let branch = self.plan_move(last)?;
        let bases = self.disk.as_ref().map(Disk::bases).unwrap_or_default();
        Ok(Checkpoint { head, bases, sealed: self.journal.seal(last), branch })
    }

    /// Whether settling would do anything for a head that has not moved.
    pub(crate) fn has_unsettled_work(&mut self) -> Result<bool> {
        let may_follow = self.branch_may_follow()? && self.persons_obstacle()?.is_none();
        let has_files = |disk: &Disk| !disk.unsynced.is_empty();
        let is_stranded = self.branch.fork.is_some()
            && self.disk.as_ref().is_some_and(Disk::has_early_files)
            && self.repo.remote_url().is_some();
        Ok(may_follow || is_stranded || self.disk.as_ref().is_some_and(has_files))
    }

    /// The file that keeps the branch from following the head, if one does.
    pub(crate) fn obstacle(&mut self) -> Result<Option<BString>> {
        let unwritable = self.disk.as_ref().and_then(Disk::unwritable).cloned();
        Ok(self.persons_obstacle()?.or(unwritable))
    }

    fn persons_obstacle(&mut self) -> Result<Option<BString>> {
        let may_follow = self.branch_may_follow()?;
        let Some((disk, peers)) = self.on_disk().filter(|_| may_follow) else { return Ok(None) };
        let is_behind = |path: &&BString| disk.lacks(path.as_ref());
        for path in disk.obstacle.iter().chain(disk.edits.keys().filter(is_behind)) {
            let file = |tree| peers.head.repo.file(tree, path.as_ref());
            let (old, new) = (file(peers.branch.tree)?, file(peers.head.tree)?);
            if old != new && disk.stands_against(&Change { path: path.clone(), old, new }) {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// Whether the branch is behind the head and free to follow it.
    fn branch_may_follow(&mut self) -> Result<bool> {
        Ok(self.is_idle()? && self.branch.fork.is_none() && self.branch.tip != Some(self.head()))
    }

    fn plan_move(&mut self, last: bool) -> Result<Option<Move>> {
        let wants_index = last && self.disk.as_ref().is_some_and(Disk::wants_new_index);
        let is_due = self.is_idle()? && (self.branch.tip != Some(self.head()) || wants_index);
        let (from, is_forked, shown) =
            (self.branch.tip, self.branch.fork.is_some(), self.feed.shown());
        let Some((disk, mut peers)) = self.on_disk() else {
            let (entries, files) = Default::default();
            return Ok((is_due && !is_forked).then_some(Move {
                from,
                index: None,
                entries,
                files,
            }));
        };
        if is_forked {
            return disk.withdraw(peers.head.tree).map(|()| None);
        }
        if !is_due || peers.head.repo.running_git().is_some() {
            return Ok(None);
        }
        let (mut entries, files) = match disk.plan_catch_up(&mut peers)? {
            CatchUp::Later => return Ok(None),
            CatchUp::Blocked => return disk.withdraw(peers.head.tree).map(|()| None),
            CatchUp::Ready(entries, files) => (entries, files),
        };
        // Clients were told this time already, and would take another after a restart for a change.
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

    fn move_branch(
        &mut self,
        prepared: BranchMove,
        Move { mut index, entries, files, .. }: Move,
        to: Id,
        bases: &mut Edits,
    ) -> Result<()> {
        if !self.is_idle()? || self.disk.as_ref().is_some_and(|disk| !disk.is_as_planned(&files)) {
            return Ok(());
        }
        let put_files = || {
            for path in self.disk.iter_mut().zip([files]).flat_map(|(disk, it)| disk.put_files(it))
            {
                bases.remove(&path);
            }
        };
        match prepared.apply(&self.repo, index.as_mut(), &cairn(), put_files) {
            Ok(true) => {}
            Ok(false) | Err(cairn_git::Error::Locked(_)) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        (self.branch.tip, self.branch.tree) = (Some(to), self.repo.tree_of(to)?);
        if let Some(((disk, mut peers), index)) = self.on_disk().zip(index) {
            disk.index = index;
            disk.caught_up(&peers, &entries)?;
            disk.bring_back_late_saves(&mut peers)?;
        }
        Ok(self.repo.delete_ref(refs::RETIRED)?)
    }
}

#[cfg(test)]
mod tests {
    use cairn_api::NewNote;

    use super::BACKLOG_BYTES;
    use crate::seat::Reached;
    use crate::{Notebook, Options};

    #[test]
    fn a_write_behind_a_backlog_clears_it_first() {
        let folder = tempfile::tempdir().unwrap();
        crate::init(folder.path(), &Default::default(), &Options::default()).unwrap();
        // A command has no keeper to do it.
        let notebook = Notebook::open(folder.path(), Options::default()).unwrap();
        let Ok(Reached::Here(engine)) = notebook.seat.reach() else { panic!("not the writer") };
        let add = |title: &str| {
            let note = NewNote::default().title(title);
            notebook.handle(notebook.owner()).create_note(note).unwrap();
        };

        add("Before");
        let of_one_write = engine.repo.unflushed_bytes();
        engine.repo.put_file(&vec![0; BACKLOG_BYTES]).unwrap();
        add("After");

        assert!(engine.repo.unflushed_bytes() < 2 * of_one_write);
    }
}
