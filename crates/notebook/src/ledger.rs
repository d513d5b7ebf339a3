//! A line of commits with its catalog. It touches neither the disk nor any ref, so a clone is a
//! trial that can be dropped: that is how a failed write is undone and an edit is rebased.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::{Catalog, Content};
use cairn_git::{ATTRIBUTES_FILE, Attributes, Commit, Edits, File, Id, Repository, Signature};
use cairn_note::NotePath;
use imbl::OrdSet;

use crate::error::Result;
use crate::snapshot::Snapshot;
use crate::{Progress, cache, config, message, oversize};
use cairn_rules::{ATTRIBUTES_PATH, CONFIG_PATH, note_path};

const COMMITTER: (&str, &str) = ("Cairn", "cairn@localhost");
pub(crate) const DERIVED_MESSAGE: &str = "Update the derived files\n";

#[derive(Clone)]
pub(crate) struct Ledger {
    pub(crate) now: Snapshot,
    /// The catalog without the notes that are under a filter, once there has been one. Derived files
    /// come from this, since they would give those notes' titles away.
    unfiltered: Option<Catalog>,
    /// Derived files that someone else wrote, to be checked the next time any are due.
    unchecked: OrdSet<NotePath>,
    /// Set by a change to any other file. Were a derived file enough, two versions of Cairn that
    /// render differently would repair each other for ever.
    derived_due: bool,
}

/// Cairn itself, now.
pub(crate) fn cairn() -> Signature {
    signature(COMMITTER.0, COMMITTER.1)
}

pub(crate) fn signature(name: &str, email: &str) -> Signature {
    Signature::new(name, email, chrono::Utc::now().timestamp())
}

/// Whether a commit holds somebody's change, as opposed to a merge or derived files.
pub(crate) fn is_write(commit: &Commit) -> bool {
    commit.parents.len() <= 1 && commit.message != DERIVED_MESSAGE
}

impl Ledger {
    pub(crate) fn load(repo: &Arc<Repository>, commit: Id, progress: &Progress) -> Result<Self> {
        let tree = repo.tree_of(commit)?;
        let (catalog, out_of_reach) = cache::load(repo, tree, progress)?;
        let now = Snapshot {
            config: config::in_force(repo, commit)?.into(),
            catalog,
            out_of_reach,
            repo: repo.clone(),
            filtered: Default::default(),
            uncommitted: Default::default(),
            commit,
            tree,
        };
        let mut ledger =
            Self { now, unfiltered: None, unchecked: OrdSet::new(), derived_due: false };
        ledger.find_filters()?;
        Ok(ledger)
    }

    /// Looks again at which files are under a filter. Returns those that now read differently.
    pub(crate) fn find_filters(&mut self) -> Result<Vec<NotePath>> {
        let paths: Vec<_> =
            self.now.catalog.entries("", None).map(|entry| entry.path.clone()).collect();
        let changed = self.now.apply_filters(paths.into_iter())?;
        self.update_unfiltered(&changed);
        Ok(changed)
    }

    fn update_unfiltered(&mut self, paths: &[NotePath]) {
        let Snapshot { catalog, filtered, .. } = &self.now;
        if self.unfiltered.is_none() && filtered.notes().len() > 0 {
            self.unfiltered = Some(catalog.clone());
        }
        let Some(unfiltered) = &mut self.unfiltered else { return };
        unfiltered.replace_all(paths.iter().map(|path| {
            let entry = catalog.get(path.as_str()).filter(|_| filtered.text_of(path).is_none());
            (path.clone(), entry.cloned())
        }));
    }

    /// The notes that anybody who can read the repository can read.
    pub(crate) fn unfiltered(&self) -> &Catalog {
        self.unfiltered.as_ref().unwrap_or(&self.now.catalog)
    }

    pub(crate) fn file(&self, path: &BStr) -> Result<Option<File>> {
        Ok(self.now.repo.file(self.now.tree, path)?)
    }

    /// Stores new content for `path`, which keeps its mode.
    pub(crate) fn store(&self, path: &BStr, bytes: &[u8]) -> Result<File> {
        let file = self.now.repo.put_file(bytes)?;
        let old = self.file(path)?.filter(|old| old.is_regular());
        Ok(old.map_or(file, |old| File { mode: old.mode, ..file }))
    }

    /// Makes one commit, with Cairn as its committer.
    pub(crate) fn commit(
        &mut self,
        edits: &Edits,
        author: Signature,
        message: String,
    ) -> Result<()> {
        self.commit_as(edits, author, cairn(), message)
    }

    fn commit_as(
        &mut self,
        edits: &Edits,
        author: Signature,
        committer: Signature,
        message: String,
    ) -> Result<()> {
        let tree = self.now.repo.edit_tree(self.now.tree, edits)?;
        let (parents, message) = (vec![self.now.commit], message::inert(&message));
        let commit =
            self.now.repo.put_commit(&Commit { tree, parents, author, committer, message })?;
        self.arrive(commit, tree, edits.iter().map(|(path, file)| (path, *file)))
    }

    /// Makes any commit the tip.
    pub(crate) fn move_to(&mut self, commit: Id) -> Result<()> {
        let tree = self.now.repo.tree_of(commit)?;
        let changes = self.now.repo.diff(self.now.tree, tree)?;
        self.arrive(commit, tree, changes.iter().map(|change| (&change.path, change.new)))
    }

    fn arrive<'a>(
        &mut self,
        commit: Id,
        tree: Id,
        changes: impl Iterator<Item = (&'a BString, Option<File>)>,
    ) -> Result<()> {
        (self.now.commit, self.now.tree) = (commit, tree);
        let (mut files, mut has_new_attributes) = (Vec::new(), false);
        for (path, file) in changes {
            if path == CONFIG_PATH {
                self.now.config = config::in_force(&self.now.repo, commit)?.into();
                self.doubt_all_derived();
            }
            has_new_attributes |= path.ends_with_str(ATTRIBUTES_FILE);
            match note_path(path.as_ref()) {
                Some(path) => files.push((path, file)),
                None => oversize::keep_track(&mut self.now.out_of_reach, path, file),
            }
        }
        let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
        paths.iter().for_each(|path| self.doubt_for(path));
        self.now.put_stored(&files)?;
        paths.iter().for_each(|path| self.doubt_for(path));
        self.now.apply_filters(paths.iter().cloned())?;
        self.update_unfiltered(&paths);
        if has_new_attributes {
            self.derived_due |= !self.find_filters()?.is_empty();
        }
        Ok(())
    }

    /// Notes what a change to the file that is now at `path` means for the derived files.
    fn doubt_for(&mut self, path: &NotePath) {
        match self.now.catalog.get(path.as_str()).map(|entry| &entry.content) {
            Some(Content::Derived) => _ = self.unchecked.insert(path.clone()),
            Some(_) => self.derived_due = true,
            None => {}
        }
    }

    fn take_stale(&mut self) -> BTreeSet<NotePath> {
        let of_all = self.now.catalog.take_stale();
        self.unfiltered.as_mut().map_or(of_all, Catalog::take_stale)
    }

    /// Has the derived files that others wrote checked soon, though no note changed.
    pub(crate) fn doubt_derived(&mut self) {
        self.derived_due = true;
    }

    pub(crate) fn doubt_all_derived(&mut self) {
        self.unchecked.extend(self.now.catalog.all_derived());
        self.derived_due = true;
    }

    /// Commits the derived files that are due, and returns the paths that changed.
    pub(crate) fn regenerate(&mut self) -> Result<Vec<BString>> {
        if self.now.config.review.protected {
            // They could never be pushed from here. Lifting the protection doubts them all.
            self.take_stale();
            (self.unchecked, self.derived_due) = (OrdSet::new(), false);
        }
        self.commit_derived()
    }

    /// As [`Self::regenerate`], whether or not the branch is protected.
    pub(crate) fn commit_derived(&mut self) -> Result<Vec<BString>> {
        if !self.derived_due {
            return Ok(Vec::new());
        }
        let mut paths = self.take_stale();
        paths.extend(std::mem::take(&mut self.unchecked));
        let mut edits = Edits::new();
        for (path, text) in self.outdated(&self.now, paths)? {
            let file = text.map(|text| self.now.repo.put_file(&text)).transpose()?;
            edits.insert(path, file);
        }
        if !edits.is_empty() {
            // Dated like its parent, so two machines that index one push make the same commit.
            let time = self.now.repo.commit(self.now.commit)?.committer.time;
            let cairn = Signature { time, ..cairn() };
            self.commit_as(&edits, cairn.clone(), cairn, DERIVED_MESSAGE.into())?;
        }
        (self.unchecked, self.derived_due) = (OrdSet::new(), false);
        Ok(edits.into_keys().collect())
    }

    /// Those of `paths`, and the attributes, that `found` has otherwise than this ledger's notes
    /// call for, each with its right content.
    pub(crate) fn outdated(
        &self,
        found: &Snapshot,
        paths: BTreeSet<NotePath>,
    ) -> Result<Vec<(BString, Option<Vec<u8>>)>> {
        let Snapshot { repo, catalog, config, tree, .. } = &self.now;
        let Some(derive) = config.derived else { return Ok(Vec::new()) };
        let (mut outdated, mut attributes) = (Vec::new(), Attributes::new(repo, *tree));
        for path in paths {
            // Cairn stores what it renders as it is, which git would take for an edit under a filter.
            let text = match attributes.filter(path.as_str().into())? {
                Some(_) => None,
                None => self.unfiltered().render(&path, derive).map(String::into_bytes),
            };
            let wanted = text.as_ref().map(|text| repo.blob_id(text)).transpose()?;
            let entry = found.catalog.get(path.as_str());
            let is_a_page = entry.is_some_and(|entry| entry.content != Content::Derived);
            let is_unseen = || {
                Ok::<_, cairn_git::Error>(repo.node(found.tree, path.as_str().into())?.is_some())
            };
            let differs = entry.map(|entry| found.blob_of(entry)) != wanted;
            // A link or an empty-looking folder of that name is a person's too.
            let is_deleted = found.uncommitted.contains_key(&path);
            if differs && !is_a_page && (entry.is_some() || is_deleted || !is_unseen()?) {
                outdated.push((path.as_str().into(), text));
            }
        }
        let old = self.file(ATTRIBUTES_PATH.into())?.map(|file| repo.read(file.id)).transpose()?;
        if let Ok(old) = String::from_utf8(old.unwrap_or_default()) {
            let new = catalog.attributes(&old, derive);
            if new != old {
                outdated.push((ATTRIBUTES_PATH.into(), Some(new.into_bytes())));
            }
        }
        Ok(outdated)
    }
}
