//! A snapshot as one caller may see it. What lies outside their grant does not exist here.
//!
//! The snapshot is private to this module and those below it, so an operation that is handed a
//! [`View`] has no way to what its caller may not see.

pub(crate) mod activity;
pub(crate) mod evidence;
mod fate;
pub(crate) mod filter;
mod graph;
pub(crate) mod history;
pub(crate) mod proposal;
pub(crate) mod ranking;
pub(crate) mod similar;
pub(crate) mod successors;

use std::sync::Arc;

use cairn_api::{State, Summary};
use cairn_catalog::{Catalog, Content, Entry};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{ConflictRecord, Document, Kind, Note, NotePath, Text, one_line};
use cairn_rules::{Caller, Scope};
use cairn_store::Snapshot;
use chrono::{DateTime, SecondsFormat, Utc};

use self::evidence::{Code, on_the_wire};

/// More would bury the message.
const CANDIDATES: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    snapshot: &'a Snapshot,
    catalog: &'a Catalog,
    pub(crate) caller: &'a Caller,
    /// Without it, each note stands as the notebook has it for all branches. So it does for a write.
    pub(crate) code: Option<&'a Code<'a>>,
}

impl<'a> View<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, caller: &'a Caller) -> Self {
        Self { snapshot, catalog: &snapshot.catalog, caller, code: None }
    }

    /// The same, with what is true in the caller's code.
    pub(crate) fn in_code(self, code: Option<&'a Code<'a>>) -> Self {
        Self { code, ..self }
    }

    pub(crate) fn sees_everything(&self) -> bool {
        self.caller.grant.allows_everywhere(Scope::Read)
    }

    /// Whether the caller may know of a path, whatever is there now.
    pub(crate) fn sees(&self, path: &NotePath) -> bool {
        if self.sees_everything() {
            return true;
        }
        self.caller.grant.allows(Scope::Read, path)
            && self.catalog.get(path.as_str()).is_none_or(|entry| self.may_hold(&entry.content))
    }

    /// As [`Self::sees`], for a version of a file that may be gone by now, or not there yet.
    pub(crate) fn sees_version(&self, entry: &Entry) -> bool {
        self.sees(&entry.path) && self.may_hold(&entry.content)
    }

    /// Whether a file with this content names nothing that is outside the grant.
    fn may_hold(&self, content: &Content) -> bool {
        match content {
            Content::Derived => self.sees_everything(),
            Content::Note(meta) => {
                let mut named = meta.conflict.iter().flat_map(ConflictRecord::paths);
                named.all(|path| self.caller.grant.allows(Scope::Read, path))
            }
            Content::Canvas(_) | Content::Attachment => true,
        }
    }

    pub(crate) fn require(&self, scope: Scope, path: &NotePath) -> Result<()> {
        if self.caller.grant.allows(scope, path) {
            Ok(())
        } else {
            Err(self.forbidden(scope, path))
        }
    }

    pub(crate) fn forbidden(&self, scope: Scope, path: &NotePath) -> Error {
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
        Error::new(ErrorCode::Forbidden, format!("your grant does not allow {verb} {what}"), next)
    }

    pub(crate) fn visible(&self, paths: impl IntoIterator<Item = NotePath>) -> Vec<String> {
        paths.into_iter().filter(|path| self.sees(path)).map(|path| path.to_string()).collect()
    }

    pub(crate) fn get(&self, path: &NotePath) -> Option<Arc<Entry>> {
        self.catalog.get(path.as_str()).filter(|entry| self.sees_entry(entry))
    }

    /// As [`Self::sees`], for one of its entries.
    fn sees_entry(&self, entry: &Entry) -> bool {
        self.sees_everything()
            || (self.caller.grant.allows(Scope::Read, &entry.path) && self.may_hold(&entry.content))
    }

    /// As [`Catalog::newest`].
    pub(crate) fn newest(
        &self,
        start: Option<(Option<DateTime<Utc>>, &str)>,
    ) -> impl Iterator<Item = Arc<Entry>> + use<'_, 'a> {
        self.catalog.newest(start).filter(|entry| self.sees_entry(entry))
    }

    /// About `count` of the files, evenly spread. The others are not read.
    pub(crate) fn sample(&self, count: usize) -> impl Iterator<Item = Arc<Entry>> {
        let step = 1 + self.note_count() / count;
        self.catalog.entries("", None).step_by(step).filter(|entry| self.sees_entry(entry))
    }

    /// The files in a folder and below it, in path order, from after some path.
    pub(crate) fn entries(
        &self,
        under: &'a str,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Arc<Entry>> {
        self.catalog.entries(under, after).filter(|entry| self.sees_entry(entry))
    }

    /// Notes and pages, in any state but sibling.
    pub(crate) fn note_count(&self) -> usize {
        if self.sees_everything() {
            return self.catalog.note_count();
        }
        let notes = self.entries("", None).filter(|entry| entry.meta().is_some());
        notes.filter(|note| self.state_of(note) != State::Sibling).count()
    }

    pub(crate) fn bytes(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.snapshot.bytes(entry)
    }

    pub(crate) fn bytes_at(&self, path: &NotePath) -> Result<Option<Vec<u8>>> {
        self.get(path).map(|entry| self.bytes(&entry)).transpose()
    }

    pub(crate) fn note(&self, entry: &Entry) -> Result<Note> {
        self.snapshot.note(entry)
    }

    /// Up to `limit` bytes of a note's text after its header.
    pub(crate) fn start_of_body(&self, entry: &Entry, limit: usize) -> Result<String> {
        let bytes = self.bytes(entry)?;
        let text = Text::decode(&bytes).text;
        let body = Document::split(&text).body;
        Ok(body[..body.floor_char_boundary(limit)].into())
    }

    /// A file's bytes once `edit` has changed its text. It stays saved as it was.
    pub(crate) fn edited<E: Into<Error>>(
        &self,
        entry: &Entry,
        edit: impl FnOnce(&str) -> Result<String, E>,
    ) -> Result<Vec<u8>> {
        let bytes = self.bytes(entry)?;
        let saved = Text::decode(&bytes);
        if let Some(problem) = saved.problem() {
            let message = format!("{} cannot be edited exactly: at {problem}", entry.path);
            return Err(Error::new(ErrorCode::EditFailed, message, "save it as UTF-8 first"));
        }
        Ok(saved.encode(edit(&saved.text).map_err(Into::into)?))
    }

    /// Whether a file is shown as a person has saved it, and not as it is committed.
    pub(crate) fn is_saved(&self, path: &NotePath) -> bool {
        self.snapshot.uncommitted.contains_key(path)
    }

    /// The one file that a reference names.
    pub(crate) fn find_file(&self, reference: &str) -> Result<Arc<Entry>> {
        let name = reference.strip_prefix("./").unwrap_or(reference);
        let mut found = self.catalog.find_among(name, &|path| self.sees(path));
        if found.is_empty()
            && let Some(alias) = cairn_import::record_alias(name)
        {
            found = self.catalog.find_among(&alias, &|path| self.sees(path));
        }
        // A title is often shared by a fact and those that it replaced.
        let is_current = |entry: &Arc<Entry>| {
            self.state(&entry.path) == State::Current && !self.is_unmerged(entry)
        };
        if found.len() > 1 && found.iter().any(is_current) {
            found.retain(is_current);
        }
        let shown: String = one_line(reference).chars().take(200).collect();
        match &found[..] {
            [entry] => Ok(entry.clone()),
            [] => Err(Error::with_step(
                ErrorCode::NotFound,
                format!("no note is called {shown:?}"),
                Step::NameANote,
            )),
            _ => {
                let paths: Vec<_> =
                    found.iter().take(CANDIDATES).map(|hit| hit.path.as_str()).collect();
                let message = format!("{shown:?} fits {} notes: {}", found.len(), paths.join(", "));
                Err(Error::new(ErrorCode::Ambiguous, message, "name one by its path"))
            }
        }
    }

    /// As [`Self::find_file`], for what must be Markdown.
    pub(crate) fn find_note(&self, reference: &str) -> Result<Arc<Entry>> {
        let entry = self.find_file(reference)?;
        if matches!(entry.content, Content::Attachment | Content::Canvas(_)) {
            let message = format!("{} is an attachment, not a note", entry.path);
            return Err(Error::invalid(message, "open the file itself"));
        }
        Ok(entry)
    }

    pub(crate) fn state(&self, path: &NotePath) -> State {
        self.catalog.get(path.as_str()).map_or(State::Deleted, |entry| self.state_of(&entry))
    }

    /// As [`Self::state`], for one of its entries.
    pub(crate) fn state_of(&self, entry: &Entry) -> State {
        match self.catalog.state_of(entry) {
            cairn_catalog::State::Current => State::Current,
            cairn_catalog::State::Superseded if self.still_stands(&entry.path) => State::Current,
            cairn_catalog::State::Superseded => State::Superseded,
            cairn_catalog::State::Retracted => State::Retracted,
            cairn_catalog::State::Sibling => State::Sibling,
        }
    }

    pub(crate) fn summary_of(&self, path: &NotePath) -> Option<Summary> {
        self.get(path).map(|entry| self.summary(&entry))
    }

    pub(crate) fn summary(&self, entry: &Entry) -> Summary {
        let summary = Summary::default()
            .id(entry.path.id().as_str())
            .path(entry.path.as_str())
            .project(Some(entry.scope()).filter(|folder| !folder.is_empty()).map(String::from))
            .state(self.state(&entry.path))
            .contested(self.is_contested(entry))
            .claimed_by(entry.claimed_by().map(String::from))
            .evidence(self.evidence(entry).map(on_the_wire))
            .overdue(
                !entry.is_finished()
                    && entry.grounds().is_some_and(|grounds| grounds.is_overdue(Utc::now())),
            );
        match entry.meta() {
            Some(meta) => summary
                .kind(meta.kind.as_str())
                .title(&meta.title)
                .tags(meta.tags.clone())
                .created(meta.created.map(timestamp))
                .author(meta.author.clone())
                .status(meta.status.clone()),
            None => summary.kind(Kind::Page.as_str()).title(entry.path.name()),
        }
    }
}

pub(crate) fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}
