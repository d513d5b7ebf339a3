//! A line of commits with its catalog. It touches neither the disk nor any ref, so a clone is a
//! trial that can be dropped: that is how a failed write is undone and an edit is rebased.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::{Catalog, Content, Entry};
use cairn_error::Result;
use cairn_git::{ATTRIBUTES_FILE, Attributes, Commit, Edits, File, Id, Repository, Signature};
use cairn_merge::Side;
use cairn_note::NotePath;
use cairn_rules::{ATTRIBUTES_PATH, CONFIG_PATH, note_path};
use imbl::OrdSet;

use crate::author::{DERIVED_MESSAGE, cairn, own_commit};
use crate::job::Progress;
use crate::merging::{MergeSide, base_tree, merge, squash_message};
use crate::message::inert;
use crate::snapshot::Snapshot;
use crate::{cache, config, conflict_tasks, oversize};

/// Commits in memory, on top of some snapshot.
#[derive(Clone)]
pub struct Transaction {
    /// The notebook with the changes so far.
    pub now: Snapshot,
    /// The catalog without the notes that are under a filter, once there has been one. Derived files
    /// come from this, since they would give those notes' titles away.
    unfiltered: Option<Catalog>,
    backlog: Backlog,
}

/// What the derived files still owe, beyond what the catalog knows to be stale.
#[derive(Clone, Default)]
struct Backlog {
    /// Derived files that someone else wrote, to be checked the next time any are due.
    unchecked: OrdSet<NotePath>,
    /// Set by a change to any other file. Were a derived file enough, two versions of Cairn that
    /// render differently would repair each other for ever.
    is_due: bool,
    /// The last commit whose notes they were made from.
    rendered: Option<Id>,
    /// Goes up with whatever makes a rendering that is under way useless.
    generation: u64,
}

/// Derived files with their right contents. `None` deletes one.
pub type Rendered = Vec<(BString, Option<Vec<u8>>)>;

impl Transaction {
    /// Starts from a stored commit.
    pub fn load(repo: &Arc<Repository>, commit: Id, progress: &Progress) -> Result<Self> {
        let tree = repo.objects.tree_of(commit)?;
        let cache::Contents { catalog, out_of_reach } = cache::load(repo, tree, progress)?;
        let (config, repo) = (config::in_force(repo, commit)?.into(), repo.clone());
        let (filtered, uncommitted) = Default::default();
        let now =
            Snapshot { repo, commit, tree, config, catalog, filtered, out_of_reach, uncommitted };
        let backlog = Backlog { rendered: Some(commit), ..Backlog::default() };
        let mut transaction = Self { now, unfiltered: None, backlog };
        transaction.find_filters()?;
        Ok(transaction)
    }

    /// Looks again at which files are under a filter. Returns those that now read differently.
    pub fn find_filters(&mut self) -> Result<Vec<NotePath>> {
        let changed = self.now.apply_filters(self.now.maybe_filtered()?.into_iter())?;
        self.update_unfiltered(&changed);
        Ok(changed)
    }

    /// As [`Catalog::rebase`].
    pub(crate) fn rebase(&mut self, was: &Catalog, saved: &Catalog) {
        self.now.catalog.rebase(was, saved);
        self.unfiltered.iter_mut().for_each(|unfiltered| unfiltered.rebase(was, saved));
    }

    fn update_unfiltered(&mut self, paths: &[NotePath]) {
        let Snapshot { catalog, filtered, .. } = &self.now;
        if self.unfiltered.is_none() && filtered.notes().len() > 0 {
            self.unfiltered = Some(catalog.clone());
        }
        let Some(unfiltered) = &mut self.unfiltered else { return };
        unfiltered.replace_all(paths.iter().map(|path| {
            let entry = catalog.get(path.as_str()).filter(|_| filtered.text_of(path).is_none());
            (path.clone(), entry)
        }));
    }

    /// The notes that anybody who can read the repository can read.
    pub fn unfiltered(&self) -> &Catalog {
        self.unfiltered.as_ref().unwrap_or(&self.now.catalog)
    }

    /// What is at `path`, with the changes so far.
    pub fn file(&self, path: &BStr) -> Result<Option<File>> {
        Ok(self.now.repo.objects.file(self.now.tree, path)?)
    }

    /// Stores new content for `path`, which keeps its mode.
    pub fn store(&self, path: &BStr, bytes: &[u8]) -> Result<File> {
        let objects = &self.now.repo.objects;
        Ok(match self.file(path)?.filter(|old| old.is_regular()) {
            Some(old) => objects.put_version(old, bytes)?,
            None => objects.put_file(bytes)?,
        })
    }

    /// Makes one commit, with Cairn as its committer.
    pub fn commit(&mut self, edits: &Edits, author: Signature, message: String) -> Result<()> {
        self.commit_parsed(edits, None, author, message)
    }

    /// As [`Self::commit`], for a caller who has `parsed` one of the files already.
    pub fn commit_parsed(
        &mut self,
        edits: &Edits,
        parsed: Option<&Arc<Entry>>,
        author: Signature,
        message: String,
    ) -> Result<()> {
        let tree = self.now.repo.objects.edit_tree(self.now.tree, edits)?;
        let (parents, message) = (vec![self.now.commit], inert(&message));
        self.append(&Commit { tree, parents, author, committer: cairn(), message }, edits, parsed)
    }

    /// Makes `commit` the tip, which differs from the present one by `edits`.
    fn append(
        &mut self,
        commit: &Commit,
        edits: &Edits,
        parsed: Option<&Arc<Entry>>,
    ) -> Result<()> {
        let id = self.now.repo.objects.put_commit(commit)?;
        self.arrive(id, commit.tree, edits.iter().map(|(path, file)| (path, *file)), parsed)
    }

    /// Makes any commit the tip.
    pub fn move_to(&mut self, commit: Id) -> Result<()> {
        let tree = self.now.repo.objects.tree_of(commit)?;
        let changes = self.now.repo.objects.diff(self.now.tree, tree)?;
        self.arrive(commit, tree, changes.iter().map(|change| (&change.path, change.new)), None)
    }

    fn arrive<'a>(
        &mut self,
        commit: Id,
        tree: Id,
        changes: impl Iterator<Item = (&'a BString, Option<File>)>,
        parsed: Option<&Arc<Entry>>,
    ) -> Result<()> {
        (self.now.commit, self.now.tree) = (commit, tree);
        let (mut files, mut has_new_attributes) = (Vec::new(), false);
        for (path, file) in changes {
            if path == CONFIG_PATH {
                self.now.config = config::in_force(&self.now.repo, commit)?.into();
                self.mark_all_derived_dirty();
            }
            has_new_attributes |= path.ends_with_str(ATTRIBUTES_FILE);
            match note_path(path.as_ref()) {
                Some(path) => files.push((path, file)),
                None => oversize::keep_track(&mut self.now.out_of_reach, path, file),
            }
        }
        let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
        paths.iter().for_each(|path| self.mark_dirty_for(path));
        self.now.put_stored(&files, parsed)?;
        paths.iter().for_each(|path| self.mark_dirty_for(path));
        self.now.apply_filters(paths.iter().cloned())?;
        self.update_unfiltered(&paths);
        if has_new_attributes {
            self.backlog.generation += 1;
            self.backlog.is_due |= !self.find_filters()?.is_empty();
        }
        Ok(())
    }

    /// Notes what a change to the file that is now at `path` means for the derived files.
    fn mark_dirty_for(&mut self, path: &NotePath) {
        match self.now.catalog.get(path.as_str()).as_ref().map(|entry| &entry.content) {
            Some(Content::Derived) => _ = self.backlog.unchecked.insert(path.clone()),
            Some(_) => self.backlog.is_due = true,
            None => {}
        }
    }

    /// Has the derived files that others wrote checked soon, though no note changed.
    pub fn mark_derived_dirty(&mut self) {
        self.backlog.is_due = true;
    }

    /// Has every index written anew with the next commit.
    pub fn mark_all_derived_dirty(&mut self) {
        self.backlog.unchecked.extend(self.now.catalog.all_derived());
        self.backlog.generation += 1;
        self.backlog.is_due = true;
    }

    /// While derived files are due, the last commit whose notes they were made from.
    pub fn derived_lag_since(&self) -> Option<Id> {
        self.backlog.rendered.filter(|_| self.backlog.is_due)
    }

    /// Commits the derived files that are due, and returns the paths that changed.
    pub fn regenerate(&mut self) -> Result<Vec<BString>> {
        if self.now.config.review.protected {
            // They could never be pushed from here. Lifting the protection marks them all dirty.
            self.mark_rendered_as(&self.clone());
        }
        self.commit_derived()
    }

    /// As [`Self::regenerate`], whether or not the branch is protected.
    pub fn commit_derived(&mut self) -> Result<Vec<BString>> {
        if !self.backlog.is_due {
            return Ok(Vec::new());
        }
        self.commit_rendered(&self.clone(), self.render()?)
    }

    /// The derived files that are due. This is the slow part, and a copy of the head can do it.
    pub(crate) fn render(&self) -> Result<Rendered> {
        let mut paths = self.unfiltered().stale();
        paths.extend(self.backlog.unchecked.iter().cloned());
        self.outdated(&self.now, paths)
    }

    /// Commits what `earlier`, a copy of this transaction, has rendered. What has changed since stays due.
    pub(crate) fn commit_rendered(
        &mut self,
        earlier: &Self,
        files: Rendered,
    ) -> Result<Vec<BString>> {
        if self.backlog.generation != earlier.backlog.generation {
            return Ok(Vec::new());
        }
        let (repo, mut edits) = (self.now.repo.clone(), Edits::new());
        for (path, text) in files {
            let [then, now] =
                [earlier, self].map(|at| repo.objects.node(at.now.tree, path.as_ref()));
            if then? == now? {
                let file = text.map(|text| repo.objects.put_file(&text)).transpose()?;
                edits.insert(path, file);
            }
        }
        self.mark_rendered_as(earlier);
        if !edits.is_empty() {
            // Dated like its parent, so two machines that index one push make the same commit.
            let time = repo.objects.commit(self.now.commit)?.committer.time;
            let tree = repo.objects.edit_tree(self.now.tree, &edits)?;
            let mut commit = own_commit(tree, vec![self.now.commit], DERIVED_MESSAGE);
            (commit.author.time, commit.committer.time) = (time, time);
            let backlog = self.backlog.clone();
            self.append(&commit, &edits, None)?;
            self.backlog = Backlog { generation: self.backlog.generation, ..backlog };
        }
        Ok(edits.into_keys().collect())
    }

    /// Leaves due only what has changed since `earlier`, a copy of this transaction.
    fn mark_rendered_as(&mut self, earlier: &Self) {
        let (now, then) = (&self.now.catalog, &earlier.now.catalog);
        let is_newer = |path: &&NotePath| now.get(path.as_str()) != then.get(path.as_str());
        let is_due = self.now.commit != earlier.now.commit;
        let unchecked = self.backlog.unchecked.iter().filter(|path| is_due && is_newer(path));
        self.backlog = Backlog {
            unchecked: unchecked.cloned().collect(),
            is_due,
            rendered: Some(earlier.now.commit),
            generation: self.backlog.generation + 1,
        };
        self.now.catalog.mark_rendered_as(&earlier.now.catalog);
        if let Some(unfiltered) = &mut self.unfiltered {
            unfiltered.mark_rendered_as(earlier.unfiltered());
        }
    }

    /// Those of `paths`, and the attributes, that `found` has otherwise than these notes call for,
    /// each with its right content.
    pub fn outdated(&self, found: &Snapshot, paths: BTreeSet<NotePath>) -> Result<Rendered> {
        let Snapshot { repo, catalog, config, tree, .. } = &self.now;
        let Some(derive) = config.derived else { return Ok(Vec::new()) };
        let (mut outdated, mut attributes) = (Vec::new(), Attributes::new(repo, *tree));
        for path in paths {
            // Cairn stores what it renders as it is, which git would take for an edit under a filter.
            let text = match attributes.filter(path.as_str().into())? {
                Some(_) => None,
                None => self.unfiltered().render(&path, derive).map(String::into_bytes),
            };
            let wanted = text.as_ref().map(|text| repo.objects.blob_id(text)).transpose()?;
            let entry = found.catalog.get(path.as_str());
            let is_a_page = entry.as_ref().is_some_and(|entry| entry.content != Content::Derived);
            let is_occupied =
                || repo.objects.node(found.tree, path.as_str().into()).map(|node| node.is_some());
            let differs = entry.as_ref().map(|entry| found.blob_of(entry)) != wanted;
            // A link or an empty-looking folder of that name is a person's too.
            let is_deleted = found.uncommitted.contains_key(&path);
            if differs && !is_a_page && (entry.is_some() || is_deleted || !is_occupied()?) {
                outdated.push((path.as_str().into(), text));
            }
        }
        let old = self.file(ATTRIBUTES_PATH.into())?.map(|file| repo.objects.read(file.id));
        if let Ok(old) = String::from_utf8(old.transpose()?.unwrap_or_default()) {
            let new = catalog.attributes(&old, derive);
            if new != old {
                outdated.push((ATTRIBUTES_PATH.into(), Some(new.into_bytes())));
            }
        }
        Ok(outdated)
    }

    /// Takes in `other`, which is the given side, by a fast-forward or one merge commit.
    pub fn join(&mut self, other: Id, side: Side) -> Result<()> {
        let (repo, own) = (self.now.repo.clone(), self.now.commit);
        let bases = if own == other { vec![own] } else { repo.history.merge_bases(own, other)? };
        if bases.contains(&other) {
            return Ok(());
        }
        if bases.contains(&own) {
            let before = self.now.catalog.clone();
            self.move_to(other)?;
            return self.follow_contested_files(&before, || Ok(bases));
        }
        let (published, local) = match side {
            Side::Published => (other, own),
            Side::Local => (own, other),
        };
        let base = base_tree(&repo, published, local)?;
        let tree = merge(&repo, base, MergeSide::Commit(published), MergeSide::Commit(local))?;
        self.record(tree, vec![published, local], cairn(), "Merge\n".into())
    }

    /// Takes in a person's commits, some of whose files they made from these `versions` and not from
    /// those of the commit that they built on.
    pub fn join_from(&mut self, other: Id, versions: &Edits) -> Result<()> {
        if versions.is_empty() {
            return self.join(other, Side::Local);
        }
        let (repo, own) = (self.now.repo.clone(), self.now.commit);
        let base = repo.objects.edit_tree(base_tree(&repo, own, other)?, versions)?;
        let tree = merge(&repo, base, MergeSide::Commit(own), MergeSide::Commit(other))?;
        self.record(tree, vec![own, other], cairn(), "Merge\n".into())
    }

    /// Makes a commit of a merged tree the tip.
    pub fn record(
        &mut self,
        tree: Id,
        parents: Vec<Id>,
        author: Signature,
        message: String,
    ) -> Result<()> {
        let commit = Commit { tree, parents, author, committer: cairn(), message: inert(&message) };
        let (repo, before) = (self.now.repo.clone(), self.now.catalog.clone());
        self.move_to(repo.objects.put_commit(&commit)?)?;
        self.mark_derived_dirty();
        self.follow_contested_files(&before, || match commit.parents[..] {
            [published, local] => repo.history.merge_bases(published, local),
            _ => Ok(commit.parents),
        })
    }

    /// Commits the tasks anew whose files have been moved by the commits beyond `known`. The tip has
    /// just come from where the catalog was `before`.
    pub fn follow_contested_files(
        &mut self,
        before: &Catalog,
        known: impl FnOnce() -> cairn_git::Result<Vec<Id>>,
    ) -> Result<()> {
        let mut edits = Edits::new();
        for (path, text) in conflict_tasks::after_moves(&self.now, before, known)? {
            edits.insert(path.clone(), Some(self.store(path.as_ref(), text.as_bytes())?));
        }
        let message = "Point conflicts' tasks at their moved files\n";
        if edits.is_empty() { Ok(()) } else { self.commit(&edits, cairn(), message.into()) }
    }

    /// Makes the tip `onto`, plus one commit of what `to` changed since `from`.
    pub fn squash(&mut self, onto: Id, from: Option<Id>, to: Id) -> Result<()> {
        let repo = self.now.repo.clone();
        let base = repo.objects.tree_of(from)?;
        let tree = merge(&repo, base, MergeSide::Commit(onto), MergeSide::Commit(to))?;
        if tree == repo.objects.tree_of(onto)? {
            return self.move_to(onto);
        }
        let (author, message) = squash_message(&repo, from, to)?;
        self.record(tree, vec![onto], author, message)
    }

    /// What the head has that `published` lacks, derived files aside.
    pub fn edits_since(&self, published: Option<Id>) -> Result<Edits> {
        let repo = &self.now.repo;
        let mut edits = Edits::new();
        for change in repo.objects.diff(repo.objects.tree_of(published)?, self.now.tree)? {
            let file = change.new.or(change.old).filter(|file| file.is_regular());
            let bytes = file.map(|file| repo.objects.read(file.id)).transpose()?;
            let is_derived =
                bytes.is_some_and(|bytes| cairn_note::is_derived(&change.path.to_string(), &bytes));
            if !is_derived && change.path != ATTRIBUTES_PATH {
                edits.insert(change.path, change.new);
            }
        }
        Ok(edits)
    }
}
