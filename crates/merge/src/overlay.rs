//! The merged tree while it is being made: the published tree under a layer of changes.

use std::collections::{BTreeMap, HashMap};

use bstr::{BStr, BString, ByteSlice};
use cairn_note::limits::FOLDER_ENTRIES;
use cairn_note::{Meta, Note, NotePath, is_derived, sibling};
use chrono::TimeDelta;

use crate::conflict::{self, Cause, Conflict, Kept};
use crate::trees::note_path;
use crate::{Content, Outcome, Side, Trees, Version, task};

/// How often one conflict can be filed anew. Commits are dated to the second, and tasks finer.
const REPEATS: usize = 999;

pub(crate) struct Overlay<'t, T: Trees> {
    pub(crate) trees: &'t T,
    pub(crate) changes: BTreeMap<BString, Content<T::File>>,
    /// By path, so that a file gets one task, and only once its place is final.
    pub(crate) conflicts: BTreeMap<BString, Conflict>,
}

impl<'t, F: Copy + Ord, T: Trees<File = F>> Overlay<'t, T> {
    pub(crate) fn new(trees: &'t T) -> Self {
        Overlay { trees, changes: BTreeMap::new(), conflicts: BTreeMap::new() }
    }

    pub(crate) fn get(&self, path: &BStr) -> Result<Content<F>, T::Error> {
        match self.changes.get(path) {
            Some(content) => Ok(content.clone()),
            None => Ok(self.trees.file(Version::Published, path)?.into()),
        }
    }

    pub(crate) fn set(&mut self, path: &BStr, content: Content<F>) -> Result<(), T::Error> {
        if content == self.trees.file(Version::Published, path)?.into() {
            self.changes.remove(path);
        } else {
            self.changes.insert(path.to_owned(), content);
        }
        Ok(())
    }

    /// Removes a file and returns it, dropping any conflict about it.
    pub(crate) fn take(&mut self, path: &BStr) -> Result<Content<F>, T::Error> {
        let content = self.get(path)?;
        self.set(path, Content::Removed)?;
        self.conflicts.remove(path);
        Ok(content)
    }

    /// The bytes of a regular file; `None` for anything else.
    pub(crate) fn read(&self, content: &Content<F>) -> Result<Option<Vec<u8>>, T::Error> {
        match content {
            &Content::File(file) if self.trees.is_regular(file) => self.trees.bytes(file).map(Some),
            Content::Bytes(bytes) => Ok(Some(bytes.clone())),
            Content::File(_) | Content::Removed => Ok(None),
        }
    }

    /// The header of `file`, if it is a note at `path`.
    pub(crate) fn meta(&self, path: &BStr, file: Option<F>) -> Result<Option<Meta>, T::Error> {
        let Some(path) = note_path(path).filter(NotePath::is_markdown) else { return Ok(None) };
        Ok(self.read(&file.into())?.map(|bytes| Note::parse(&path, &bytes).meta))
    }

    pub(crate) fn is_derived(&self, path: &BStr, file: &Content<F>) -> Result<bool, T::Error> {
        Ok(self.read(file)?.is_some_and(|bytes| is_derived(&path.to_str_lossy(), &bytes)))
    }

    pub(crate) fn is_file(&self, path: &BStr) -> Result<bool, T::Error> {
        Ok(self.get(path)? != Content::Removed)
    }

    /// Some file that lies under `folder`.
    pub(crate) fn file_under(&self, folder: &BStr) -> Result<Option<BString>, T::Error> {
        let prefix = child_path(folder, b"");
        let mut changed =
            self.changes.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix));
        if let Some((path, _)) = changed.find(|(_, content)| **content != Content::Removed) {
            return Ok(Some(path.clone()));
        }
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            for child in self.trees.children(Version::Published, folder.as_ref())? {
                let path = child_path(&folder, &child.name);
                if child.is_folder {
                    folders.push(path);
                } else if !self.changes.contains_key(&path) {
                    return Ok(Some(path));
                }
            }
        }
        Ok(None)
    }

    /// The file that stands where `path` needs a folder.
    pub(crate) fn file_above(&self, path: &BStr) -> Result<Option<BString>, T::Error> {
        for end in path.find_iter("/") {
            if self.is_file(&path[..end])? {
                return Ok(Some(path[..end].to_owned()));
            }
        }
        Ok(None)
    }

    /// A sibling name for `path` that holds nothing, or `content` already. The usual name is
    /// taken when someone has edited the sibling of an earlier conflict.
    pub(crate) fn free_sibling(
        &self,
        path: &BStr,
        mut seed: Vec<u8>,
        content: &Content<F>,
    ) -> Result<BString, T::Error> {
        loop {
            let name = BString::from(sibling::name(path, &seed));
            let held = self.get(name.as_ref())?;
            let is_free = match held {
                Content::Removed => self.file_under(name.as_ref())?.is_none(),
                _ => self.are_equal(&held, content)?,
            };
            if is_free {
                return Ok(name);
            }
            seed.push(0);
        }
    }

    pub(crate) fn are_equal(&self, a: &Content<F>, b: &Content<F>) -> Result<bool, T::Error> {
        Ok(a == b || self.read(a)?.zip(self.read(b)?).is_some_and(|(a, b)| a == b))
    }

    /// Writes `content` as a sibling of `path`. It comes from `source` on `side`.
    pub(crate) fn keep(
        &mut self,
        path: &BStr,
        content: Content<F>,
        (side, source): (Side, &BStr),
    ) -> Result<Kept, T::Error> {
        let seed = self.read(&content)?.unwrap_or_default();
        let sibling = self.free_sibling(path, seed, &content)?;
        self.set(sibling.as_ref(), content)?;
        Ok(Kept { path: sibling, author: self.trees.origin(side, source)?.author })
    }

    /// Notes a conflict at `path`, dated from the change to `source` on the side that lost.
    pub(crate) fn report(
        &mut self,
        path: &BStr,
        cause: Cause,
        (loser, source): (Side, &BStr),
    ) -> Result<(), T::Error> {
        let title = conflict::title(path, &self.read(&self.get(path)?)?.unwrap_or_default());
        let time = self.trees.origin(loser, source)?.time;
        self.conflicts
            .insert(path.to_owned(), Conflict { path: path.to_owned(), title, time, cause });
        Ok(())
    }

    fn is_resolved_on_both_sides(&self, task: &BStr) -> Result<bool, T::Error> {
        for side in Side::BOTH {
            let meta = self.meta(task, self.trees.file(side.into(), task)?)?;
            if !meta.and_then(|meta| meta.conflict).is_some_and(|record| record.is_chosen()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Files a task for each conflict.
    pub(crate) fn finish(mut self) -> Result<Outcome<F>, T::Error> {
        let mut tasks = Vec::new();
        let mut sizes: HashMap<String, usize> = HashMap::new();
        for mut conflict in std::mem::take(&mut self.conflicts).into_values() {
            let (mut scope, mut detours, mut level, mut repeats) = (String::new(), 0, 0, 0);
            while let Some((task, bytes)) = task::compose(&conflict, &scope, level) {
                let path = BStr::new(task.as_str());
                if self.is_resolved_on_both_sides(path)? {
                    // The same texts have met again, and their new task needs a name of its own.
                    conflict.time += TimeDelta::milliseconds(1);
                    repeats += 1;
                    if repeats <= REPEATS {
                        continue;
                    }
                }
                if self.is_file(path)? {
                    // Another machine met this conflict first, and may have resolved it since.
                    break;
                }
                if self.file_above(path)?.is_some() || self.file_under(path)?.is_some() {
                    detours += 1;
                    scope = format!("conflicts-{detours}");
                    continue;
                }
                let size = match sizes.get(task.folder()) {
                    Some(&size) => size,
                    None => self.trees.children(Version::Published, task.folder().into())?.len(),
                };
                let fits = size < FOLDER_ENTRIES || level == task::DEEPEST_LEVEL;
                sizes.insert(task.folder().to_owned(), size + usize::from(fits));
                if fits {
                    self.changes.insert(path.to_owned(), Content::Bytes(bytes));
                    tasks.push(task);
                    break;
                }
                level += 1;
            }
        }
        Ok(Outcome { changes: self.changes, tasks })
    }
}

impl<F> From<Option<F>> for Content<F> {
    fn from(file: Option<F>) -> Self {
        file.map_or(Content::Removed, Content::File)
    }
}

fn child_path(folder: &[u8], name: &[u8]) -> BString {
    [folder, name].join(&b'/').into()
}
