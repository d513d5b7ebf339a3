//! The one reader of history, which shows a caller only their part of each commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bstr::BString;
use cairn_api::{FileChange, FileStatus, Moment, RecentWrite, Revision, Summary};
use cairn_catalog::{Content, Entry};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Change, Commit, File, Id, Repository, Touch};
use cairn_merge::Patch;
use cairn_note::{ETag, NotePath, is_derived};
use cairn_rules::note_path;
use cairn_store::author::{is_later_write, is_write};
use cairn_store::filtered::smudged_in;
use cairn_store::message::subject;
use cairn_store::{entry_for, move_log, past, version_of};

use crate::view::View;

/// The commits that led up to a view.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    view: &'a View<'a>,
    repo: &'a Repository,
}

/// One commit of a walk through history.
pub(crate) struct Stop {
    pub(crate) id: Id,
    pub(crate) commit: Commit,
    /// What it did to the file that is being followed, and where it moved that from.
    file: Option<(Change, Option<BString>)>,
}

impl Stop {
    /// Where the file that is being followed was, if this commit moved it.
    pub(crate) fn place_before(&self) -> Option<NotePath> {
        note_path(self.file.as_ref()?.1.as_ref()?.as_ref())
    }

    /// The same commit, with all of its files.
    pub(crate) fn whole(self) -> Self {
        Self { file: None, ..self }
    }
}

/// What a commit did to one file. `from` differs from `to` only if it moved the file.
pub(crate) struct FileEdit {
    pub(crate) from: NotePath,
    pub(crate) to: NotePath,
    pub(crate) old: Option<Vec<u8>>,
    pub(crate) new: Option<Vec<u8>>,
}

/// The files at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Files {
    commit: Option<Id>,
    tree: Id,
    with_saves: bool,
}

/// How to read an attachment that is under a filter.
#[derive(Clone, Copy)]
pub(crate) enum Attachments {
    Smudged,
    /// Listing a commit must not download every version of every file from LFS.
    Stored,
}

impl<'a> History<'a> {
    pub(crate) fn of(view: &'a View<'a>) -> Self {
        Self { view, repo: &view.snapshot.repo }
    }

    pub(crate) fn head(self) -> Id {
        self.view.snapshot.commit
    }

    /// Whether `commit` is the head or was one shortly before.
    pub(crate) fn has_recent(self, commit: Id) -> bool {
        self.repo.history.contains(self.head(), commit).unwrap_or(false)
    }

    /// Whether `commit` is the head or came after it.
    pub(crate) fn leads_to(self, commit: Id) -> bool {
        self.repo.history.contains(commit, self.head()).unwrap_or(false)
    }

    pub(crate) fn stop(self, id: Id) -> Result<Stop> {
        Ok(Stop { id, commit: self.repo.objects.commit(id)?, file: None })
    }

    /// The commits that came after `known`, or without that the latest `limit`; newest first.
    pub(crate) fn since(self, known: Option<Id>, limit: usize) -> Result<Vec<Stop>> {
        let Some(known) = known else { return self.walk(self.head(), None)?.take(limit).collect() };
        let commits = self.repo.history.commits_beyond(&[known], self.head())?;
        Ok(commits.into_iter().map(|(id, commit)| Stop { id, commit, file: None }).collect())
    }

    /// Whether it is somebody's write, of which the caller sees a part.
    pub(crate) fn shows_write(self, stop: &Stop) -> Result<bool> {
        Ok(is_later_write(&stop.commit)
            && (self.view.sees_everything() || self.paths(stop)?.is_some()))
    }

    /// The recent version of a file that has this `etag`.
    pub(crate) fn version(self, path: &NotePath, etag: ETag) -> Result<Option<Vec<u8>>> {
        match self.view.bytes_at(path)? {
            Some(now) if ETag::of(&now) == etag => Ok(Some(now)),
            // Where it came from may be outside the grant, but nobody has an etag without the text.
            Some(_) => past::version(self.view.snapshot, path, etag),
            None => Ok(None),
        }
    }

    /// The repository also holds stashes, other branches and purged secrets, which are not served.
    pub(crate) fn commit_named(self, rev: &str) -> Result<Id> {
        let id = rev.parse::<Id>().ok().filter(|id| id.kind() == self.head().kind());
        id.filter(|id| self.repo.history.has(self.head(), *id).unwrap_or(false)).ok_or_else(|| {
            let next = "give the whole id of a commit in the notebook's history";
            Error::new(ErrorCode::NotFound, "there is no such revision", next)
        })
    }

    /// `tip` and its ancestors, newest first; or those that changed `file`, through its moves.
    pub(crate) fn walk(
        self,
        tip: Id,
        file: Option<&NotePath>,
    ) -> Result<Box<dyn Iterator<Item = Result<Stop>> + 'a>> {
        let Some(path) = file else {
            let stop = |(id, commit)| Stop { id, commit, file: None };
            return Ok(Box::new(
                self.repo.history.ancestry(tip).map(move |found| Ok(stop(found?))),
            ));
        };
        if !self.view.sees(path) {
            return Ok(Box::new(std::iter::empty()));
        }
        let touches = self.repo.history.of_file(tip, path.as_str().into())?;
        Ok(Box::new(touches.map(|touch| {
            let Touch { id, commit, change, from } = touch?;
            Ok(Stop { id, commit, file: Some((change, from)) })
        })))
    }

    /// A commit's subject and the paths that it changed, unless the caller sees none of those.
    pub(crate) fn paths(self, stop: &Stop) -> Result<Option<(Revision, Vec<String>)>> {
        let (mut changes, is_whole) = match &stop.file {
            Some((change, _)) if self.view.sees_everything() => (vec![change.clone()], true),
            _ => {
                self.seen_between(self.repo.objects.tree_before(&stop.commit)?, stop.commit.tree)?
            }
        };
        changes
            .retain(|change| stop.file.as_ref().is_none_or(|(file, _)| file.path == change.path));
        let paths = Vec::from_iter(changes.iter().map(|change| change.path.to_string()));
        Ok((!paths.is_empty()).then(|| (headline(stop, is_whole), paths)))
    }

    /// What a commit did to the notes and attachments that the caller sees. Their bytes come out of
    /// `room`; `None` if that is not enough.
    pub(crate) fn edits(self, stop: &Stop, room: &mut usize) -> Result<Option<Vec<FileEdit>>> {
        let (before, after) = self.around(&stop.commit)?;
        let (changes, _) = self.seen_between(before.tree, after.tree)?;
        let paths = BTreeSet::from_iter(
            changes.iter().filter_map(|change| note_path(change.path.as_ref())),
        );
        let moves = move_log::moves_in(self.repo, &stop.commit)?.into_iter();
        let moves =
            moves.filter_map(|(from, to)| note_path(to.as_ref()).zip(note_path(from.as_ref())));
        let origins = HashMap::<_, _>::from_iter(
            moves.filter(|(to, from)| paths.contains(to) && paths.contains(from)),
        );
        let sources: BTreeSet<_> = origins.values().collect();
        let mut edits = Vec::new();
        for to in paths.iter().filter(|path| !sources.contains(path)) {
            let from = origins.get(to).unwrap_or(to);
            let old = self.bytes_in(before, from, Attachments::Smudged)?;
            let new = self.bytes_in(after, to, Attachments::Smudged)?;
            let mut versions = old.iter().chain(&new);
            let Some(left) = room.checked_sub(versions.clone().map(Vec::len).sum()) else {
                return Ok(None);
            };
            if (old != new || from != to) && !versions.any(|bytes| is_derived(to.as_str(), bytes)) {
                *room = left;
                edits.push(FileEdit { from: from.clone(), to: to.clone(), old, new });
            }
        }
        Ok(Some(edits))
    }

    /// A commit with the lines that it changed in up to `limit` files.
    pub(crate) fn revision(self, stop: &Stop, limit: usize) -> Result<Option<Revision>> {
        let (before, after) = self.around(&stop.commit)?;
        let (files, is_whole) = match &stop.file {
            None => self.changes(before, after, None, limit)?,
            Some((change, from)) => {
                let Some(path) = note_path(change.path.as_ref()) else { return Ok(None) };
                match from {
                    // The rest of the commit is read only for a caller from whom some may be hidden.
                    _ if !self.view.sees_everything() => {
                        self.changes(before, after, Some(&path), limit)?
                    }
                    Some(_) => (vec![renamed(&path)], true),
                    None => (Vec::from_iter(self.change_of(before, after, &path)?), true),
                }
            }
        };
        Ok((!files.is_empty()).then(|| headline(stop, is_whole).files(files)))
    }

    /// A commit with its first `limit` files. Only for a narrow grant are the rest gone through.
    pub(crate) fn glance(self, stop: &Stop, limit: usize) -> Result<Option<RecentWrite>> {
        let (before, after) = (self.repo.objects.tree_before(&stop.commit)?, stop.commit.tree);
        let (changes, is_whole) = match self.view.sees_everything() {
            true => (self.repo.objects.diff_up_to(before, after, limit + 1)?, true),
            false => self.seen_between(before, after)?,
        };
        let mut files = Vec::new();
        for change in changes.iter().take(limit) {
            files.extend(self.summary_of(change)?);
        }
        let (revision, has_more) = (headline(stop, is_whole), changes.len() > limit);
        Ok((is_whole || !changes.is_empty()).then_some(RecentWrite { revision, files, has_more }))
    }

    /// Who made the writes between two moments.
    pub(crate) fn authors(self, from: Files, to: Files) -> Result<BTreeSet<String>> {
        let mut authors = BTreeSet::new();
        let Files { commit: Some(tip), with_saves: false, .. } = to else { return Ok(authors) };
        for commit in
            self.repo.history.commits_since(from.commit, tip)?.into_iter().filter(is_write)
        {
            let (before, after) = self.around(&commit)?;
            if !authors.contains(&commit.author.name)
                && !self.changes(before, after, None, 1)?.0.is_empty()
            {
                authors.insert(commit.author.name);
            }
        }
        Ok(authors)
    }

    pub(crate) fn at(self, moment: &Moment) -> Result<Files> {
        let commit = match moment {
            Moment::After(rev) => self.commit_named(rev)?,
            Moment::Before(rev) => {
                return Ok(self.around(&self.repo.objects.commit(self.commit_named(rev)?)?)?.0);
            }
            Moment::Head | Moment::Working => self.head(),
        };
        let with_saves = *moment == Moment::Working;
        Ok(Files { commit: Some(commit), tree: self.repo.objects.tree_of(commit)?, with_saves })
    }

    /// The files before a commit, and after it.
    fn around(self, commit: &Commit) -> Result<(Files, Files)> {
        let (parent, tree) =
            (commit.parents.first().copied(), self.repo.objects.tree_before(commit)?);
        let before = Files { commit: parent, tree, with_saves: false };
        Ok((before, Files { commit: None, tree: commit.tree, ..before }))
    }

    /// `None` too for what the caller may not see.
    pub(crate) fn bytes_in(
        self,
        state: Files,
        path: &NotePath,
        attachments: Attachments,
    ) -> Result<Option<Vec<u8>>> {
        let repo = self.repo;
        if path.is_hidden() || !self.view.sees(path) {
            return Ok(None);
        }
        let bytes = match self.view.snapshot.uncommitted.get(path).filter(|_| state.with_saves) {
            Some(saved) => saved.as_deref().map(<[u8]>::to_vec),
            None => {
                let file = repo.objects.file(state.tree, path.as_str().into())?;
                let read = |file: File| match attachments {
                    Attachments::Stored if !path.is_markdown() => Ok(repo.objects.read(file.id)?),
                    _ => smudged_in(repo, state.tree, path, file.id),
                };
                file.filter(|file| file.is_regular()).map(read).transpose()?
            }
        };
        let entry = |bytes: &[u8]| Entry::read(path.clone(), version_of(state.tree), bytes);
        Ok(bytes
            .filter(|bytes| self.view.sees_everything() || self.view.sees_version(&entry(bytes))))
    }

    /// Up to `limit` of the changes that the caller may see, and whether none is hidden from them.
    pub(crate) fn changes(
        self,
        from: Files,
        to: Files,
        only: Option<&NotePath>,
        limit: usize,
    ) -> Result<(Vec<FileChange>, bool)> {
        let mut files = BTreeMap::<NotePath, [Option<File>; 2]>::new();
        let (seen, is_whole) = self.seen_between(from.tree, to.tree)?;
        files.extend(seen.iter().filter_map(|change| {
            Some((note_path(change.path.as_ref())?, [change.old, change.new]))
        }));
        if to.with_saves {
            let saved = self.view.snapshot.uncommitted.keys();
            files.extend(saved.map(|path| (path.clone(), [None; 2])));
        }
        let moves = moves(&files);
        let sources: BTreeSet<_> = moves.values().collect();

        let mut changes = Vec::new();
        for path in files.keys().filter(|path| only.is_none_or(|only| only == *path)) {
            if changes.len() == limit {
                break;
            }
            if moves.contains_key(path) {
                changes.push(renamed(path));
            } else if only.is_some() || !sources.contains(&path) {
                changes.extend(self.change_of(from, to, path)?);
            }
        }
        Ok((changes, is_whole))
    }

    fn change_of(self, from: Files, to: Files, path: &NotePath) -> Result<Option<FileChange>> {
        let [old, new] = [from, to].map(|state| self.bytes_in(state, path, Attachments::Stored));
        let (old, new) = (old?, new?);
        if old == new {
            return Ok(None);
        }
        let patch = Patch::between(old.as_deref(), new.as_deref());
        let change = FileChange::default().path(path.as_str()).status(status(&old, &new));
        Ok(Some(change.added(patch.added()).removed(patch.removed())))
    }

    /// The changes between two trees that the caller may see, and whether that is all of them.
    fn seen_between(self, old: Id, new: Id) -> Result<(Vec<Change>, bool)> {
        let mut changes = self.repo.objects.diff_in_history(old, new)?;
        let count = changes.len();
        changes.retain(|change| self.is_seen(change));
        let is_whole = changes.len() == count;
        Ok((changes, is_whole))
    }

    /// A conflict's task is named after its subject, so it stays hidden once it has been deleted.
    fn is_seen(self, change: &Change) -> bool {
        let is_version_seen = |path: &NotePath, file| {
            entry_for(self.repo, path, file)
                .is_ok_and(|entry| entry.is_none_or(|entry| self.view.sees_version(&entry)))
        };
        self.view.sees_everything()
            || note_path(change.path.as_ref()).is_some_and(|path| {
                self.view.sees(&path)
                    && is_version_seen(&path, change.old)
                    && is_version_seen(&path, change.new)
            })
    }

    fn summary_of(self, change: &Change) -> Result<Option<(FileStatus, Summary)>> {
        let Some(path) = note_path(change.path.as_ref()) else { return Ok(None) };
        let entry = match self.view.get(&path) {
            Some(entry) => Some(entry.clone()),
            None => entry_for(self.repo, &path, change.new.or(change.old))?,
        };
        let entry = entry.filter(|entry| entry.content != Content::Derived);
        Ok(entry.map(|entry| (status(&change.old, &change.new), self.view.summary(&entry))))
    }
}

fn renamed(path: &NotePath) -> FileChange {
    FileChange::default().path(path.as_str()).status(FileStatus::Renamed)
}

fn status<T>(old: &Option<T>, new: &Option<T>) -> FileStatus {
    match (old, new) {
        (None, _) => FileStatus::Added,
        (_, None) => FileStatus::Deleted,
        _ => FileStatus::Modified,
    }
}

/// A subject speaks of the whole commit, and unless `is_whole` may name the part that is hidden.
fn headline(Stop { id, commit, .. }: &Stop, is_whole: bool) -> Revision {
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
