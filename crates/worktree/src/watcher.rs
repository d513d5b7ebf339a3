//! File events, gathered as hints of where to look.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_git::{Ignores, Repository};
use cairn_store::Signal;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

/// Past this many, one scan of everything is cheaper than a look at each.
const HINTS: usize = 10_000;

#[derive(Default)]
pub(crate) struct Hints {
    pub(crate) paths: HashSet<PathBuf>,
    /// Events were lost, so anything may have changed.
    pub(crate) everything: bool,
}

pub(crate) struct Watcher {
    inner: RecommendedWatcher,
    hints: Arc<Mutex<Hints>>,
    /// The hidden and ignored folders at the top, in which git may still track files.
    unwatched: HashSet<PathBuf>,
    /// Some folder could not be watched, most likely for the system's limit on watches.
    pub(crate) is_partial: bool,
}

impl Hints {
    fn add(&mut self, event: notify::Result<Event>) {
        match event {
            // An overflow carries no path, so it is asked about first.
            Ok(event) if !event.need_rescan() && self.paths.len() < HINTS => {
                self.paths.extend(event.paths);
            }
            _ => self.everything = true,
        }
    }
}

impl Watcher {
    /// Raises `wake` at each event. `None` if there is no folder, or it cannot be watched.
    pub(crate) fn start(repo: &Repository, wake: Arc<Signal>) -> Option<Self> {
        let watcher = Self::try_start(repo, repo.dirs.root()?, wake);
        let warn =
            |error: &_| tracing::warn!(%error, "cannot watch, so edits are found by scanning");
        watcher.inspect_err(warn).ok()
    }

    fn try_start(repo: &Repository, root: &Path, wake: Arc<Signal>) -> notify::Result<Self> {
        let hints = Arc::<Mutex<Hints>>::default();
        let (sink, git_dir) = (hints.clone(), repo.dirs.git_dir().to_owned());
        let on_event = move |mut event: notify::Result<Event>| {
            if let Ok(event) = &mut event {
                event.paths.retain(|path| !path.starts_with(&git_dir));
            }
            sink.lock().add(event);
            wake.raise();
        };
        // Without the mask, Cairn's own reads would be events too.
        let config =
            Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut inner = RecommendedWatcher::new(on_event, config)?;
        // A person's git command leaves a trace at the top of git's folder.
        let _otherwise_it_is_noticed_later =
            inner.watch(repo.dirs.git_dir(), RecursiveMode::NonRecursive);
        // Folder by folder, because the whole tree would include `.git` and its traffic.
        inner.watch(root, RecursiveMode::NonRecursive)?;
        let mut watcher = Self { inner, hints, unwatched: HashSet::new(), is_partial: false };
        watcher.watch_top_folders(repo, root);
        Ok(watcher)
    }

    /// The hints since the last call. New folders are watched before they are handed out to be
    /// scanned, so no file slips in between.
    pub(crate) fn take(&mut self, repo: &Repository, root: &Path) -> Hints {
        let hints = std::mem::take(&mut *self.hints.lock());
        if hints.everything {
            self.watch_top_folders(repo, root);
        }
        for path in hints.paths.iter().filter(|path| path.parent() == Some(root)) {
            self.watch_folder(repo, path);
        }
        hints
    }

    /// Makes the next hints name every change made so far, if this system can promise that. The
    /// folders at the top that are not watched are named too.
    pub(crate) fn catch_up(&mut self, root: &Path) -> bool {
        // inotify queues an event before the call that caused it returns, and the library works off
        // that queue before it adds a watch.
        let is_complete = !self.is_partial
            && is_local_to_linux(root)
            && self.inner.watch(root, RecursiveMode::NonRecursive).is_ok();
        self.hints.lock().paths.extend(self.unwatched.iter().cloned());
        is_complete
    }

    /// Watches the folders that git has stopped ignoring. Call it before a scan, which finds what
    /// happened in them until now.
    pub(crate) fn watch_unignored(&mut self, repo: &Repository) {
        self.unwatched.clone().iter().for_each(|folder| self.watch_folder(repo, folder));
    }

    fn watch_top_folders(&mut self, repo: &Repository, root: &Path) {
        let children = std::fs::read_dir(root).into_iter().flatten().flatten();
        children.for_each(|entry| self.watch_folder(repo, &entry.path()));
    }

    fn watch_folder(&mut self, repo: &Repository, folder: &Path) {
        let Some(name) = repo.dirs.relative(folder) else { return };
        let is_ignored =
            || Ignores::new(repo).is_ok_and(|mut ignores| ignores.covers(name.as_ref(), true));
        let is_folder = cairn_git::Stat::of(folder).is_some_and(|stat| stat.is_folder);
        let is_wanted = is_folder && (name == ".cairn" || !name.starts_with(b".")) && !is_ignored();
        match is_folder && !is_wanted {
            true => self.unwatched.insert(folder.into()),
            false => self.unwatched.remove(folder),
        };
        if is_wanted
            && let Err(error) = self.inner.watch(folder, RecursiveMode::Recursive)
            && folder.exists()
            && !std::mem::replace(&mut self.is_partial, true)
        {
            tracing::warn!(%error, "cannot watch every folder, so edits are found by scanning");
        }
    }
}

/// Whether every change to `folder` passes through this kernel, as on a shared drive it does not.
#[cfg(target_os = "linux")]
fn is_local_to_linux(folder: &Path) -> bool {
    // From linux/magic.h: ext4, XFS, Btrfs, F2FS, tmpfs and overlayfs.
    const LOCAL: [u32; 6] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];
    rustix::fs::statfs(folder).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_local_to_linux(_: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use notify::EventKind;
    use notify::event::Flag;

    use super::*;

    #[test]
    fn an_overflow_without_a_path_asks_for_a_full_scan() {
        let mut hints = Hints::default();
        hints.add(Ok(Event::new(EventKind::Other).set_flag(Flag::Rescan)));
        assert!(hints.everything);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_folder_is_watched_once_git_stops_ignoring_it() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repository::create(folder.path(), "main").unwrap();
        let root = repo.dirs.root().unwrap();
        std::fs::create_dir(root.join("drafts")).unwrap();
        std::fs::write(root.join(".gitignore"), "drafts/\n").unwrap();
        let mut watcher = Watcher::start(&repo, Arc::default()).unwrap();

        std::fs::write(root.join(".gitignore"), "").unwrap();
        watcher.watch_unignored(&repo);
        std::fs::write(root.join("drafts/a.md"), "A").unwrap();

        assert!(watcher.catch_up(root));
        assert!(watcher.take(&repo, root).paths.contains(&root.join("drafts/a.md")));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn after_catching_up_the_hints_lead_to_every_change() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repository::create(folder.path(), "main").unwrap();
        let root = repo.dirs.root().unwrap();
        let mut watcher = Watcher::start(&repo, Arc::default()).unwrap();
        for n in 0..600 {
            let file = root.join([".hidden", "a", "a/b"][n % 3]).join(format!("{}/x.md", n / 12));
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(&file, n.to_string()).unwrap();
            assert!(watcher.catch_up(root));
            let hints = watcher.take(&repo, root).paths;
            assert!(hints.iter().any(|hint| file.starts_with(hint)), "{n}: {hints:?}");
        }
    }
}
