//! History as the file API tells it: commits with line counts, old contents, and diffs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cairn_api::{
    Comparison, ErrorCode, FileChange, FileContent, FileMeta, FileStatus, Moment, Revision,
    RevisionQuery, Revisions,
};
use cairn_catalog::Entry;
use cairn_git::{Commit, File, Id, Touch};
use cairn_merge::Patch;
use cairn_note::{ETag, NotePath, fold};
use cairn_rules::note_path;

use super::Session;
use super::files::{content_type, file_path, no_such_file};
use crate::capture::Saves;
use crate::disk::Taking;
use crate::error::{Error, Result};
use crate::filtered::smudged_in;
use crate::ledger::is_write;
use crate::message::subject;
use crate::snapshot::version_of;
use crate::view::View;

const PAGE: usize = 50;
const LARGEST_PAGE: usize = 200;

/// Counting lines reads every file, which one import of a whole vault must not make a page do.
const FILES_PER_COMMIT: usize = 1000;

impl Session<'_> {
    pub(crate) fn revisions(&self, query: RevisionQuery) -> Result<Revisions> {
        let path = query.path.as_deref().map(file_path).transpose()?;
        let limit = query.limit.unwrap_or(PAGE).clamp(1, LARGEST_PAGE);
        let wanted = fold(query.q.as_deref().unwrap_or_default());
        self.read(|view| {
            let before = query.before.as_deref().map(|rev| view.commit_named(rev)).transpose()?;
            let mut revisions = match &path {
                Some(path) => view.file_history(path, before, limit + 1)?,
                None => view.history(before, &wanted, limit + 1)?,
            };
            let more = revisions.len() > limit;
            revisions.truncate(limit);
            let [head, working] = [view.state_at(&Moment::Head)?, view.state_at(&Moment::Working)?];
            let (uncommitted, _) = view.changes(head, working, path.as_ref(), usize::MAX)?;
            Ok(Revisions::default().revisions(revisions).more(more).uncommitted(uncommitted))
        })
    }

    pub(crate) fn compare(&self, from: Moment, to: Moment) -> Result<Comparison> {
        self.read(|view| {
            let (from, to) = (view.state_at(&from)?, view.state_at(&to)?);
            let mut authors = BTreeSet::new();
            if let Some(tip) = to.commit.filter(|_| !to.with_saves) {
                for commit in self.engine.repo.commits_since(from.commit, tip)? {
                    if is_write(&commit)
                        && !authors.contains(&commit.author.name)
                        && !view.changes_of(&commit, None, 1)?.0.is_empty()
                    {
                        authors.insert(commit.author.name);
                    }
                }
            }
            let (files, _) = view.changes(from, to, None, usize::MAX)?;
            Ok(Comparison::default().files(files).authors(Vec::from_iter(authors)))
        })
    }

    pub(crate) fn read_revision(&self, path: String, at: Moment) -> Result<FileContent> {
        let path = file_path(&path)?;
        let bytes =
            self.read(|view| view.bytes_in(view.state_at(&at)?, &path, Attachments::Smudged))?;
        let bytes = bytes.ok_or_else(|| no_such_file(&path))?;
        let meta = FileMeta::default().name(path.as_str()).content_type(content_type(&path));
        let content = FileContent::default().meta(meta.size(bytes.len() as u64));
        Ok(content.etag(ETag::of(&bytes).to_string()).bytes(bytes))
    }

    pub(crate) fn diff_file(&self, path: String, from: Moment, to: Moment) -> Result<String> {
        let path = file_path(&path)?;
        self.read(|view| {
            let [old, new] = [from, to]
                .map(|at| view.bytes_in(view.state_at(&at)?, &path, Attachments::Smudged));
            Ok(Patch::between(old?.as_deref(), new?.as_deref()).unified(path.as_str()))
        })
    }

    /// People's quiet period is not a guest's to cut short.
    pub(crate) fn commit_saves(&self) -> Result<bool> {
        self.require_owner()?;
        self.engine.wait_for_git();
        self.engine.find_saves()?;
        let taking = if self.caller.is_guest { Taking::Unasked } else { Taking::Asked };
        Ok(self.engine.desk.alone(|writer| writer.capture(Saves::All(taking)))? > 0)
    }
}

/// How to read an attachment that is under a filter.
#[derive(Clone, Copy)]
enum Attachments {
    Smudged,
    /// Listing a commit must not download every version of every file from LFS.
    Stored,
}

/// The files at some moment.
#[derive(Clone, Copy)]
struct State {
    commit: Option<Id>,
    tree: Id,
    with_saves: bool,
}

impl View<'_> {
    /// The repository also holds stashes, other branches and purged secrets, which are not served.
    fn commit_named(&self, rev: &str) -> Result<Id> {
        let (repo, head) = (&self.snapshot.repo, self.snapshot.commit);
        let id = rev.parse::<Id>().ok().filter(|id| id.kind() == head.kind());
        id.filter(|id| repo.has_in_history(head, *id).unwrap_or(false)).ok_or_else(|| {
            let next = "give the whole id of a commit in the notebook's history";
            Error::new(ErrorCode::NotFound, "there is no such revision", next)
        })
    }

    fn state_at(&self, moment: &Moment) -> Result<State> {
        let repo = &self.snapshot.repo;
        let commit = match moment {
            Moment::After(rev) => self.commit_named(rev)?,
            Moment::Before(rev) => {
                return self.state_before(&repo.commit(self.commit_named(rev)?)?);
            }
            Moment::Head | Moment::Working => self.snapshot.commit,
        };
        let with_saves = *moment == Moment::Working;
        Ok(State { commit: Some(commit), tree: repo.tree_of(commit)?, with_saves })
    }

    fn state_before(&self, commit: &Commit) -> Result<State> {
        let tree = self.snapshot.repo.tree_before(commit)?;
        Ok(State { commit: commit.parents.first().copied(), tree, with_saves: false })
    }

    /// `None` too for what the caller may not see.
    fn bytes_in(
        &self,
        state: State,
        path: &NotePath,
        attachments: Attachments,
    ) -> Result<Option<Vec<u8>>> {
        let repo = &self.snapshot.repo;
        if path.is_hidden() || !self.sees(path) {
            return Ok(None);
        }
        let bytes = match self.snapshot.uncommitted.get(path).filter(|_| state.with_saves) {
            Some(saved) => saved.as_deref().map(<[u8]>::to_vec),
            None => {
                let file = repo.file(state.tree, path.as_str().into())?;
                let read = |file: File| match attachments {
                    Attachments::Stored if !path.is_markdown() => Ok(repo.read(file.id)?),
                    _ => smudged_in(repo, state.tree, path, file.id),
                };
                file.filter(|file| file.is_regular()).map(read).transpose()?
            }
        };
        let entry = |bytes: &[u8]| Entry::read(path.clone(), version_of(state.tree), bytes);
        Ok(bytes.filter(|bytes| self.sees_everything() || self.sees_as(&entry(bytes))))
    }

    /// Up to `limit` of the changes that the caller may see, and whether none is hidden from them.
    fn changes(
        &self,
        from: State,
        to: State,
        only: Option<&NotePath>,
        limit: usize,
    ) -> Result<(Vec<FileChange>, bool)> {
        let mut files = BTreeMap::<NotePath, [Option<File>; 2]>::new();
        let mut is_whole = true;
        for change in self.snapshot.repo.diff_in_history(from.tree, to.tree)? {
            match note_path(change.path.as_ref()).filter(|path| self.sees(path)) {
                Some(path) => _ = files.insert(path, [change.old, change.new]),
                None => is_whole = self.sees_everything(),
            }
        }
        if to.with_saves {
            files.extend(self.snapshot.uncommitted.keys().map(|path| (path.clone(), [None; 2])));
        }
        let moves = moves(&files);
        let sources: BTreeSet<_> = moves.values().collect();

        let mut changes = Vec::new();
        for path in files.keys().filter(|path| only.is_none_or(|only| only == *path)) {
            if changes.len() == limit {
                break;
            }
            let change = FileChange::default().path(path.as_str());
            if moves.contains_key(path) {
                changes.push(change.status(FileStatus::Renamed));
            } else if only.is_some() || !sources.contains(&path) {
                changes.extend(self.change_of(from, to, path)?);
            }
        }
        Ok((changes, is_whole))
    }

    fn change_of(&self, from: State, to: State, path: &NotePath) -> Result<Option<FileChange>> {
        let [old, new] = [from, to].map(|state| self.bytes_in(state, path, Attachments::Stored));
        let (old, new) = (old?, new?);
        let status = match (&old, &new) {
            _ if old == new => return Ok(None),
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        };
        let patch = Patch::between(old.as_deref(), new.as_deref());
        let change = FileChange::default().path(path.as_str()).status(status);
        Ok(Some(change.added(patch.added()).removed(patch.removed())))
    }

    fn changes_of(
        &self,
        commit: &Commit,
        only: Option<&NotePath>,
        limit: usize,
    ) -> Result<(Vec<FileChange>, bool)> {
        let after = State { commit: None, tree: commit.tree, with_saves: false };
        self.changes(self.state_before(commit)?, after, only, limit)
    }

    fn revision(
        &self,
        id: Id,
        commit: &Commit,
        only: Option<&NotePath>,
    ) -> Result<Option<Revision>> {
        let (files, is_whole) = self.changes_of(commit, only, FILES_PER_COMMIT)?;
        Ok((!files.is_empty()).then(|| headline(id, commit, is_whole).files(files)))
    }

    fn history(&self, mut before: Option<Id>, wanted: &str, limit: usize) -> Result<Vec<Revision>> {
        let has_wanted = |texts: [&str; 2]| texts.iter().any(|text| fold(text).contains(wanted));
        let mut revisions = Vec::new();
        for found in self.snapshot.repo.ancestry(self.snapshot.commit) {
            let (id, commit) = found?;
            if before.is_some() {
                before.take_if(|before| *before == id);
            } else if is_write(&commit)
                && has_wanted([&subject(&commit.message), &commit.author.name])
            {
                let revision = self.revision(id, &commit, None)?;
                revisions.extend(revision.filter(|it| has_wanted([&it.message, &it.author])));
            }
            if revisions.len() == limit {
                break;
            }
        }
        Ok(revisions)
    }

    fn file_history(
        &self,
        path: &NotePath,
        mut before: Option<Id>,
        limit: usize,
    ) -> Result<Vec<Revision>> {
        let (repo, mut revisions) = (&self.snapshot.repo, Vec::new());
        if !self.sees(path) {
            return Ok(revisions);
        }
        for touch in repo.file_history(self.snapshot.commit, path.as_str().into())? {
            let touch = touch?;
            if before.is_some() {
                before.take_if(|before| *before == touch.id);
            } else {
                revisions.extend(self.touched(&touch)?);
            }
            if revisions.len() == limit {
                break;
            }
        }
        Ok(revisions)
    }

    /// The rest of the commit is read only for a caller from whom some of it may be hidden.
    fn touched(&self, Touch { id, commit, change, from }: &Touch) -> Result<Option<Revision>> {
        let Some(path) = note_path(change.path.as_ref()) else { return Ok(None) };
        if !self.sees_everything() {
            return self.revision(*id, commit, Some(&path));
        }
        let after = State { commit: None, tree: commit.tree, with_saves: false };
        let file = match from {
            Some(_) => Some(FileChange::default().path(path.as_str()).status(FileStatus::Renamed)),
            None => self.change_of(self.state_before(commit)?, after, &path)?,
        };
        Ok(file.map(|file| headline(*id, commit, true).files([file])))
    }
}

/// A subject speaks of the whole commit, and unless `is_whole` may name the part that is hidden.
pub(super) fn headline(id: Id, commit: &Commit, is_whole: bool) -> Revision {
    let revision = Revision::default().rev(id.to_string()).author(&commit.author.name);
    let revision = revision.timestamp(commit.committer.time.saturating_mul(1000));
    revision.message(if is_whole { subject(&commit.message) } else { "Change files".into() })
}

/// For each new file that has the bytes of a removed one, where that was.
fn moves(files: &BTreeMap<NotePath, [Option<File>; 2]>) -> HashMap<&NotePath, &NotePath> {
    let only = |side: usize| {
        let lone = files.iter().filter(move |(_, files)| files[1 - side].is_none());
        lone.filter_map(move |(path, files)| Some((files[side]?.id, path)))
    };
    let mut removed: HashMap<_, _> = only(0).collect();
    only(1).filter_map(|(id, path)| Some((path, removed.remove(&id)?))).collect()
}
