//! A write, worked out but not made. Every door's write becomes a [`Plan`], and every plan passes
//! [`Plan::check`], so access and limits are enforced in this one place.

use bstr::BString;
use cairn_api::{ErrorCode, Receipt};
use cairn_catalog::{Catalog, Content, Entry, Version};
use cairn_git::{Edits, Id};
use cairn_note::{ETag, NotePath, limits, one_line};

use crate::boundary::Files;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::idempotency::{Key, defused};
use crate::ledger::{Ledger, signature};
use crate::view::View;
use crate::{Caller, Scope};

/// Titles run to 500 characters, and a subject is for skimming.
const SUBJECT_CHARS: usize = 120;

pub(crate) struct Plan {
    subject: String,
    /// The rest of the commit's message.
    details: String,
    /// The note that the receipt is about.
    note: NotePath,
    /// New contents; `None` deletes.
    files: Files,
    /// What follows from the write by Cairn's own rules, such as closing a conflict's task. It
    /// needs no right of the caller's.
    bookkeeping: Files,
    /// A commit to take in as a second parent, and the tree that this gives.
    merge: Option<(Id, Id)>,
    pub(crate) warnings: Vec<String>,
}

/// A write that is in some ledger's history.
#[derive(Clone)]
pub(crate) struct Written {
    /// Its `published` is for the caller to fill in.
    pub(crate) receipt: Receipt,
    /// The commit that holds it; `None` if there was nothing to write.
    pub(crate) commit: Option<Id>,
}

impl Plan {
    /// A plan that changes nothing yet. Left so, it is answered as a duplicate.
    pub(crate) fn new(subject: impl Into<String>, note: &NotePath) -> Self {
        let (files, bookkeeping) = (Files::new(), Files::new());
        Self {
            subject: subject.into(),
            details: String::new(),
            note: note.clone(),
            files,
            bookkeeping,
            merge: None,
            warnings: Vec::new(),
        }
    }

    /// A plan with a message of the caller's own, which is kept whole.
    pub(crate) fn described(message: &str, note: &NotePath) -> Self {
        let message = message.trim().replace("\r\n", "\n");
        let (subject, rest) = message.split_once('\n').unwrap_or((&message, ""));
        let details = if subject.chars().count() > SUBJECT_CHARS { &message } else { rest };
        let details = Some(details.trim_start_matches('\n')).filter(|it| !it.is_empty());
        let details = details.map(|it| defused(it) + "\n").unwrap_or_default();
        Self { details, ..Self::new(subject, note) }
    }

    pub(crate) fn put(mut self, path: &NotePath, bytes: Option<Vec<u8>>) -> Self {
        self.files.insert(path.clone(), bytes);
        self
    }

    pub(crate) fn also(mut self, path: &NotePath, bytes: Option<Vec<u8>>) -> Self {
        self.bookkeeping.insert(path.clone(), bytes);
        self
    }

    /// Makes it a merge, whose checks are the planner's to make.
    pub(crate) fn merging(self, commit: Id, tree: Id) -> Self {
        Self { merge: Some((commit, tree)), ..self }
    }

    /// The notes that it would add.
    pub(crate) fn new_notes<'a>(&'a self, view: &'a View) -> impl Iterator<Item = Entry> {
        let new = self.files.iter().filter(|(path, _)| view.catalog.get(path.as_str()).is_none());
        new.filter_map(|(path, bytes)| {
            Some(Entry::read(path.clone(), Version([0; 32]), bytes.as_ref()?))
        })
    }

    pub(crate) fn paths(&self) -> Vec<BString> {
        self.files.keys().chain(self.bookkeeping.keys()).map(|path| path.as_str().into()).collect()
    }

    pub(crate) fn check(&self, view: &View) -> Result<()> {
        // New names must not clash with each other either, but may take the place of old ones.
        let mut names = view.catalog.clone();
        self.files.iter().filter(|(_, it)| it.is_none()).for_each(|(path, _)| names.remove(path));
        for (path, bytes) in &self.files {
            view.require(if bytes.is_some() { Scope::Write } else { Scope::Delete }, path)?;
            let old = view.catalog.get(path.as_str());
            if old.is_some_and(|old| old.content == Content::Derived) {
                let message = format!("{path} is derived from the notes, and is not edited");
                return Err(Error::new(ErrorCode::Immutable, message, "change the notes instead"));
            }
            let Some(bytes) = bytes else { continue };
            check_size(path, bytes.len(), old.map_or(0, |old| old.size))?;
            if old.is_none() {
                check_new_path(view, &names, path)?;
                if self.files.len() > 1 {
                    names.insert(Entry::attachment(path.clone(), Version([0; 32]), 0).into());
                }
            }
            view.check_secrets(path, bytes, self.files.keys().chain(self.bookkeeping.keys()))?;
        }
        view.check_claims(&self.files)?;
        let policy = &view.snapshot.config.review;
        match self.files.iter().find(|(path, it)| policy.covers(view.catalog, path, it.as_deref()))
        {
            Some((path, _)) => Err(needs_review(path)),
            None => Ok(()),
        }
    }
}

pub(crate) fn needs_review(path: &NotePath) -> Error {
    let next = "propose it, with the note API, MCP or the daemon's web page";
    Error::new(ErrorCode::NeedsReview, format!("a change to {path} needs review"), next)
}

fn check_new_path(view: &View, names: &Catalog, path: &NotePath) -> Result<()> {
    path.check_portable()?;
    view.check_no_link(path)?;
    let Some(other) = names.collision(path) else { return Ok(()) };
    let may_name = NotePath::new(&other).is_ok_and(|other| view.sees(&other));
    let other = if may_name { &other } else { "another name" };
    let message = format!("{path} clashes with {other}, at least on disks that ignore case");
    Err(Error::new(ErrorCode::Exists, message, "use the existing spelling, or another name"))
}

fn check_size(path: &NotePath, size: usize, old_size: u64) -> Result<()> {
    let (limit, what) = match path.is_markdown() {
        true => (limits::NOTE_BYTES, "a note"),
        false => (limits::ATTACHMENT_BYTES, "an attachment"),
    };
    if size > limit && size as u64 > old_size {
        let message = format!("{path} would be over the limit of {} MiB {what}", limit >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message, "split it into smaller files"));
    }
    Ok(())
}

impl View<'_> {
    pub(crate) fn require(&self, scope: Scope, path: &NotePath) -> Result<()> {
        if self.caller.grant.allows(scope, path) {
            return Ok(());
        }
        let verb = match scope {
            Scope::Read => "reading",
            Scope::Write => "writing",
            Scope::Delete => "deleting",
            Scope::Propose => "proposing",
        };
        // The same words whether or not anything is there.
        let what = if self.sees(path) { path.as_str() } else { "there" };
        let next = match self.caller.grant.home() {
            "" => "ask the notebook's owner for a wider grant".into(),
            home => format!("work under {home}, or ask the notebook's owner for a wider grant"),
        };
        Err(Error::new(
            ErrorCode::Forbidden,
            format!("your grant does not allow {verb} {what}"),
            next,
        ))
    }

    fn receipt(&self, note: &NotePath, bytes: &[u8]) -> Receipt {
        let etag = ETag::of(bytes).to_string();
        Receipt::default()
            .id(note.id().as_str())
            .path(note.as_str())
            .etag(etag)
            .state(self.state(note))
    }
}

impl Engine {
    /// Commits a write to `ledger`, unless its key shows that it has been made.
    pub(crate) fn write_once(
        &self,
        ledger: &mut Ledger,
        caller: &Caller,
        key: &Key,
        plan: impl FnOnce(&View) -> Result<Plan>,
    ) -> Result<Written> {
        let before = ledger.now.clone();
        let view = View::new(&before, caller);
        let bytes_at = |tree: Id, path: &NotePath| -> Result<Vec<u8>> {
            let file = self.repo.file(tree, path.as_str().into())?;
            Ok(file.map(|file| self.repo.read(file.id)).transpose()?.unwrap_or_default())
        };
        if key.is_given()
            && let Some((commit, note)) = self.keys.lock().find(&view, key)?
        {
            let receipt = view.receipt(&note, &bytes_at(self.repo.tree_of(commit)?, &note)?);
            return Ok(Written { receipt: receipt.duplicate(true), commit: Some(commit) });
        }

        let plan = plan(&view)?;
        plan.check(&view)?;
        let mut edits = Edits::new();
        for (path, bytes) in plan.bookkeeping.iter().chain(&plan.files) {
            let old = view.catalog.get(path.as_str()).map(|old| before.blob_of(old));
            let file = match (bytes, old) {
                (Some(bytes), Some(_)) => Some(ledger.store(path.as_str().into(), bytes)?),
                (Some(bytes), None) => Some(self.repo.put_file(bytes)?),
                (None, _) => None,
            };
            if file.map(|file| file.id) != old {
                edits.insert(path.as_str().into(), file);
            }
        }
        let mut commit = None;
        if !edits.is_empty() || plan.merge.is_some() {
            let subject: String = one_line(&plan.subject).chars().take(SUBJECT_CHARS).collect();
            let message = format!("{subject}\n{}{}", plan.details, key.trailers(&plan.note));
            let author = signature(&caller.name, &caller.email);
            match plan.merge {
                Some((other, tree)) => {
                    ledger.record(tree, vec![before.commit, other], author, message)?
                }
                None => ledger.commit(&edits, author, message)?,
            }
            commit = Some(ledger.now.commit);
        }
        let after = View::new(&ledger.now, caller);
        let receipt = match plan.files.get(&plan.note) {
            Some(Some(bytes)) => after.receipt(&plan.note, bytes),
            _ => after.receipt(&plan.note, &bytes_at(before.tree, &plan.note)?),
        };
        Ok(Written { receipt: receipt.duplicate(commit.is_none()).warnings(plan.warnings), commit })
    }
}
