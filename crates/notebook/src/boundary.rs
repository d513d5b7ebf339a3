//! What a write must not do besides writing where it may not: carry a credential, pass through a
//! link, or change the standing of a note that its author could not change directly.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_api::ErrorCode;
use cairn_catalog::{Entry, Version};
use cairn_note::{Meta, Note, NotePath};

use crate::Scope;
use crate::error::{Error, Result};
use crate::view::View;

/// New contents; `None` deletes.
pub(crate) type Files = BTreeMap<NotePath, Option<Vec<u8>>>;

impl View<'_> {
    /// A credential that one of the `touched` files holds already is in history whatever happens.
    pub(crate) fn check_secrets<'p>(
        &self,
        path: &NotePath,
        bytes: &[u8],
        touched: impl Iterator<Item = &'p NotePath>,
    ) -> Result<()> {
        let earlier = || {
            let entries = touched.filter_map(|path| self.catalog.get(path.as_str()));
            entries.filter_map(|entry| self.snapshot.bytes(entry).ok()).collect()
        };
        let is_new = self.catalog.get(path.as_str()).is_none();
        let allowed = &self.snapshot.config.secrets;
        let in_name = || allowed.first_new(path.as_str(), path.as_str().as_bytes(), Vec::new);
        // A new note is named after its title, so its path is not repeated.
        let (found, place) = match allowed.first_new(path.as_str(), bytes, earlier) {
            Some(found) if is_new && path.id().shortid().is_some() => {
                let body = bytes.len().saturating_sub(Note::parse(path, bytes).body.len());
                let place = match found.at < body {
                    true => "the title or another field of the header".into(),
                    false => format!("line {} of the body", found.line(bytes, body)),
                };
                (found, place)
            }
            Some(found) => {
                let file = if is_new { "the new file" } else { path.as_str() };
                let place = format!("line {} of {file}", found.line(bytes, 0));
                (found, place)
            }
            None => match is_new.then(in_name).flatten() {
                Some(found) => (found, "the path".into()),
                None => return Ok(()),
            },
        };
        Err(Error::new(ErrorCode::Secret, format!("{place} holds {found}"), found.next()))
    }

    /// The disk would never get such a file, and git would lose the link.
    pub(crate) fn check_no_link(&self, path: &NotePath) -> Result<()> {
        let (repo, text) = (&self.snapshot.repo, path.as_str());
        for part in text.match_indices('/').map(|(at, _)| &text[..at]).chain([text]) {
            let in_tree = self.catalog.entries_in(part) == 0
                && repo.file(self.snapshot.tree, part.into())?.is_some_and(|it| !it.is_regular());
            if in_tree || repo.root().is_some_and(|root| root.join(part).is_symlink()) {
                let message = format!(
                    "{part} is a symbolic link or a submodule, which Cairn does not follow"
                );
                return Err(Error::invalid(message, "write to a real folder of the notebook"));
            }
        }
        Ok(())
    }

    /// A header can hide another note, or mark it contested, without touching its file. That takes
    /// the same right as changing it.
    pub(crate) fn check_claims(&self, files: &Files) -> Result<()> {
        if self.caller.grant.allows_everywhere(Scope::Write) {
            return Ok(());
        }
        let old: Vec<_> =
            files.keys().filter_map(|it| self.catalog.get(it.as_str())?.meta()).collect();
        for record in old.iter().filter_map(|meta| meta.conflict.as_ref()) {
            self.require(Scope::Write, &record.path)?;
        }
        let standing: BTreeSet<_> = old.into_iter().flat_map(claims).collect();
        for (path, bytes) in files.iter().filter(|(path, _)| path.is_markdown()) {
            let meta = bytes.as_ref().map(|bytes| Note::parse(path, bytes).meta);
            let made = meta.iter().flat_map(claims);
            made.filter(|it| !standing.contains(it)).try_for_each(|it| self.check_claim(it))?;
        }
        self.check_standing(files)
    }

    /// Refuses to change whether a note is current where the caller may not write.
    pub(crate) fn check_standing(&self, files: &Files) -> Result<()> {
        let mut after = self.catalog.clone();
        for (path, bytes) in files {
            match bytes.as_ref().filter(|_| path.is_markdown()) {
                Some(bytes) => {
                    after.insert(Arc::new(Entry::read(path.clone(), Version([0; 32]), bytes)))
                }
                None => after.remove(path),
            }
        }
        // Adding or removing a file can also change what an older claim means, or end one.
        let around = |path| self.catalog.dependents(path).into_iter().chain(after.dependents(path));
        for other in files.keys().flat_map(around).filter(|other| !files.contains_key(other)) {
            if self.catalog.state(&other) != after.state(&other) {
                self.require(Scope::Write, &other).map_err(|mut error| {
                    error.0.message += ", and this would change whether a note there is current";
                    error
                })?;
            }
        }
        Ok(())
    }

    /// A looser name could come to mean another note, once the one that it means now is gone.
    fn check_claim(&self, name: &str) -> Result<()> {
        let path = &self.find_file(name)?.path;
        if name != path.as_str() && name != path.id().as_str() {
            let message = format!("the header names a note as {name:?}, which is not its whole id");
            return Err(Error::invalid(message, format!("write {}", path.id())));
        }
        self.require(Scope::Write, path)
    }
}

fn claims(meta: &Meta) -> impl Iterator<Item = &str> {
    let contested = meta.conflict.iter().flat_map(|it| it.sides.iter().chain([&it.path]));
    let named = meta.supersedes.iter().chain(&meta.superseded_by).chain(&meta.retracts);
    named.map(String::as_str).chain(contested.map(NotePath::as_str))
}
