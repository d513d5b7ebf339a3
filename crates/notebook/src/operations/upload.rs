//! Replacing and deleting whole files.
//!
//! A whole text cannot be applied again to a newer one, so it has no use for the edit queue. All of
//! it happens in one turn of the commit lock: look at the disk, judge, commit.

use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};
use cairn_api::{FileWrite, FileWritten};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{ETag, Note, NotePath, as_argument, is_derived};
use cairn_rules::{Found, Precondition, Scope, note_path};
use cairn_store::author::signature;
use cairn_store::keys::Key;
use cairn_store::stale::StaleSave;
use cairn_store::{Author, Cause, Glimpse, Snapshot, stale};
use cairn_sync::Exchange;
use cairn_worktree::{
    FolderWriter, PathState, Saves, capture, make_durable_over_save, require_committed, shown,
    wait_for_git,
};

use crate::access::not_allowed;
use crate::arguments::file_path;
use crate::notebook::Notebook;
use crate::operations::files::{bare_meta, file_meta, no_such_file};
use crate::view::View;
use crate::write::commit::Write;
use crate::write::plan::{Destination, Plan};
use crate::write::refusal::needs_review;
use crate::write::route::Writes;

struct Upload<'a> {
    writes: Writes<'a>,
    path: NotePath,
    /// `None` deletes.
    bytes: Option<&'a [u8]>,
    precondition: Precondition,
    author: Author,
    key: Key,
}

pub(crate) fn upload(
    writes: Writes,
    path: &str,
    bytes: Option<&[u8]>,
    how: &FileWrite,
) -> Result<FileWritten> {
    let (Writes { notebook, caller }, path) = (writes, file_path(path)?);
    // Before any precondition, whose answer would say what is there.
    let (scope, shown) =
        (if bytes.is_some() { Scope::Write } else { Scope::Delete }, notebook.look()?);
    View::new(&shown.snapshot, &caller.as_proposer()).require(scope, &path)?;
    if !View::new(&shown.snapshot, caller).sees(&path)
        && shown.snapshot.catalog.get(path.as_str()).is_some()
    {
        return Err(not_allowed());
    }
    if !how.propose && !caller.grant.allows(scope, &path) {
        return Err(needs_review(&path));
    }
    if path.is_hidden() {
        path.check_portable()?;
    }
    let etag = bytes.map(ETag::of);
    let key = Key::new(how.idempotency_key.clone(), &(&path, etag))?;
    let precondition =
        Precondition::parse(how.if_match.as_deref(), bytes.and(how.if_none_match.as_deref()))?;
    let (name, client_id, source) =
        (caller.name.clone(), how.client_id.clone(), how.source.clone());
    let author = Author { name, was_requested: true, client_id, source };
    let upload = Upload { writes, path, bytes, precondition, author, key };

    let mut written = if how.propose { upload.propose()? } else { upload.write_directly()? };
    written.etag = etag.map_or(written.etag, |etag| etag.to_string());
    Ok(written)
}

impl Upload<'_> {
    fn write_directly(&self) -> Result<FileWritten> {
        let Notebook { worktree, syncer, .. } = self.writes.notebook;
        let (store, name) = (&worktree.store, self.path.as_str().as_bytes().as_bstr());
        let plan =
            |view: &View, head: &Snapshot| self.keep_what_is_undone(view, head, self.plan(view)?);
        let write = self.writes.new_write(self.key.clone(), plan)?;
        wait_for_git(store);
        let turn = store.exclusive(|writer| {
            let must_wait =
                self.precondition != Precondition::default() && writer.in_flight.contains(name);
            (!must_wait).then(|| self.take_turn(writer, &write)).transpose()
        })?;
        let mut written = match turn {
            Some(written) => written,
            // An edit of this file is being pushed, and the version that both name is its to use up.
            None => {
                let deadline = Instant::now() + 2 * store.settings().publish_deadline();
                let exchange = Exchange::begin_before(syncer, deadline);
                let _exchange =
                    exchange.map_err(|_| Error::busy(format!("an edit of {name} is under way")))?;
                store.exclusive(|writer| self.take_turn(writer, &write))?
            }
        };
        worktree.checkpoints.update_folder();
        if written.warnings.is_empty() && store.exclusive(|writer| Ok(writer.mirror.lacks(name)))? {
            let warning = "the folder does not have this version yet; see `cairn status`";
            written.warnings.push(warning.into());
        }
        Ok(written)
    }

    fn propose(&self) -> Result<FileWritten> {
        let receipt =
            self.writes.propose(&self.writes.new_write(self.key.clone(), |view, head| {
                self.check(Found::of(self.bytes_in(head)?.as_deref()))?;
                self.plan(view)
            })?)?;
        let meta = bare_meta(&self.path).size(self.bytes.map_or(0, <[u8]>::len) as u64);
        let written = FileWritten::default().meta(meta).etag(receipt.etag);
        Ok(written.warnings(receipt.warnings).proposal(receipt.proposal))
    }

    fn take_turn(&self, writer: &mut FolderWriter, write: &Write) -> Result<FileWritten> {
        let (Writes { notebook, caller }, path) = (self.writes, &self.path);
        let (mut written, name) = (FileWritten::default(), BString::from(path.as_str()));
        let mut state = PathState::of(writer, path, &caller.grant)?;
        let before = shown(writer);
        if write.earlier(&View::new(&writer.tip.now, caller), &writer.tip.now)?.is_none() {
            let old = self.bytes_in(&before)?;
            self.check(state.found(old.as_deref()))?;
            written.etag = old.map(|old| ETag::of(&old).to_string()).unwrap_or_default();
            // Whoever names the very bytes of a save has read it, and means to replace it.
            if matches!(state, PathState::Save { is_open: false, .. })
                && self.precondition.is_exact()
            {
                // A write that will be refused must not cut the person's quiet period short.
                write.dry_run(&before)?;
                capture(writer, Saves::At(std::slice::from_ref(&name), Duration::ZERO))?;
                state = PathState::of(writer, path, &caller.grant)?;
                // Committing it may have merged it with a change that it had kept off the disk.
                self.precondition
                    .check(path, state.found(self.bytes_in(&shown(writer))?.as_deref()))?;
            }
            written.warnings.extend(state.make_way(path)?);
            if self.bytes.is_none() {
                require_committed(writer, &name)?;
            }
            let receipt = write.commit(&mut writer.tip, Destination::Branch)?.receipt;
            written.warnings.extend(receipt.warnings);
            writer.upload = Some((path.clone(), self.author.clone()));
            // A text that was made from the save must not have the save merged into it again.
            let is_made_from_save = matches!(state, PathState::Save { .. })
                && self.precondition.is_exact()
                && before.uncommitted.contains_key(path);
            if is_made_from_save {
                make_durable_over_save(writer, &name)?
            } else {
                writer.make_durable()?
            }
        }
        let now = notebook.store().feed.shown();
        let entry = now.snapshot.catalog.get(path.as_str()).or(before.catalog.get(path.as_str()));
        Ok(written
            .meta(entry.map_or_else(|| bare_meta(path), |entry| file_meta(&now, caller, &entry))))
    }

    /// A caller who may write but not read is still told whether their precondition holds.
    fn bytes_in(&self, snapshot: &Snapshot) -> Result<Option<Vec<u8>>> {
        snapshot.catalog.get(self.path.as_str()).map(|entry| snapshot.bytes(&entry)).transpose()
    }

    fn check(&self, found: Found) -> Result<()> {
        self.precondition.check(&self.path, found)?;
        if self.bytes.is_none() && found == Found::Nothing {
            return Err(no_such_file(&self.path));
        }
        Ok(())
    }

    /// A file is a person's way in, so it may rewrite a fact, as an editor may. It is only told so.
    fn plan(&self, view: &View) -> Result<Plan> {
        let path = &self.path;
        let old = view.get(path);
        let Some(bytes) = self.bytes else {
            return Ok(Plan::new(format!("Delete {path}"), path).put(path, None));
        };
        if is_derived(path.as_str(), bytes) {
            let message = format!("{path} is derived from the notes, and is not edited");
            return Err(Error::new(ErrorCode::Immutable, message, "change the notes instead"));
        }
        let verb = if old.is_some() { "Write" } else { "Create" };
        let mut plan = Plan::new(format!("{verb} {path}"), path).put(path, Some(bytes.to_vec()));
        if let Some(old) = old.filter(|old| old.meta().is_some_and(|meta| meta.kind.is_fact())) {
            let (old, new) = (Note::parse(path, &view.bytes(&old)?), Note::parse(path, bytes));
            if old.meta.title != new.meta.title || !new.body.starts_with(old.body.trim_end()) {
                plan.warnings.push(format!(
                    "this rewrote a fact; `cairn supersede {}` would have kept the old one in view",
                    as_argument(path)
                ));
            }
        }
        Ok(plan)
    }

    /// A client that sends no precondition is an editor like any other, and its buffer can be as
    /// stale. Its text takes the path, and what it would wipe out becomes a sibling with a task.
    fn keep_what_is_undone(&self, view: &View, head: &Snapshot, mut plan: Plan) -> Result<Plan> {
        let Self { writes: Writes { notebook, caller }, path, author, .. } = self;
        let (Some(bytes), Some(entry)) = (self.bytes, view.get(path)) else {
            return Ok(plan);
        };
        if self.precondition != Precondition::default() || !path.is_markdown() {
            return Ok(plan);
        }
        let (repo, replaced) = (&head.repo, view.bytes(&entry)?);
        let is_own = |cause: &Cause| match cause {
            Cause::Upload(other) => {
                (&other.name, &other.client_id) == (&author.name, &author.client_id)
            }
            _ => false,
        };
        // Of a person's saves only the last is in git.
        let read = |version: Option<&Glimpse>| repo.objects.read(version?.blob).ok();
        let shown = notebook.store().feed.shown();
        let changes = shown.recent(stale::WINDOW).filter(|change| change.path == *path);
        let mut unseen: Vec<_> = changes.take_while(|change| !is_own(&change.cause)).collect();
        unseen.reverse();
        if unseen.len() > stale::VERSIONS {
            unseen.drain(1..=unseen.len() - stale::VERSIONS);
        }
        let earlier: Vec<_> =
            unseen.iter().filter_map(|change| read(change.before.as_ref())).collect();
        let Some(at) = stale::opened_at(&earlier, &replaced, bytes) else { return Ok(plan) };
        let author = signature(&caller.name, &caller.email);
        let name = path.as_str().into();
        let save = StaleSave { path: name, author: &author, opened: &earlier[at], page: bytes };
        for (name, bytes) in save.keep_both(head)? {
            if let Some(path) = note_path(name.as_ref()) {
                plan = plan.also(&path, bytes);
            }
        }
        let warning = "this undid another writer's change, which is kept; see `cairn conflicts`";
        plan.warnings.push(warning.into());
        Ok(plan)
    }
}
