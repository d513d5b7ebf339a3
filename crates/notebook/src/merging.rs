//! Where the pure merge meets git: trees in, a tree or a commit out.

use bstr::{BStr, BString};
use cairn_git::{Commit, Edits, File, Id, Node, Repository, Signature};
use cairn_merge::{Child, Content, Origin, Side, Trees, Version};

use crate::error::Result;
use crate::ledger::{Ledger, cairn};
use crate::message::inert;
use crate::move_log::{self, Moves};
use crate::past;

/// One side of a merge.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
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
    published: Source<'a>,
    local: Source<'a>,
}

/// The tree that holds both sides' changes to `base`, with siblings and tasks where they clash.
pub(crate) fn merge(repo: &Repository, base: Id, published: Source, local: Source) -> Result<Id> {
    let tree = |source| match source {
        Source::Commit(commit) => repo.tree_of(commit),
        Source::Tree(tree, _) => Ok(tree),
        Source::Change(commit) => Ok(commit.tree),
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
                let file = repo.put_file(&bytes)?;
                let old = sides.file(Version::Published, path.as_ref())?.filter(|f| f.is_regular());
                Some(old.map_or(file, |old| File { mode: old.mode, ..file }))
            }
        };
        edits.insert(path, file);
    }
    Ok(repo.edit_tree(sides.trees[1], &edits)?)
}

/// The tree to merge two commits against: empty for unrelated histories, and where they have
/// several best ancestors, the merge of those.
pub(crate) fn base_tree(repo: &Repository, a: Id, b: Id) -> Result<Id> {
    let mut bases = repo.merge_bases(a, b)?;
    bases.sort();
    let Some((&first, others)) = bases.split_first() else { return Ok(repo.empty_tree()) };
    let commit = repo.commit(first)?;
    others.iter().try_fold(commit.tree, |tree, &other| {
        let merged = Source::Tree(tree, &commit.author);
        merge(repo, base_tree(repo, first, other)?, merged, Source::Commit(other))
    })
}

pub(crate) fn origin_of(author: &Signature) -> Origin {
    let time = chrono::DateTime::from_timestamp(author.time, 0).unwrap_or_default();
    Origin { author: author.name.clone(), time }
}

impl Ledger {
    /// Takes in `other`, which is the given side, by a fast-forward or one merge commit.
    pub(crate) fn join(&mut self, other: Id, side: Side) -> Result<()> {
        let (repo, own) = (self.now.repo.clone(), self.now.commit);
        let bases = if own == other { vec![own] } else { repo.merge_bases(own, other)? };
        if bases.contains(&other) {
            return Ok(());
        }
        if bases.contains(&own) {
            let before = self.now.catalog.clone();
            self.move_to(other)?;
            return self.follow_contested_files(&before, || Ok(bases));
        }
        let (published, local) = match side {
            Side::Published => (other, own),
            Side::Local => (own, other),
        };
        let base = base_tree(&repo, published, local)?;
        let tree = merge(&repo, base, Source::Commit(published), Source::Commit(local))?;
        self.record(tree, vec![published, local], cairn(), "Merge\n".into())
    }

    /// Takes in a person's commits, some of whose files they made from these `versions` and not from
    /// those of the commit that they built on.
    pub(crate) fn join_from(&mut self, other: Id, versions: &Edits) -> Result<()> {
        if versions.is_empty() {
            return self.join(other, Side::Local);
        }
        let (repo, own) = (self.now.repo.clone(), self.now.commit);
        let base = repo.edit_tree(base_tree(&repo, own, other)?, versions)?;
        let tree = merge(&repo, base, Source::Commit(own), Source::Commit(other))?;
        self.record(tree, vec![own, other], cairn(), "Merge\n".into())
    }

    /// Makes a commit of a merged tree the tip.
    pub(crate) fn record(
        &mut self,
        tree: Id,
        parents: Vec<Id>,
        author: Signature,
        message: String,
    ) -> Result<()> {
        let commit = Commit { tree, parents, author, committer: cairn(), message: inert(&message) };
        let (repo, before) = (self.now.repo.clone(), self.now.catalog.clone());
        self.move_to(repo.put_commit(&commit)?)?;
        self.doubt_derived();
        self.follow_contested_files(&before, || match commit.parents[..] {
            [published, local] => repo.merge_bases(published, local),
            _ => Ok(commit.parents),
        })
    }
}

impl Sides<'_> {
    fn tree(&self, version: Version) -> Id {
        match version {
            Version::Base => self.trees[0],
            Version::Published => self.trees[1],
            Version::Local => self.trees[2],
        }
    }

    fn side(&self, side: Side) -> (Id, Source<'_>) {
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
        let changes = self.repo.diff(self.tree(Version::Base), self.side(side).0)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    fn file(&self, version: Version, path: &BStr) -> cairn_git::Result<Option<File>> {
        self.repo.file(self.tree(version), path)
    }

    fn children(&self, version: Version, folder: &BStr) -> cairn_git::Result<Vec<Child>> {
        let mut children = Vec::new();
        for (name, node) in self.repo.children(self.tree(version), folder)? {
            // A folder without a file is in nobody's way, and may hold any number more.
            if let Node::Folder(tree) = node
                && self.repo.diff_up_to(self.repo.empty_tree(), tree, 1)?.is_empty()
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
            _ => self.repo.read(file.id),
        }
    }

    fn is_regular(&self, file: File) -> bool {
        file.is_regular()
    }

    fn moved(&self, side: Side, paths: &[&BStr]) -> cairn_git::Result<Moves> {
        let (tree, source) = self.side(side);
        let other = if side == Side::Local { self.published } else { self.local };
        match (source, other) {
            (Source::Commit(tip), Source::Commit(other)) => {
                let commits = self.repo.commits_since(Some(other), tip)?;
                move_log::moved_by(self.repo, &commits, tree, paths)
            }
            (Source::Commit(tip), _) => move_log::destinations(self.repo, tip, paths),
            (Source::Change(commit), _) => {
                move_log::moved_by(self.repo, std::slice::from_ref(commit), tree, paths)
            }
            (Source::Tree(..), _) => Ok(Moves::new()),
        }
    }

    fn author_of(&self, side: Side, path: &BStr, line: &[u8]) -> cairn_git::Result<String> {
        match self.side(side).1 {
            Source::Commit(tip) => {
                Ok(past::arrival(self.repo, tip, path, Some(line))?.0.author.name)
            }
            Source::Tree(..) | Source::Change(_) => Ok(self.origin(side, path)?.author),
        }
    }

    fn origin(&self, side: Side, path: &BStr) -> cairn_git::Result<Origin> {
        match self.side(side).1 {
            Source::Commit(tip) => Ok(origin_of(&self.repo.last_change(tip, path)?.author)),
            Source::Tree(_, author) | Source::Change(Commit { author, .. }) => {
                Ok(origin_of(author))
            }
        }
    }
}
