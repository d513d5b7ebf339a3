//! How much a change would come to on disk, found without unfolding it.
//!
//! A tree that names one subtree ten times, nine levels deep, is ten small objects and a billion
//! files. Weighing it reads each object once.

use std::collections::HashMap;

use bstr::BString;

use crate::diff::{Folders, Pair};
use crate::error::Result;
use crate::{File, Id, Mode, Node, Objects};

/// An amount of change. Each count stops at its largest value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// Files that are added, changed or removed.
    pub files: u64,
    /// The folders that those are in, at any depth.
    pub folders: u64,
    /// Folders that differ, though no file in them does.
    pub empty_folders: u64,
    /// Of the new versions of those files.
    pub bytes: u64,
}

/// Weighs changes, and remembers what it has read.
pub struct Scale<'a> {
    objects: &'a Objects,
    folders: HashMap<Folders, Weight>,
    sizes: HashMap<Id, u64>,
    stored: Weight,
}

/// Two folders that are being weighed.
struct Level {
    folders: Folders,
    rest: std::vec::IntoIter<(BString, Pair)>,
    inside: Weight,
}

impl Weight {
    /// Adds `other` to this.
    pub fn add(&mut self, other: Self) {
        self.files = self.files.saturating_add(other.files);
        self.folders = self.folders.saturating_add(other.folders);
        self.empty_folders = self.empty_folders.saturating_add(other.empty_folders);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }

    /// The files and their folders.
    pub fn paths(self) -> u64 {
        self.files.saturating_add(self.folders)
    }

    /// With the folder that holds all this.
    fn in_a_folder(mut self) -> Self {
        let count = if self.files == 0 { &mut self.empty_folders } else { &mut self.folders };
        *count = count.saturating_add(1);
        self
    }
}

impl<'a> Scale<'a> {
    /// Reads nothing until it is asked.
    pub fn new(objects: &'a Objects) -> Self {
        Self { objects, folders: HashMap::new(), sizes: HashMap::new(), stored: Weight::default() }
    }

    /// The files and bytes of all that has been weighed, counting each git object once.
    pub fn stored(&self) -> Weight {
        self.stored
    }

    /// What it takes to go from one tree to another.
    pub fn weigh(&mut self, old: Id, new: Id) -> Result<Weight> {
        let (mut level, mut above) = (self.enter([Some(old), Some(new)])?, Vec::new());
        loop {
            let Some((_, pair)) = level.rest.next() else {
                let Some(parent) = above.pop() else { return Ok(level.inside) };
                let Level { folders, inside, .. } = std::mem::replace(&mut level, parent);
                self.folders.insert(folders, inside);
                level.inside.add(inside.in_a_folder());
                continue;
            };
            let folders = pair.map(|node| node.and_then(Node::folder));
            if folders == [None, None] {
                let bytes = self.size(pair[1].and_then(Node::file))?;
                level.inside.add(Weight { files: 1, bytes, ..Weight::default() });
                self.stored.files += 1;
                continue;
            }
            self.stored.folders += 1;
            match self.folders.get(&folders) {
                Some(known) => level.inside.add(known.in_a_folder()),
                None => above.push(std::mem::replace(&mut level, self.enter(folders)?)),
            }
        }
    }

    fn enter(&self, folders: Folders) -> Result<Level> {
        let rest = self.objects.differences(folders)?.into_iter();
        Ok(Level { folders, rest, inside: Weight::default() })
    }

    fn size(&mut self, file: Option<File>) -> Result<u64> {
        let Some(File { id, .. }) = file.filter(|file| file.mode != Mode::Submodule) else {
            return Ok(0);
        };
        if let Some(size) = self.sizes.get(&id) {
            return Ok(*size);
        }
        let size = self.objects.size(id)?;
        self.sizes.insert(id, size);
        self.stored.bytes += size;
        Ok(size)
    }
}

#[cfg(test)]
mod tests {
    use gix::objs::Kind;

    use super::*;
    use crate::{Edits, Repository};

    /// A new repository, and its empty tree.
    fn scratch() -> (tempfile::TempDir, Repository, Id) {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repository::create(folder.path(), "main").unwrap();
        let empty = repo.objects.empty_tree();
        (folder, repo, empty)
    }

    /// Names `tree` ten times, so many levels deep.
    fn repeated(repo: &Repository, tree: Id, levels: usize) -> Id {
        (0..levels).fold(tree, |tree, _| {
            let entry = |n| [format!("40000 {n}\0").as_bytes(), tree.as_bytes()].concat();
            repo.objects.put(Kind::Tree, &Vec::from_iter((0..10).flat_map(entry)), None).unwrap()
        })
    }

    fn with_file(repo: &Repository, path: &str) -> Id {
        let edits = Edits::from([(path.into(), Some(repo.objects.put_file(b"text").unwrap()))]);
        repo.objects.edit_tree(repo.objects.empty_tree(), &edits).unwrap()
    }

    #[test]
    fn a_trillion_files_are_weighed_and_passed_over_without_being_listed() {
        let (_folder, repo, empty) = scratch();
        let (tree, mut scale) =
            (repeated(&repo, with_file(&repo, "a.md"), 12), Scale::new(&repo.objects));

        let weight = scale.weigh(empty, tree).unwrap();

        assert_eq!((weight.files, weight.bytes), (10u64.pow(12), 4 * 10u64.pow(12)));
        assert_eq!((scale.stored().paths(), scale.stored().bytes), (121, 4));
        assert_eq!(repo.objects.diff_up_to(empty, tree, 3).unwrap().len(), 3);
        assert!(repo.objects.diff_in_history(empty, tree).unwrap().len() < 10_000);
    }

    #[test]
    fn a_trillion_empty_folders_are_no_change() {
        let (_folder, repo, empty) = scratch();
        let tree = repeated(&repo, empty, 12);

        assert_eq!(repo.objects.diff(empty, tree).unwrap(), []);
        let weight = Scale::new(&repo.objects).weigh(empty, tree).unwrap();
        assert!(weight.paths() == 0 && weight.empty_folders > 10u64.pow(12));
    }

    #[test]
    fn a_path_of_any_depth_is_stored_compared_and_removed() {
        let ((_folder, repo, empty), path) = (scratch(), "d/".repeat(20_000) + "a.md");
        let tree = with_file(&repo, &path);

        assert_eq!(repo.objects.files(tree, "".into()).unwrap()[0].0, path);
        assert_eq!(Scale::new(&repo.objects).weigh(empty, tree).unwrap().paths(), 20_001);
        assert_eq!(repo.objects.edit_tree(tree, &[(path.into(), None)].into()).unwrap(), empty);
    }
}
