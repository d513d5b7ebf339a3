//! Where the pure merge meets git: trees in, a tree or a commit out.

use std::collections::BTreeSet;

use bstr::{BStr, BString, ByteSlice};
use cairn_error::Result;
use cairn_git::{Commit, Edits, File, Id, Node, Repository, Signature};
use cairn_merge::{Child, Content, Origin, Side, Trees, Version};

use crate::author::{cairn, is_write};
use crate::move_log::Moves;
use crate::{keys, move_log, new_notes, past};

/// One side of a merge.
#[derive(Clone, Copy)]
pub enum MergeSide<'a> {
    /// A stored commit, with its history.
    Commit(Id),
    /// A tree that no commit holds, and who made it.
    Tree(Id, &'a Signature),
    /// What one commit changed, with the moves that it records. It need not be stored.
    Change(&'a Commit),
}

struct Sides<'a> {
    repo: &'a Repository,
    /// Base, published, local.
    trees: [Id; 3],
    published: MergeSide<'a>,
    local: MergeSide<'a>,
}

/// The tree that holds both sides' changes to `base`, with siblings and tasks where they clash.
pub fn merge(repo: &Repository, base: Id, published: MergeSide, local: MergeSide) -> Result<Id> {
    let tree = |source| match source {
        MergeSide::Commit(commit) => repo.objects.tree_of(commit),
        MergeSide::Tree(tree, _) => Ok(tree),
        MergeSide::Change(commit) => Ok(commit.tree),
    };
    let sides = Sides { repo, trees: [base, tree(published)?, tree(local)?], published, local };
    let outcome = cairn_merge::merge(&sides)?;
    for task in &outcome.tasks {
        tracing::warn!(%task, "two writers disagree, and both sides are kept; see `cairn conflicts`");
    }
    let mut edits = Edits::new();
    for (path, content) in outcome.changes {
        let file = match content {
            Content::File(file) => Some(file),
            Content::Removed => None,
            Content::Bytes(bytes) => {
                let file = repo.objects.put_file(&bytes)?;
                let old = sides.file(Version::Published, path.as_ref())?.filter(|f| f.is_regular());
                Some(old.map_or(file, |old| File { mode: old.mode, ..file }))
            }
        };
        edits.insert(path, file);
    }
    Ok(repo.objects.edit_tree(sides.trees[1], &edits)?)
}

/// The tree to merge two commits against: empty for unrelated histories, and where they have
/// several best ancestors, the merge of those.
pub fn base_tree(repo: &Repository, a: Id, b: Id) -> Result<Id> {
    let mut bases = repo.history.merge_bases(a, b)?;
    bases.sort();
    let Some((&first, others)) = bases.split_first() else { return Ok(repo.objects.empty_tree()) };
    // With inboxes, each pair of ancestors has another such pair, for as long as the fleet has been busy.
    if let [second] = *others {
        for (known, tip) in [(first, second), (second, first)] {
            if let Some(notes) = new_notes::beyond(repo, known, tip)?
                && let Ok(tree) = repo.objects.edit_tree(repo.objects.tree_of(known)?, &notes)
            {
                return Ok(tree);
            }
        }
    }
    let commit = repo.objects.commit(first)?;
    others.iter().try_fold(commit.tree, |tree, &other| {
        let merged = MergeSide::Tree(tree, &commit.author);
        merge(repo, base_tree(repo, first, other)?, merged, MergeSide::Commit(other))
    })
}

/// The author and time that a conflict names for this side.
pub fn origin_of(author: &Signature) -> Origin {
    let time = chrono::DateTime::from_timestamp(author.time, 0).unwrap_or_default();
    Origin { author: author.name.clone(), time }
}

impl Sides<'_> {
    fn tree(&self, version: Version) -> Id {
        match version {
            Version::Base => self.trees[0],
            Version::Published => self.trees[1],
            Version::Local => self.trees[2],
        }
    }

    fn side(&self, side: Side) -> (Id, MergeSide<'_>) {
        match side {
            Side::Published => (self.trees[1], self.published),
            Side::Local => (self.trees[2], self.local),
        }
    }
}

impl Trees for Sides<'_> {
    type File = File;
    type Error = cairn_git::Error;

    fn changed(&self, side: Side) -> cairn_git::Result<Vec<BString>> {
        let changes = self.repo.objects.diff(self.tree(Version::Base), self.side(side).0)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    fn file(&self, version: Version, path: &BStr) -> cairn_git::Result<Option<File>> {
        self.repo.objects.file(self.tree(version), path)
    }

    fn children(&self, version: Version, folder: &BStr) -> cairn_git::Result<Vec<Child>> {
        let mut children = Vec::new();
        for (name, node) in self.repo.objects.children(self.tree(version), folder)? {
            // A folder without a file is in nobody's way, and may hold any number more.
            if let Node::Folder(tree) = node
                && self.repo.objects.diff_up_to(self.repo.objects.empty_tree(), tree, 1)?.is_empty()
            {
                continue;
            }
            children.push(Child { name, is_folder: matches!(node, Node::Folder(_)) });
        }
        Ok(children)
    }

    fn bytes(&self, file: File) -> cairn_git::Result<Vec<u8>> {
        match file.mode {
            cairn_git::Mode::Submodule => Ok(format!("{}\n", file.id).into_bytes()),
            _ => self.repo.objects.read(file.id),
        }
    }

    fn is_regular(&self, file: File) -> bool {
        file.is_regular()
    }

    fn moved(&self, side: Side, paths: &[&BStr]) -> cairn_git::Result<Moves> {
        let (tree, source) = self.side(side);
        let other = if side == Side::Local { self.published } else { self.local };
        match (source, other) {
            (MergeSide::Commit(tip), MergeSide::Commit(other)) => {
                let commits = self.repo.history.commits_since(Some(other), tip)?;
                move_log::moved_by(self.repo, &commits, tree, paths)
            }
            (MergeSide::Commit(tip), _) => move_log::destinations(self.repo, tip, paths),
            (MergeSide::Change(commit), _) => {
                move_log::moved_by(self.repo, std::slice::from_ref(commit), tree, paths)
            }
            (MergeSide::Tree(..), _) => Ok(Moves::new()),
        }
    }

    fn author_of(&self, side: Side, path: &BStr, line: &[u8]) -> cairn_git::Result<String> {
        match self.side(side).1 {
            MergeSide::Commit(tip) => {
                Ok(past::arrival(self.repo, tip, path, Some(line))?.0.author.name)
            }
            MergeSide::Tree(..) | MergeSide::Change(_) => Ok(self.origin(side, path)?.author),
        }
    }

    fn origin(&self, side: Side, path: &BStr) -> cairn_git::Result<Origin> {
        Ok(match self.side(side).1 {
            MergeSide::Commit(tip) => origin_of(&self.repo.history.last_change(tip, path)?.author),
            MergeSide::Tree(_, author) | MergeSide::Change(Commit { author, .. }) => {
                origin_of(author)
            }
        })
    }
}

/// The same change, by the same author, made to `onto`.
pub fn replayed(repo: &Repository, commit: Commit, onto: Id) -> Result<Commit> {
    let change = MergeSide::Change(&commit);
    let tree = merge(repo, repo.objects.tree_before(&commit)?, MergeSide::Commit(onto), change)?;
    Ok(Commit { tree, parents: vec![onto], ..commit })
}

/// Keeps the squashed commits' authors, idempotency keys and moves, but not their subjects: those
/// may quote the very thing that the squash is to leave behind.
pub fn squash_message(repo: &Repository, from: Option<Id>, to: Id) -> Result<(Signature, String)> {
    let mut writes = repo.history.commits_since(from, to)?;
    writes.retain(is_write);
    let authors: BTreeSet<_> =
        writes.iter().map(|write| (&write.author.name, &write.author.email)).collect();
    let mut message = format!("Publish {} changes as one\n\n", writes.len());
    for (name, email) in &authors {
        message += &format!("Co-authored-by: {name} <{email}>\n");
    }
    for trailer in writes.iter().flat_map(|commit| keys::trailers(&commit.message)) {
        message += &format!("{trailer}\n");
    }
    // Only where each file ended up is recorded, not the names that it had on the way.
    let tree = repo.objects.tree_of(to)?;
    let changes = repo.objects.diff(repo.objects.tree_of(from)?, tree)?;
    let old = changes.iter().filter(|change| change.old.is_some());
    let paths: Vec<_> = old.map(|change| change.path.as_bstr()).collect();
    let moves = move_log::moved_by(repo, &writes, tree, &paths)?;
    message += &move_log::trailers(&Vec::from_iter(moves));
    let sole = writes.first().filter(|_| authors.len() == 1);
    Ok((sole.map_or_else(cairn, |commit| commit.author.clone()), message))
}
