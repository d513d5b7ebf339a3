//! A proposal as one caller may see it, and what they may do with it.

use std::sync::Arc;

use cairn_api::{Part, ProposedAction, ProposedChange, ReplacedNote, Window};
use cairn_catalog::{Content, Entry};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::File;
use cairn_merge::{Patch, merge_file};
use cairn_note::NotePath;
use cairn_note::limits::NOTE_BYTES;
use cairn_rules::Scope;
use cairn_store::author::signature;
use cairn_sync::{DERIVED, Proposal, ProposedFile, Rejection};

use crate::view::View;

/// Nobody reviews more at a sitting, and each is read and compared.
pub(crate) const CHANGES_SHOWN: usize = 200;

impl View<'_> {
    pub(crate) fn is_author_of(&self, proposal: &Proposal) -> bool {
        proposal.is_by(&self.caller.name, &self.caller.email)
    }

    pub(crate) fn sees_all_of(&self, proposal: &Proposal) -> bool {
        let is_seen = |file: &ProposedFile| {
            let mut versions = file.versions.iter().flatten().peekable();
            versions.peek().is_some() && versions.all(|entry| self.sees_version(entry))
        };
        self.sees_everything() || (proposal.excess.is_none() && proposal.files.iter().all(is_seen))
    }

    /// Its authors may know why, as may whoever sees all that it would have changed.
    pub(crate) fn knows_of(&self, rejection: &Rejection) -> bool {
        let sees = |path: &String| NotePath::new(path).is_ok_and(|path| self.sees(&path));
        self.sees_everything()
            || rejection.authors.contains(&signature(&self.caller.name, "").name)
            || (!rejection.changes.is_empty() && rejection.changes.keys().all(sees))
    }

    /// Refuses unless the caller could have made every change directly.
    pub(crate) fn require_reviewer(&self, proposal: &Proposal) -> Result<()> {
        let everywhere = |scope| self.caller.grant.allows_everywhere(scope);
        if proposal.excess.is_some() && !(everywhere(Scope::Write) && everywhere(Scope::Delete)) {
            let message = format!("proposal {} is too large to tell what it changes", proposal.id);
            let next = "ask the notebook's owner to reject it";
            return Err(Error::new(ErrorCode::Forbidden, message, next));
        }
        for ProposedFile { change, versions } in &proposal.files {
            match versions {
                [_, Some(new)] => self.require(Scope::Write, &new.path)?,
                [Some(old), None] if change.new.is_none() => {
                    self.require(Scope::Delete, &old.path)?
                }
                // No grant reaches the configuration, a workflow or a link.
                _ if self.caller.is_guest || !everywhere(Scope::Write) => {
                    let message = format!("proposal {} changes more than notes", proposal.id);
                    let next = "ask the notebook's owner to review it";
                    return Err(Error::new(ErrorCode::Forbidden, message, next));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn require_acceptor(&self, proposal: &Proposal) -> Result<()> {
        proposal.check_size()?;
        if self.caller.is_guest && self.is_author_of(proposal) {
            let message = "a token cannot accept its own proposal";
            return Err(Error::new(ErrorCode::Forbidden, message, "ask someone else to review it"));
        }
        self.require_reviewer(proposal)
    }

    /// Who may reject a proposal may also add to it: its authors, and whoever could accept it.
    pub(crate) fn require_say_in(&self, proposal: &Proposal) -> Result<()> {
        if proposal.id == DERIVED && proposal.excess.is_none() {
            let message = "this proposal carries the derived files, and Cairn keeps it up itself";
            return Err(Error::invalid(message, "accept it, or leave it open"));
        }
        if self.is_author_of(proposal) && self.caller.grant.allows_somewhere(Scope::Propose) {
            return Ok(());
        }
        self.require_reviewer(proposal)
    }

    /// The notes that it supersedes, and that have been withdrawn by a note which its authors lacked.
    /// Accepting it would bring such a fact back without anyone having chosen that.
    pub(crate) fn withdrawn_since(&self, proposal: &Proposal) -> Result<Vec<NotePath>> {
        let objects = &self.snapshot.repo.objects;
        let new = proposal.files.iter().filter_map(|file| file.versions[1].as_ref()?.meta());
        let claimed =
            new.flat_map(|meta| &meta.supersedes).filter_map(|name| self.find_file(name).ok());
        let mut withdrawn = Vec::new();
        for old in claimed {
            for tombstone in self.fate(&old.path)?.withdrawals {
                let known =
                    objects.file(objects.tree_of(proposal.tip)?, tombstone.path.as_str().into())?;
                if known.is_none() && !withdrawn.contains(&old.path) {
                    withdrawn.push(old.path.clone());
                }
            }
        }
        Ok(withdrawn)
    }

    /// The `total` counts files. A move is two, and is one change if both are in the window.
    pub(crate) fn changes_in(
        &self,
        proposal: &Proposal,
        window: Window,
    ) -> Result<Part<ProposedChange>> {
        let mut catalog = self.catalog.clone();
        let new = proposal.files.iter().filter_map(|file| file.versions[1].clone());
        catalog.replace_all(new.map(|entry| (entry.path.clone(), Some(entry))));
        let after = View { catalog: &catalog, ..*self };

        let source_of = |file: &ProposedFile| {
            let ([None, Some(new)], mut all) = (&file.versions, proposal.files.iter()) else {
                return None;
            };
            all.find(|other| match &other.versions {
                [Some(old), None] => {
                    old.version == new.version || old.path.name() == new.path.name()
                }
                _ => false,
            })
        };
        let shown = || proposal.files.iter().skip(window.skip).take(window.take);
        let moved: Vec<_> = shown().filter_map(source_of).map(|file| &file.change.path).collect();
        let files = shown().filter(|file| !moved.contains(&&file.change.path));
        let changes = files.map(|file| self.change(&after, file, source_of(file)));
        Ok(Part { items: changes.collect::<Result<_>>()?, total: proposal.files.len() })
    }

    /// `after` has the proposal's files too.
    fn change(
        &self,
        after: &View,
        file: &ProposedFile,
        source: Option<&ProposedFile>,
    ) -> Result<ProposedChange> {
        let (repo, path) = (&self.snapshot.repo, file.change.path.to_string());
        let read = |file: Option<File>| -> Result<_> {
            let Some(file) = file.filter(|file| file.mode != cairn_git::Mode::Submodule) else {
                return Ok(None);
            };
            // A NUL makes it "binary", which is all that can be said of a file this large.
            if repo.objects.size(file.id)? > NOTE_BYTES as u64 {
                return Ok(Some(format!("\0{}", file.id).into()));
            }
            Ok(Some(repo.objects.read(file.id)?))
        };
        let (old, new) = (read(source.unwrap_or(file).change.old)?, read(file.change.new)?);
        let change = ProposedChange::default().path(&path).kind("file").title(&path);
        let mut change = change.diff(Patch::between(old.as_deref(), new.as_deref()).unified(&path));

        if let (Some(old), Some(before)) = (&old, &source.unwrap_or(file).versions[0]) {
            let tree = self.snapshot.tree;
            let now = read(repo.objects.file(tree, before.path.as_str().into())?)?;
            let merges = |now: &Vec<u8>| {
                new.as_ref()
                    .is_some_and(|new| merge_file(path.as_str().into(), old, now, new).is_some())
            };
            let clashes = now
                .as_ref()
                .is_some_and(|now| now != old && Some(now) != new.as_ref() && !merges(now));
            change.clash =
                clashes.then(|| Patch::between(Some(old), now.as_deref()).unified(&path));
        }

        let entry = file.versions.iter().flatten().next_back();
        let meta = entry.and_then(|entry| entry.meta());
        if let Some((entry, meta)) = entry.zip(meta) {
            let bytes = new.as_ref().or(old.as_ref()).map_or(&[][..], Vec::as_slice);
            let body = cairn_note::Note::parse(&entry.path, bytes).body;
            change = change.kind(meta.kind.as_str()).title(&meta.title).body(body);
        } else if entry.is_some_and(|entry| entry.content == Content::Derived) {
            change = change.kind("derived");
        }
        let claims = meta.into_iter().flat_map(|meta| meta.supersedes.iter().chain(&meta.retracts));
        let mut replaced: Vec<_> = claims.filter_map(|name| after.find_file(name).ok()).collect();
        change.action = match (source, &old, &new, meta) {
            (Some(_), ..) => ProposedAction::Move,
            (_, Some(_), Some(_), _) => ProposedAction::Edit,
            (_, _, None, _) => ProposedAction::Delete,
            (.., Some(meta)) if !meta.retracts.is_empty() => ProposedAction::Retract,
            _ if !replaced.is_empty() => ProposedAction::Supersede,
            _ => ProposedAction::Add,
        };
        if !matches!(change.action, ProposedAction::Supersede | ProposedAction::Retract) {
            replaced = Vec::from_iter(source.and_then(|source| source.versions[0].clone()));
        }
        let replaced = replaced.into_iter().map(|entry| self.replaced(entry));
        Ok(change.replaces(replaced.collect::<Result<Vec<_>>>()?))
    }

    fn replaced(&self, entry: Arc<Entry>) -> Result<ReplacedNote> {
        let note = entry.meta().map(|_| self.snapshot.note(&entry)).transpose()?;
        let replaced = ReplacedNote::default().path(entry.path.as_str());
        let body = note.map(|note| note.body).unwrap_or_default();
        // It may be a note of the same proposal.
        let state = self.get(&entry.path).map(|_| self.state(&entry.path)).unwrap_or_default();
        let replaced = replaced.state(state).fate(self.fate(&entry.path)?);
        Ok(replaced.title(self.summary(&entry).title).body(body))
    }
}
