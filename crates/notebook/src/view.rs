//! A snapshot as one caller may see it. What lies outside their grant does not exist here.

use std::sync::Arc;

use cairn_api::{ErrorCode, State, Summary};
use cairn_catalog::{Catalog, Content, Entry};
use cairn_note::{ETag, Kind, NotePath, one_line};
use chrono::{DateTime, SecondsFormat, Utc};

use crate::error::{Error, Result};
use crate::snapshot::Snapshot;
use crate::{Caller, Scope};

/// More would bury the message.
const CANDIDATES: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) catalog: &'a Catalog,
    pub(crate) caller: &'a Caller,
}

impl<'a> View<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, caller: &'a Caller) -> Self {
        Self { snapshot, catalog: &snapshot.catalog, caller }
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

    /// Whether a file with this content names nothing that is outside the grant.
    pub(crate) fn may_hold(&self, content: &Content) -> bool {
        match content {
            Content::Derived => self.sees_everything(),
            Content::Note(meta) => {
                let mut named =
                    meta.conflict.iter().flat_map(|it| it.sides.iter().chain([&it.path]));
                named.all(|path| self.caller.grant.allows(Scope::Read, path))
            }
            Content::Attachment => true,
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

    /// The one file that a reference names.
    pub(crate) fn find_file(&self, reference: &str) -> Result<&'a Arc<Entry>> {
        let name = reference.strip_prefix("./").unwrap_or(reference);
        let mut found = self.catalog.find_among(name, &|path| self.sees(path));
        // A title is often shared by a fact and those that it replaced.
        let is_current = |entry: &&Arc<Entry>| self.state(&entry.path) == State::Current;
        if found.iter().any(is_current) {
            found.retain(is_current);
        }
        let shown: String = one_line(reference).chars().take(200).collect();
        match found[..] {
            [entry] => Ok(entry),
            [] => Err(Error::new(
                ErrorCode::NotFound,
                format!("no note is called {shown:?}"),
                "name it by id, path or shortid; `cairn list --all` shows them",
            )),
            _ => {
                let paths: Vec<_> =
                    found.iter().take(CANDIDATES).map(|it| it.path.as_str()).collect();
                let message = format!("{shown:?} fits {} notes: {}", found.len(), paths.join(", "));
                Err(Error::new(ErrorCode::Ambiguous, message, "name one by its path"))
            }
        }
    }

    /// As [`Self::find_file`], for what must be Markdown.
    pub(crate) fn find_note(&self, reference: &str) -> Result<&'a Arc<Entry>> {
        let entry = self.find_file(reference)?;
        if entry.content == Content::Attachment {
            let message = format!("{} is an attachment, not a note", entry.path);
            return Err(Error::invalid(message, "open the file itself"));
        }
        Ok(entry)
    }

    /// Refuses unless the named file is the version that the caller read.
    pub(crate) fn check_version(&self, reference: &str, wanted: Option<ETag>) -> Result<()> {
        let Some(wanted) = wanted else { return Ok(()) };
        let entry = self.find_file(reference)?;
        if ETag::of(&self.snapshot.bytes(entry)?) != wanted {
            let message = format!("{} has changed since it was read", entry.path);
            let next = "read it again, and send its new etag";
            return Err(Error::new(ErrorCode::PreconditionFailed, message, next));
        }
        Ok(())
    }

    pub(crate) fn state(&self, path: &NotePath) -> State {
        match self.catalog.state(path) {
            _ if self.catalog.get(path.as_str()).is_none() => State::Deleted,
            cairn_catalog::State::Current => State::Current,
            cairn_catalog::State::Superseded => State::Superseded,
            cairn_catalog::State::Retracted => State::Retracted,
            cairn_catalog::State::Sibling => State::Sibling,
        }
    }

    pub(crate) fn summary(&self, entry: &Entry) -> Summary {
        let summary = Summary::default()
            .id(entry.path.id().as_str())
            .path(entry.path.as_str())
            .state(self.state(&entry.path))
            .contested(self.catalog.is_contested(&entry.path));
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

/// The shortest way to name a note in a command that someone may paste into a shell.
pub(crate) fn as_argument(path: &NotePath) -> String {
    shell_word(path.id().shortid().unwrap_or(path.as_str()))
}

/// `name`, quoted if a shell would take it for more than a name.
pub fn shell_word(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    if name.chars().all(is_plain) {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}
