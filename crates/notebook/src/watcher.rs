//! File events, gathered as hints of where to look.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_git::{Ignores, Repository};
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
    pub(crate) fn start(repo: &Repository, root: &Path) -> notify::Result<Self> {
        let hints = Arc::<Mutex<Hints>>::default();
        let sink = hints.clone();
        // Without the mask, Cairn's own reads would be events too.
        let config =
            Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut inner = RecommendedWatcher::new(move |event| sink.lock().add(event), config)?;
        // Folder by folder, because the whole tree would include `.git` and its traffic.
        inner.watch(root, RecursiveMode::NonRecursive)?;
        let mut watcher = Self { inner, hints, is_partial: false };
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

    fn watch_top_folders(&mut self, repo: &Repository, root: &Path) {
        for entry in std::fs::read_dir(root).into_iter().flatten().flatten() {
            self.watch_folder(repo, &entry.path());
        }
    }

    fn watch_folder(&mut self, repo: &Repository, folder: &Path) {
        let Some(name) = repo.relative(folder) else { return };
        let is_ignored = || Ignores::new(repo).is_ok_and(|mut it| it.covers(name.as_ref(), true));
        let is_wanted = (name == ".cairn" || !name.starts_with(b"."))
            && cairn_git::Stat::of(folder).is_some_and(|stat| stat.is_folder)
            && !is_ignored();
        if is_wanted
            && let Err(error) = self.inner.watch(folder, RecursiveMode::Recursive)
            && folder.exists()
            && !std::mem::replace(&mut self.is_partial, true)
        {
            tracing::warn!(%error, "cannot watch every folder, so edits are found by scanning");
        }
    }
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
}
