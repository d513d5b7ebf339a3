//! What waits in the folder, and why.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Activity, Id, Mode, RunningGit};
use cairn_rules::Offer;

use crate::folder::{FolderWriter, on_disk};
use crate::triage::{Taking, Triage};
use crate::{checkpoint, triage};

/// The folder as `status` tells of it.
pub struct Report {
    /// What a person is doing with git.
    pub activity: Activity,
    /// Whether git's index is sparse.
    pub is_sparse: bool,
    /// The saves that will be committed.
    pub saves: Vec<BString>,
    /// The deletions that look like an accident.
    pub held_deletions: Vec<BString>,
    /// The files that will not be committed.
    pub left_out: Vec<LeftOut>,
    /// The submodules and nested repositories, whose files are no part of the notebook.
    pub repositories: Vec<BString>,
    /// The tip of the person's commits, if any wait.
    pub own_commits: Option<Id>,
    /// A git command that the folder waits for.
    pub running_git: Option<RunningGit>,
    /// A file that lacks newer changes because it is open.
    pub held_open: Option<BString>,
    /// The files that were lately put back.
    pub restored: BTreeSet<BString>,
    /// The file that keeps the branch from following the head.
    pub obstacle: Option<(BString, Obstacle)>,
}

/// A file that Cairn leaves alone.
pub struct LeftOut {
    /// The file.
    pub path: BString,
    /// Why.
    pub reason: String,
    /// What it holds, if it has been read.
    pub content: Option<Id>,
}

/// Why a file keeps the branch from moving.
pub enum Obstacle {
    /// A shared file would take the place of a private one.
    Private,
    /// Cairn cannot write it.
    Unwritable,
    /// A person has changed it.
    Changed,
}

impl Report {
    /// `None` where there is no folder.
    pub fn of(writer: &mut FolderWriter) -> Result<Option<Self>> {
        let obstacle = checkpoint::persons_obstacle(writer)?;
        let Some((disk, mut baselines)) = on_disk(writer) else { return Ok(None) };
        let obstacle = obstacle.or_else(|| disk.unwritable().cloned());
        let activity = disk.probe(&mut baselines)?;
        let Triage { wanted, held, left_out } =
            triage::triage(disk, baselines.head, Offer::Save, Taking::Unasked);
        let left_out = left_out.into_iter().chain(disk.trouble.clone()).map(|(path, reason)| {
            let content = disk.edits.get(&path).and_then(|edit| Some(edit.content.as_ref()?.id));
            LeftOut { path, reason, content }
        });
        let obstacle = obstacle.map(|path| match disk.edits.get(&path) {
            Some(edit) if edit.is_private() => (path, Obstacle::Private),
            None if disk.unwritable() == Some(&path) => (path, Obstacle::Unwritable),
            _ => (path, Obstacle::Changed),
        });
        let is_waiting = activity == Activity::Idle && !disk.behind.is_empty();
        let is_held_open = |path: &&BString| disk.is_due(path) && disk.files.is_open(path.as_ref());
        let is_repository = |path: &&BString| {
            let in_tree = disk.repo.objects.file(disk.tree, path.as_ref()).ok().flatten();
            in_tree.is_some_and(|file| file.mode == Mode::Submodule)
                || disk.repo.dirs.location().join(path.to_path_lossy()).join(".git").exists()
        };
        Ok(Some(Self {
            repositories: disk.repositories.iter().filter(is_repository).cloned().collect(),
            is_sparse: disk.index.is_sparse(),
            saves: wanted,
            held_deletions: held,
            left_out: left_out.collect(),
            own_commits: baselines.branch.fork.and(baselines.branch.tip),
            running_git: is_waiting.then(|| RunningGit::find(&disk.repo)).flatten(),
            held_open: disk.behind.keys().find(is_held_open).cloned(),
            restored: disk.recently_restored().cloned().unwrap_or_default(),
            obstacle,
            activity,
        }))
    }
}
