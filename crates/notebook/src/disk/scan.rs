//! Finding the files worth examining. It runs outside the writer's lock, and only suggests.

use std::collections::HashMap;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Id, Index, Repository, Stat};
use imbl::OrdMap;

use super::{Disk, Edit};
use crate::error::Result;

/// What a scan compares the folder to.
pub(crate) struct Scan {
    repo: Arc<Repository>,
    tree: Id,
    index: Arc<Index>,
    edits: OrdMap<BString, Edit>,
}

impl Disk {
    pub(crate) fn scan(&self) -> Scan {
        let (repo, index, edits) = (self.repo.clone(), self.index.clone(), self.edits.clone());
        Scan { repo, tree: self.tree, index, edits }
    }
}

impl Scan {
    /// The paths at or below `under` that git's index cannot vouch for.
    pub(crate) fn suspects(&self, under: &BStr) -> Result<Vec<BString>> {
        let stat = |path: &BStr| Stat::of(&self.repo.location().join(path.to_path_lossy()));
        if stat(under).is_some_and(|stat| !stat.is_folder) {
            return Ok(vec![under.into()]);
        }
        let mut on_disk: HashMap<_, _> = self.repo.walk(under)?.into_iter().collect();
        let mut suspects = Vec::new();
        for (path, file) in self.repo.files(self.tree, under)? {
            let stat = on_disk.remove(&path).or_else(|| stat(path.as_ref()));
            if stat.and_then(|stat| self.index.vouches_for(path.as_ref(), &stat)) != Some(file.id) {
                suspects.push(path);
            }
        }
        suspects.extend(on_disk.into_keys());
        let known = self.edits.range(BString::from(under)..).map(|(path, _)| path);
        suspects.extend(known.take_while(|path| path.starts_with(under)).cloned());
        Ok(suspects)
    }
}
