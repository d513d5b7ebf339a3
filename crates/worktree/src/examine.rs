//! Deciding whose a file is, and acting on that.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString};
use cairn_error::Result;
use cairn_git::{Activity, File, Id, Mode, OnDisk, Stat};
use cairn_rules::{Gate, Offer};
use cairn_store::GateContext;

use crate::branch::Baselines;
use crate::disk::Disk;
use crate::edit::{Content, Edit, EditStatus, is_text};
use crate::{buffers, vanished};

/// File times are only as fine as the kernel's tick, so a reading this fresh may be outdated.
const TICK: Duration = Duration::from_millis(50);

/// Long enough for the person whose `git clean` was undone to come and ask why.
const RESTORED_FOR: Duration = Duration::from_secs(600);

/// The versions of one path that a file is compared to.
struct Versions {
    head: Option<File>,
    base: Option<File>,
    branch: Option<File>,
    staged: Option<Id>,
}

/// The folder of the path in hand, and whether its rule files have been followed since it was entered.
/// The gate reads its ignore rules once on entering too, and earlier, so none can go unseen in between.
#[derive(Default)]
struct Followed {
    folder: BString,
    has_rules: bool,
}

impl Followed {
    fn enter(&mut self, path: &BStr) {
        let folder = cairn_git::folder_of(path);
        if self.folder != folder {
            *self = Self { folder: folder.into(), has_rules: false };
        }
    }
}

fn id(file: Option<File>) -> Option<Id> {
    file.map(|file| file.id)
}

impl Versions {
    fn is_untracked(&self) -> bool {
        self.head.is_none() && self.is_unshared()
    }

    /// Whether a file on disk can only be the person's own: no version of it was ever put there.
    fn is_unshared(&self) -> bool {
        self.base.or(self.branch).is_none() && self.staged.is_none()
    }

    fn is_staged(&self) -> bool {
        self.staged != id(self.branch) && self.staged != id(self.head)
    }

    fn ids(&self) -> Vec<Id> {
        [self.head, self.base, self.branch].into_iter().filter_map(id).collect()
    }
}

impl Disk {
    /// Looks at each path: notes the file's base where it is Cairn's, and an [`Edit`] where it is a
    /// person's. Returns false, and leaves them for later, unless the worktree was idle throughout.
    pub(crate) fn examine(
        &mut self,
        baselines: &mut Baselines,
        paths: Vec<BString>,
    ) -> Result<bool> {
        if paths.is_empty() {
            return Ok(true);
        }
        self.dirty.extend(paths.iter().cloned());
        if self.probe(baselines)? != Activity::Idle {
            return Ok(false);
        }
        let repo = self.repo.clone();
        let (context, config) = (GateContext::new(baselines.head), self.config(baselines.head));
        let gate = Gate { config: &config, ..context.gate(Offer::Save) };
        let mut work = Vec::new();
        for path in paths {
            work.push((repo.objects.file(baselines.head.tree, path.as_ref())?, path));
        }
        // Removals first: a file may be about to take a folder's place, or the other way round.
        work.sort_by_key(|(head, _)| head.is_some());

        let (mut found, mut followed) = (Vec::new(), Followed::default());
        for (head, path) in work {
            followed.enter(path.as_ref());
            let edit = self.examine_one(baselines, &gate, &path, head, &mut followed);
            // A rule file may just have been written.
            let edit =
                edit.and_then(|edit| self.note_rules(baselines, path.as_ref()).map(|()| edit));
            self.trouble.take_if(|(troubled, _)| *troubled == path);
            let edit = edit.unwrap_or_else(|error| {
                self.trouble = Some((path.clone(), error.to_string()));
                if self.behind.contains_key(&path) {
                    self.pending.insert(path.clone());
                }
                None
            });
            found.push((path, edit));
        }

        // A checkout that began meanwhile would pass for a person's edits.
        if Activity::of(&self.repo, &baselines.branch.name) != Activity::Idle
            || !self.index.is_current()
        {
            return Ok(false);
        }
        let has_edits = found.iter().any(|(_, edit)| edit.is_some());
        for (path, edit) in found {
            self.dirty.remove(&path);
            self.note_edit(path, edit);
        }
        if has_edits {
            // The files that git ignored until their folder was renamed stay out.
            let exposed = vanished::once_ignored(self, |path| gate.surroundings.is_ignored(path));
            self.exposed.add_once_ignored(&repo, exposed.iter().map(|(path, _)| path))?;
            for (path, edit) in exposed {
                self.unshown.insert(path.clone());
                let status = EditStatus::OnceIgnored;
                self.edits.insert(path, Edit { status, content: None, ..edit });
            }
        }
        Ok(true)
    }

    /// The files that were put back a short while ago, after git had undone an accepted change.
    pub(crate) fn recently_restored(&self) -> Option<&BTreeSet<BString>> {
        let (at, paths) = self.restored.as_ref()?;
        (self.clock.since(*at) < RESTORED_FOR).then_some(paths)
    }

    fn examine_one(
        &mut self,
        baselines: &Baselines,
        gate: &Gate,
        path: &BString,
        head: Option<File>,
        followed: &mut Followed,
    ) -> Result<Option<Edit>> {
        let name: &BStr = path.as_ref();
        let versions = Versions {
            base: self.base(name, head),
            branch: baselines.branch.file(&self.repo, name)?,
            staged: self.index.staged(name),
            head,
        };
        let on_disk = self.files.look(name)?;
        let stat = if let OnDisk::File(stat) = on_disk { Some(stat) } else { None };
        let is_submodule = head.or(versions.base).is_some_and(|file| file.mode == Mode::Submodule);
        let is_overlooked = self.index.overlooks(name);
        if on_disk == OnDisk::Impossible || (stat.is_none() && (is_submodule || is_overlooked)) {
            if is_submodule && on_disk == OnDisk::Absent && !is_overlooked {
                self.write(name, on_disk, None, head)?;
            }
            self.behind.remove(path);
            return Ok(None);
        }

        let (seen, base) = (SystemTime::now(), versions.base);
        let (status, is_open) = (EditStatus::Saved, false);
        let mut edit = Edit { status, refusal: None, stat, content: None, base, is_open, seen };
        let is_own = stat.is_some() && versions.is_unshared();
        let is_ignored = is_own && gate.surroundings.is_ignored(name);
        if versions.is_untracked() {
            self.behind.remove(path);
            let readable = stat.filter(|_| !is_ignored && self.recovery.suspects(path));
            let content = readable.map(|stat| self.read(name, stat, &[])).transpose()?;
            if self.recovery.is_leftover(baselines.head, path, content.as_ref())? {
                let found = content.map(|content| content.id);
                return self.write(name, on_disk, found, None).map(|_| None);
            }
            if stat.is_none() || is_ignored {
                return Ok(None);
            }
            if !followed.has_rules {
                self.exposed.follow_rules(baselines, name)?;
                followed.has_rules = true;
            }
            if let Some(status) = self.exposure(name, is_own)? {
                return Ok(Some(Edit { status, ..edit }));
            }
            // A folder may hold gigabytes that no note links to.
            edit.refusal = gate.screen(&edit.change(path)).err();
            if edit.refusal.is_some() || !is_text(name) {
                edit.is_open = edit.refusal.is_none() && self.files.is_open(name);
                return Ok(Some(edit));
            }
        }

        let vouched = stat.and_then(|stat| self.index.vouches_for(name, &stat));
        let mut content = None;
        if let Some(stat) = stat.filter(|_| vouched.is_none() || vouched != id(head)) {
            edit.is_open = stat.is_file && self.files.is_open(name);
            content = Some(self.read(name, stat, &versions.ids())?);
            edit.is_open |= self.files.look(name)? != on_disk;
        }
        let found = content.as_ref().map(|content| content.id).or(vouched);
        let is_leftover =
            self.recovery.is_leftover(baselines.head, path, content.as_ref())? && !edit.is_open;

        let same_mode = versions.base.map(|file| file.mode) == head.map(|file| file.mode);
        if found == id(head) && (same_mode || found != id(versions.base)) {
            if let Some(base) = self.behind.remove(path) {
                self.unsynced.insert(path.clone());
                base.into_iter().for_each(|base| self.displace(name, base));
            }
            if content.is_some() && found == versions.staged {
                self.unvouched.insert(path.clone());
            }
            stat.zip(found).map_or(Ok(()), |(stat, id)| self.release_if_plain(name, stat, id))?;
            return Ok(None);
        }
        let is_in_a_commit = baselines.branch.has_committed(&self.repo, name)?;
        edit.status = if versions.is_staged() {
            EditStatus::Staged
        } else if is_in_a_commit && found == id(versions.branch) {
            EditStatus::Committed
        } else if found == id(versions.base) || found == id(versions.branch) || is_leftover {
            return self.bring_up(path, on_disk, found, &versions).map(|()| None);
        } else if is_overlooked {
            return Ok(Some(Edit { status: EditStatus::Overlooked, ..edit }));
        } else if is_ignored {
            return Ok(Some(Edit { status: EditStatus::Ignored, ..edit }));
        } else if stat.is_some()
            && let Some(status) = self
                .exposed
                .follow_rules(baselines, name)
                .and_then(|()| self.exposure(name, is_own))?
        {
            return Ok(Some(Edit { status, ..edit }));
        } else if is_in_a_commit {
            EditStatus::OnCommit
        } else {
            EditStatus::Saved
        };
        if let Some((content, base)) = content.as_ref().zip(base)
            && !edit.is_open
            && edit.status != EditStatus::Committed
            && !self.behind.contains_key(path)
        {
            buffers::note_seen_changes(self, name, base.id, &content.text)?;
        }
        edit.content = content;
        let change = [edit.change(path)];
        edit.refusal = gate.check_file(&change[0]).and_then(|()| gate.check_review(&change)).err();
        edit.content.take_if(|_| !is_text(name));
        Ok(Some(edit))
    }

    /// The status of a file that is held back because the rule that covered it has gone.
    fn exposure(&mut self, path: &BStr, is_own: bool) -> Result<Option<EditStatus>> {
        let status = if is_own && self.exposed.was_ignored(path) {
            EditStatus::OnceIgnored
        } else if self.exposed.was_encrypted(path)
            && self.filter(path)?.is_none_or(|filter| filter.is_lfs())
        {
            EditStatus::OnceEncrypted
        } else {
            return Ok(None);
        };
        self.exposed.hold(&self.repo, path).map(|()| Some(status))
    }

    /// Stops holding back a file that the head has, as `shared`, unless that is still encrypted.
    fn release_if_plain(&mut self, path: &BStr, stat: Stat, shared: Id) -> Result<()> {
        // git's index goes on vouching for a file whose filter has gone.
        let is_plain = !self.exposed.was_encrypted(path)
            || (self.filter(path)?.is_none_or(|filter| filter.is_lfs())
                && self.read(path, stat, &[shared])?.id == shared);
        if is_plain { self.exposed.release(&self.repo, path) } else { Ok(()) }
    }

    /// Reads a file, unless it was read before and neither it nor its filter has changed.
    pub(crate) fn read(&mut self, path: &BStr, stat: Stat, known: &[Id]) -> Result<Content> {
        let filter = self.filter(path)?.filter(|_| stat.is_file);
        let is_as_read =
            |edit: &&Edit| edit.stat == Some(stat) && stat.modified() + TICK < edit.seen;
        let earlier = self.edits.get(path).filter(is_as_read).and_then(|edit| edit.content.clone());
        if let Some(content) =
            earlier.filter(|content| content.filter == filter && !content.is_unfiltered)
        {
            return Ok(content);
        }
        let on_disk: Arc<[u8]> = self.files.read(path, &stat)?.into();
        let mut clean = || self.files.clean(path, &on_disk, filter.as_deref(), known, &self.index);
        let (bytes, is_unfiltered): (Arc<[u8]>, _) = match stat.is_file.then(&mut clean) {
            Some(Ok(cleaned)) => (cleaned.into(), false),
            Some(Err(error)) if filter.is_none() => return Err(error.into()),
            Some(Err(_)) => (on_disk.clone(), true),
            None => (on_disk.clone(), false),
        };
        let text = if filter.is_some() { on_disk } else { bytes.clone() };
        Ok(Content { id: self.repo.objects.blob_id(&bytes)?, bytes, text, filter, is_unfiltered })
    }

    /// Whether the file is still the version that Cairn last saw there. Unlike [`Self::examine`] it
    /// notes nothing, so it can be asked while git is at work.
    pub(crate) fn is_untouched(&mut self, path: &BStr, head: Option<File>) -> Result<bool> {
        let base = id(self.base(path, head));
        let OnDisk::File(stat) = self.files.look(path)? else { return Ok(base.is_none()) };
        Ok(base.is_some() && Some(self.read(path, stat, base.as_slice())?.id) == base)
    }

    /// Deals with a file whose bytes are all in history. It is written only to make it what git's
    /// index has; any other change waits for the branch.
    fn bring_up(
        &mut self,
        path: &BString,
        on_disk: OnDisk,
        found: Option<Id>,
        versions: &Versions,
    ) -> Result<()> {
        let Versions { head, base, branch, .. } = *versions;
        let is_by_git = found != id(base) && found == id(branch);
        if is_by_git {
            self.set_base(path, branch, head);
            self.early.remove(path);
        }
        if is_by_git && base == head {
            tracing::warn!(%path, "restoring an accepted change; to undo one, use `git revert`");
            let is_recent = self.recently_restored().is_some();
            let recent = self.restored.take().filter(|_| is_recent);
            let mut paths = recent.map(|(_, paths)| paths).unwrap_or_default();
            paths.insert(path.clone());
            self.restored = Some((self.clock.now(), paths));
        } else if let Some(base) = base.filter(|_| is_by_git) {
            self.displace(path.as_ref(), base);
        }
        let leftover = found.filter(|found| ![base, branch].map(id).contains(&Some(*found)));
        // A whole version may be a person's save, which should not leave their folder meanwhile.
        let whole = leftover.filter(|id| self.repo.objects.size(*id).is_ok_and(|size| size > 0));
        if let Some(id) = whole {
            let mode = head.map_or(Mode::Regular, |file| file.mode);
            self.set_base(path, Some(File { id, mode }), head);
        }
        let is_torn = leftover != whole;
        if branch != head && !is_torn {
            return Ok(());
        }
        if !self.write(path.as_ref(), on_disk, leftover, branch)? && is_torn {
            self.recovery.begin([path.clone()]);
        }
        Ok(())
    }

    fn note_edit(&mut self, path: BString, edit: Option<Edit>) {
        let key = |edit: &Edit| (edit.stat, edit.status, edit.refusal.clone(), edit.is_open);
        let old = match edit.clone() {
            Some(edit) => self.edits.insert(path.clone(), edit),
            None => self.edits.remove(&path),
        };
        if old.is_some() || edit.is_some() {
            self.unshown.insert(path.clone());
        }
        // Some sync clients show a file that they keep only in the cloud as an empty one.
        let is_gone =
            |edit: &Edit| edit.base.is_some() && edit.stat.is_none_or(|stat| stat.size == 0);
        match edit.as_ref().is_some_and(is_gone) {
            true => self.gone.insert(path.clone()),
            false => self.gone.remove(&path),
        };
        if edit.as_ref().is_some_and(|edit| edit.is_open) {
            self.pending.insert(path.clone());
        }
        // A program that writes all day must not keep everyone else's saves waiting.
        let may_be_taken =
            |edit: &Edit| edit.status == EditStatus::Saved && edit.may_pass() && !edit.is_open;
        if edit.as_ref().is_some_and(may_be_taken)
            && old.as_ref().map(key) != edit.as_ref().map(key)
        {
            let now = self.clock.now();
            self.saves_seen = Some((self.saves_seen.map_or(now, |(first, _)| first), now));
        }
    }
}
