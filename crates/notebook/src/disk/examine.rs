//! Deciding whose a file is, and acting on that.

use std::time::{Duration, Instant, SystemTime};

use bstr::{BStr, BString};
use cairn_git::{Activity, File, Id, Ignores, Mode, OnDisk, Stat};

use super::{Content, Disk, Edit, Peers, Standing, eligibility};
use crate::error::Result;

/// File times are only as fine as the kernel's tick, so a reading this fresh may be outdated.
const TICK: Duration = Duration::from_millis(50);

/// The versions of one path that a file is compared to.
struct Versions {
    head: Option<File>,
    base: Option<File>,
    branch: Option<File>,
    staged: Option<Id>,
}

fn id(file: Option<File>) -> Option<Id> {
    file.map(|file| file.id)
}

impl Versions {
    fn is_untracked(&self) -> bool {
        self.head.or(self.base).or(self.branch).is_none() && self.staged.is_none()
    }

    fn is_staged(&self) -> bool {
        self.staged != id(self.branch) && self.staged != id(self.head)
    }

    fn ids(&self) -> Vec<Id> {
        [self.head, self.base, self.branch].into_iter().filter_map(id).collect()
    }
}

impl Disk {
    /// Looks at each path: writes the head's version where the file is Cairn's, and notes an
    /// [`Edit`] where it is a person's. Returns false, and leaves them for later, unless the
    /// worktree was idle throughout.
    pub(crate) fn examine(&mut self, peers: &mut Peers, paths: Vec<BString>) -> Result<bool> {
        if paths.is_empty() {
            return Ok(true);
        }
        self.unexamined.extend(paths.iter().cloned());
        if self.probe(peers)? != Activity::Idle {
            return Ok(false);
        }
        let repo = self.repo.clone();
        let mut ignores = None;
        let mut work = Vec::new();
        for path in paths {
            work.push((repo.file(peers.head.tree, path.as_ref())?, path));
        }
        // Removals first: a file may be about to take a folder's place, or the other way round.
        work.sort_by_key(|(head, _)| head.is_some());

        let mut found = Vec::new();
        for (head, path) in work {
            let mut is_ignored = || {
                let ignores = ignores.get_or_insert_with(|| Ignores::new(&repo));
                ignores.as_mut().is_ok_and(|ignores| ignores.covers(path.as_ref(), false))
            };
            let edit = self.examine_one(peers, &path, head, &mut is_ignored);
            self.trouble.take_if(|(troubled, _)| *troubled == path);
            let edit = edit.unwrap_or_else(|error| {
                self.trouble = Some((path.clone(), error.to_string()));
                None
            });
            found.push((path, edit));
        }

        // A checkout that began meanwhile would pass for a person's edits.
        if self.repo.activity(&peers.branch.name) != Activity::Idle || !self.index.is_current() {
            return Ok(false);
        }
        for (path, edit) in found {
            self.unexamined.remove(&path);
            self.note_edit(path, edit);
        }
        Ok(true)
    }

    fn examine_one(
        &mut self,
        peers: &Peers,
        path: &BString,
        head: Option<File>,
        is_ignored: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Edit>> {
        let name: &BStr = path.as_ref();
        let versions = Versions {
            base: self.base(name, head),
            branch: peers.branch.file(&self.repo, name)?,
            staged: self.index.staged(name),
            head,
        };
        let on_disk = self.worktree.look(name)?;
        let stat = if let OnDisk::File(stat) = on_disk { Some(stat) } else { None };
        let is_submodule = head.or(versions.base).is_some_and(|file| file.mode == Mode::Submodule);
        if on_disk == OnDisk::Impossible || (is_submodule && stat.is_none()) {
            self.write(name, on_disk, head)?;
            self.behind.remove(path);
            return Ok(None);
        }

        let seen = SystemTime::now();
        let edit = |standing, content| Edit { standing, stat, content, base: versions.base, seen };
        let by_name = eligibility::by_name(name, stat);
        if versions.is_untracked() {
            self.behind.remove(path);
            if stat.is_none() || is_ignored() {
                return Ok(None);
            }
            if by_name != Standing::Saved && !eligibility::is_searched(&by_name, stat) {
                return Ok(Some(edit(by_name, None)));
            }
        }

        let vouched = stat.and_then(|stat| self.index.vouches_for(name, &stat));
        let mut content = None;
        if let Some(stat) = stat.filter(|_| vouched.is_none() || vouched != id(head)) {
            content = Some(self.read(name, stat, &versions.ids())?);
        }
        let found = content.as_ref().map(|content| content.id).or(vouched);
        let is_leftover = self.recovery.is_leftover(peers.head, path, content.as_ref())?;

        let same_mode = versions.base.map(|file| file.mode) == head.map(|file| file.mode);
        if found == id(head) && (same_mode || found != id(versions.base)) {
            if self.behind.remove(path).is_some() {
                self.unsynced.insert(path.clone());
            }
            return Ok(None);
        }
        let is_committed =
            found == id(versions.branch) && peers.branch.has_committed(&self.repo, name)?;
        let standing = if versions.is_staged() {
            Standing::Staged
        } else if is_committed {
            Standing::Committed
        } else if found == id(versions.base) || found == id(versions.branch) || is_leftover {
            return self.bring_up(path, on_disk, found, &versions).map(|()| None);
        } else {
            eligibility::by_content(peers.head, name, by_name.clone(), content.as_ref())
        };
        // Readers are shown notes only, so the bytes of anything else need not stay in memory.
        Ok(Some(edit(standing, content.filter(|_| by_name == Standing::Saved))))
    }

    /// Reads a file as git would store it, unless it was read before and has not changed.
    pub(crate) fn read(&mut self, path: &BStr, stat: Stat, known: &[Id]) -> Result<Content> {
        let earlier = self
            .edits
            .get(path)
            .filter(|edit| edit.stat == Some(stat) && stat.modified() + TICK < edit.seen);
        if let Some(content) = earlier.and_then(|edit| edit.content.clone()) {
            return Ok(content);
        }
        let bytes = self.worktree.read(path, &stat, known, &self.index)?;
        Ok(Content { id: self.repo.blob_id(&bytes)?, bytes: bytes.into() })
    }

    /// Whether the file is still the version that Cairn last saw there. Unlike [`Self::examine`] it
    /// notes nothing, so it can be asked while git is at work.
    pub(crate) fn is_untouched(&mut self, path: &BStr, head: Option<File>) -> Result<bool> {
        let base = id(self.base(path, head));
        let OnDisk::File(stat) = self.look(path)? else { return Ok(base.is_none()) };
        Ok(base.is_some() && Some(self.read(path, stat, base.as_slice())?.id) == base)
    }

    /// Whether the head's version of `path` has yet to reach the disk.
    pub(crate) fn lacks(&self, path: &BStr) -> bool {
        self.behind.contains_key(path)
    }

    /// Replaces a file whose bytes are all in history with the head's version.
    fn bring_up(
        &mut self,
        path: &BString,
        on_disk: OnDisk,
        found: Option<Id>,
        versions: &Versions,
    ) -> Result<()> {
        let was_put_back = found != id(versions.base) && found == id(versions.branch);
        if was_put_back {
            self.set_base(path, versions.branch, versions.head);
        }
        if !self.write(path.as_ref(), on_disk, versions.head)? {
            return Ok(());
        }
        if was_put_back {
            tracing::warn!(%path, "restored an accepted change; to undo one, use `git revert`");
            let paths = self.restored.take().map(|(_, paths)| paths).unwrap_or_default();
            self.restored.insert((Instant::now(), paths)).1.insert(path.clone());
        } else if let (Some(before), Some(after)) = (found, id(versions.head)) {
            self.rewrites.remember(path, before, after);
        }
        Ok(())
    }

    fn note_edit(&mut self, path: BString, edit: Option<Edit>) {
        let key = |edit: &Edit| (edit.stat, edit.standing.clone());
        let old = match edit.clone() {
            Some(edit) => self.edits.insert(path.clone(), edit),
            None => self.edits.remove(&path),
        };
        if old.is_some() || edit.is_some() {
            self.overlay.doubt(&path);
        }
        let may_be_taken =
            |edit: &Edit| matches!(edit.standing, Standing::Saved | Standing::Attachment);
        if edit.as_ref().is_some_and(may_be_taken)
            && old.as_ref().map(key) != edit.as_ref().map(key)
        {
            let now = Instant::now();
            self.saves_seen = Some((self.saves_seen.map_or(now, |(first, _)| first), now));
        }
    }
}
