//! What a choice makes of a contested file. It decides only what its maker can have seen.

use cairn_catalog::{Conflict, ConflictKind};
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_git::{Commit, Id};
use cairn_merge::{Origin, merge_around_clashes, merge_file};
use cairn_note::{ConflictRecord, ETag, Note, NotePath};
use cairn_rules::note_path;
use cairn_store::filtered::smudged_in;
use cairn_store::merging::{base_tree, origin_of};
use cairn_store::{Snapshot, past};

use crate::view::View;

/// A contested file, as one who resolves its conflict finds it.
pub(super) struct Contested<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) head: &'a Snapshot,
    pub(super) conflict: &'a Conflict,
    /// `None` if it has been deleted.
    pub(super) current: Option<Vec<u8>>,
    /// The version on which the choice was made, if the caller said.
    pub(super) seen: Option<ETag>,
}

/// What a text of the caller's own comes to.
pub(super) struct Typed {
    pub(super) text: Vec<u8>,
    /// The same with the later changes that clash with it, and who made those.
    pub(super) rival: Option<(Vec<u8>, Origin)>,
}

impl Contested<'_> {
    /// Refuses if the caller read another version than the present one.
    pub(super) fn require_fresh(&self) -> Result<()> {
        if self.seen.is_none() || self.is_seen() { Ok(()) } else { Err(stale(&self.conflict.path)) }
    }

    /// A deletion clashes with any later change, so it needs to have seen them all.
    pub(super) fn may_delete(&self) -> Result<()> {
        self.require_fresh()?;
        if self.is_seen() || self.current.is_none() || self.as_filed()? == self.current {
            return Ok(());
        }
        let message = format!("{} has changed since the conflict", self.conflict.path);
        Err(Error::with_step(ErrorCode::EditFailed, message, Step::DeleteAsItIs))
    }

    /// The file with the clashing lines of the side at `index`.
    pub(super) fn keeping(&self, index: usize) -> Result<Vec<u8>> {
        self.require_fresh()?;
        let (path, sides) = (&self.conflict.path, &self.conflict.sides);
        let mut chosen = self.view.bytes_at(&sides[index])?.unwrap_or_default();
        if sides[index] == *path {
            return Ok(chosen);
        }
        let base = match self.narrowed(index)? {
            Some([base, narrowed]) => {
                chosen = narrowed;
                Some(base)
            }
            None => self.as_filed()?,
        };
        let (Some(base), Some(current)) = (base, &self.current) else { return Ok(chosen) };
        let name = path.as_str().into();
        if self.is_seen() {
            let merged = merge_around_clashes(name, &base, current, &chosen);
            return Ok(merged.map_or(chosen, |[_, with_chosen]| with_chosen));
        }
        merge_file(name, &base, current, &chosen).ok_or_else(|| {
            let message = format!("the same lines of {path} have changed again since the conflict");
            Error::with_step(ErrorCode::EditFailed, message, Step::ChooseAgain)
        })
    }

    /// `text`, with what has changed since the version that it was made from.
    pub(super) fn typed(&self, text: &[u8]) -> Result<Typed> {
        let (path, snapshot) = (&self.conflict.path, self.head);
        let whole = |text| Ok(Typed { text, rival: None });
        let Some(current) = self.current.as_ref().filter(|_| !self.is_seen()) else {
            return self.require_fresh().and_then(|()| whole(text.to_vec()));
        };
        let name = path.as_str().into();
        if let Some(seen) = self.seen {
            let base = past::version(snapshot, path, seen)?;
            let merged = base.and_then(|base| merge_file(name, &base, current, text));
            return whole(merged.ok_or_else(|| stale(path))?);
        }
        let Some(base) = self.as_filed()? else { return whole(text.to_vec()) };
        let [later, text] = merge_around_clashes(name, &base, current, text)
            .unwrap_or_else(|| [current.clone(), text.to_vec()]);
        if later == text {
            return whole(text);
        }
        let origin = origin_of(&snapshot.repo.history.last_change(snapshot.commit, name)?.author);
        Ok(Typed { text, rival: Some((later, origin)) })
    }

    fn is_seen(&self) -> bool {
        self.seen == Some(ETag::of(self.current.as_deref().unwrap_or_default()))
    }

    /// What the file held when the conflict was filed, as far as that is known.
    fn as_filed(&self) -> Result<Option<Vec<u8>>> {
        let first =
            self.conflict.sides.first().filter(|_| self.conflict.kind == ConflictKind::Edit);
        if let Some(bytes) = first.map(|side| self.view.bytes_at(side)).transpose()?.flatten() {
            return Ok(Some(bytes));
        }
        let filed = self.filing()?.map(|(commit, record)| self.read(commit.tree, &record.path));
        Ok(filed.transpose()?.flatten().or_else(|| self.current.clone()))
    }

    /// In a conflict of release 0.1.0 each sibling lacks all of the other's changes. This is the first
    /// sibling, and the one at `index` with the other's changes that do not clash.
    fn narrowed(&self, index: usize) -> Result<Option<[Vec<u8>; 2]>> {
        if self.view.task_of(self.conflict).is_none_or(|(_, record)| record.choice.is_some()) {
            return Ok(None);
        }
        let Some((commit, record)) = self.filing()? else { return Ok(None) };
        let ([published, local], [first, second]) = (&commit.parents[..], &record.sides[..]) else {
            return Ok(None);
        };
        let repo = &self.head.repo;
        let present = |id: &Id| repo.objects.commit_if_present(*id);
        if present(published)?.and(present(local)?).is_none() {
            return Ok(None);
        }
        let base = self.read(base_tree(repo, *published, *local)?, &record.path)?;
        let sides = self.read(commit.tree, first)?.zip(self.read(commit.tree, second)?);
        Ok(base.zip(sides).and_then(|(base, (first, second))| {
            let both = merge_around_clashes(record.path.as_str().into(), &base, &first, &second)?;
            Some([first, both.into_iter().nth(index)?])
        }))
    }

    /// The commit that filed the conflict, and what its task says there.
    fn filing(&self) -> Result<Option<(Commit, ConflictRecord)>> {
        let (repo, head) = (&self.head.repo, self.head.commit);
        let Some(task) = &self.conflict.task else { return Ok(None) };
        if repo.objects.file(repo.objects.tree_of(head)?, task.as_str().into())?.is_none() {
            return Ok(None);
        }
        let (commit, task) = past::arrival(repo, head, task.as_str().into(), None)?;
        let Some(task) = note_path(task.as_ref()) else { return Ok(None) };
        let record =
            self.read(commit.tree, &task)?.and_then(|text| Note::parse(&task, &text).meta.conflict);
        Ok(record.map(|record| (commit, record)))
    }

    /// A task can name any path, so only what the caller may read is read.
    fn read(&self, tree: Id, path: &NotePath) -> Result<Option<Vec<u8>>> {
        let repo = &self.head.repo;
        let file = repo.objects.file(tree, path.as_str().into())?;
        let file = file.filter(|file| file.is_regular() && self.view.sees(path));
        file.map(|file| smudged_in(repo, tree, path, file.id)).transpose()
    }
}

pub(super) fn stale(path: &NotePath) -> Error {
    let message = format!("the conflict about {path} has changed since it was read");
    Error::with_step(ErrorCode::PreconditionFailed, message, Step::ChooseAgain)
}
