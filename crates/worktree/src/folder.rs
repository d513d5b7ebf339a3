//! The branch and the files, as they follow the head under the commit lock.

use std::path::Path;
use std::time::{Duration, Instant};

use bstr::BStr;
use cairn_error::Result;
use cairn_git::{Activity, Edits, Repository, RunningGit, Stat};
use cairn_note::NotePath;
use cairn_store::{Clock, Mirror, Snapshot, Store, Writer, refs};

use crate::branch::{Baselines, Branch, fork_of};
use crate::catch_up::Arrival;
use crate::disk::Disk;
use crate::overlay::Overlay;

/// How long a request waits for a person's git command. A lock any older is a leftover.
const REQUEST_WAIT: Duration = Duration::from_secs(2);

/// How long an edit or a push waits for a person's `git pull` to end, before it goes on without.
const PULL_WAIT: Duration = Duration::from_millis(250);

const LOOK_EVERY: Duration = Duration::from_millis(10);

/// Everything about the folder that must change in step with the head.
pub struct Folder {
    pub(crate) branch: Branch,
    /// `None` in a bare repository, and for an observer.
    pub(crate) disk: Option<Disk>,
    /// Where the commits that are about to be followed were made.
    pub(crate) arrival: Arrival,
    overlay: Overlay,
}

/// The commit lock of a worktree, while it is held.
pub type FolderWriter = Writer<Folder>;

impl Folder {
    pub(crate) fn open(head: &Snapshot, branch: &str, clock: &Clock) -> Result<Self> {
        let mut folder = Self::without_files(&head.repo, branch, clock);
        folder.disk = Disk::open(&head.repo, head.repo.refs.get(refs::DISK)?, clock)?;
        if let Some(disk) = &mut folder.disk {
            disk.start(&mut Baselines { head, branch: &mut folder.branch })?;
        }
        Ok(folder)
    }

    pub(crate) fn without_files(repo: &Repository, branch: &str, clock: &Clock) -> Self {
        let branch = Branch::unseen(repo, branch, clock);
        Self { branch, disk: None, arrival: Arrival::Written, overlay: Overlay::default() }
    }

    /// Whether the head's version of `path` has yet to reach the disk.
    pub fn lacks(&self, path: &BStr) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.behind.contains_key(path))
    }

    fn view(&mut self, head: &Snapshot) -> Snapshot {
        self.disk.as_mut().map_or_else(|| head.clone(), |disk| self.overlay.view(disk, head))
    }
}

impl Mirror for Folder {
    fn follow(&mut self, head: &Snapshot) -> Result<Snapshot> {
        let arrival = std::mem::replace(&mut self.arrival, Arrival::Written);
        if let Some(disk) = &mut self.disk {
            disk.in_batch(|disk| {
                disk.follow(&mut Baselines { head, branch: &mut self.branch }, arrival)
            })?;
        }
        Ok(self.view(head))
    }
}

/// What readers would see now: the head, with people's saves laid over it.
pub fn shown(writer: &mut FolderWriter) -> Snapshot {
    let (folder, head) = writer.mirror_and_head();
    folder.view(head)
}

/// Looks at one file now, without waiting for an event or a scan.
pub fn look_at(writer: &mut FolderWriter, path: &NotePath) -> Result<()> {
    let Some((disk, mut baselines)) = on_disk(writer) else { return Ok(()) };
    disk.examine(&mut baselines, vec![path.as_str().into()]).map(drop)
}

/// The files, with the two things that they are compared to.
pub(crate) fn on_disk(writer: &mut FolderWriter) -> Option<(&mut Disk, Baselines<'_>)> {
    let (Folder { branch, disk, .. }, head) = writer.mirror_and_head();
    Some((disk.as_mut()?, Baselines { head, branch }))
}

/// Runs `work` on the files under the commit lock. `None` where there is no folder.
pub(crate) fn with_disk<T>(
    store: &Store<Folder>,
    work: impl FnOnce(&mut Disk) -> Result<T>,
) -> Result<Option<T>> {
    store.exclusive(|writer| writer.mirror.disk.as_mut().map(work).transpose())
}

/// Reads the branch, unless a person is using it. Returns whether it may be read and moved.
pub(crate) fn is_idle(writer: &mut FolderWriter) -> Result<bool> {
    match writer.mirror_and_head() {
        (Folder { branch, disk: Some(disk), .. }, head) => {
            Ok(disk.probe(&mut Baselines { head, branch })? == Activity::Idle)
        }
        (Folder { branch, .. }, head) => branch.refresh(&head.repo, head.commit).map(|_| true),
    }
}

/// Works out again where the branch left the head, after that took in other history.
pub(crate) fn find_fork(writer: &mut FolderWriter) -> Result<()> {
    let (Folder { branch, .. }, head) = writer.mirror_and_head();
    branch.fork = fork_of(&head.repo, branch.tip, head.commit)?;
    Ok(())
}

/// Makes the tip durable, which holds these versions of people's files, and lets the files follow
/// it. `when_durable` runs only if that succeeds, and before any file is touched.
pub(crate) fn keep_versions(
    writer: &mut FolderWriter,
    versions: &Edits,
    when_durable: impl FnOnce(&mut Disk),
) -> Result<()> {
    writer.make_durable_then(|folder| {
        if let Some(disk) = &mut folder.disk {
            versions.iter().for_each(|(path, file)| disk.kept(path, *file));
            when_durable(disk);
        }
    })?;
    find_fork(writer)?;
    let Some((disk, mut baselines)) = on_disk(writer) else { return Ok(()) };
    disk.examine(&mut baselines, versions.keys().cloned().collect()).map(drop)
}

/// Waits until git has let go of the index.
pub fn wait_for_git(store: &Store<Folder>) {
    let deadline = Instant::now() + REQUEST_WAIT;
    let is_young = |lock: &Path| {
        Stat::of(lock)
            .is_none_or(|lock| lock.modified().elapsed().is_ok_and(|age| age < REQUEST_WAIT))
    };
    while store.repo.dirs.root().is_some() && Instant::now() < deadline {
        match Activity::of(&store.repo, &store.branch) {
            Activity::Recent(left) => std::thread::sleep(left),
            Activity::Locked(lock) if is_young(&lock) => std::thread::sleep(LOOK_EVERY),
            _ => break,
        }
    }
}

/// Waits for a command of several steps. A person's fetch fails if `origin`'s ref moves under it.
pub(crate) fn let_git_finish(store: &Store<Folder>) {
    let deadline = Instant::now() + PULL_WAIT;
    let is_at_work = || {
        matches!(Activity::of(&store.repo, &store.branch), Activity::Recent(_))
            || RunningGit::find(&store.repo).is_some()
    };
    while Instant::now() < deadline && is_at_work() {
        std::thread::sleep(LOOK_EVERY);
    }
}
