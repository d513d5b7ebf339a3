//! Reads for a person who is looking around. Each is cut to what a screen holds, so none costs more
//! in a large notebook.

use std::collections::{HashSet, VecDeque};

use cairn_api::{FileStatus, Revision, Summary};
use cairn_catalog::{Content, Resolution};
use cairn_git::{Change, Commit, Id};
use cairn_note::{ETag, NotePath, Target};
use cairn_rules::note_path;
use serde::{Deserialize, Serialize};

use super::revisions::headline;
use super::{Session, parse_folder};
use crate::error::Result;
use crate::ledger::is_write;
use crate::snapshot::entry_for;
use crate::view::View;

const BACKLINKS: usize = 50;
const FOLDER_ROWS: usize = 60;

/// In each direction from the note.
const CHAIN: usize = 10;

const WRITES: usize = 40;
const FILES_PER_WRITE: usize = 3;

/// For a narrow grant, nearly every commit may be someone else's.
const COMMITS_SEARCHED: usize = 1000;

/// A note, and what is around it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dossier {
    /// The note itself.
    pub summary: Summary,
    /// Its text after the header.
    pub body: String,
    /// Every key of its header.
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// Names this version.
    pub etag: String,
    /// What is wrong with it.
    pub problems: Vec<String>,
    /// Each of its links that leads to a file, with that file.
    pub links: Vec<(Target, Summary)>,
    /// Some of the notes that link to it.
    pub backlinks: Vec<Summary>,
    /// Whether there may be more of those.
    pub has_more_backlinks: bool,
    /// The nearest versions of the same fact, oldest first, this one included.
    pub chain: Vec<Summary>,
    /// The id of an open conflict about it.
    pub conflict: Option<String>,
}

/// One page of what is directly in a folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folder {
    /// The paths of its folders.
    pub folders: Vec<String>,
    /// Its notes and attachments, in any state.
    pub files: Vec<Summary>,
    /// The `after` of the next page, if there is one.
    pub next: Option<String>,
}

/// One write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    /// Its author, time and subject.
    pub revision: Revision,
    /// Its first few files, as they are now or were last.
    pub files: Vec<(FileStatus, Summary)>,
    /// Whether it changed more than those.
    pub has_more: bool,
}

/// What waits for a person's choice.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Waiting {
    /// Open conflicts.
    pub conflicts: usize,
    /// Open proposals.
    pub proposals: usize,
}

impl Session<'_> {
    pub(crate) fn waiting(&self) -> Result<Waiting> {
        self.read(|view| {
            let proposals = self.visible_proposals(view)?.len();
            Ok(Waiting { conflicts: view.conflicts().len(), proposals })
        })
    }

    pub(crate) fn dossier(&self, reference: String) -> Result<Dossier> {
        self.read(|view| {
            let entry = view.find_note(&reference)?;
            let (path, bytes) = (&entry.path, view.snapshot.bytes(entry)?);
            let note = cairn_note::Note::parse(path, &bytes);
            let sees = |path: &NotePath| view.sees(path);
            let links = note.meta.links.into_iter().filter_map(|target| {
                match view.catalog.resolve_among(path, &target, &sees) {
                    Resolution::Found { path, .. } => Some((target, view.summary_of(&path)?)),
                    _ => None,
                }
            });
            // A note that links here twice counts twice.
            let mut backlinks = view.catalog.some_backlinks(path, &sees, 4 * BACKLINKS);
            let has_more_backlinks = backlinks.len() > BACKLINKS;
            backlinks.truncate(BACKLINKS);
            let summary = view.summary(entry);
            let mut conflicts = summary.contested.then(|| view.conflicts()).into_iter().flatten();
            Ok(Dossier {
                body: note.body,
                fields: note.fields,
                etag: ETag::of(&bytes).to_string(),
                problems: view
                    .catalog
                    .flaws(path, &sees)
                    .into_iter()
                    .map(|it| it.message)
                    .collect(),
                links: links.collect(),
                backlinks: backlinks.iter().filter_map(|path| view.summary_of(path)).collect(),
                chain: view.chain(path).iter().filter_map(|path| view.summary_of(path)).collect(),
                conflict: conflicts
                    .find(|it| it.path == *path || it.sides.contains(path))
                    .map(|it| it.id),
                has_more_backlinks,
                summary,
            })
        })
    }

    pub(crate) fn folder(&self, path: String, mut after: Option<String>) -> Result<Folder> {
        let under = parse_folder(&path)?;
        let start = if under.is_empty() { 0 } else { under.len() + 1 };
        self.read(|view| {
            let mut folder = Folder::default();
            loop {
                let mut entries = view.catalog.entries(&under, after.as_deref());
                let Some(entry) = entries.find(|it| {
                    it.content != Content::Derived
                        && it.path.as_str() != under
                        && view.sees(&it.path)
                }) else {
                    return Ok(folder);
                };
                if folder.folders.len() + folder.files.len() == FOLDER_ROWS {
                    return Ok(Folder { next: after, ..folder });
                }
                let path = entry.path.as_str();
                after = Some(match path[start..].find('/') {
                    Some(end) => {
                        folder.folders.push(path[..start + end].into());
                        // Past all that the folder holds.
                        format!("{}/{}", &path[..start + end], char::MAX)
                    }
                    None => {
                        folder.files.push(view.summary(entry));
                        path.into()
                    }
                });
            }
        })
    }

    pub(crate) fn activity(&self) -> Result<Vec<Activity>> {
        self.read(|view| {
            let commits = view.snapshot.repo.ancestry(view.snapshot.commit).take(COMMITS_SEARCHED);
            let writes = commits.map(|found| view.activity(found?)).filter_map(Result::transpose);
            writes.take(WRITES).collect()
        })
    }
}

impl View<'_> {
    fn summary_of(&self, path: &NotePath) -> Option<Summary> {
        self.catalog.get(path.as_str()).filter(|_| self.sees(path)).map(|it| self.summary(it))
    }

    fn chain(&self, path: &NotePath) -> Vec<NotePath> {
        let mut seen = HashSet::from([path.clone()]);
        let [before, after] = [0, 1].map(|direction| {
            let (mut found, mut next) = (Vec::new(), VecDeque::from([path.clone()]));
            while let Some(path) = next.pop_front().filter(|_| found.len() < CHAIN) {
                let mut around =
                    std::mem::take(&mut self.catalog.around_in_chain(&path)[direction]);
                around.retain(|path| self.sees(path) && seen.insert(path.clone()));
                found.extend(around.iter().take(CHAIN).cloned());
                next.extend(around);
            }
            found
        });
        before.into_iter().rev().chain([path.clone()]).chain(after).collect()
    }

    fn activity(&self, (id, commit): (Id, Commit)) -> Result<Option<Activity>> {
        if !is_write(&commit) {
            return Ok(None);
        }
        let repo = &self.snapshot.repo;
        let changes =
            repo.diff_up_to(repo.tree_before(&commit)?, commit.tree, FILES_PER_WRITE + 1)?;
        let mut files = Vec::new();
        for change in changes.iter().take(FILES_PER_WRITE) {
            files.extend(self.changed_file(change)?);
        }
        let is_whole = self.sees_everything() || files.len() == changes.len();
        let has_more = is_whole && changes.len() > FILES_PER_WRITE;
        let is_shown = has_more || !files.is_empty();
        Ok(is_shown.then(|| Activity {
            revision: headline(id, &commit, is_whole),
            files,
            has_more,
        }))
    }

    fn changed_file(&self, change: &Change) -> Result<Option<(FileStatus, Summary)>> {
        let Some(path) = note_path(change.path.as_ref()) else { return Ok(None) };
        let entry = match self.catalog.get(path.as_str()) {
            Some(entry) => Some(entry.clone()),
            None => entry_for(&self.snapshot.repo, &path, change.new.or(change.old))?,
        };
        let status = match (change.old, change.new) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        };
        let entry = entry.filter(|it| it.content != Content::Derived && self.sees_as(it));
        Ok(entry.map(|entry| (status, self.summary(&entry))))
    }
}
