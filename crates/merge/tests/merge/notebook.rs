//! Three trees in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use bstr::{BStr, BString, ByteSlice};
use cairn_merge::{Child, Content, Origin, Side, Trees, Version};
use cairn_note::{Note, NotePath};
use chrono::DateTime;

/// A file whose text starts with this stands for a symlink.
pub(crate) const SYMLINK: &str = "-> ";

pub(crate) type Tree = BTreeMap<BString, BString>;

pub(crate) fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}

/// Ana published on 24 December; Bo committed locally a day later.
pub(crate) fn origin(side: Side) -> Origin {
    let (author, time) = match side {
        Side::Published => ("Ana", "2026-12-24T09:00:00Z"),
        Side::Local => ("Bo", "2026-12-25T09:00:00Z"),
    };
    Origin { author: author.to_owned(), time: time.parse::<DateTime<_>>().expect("a time") }
}

/// The moves that a side has recorded.
pub(crate) type Moves<'a> = &'a [(Side, &'a str, &'a str)];

struct Memory<'a>([&'a Tree; 3], Moves<'a>);

impl<'a> Trees for Memory<'a> {
    type File = &'a BString;
    type Error = Infallible;

    fn changed(&self, side: Side) -> Result<Vec<BString>, Infallible> {
        let (base, side) = (self.0[0], self.0[Version::from(side) as usize]);
        let paths: BTreeSet<_> = base.keys().chain(side.keys()).collect();
        Ok(paths.into_iter().filter(|&path| base.get(path) != side.get(path)).cloned().collect())
    }

    fn file(&self, version: Version, path: &BStr) -> Result<Option<Self::File>, Infallible> {
        Ok(self.0[version as usize].get(path))
    }

    fn children(&self, version: Version, folder: &BStr) -> Result<Vec<Child>, Infallible> {
        let prefix = [folder.as_bytes(), b"/"].concat();
        let inside =
            self.0[version as usize].keys().filter_map(|path| path.strip_prefix(&prefix[..]));
        let children: BTreeMap<_, _> = inside
            .map(|rest| rest.split_once_str("/").map_or((rest, false), |(name, _)| (name, true)))
            .collect();
        let child = |(name, is_folder): (&[u8], bool)| Child { name: name.into(), is_folder };
        Ok(children.into_iter().map(child).collect())
    }

    fn bytes(&self, file: Self::File) -> Result<Vec<u8>, Infallible> {
        assert!(self.is_regular(file), "a submodule has no bytes to ask for");
        Ok(file.to_vec())
    }

    fn is_regular(&self, file: Self::File) -> bool {
        !file.starts_with(SYMLINK.as_bytes())
    }

    fn moved(&self, side: Side, paths: &[&BStr]) -> Result<BTreeMap<BString, BString>, Infallible> {
        let asked =
            self.1.iter().filter(|(by, from, _)| *by == side && paths.contains(&BStr::new(from)));
        Ok(asked.map(|&(_, from, to)| (from.into(), to.into())).collect())
    }

    fn author_of(&self, side: Side, path: &BStr, _: &[u8]) -> Result<String, Infallible> {
        Ok(self.origin(side, path)?.author)
    }

    fn origin(&self, side: Side, path: &BStr) -> Result<Origin, Infallible> {
        let changed = self.0[0].get(path) != self.0[Version::from(side) as usize].get(path);
        assert!(changed, "no commit on {side:?} changed {path}");
        Ok(origin(side))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Merged {
    pub(crate) files: Tree,
    pub(crate) tasks: Vec<NotePath>,
}

/// Merges, applies the outcome, and checks that git could store the result.
pub(crate) fn merge(base: &Tree, published: &Tree, local: &Tree) -> Merged {
    merge_with(base, published, local, &[])
}

pub(crate) fn merge_with(base: &Tree, published: &Tree, local: &Tree, moves: Moves) -> Merged {
    let Ok(outcome) = cairn_merge::merge(&Memory([base, published, local], moves));
    let mut files = published.clone();
    for (path, content) in outcome.changes {
        match content {
            Content::File(file) => files.insert(path, file.clone()),
            Content::Bytes(bytes) => files.insert(path, bytes.into()),
            Content::Removed => files.remove(&path),
        };
    }
    for path in files.keys() {
        let is_blocked = path.find_iter("/").any(|end| files.contains_key(path[..end].as_bstr()));
        assert!(!is_blocked, "{path} lies under a file");
    }
    Merged { files, tasks: outcome.tasks }
}

impl Merged {
    pub(crate) fn task(&self, task: &NotePath) -> Note {
        Note::parse(task, &self.files[BStr::new(task.as_str())])
    }

    /// A line for each file, then one for each task.
    pub(crate) fn listing(&self) -> String {
        let is_task = |path: &BString| self.tasks.iter().any(|task| path == task.as_str());
        let files = self.files.iter().filter(|(path, _)| !is_task(path));
        let files = files.map(|(path, text)| format!("{path}: {text:?}\n"));
        let tasks = self.tasks.iter().map(|task| {
            let meta = self.task(task).meta;
            let record = meta.conflict.map_or("no record".to_owned(), |record| {
                let sides: Vec<_> = record.sides.iter().map(NotePath::as_str).collect();
                format!("{:?} of {}: {}", record.kind, record.path, sides.join(", "))
            });
            format!("TASK {} ({record})\n", meta.title)
        });
        files.chain(tasks).collect()
    }
}
