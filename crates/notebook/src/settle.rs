//! Letting plain git catch up: derived files, a pack, the private refs, the branch and the index.
//!
//! None of this is needed to keep a write, so it happens soon after and for many writes at once.
//! Whatever grows with the notebook, above all writing git's index, runs outside the writer's lock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::BString;
use cairn_git::{BranchMove, Change, Commit, File, Id, Index, OnDisk, Sealed, Stat};
use parking_lot::MutexGuard;

use crate::engine::Engine;
use crate::error::Result;
use crate::ledger::cairn;
use crate::refs;
use crate::writer::Writer;

/// Of objects that are not in a pack yet: about a thousand writes.
const BACKLOG_BYTES: usize = 64 << 20;

/// How far the refs on disk have come.
pub(crate) struct Settled {
    head: Id,

    /// The file that keeps the branch from moving.
    pub(crate) obstacle: Option<BString>,
}

impl Settled {
    pub(crate) fn at(head: Id) -> Self {
        Self { head, obstacle: None }
    }
}

struct Checkpoint {
    head: Id,
    /// The tree that is on disk once `unsynced` is, and the commit that it was reached from.
    disk: Option<(Id, Id)>,
    unsynced: BTreeSet<BString>,
    sealed: Sealed,
    branch: Step,
}

enum Step {
    Stay,
    Blocked(BString),
    Move { from: Option<Id>, index: Option<Arc<Index>>, updates: Updates },
}

type Updates = BTreeMap<BString, Option<(File, Option<Stat>)>>;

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

    fn settle_from(&self, mut settled: MutexGuard<'_, Settled>, last: bool) -> Result<()> {
        let Checkpoint { head, disk, unsynced, sealed, branch } =
            self.desk.alone(|writer| writer.checkpoint(last))?;

        if let Err(error) = self.repo.sync_worktree(&unsynced) {
            self.desk.alone(|writer| {
                writer.disk.iter_mut().for_each(|disk| disk.unsynced.extend(unsynced.clone()));
                Ok(())
            })?;
            return Err(error.into());
        }
        let mut moved = vec![(refs::HEAD, head)];
        if let Some((tree, parent)) = disk {
            moved.push((refs::DISK, self.disk_commit(tree, parent)?));
        }
        self.repo.flush(&moved)?;
        let is_news = settled.head != head;
        (settled.head, settled.obstacle) = (head, None);
        sealed.discard()?;

        match branch {
            Step::Stay => {}
            Step::Blocked(path) => settled.obstacle = Some(path),
            Step::Move { from, index, updates } => {
                let prepared = BranchMove::prepare(
                    &self.repo,
                    &self.branch,
                    (from, head),
                    index.as_deref(),
                    &updates,
                )?;
                self.desk.alone(|writer| writer.move_branch(prepared, index, head))?;
            }
        }
        drop(settled);
        // A daemon leaves this to its sync thread, so that no request waits for it.
        if last && is_news && !self.stays() {
            self.repo.keep_packed()?;
        }
        Ok(())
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
        let (author, committer, message) = (cairn(), cairn(), "The files on disk\n".into());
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
        let branch = self.plan_branch()?;
        let (mut disk, mut unsynced) = (None, BTreeSet::new());
        if let Some(folder) = &mut self.disk {
            disk = Some((folder.base_tree()?, folder.unrecovered().unwrap_or(head)));
            if let Err(error) = folder.rewrites.save(&self.repo) {
                tracing::warn!(%error, "cannot record which notes were rewritten");
            }
            unsynced = std::mem::take(&mut folder.unsynced);
        }
        Ok(Checkpoint { head, disk, unsynced, sealed: self.journal.seal(last), branch })
    }

    /// Whether settling would do anything for a head that has not moved since `obstacle` was met.
    pub(crate) fn has_unsettled_work(&mut self, obstacle: Option<BString>) -> Result<bool> {
        let mut may_follow = self.branch_may_follow()?;
        let Some((disk, peers)) = self.on_disk() else { return Ok(may_follow) };
        if let Some(path) = obstacle.filter(|_| may_follow) {
            let file = |tree| peers.head.repo.file(tree, path.as_ref());
            let (old, new) = (file(peers.branch.tree)?, file(peers.head.tree)?);
            may_follow = old == new || !disk.stands_against(&Change { path, old, new });
        }
        Ok(may_follow || !disk.unsynced.is_empty())
    }

    /// The person's file that keeps the branch from following the head, if one does.
    pub(crate) fn obstacle(&mut self) -> Result<Option<BString>> {
        let may_follow = self.branch_may_follow()?;
        let Some((disk, peers)) = self.on_disk().filter(|_| may_follow) else { return Ok(None) };
        for path in disk.edits.keys() {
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

    fn plan_branch(&mut self) -> Result<Step> {
        if !self.branch_may_follow()? {
            return Ok(Step::Stay);
        }
        let (repo, from) = (self.repo.clone(), self.branch.tip);
        let Some((disk, mut peers)) = self.on_disk() else {
            return Ok(Step::Move { from, index: None, updates: Updates::new() });
        };
        let changes = repo.diff(peers.branch.tree, peers.head.tree)?;
        let is_persons = |change: &&Change| disk.edits.contains_key(&change.path);
        if let Some(change) = changes.iter().filter(is_persons).find(|it| disk.stands_against(it)) {
            return Ok(Step::Blocked(change.path.clone()));
        }
        let stat_of = |found| if let OnDisk::File(stat) = found { Some(stat) } else { None };
        let mut before = Vec::new();
        for change in &changes {
            before.push(disk.look(change.path.as_ref())?);
        }
        // Once the branch has moved, a file that `git clean` took would look deleted on purpose.
        if !disk.examine(&mut peers, changes.iter().map(|change| change.path.clone()).collect())?
            || peers.branch.tip != from
        {
            return Ok(Step::Stay);
        }

        let mut updates = Updates::new();
        for (change, before) in changes.into_iter().zip(before) {
            if disk.stands_against(&change) {
                return Ok(Step::Blocked(change.path));
            }
            if before != OnDisk::Impossible {
                let stat = stat_of(before).filter(|_| !disk.edits.contains_key(&change.path));
                updates.insert(change.path, change.new.map(|file| (file, stat)));
            }
        }
        Ok(Step::Move { from, index: Some(disk.index.clone()), updates })
    }

    fn move_branch(
        &mut self,
        prepared: BranchMove,
        mut index: Option<Arc<Index>>,
        to: Id,
    ) -> Result<()> {
        if !self.is_idle()? {
            return Ok(());
        }
        match prepared.apply(&self.repo, index.as_mut(), &cairn()) {
            Ok(true) => {}
            Ok(false) | Err(cairn_git::Error::Locked(_)) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        (self.branch.tip, self.branch.tree) = (Some(to), self.repo.tree_of(to)?);
        if let Some((disk, index)) = self.disk.as_mut().zip(index) {
            disk.index = index;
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
