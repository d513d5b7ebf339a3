//! Replacing and deleting whole files.
//!
//! A whole text cannot be applied again to a newer one, so it has no use for the edit queue. All of
//! it happens in one turn of the writer: look at the disk, judge, commit.

use std::time::Duration;

use bstr::ByteSlice;
use cairn_api::{ErrorCode, FileMeta, FileWrite, FileWritten, Origin, WriteOptions};
use cairn_note::{ETag, Note, NotePath, is_derived};
use cairn_rules::note_path;

use super::Session;
use super::files::{content_type, file_path, no_such_file};
use crate::Scope;
use crate::capture::Saves;
use crate::error::{Error, Result};
use crate::feed::{Cause, Glimpse};
use crate::idempotency::Key;
use crate::ledger::signature;
use crate::occupant::Occupant;
use crate::plan::{Destination, Plan};
use crate::refusal::needs_review;
use crate::stale::{self, StaleSave};
use crate::view::{View, as_argument};
use crate::writer::Writer;

struct Upload<'a> {
    path: NotePath,
    /// `None` deletes.
    bytes: Option<&'a [u8]>,
    how: &'a FileWrite,
    origin: Origin,
    key: Key,
}

impl Session<'_> {
    pub(crate) fn write_file(
        &self,
        path: String,
        bytes: Vec<u8>,
        how: FileWrite,
    ) -> Result<FileWritten> {
        self.upload(&path, Some(&bytes), &how)
    }

    pub(crate) fn delete_file(&self, path: String, how: FileWrite) -> Result<FileWritten> {
        self.upload(&path, None, &how)
    }

    fn upload(&self, path: &str, bytes: Option<&[u8]>, how: &FileWrite) -> Result<FileWritten> {
        let path = file_path(path)?;
        // Before any precondition, whose answer would say what is there.
        let scope = if bytes.is_some() { Scope::Write } else { Scope::Delete };
        let proposer = self.caller.as_proposer();
        self.read(|view| {
            View { caller: &proposer, ..*view }.require(scope, &path)?;
            self.require(view.sees(&path) || view.catalog.get(path.as_str()).is_none())
        })?;
        if !how.propose && !self.caller.grant.allows(scope, &path) {
            return Err(needs_review(&path));
        }
        if path.is_hidden() {
            path.check_portable()?;
        }
        let etag = bytes.map(ETag::of);
        let options = WriteOptions::default().idempotency_key(how.idempotency_key.clone());
        let key = self.key(&options, false, &(&path, etag))?;
        let origin = Origin::default().name(&self.caller.name);
        let origin = origin.client_id(how.client_id.clone()).source(how.source.clone());
        let upload = Upload { path, bytes, how, origin, key };

        let written =
            if how.propose { self.propose_file(&upload)? } else { self.write_directly(&upload)? };
        Ok(match etag {
            Some(etag) => written.etag(etag.to_string()),
            None => written,
        })
    }

    fn write_directly(&self, upload: &Upload) -> Result<FileWritten> {
        let (engine, name) = (self.engine, upload.path.as_str().as_bytes().as_bstr());
        engine.wait_for_git();
        let is_conditional = upload.how.if_match.is_some() || upload.how.if_none_match.is_some();
        let turn = engine.desk.alone(|writer| {
            let must_wait = is_conditional && writer.in_flight.contains(name);
            (!must_wait).then(|| self.take_turn(writer, upload)).transpose()
        })?;
        let mut written = match turn {
            Some(written) => written,
            // An edit of this file is being pushed, and the version that both name is its to use up.
            None => {
                let lane = engine.link.lane.try_lock_for(2 * engine.settings().publish_deadline());
                let _lane =
                    lane.ok_or_else(|| Error::busy(format!("an edit of {name} is under way")))?;
                engine.desk.alone(|writer| self.take_turn(writer, upload))?
            }
        };
        engine.update_folder();
        let is_behind = |writer: &mut Writer| Ok(writer.disk.iter().any(|disk| disk.lacks(name)));
        if written.warnings.is_empty() && engine.desk.alone(is_behind)? {
            let warning = "the folder does not have this version yet; see `cairn status`";
            written.warnings.push(warning.into());
        }
        Ok(written)
    }

    fn propose_file(&self, upload: &Upload) -> Result<FileWritten> {
        let path = &upload.path;
        let receipt = self.propose(&WriteOptions::default(), &upload.key, |view| {
            let current = view.catalog.get(path.as_str()).map(|it| view.snapshot.bytes(it));
            let current = current.transpose()?.map(|bytes| Some(ETag::of(&bytes)));
            check_preconditions(upload, current)?;
            if upload.bytes.is_none() && current.is_none() {
                return Err(no_such_file(path));
            }
            plan(view, upload)
        })?;
        let meta = FileMeta::default().name(path.as_str()).content_type(content_type(path));
        let written =
            FileWritten::default().meta(meta.size(upload.bytes.map_or(0, <[u8]>::len) as u64));
        Ok(written.etag(receipt.etag).warnings(receipt.warnings).proposal(receipt.proposal))
    }

    fn take_turn(&self, writer: &mut Writer, upload: &Upload) -> Result<FileWritten> {
        let Upload { path, key, .. } = upload;
        let mut written = FileWritten::default();
        let name = [path.as_str().into()];
        let mut occupant = writer.occupant(path, &self.caller.grant)?;
        let before = writer.view();
        let earlier =
            self.engine.keys.lock().find(&View::new(&writer.tip.now, self.caller), key)?;
        if earlier.is_none() {
            let view = View::new(&before, self.caller);
            let shown = view.catalog.get(path.as_str()).map(|it| before.bytes(it)).transpose()?;
            let current = occupant.version(shown.as_deref());
            check_preconditions(upload, current)?;
            if upload.bytes.is_none() && current.is_none() {
                return Err(no_such_file(path));
            }
            written.etag = shown.map(|it| ETag::of(&it).to_string()).unwrap_or_default();
            // Whoever names the very bytes of a save has read it, and means to replace it.
            if matches!(occupant, Occupant::Save { is_open: false, .. }) && upload.names_a_version()
            {
                // A write that will be refused must not cut the person's quiet period short.
                plan(&view, upload)?.check(&view, Destination::Branch)?;
                writer.capture(Saves::At(&name, Duration::ZERO))?;
                occupant = writer.occupant(path, &self.caller.grant)?;
                // Committing it may have merged it with a change that it had kept off the disk.
                let now = writer.view();
                let kept = now.catalog.get(path.as_str()).map(|it| now.bytes(it)).transpose()?;
                check_preconditions(upload, occupant.version(kept.as_deref()))?;
            }
            written.warnings.extend(occupant.make_way(path)?);
            if upload.bytes.is_none() {
                writer.require_committed(&name[0])?;
            }
            let receipt = self.engine.write_once(
                &mut writer.tip,
                (self.caller, Destination::Branch),
                key,
                |view| self.keep_what_is_undone(view, upload, plan(view, upload)?),
            )?;
            written.warnings.extend(receipt.receipt.warnings);
            // The new text was made from the save, which so must not be merged into it again.
            let has_read_save = matches!(occupant, Occupant::Save { .. })
                && upload.names_a_version()
                && before.uncommitted.contains_key(path);
            let save =
                writer.disk.as_ref().and_then(|disk| disk.edits.get(&name[0])?.content.clone());
            let save = save
                .filter(|_| has_read_save)
                .map(|it| writer.tip.store(name[0].as_ref(), &it.bytes));
            let save = save.transpose()?;
            writer.accept_with(|writer| {
                if let Some((disk, save)) = writer.disk.as_mut().zip(save) {
                    disk.kept(&name[0], Some(save));
                }
                writer.upload = Some((path.clone(), upload.origin.clone()))
            })?;
        }
        let shown = self.engine.desk.feed.shown();
        let entry = shown.snapshot.catalog.get(path.as_str()).or(before.catalog.get(path.as_str()));
        let gone = || FileMeta::default().name(path.as_str()).content_type(content_type(path));
        Ok(written.meta(entry.map_or_else(gone, |entry| self.file_meta(&shown, entry))))
    }

    /// A client that sends no precondition is an editor like any other, and its buffer can be as
    /// stale. Its text takes the path, and what it would wipe out becomes a sibling with a task.
    fn keep_what_is_undone(&self, view: &View, upload: &Upload, mut plan: Plan) -> Result<Plan> {
        let Upload { path, how, origin, .. } = upload;
        let (Some(bytes), Some(entry)) = (upload.bytes, view.catalog.get(path.as_str())) else {
            return Ok(plan);
        };
        if how.if_match.is_some() || !path.is_markdown() {
            return Ok(plan);
        }
        let (repo, replaced) = (&self.engine.repo, view.snapshot.bytes(entry)?);
        let is_own = |cause: &Cause| match cause {
            Cause::Upload(it) => (&it.name, &it.client_id) == (&origin.name, &origin.client_id),
            _ => false,
        };
        // Of a person's saves only the last is in git.
        let read = |version: Option<&Glimpse>| repo.read(version?.blob).ok();
        let shown = self.engine.desk.feed.shown();
        let changes = shown.recent(stale::WINDOW).filter(|change| change.path == *path);
        let mut unseen: Vec<_> = changes.take_while(|change| !is_own(&change.cause)).collect();
        unseen.reverse();
        if unseen.len() > stale::VERSIONS {
            unseen.drain(1..=unseen.len() - stale::VERSIONS);
        }
        let earlier: Vec<_> = unseen.iter().filter_map(|it| read(it.before.as_ref())).collect();
        let Some(at) = stale::opened_at(&earlier, &replaced, bytes) else { return Ok(plan) };
        let author = signature(&self.caller.name, &self.caller.email);
        let name = path.as_str().into();
        let save = StaleSave { path: name, author: &author, opened: &earlier[at], page: bytes };
        for (name, bytes) in save.keep_both(view.snapshot)? {
            if let Some(path) = note_path(name.as_ref()) {
                plan = plan.also(&path, bytes);
            }
        }
        let warning = "this undid another writer's change, which is kept; see `cairn conflicts`";
        plan.warnings.push(warning.into());
        Ok(plan)
    }
}

impl Upload<'_> {
    /// Whether its precondition holds for one state of the file alone.
    fn names_a_version(&self) -> bool {
        self.how.if_none_match.is_some()
            || self.how.if_match.as_ref().is_some_and(|it| it.trim() != "*")
    }
}

/// A file is a person's way in, so it may rewrite a fact, as an editor may. It is only told so.
fn plan(view: &View, upload: &Upload) -> Result<Plan> {
    let path = &upload.path;
    let old = view.catalog.get(path.as_str());
    let Some(bytes) = upload.bytes else {
        return Ok(Plan::new(format!("Delete {path}"), path).put(path, None));
    };
    if is_derived(path.as_str(), bytes) {
        let message = format!("{path} is derived from the notes, and is not edited");
        return Err(Error::new(ErrorCode::Immutable, message, "change the notes instead"));
    }
    let verb = if old.is_some() { "Write" } else { "Create" };
    let mut plan = Plan::new(format!("{verb} {path}"), path).put(path, Some(bytes.to_vec()));
    if let Some(old) = old.filter(|old| old.meta().is_some_and(|meta| meta.kind.is_fact())) {
        let (old, new) = (Note::parse(path, &view.snapshot.bytes(old)?), Note::parse(path, bytes));
        if old.meta.title != new.meta.title || !new.body.starts_with(old.body.trim_end()) {
            plan.warnings.push(format!(
                "this rewrote a fact; `cairn supersede {}` would have kept the old one in view",
                as_argument(path)
            ));
        }
    }
    Ok(plan)
}

/// `current` is `Some(None)` for a file that is there but cannot be read. Whatever is not
/// understood fails.
fn check_preconditions(upload: &Upload, current: Option<Option<ETag>>) -> Result<()> {
    let Upload { path, how, .. } = upload;
    let if_none_match = how.if_none_match.as_deref().filter(|_| upload.bytes.is_some());
    let problem = match (if_none_match.map(str::trim), how.if_match.as_deref().map(str::trim)) {
        (Some("*"), _) if current.is_some() => "exists already",
        (Some(other), _) if other != "*" => "can be written if none matches `*`, and no other tag",
        (_, None) => return Ok(()),
        (_, Some(_)) if current.is_none() => "does not exist",
        (_, Some("*")) => return Ok(()),
        (_, Some(tag)) => match tag.parse() {
            Ok(tag) if current == Some(Some(tag)) => return Ok(()),
            Ok(_) => "has changed since it was read",
            Err(_) => "can be matched by one strong sha256 tag, and no other",
        },
    };
    let next = "read it again, and send its new etag";
    Err(Error::new(ErrorCode::PreconditionFailed, format!("{path} {problem}"), next))
}
