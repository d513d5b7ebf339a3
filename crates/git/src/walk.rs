//! Comparing the worktree with a tree, a folder at a time and on every core.

use std::collections::HashSet;
use std::fs::DirEntry;
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use crate::error::Result;
use crate::listing::Listing;
use crate::path::RULE_DEPTH;
use crate::{File, Id, Ignores, Index, Mode, Node, Repository, Stat};

/// Fewer folders side by side are not worth starting threads for.
const WORTH_THREADS: usize = 16;

/// What in the worktree may differ from a tree.
#[derive(Default)]
pub struct Survey {
    /// The paths that git's index cannot vouch for, each with what is on disk. Hidden and ignored
    /// folders, and other repositories, count only for the files that the tree has there.
    pub files: Vec<(BString, Option<Stat>)>,
    /// Submodules and nested repositories, which are not looked into.
    pub repositories: Vec<BString>,
    /// The folders that are still to be compared.
    folders: Vec<Folder>,
}

struct Folder {
    path: BString,
    tree: Option<Id>,
    /// Whether to look for files that the tree lacks.
    is_walked: bool,
}

#[derive(Clone, Copy)]
struct Surveyor<'a> {
    repo: &'a Repository,
    root: &'a Path,
    index: Option<&'a Index>,
}

/// The files at or below `under`, outside hidden and ignored folders and other repositories. One that
/// cannot be looked at is passed over.
pub fn walk(repo: &Repository, under: &BStr) -> Result<Vec<(BString, Stat)>> {
    let files = compare(repo, repo.objects.empty_tree(), None, under)?.files;
    Ok(files.into_iter().filter_map(|(path, stat)| Some((path, stat?))).collect())
}

/// Compares what is at or below `under` with `tree`.
pub fn survey(repo: &Repository, tree: Id, index: &Index, under: &BStr) -> Result<Survey> {
    compare(repo, tree, Some(index), under)
}

fn compare(repo: &Repository, tree: Id, index: Option<&Index>, under: &BStr) -> Result<Survey> {
    let mut found = Survey::default();
    let Some(root) = repo.dirs.root() else { return Ok(found) };
    let (surveyor, node) = (Surveyor { repo, root, index }, repo.objects.node(tree, under)?);
    match surveyor.stat(under) {
        Some(file) if !file.is_folder && !under.is_empty() => {
            surveyor.file(under.into(), node, Some(file), &mut found)
        }
        stat => surveyor.other(under.into(), node, stat.is_some(), &mut found),
    }
    while !found.folders.is_empty() {
        let folders = std::mem::take(&mut found.folders);
        let compare = |ignores: &mut Option<_>, folder| surveyor.folder(folder, ignores);
        let parts: Vec<_> = if folders.len() < WORTH_THREADS {
            folders.iter().scan(None, |ignores, folder| Some(compare(ignores, folder))).collect()
        } else {
            folders.par_iter().map_init(|| None, compare).collect()
        };
        for part in parts {
            let Survey { files, repositories, folders } = part?;
            found.files.extend(files);
            found.repositories.extend(repositories);
            found.folders.extend(folders);
        }
    }
    Ok(found)
}

impl<'a> Surveyor<'a> {
    /// Compares what is directly in a folder.
    fn folder(self, folder: &Folder, ignores: &mut Option<Ignores<'a>>) -> Result<Survey> {
        let objects = &self.repo.objects;
        let (tree, mut found) = (folder.tree.unwrap_or(objects.empty_tree()), Survey::default());
        let child = |name: &[u8]| -> BString {
            let slash: &[u8] = if folder.path.is_empty() { b"" } else { b"/" };
            [&folder.path, slash, name].concat().into()
        };
        if !folder.is_walked || !self.may_enter(folder.path.as_ref(), ignores, &mut found)? {
            // A diff gets quickly past subtrees that hold no file, of which there can be billions.
            for change in objects.diff(objects.empty_tree(), tree)? {
                self.other(child(&change.path), change.new.map(Node::File), false, &mut found);
            }
            return Ok(found);
        }
        let tree = objects.read(tree)?;
        let (listing, mut seen) = (Listing::decode(&tree, objects.hash)?, Vec::new());
        let entries = self.root.join(folder.path.to_path_lossy()).read_dir();
        for entry in entries.into_iter().flatten().flatten() {
            let Some(name) = self.repo.dirs.as_git_names(entry.file_name().as_ref()) else {
                continue;
            };
            let (path, node) = (child(&name), listing.get(&name));
            match is_folder(&entry) {
                true => self.other(path, node, true, &mut found),
                false => self.file(path, node, Stat::of_entry(&entry), &mut found),
            }
            seen.extend(node.map(|_| name));
        }
        if seen.len() < listing.len() {
            let seen = HashSet::<BString>::from_iter(seen);
            for (name, node) in listing.nodes().filter(|(name, _)| !seen.contains(*name)) {
                self.other(child(name), Some(node), false, &mut found);
            }
        }
        Ok(found)
    }

    fn may_enter(
        self,
        path: &BStr,
        ignores: &mut Option<Ignores<'a>>,
        found: &mut Survey,
    ) -> Result<bool> {
        if path.is_empty() || path.find_iter("/").count() >= RULE_DEPTH {
            return Ok(true);
        }
        let ignores = match ignores {
            Some(ignores) => ignores,
            None => ignores.insert(Ignores::new(self.repo)?),
        };
        let is_hidden = path.rsplit_str("/").next().is_some_and(|name| name.starts_with(b"."));
        if is_hidden || ignores.covers(path, true) {
            return Ok(false);
        }
        let is_repository = self.root.join(path.to_path_lossy()).join(".git").exists();
        found.repositories.extend(is_repository.then(|| path.into()));
        Ok(!is_repository)
    }

    /// A path at which the disk has something that is no folder, and the tree has `node`.
    fn file(self, path: BString, node: Option<Node>, stat: Option<Stat>, found: &mut Survey) {
        match node {
            Some(Node::File(file)) => return self.tracked(path, file, stat, found),
            Some(Node::Folder(_)) => self.other(path.clone(), node, false, found),
            None => {}
        }
        found.files.extend(stat.map(|stat| (path, Some(stat))));
    }

    /// A path that is a folder on disk, which `is_walked`, or that the walk has not met.
    fn other(self, path: BString, node: Option<Node>, is_walked: bool, found: &mut Survey) {
        if let Some(file) = node.and_then(Node::file) {
            self.tracked(path.clone(), file, self.stat(path.as_ref()), found);
        }
        let tree = node.and_then(Node::folder);
        found.folders.extend((is_walked || tree.is_some()).then_some(Folder {
            path,
            tree,
            is_walked,
        }));
    }

    fn tracked(self, path: BString, file: File, stat: Option<Stat>, found: &mut Survey) {
        found.repositories.extend((file.mode == Mode::Submodule).then(|| path.clone()));
        let vouched =
            self.index.zip(stat).and_then(|(index, stat)| index.vouches_for(path.as_ref(), &stat));
        if vouched != Some(file.id) {
            found.files.push((path, stat));
        }
    }

    fn stat(self, path: &BStr) -> Option<Stat> {
        Stat::of(&self.root.join(path.to_path_lossy()))
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}
